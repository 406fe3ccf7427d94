"""The sweep, and the tiles that it reads, against plain sums."""

import numpy as np
import pytest
from scipy import ndimage

from lfseg.depth.photometry import Photometry
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.stack import BAND, BLUE, FINE, GREY, LEVEL, NO_RAY, PAD, RED, RIM, build_stacks
from lfseg.depth.sweep import KINDS, LEAST, STEP, halves_of, sweep
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField

INNER = np.s_[..., RIM:-RIM, PAD:-PAD]


def moved(plane, shift, order):
    return ndimage.shift(plane.astype(float), shift, order=order, mode="nearest", prefilter=False)[INNER]


def slowly(stack, level):
    shifts = level * stack.poses[:, :2]
    seen = np.array([moved(*each, 0) < NO_RAY for each in zip(stack.cover, shifts, strict=True)])[1:]
    views = np.array(
        [
            [moved(plane, shift, 1 if k < BAND else 2) / LEVEL for k, plane in enumerate(planes)]
            for planes, shift in zip(stack.planes, shifts, strict=True)
        ]
    )
    grey, red, blue, band, fine = ((views[1:, k] - views[0, k]) * seen for k in (GREY, RED, BLUE, BAND, FINE))
    colour = np.minimum((abs(red) + abs(2 * grey - (red + blue) / 2) + abs(blue)) / 3, 24)
    count = seen.sum(0)

    def mean(values, usual):
        return (values.sum(0) + 0.03 * usual) / (count + 0.03)

    def best(values, overall):
        halves = halves_of(stack.poses[1:]).T
        means = [(values[half].sum(0) + 0.05 * overall) / (seen[half].sum(0) + 0.05) for half in halves]
        return np.min([overall, *means], 0)

    fine, variance = np.minimum(abs(fine), 12), mean(band**2 - band * band.sum(0) / (count + 1), 2)
    return [
        np.log(mean(colour, 6) + 0.4),
        np.log(best(colour, mean(colour, 6)) + 0.4),
        mean(np.minimum(colour, 3), 2),
        np.log(variance + 0.005) / 2,
        np.log(best(fine, mean(fine, 2)) + 0.1),
    ]


@pytest.mark.parametrize(
    ("grid", "view", "scale"),
    [((5, 5), (2, 2), 0), ((5, 5), (0, 4), 1), ((3, 3), (1, 1), 3), ((1, 2), (0, 0), 2)],
)
def test_the_costs_are_the_plain_sums(grid, view, scale):
    views = np.random.default_rng(0).integers(100, 140, (*grid, 20, 90, 3), np.uint8)
    pyramid = Pyramid(LightField(views, cameras=Cameras.ideal(grid)), view)
    chosen = pyramid.views(16, 0, 1)
    stack = build_stacks(pyramid, chosen, 1, Photometry.even(len(chosen)))[scale]
    levels = np.array([-200.3, -7.7, -0.3, 0, 1.1, 12.9])

    found = sweep(stack, levels).reshape(KINDS, len(levels), *stack.size)
    for k, level in enumerate(levels):
        expected = np.clip((np.moveaxis(slowly(stack, level), 0, 2) - LEAST) / STEP, 0, 255)
        error = np.abs(np.moveaxis(found[:, k], 0, 2) - expected)
        assert error.mean() < 1.5 and error.max() < 20
