"""The range of disparities in a light field, found by matching small copies of the views."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.depth.filling import patch_sums
from lfseg.depth.lanes import LANES
from lfseg.depth.semiglobal import choose_disparity
from lfseg.depth.stack import baseline, build_stack, find_arms
from lfseg.depth.sweep import Search, sweep
from lfseg.depth.visibility import Ranks
from lfseg.lightfield import LightField, View

_SIDES = (128, 256)  # of the copies, for a square view
_FARTHEST = 0.25  # the greatest move between adjacent views, as a share of a view's longer side
_LOOK_BEYOND = 0.04  # past the first range, in the same unit
_PER_PIXEL, _MOST_ADDED = 0.4, 32  # cost, for parallax
_CHANCE = 0.14  # confidence that noise reaches by itself
_LEAST_EVIDENCE = 1.0  # the confidence past that, summed over a patch, which makes it an object
# Parallax in pixels of the copy, in the nearest views.
_COARSEST = 1.1  # from one level to the next; fine texture is lost between wider ones
_JUMP = 0.7
_MARGIN = 0.1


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
    """Match the centre with its neighbours over any plausible range, then closely near what that finds."""
    arms = find_arms(field, field.centre)
    if not any(arms):
        return CoarseDepth(np.zeros((1, 1), np.float32), np.zeros((1, 1), np.float32), max(field.size))
    step = max(baseline(field, field.centre, arm[0]) for arm in arms if arm)
    first, second = (max(round(math.sqrt(math.prod(field.size)) / side), 1) for side in _SIDES)
    widest = min(_FARTHEST * max(field.size), (LANES - 1) / 2 * first) / step
    wide = np.linspace(-widest, widest, LANES - 1)
    low, high = _extremes(_match(field, [arm[:1] for arm in arms], first, wide, _LEAST_EVIDENCE / 2))

    # Small objects escape the first copy, so the levels go on past both ends of its range.
    beyond = max(_LOOK_BEYOND * max(field.size) / step, 0.15 * (high - low))
    levels = np.linspace(low - beyond, high + beyond, LANES - 1)
    length = 2 if sum(map(bool, arms)) > 2 else 4  # one row or column has few arms
    shrink = max(second, math.ceil((levels[1] - levels[0]) * step / _COARSEST))
    return _match(field, [arm[:length] for arm in arms], shrink, levels, _LEAST_EVIDENCE)


def _match(
    field: LightField, arms: list[list[View]], shrink: int, levels: np.ndarray, least: float
) -> CoarseDepth:
    stack = build_stack(field, field.centre, arms, shrink)
    volume = np.empty((*stack.size, LANES), np.uint8)
    sweep(stack, Search(levels, [np.arange(1, len(stack.planes))], Ranks(levels[0], levels[-1])), volume)
    # A periodic texture matches at many disparities, of which the least in size is the likeliest.
    pixel = 1 / float(stack.lengths[1:].min())
    volume[..., : len(levels)] += np.minimum(_PER_PIXEL * np.abs(levels) / pixel, _MOST_ADDED).astype(
        np.uint8
    )
    disparity, confidence = choose_disparity(volume, stack.contrast, levels, diagonals=False)
    evidence = np.maximum(confidence - _CHANCE, 0)
    trusted = (evidence > 0) & (patch_sums(disparity, _JUMP * pixel, evidence) > least)
    return CoarseDepth(disparity, confidence * trusted, shrink)


def _extremes(coarse: CoarseDepth) -> tuple[float, float]:
    found = coarse.disparity[coarse.confidence > 0]
    return (float(found.min()), float(found.max())) if found.size else (0.0, 0.0)
