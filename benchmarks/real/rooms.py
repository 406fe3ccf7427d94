"""Rendered rooms: things that stand on a floor and touch, with shadows, in front of a plain wall."""

from functools import cache

import numpy as np
from scipy import ndimage, special
from skimage import color, data

from lfseg.geometry import Cameras
from lfseg.samples import patterns
from lfseg.samples.render import Relief, frame, make_surface, render

PHOTOS = (
    "astronaut",
    "chelsea",
    "coffee",
    "rocket",
    "immunohistochemistry",
    "brick",
    "grass",
    "gravel",
    "page",
)
SHAPES = ("ball", "box", "bottle", "toy", "toy", "grille", "plant", "hoop")


def room(seed, grid, size, disparity, objects=8):
    """A noiseless scene. The wall has the label 1 and the floor 2; objects follow from back to front."""
    rng, cameras = np.random.default_rng(seed), Cameras.ideal(grid)
    (height, width), (far, near) = size, disparity
    unit, depth = min(size), near - far
    crease = height * rng.uniform(0.45, 0.65)
    wall = Relief(crease, width / 2, unit, far + 0.08 * depth, 0, rng.uniform(-0.15, 0.15) * depth / width)
    floor = wall._replace(slope_y=0.85 * depth / (height - crease))
    wall_paint, floor_paint = _wall(rng, crease, width), _faint(rng) if rng.random() < 0.7 else _photo(rng)

    things, shadows = [], []
    across = rng.permutation(objects) + rng.uniform(0, 1, objects)
    for i, foot in enumerate(np.sort(rng.uniform(crease + 0.1 * (height - crease), 0.97 * height, objects))):
        radius = unit * rng.uniform(0.08, 0.17)
        x = width * (0.08 + 0.84 * across[i] / objects)
        shape = SHAPES[rng.integers(len(SHAPES))]
        outline, tall = _shape(rng, shape, foot, x, radius)
        standing = floor.disparity + floor.slope_y * (foot - crease) + floor.slope_x * (x - floor.x)
        rise = min(0.05 * depth, 0.15 * radius / np.abs(cameras.positions).max())
        relief = Relief(foot - tall / 2, x, max(radius, tall / 2), standing)
        paint = wall_paint if rng.random() < 0.1 else _object_paint(rng, relief)
        if shape in ("ball", "bottle", "toy"):
            relief = relief._replace(disparity=standing + rise, bulge=rise, gloss=rng.uniform(0, 0.35))
            paint = _times(paint, lambda y, x, at=relief[:3]: patterns.lit(y, x, *at))
        else:
            relief = relief._replace(slope_x=rng.uniform(-1, 1) * rise / radius)
        things.append(
            ((foot - tall - 3, foot + 3, x - 1.5 * radius, x + 1.5 * radius), outline, paint, relief)
        )
        shadows.append((outline, foot))

    light = _lighting(rng, shadows, size)
    box = frame(cameras, size, max(abs(far), abs(near)) + 0.1 * depth)
    surfaces = [
        make_surface(box, patterns.everywhere, _times(wall_paint, light), wall),
        make_surface((crease - 2, *box[1:]), patterns.everywhere, _times(floor_paint, light), floor),
        *(make_surface(*thing) for thing in things),
    ]
    return render(surfaces, cameras, size, noise=0, seed=seed, name=f"room {seed}", progress=None)


def _shape(rng, shape, foot, x, radius):
    """An outline that stands at `foot`, and its height."""
    if shape == "ball":
        return patterns.disc(foot - radius, x, radius), 2 * radius
    if shape == "hoop":
        return patterns.ring(foot - radius, x, radius, rng.uniform(4, 9)), 2 * radius
    tall = radius * rng.uniform(1.6, 3.2)
    if shape == "bottle":
        body = patterns.block(foot - 0.3 * tall, x, 0.3 * tall, 0.5 * radius)
        shoulder = patterns.disc(foot - 0.6 * tall, x, 0.5 * radius)
        return patterns.union(
            body, shoulder, patterns.block(foot - tall / 2, x, tall / 2, 0.2 * radius)
        ), tall
    if shape == "toy":
        body = patterns.flower(foot - 0.8 * radius, x, 0.85 * radius, int(rng.integers(3, 7)), 0.15)
        head = patterns.disc(foot - 1.9 * radius, x, 0.62 * radius)
        ears = (patterns.disc(foot - 2.45 * radius, x + side * radius, 0.22 * radius) for side in (-0.4, 0.4))
        return patterns.union(body, head, *ears), 2.7 * radius
    if shape == "plant":
        tips = [(foot - tall * rng.uniform(0.7, 0.95), x + radius * rng.uniform(-1.2, 1.2)) for _ in range(5)]
        stems = (patterns.rod((foot - 0.4 * radius, x), tip, rng.uniform(2.5, 7)) for tip in tips)
        return patterns.union(
            patterns.block(foot - 0.35 * radius, x, 0.35 * radius, 0.45 * radius), *stems
        ), tall
    panel = patterns.block(foot - tall / 2, x, tall / 2, 0.8 * radius)
    if shape == "box":
        return panel, tall
    pitch = rng.uniform(11, 20)

    def pierced(y, x):
        hole = 0.27 * pitch - np.hypot(y % pitch - pitch / 2, x % pitch - pitch / 2)
        return np.maximum(panel(y, x), np.minimum(hole, -3 - panel(y, x)))

    return pierced, tall


def _times(paint, shade):
    return lambda y, x: np.clip(paint(y, x) * shade(y, x), 0, 1)


def _lighting(rng, shadows, size):
    """Light that falls off across the room, less the soft shadow that each thing casts along the floor."""
    lean, squash, soft = rng.uniform(-1.5, 1.5), rng.uniform(0.2, 0.5), rng.uniform(1.5, 7)
    dark, (down, across) = rng.uniform(0.15, 0.5), rng.uniform(-0.25, 0.25, 2) / size

    def light(y, x):
        nearest = np.min(
            [outline(foot + (y - foot) / squash, x + lean * (y - foot)) for outline, foot in shadows], 0
        )
        return ((0.95 + down * y + across * x) * (1 - dark * special.expit(-nearest / soft)))[..., None]

    return light


@cache
def _picture(name):
    picture = getattr(data, name)()
    return np.float32(color.gray2rgb(picture) if picture.ndim == 2 else picture) / 255


def _photo(rng):
    picture, zoom = _picture(PHOTOS[rng.integers(len(PHOTOS))]), rng.uniform(0.7, 1.8)
    start, tint = rng.uniform(0, 500, 2), rng.uniform(0.65, 1, 3)

    def paint(y, x):
        at = [start[0] + zoom * y, start[1] + zoom * x]
        planes = [ndimage.map_coordinates(picture[..., c], at, order=1, mode="mirror") for c in range(3)]
        return tint * np.stack(planes, -1)

    return paint


def _faint(rng, saturation=0.07):
    """Blank, or with a grain of a few grey levels, as paint, cloth and wood have."""
    base = np.clip(rng.uniform(0.25, 0.8) + rng.normal(0, saturation, 3), 0.05, 0.95)
    strength, stretch = rng.choice([0.001, 0.004, 0.01, 0.02]), rng.choice([1, 1, 5])
    return lambda y, x: base + strength * patterns.grain(rng, y.shape, 0.8, 2, 6, stretch=stretch)[..., None]


def _stripes(rng):
    """Blinds, or rows of print."""
    period, angle, base = rng.uniform(4, 14), rng.choice([0, np.pi / 2, rng.uniform(0, 3)]), _faint(rng, 0.15)
    swing = rng.uniform(0.15, 0.5)
    wave = lambda y, x: np.sin(2 * np.pi * (y * np.cos(angle) + x * np.sin(angle)) / period)  # noqa: E731
    return _times(base, lambda y, x: 1 - swing * special.expit(6 * wave(y, x))[..., None])


def _inlaid(ground, outline, inlay):
    return lambda y, x: np.where(outline(y, x)[..., None] < 0, inlay(y, x), ground(y, x))


def _wall(rng, crease, width):
    paint = _faint(rng)
    for kind in (_photo, _stripes):
        if rng.random() < 0.6:
            y, x, tall, wide = rng.uniform([0.2, 0.1, 0.1, 0.06], [0.6, 0.9, 0.3, 0.2]) * (
                [crease, width] * 2
            )
            paint = _inlaid(paint, patterns.block(y, x, tall, wide), kind(rng))
    return paint


def _object_paint(rng, relief):
    """Plain, striped or a photograph, often with a label or parts of other colours."""
    kinds = (lambda rng: _faint(rng, 0.2),) * 3 + (_photo, _photo, _stripes)
    paint = kinds[rng.integers(len(kinds))](rng)
    for _ in range(rng.integers(3)):
        y, x = relief[:2] + relief.radius * rng.uniform(-0.7, 0.7, 2)
        reach = relief.radius * rng.uniform(0.15, 0.4)
        part = (
            patterns.disc(y, x, reach)
            if rng.random() < 0.5
            else patterns.block(y, x, reach, 2 * relief.radius)
        )
        paint = _inlaid(paint, part, kinds[rng.integers(len(kinds))](rng))
    return paint
