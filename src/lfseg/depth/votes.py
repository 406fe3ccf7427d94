"""Votes of the views, which overrule the network where they are clear: on wires, and through narrow gaps.

The network's costs compare detail that runs across edges, and it has learned to smooth over what they say
there. Here a pixel's detail is its difference from neighbours of like colour only, and a view votes for a
disparity by how well that detail agrees. A view in which the network's surfaces hide the point abstains.
"""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import grown
from lfseg.core.threads import thread_map
from lfseg.depth.banding import banded
from lfseg.depth.filters import without_specks
from lfseg.depth.heads import room, spread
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
from lfseg.depth.stack import BLUE, FINE, GREY, LEVEL, NO_RAY, PAD, RED, RIM, Stack
from lfseg.depth.sweep import MOST_VIEWS
from lfseg.depth.visibility import Ranks, draw_cover

_GAPS = (1, 2)  # votes are pooled by 3x3 filters with these gaps between taps
_VOTE, _FOR_BRIGHTNESS = 1024, 300  # a whole vote, and the part of it that a wrong brightness loses
# Grey levels of a clean picture: a neighbour of another surface, and the mismatches that lose a vote's parts.
_OTHER_SURFACE, _OTHER_IN_POOL, _DETAIL, _BRIGHTNESS = 3.0, 12.0, 0.6, 4.0
# Pixels of parallax in the farthest view.
_STEP, _OTHER, _HIDDEN_FROM, _HANGING = 0.6, 0.75, 0.8, 0.4
# The lead in the mean vote of 16 views that overrules the network, and the lead to which that then spreads.
_CLEAR, _LIKELY, _SPREAD = 0.1, 0.04, 3
_LEAST_PIECE = 16  # pixels; smaller ones are mostly chance

# Tiles: the reference's brightness and detail, another view's, and the most that brightness can cost. Then
# the sum and the count of all votes, and of those that do not abstain.
_OWN_GREY, _OWN_DETAIL, _GREY, _DETAILS, _MOST_UNLIKE, _SUM, _COUNT, _SIGHTED_SUM, _SIGHTED = range(9)


class _Ballot(NamedTuple):
    shifts: np.ndarray
    #: For each level and view, the last rank of a cover that does not hide the level.
    limits: np.ndarray
    #: What a difference in brightness costs, over 16,384; in an array, as `weighed` needs.
    brightness: np.ndarray


def overrule(
    stack: Stack, disparity: np.ndarray, ranks: Ranks, noise: float, caution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Put the network's `disparity` to the vote, against all of `ranks`. The stack loses its fine band.

    Leads count for less by the factor `caution`. Returns the disparity that results, and where it is new.
    """
    levels = np.linspace(*ranks, math.ceil((ranks.high - ranks.low) / _STEP) + 1)
    draw_cover(stack, disparity, ranks)
    edge, gain = _OTHER_SURFACE * noise**0.8 * LEVEL, _VOTE / UNIT / (_DETAIL * noise**0.7)
    thread_map(
        lambda planes: _fill_detail(planes, *np.array([edge**2, noise**-1.2, gain], np.float32)), stack.planes
    )
    baselines = np.maximum(np.abs(stack.poses[:, :2]).max(axis=1), 1e-3)
    ballot = _Ballot(
        shifts_for(stack, levels),
        ranks.of(levels[:, None] + _STEP + _HIDDEN_FROM / baselines).astype(np.int16),
        np.array([16384 * _FOR_BRIGHTNESS / (_BRIGHTNESS * noise**0.7 * UNIT)], np.int16),
    )
    scale = np.float32(1 / (_OTHER_IN_POOL * LEVEL * noise**0.5))
    first, step = np.float32(levels[0]), np.float32(levels[1] - levels[0])

    def pooled(top: int, bottom: int) -> np.ndarray:
        votes, likeness = room(len(levels), bottom - top, stack.size[1]), room(9, bottom - top, stack.size[1])
        _vote(stack, ballot, top, aligned((9, ROWS, LANES), np.int16), votes)
        for gap in _GAPS:
            _fill_likeness(stack.planes[0], top, gap, scale, likeness)
            votes = spread(votes, likeness, np.eye(9, 10, dtype=np.float32), gap)
        return votes

    def elect(own: np.ndarray, votes: np.ndarray) -> list[np.ndarray]:
        found = np.empty((2, *own.shape), np.float32)
        _elect(votes, (own - first) / step, found)
        return [found]

    winner, lead = banded(elect, [disparity, pooled], sum(_GAPS))[0]
    winner = winner * step + first
    # What is fixed to the sensor votes for no parallax, and near the frame some views cannot vote.
    lead *= (np.abs(winner - disparity) > _OTHER) & (np.abs(winner) > _STEP) & _in_all_views(stack, disparity)
    lead *= np.float32(math.sqrt((len(stack.poses) - 1) / MOST_VIEWS) / caution)

    # Votes widen near things, so a surface that the network has close by is no news: its edge is better.
    farthest, nearest = -grown(-disparity, 1), grown(disparity, 2)
    overruled = (lead > _CLEAR) & ((winner > nearest + _OTHER) | (winner < farthest - _OTHER))
    for _ in range(_SPREAD):
        overruled = grown(overruled, 1) & (lead > _LIKELY)
    overruled = without_specks(overruled, _LEAST_PIECE)
    # Where the network hangs between two surfaces, it has no edge to lose.
    hangs = np.minimum(disparity - farthest, nearest - disparity) > _HANGING
    overruled |= hangs & (lead > _LIKELY) & (winner > farthest - _OTHER) & (winner < nearest + _OTHER)
    return np.where(overruled, winner, disparity), overruled


def _in_all_views(stack: Stack, disparity: np.ndarray) -> np.ndarray:
    inside = np.ones(stack.size, bool)
    for axis, (place, side) in enumerate(
        zip(np.indices(stack.size, np.float32, True), stack.frame, strict=True)
    ):
        for baseline in (stack.poses[:, axis].min(), stack.poses[:, axis].max()):
            inside &= np.abs(place - disparity * baseline - (side - 1) / 2) < side / 2 - 1
    return inside


@bare_kernel
def _fill_detail(planes: np.ndarray, edge: np.float32, hue: np.float32, gain: np.float32) -> None:
    """A neighbour counts less and less once its squared distance in colour passes `edge`."""
    rows, pitch = planes.shape[1:]
    for y in range(1, rows - 1):
        for at in range(y * pitch + PAD - 1, (y + 1) * pitch - PAD + 1, FLOATS):
            grey, total = floats(planes[GREY], at), full(0.0)
            red, blue = floats(planes[RED], at) - grey, floats(planes[BLUE], at) - grey
            for k in range(8):
                tap = k + k // 4
                there = at + (tap // 3 - 1) * pitch + tap % 3 - 1
                other = floats(planes[GREY], there)
                step, a, b = (
                    grey - other,
                    red + other - floats(planes[RED], there),
                    blue + other - floats(planes[BLUE], there),
                )
                total += step / (step * step + (a * a + b * b) * hue + edge)
            store(planes[FINE], at, min(max(total * (edge * gain / 9.5), -16000), 16000))


@bare_kernel
def _fill_likeness(own: np.ndarray, top: int, gap: int, scale: np.float32, out: np.ndarray) -> None:
    """The logarithm of the weight of each of a pixel's nine taps, by their colours."""
    pitch, (height, width) = own.shape[2], out.shape[1:]
    for k in range(9):
        for y in range(height):
            for x in range(0, width, FLOATS):
                at, apart = (top + y + RIM) * pitch + x + PAD, full(0.0)
                for plane in range(3):
                    apart += abs(
                        floats(own[plane], at)
                        - floats(own[plane], at + ((k // 3 - 1) * pitch + k % 3 - 1) * gap)
                    )
                store(out[k, y], x, log(apart * apart * (scale * scale) + 1) * -1)


@inline
def _weight_of_brightness(planes: np.ndarray, at: int, pitch: int) -> Vector:
    """It falls to nothing on a steady ramp, which may be a highlight that moves over its surface."""
    ramp = full(0)
    for stride in (1, pitch):
        least, most = full(32767), full(-32767)
        for k in range(-2, 2):
            step = load(planes, at + (k + 1) * stride) - load(planes, at + k * stride)
            least, most = min(least, step), max(most, step)
        ramp += min(max(max(least, most * -1), 0), _FOR_BRIGHTNESS)
    return max(full(_FOR_BRIGHTNESS) - ramp * 2, 0)


@inline
def _tally(
    cover: np.ndarray, y: int, x: int, ahead: int, limit: int, brightness: np.ndarray, tiles: np.ndarray
) -> None:
    """Add the votes of the other view, which lands at ``(y, x)``."""
    for row in range(ROWS):
        at, there = row * LANES, start_of(cover, y + row, x)
        fetch_lanes(cover, there + ahead)
        rank, change = load(cover, there), abs(load(tiles[_GREY], at) - load(tiles[_OWN_GREY], at))
        unlike = min(weighed(change, brightness[0]) * 4, _FOR_BRIGHTNESS)
        lost = abs(load(tiles[_DETAILS], at) - load(tiles[_OWN_DETAIL], at)) + min(
            unlike, load(tiles[_MOST_UNLIKE], at)
        )
        inside = rank <= NO_RAY - 1
        vote, sees = (
            max(full(_VOTE) - lost, 0) & inside,
            min(rank <= limit, unlike <= _FOR_BRIGHTNESS - 1) & inside,
        )
        store(tiles[_SUM], at, load(tiles[_SUM], at) + vote)
        store(tiles[_COUNT], at, load(tiles[_COUNT], at) - inside)
        store(tiles[_SIGHTED_SUM], at, load(tiles[_SIGHTED_SUM], at) + (vote & sees))
        store(tiles[_SIGHTED], at, load(tiles[_SIGHTED], at) - sees)


@bare_kernel
def _vote(stack: Stack, ballot: _Ballot, top: int, tiles: np.ndarray, out: np.ndarray) -> None:
    """Each level's mean vote in 0..1: of all views, or of those that do not abstain if that is more."""
    planes, shifts, (levels, height, width) = stack.planes, ballot.shifts, out.shape
    for first in range(0, height, ROWS):
        for x in range(PAD, PAD + width, LANES):
            y = top + RIM + first
            for row in range(ROWS):
                here = start_of(planes[0, GREY], min(y + row, RIM + top + height - 1), x)
                store(tiles[_MOST_UNLIKE], row * LANES, _weight_of_brightness(planes, here, planes.shape[3]))
            for level in range(levels):
                for at in range(0, 4 * ROWS * LANES, LANES):
                    store(tiles[_SUM], at, full(0))
                for view in range(min(level, 1), len(planes)):
                    shift, k = shifts[level, view], _GREY if view else _OWN_GREY
                    ahead, covers = between(stack, shifts[level], view, view % (len(planes) - 1) + 1)
                    bilinear(planes[view, GREY], y, x, shift, ahead, tiles[k])
                    by_spline(planes[view, FINE], y, x, shift, ahead, tiles[k + 1])
                    if view:
                        limit, cover = ballot.limits[level, view], stack.cover[view]
                        _tally(
                            cover,
                            y + shift[WHOLE],
                            x + shift[ACROSS],
                            covers,
                            limit,
                            ballot.brightness,
                            tiles,
                        )
                for row in range(min(ROWS, height - first)):
                    for lane in range(0, min(LANES, PAD + width - x), FLOATS):
                        at = row * LANES + lane
                        overall = floats(tiles[_SUM], at) / (floats(tiles[_COUNT], at) + 1)
                        sighted = (floats(tiles[_SIGHTED_SUM], at) + overall) / (
                            floats(tiles[_SIGHTED], at) + 2
                        )
                        store(out[level, first + row], x - PAD + lane, max(overall, sighted) * (1 / _VOTE))


@bare_kernel
def _elect(votes: np.ndarray, place: np.ndarray, out: np.ndarray) -> None:
    """The best level, to a fraction, and its lead over the mean and the two about each pixel's `place`."""
    for at in range(0, place.size, FLOATS):
        most = before = after = last = floats(votes[0], at)
        best = own = total = full(0.0)
        for level in range(len(votes)):
            vote, following = floats(votes[level], at), floats(votes[min(level + 1, len(votes) - 1)], at)
            wins = most <= vote
            before, after = before + (last - before) * wins, after + (following - after) * wins
            best, most, last = max(best, wins * level), max(most, vote), vote
            own, total = max(own, vote * (abs(floats(place, at) - level) <= 1)), total + vote
        store(out[0], at, best + (after - before) * 0.5 / (most * 2 - before - after + 1e-6))
        store(out[1], at, most - max(own, total * (1 / len(votes))))
