"""The built-in sample: a balloon over a meadow, with a ball, a hoop, flowers and a fence."""

from collections.abc import Iterator, Sequence

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.geometry import Cameras
from lfseg.samples.moving import MovingScene, Pose, moved
from lfseg.samples.patterns import (
    blend,
    block,
    disc,
    everywhere,
    flower,
    grain,
    lit,
    ring,
    rod,
    turned,
    union,
)
from lfseg.samples.render import Pattern, Relief, Scene, Surface, check_request, frame, make_surface, render

_SIDE = 512  # the scene is laid out in the pixels of a view of this size
_HORIZON, _GROUND_SLOPE = 305, 2.3 / 207


def sample(
    grid: tuple[int, int] = (9, 9), size: tuple[int, int] = (512, 512), progress: Progress = None
) -> Scene:
    """Render the sample light field, with its true labels and disparity."""
    if min(*grid, *size) < 1:
        raise InputError("The sample needs a grid and a size of at least 1x1.")
    check_request(grid, size)
    garden = _Garden(Cameras.ideal(grid), size)
    surfaces = [*garden.landscape(), *garden.things()]
    return render(surfaces, garden.cameras, size, noise=0.7, seed=0, name="sample", progress=progress)


def moving_sample(
    frames: int = 36, grid: tuple[int, int] = (3, 3), size: tuple[int, int] = (320, 320)
) -> MovingScene:
    """The sample in motion: the ball bounces behind the flowers, the hoop rolls and the balloon drifts."""
    if min(frames, *grid, *size) < 1:
        raise InputError("The sample needs a frame, and a grid and a size of at least 1x1.")
    check_request(grid, size)
    garden = _Garden(Cameras.ideal(grid), size)
    still, zoom = [*garden.landscape(shade=0), *garden.things()], garden.zoom

    def surfaces(time: int) -> list[Surface]:
        *back, balloon, hoop, ball, fence, pink, yellow = still
        share = time / frames
        bounce = 60 * abs(np.sin(2 * np.pi * share))
        return [
            *back,
            moved(balloon, Pose(zoom * 20 * share, -zoom * 150 * share, 0.1 * np.sin(5 * share))),
            moved(hoop, Pose(0, -zoom * 110 * share, -2 * share)),
            moved(ball, Pose(-zoom * bounce, -zoom * 190 * share, -2.5 * share)),
            fence,
            pink,
            yellow,
        ]

    return MovingScene(surfaces, frames, garden.cameras, size, 0.7, 0, "moving sample")


def _ground(y: float) -> float:
    """The disparity of what stands on the meadow at this height in the picture."""
    return -1.1 + _GROUND_SLOPE * (y - _HORIZON)


class _Garden:
    """Lays out the surfaces, and fits them to the size of the views."""

    def __init__(self, cameras: Cameras, size: tuple[int, int]) -> None:
        self.cameras = cameras
        self.rng = np.random.default_rng(7)
        self.zoom = min(size) / _SIDE
        self.origin = np.repeat([(length - min(size)) / 2 for length in size], 2)
        self.frame = (frame(cameras, size, 3.0) - self.origin) / self.zoom

    def noise(self, like: np.ndarray, *scales: float, stretch: float = 1.0) -> np.ndarray:
        return grain(self.rng, like.shape, *(scale * self.zoom for scale in scales), stretch=stretch)

    def surface(self, box: Sequence[float], outline: Pattern, paint: Pattern, relief: Relief) -> Surface:
        zoom, top, left = self.zoom, float(self.origin[0]), float(self.origin[2])

        def fitted(pattern: Pattern, y: np.ndarray, x: np.ndarray) -> np.ndarray:
            return pattern((y - top) / zoom, (x - left) / zoom)

        return make_surface(
            list(np.multiply(box, zoom) + self.origin),
            lambda y, x: fitted(outline, y, x) * zoom,
            lambda y, x: fitted(paint, y, x) + 0.011 * grain(self.rng, y.shape, 0.6, 1.4)[..., None],
            relief._replace(
                y=relief.y * zoom + top,
                x=relief.x * zoom + left,
                radius=relief.radius * zoom,
                slope_y=relief.slope_y / max(zoom, 0.25),
                bulge=relief.bulge * min(2 * zoom, 1),
            ),
        )

    def landscape(self, shade: float = 0.35) -> Iterator[Surface]:
        def sky(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            clear = blend((0.27, 0.52, 0.84), (0.93, 0.87, 0.78), y / 300)
            return blend(clear, (0.98, 0.96, 0.94), 0.4 * self.noise(y, 1.5, 4, 9, 14, stretch=3) - 0.12)

        def rock(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            crags = self.noise(y, 1, 3, 8, stretch=0.6)
            slope = blend((0.33, 0.38, 0.56), (0.52, 0.57, 0.70), 0.2 * crags + (y - 200) / 130)
            return blend(slope, (0.94, 0.94, 0.98), 0.4 * crags + (205 - y) / 14)

        def grass(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            green = blend(
                (0.60, 0.70, 0.30), (0.20, 0.45, 0.17), (y - 290) / 230 + 0.12 * self.noise(y, 5, stretch=4)
            )
            shadow = np.clip(1.6 - np.hypot((y - 452) / 12, (x - 268) / 52), 0, 1)
            return green * (1 + 0.075 * self.noise(y, 1.6, 3, stretch=0.35) - shade * shadow)[..., None]

        def ridge(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            peaks = 62 * np.abs(np.sin(x / 88 - 1.5)) + 22 * np.abs(np.sin(x / 37)) + 2 * np.sin(x / 6)
            return 0.7 * (168 + peaks - y)

        _, bottom, left, right = self.frame
        yield self.surface(list(self.frame), everywhere, sky, Relief(0, 0, 1, -2.0))
        yield self.surface((160, 340, left, right), ridge, rock, Relief(0, 0, 1, -1.6))
        yield self.surface(
            (290, bottom, left, right),
            lambda y, x: _HORIZON + 9 * np.sin(x / 95 + 2) - y,
            grass,
            Relief(_HORIZON, 0, 1, _ground(_HORIZON), _GROUND_SLOPE),
        )

    def things(self) -> Iterator[Surface]:
        def leaves(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            crown = blend((0.10, 0.32, 0.16), (0.42, 0.64, 0.24), 0.5 + 0.25 * self.noise(y, 1.3, 3))
            return blend(crown * lit(y, x, 228, 88, 75), (0.36, 0.24, 0.15), 0.5 + canopy(y, x) - 1.5)

        def silk(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            gores = np.sin(7 * (x - 345) / np.sqrt(np.maximum(69**2 - 0.72 * (y - 106) ** 2, 150)))
            cloth = blend((0.90, 0.20, 0.18), (1.0, 0.82, 0.30), 0.5 + 5 * gores) * lit(y, x, 114, 345, 80)
            return blend(cloth, (0.45, 0.29, 0.15), y - 186)

        def panels(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            turn = np.sin(3 * np.arctan2(y - 378, x - 238)) * np.hypot(y - 378, x - 238) / 3
            return blend((0.10, 0.38, 0.85), (0.95, 0.95, 0.92), 0.5 + turn) * lit(y, x, 400, 252, 54)

        def wood(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            return blend((0.80, 0.72, 0.60), (0.97, 0.94, 0.87), 0.6 + 0.25 * self.noise(y, 5, stretch=0.15))

        canopy = union(flower(215, 88, 52, 9, 0.1), flower(250, 58, 40, 8, 0.1), flower(248, 122, 40, 7, 0.1))
        tree = union(canopy, rod((270, 88), (340, 90), 13))
        yield self.surface(
            (158, 350, 14, 166), tree, leaves, Relief(235, 88, 90, _ground(347) + 0.1, bulge=0.1)
        )
        envelope = [disc(106, 345, 68), disc(138, 345, 46, 0.95), disc(160, 345, 27, 0.9)]
        basket = [block(213, 345, 8, 11), rod((180, 332), (206, 336), 2.5), rod((180, 358), (206, 354), 2.5)]
        relief = Relief(114, 345, 80, -0.2, bulge=0.3, gloss=0.3)
        yield self.surface((34, 226, 272, 418), union(*envelope, *basket), silk, relief)
        yield self.surface(
            (290, 406, 292, 408),
            ring(348, 350, 56, 9),
            lambda y, x: blend(
                (0.95, 0.35, 0.10), (1.0, 0.65, 0.15), 0.5 + 4 * np.sin(14 * np.arctan2(y - 348, x - 350))
            ),
            Relief(348, 350, 56, _ground(406) + 0.1),
        )
        relief = Relief(400, 252, 54, _ground(454) + 0.4, bulge=0.35, gloss=0.7)
        yield self.surface((344, 456, 196, 308), disc(400, 252, 54), panels, relief)
        bottom, right = self.frame[1] + 40, self.frame[3] + 40
        posts = [rod((352, x), (bottom, x), 9) for x in np.arange(385, right, 29)]
        fence = union(*posts, rod((385, 372), (385, right), 6), rod((465, 372), (465, right), 6))
        yield self.surface((344, bottom, 366, right), fence, wood, Relief(0, 0, 1, 1.9))
        yield self.bloom(395, 128, 30, (0.96, 0.45, 0.66), 1.5)
        yield self.bloom(425, 52, 38, (0.99, 0.80, 0.15), 1.8)

    def bloom(
        self, cy: float, cx: float, radius: float, colour: Sequence[float], disparity: float
    ) -> Surface:
        head, bottom = flower(cy, cx, radius, 8, 0.4), self.frame[1] + 40
        leaf = turned(disc(cy + 62, cx + 19, 22, 0.3), cy + 62, cx + 19, -0.9)

        def paint(y: np.ndarray, x: np.ndarray) -> np.ndarray:
            out = np.hypot(y - cy, x - cx)
            veins = 0.06 * np.cos(8 * np.arctan2(y - cy, x - cx)) + 0.25 * out / radius + 0.72
            petals = blend((0.36, 0.20, 0.10), np.multiply(colour, veins[..., None]), out - 0.28 * radius)
            return blend(petals, (0.10, 0.30, 0.14), head(y, x) - 0.5)

        outline = union(head, leaf, rod((cy, cx), (bottom, cx + 8), 5))
        return self.surface(
            (cy - radius, bottom, cx - 44, cx + 44), outline, paint, Relief(cy, cx, radius, disparity)
        )
