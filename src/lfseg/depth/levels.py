"""Which disparities each pass tries, where, and against which views."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.depth.lanes import LANES
from lfseg.depth.stack import NO_RAY, Stack
from lfseg.depth.sweep import TILE, Search, tile_grid
from lfseg.depth.visibility import Ranks

# Parallax in pixels, in the farthest view of the pass.
_DRAFT_STEP = 0.8
_FINAL_STEP = 0.45

_FEWEST = 12  # levels
_NEAR_DRAFT = 3  # levels tried on each side of a disparity of the draft
_TILE_MARGIN = 6  # pixels
# The worse the draft matched, the likelier it is that a few views agree by chance.
_CLEAN_COST, _DOUBT_PER_COST, _DOUBT = 14, 2.0, (6, 40)
_DOUBT_PER_CHANCE = 6


def draft_levels(stack: Stack, ranks: Ranks) -> Search:
    """The whole range against the nearer half of each arm, with each arm as a group."""
    arms = [np.flatnonzero(stack.arms == arm) for arm in np.unique(stack.arms[1:])]
    groups = [arm[: (len(arm) + 1) // 2] for arm in arms]
    parallax = (ranks.high - ranks.low) * stack.lengths[np.concatenate(groups)].max()
    count = int(np.clip(math.ceil(parallax / _DRAFT_STEP) + 1, _FEWEST, LANES))
    return Search(np.linspace(ranks.low, ranks.high, count), groups, ranks)


def final_levels(stack: Stack, ranks: Ranks, draft: np.ndarray, costs: np.ndarray) -> Search:
    """Fine levels near the draft's disparities in and around each tile, against all views.

    Levels that no tile wants are left out, so a small object far from the rest does not coarsen the step.
    `costs` is the draft's volume.
    """
    found = np.zeros((*tile_grid(stack.size), NO_RAY), bool)
    _mark(ranks.of(draft), found)
    values = ranks.low + ranks.unit * (np.arange(NO_RAY) - 1)
    step = min(_FINAL_STEP / stack.lengths.max(), (ranks.high - ranks.low) / _FEWEST)
    while True:
        levels = np.arange(math.floor(ranks.low / step), math.ceil(ranks.high / step) + 1) * step
        near = np.abs(values[:, None] - levels) <= _NEAR_DRAFT * step + ranks.unit / 2
        used = near[found.any(axis=(0, 1))].any(axis=0)
        if used.sum() <= LANES:
            break
        step *= 1.05
    # The ranks near a level are a run, so a running count tells whether a tile has any of them.
    first, last = near[:, used].argmax(axis=0), NO_RAY - 1 - near[::-1, used].argmax(axis=0)
    before = np.cumsum(found, axis=2, dtype=np.uint8)
    wanted = (before[..., last] > before[..., first]) | found[..., first]
    residual = float(np.median(costs[::8, ::8].min(axis=2)))
    doubt = int(np.clip(_DOUBT_PER_COST * (residual - _CLEAN_COST), *_DOUBT))
    views, chance = np.arange(1, len(stack.planes)), (doubt - _DOUBT[0]) // _DOUBT_PER_CHANCE
    return Search(levels[used], [views], ranks, wanted=wanted, doubt=doubt, chance=chance)


@bare_kernel
def _mark(ranks: np.ndarray, found: np.ndarray) -> None:
    height = len(ranks)
    for i in range(found.shape[0]):
        for j in range(found.shape[1]):
            seen = found[i, j]
            for y in range(max(i * TILE[0] - _TILE_MARGIN, 0), min((i + 1) * TILE[0] + _TILE_MARGIN, height)):
                row = ranks[y, max(j * TILE[1] - _TILE_MARGIN, 0) : (j + 1) * TILE[1] + _TILE_MARGIN]
                for x in range(len(row)):
                    seen[row[x]] = True
