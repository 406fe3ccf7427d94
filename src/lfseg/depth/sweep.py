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
from lfseg.depth.lanes import FLOATS, LANES, Vector, floats, full, load, log, store, weighed
from lfseg.depth.stack import BAND, BLUE, FINE, GREY, LEVEL, NO_RAY, PAD, RED, RIM, Stack
from lfseg.geometry.cameras import project

KINDS = 5
LEAST = np.array([math.log(0.4), math.log(0.4), 0, math.log(0.005) / 2, math.log(0.1)], np.float32)
STEP = (np.array([math.log(24.4), math.log(24.4), 3, 4.5, math.log(12.1)], np.float32) - LEAST) / 255
#: The most views besides the reference whose sums fit in 16 bits.
MOST_VIEWS = 16

UNIT = LEVEL // 2  # a grey level, once a plane has been sampled
_HALVES, _BAND = 8, 8
# The rows of sums: the count, colour and fine band of all views, then of each half; and then the rest.
_VOTES, _MEAN, _BANDS = range(3 * (1 + _HALVES), 3 * (1 + _HALVES) + 3)


class Shifts(NamedTuple):
    """How to sample each view at each level; the first two axes of each."""

    #: The ``(y, x)`` of the nearest pixel, and of the pixel above and to the left.
    nearest: np.ndarray
    corner: np.ndarray
    #: Weights over 32,768: of a quadratic spline about the nearest pixel, and bilinear ones from the corner.
    spline: np.ndarray
    linear: np.ndarray


def sweep(stack: Stack, levels: np.ndarray, defocus: float = 0) -> np.ndarray:
    """``(KINDS * levels, H, W)`` uint8.

    By the share `defocus`, the reference is compared with the mean of the views rather than with each.
    """
    height, width = stack.size
    costs, shifts = np.empty((KINDS * len(levels), height, width), np.uint8), shifts_for(stack, levels)
    halves = halves_of(stack.poses)

    def work(rows: tuple[int, int]) -> None:
        sums = np.zeros((_BANDS + len(stack.poses), LANES), np.int16)
        _sweep(stack, shifts, halves, np.float32(defocus), *rows, sums, costs)

    thread_map(work, bands(height, _BAND))
    return costs


def halves_of(poses: np.ndarray) -> np.ndarray:
    """``(n, 8)`` bool: whether each view lies well on each of eight sides of the reference."""
    angles, (y, x) = np.arange(_HALVES) * 2 * np.pi / _HALVES, poses.T[:2, :, None]
    return y * np.sin(angles) + x * np.cos(angles) > 0.3 * np.hypot(y, x)


def shifts_for(stack: Stack, levels: np.ndarray) -> Shifts:
    moves = np.stack(project(stack.poses.T.astype(float), 0, 0, levels[:, None]), axis=-1)
    nearest, corner = np.floor(moves + 0.5), np.floor(moves)
    off, part = moves - nearest, moves - corner
    taps = (
        np.stack([(0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2], -1),
        np.stack([1 - part, part], -1),
    )
    products = (
        (each[..., 0, :, None] * each[..., 1, None, :]).reshape(*moves.shape[:2], -1) for each in taps
    )
    weights = (np.minimum(each * 32768 + 0.5, 32767).astype(np.int16) for each in products)
    return Shifts(nearest.astype(np.int64), corner.astype(np.int64), *weights)


@inline
def _three(planes: np.ndarray, at: int, weights: np.ndarray, k: int) -> Vector:
    first, last = weighed(load(planes, at), weights[k]), weighed(load(planes, at + 2), weights[k + 2])
    return first + weighed(load(planes, at + 1), weights[k + 1]) + last


@inline
def by_spline(planes: np.ndarray, at: int, weights: np.ndarray) -> Vector:
    """In `UNIT`, from the 3x3 pixels whose first is `at`. The 4 is what rounding down takes, on average."""
    pitch = planes.shape[3]
    upper, lower = _three(planes, at, weights, 0), _three(planes, at + 2 * pitch, weights, 6)
    return upper + _three(planes, at + pitch, weights, 3) + lower + 4


@inline
def bilinear(planes: np.ndarray, at: int, weights: np.ndarray) -> Vector:
    """Likewise from 2x2 pixels."""
    below = at + planes.shape[3]
    upper = weighed(load(planes, at), weights[0]) + weighed(load(planes, at + 1), weights[1])
    return upper + weighed(load(planes, below), weights[2]) + weighed(load(planes, below + 1), weights[3]) + 2


@inline
def _add(sums: np.ndarray, row: int, values: Vector) -> None:
    store(sums[row], 0, load(sums[row], 0) + values)


@inline
def _compare(
    stack: Stack, shifts: Shifts, halves: np.ndarray, level: int, y: int, x: int, sums: np.ndarray
) -> None:
    """Sum the differences of all views from the 64 pixels that start at ``(y, x)`` of the planes."""
    planes, (rows, pitch) = stack.planes, stack.cover.shape[1:]
    size, here = rows * pitch, y * pitch + x
    for row in range(len(sums)):
        store(sums[row], 0, full(0))
    own_grey, own_red, own_blue = (
        load(planes, here) >> 1,
        load(planes, RED * size + here) >> 1,
        load(planes, BLUE * size + here) >> 1,
    )
    own_band = by_spline(planes, BAND * size + here - pitch - 1, shifts.spline[level, 0])
    own_fine = by_spline(planes, FINE * size + here - pitch - 1, shifts.spline[level, 0])
    for view in range(1, len(planes)):
        row, col = y + shifts.nearest[level, view, 0], x + shifts.nearest[level, view, 1]
        if not (1 <= row < rows - 1 and 1 <= col < pitch - LANES):
            continue
        seen = load(stack.cover[view], row * pitch + col) <= NO_RAY - 1
        first, spline, linear = (
            view * planes.shape[1] * size,
            shifts.spline[level, view],
            shifts.linear[level, view],
        )
        about = first + (row - 1) * pitch + col - 1
        store(sums[_BANDS + view], 0, by_spline(planes, about + BAND * size, spline) - own_band & seen)
        fine = min(abs(by_spline(planes, about + FINE * size, spline) - own_fine), 12 * UNIT) & seen

        corner = first + here + shifts.corner[level, view, 0] * pitch + shifts.corner[level, view, 1]
        grey = bilinear(planes, corner + GREY * size, linear) - own_grey >> 1
        red = bilinear(planes, corner + RED * size, linear) - own_red >> 1
        blue = bilinear(planes, corner + BLUE * size, linear) - own_blue >> 1
        thrice = abs(red) + abs(grey + grey - (red + blue >> 1)) + abs(blue)  # in halves of the unit
        colour = weighed(min(thrice, 36 * UNIT) * 2, 65536 // 3 + 1) & seen
        _add(sums, _VOTES, min(colour, 3 * UNIT))
        _add(sums, _MEAN, min(max(grey, -24 * UNIT), 24 * UNIT) & seen)
        for half in range(1 + _HALVES):
            if not half or halves[view, half - 1]:
                _add(sums, 3 * half, seen)
                _add(sums, 3 * half + 1, colour)
                _add(sums, 3 * half + 2, fine)


@inline
def _costs(sums: np.ndarray, at: int, defocus: np.float32) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """Each mean is drawn a little toward a usual value, which it takes where no view sees the point."""
    count = abs(floats(sums[0], at))
    share = full(1 / UNIT) / (count + 0.03)
    colour, fine = (floats(sums[1], at) + 0.18 * UNIT) * share, (floats(sums[2], at) + 0.06 * UNIT) * share
    best_colour, best_fine = colour, fine
    for half in range(3, _VOTES, 3):
        part = full(1 / UNIT) / (full(0.05) - floats(sums[half], at))
        best_colour = min(best_colour, (floats(sums[half + 1], at) + colour * (0.05 * UNIT)) * part)
        best_fine = min(best_fine, (floats(sums[half + 2], at) + fine * (0.05 * UNIT)) * part)
    total = squares = full(0.0)
    for view in range(_BANDS + 1, len(sums)):
        band = floats(sums[view], at)
        total, squares = total + band, squares + band * band
    variance = (max(squares - total * total / (count + 1), 0) * (1 / UNIT) + 0.06 * UNIT) * share
    if defocus:
        blurred = min((abs(floats(sums[_MEAN], at)) * 2 + 0.18 * UNIT) * share, 24)
        colour, best_colour = (
            colour + (blurred - colour) * defocus,
            best_colour + (blurred - best_colour) * defocus,
        )
    votes = (floats(sums[_VOTES], at) + 0.06 * UNIT) * share
    return log(colour + 0.4), log(best_colour + 0.4), votes, log(variance + 0.005) * 0.5, log(best_fine + 0.1)


@bare_kernel
def _sweep(
    stack: Stack,
    shifts: Shifts,
    halves: np.ndarray,
    defocus: np.float32,
    top: int,
    bottom: int,
    sums: np.ndarray,
    costs: np.ndarray,
) -> None:
    """A tile at a time, so that what its levels read stays in the processor's cache."""
    levels, width = len(shifts.nearest), costs.shape[2]
    for x in range(0, width, LANES):
        count = min(LANES, width - x)
        for level in range(levels):
            for y in range(top, bottom):
                _compare(stack, shifts, halves, level, y + RIM, x + PAD, sums)
                for at in range(0, count, FLOATS):
                    found = _costs(sums, at, defocus)
                    for kind in range(KINDS):
                        byte = (found[kind] - LEAST[kind]) * (1 / STEP[kind]) + 0.5
                        store(sums[kind], at, min(max(byte, 0), 255))
                for kind in range(KINDS):
                    line = costs[kind * levels + level, y, x:]
                    for i in range(count):
                        line[i] = sums[kind, i]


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
