"""Smooth outlines: pixels along the boundaries of coarse regions move to the side that suits them."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.regions.graph.points import POINT, PointGraph, colour_gap, unlikeness

_SWEEPS, _REACH = 3, 2

# What a pixel pays, where being parted from a neighbour just like it costs about 1.
_FOR_ANY_NEIGHBOUR = np.float32(0.2)
_HALF_ALIKE = np.float32(100)  # in `unlikeness`
_FOR_COLOUR = np.float32(0.2)  # for each unit of Lab from its region's mean, which centres a blurred edge


def smoothing_moves(
    graph: PointGraph, groups: np.ndarray, sums: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """``(m, 2)``: the points of the centre view that move, and the point whose place each then shares.

    `groups` is the region of each point, and `sums` are those regions as nodes.
    """
    view = graph.views[0]
    means = np.zeros(len(sums), POINT)
    for name in ("lightness", "green_red", "blue_yellow"):
        means[name] = sums[name] / sums["mass"]

    # Flat pictures, with a margin that is of no region.
    shown, stride = np.pad(view, _REACH, constant_values=-1).ravel(), view.shape[1] + 2 * _REACH
    regions, homes = np.append(groups, np.int32(-1)).take(shown), shown.copy()
    steps = np.arange(-_REACH, _REACH + 1)
    window, sides = np.setdiff1d(np.add.outer(stride * steps, steps), 0), np.array([-stride, -1, 1, stride])
    for _ in range(_SWEEPS):
        unlike = np.zeros(len(shown), bool)
        for side in (1, stride):
            differs = regions[side:] != regions[:-side]
            unlike[side:] |= differs
            unlike[:-side] |= differs
        pixels = np.flatnonzero(unlike & (shown >= 0))
        _sweep(pixels, sides, window, shown, graph.points, owners, means, regions, homes)
    moved = np.flatnonzero(homes != shown)
    return np.column_stack([shown.take(moved), homes.take(moved)])


@bare_kernel
def _sweep(
    pixels: np.ndarray,
    sides: np.ndarray,
    window: np.ndarray,
    shown: np.ndarray,
    points: np.ndarray,
    owners: np.ndarray,
    means: np.ndarray,
    regions: np.ndarray,
    homes: np.ndarray,
) -> None:
    for pixel in pixels:
        point, tried = points[shown[pixel]], -1
        for side in sides:
            own, other = regions[pixel], regions[pixel + side]
            barred = other < 0 or owners[shown[pixel + side]] != owners[shown[pixel]]
            if barred or other == own or other == tried:  # noqa: SIM109, since `in` is slow to compile
                continue
            tried = other
            gain = _FOR_COLOUR * (
                np.sqrt(colour_gap(point, means[own])) - np.sqrt(colour_gap(point, means[other]))
            )
            for step in window:
                at = np.uint64(pixel + step)
                vote = np.float32(regions[at] == other) - np.float32(regions[at] == own)
                alike = _HALF_ALIKE / (_HALF_ALIKE + unlikeness(point, points[shown[at]]))
                gain += vote * (_FOR_ANY_NEIGHBOUR + alike)
            if gain > 0:
                regions[pixel], homes[pixel] = other, homes[pixel + side]
