"""Seeded random scenes, for tests and benchmarks."""

from typing import Any, Literal, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.geometry import Cameras
from lfseg.samples import patterns
from lfseg.samples.render import Pattern, Relief, Scene, Surface, check_request, frame, make_surface, render


class _Kind(NamedTuple):
    shapes: tuple[str, ...]
    #: The shares of objects that are slanted or curved, and that are painted like the backdrop.
    shaped: float
    camouflaged: float


_SOLID = ("disc", "block", "flower")
_KINDS = {
    "flat": _Kind(_SOLID, 0.0, 0.0),
    "mixed": _Kind((*_SOLID, *_SOLID, "ring", "rod"), 0.67, 0.15),
    "cluttered": _Kind((*_SOLID, "comb", "ring", "rod"), 0.67, 1 / 3),
}


def render_scene(
    seed: int = 0,
    grid: tuple[int, int] = (9, 9),
    size: tuple[int, int] = (512, 512),
    objects: int = 10,
    kind: Literal["flat", "mixed", "cluttered"] = "mixed",
    disparity: tuple[float, float] = (-2.0, 2.0),
    noise: float = 1.0,
    gloss: float | None = None,
    positions: Any = None,
    offsets: Any = None,
    progress: Progress = None,
) -> Scene:
    """Render objects in front of a backdrop, with exact labels and disparity.

    Parameters
    ----------
    seed
        The same seed gives the same scene.
    grid, size
        ``(rows, cols)`` and ``(H, W)``.
    objects
        How many there are besides the backdrop, up to 254. One may be hidden behind others.
    kind
        ``"flat"`` has solid cards that face the cameras. ``"mixed"`` adds slanted, curved and shaded
        surfaces, rings and rods. ``"cluttered"`` makes half of the objects thin, and paints a third like the
        backdrop.
    disparity
        About the least and the greatest, which sets the baseline.
    noise
        The standard deviation, in 8-bit grey levels.
    gloss
        The strength of highlights on every object, from 0 to 1. By default curved objects have some.
    positions, offsets
        ``(rows, cols, 2)``, for a grid that is not ideal.
    """
    if kind not in _KINDS or not 0 <= objects < 255 or min(*grid, *size) < 1 or disparity[0] > disparity[1]:
        raise InputError(
            f"A scene needs a kind of {', '.join(_KINDS)}, 0 to 254 objects, a grid and a size of at least "
            "1x1, and the lower disparity first."
        )
    check_request(grid, size)
    cameras = Cameras.given(grid, positions, offsets)
    rng, style = np.random.default_rng(seed), _KINDS[kind]
    unit, depth = float(np.sqrt(size[0] * size[1])), disparity[1] - disparity[0]

    backdrop = random_paint(rng)
    slant = rng.uniform(-0.06, 0.06, 2) * depth / size * bool(style.shaped)
    relief = Relief(size[0] / 2, size[1] / 2, unit, disparity[0] + 0.06 * depth, *slant)
    box = frame(cameras, size, max(map(abs, disparity)) + 0.1 * depth)
    surfaces = [make_surface(box, patterns.everywhere, backdrop, relief)]

    places = spread(rng, objects) * size
    for i, level in enumerate((np.arange(objects) + rng.uniform(0.25, 0.75, objects)) / max(objects, 1)):
        y, x = map(float, places[i])
        shape = style.shapes[rng.integers(len(style.shapes))]
        radius = unit * rng.uniform(0.07, 0.17) * (1.6 if shape == "rod" else 1)
        relief = Relief(y, x, radius, disparity[0] + depth * (0.22 + 0.76 * level), gloss=gloss or 0.0)
        paint = backdrop if rng.random() < style.camouflaged else random_paint(rng)
        if rng.random() < style.shaped:
            # Any steeper, and an outer camera would see the surface fold over itself.
            rise = min(0.07 * depth, 0.15 * radius / cameras.reach)
            if shape in ("disc", "flower"):
                relief = relief._replace(bulge=rise, gloss=0.4 if gloss is None else gloss)
                paint = paint if paint is backdrop else _shaded(paint, relief)
            else:
                slope_y, slope_x = rng.uniform(-0.7, 0.7, 2) * rise / radius
                relief = relief._replace(slope_y=slope_y, slope_x=slope_x)
        surfaces.append(random_surface(rng, shape, paint, relief, unit))
    return render(surfaces, cameras, size, noise=noise, seed=seed, name=f"scene {seed}", progress=progress)


def random_surface(
    rng: np.random.Generator, shape: str, paint: Pattern, relief: Relief, unit: float
) -> Surface:
    """An object of some shape, turned at random. `unit` is the side of a square as large as a view."""
    y, x, radius = relief[:3]
    outline = patterns.turned(_outline(rng, shape, relief, unit), y, x, rng.uniform(0, 2 * np.pi))
    reach = 1.2 * radius + 2
    return make_surface((y - reach, y + reach, x - reach, x + reach), outline, paint, relief)


def spread(rng: np.random.Generator, count: int) -> np.ndarray:
    """Places in the unit square, each the loneliest of a few draws, so that few objects are wholly hidden."""
    places = rng.uniform(0.1, 0.9, (count, 2))
    for i in range(1, count):
        draws = rng.uniform(0.1, 0.9, (3, 2))
        places[i] = draws[np.linalg.norm(draws[:, None] - places[:i], axis=2).min(1).argmax()]
    return places


def _outline(rng: np.random.Generator, shape: str, relief: Relief, unit: float) -> Pattern:
    y, x, radius = relief[:3]
    thin = max(unit * rng.uniform(0.006, 0.02), 2.0)
    if shape == "disc":
        return patterns.disc(y, x, radius, rng.uniform(0.6, 1))
    if shape == "block":
        return patterns.block(y, x, radius * rng.uniform(0.45, 0.8), radius * 0.8)
    if shape == "flower":
        return patterns.flower(y, x, radius, int(rng.integers(3, 8)), rng.uniform(0.15, 0.45))
    if shape == "ring":
        return patterns.ring(y, x, radius, 1.6 * thin)
    if shape == "rod":
        return patterns.rod((y - radius, x), (y + radius, x), thin)
    half = 0.8 * radius
    teeth = np.linspace(x - half + thin / 2, x + half - thin / 2, int(np.clip(half / (1.3 * thin), 2, 8)))
    back = patterns.block(y - 0.8 * half, x, 0.2 * half, half)
    return patterns.union(back, *(patterns.block(y, tooth, half, thin / 2) for tooth in teeth))


def random_paint(rng: np.random.Generator) -> Pattern:
    """Two colours in clouds, spots or stripes, under a fine grain."""
    base = rng.uniform(0.2, 0.8, 3)
    swing = rng.normal(0, 0.07, 3) + rng.uniform(0.02, 0.12)
    look, scale, fine = rng.integers(3), rng.uniform(2.5, 9), rng.uniform(0.008, 0.045)
    down, across = (float(part) for part in rng.normal(0, 0.7 / scale, 2))

    def paint(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        share = patterns.grain(rng, y.shape, scale, 2.5 * scale)
        share = (0.35 * share, scale * share / 2, 1.2 * np.sin(down * y + across * x + 0.4 * share))[look]
        detail = fine * patterns.grain(rng, y.shape, 0.6, 1.5)[..., None]
        return np.clip(patterns.blend(base - swing, base + swing, 0.5 + share) + detail, 0, 1)

    return paint


def _shaded(paint: Pattern, relief: Relief) -> Pattern:
    return lambda y, x: paint(y, x) * patterns.lit(y, x, *relief[:3])
