"""Scenes whose objects move, turn, change shape and hide each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.resampling import sampled
from lfseg.geometry import Cameras
from lfseg.samples import patterns
from lfseg.samples.render import TEXELS, Pattern, Relief, Surface, check_request, frame, make_surface, render
from lfseg.samples.scenes import random_paint, random_surface, spread

_SHAPES = ("comb", "ring", "flower", "block", "disc")
_PERIOD = 24  # frames, in which the objects' paths cross


@dataclass(frozen=True)
class MovingScene(Sequence):
    """A list of light fields, each rendered when it is asked for, with true labels and disparity."""

    surfaces: Callable[[int], list[Surface]]
    frames: int
    cameras: Cameras
    size: tuple[int, int]
    noise: float
    seed: int
    name: str

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, index: Any) -> Any:
        time = range(self.frames)[index]
        if isinstance(time, range):
            return [self[each] for each in time]
        options: dict[str, Any] = {"noise": self.noise, "seed": self.seed << 20 | time, "name": self.name}
        return render(self.surfaces(time), self.cameras, self.size, progress=None, **options).field


class Pose(NamedTuple):
    """How a surface has moved and changed, about the middle of its relief."""

    down: float = 0.0
    right: float = 0.0
    #: In radians, clockwise.
    turn: float = 0.0
    #: What is added to its disparity.
    nearer: float = 0.0
    #: The factors on its height and width.
    stretch: tuple[float, float] = (1.0, 1.0)
    #: How far its ends curve sideways, in radii.
    bend: float = 0.0
    #: The share of all this that the paint follows. Under 1, the outline slides over it.
    grip: float = 1.0


def moved(surface: Surface, pose: Pose) -> Surface:
    """A surface in another pose."""
    old, (height, width) = surface.relief, np.divide(surface.texels.shape[:2], TEXELS)
    new = old._replace(y=old.y + pose.down, x=old.x + pose.right, disparity=old.disparity + pose.nearer)
    top, left = surface.top - old.y, surface.left - old.x
    reach = max(-top, top + height, -left, left + width) * (max(pose.stretch) + abs(pose.bend))

    def texels(y: np.ndarray, x: np.ndarray, share: float) -> np.ndarray:
        cos, sin = np.cos(share * pose.turn), np.sin(share * pose.turn)
        y, x = y - new.y, x - new.x
        y, x = (cos * y - sin * x) / pose.stretch[0] ** share, (sin * y + cos * x) / pose.stretch[1] ** share
        x = x - share * pose.bend * y * y / old.radius
        return sampled(surface.texels, (y - top) * TEXELS, (x - left) * TEXELS)

    return make_surface(
        (new.y - reach, new.y + reach, new.x - reach, new.x + reach),
        lambda y, x: texels(y, x, 1.0)[..., 3],
        lambda y, x: texels(y, x, pose.grip)[..., :3],
        new,
    )


def render_moving_scene(
    seed: int = 0,
    frames: int = 24,
    grid: tuple[int, int] = (3, 3),
    size: tuple[int, int] = (256, 256),
    objects: int = 5,
    speed: float = 4.0,
    disparity: tuple[float, float] = (-3.0, 3.0),
    noise: float = 1.0,
    *,
    hiding: bool = False,
    floor: bool = False,
    pan: float = 0.0,
) -> MovingScene:
    """Combs, rings and solid shapes that move and cross before a backdrop. A third are painted like it.

    Parameters
    ----------
    seed, grid, size, objects, disparity, noise
        As for `render_scene`.
    frames
        How many there are.
    speed
        The most pixels that an object's middle moves in a frame.
    hiding
        Whether object 2 is small, and passes wholly behind the nearest one at about frame 10.
    floor
        Whether the backdrop slopes towards the cameras like a floor, which the objects sink into.
    pan
        The most pixels that the backdrop moves in a frame.
    """
    if not 2 * hiding <= objects < 255 or min(frames, *grid, *size) < 1 or disparity[0] > disparity[1]:
        raise InputError(
            "A moving scene needs 0 to 254 objects and 2 for hiding, a frame, a grid and a size of at least "
            "1x1, and the lower disparity first."
        )
    check_request(grid, size)
    cameras, rng = Cameras.ideal(grid), np.random.default_rng(seed)
    unit, depth, sway = float(np.sqrt(size[0] * size[1])), disparity[1] - disparity[0], pan * _PERIOD / 2

    backdrop = _paint(rng)
    slope = min(0.7 * depth / size[0], 0.3 / cameras.reach) if floor else 0.0
    relief = Relief(0, 0, unit, disparity[0] + 0.06 * depth, slope, rng.uniform(-0.06, 0.06) * depth / unit)
    box = np.add(frame(cameras, size, max(map(abs, disparity)) + 0.1 * depth), (0, 0, -sway, sway))
    wall = make_surface(list(box), patterns.everywhere, backdrop, relief)

    shapes = [str(shape) for shape in np.resize(rng.permutation(_SHAPES), objects)]
    radii = unit * rng.uniform(0.09, 0.17, objects)
    places = (0.1 + 0.8 * spread(rng, objects)) * size
    aims = rng.uniform(0.35, 0.65, (objects, 2)) * size - places
    velocities = aims / np.hypot(*aims.T)[:, None] * speed * rng.uniform(0.5, 1, (objects, 1))
    if hiding:
        shapes[0], shapes[-1], radii[0], radii[-1] = "flower", "disc", 0.06 * unit, 0.14 * unit
        velocities[0] *= speed / np.hypot(*velocities[0])
        velocities[-1], places[-1] = -0.3 * velocities[0], places[0] + 1.3 * 10 * velocities[0]

    things = []
    for i, level in enumerate((np.arange(objects) + rng.uniform(0.25, 0.75, objects)) / max(objects, 1)):
        relief = Relief(places[i, 0], places[i, 1], radii[i], disparity[0] + depth * (0.22 + 0.76 * level))
        if shapes[i] in ("disc", "flower"):
            relief = relief._replace(bulge=min(0.05 * depth, 0.15 * radii[i] / cameras.reach), gloss=0.3)
        paint = backdrop if rng.random() < 1 / 3 else _paint(rng)
        curve = 0.0 if hiding and i in (0, objects - 1) else rng.uniform(-0.05, 0.05)
        poses = _poses(rng, places[i], velocities[i], curve, size, 0.05 * depth)
        things.append((random_surface(rng, shapes[i], paint, relief, 1.3 * unit), poses))

    def surfaces(time: int) -> list[Surface]:
        panned = wall._replace(left=wall.left + sway * float(np.sin(2 * time / _PERIOD)))
        return [panned, *(moved(surface, poses(time)) for surface, poses in things)]

    return MovingScene(surfaces, frames, cameras, size, noise, seed, f"moving scene {seed}")


def _paint(rng: np.random.Generator) -> Pattern:
    """One random paint, or patches of two, whose edges are not those of an object."""
    first, second, scale = random_paint(rng), random_paint(rng), rng.uniform(5, 20)
    if rng.random() < 0.6:
        return first
    return lambda y, x: patterns.blend(
        first(y, x), second(y, x), 0.5 + 2 * scale * (patterns.grain(rng, y.shape, scale) - 0.4)
    )


def _poses(
    rng: np.random.Generator,
    place: np.ndarray,
    velocity: np.ndarray,
    curve: float,
    size: tuple[int, int],
    depth: float,
) -> Callable[[int], Pose]:
    """An object's pose at each time. It follows an arc, and bounces off the sides of the picture."""
    spin, grip = rng.uniform(-0.04, 0.04), float(rng.random() < 0.6)
    swings, rates = rng.uniform(-1, 1, 4) * (0.2, 0.2, 0.2, depth), rng.uniform(0.1, 0.3, 4)

    def pose(time: int) -> Pose:
        arc = complex(*velocity) * time * np.sinc(curve * time / (2 * np.pi)) * np.exp(0.5j * curve * time)
        at = size - np.abs((place + np.array([arc.real, arc.imag])) % np.multiply(2, size) - size)
        tall, wide, bend, nearer = map(float, swings * np.sin(rates * time))
        down, right = map(float, at - place)
        return Pose(down, right, spin * time, nearer, (1 + tall, 1 + wide), bend, grip)

    return pose
