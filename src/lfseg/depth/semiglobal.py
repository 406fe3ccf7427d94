"""Semi-global matching (Hirschmüller): each pixel's best level, given its neighbours' along paths."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND
from lfseg.depth.lanes import LANES, Vector, beside, full, load, lowest, store
from lfseg.depth.sweep import RULED_OUT

_BAND, _RUN_UP = 128, 24  # rows; paths begin this far outside the band
# The penalties for one level, as on a slope, and for a jump: at a sharp change of colour, and at none.
_STEP, _JUMP, _CONTRAST = (20, 32), (12, 254), 3.8
_ALIKE = [math.exp(-contrast / _CONTRAST) for contrast in range(256)]
_PENALTIES = np.rint([np.interp(_ALIKE, (0, 1), ends) for ends in (_STEP, _JUMP)]).astype(np.int16)
_ORDER = np.arange(LANES, dtype=np.int16)
_RIVALS_FROM = 3  # levels
_FAR = 8000  # above any sum of paths
_COST_FLOOR = 8


class Choice(NamedTuple):
    """Each pixel's best disparity, and how clearly it wins; all ``(H, W)`` float32."""

    disparity: np.ndarray
    #: From 0 to 1: the share by which the pixel's own cost beats that of any other disparity.
    margin: np.ndarray
    #: By how much the sum of the paths beats that of any other disparity.
    lead: np.ndarray


class _Work(NamedTuple):
    #: The band's costs, its sums of paths, and two rows of each path.
    costs: np.ndarray
    totals: np.ndarray
    paths: np.ndarray


def choose_disparity(
    volume: np.ndarray,
    contrast: np.ndarray,
    levels: np.ndarray,
    diagonals: bool = True,
    progress: Progress = None,
) -> Choice:
    """Choose among the disparities of a cost volume, along four paths or eight."""
    height, width = volume.shape[:2]
    choice = np.empty((3, height, width), np.float32)

    def work(rows: tuple[int, int]) -> None:
        first, last = max(rows[0] - _RUN_UP, 0), min(rows[1] + _RUN_UP, height)
        space = _Work(
            volume[first:last],
            np.empty((rows[1] - rows[0], width, LANES), np.int16),
            np.empty((4 if diagonals else 2, 2, width + 2, LANES), np.int16),
        )
        for sign in (1, -1):
            space.paths.fill(0)
            _follow_paths(space, contrast[first:last], _PENALTIES, rows[0] - first, sign)
        _pick(volume, space.totals, levels.astype(np.float32), rows[0], choice)

    thread_map(work, bands(height, _BAND), progress, "Choosing disparities")
    return Choice(*choice)


@inline
def _extend(path: Vector, step: int, jump: int) -> Vector:
    """The least cost of reaching each level from a path whose own least is 0."""
    below, above = beside(path)
    one = min(below, above) + step
    below, above = beside(one)
    return min(min(min(path, one), min(below, above) + 2 * step), jump)


@bare_kernel
def _follow_paths(work: _Work, contrast: np.ndarray, penalties: np.ndarray, top: int, sign: int) -> None:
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
                crossed = contrast[y, x, way]
                path = cost + _extend(
                    load(paths, before * LANES), penalties[0, crossed], penalties[1, crossed]
                )
                store(paths, ((2 * k + y % 2) * (width + 2) + x + 1) * LANES, path - lowest(path))
                total += path
            if inside:
                store(totals, at, total)


@bare_kernel
def _pick(costs: np.ndarray, totals: np.ndarray, levels: np.ndarray, top: int, choice: np.ndarray) -> None:
    order, width = load(_ORDER, 0), totals.shape[1]
    for y in range(top, top + len(totals)):
        for x in range(width):
            total = load(totals, ((y - top) * width + x) * LANES) + ((full(len(levels)) <= order) & _FAR)
            least = lowest(total)
            best = lowest(order + min(total - least, 1) * LANES)
            part = np.float32(0)
            if 0 < best < len(levels) - 1:  # the tip of a V through three sums
                low, high = totals[y - top, x, best - 1], totals[y - top, x, best + 1]
                part = np.float32(low - high) / np.float32(2 * max(max(low, high) - least, 1))
            allies = (abs(order - best) <= _RIVALS_FROM - 1) & _FAR
            rival = lowest(load(costs, (y * width + x) * LANES) + allies)
            margin = max(rival - costs[y, x, best], 0) if rival < RULED_OUT else 0
            choice[0, y, x] = levels[best] + part * (levels[1] - levels[0])
            choice[1, y, x] = np.float32(margin) / np.float32(rival + _COST_FLOOR)
            choice[2, y, x] = lowest(total + allies) - least
