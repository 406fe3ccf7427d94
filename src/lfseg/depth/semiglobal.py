"""Semi-global matching (Hirschmüller): each pixel's best level, given its neighbours' along paths."""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND, blank_pixels
from lfseg.depth.lanes import LANES, beside, full, load, lowest, store
from lfseg.depth.sweep import UNTRIED

_BAND, _RUN_UP = 128, 24  # rows; paths begin this far outside the band
_STEP, _SECOND_STEP = 12, 24  # the penalties for one level, as on a slope, and for one more
# A pixel's costs are scaled by _TRUST / (least + _RESIDUAL): where nothing matches well, neighbours decide.
_TRUST, _RESIDUAL = 36, 12
_CONTRAST = np.arange(256)
#: The penalty for a jump, by the contrast that it crosses.
_JUMP = np.rint(4 + 156 * np.exp(-_CONTRAST / 5.5)).astype(np.int16)
#: The weight of a neighbour's costs, by its contrast.
_SUPPORT = np.rint(14 * np.exp(-_CONTRAST / 15)).astype(np.int16)
_ORDER = np.arange(LANES, dtype=np.int16)
_RIVALS_FROM = 3  # levels
_FAR = 8000  # above any sum of paths
_COST_FLOOR = 8
_RULED_OUT = 200  # above the cost of any level that was tried


class ViewDepth(NamedTuple):
    """One view's disparity and its confidence, both ``(H, W)`` float32.

    Confidence runs from 0 to 1. It is the share by which a pixel's cost beats that of any other disparity.
    """

    disparity: np.ndarray
    confidence: np.ndarray


class _Work(NamedTuple):
    #: The band's pooled costs, its sums of paths, and two rows of each path.
    costs: np.ndarray
    totals: np.ndarray
    paths: np.ndarray


def choose_disparity(
    volume: np.ndarray,
    contrast: np.ndarray,
    levels: np.ndarray,
    diagonals: bool = True,
    progress: Progress = None,
) -> ViewDepth:
    """Choose among the disparities of a cost volume, along four paths or eight."""
    height, width = volume.shape[:2]
    choice = ViewDepth(*np.empty((2, height, width), np.float32))

    def work(rows: tuple[int, int]) -> None:
        first, last = max(rows[0] - _RUN_UP, 0), min(rows[1] + _RUN_UP, height)
        space = _Work(
            np.empty((last - first, width, LANES), np.uint8),
            np.empty((rows[1] - rows[0], width, LANES), np.int16),
            np.empty((4 if diagonals else 2, 2, width + 2, LANES), np.int16),
        )
        _pool(volume, contrast, first, space.costs)
        for sign in (1, -1):
            space.paths.fill(0)
            _follow_paths(space, contrast[first:last], rows[0] - first, sign)
        own = slice(*rows)
        _pick(
            space.costs[rows[0] - first :],
            space.totals,
            levels.astype(np.float32),
            choice.disparity[own],
            choice.confidence[own],
        )

    thread_map(work, bands(height, _BAND), progress, "Choosing disparities")
    # In a blank area, levels differ only in how many views keep the point in frame.
    choice.confidence[blank_pixels(contrast)] = 0
    return choice


@bare_kernel
def _pool(volume: np.ndarray, contrast: np.ndarray, top: int, costs: np.ndarray) -> None:
    """Average each pixel's costs with its neighbours' of like colour. Contrast is full at the frame."""
    height, width = volume.shape[:2]
    for y in range(len(costs)):
        for x in range(width):
            at = (top + y) * width + x
            total, weights = load(volume, at * LANES) * _SUPPORT[0], _SUPPORT[0]
            for way in range(len(AROUND)):
                weight = _SUPPORT[contrast[top + y, x, way]]
                other = min(max(at + AROUND[way, 0] * width + AROUND[way, 1], 0), height * width - 1)
                total += load(volume, other * LANES) * weight
                weights += weight
            mean = total // weights
            least = lowest(mean)
            scaled = ((mean - least) * (16 * _TRUST // (least + _RESIDUAL)) >> 4) + least
            untried = (full(_RULED_OUT) <= mean) & UNTRIED
            store(costs, (y * width + x) * LANES, min(max(scaled, untried), UNTRIED))


@inline
def _extend(path: Any, jump: int) -> Any:
    """The least cost of reaching each level from a path whose own least is 0."""
    below, above = beside(path)
    one = min(below, above) + min(_STEP, jump)
    below, above = beside(one)
    return min(min(min(path, one), min(below, above) + _SECOND_STEP), jump)


@bare_kernel
def _follow_paths(work: _Work, contrast: np.ndarray, top: int, sign: int) -> None:
    """Sum the paths that run down and to the right, or with a negative `sign` add the opposite ones."""
    costs, totals, paths = work
    height, width = costs.shape[:2]
    start, stop = (0, top + len(totals)) if sign > 0 else (height - 1, top - 1)
    for y in range(start, stop, sign):
        inside = top <= y < top + len(totals)
        for i in range(width):
            x = i if sign > 0 else width - 1 - i
            cost, at = load(costs, (y * width + x) * LANES), ((y - top) * width + x) * LANES
            total = load(totals, at) if inside and sign < 0 else full(0)
            for k in range(0 if inside else 1, len(paths)):
                way = k + len(AROUND) // 2 * (sign > 0)
                before = (2 * k + (y + AROUND[way, 0]) % 2) * (width + 2) + x + 1 + AROUND[way, 1]
                path = cost + _extend(load(paths, before * LANES), _JUMP[contrast[y, x, way]])
                store(paths, ((2 * k + y % 2) * (width + 2) + x + 1) * LANES, path - lowest(path))
                total += path
            if inside:
                store(totals, at, total)


@bare_kernel
def _pick(
    costs: np.ndarray, totals: np.ndarray, levels: np.ndarray, disparity: np.ndarray, confidence: np.ndarray
) -> None:
    height, width = disparity.shape
    order = load(_ORDER, 0)
    for y in range(height):
        for x in range(width):
            at = (y * width + x) * LANES
            total = load(totals, at) + ((full(len(levels)) <= order) & _FAR)
            least = lowest(total)
            best = lowest(order + min(total - least, 1) * LANES)
            disparity[y, x] = levels[best]
            if 0 < best < len(levels) - 1:  # the tip of a V through three sums
                low, high = totals[y, x, best - 1], totals[y, x, best + 1]
                step = min(levels[best] - levels[best - 1], levels[best + 1] - levels[best])
                disparity[y, x] += (
                    step * np.float32(low - high) / np.float32(2 * max(max(low, high) - least, 1))
                )
            rival = lowest(load(costs, at) + ((abs(order - best) <= _RIVALS_FROM - 1) & _FAR))
            margin = max(rival - costs[y, x, best], 0) if rival < _RULED_OUT else 0
            confidence[y, x] = np.float32(margin) / np.float32(rival + _COST_FLOOR)
