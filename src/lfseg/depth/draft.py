"""The draft: a view's surfaces at half its size, which tell the full-size sweep where to look."""

from typing import NamedTuple

import numpy as np

from lfseg.depth.filters import grown
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import CoarseDepth, two_scale_costs
from lfseg.depth.semiglobal import choose_disparity
from lfseg.depth.sweep import TILE, Search

_VIEWS = 12
_NEAR, _AROUND = 3, 3  # levels on each side of the draft's are tried, over this many of its pixels
_EDGE = 3  # levels


class Draft(NamedTuple):
    """All are at half the size."""

    disparity: np.ndarray
    margin: np.ndarray
    #: Zero near depth edges, which a small copy misplaces.
    costs: np.ndarray
    noise: float
    #: `Search.wanted` at the full size.
    wanted: np.ndarray


def make_draft(pyramid: Pyramid, search: Search, shrink: int, coarse: CoarseDepth) -> Draft:
    """Sweep all the levels at half of the size that `shrink` gives."""
    stack, costs = two_scale_costs(pyramid, search, _VIEWS, 2 * shrink, coarse.disparity)
    disparity, margin, _ = choose_disparity(costs, stack.contrast, search.levels, diagonals=False)
    level = search.nearest(disparity)
    costs[grown(np.maximum, level, 1) - grown(np.minimum, level, 1) > _EDGE] = 0

    # Thin things are hidden from few of the nearest views, so the coarse match may have what the draft lost.
    thin = search.nearest(coarse.disparity)
    for axis, side in enumerate(stack.size):
        thin = thin.take(np.arange(side) * thin.shape[axis] // side, axis)
    count = len(search.levels)
    near = [sum(1 << k for k in range(max(at - _NEAR, 0), min(at + _NEAR + 1, count))) for at in range(count)]
    bits = np.array(near, np.uint64).view(np.int64)
    wanted = grown(np.bitwise_or, bits[level] | bits[thin], _AROUND)
    for axis, side in enumerate(TILE):
        wanted = np.bitwise_or.reduceat(wanted, np.arange(0, wanted.shape[axis], side // 2), axis)
    return Draft(disparity, margin, costs, stack.noise, np.ascontiguousarray(wanted))
