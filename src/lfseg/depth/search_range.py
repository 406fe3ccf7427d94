"""The range of disparities in a view, found by matching small copies of the views."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.depth.lanes import LANES
from lfseg.depth.pyramid import Pyramid, power_of_two
from lfseg.depth.semiglobal import choose_disparity
from lfseg.depth.stack import Stack, build_stack
from lfseg.depth.sweep import Coarser, Search, sweep
from lfseg.lightfield import LightField

_SIDE = 128  # of the smallest copies, for a square view
_FARTHEST = 0.25  # the greatest move between adjacent views, as a share of a view's longer side
_LOOK_BEYOND = 0.04  # past the first range, in the same unit
_PER_PIXEL, _MOST_ADDED = 0.8, 48  # cost, for parallax
_VIEWS, _COARSER_VIEWS, _COARSER_CAP = 12, 24, 20
_CHANCE = 0.14  # a margin that noise reaches by itself
_LEAST_EVIDENCE, _REACH = 1.5, 2  # the margin past that, summed over the pixels of a surface within reach
_GRAIN, _BULK = 0.15, (0.05, 0.95)  # the least share of pixels past chance, and the quantiles then taken
# Parallax in pixels of the copy, in adjacent views.
_JUMP, _MARGIN = 0.35, 0.1


class CoarseDepth(NamedTuple):
    """A view's disparity at low resolution: a pixel covers `shrink` by `shrink` of the view's."""

    #: In pixels of the full view.
    disparity: np.ndarray
    #: From 0 to 1, and 0 unless enough confident neighbours agree.
    confidence: np.ndarray
    shrink: int
    #: Whether many pixels match better than by chance, but hardly any is confident, as in harsh grain.
    grainy: bool = False

    def quantiles(self, *shares: float) -> list[float]:
        """Of the disparities that are trusted, or in grain of the bulk of all; 0 if there are none."""
        found = self.disparity[self.confidence > 0]
        if self.grainy:  # the paths still find the surfaces
            found = np.append(found, self.disparity.clip(*np.quantile(self.disparity, _BULK)))
        return np.quantile(found if found.size else 0.0, shares).tolist()

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest disparity, with a small margin."""
        low, high = self.quantiles(0, 1)
        return low - _MARGIN * self.shrink, high + _MARGIN * self.shrink


def find_range(field: LightField) -> tuple[float, float]:
    """The least and the greatest disparity in the centre view, with a small margin."""
    return coarse_depth(field).range


def coarse_depth(field: LightField) -> CoarseDepth:
    """`look_over` the centre view."""
    return look_over(Pyramid(field, field.centre))


def look_over(pyramid: Pyramid, bounds: tuple[float, float] | None = None) -> CoarseDepth:
    """Match with the nearest views over any plausible range, then closely near what that finds."""
    size, spacing = pyramid.field.size, pyramid.spacing
    if not spacing:
        return CoarseDepth(np.zeros((1, 1), np.float32), np.zeros((1, 1), np.float32), max(size))
    shrink = power_of_two(math.sqrt(math.prod(size) / 2) / _SIDE)
    if bounds is not None:
        return _match(pyramid, shrink, np.linspace(*bounds, LANES - 1), None)
    widest = min(_FARTHEST * max(size), (LANES - 1) / 2 * shrink) / spacing
    rough = _match(pyramid, shrink, np.linspace(-widest, widest, LANES - 1), None)

    # Small objects escape the first copy, so the levels go on past both ends of its range.
    low, high = rough.quantiles(0, 1)
    beyond = max(_LOOK_BEYOND * max(size) / spacing, 0.15 * (high - low))
    return _match(
        pyramid, max(shrink // 2, 1), np.linspace(low - beyond, high + beyond, LANES - 1), rough.disparity
    )


def two_scale_costs(
    pyramid: Pyramid, search: Search, views: int, shrink: int, guess: np.ndarray
) -> tuple[Stack, np.ndarray]:
    """Sweep at one size, and in noise helped by half that size, at which faint texture stands out."""
    stack = build_stack(pyramid, pyramid.views(views, search.step, shrink), shrink, guess)
    cap = int(_COARSER_CAP * min((stack.noise - 1) * shrink, 1))
    if cap < _COARSER_CAP / 2:
        return stack, sweep(stack, search, None)
    small = build_stack(pyramid, pyramid.views(_COARSER_VIEWS, search.step, 2 * shrink), 2 * shrink, guess)
    return stack, sweep(stack, search, Coarser(sweep(small, search, None), pyramid.parents(shrink), cap))


def _match(pyramid: Pyramid, shrink: int, levels: np.ndarray, guess: np.ndarray | None) -> CoarseDepth:
    step = float(levels[1] - levels[0])
    shrink = max(shrink, pyramid.shrink_for(step))
    pixel = shrink / pyramid.spacing
    # A periodic texture matches at many disparities, of which the least in size is the likeliest.
    search = Search(levels, np.minimum(_PER_PIXEL / 2 * np.abs(levels) / pixel, _MOST_ADDED))
    if guess is None:
        stack = build_stack(pyramid, pyramid.views(_VIEWS, step, shrink), shrink, None)
        costs = sweep(stack, search, None)
    else:
        stack, costs = two_scale_costs(pyramid, search, _VIEWS, shrink, guess)
    disparity, margin, _ = choose_disparity(costs, stack.contrast, levels, diagonals=False)

    margin[:_REACH] = margin[-_REACH:] = margin[:, :_REACH] = margin[:, -_REACH:] = 0
    others, beyond_chance = np.pad(disparity, _REACH), np.pad(margin - _CHANCE, _REACH)
    evidence = np.zeros_like(disparity)
    for y, x in np.ndindex(2 * _REACH + 1, 2 * _REACH + 1):
        near = np.s_[y : y + stack.size[0], x : x + stack.size[1]]
        evidence += beyond_chance[near] * (np.abs(others[near] - disparity) < _JUMP * pixel)
    least = _LEAST_EVIDENCE / 2 if guess is None else _LEAST_EVIDENCE
    likely = margin > _CHANCE
    trusted = likely & (evidence > least)
    grainy = guess is not None and trusted.sum() < (2 * _REACH + 1) ** 2 and likely.mean() > _GRAIN
    return CoarseDepth(disparity, margin * trusted, shrink, bool(grainy))
