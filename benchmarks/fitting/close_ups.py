"""Rendered close-ups, which have what the rooms lack: large things that curve and lean far in depth."""

import numpy as np

import lfseg
from benchmarks.real import rooms
from benchmarks.real.devices import Device, capture
from lfseg.geometry import Cameras
from lfseg.samples import patterns
from lfseg.samples.render import Relief, frame, make_surface, render

SIDE = 256


def close_up(seed, plain=False):
    """A light field, and the labels of its centre view. The wall has 1, and the floor 2.

    A `plain` one has things of one matt paint, and no noise.
    """
    rng, cameras = np.random.default_rng(seed), Cameras.ideal((3, 5))
    depth, crease = rng.uniform(0.8, 4), SIDE * rng.uniform(0.4, 1.3)
    wall = Relief(crease, SIDE / 2, SIDE, -depth / 2, *rng.uniform(-0.1, 0.1, 2) * depth / SIDE)
    floor = wall._replace(slope_y=depth / SIDE * rng.uniform(0.5, 1.2))
    box, shared = frame(cameras, (SIDE, SIDE), depth), rooms._faint(rng, 0.02)
    grounds = [rng.choice([rooms._faint, rooms._faint, rooms._photo])(rng) for _ in range(2)]
    surfaces = [
        make_surface(box, patterns.everywhere, grounds[0], wall),
        make_surface((min(crease, SIDE), *box[1:]), lambda y, x: crease - y, grounds[1], floor),
    ]
    sameness = max(rng.choice([0, 0.3, 1]), plain)
    for _ in range(rng.integers(2, 7)):
        (y, x), radius = SIDE * rng.uniform(0.12, 0.88, 2), SIDE * rng.uniform(0.1, 0.3)
        behind = wall.disparity + floor.slope_y * max(y + radius - crease, 0)
        rise = min(depth * rng.uniform(0.03, 0.3), 0.04 * radius)
        slopes = rng.normal(0, 0.6, 2) * rise / radius
        relief = Relief(y, x, radius, behind + 2 * rise + depth * rng.uniform(0, 0.4), *slopes)
        relief = relief._replace(bulge=rise * rng.choice([0, 1, 1]), gloss=rng.uniform(0, 0.35) * (not plain))
        paint = shared if rng.random() < sameness else rooms._object_paint(rng, relief)
        bounds = y - 2 * radius, y + 2 * radius, x - 2 * radius, x + 2 * radius
        paint = rooms._times(paint, _shading(rng, y, x, radius))
        surfaces.append(make_surface(bounds, _outline(rng, y, x, radius), paint, relief))
    for thing in surfaces[2:] if seed % 2 else []:  # a bar in front parts it in two
        y, x, radius, disparity = thing.relief[:4]
        bar = patterns.block(y, x, 1.5 * radius, radius * rng.uniform(0.08, 0.3))
        relief = Relief(y, x, radius, disparity + depth * rng.uniform(0.2, 0.4))
        bounds = y - 2 * radius, y + 2 * radius, x - 2 * radius, x + 2 * radius
        if rng.random() < 0.6:
            outline = patterns.turned(bar, y, x, rng.uniform(0, 3))
            surfaces.append(make_surface(bounds, outline, rooms._object_paint(rng, relief), relief))
    scene = render(surfaces, cameras, (SIDE, SIDE), noise=0, seed=seed, name="", progress=None)
    device = Device((3, 5), (0, 0), 0, blur=rng.uniform(0.2, 0.9), noise=rng.choice([0.01, 0.7, 1.5, 3]))
    field = lfseg.LightField(scene.views if plain else capture(scene.views, device, seed), cameras=cameras)
    return field, scene.labels[field.centre]


def _outline(rng, y, x, radius):
    shapes = [
        patterns.disc(y, x, radius),
        patterns.disc(y, x, radius, rng.uniform(0.6, 1)),
        patterns.ring(y, x, 1.3 * radius, radius * rng.uniform(0.2, 0.5)),
        patterns.block(y, x, radius * rng.uniform(0.7, 1.4), radius * rng.uniform(0.4, 1)),
        patterns.block(y, x, 1.9 * radius, rng.uniform(3, 10)),
        rooms._shape(rng, rng.choice(["toy", "bottle"]), y + 1.3 * radius, x, radius)[0],
    ]
    return patterns.turned(shapes[rng.integers(len(shapes))], y, x, rng.normal(0, 0.5))


def _shading(rng, cy, cx, radius):
    """Of a smooth ball, of one with facets, or of three faces that meet."""
    kind, facet, power = rng.integers(4), radius * rng.uniform(0.1, 0.4), rng.uniform(0.5, 2.5)
    faces, turn = rng.uniform(0.25, 1.1, 3), rng.uniform(0, 3)

    def shade(y, x):
        if kind == 0:
            return faces[np.int8(np.arctan2(y - cy, x - cx) * 1.5 / np.pi + 3 + turn) % 3, None]
        if kind == 1:
            y, x = np.round(y / facet) * facet, np.round(x / facet) * facet
        return patterns.lit(y, x, cy, cx, radius) ** power

    return shade
