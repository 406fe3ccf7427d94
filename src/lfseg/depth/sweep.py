"""The sweep: what each disparity costs at each pixel of the reference. It has no weights.

There are five kinds of cost, and the network learns where to believe which:

0. the mean difference in colour over all views;
1. the same over the half of the views that agrees best, since something may hide the point from the rest;
2. a vote, in which every view that does not match counts alike;
3. the deviation of the band, which ignores gloss and shading;
4. the mean difference of the fine band over the best half.

All but the vote are logarithms. They are kept as bytes: ``cost = byte * STEP + LEAST``.
"""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map
from lfseg.depth.lanes import (
    FLOATS,
    LANES,
    Vector,
    aligned,
    fetch_lanes,
    floats,
    full,
    load,
    log,
    store,
    weighed,
)
from lfseg.depth.shifting import ACROSS, ROWS, UNIT, WHOLE, between, bilinear, by_spline, shifts_for, start_of
from lfseg.depth.stack import BAND, BLUE, FINE, GREY, NO_RAY, PAD, RED, RIM, Stack

KINDS = 5
LEAST = np.array([math.log(0.4), math.log(0.4), 0, math.log(0.005) / 2, math.log(0.1)], np.float32)
STEP = (np.array([math.log(24.4), math.log(24.4), 3, 4.5, math.log(12.1)], np.float32) - LEAST) / 255
#: The most views besides the reference whose sums fit in 16 bits.
MOST_VIEWS = 16

_HALVES = 8
# Running sums over the views, in the order of their directions, so that a half is a difference of two.
_COUNT, _COLOUR, _FINE = range(3)


class _Room(NamedTuple):
    """Tiles of int16 for `_sweep` to work in."""

    #: The reference's planes, and those of another view.
    own: np.ndarray
    other: np.ndarray
    #: ``(views, 3)``: the running sums.
    sums: np.ndarray
    #: Each view's difference in the band.
    bands: np.ndarray
    #: Over all views: the votes, and the differences in brightness.
    totals: np.ndarray
    #: Of one row and not a tile: the three sums of each half, and the costs as uint8.
    halves: np.ndarray
    costs: np.ndarray


def sweep(
    stack: Stack, levels: np.ndarray, defocus: float = 0, start: int = 0, stop: int | None = None
) -> np.ndarray:
    """``(KINDS * levels, H, W)`` uint8, or only its rows from `start` to `stop`.

    By the share `defocus`, the reference is compared with the mean of the views rather than with each.
    """
    height, width, count = (stop or stack.size[0]) - start, stack.size[1], len(stack.poses)
    costs, shifts = np.empty((KINDS * len(levels), height, width), np.uint8), shifts_for(stack, levels)
    order = np.concatenate([[0], 1 + np.argsort(np.arctan2(*stack.poses[1:, :2].T), kind="stable")])
    arcs = _arcs(halves_of(stack.poses[order[1:]]).T)

    def work(rows: tuple[int, int]) -> None:
        tiles = (aligned((*shape, ROWS, LANES), np.int16) for shape in [[5], [5], [count, 3], [count], [2]])
        room = _Room._make(
            [*tiles, aligned((_HALVES, 3, LANES), np.int16), np.empty((KINDS, LANES), np.uint8)]
        )
        room.sums[0] = 0
        _sweep(stack, shifts, order, arcs, np.float32(defocus), start + rows[0], rows[0], room, costs)

    thread_map(work, bands(height, ROWS))
    return costs


def _arcs(inside: np.ndarray) -> np.ndarray:
    """Each half as three running sums: the second less the first, plus the third if it wraps round."""
    first, count = (inside & ~np.roll(inside, 1, 1)).argmax(axis=1), inside.shape[1]
    last = first + inside.sum(axis=1)
    wraps = (last > count) * count
    return np.stack([first, last - wraps, wraps], 1)


def halves_of(poses: np.ndarray) -> np.ndarray:
    """``(n, 8)`` bool: whether each view lies well on each of eight sides of the reference."""
    angles, (y, x) = np.arange(_HALVES) * 2 * np.pi / _HALVES, poses.T[:2, :, None]
    return y * np.sin(angles) + x * np.cos(angles) > 0.3 * np.hypot(y, x)


@inline
def _compare(
    cover: np.ndarray, y: int, x: int, ahead: int, place: int, defocus: np.float32, room: _Room
) -> None:
    """Add the differences of the other view, which is the next in order and lands at ``(y, x)``."""
    own, other, before, after = room.own, room.other, room.sums[place - 1], room.sums[place]
    for row in range(ROWS):
        at, there = row * LANES, start_of(cover, y + row, x)
        seen = load(cover, there) <= NO_RAY - 1
        fetch_lanes(cover, there + ahead)
        store(after[_COUNT], at, load(before[_COUNT], at) - seen)
        store(room.bands[place], at, load(other[BAND], at) - load(own[BAND], at) & seen)
        fine = min(abs(load(other[FINE], at) - load(own[FINE], at)), 12 * UNIT) & seen
        store(after[_FINE], at, load(before[_FINE], at) + fine)

        grey = load(other[GREY], at) - load(own[GREY], at) >> 1
        red = load(other[RED], at) - load(own[RED], at) >> 1
        blue = load(other[BLUE], at) - load(own[BLUE], at) >> 1
        thrice = abs(red) + abs(grey + grey - (red + blue >> 1)) + abs(blue)  # in halves of the unit
        colour = weighed(min(thrice, 36 * UNIT) * 2, 65536 // 3 + 1) & seen
        store(after[_COLOUR], at, load(before[_COLOUR], at) + colour)
        store(room.totals[0], at, load(room.totals[0], at) + min(colour, 3 * UNIT))
        if defocus:
            grey = min(max(grey, -24 * UNIT), 24 * UNIT) & seen
            store(room.totals[1], at, load(room.totals[1], at) + grey)


@inline
def _costs(
    room: _Room, at: int, lane: int, defocus: np.float32
) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """Each mean is drawn a little toward a usual value, which it takes where no view sees the point."""
    sums, at = room.sums[-1], at + lane
    count = floats(sums[_COUNT], at)
    share = full(1 / UNIT) / (count + 0.03)
    colour = (floats(sums[_COLOUR], at) + 0.18 * UNIT) * share
    fine = (floats(sums[_FINE], at) + 0.06 * UNIT) * share
    best_colour, best_fine = colour, fine
    for half in range(lane, 3 * _HALVES * LANES, 3 * LANES):
        part = full(1 / UNIT) / (floats(room.halves, half) + 0.05)
        best_colour = min(best_colour, (floats(room.halves, half + LANES) + colour * (0.05 * UNIT)) * part)
        best_fine = min(best_fine, (floats(room.halves, half + 2 * LANES) + fine * (0.05 * UNIT)) * part)
    total = squares = full(0.0)
    for view in range(1, len(room.bands)):
        band = floats(room.bands[view], at)
        total, squares = total + band, squares + band * band
    variance = (max(squares - total * total / (count + 1), 0) * (1 / UNIT) + 0.06 * UNIT) * share
    if defocus:
        blurred = min((abs(floats(room.totals[1], at)) * 2 + 0.18 * UNIT) * share, 24)
        colour, best_colour = (
            colour + (blurred - colour) * defocus,
            best_colour + (blurred - best_colour) * defocus,
        )
    votes = (floats(room.totals[0], at) + 0.06 * UNIT) * share
    return log(colour + 0.4), log(best_colour + 0.4), votes, log(variance + 0.005) * 0.5, log(best_fine + 0.1)


@bare_kernel
def _sweep(
    stack: Stack,
    shifts: np.ndarray,
    order: np.ndarray,
    arcs: np.ndarray,
    defocus: np.float32,
    start: int,
    top: int,
    room: _Room,
    costs: np.ndarray,
) -> None:
    """The tiles from row `start` of the view, into the `costs` from row `top`."""
    levels, width, y = len(shifts), costs.shape[2], start + RIM
    for x in range(PAD, PAD + width, LANES):
        for level in range(levels):
            for at in range(0, 2 * ROWS * LANES, LANES):
                store(room.totals, at, full(0))
            for place in range(min(level, 1), len(order)):
                view = order[place]
                shift, tiles = shifts[level, view], room.other if place else room.own
                ahead, covers = between(stack, shifts[level], view, order[place % (len(order) - 1) + 1])
                for k in range(BAND):
                    bilinear(stack.planes[view, k], y, x, shift, ahead, tiles[k])
                for k in range(BAND, FINE + 1):
                    by_spline(stack.planes[view, k], y, x, shift, ahead, tiles[k])
                if place:
                    _compare(
                        stack.cover[view], y + shift[WHOLE], x + shift[ACROSS], covers, place, defocus, room
                    )
            for row in range(min(ROWS, costs.shape[1] - top)):
                at, sums = row * LANES, room.sums
                for half in range(_HALVES):
                    for k in range(3):
                        arc = load(sums[arcs[half, 1], k], at) - load(sums[arcs[half, 0], k], at)
                        store(room.halves, (3 * half + k) * LANES, arc + load(sums[arcs[half, 2], k], at))
                for lane in range(0, min(LANES, PAD + width - x), FLOATS):
                    found = _costs(room, at, lane, defocus)
                    for kind in range(KINDS):
                        byte = found[kind] * (1 / STEP[kind]) + (0.5 - LEAST[kind] / STEP[kind])
                        store(room.costs[kind], lane, min(max(byte, 0), 255))
                for kind in range(KINDS):
                    line = costs[kind * levels + level, top + row, x - PAD :]
                    if len(line) >= LANES:
                        store(line, 0, load(room.costs[kind], 0))
                        continue
                    for i in range(len(line)):
                        line[i] = room.costs[kind, i]


def summarise(costs: np.ndarray, out: np.ndarray) -> None:
    """Write ``(3 * KINDS, H, W)``: of each kind, the best level in -1..1, its cost, and the mean's excess."""
    levels, width = len(costs) // KINDS, costs.shape[2]
    _summarise(costs, np.empty((levels + 1, width + 2), np.int16), np.empty((2, width), np.int32), out)


@bare_kernel
def _summarise(costs: np.ndarray, smooth: np.ndarray, found: np.ndarray, out: np.ndarray) -> None:
    """Costs are first smoothed over 3x3, with weights that add to 16."""
    levels, (height, width) = len(smooth) - 1, costs.shape[1:]
    line, keys, totals = smooth[levels], found[0], found[1]
    for kind in range(KINDS):
        unit = STEP[kind] / np.float32(16)
        for y in range(height):
            for x in range(width):
                keys[x], totals[x] = 1 << 30, 0
            for level in range(levels):
                plane, row = costs[kind * levels + level], smooth[level]
                above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
                for x in range(width):
                    line[x + 1] = above[x] + 2 * here[x] + below[x]
                line[0], line[width + 1] = line[1], line[width]
                for x in range(width):
                    row[x] = line[x] + 2 * line[x + 1] + line[x + 2]
                for x in range(width):
                    keys[x] = min(keys[x], np.int32(row[x] << 8 | level))
                    totals[x] += row[x]
            for x in range(width):
                best, least = keys[x] & 255, keys[x] >> 8
                before, after = smooth[max(best - 1, 0), x], smooth[min(best + 1, levels - 1), x]
                lean = np.float32(before - after) / (np.float32(before + after - 2 * least) + np.float32(0.1))
                out[3 * kind, y, x] = (np.float32(2 * best) + lean) / np.float32(levels - 1) - np.float32(1)
                out[3 * kind + 1, y, x] = np.float32(0.5) * (np.float32(least) * unit + LEAST[kind])
                out[3 * kind + 2, y, x] = np.sqrt(
                    np.float32(totals[x] - levels * least) * (unit / np.float32(levels))
                )
