"""The range of disparities in a light field, found by matching small copies of the views."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.depth.lanes import LANES
from lfseg.depth.semiglobal import choose_levels
from lfseg.depth.stack import baseline, build_stack, find_arms
from lfseg.depth.sweep import Search, sweep
from lfseg.depth.visibility import Ranks
from lfseg.lightfield import LightField, View

_SIDES = (128, 256)  # of the copies, for a square view
_FARTHEST = 0.25  # the greatest move between adjacent views, as a share of a view's longer side
_LOOK_BEYOND = 0.025  # how far past the first range small objects are sought, in the same unit
_CONFIDENT = 0.2
_WINDOW, _AGREEING = 2, 10
_MARGIN = 0.1  # pixels of the second copy, in the nearest views


class CoarseDepth(NamedTuple):
    """The centre view's disparity at low resolution: a pixel covers `shrink` by `shrink` of the view's."""

    #: In pixels of the full view.
    disparity: np.ndarray
    #: From 0 to 1, and 0 unless enough confident neighbours agree.
    confidence: np.ndarray
    shrink: int


def find_range(field: LightField) -> tuple[float, float]:
    """The least and the greatest disparity in the centre view, with a small margin."""
    coarse = coarse_depth(field)
    low, high = _extremes(coarse)
    margin = _MARGIN * coarse.shrink
    return low - margin, high + margin


def coarse_depth(field: LightField) -> CoarseDepth:
    """Match the centre against its neighbours over any plausible range, then more closely near what that finds."""
    arms = find_arms(field, field.centre)
    if not any(arms):
        return CoarseDepth(*np.zeros((2, 1, 1), np.float32), max(field.size))
    step = max(baseline(field, field.centre, arm[0]) for arm in arms if arm)
    first, second = (max(round(math.sqrt(math.prod(field.size)) / side), 1) for side in _SIDES)
    widest = min(_FARTHEST * max(field.size), (LANES - 1) / 2 * first) / step
    low, high = _extremes(_match(field, [arm[:1] for arm in arms], first, -widest, widest))
    beyond = max(_LOOK_BEYOND * max(field.size) / step, 0.15 * (high - low))
    return _match(field, [arm[:2] for arm in arms], second, low - beyond, high + beyond)


def _match(field: LightField, arms: list[list[View]], shrink: int, low: float, high: float) -> CoarseDepth:
    stack = build_stack(field, field.centre, arms, shrink)
    levels = np.linspace(low, high, LANES - 1)
    volume = np.empty((*stack.size, LANES), np.uint8)
    sweep(stack, Search(levels, [np.arange(1, len(stack.planes))], Ranks(low, high)), volume)
    level, confidence = choose_levels(volume, stack.contrast, len(levels), diagonals=False)
    agreed = np.zeros((2, *stack.size), np.float32)
    _agree(level, confidence, agreed[0], agreed[1])
    return CoarseDepth(low + agreed[0] * float(levels[1] - levels[0]), agreed[1], shrink)


def _extremes(coarse: CoarseDepth) -> tuple[float, float]:
    found = coarse.disparity[coarse.confidence > 0]
    return (float(found.min()), float(found.max())) if found.size else (0.0, 0.0)


@bare_kernel
def _agree(level: np.ndarray, confidence: np.ndarray, mean: np.ndarray, support: np.ndarray) -> None:
    """A small object is a patch of confident pixels at one level, which chance matches seldom form."""
    height, width = level.shape
    for y in range(height):
        for x in range(width):
            total, count = np.float32(0), 0
            for row in range(max(y - _WINDOW, 0), min(y + _WINDOW + 1, height)):
                for col in range(max(x - _WINDOW, 0), min(x + _WINDOW + 1, width)):
                    agrees = (confidence[row, col] > _CONFIDENT) & (abs(level[row, col] - level[y, x]) < 1)
                    total += level[row, col] * np.float32(agrees)
                    count += agrees
            mean[y, x] = total / count if count else level[y, x]
            support[y, x] = confidence[y, x] if count >= _AGREEING else 0
