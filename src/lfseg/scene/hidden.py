"""The scene points that an outer view shows and the centre cannot see.

Few views see such a point, so a blind search for its disparity is unreliable. It nearly always continues a
surface at or just past the rim of its gap: each of those is tried, against the neighbouring views and against
the centre, where something nearer has to hide it.
"""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.geometry.cameras import project_back
from lfseg.lightfield import LightField, View
from lfseg.scene.lifting import lift
from lfseg.scene.points import Points, Sight, mismatch
from lfseg.scene.projection import NOTHING, WAYS, nearest_known, splat

_ARM = 2  # views in each line of witnesses
_INSIDE, _BASE = 2, 8  # a surface is read this many pixels past the rim, and its slope over this many more
_LEAST_SLOPE = 0.03  # in steps for each pixel; less is noise
_HOPS, _HOP_LENGTH = 2, 32  # surfaces tried along each way, and how far apart they may begin
_SMOOTHING = 2  # radius of the final vote

# Costs, in grey levels summed over the channels.
_MISMATCH = 40.0
_CUT_OFF = 30.0
_CONVINCING = 10.0
_FOR_NOT_BEING_HIDDEN = 25.0
_FOR_BEING_IN_SIGHT = 2.0
_PER_LEVEL_FROM_RIM = 0.06
_PER_PIXEL_FROM_RIM = 0.03
_FOR_REPLACING = 8.0


class Witnesses(NamedTuple):
    """Views in lines that lead away from an outer view, `_ARM` to a line."""

    pictures: np.ndarray
    gains: np.ndarray
    #: Relative to the outer view.
    positions: np.ndarray
    offsets: np.ndarray


def hidden_points(
    field: LightField, view: View, points: Points, step: np.float32, given: np.ndarray | None, least: float
) -> tuple[np.ndarray, Points] | None:
    """The flat pixels of `view` that show none of `points`, and their new points.

    `given` is a user's disparity for the view, which is then taken as it is. The result is None if nothing is
    new, or if points land on all but fewer than `least` pixels.
    """
    sight = Sight.of(field, view)
    index, depth, free = splat(points, sight, step)
    if np.count_nonzero(index.ravel()[free] < 0) < least:
        return None
    centre = points.disparity[: index.size].reshape(index.shape)
    unknown = np.flatnonzero(_unexplained(points, sight, index))
    found, confidence = given, np.ones(len(unknown), np.float32)
    if found is None:
        steps, witnesses = nearest_known(unknown, index.shape), _witnesses(field, view)
        scratch = np.empty((3, max(1 + _HOPS * len(WAYS), (2 * _SMOOTHING + 1) ** 2)))
        draft = depth.copy()
        _continue_surfaces(sight, witnesses, centre, depth, step, unknown, steps, scratch, draft, confidence)
        found = draft.copy()
        _vote(sight.picture, draft, step, unknown, scratch, found)
    lifted = lift(sight, found, step, unknown, confidence)
    new = np.empty(len(unknown), bool)
    _find_new(centre, lifted, depth.ravel()[unknown], step, new)
    return (unknown[new], Points(*(part[new] for part in lifted))) if new.any() else None


def _unexplained(points: Points, sight: Sight, index: np.ndarray) -> np.ndarray:
    """Pixels on which no point lands, and patches unlike their points, where something new is in front."""
    errors = np.empty(index.shape, np.float32)
    _compare(points, sight, index, errors)
    unlike = errors > max(_MISMATCH, 4 * float(np.median(errors[::8, ::8])))
    # Opening removes the lines that rounding leaves along every sharp edge.
    core = unlike[:-1, :-1] & unlike[1:, :-1] & unlike[:-1, 1:] & unlike[1:, 1:]
    unknown = index < 0
    for rows in (slice(None, -1), slice(1, None)):
        for cols in (slice(None, -1), slice(1, None)):
            unknown[rows, cols] |= core
    return unknown


def _witnesses(field: LightField, view: View) -> Witnesses:
    cameras, views = field.cameras, []
    for way in WAYS:
        line = [(view[0] + n * way[0], view[1] + n * way[1]) for n in range(1, _ARM + 1)]
        line = [
            at
            for at in line
            if 0 <= at[0] < field.grid[0] and 0 <= at[1] < field.grid[1] and cameras.usable[at]
        ]
        views += (line * _ARM)[:_ARM]
    at = tuple(np.array(views, int).reshape(-1, 2).T)
    pictures = np.array([field.picture(*each) for each in views], np.uint8).reshape(-1, *field.size, 3)
    positions, offsets = cameras.positions, cameras.offsets
    return Witnesses(
        pictures, cameras.gains[at], positions[at] - positions[view], offsets[at] - offsets[view]
    )


@bare_kernel
def _compare(points: Points, sight: Sight, index: np.ndarray, errors: np.ndarray) -> None:
    for y in range(index.shape[0]):
        for x in range(index.shape[1]):
            errors[y, x] = mismatch(points, index[y, x], sight, y, x) if index[y, x] >= 0 else 0


@inline
def _cover(centre: np.ndarray, y: float, x: float) -> float:
    """The disparity of what the centre view shows at a place. Its frame hides all that lies outside."""
    if -0.5 < y < centre.shape[0] - 0.5 and -0.5 < x < centre.shape[1] - 0.5:
        return centre[int(y + 0.5), int(x + 0.5)]
    return np.inf


@bare_kernel
def _find_new(
    centre: np.ndarray, points: Points, before: np.ndarray, step: np.float32, new: np.ndarray
) -> None:
    """A point is new if it is in front of all that was known along its ray, and the centre cannot see it."""
    for i in range(len(new)):
        d = points.disparity[i]
        new[i] = d > before[i] + step and _cover(centre, points.y[i], points.x[i]) > d + step


@inline
def _distance(picture: np.ndarray, y: int, x: int, row: int, col: int) -> float:
    total = 0
    for channel in range(3):
        total += abs(int(picture[y, x, channel]) - int(picture[row, col, channel]))
    return total


@inline
def _disagreement(sight: Sight, witnesses: Witnesses, y: int, x: int, d: float) -> float:
    """The matching cost in the line of views that agrees best, since others may not see it."""
    height, width = sight.picture.shape[:2]
    least = _CUT_OFF
    for first in range(0, len(witnesses.pictures), _ARM):
        total = 0.0
        for k in range(first, first + _ARM):
            v = y - d * witnesses.positions[k, 0] + witnesses.offsets[k, 0]
            u = x - d * witnesses.positions[k, 1] + witnesses.offsets[k, 1]
            if not (0 <= v <= height - 1 and 0 <= u <= width - 1):
                total += _CUT_OFF
                continue
            top, left = int(v), int(u)
            low, right, error = min(top + 1, height - 1), min(left + 1, width - 1), 0.0
            for c in range(3):
                p = witnesses.pictures
                upper = p[k, top, left, c] * (left + 1 - u) + p[k, top, right, c] * (u - left)
                lower = p[k, low, left, c] * (left + 1 - u) + p[k, low, right, c] * (u - left)
                seen = (upper + (v - top) * (lower - upper)) * witnesses.gains[k, c]
                error += abs(seen - sight.picture[y, x, c] * sight.gain[c])
            total += min(error, _CUT_OFF)
        least = min(least, total / _ARM)
    return least


@inline
def _along(depth: np.ndarray, y: int, x: int, way: int, steps: int) -> Any:
    row, col = y + steps * WAYS[way, 0], x + steps * WAYS[way, 1]
    return depth[row, col] if 0 <= row < depth.shape[0] and 0 <= col < depth.shape[1] else NOTHING


@inline
def _extrapolate(depth: np.ndarray, y: int, x: int, way: int, steps: int, step: np.float32) -> float:
    """The disparity here of the surface that begins `steps` away. Its very edge is the least reliable."""
    edge, inside = _along(depth, y, x, way, steps), _along(depth, y, x, way, steps + _INSIDE)
    middle = _along(depth, y, x, way, steps + _INSIDE + _BASE // 2)
    if inside == NOTHING or (
        abs(inside - edge) > 2 * step and abs(_along(depth, y, x, way, steps + 1) - edge) < step
    ):
        return edge
    slope = (inside - _along(depth, y, x, way, steps + _INSIDE + _BASE)) / _BASE
    if _LEAST_SLOPE * step < abs(slope) < step and abs(middle + slope * _BASE / 2 - inside) < abs(slope):
        return inside + slope * min(steps + _INSIDE, 3 * _BASE)
    return inside


@inline
def _next_surface(depth: np.ndarray, y: int, x: int, way: int, steps: int, step: np.float32) -> int:
    """The steps to the surface past the one that is `steps` away, or 0 if there is none nearby."""
    last = _along(depth, y, x, way, steps)
    for n in range(steps + 1, steps + _HOP_LENGTH if steps else 0):
        here = _along(depth, y, x, way, n)
        if here != NOTHING:
            if abs(here - last) > 2 * step:
                return n
            last = here
    return 0


@bare_kernel
def _continue_surfaces(
    sight: Sight,
    witnesses: Witnesses,
    centre: np.ndarray,
    depth: np.ndarray,
    step: np.float32,
    unknown: np.ndarray,
    steps: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
    confidence: np.ndarray,
) -> None:
    width = depth.shape[1]
    tried, matched = scratch[0], scratch[1]
    for i in range(len(unknown)):
        y, x = unknown[i] // width, unknown[i] % width
        count, least = 0, np.inf
        for turn in range(-1, _HOPS * len(WAYS)):
            way = turn % len(WAYS)
            if turn < 0:  # what was already there
                d, cost = float(depth[y, x]), -_FOR_REPLACING
            else:
                if turn >= len(WAYS):
                    if least < _CONVINCING:
                        break
                    steps[i, way] = _next_surface(depth, y, x, way, steps[i, way], step)
                n = steps[i, way]
                if not n:
                    continue
                d = _extrapolate(depth, y, x, way, n, step)
                unlike = _distance(sight.picture, y, x, y + n * WAYS[way, 0], x + n * WAYS[way, 1])
                cost = _PER_PIXEL_FROM_RIM * n + _PER_LEVEL_FROM_RIM * unlike
                at_y, at_x = project_back(sight.pose, y, x, d)
                cover = _cover(centre, at_y, at_x)
                if cover < d + step:
                    cost += _FOR_NOT_BEING_HIDDEN if cover < d - step else _FOR_BEING_IN_SIGHT
            if d == NOTHING or cost >= least:
                continue
            k = 0
            while k < count and abs(tried[k] - d) > step / 4:
                k += 1
            if k == count:
                tried[k], matched[k] = d, _disagreement(sight, witnesses, y, x, d)
                count += 1
            if cost + matched[k] < least:
                least, found[y, x], confidence[i] = cost + matched[k], d, 0.5 * (1 - matched[k] / _CUT_OFF)


@bare_kernel
def _vote(
    picture: np.ndarray,
    found: np.ndarray,
    step: np.float32,
    unknown: np.ndarray,
    scratch: np.ndarray,
    voted: np.ndarray,
) -> None:
    """Give each unknown pixel the mean of the surface that most of its like-coloured neighbours lie on."""
    height, width = found.shape
    surfaces, weights, sums = scratch[0], scratch[1], scratch[2]
    for i in range(len(unknown)):
        y, x = unknown[i] // width, unknown[i] % width
        count = 0
        for row in range(max(y - _SMOOTHING, 0), min(y + _SMOOTHING + 1, height)):
            for col in range(max(x - _SMOOTHING, 0), min(x + _SMOOTHING + 1, width)):
                d, k = found[row, col], 0
                while k < count and abs(surfaces[k] - d) > 1.5 * step:
                    k += 1
                if k == count:
                    surfaces[k], weights[k], sums[k] = d, 0, 0
                    count += 1
                weight = 1 / (1 + (_distance(picture, y, x, row, col) / _CUT_OFF) ** 2)
                weights[k] += weight
                sums[k] += weight * d
        best = 0
        for k in range(count):
            best = k if weights[k] > weights[best] else best
        voted[y, x] = sums[best] / weights[best]
