"""Which way is near? Parallax cannot tell, but occlusion can.

Where two points of the reference view land on one pixel of another view, that pixel shows the nearer of them.
And the edge between two surfaces moves with the nearer, which shows at less parallax if their colours differ.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.geometry.parallax import Parallax
from lfseg.geometry.patches import cut, pyramid
from lfseg.geometry.tracking import FEWEST, Tracker, Tracks

_TILE = 64  # pixels across
_TILES = 16
_CELL = 8  # pixels across; the votes in a cell count as one
_FEW = 4  # votes in a cell that count for half
_SPREAD = 14  # pixels between the nearest and the farthest surface in the outermost view, at most
_STEP = 0.5  # pixels between the disparities tried, in that view
_APART = 1.4  # pixels; surfaces that part by less are taken as one
_CLEAR = 2  # how many times greater an error must be to count as a mismatch
_ASIDE = 3.5  # pixels from an edge to its two sides
_STRONG = 1.5  # how many times steeper an edge must be than the texture on its sides
_LEVELS = 2  # of the disparities tried, by which its sides must differ
_OWN = 1.3  # how many times greater its error must be at the other side's disparity
_ROUNDING = 0.3  # grey levels


class _View(NamedTuple):
    """A padded grey image, and where it shows each disparity tried, as ``(k, 2)`` shifts."""

    image: np.ndarray
    shifts: np.ndarray


def nearness(tracker: Tracker, tracks: Tracks, fit: Parallax) -> float:
    """The evidence, in standard deviations, that greater disparity is nearer. It is negative for farther."""
    reliable = fit.reliable()
    positions = fit.positions[..., 0].T
    if reliable.sum() < FEWEST:
        return 0.0
    disparity, points = fit.disparity[reliable], tracker.points[reliable] / tracker.scale
    low, high = np.quantile(disparity, (0.02, 0.98))
    sides = _choose_views(positions, fit.explained().sum(1) >= FEWEST, _SPREAD / (high - low + 1e-9))
    reach = max((np.hypot(*positions[v]) for side in sides for v in side), default=0)
    if len(sides) < 2 or (high - low) * reach < _APART / 2:
        return 0.0
    finest = tracker.scale.bit_length() - 1
    levels = pyramid(tracker.picture(*tracker.view))[finest:]
    level = int(np.clip(np.ceil(np.log2((high - low) * reach / (1.5 * _SPREAD))), 0, len(levels) - 1))
    step = max(_STEP * 2**level / reach, (high - low) / (4 * _SPREAD))
    tried = np.arange(low - 3 * step, high + 3 * step, step)
    size = levels[level].shape
    tile = min(_TILE, *size)

    def load(v: int) -> _View:
        image = pyramid(tracker.picture(*tracks.views[v].tolist()))[finest + level] * float(
            np.median(((tracker.colours + 1) / (tracks.colours[v] + 1))[tracks.found[v], 1])
        )
        shifts = (fit.offsets[:, v, 0] - tried[:, None] * positions[v]) / 2**level
        margin = min(int(np.abs(shifts).max()), max(size)) + 2
        return _View(np.pad(image, margin, "edge"), shifts + margin)

    views = [[load(v) for v in side] for side in sides]
    reference = _View(np.pad(levels[level], 2, "edge"), np.full((1, 2), 2))
    corners = _choose_tiles(points / 2**level, disparity, size, tile)
    votes = np.concatenate(thread_map(lambda corner: _vote(reference, views, corner, tile), corners))
    # In repeating texture a disparity may be off by a period, and so be on the wrong side of another.
    # It shows in patches that repeat nearby, and in matches that parallax does not explain.
    trust = tracker.distinct()[reliable].mean() * fit.explained().sum() / tracks.found.sum()
    return float(trust * votes.sum() / np.sqrt(np.square(votes).sum() + 1))


def _choose_views(positions: np.ndarray, known: np.ndarray, reach: float) -> list[list[int]]:
    """On each of the four sides that has views: the outermost within reach, and one halfway."""
    sides = []
    for direction in ((0, -1), (0, 1), (-1, 0), (1, 0)):
        along, across = positions @ direction, np.abs(positions @ direction[::-1])
        on_axis = np.flatnonzero(known & (across < 0.2 * along))
        if len(on_axis):
            far = np.clip(reach, along[on_axis].min(), along[on_axis].max())
            nearest = [on_axis[np.argmin((np.abs(along - aim) + across)[on_axis])] for aim in (far, far / 2)]
            sides.append(list(dict.fromkeys(nearest)))
    return sides


def _choose_tiles(points: np.ndarray, disparity: np.ndarray, size: tuple[int, ...], tile: int) -> np.ndarray:
    """The top left corners of the tiles about which disparity varies most."""
    starts = [np.linspace(0, side - tile, round(side / tile)).round() for side in size]
    corners = np.stack(np.meshgrid(*starts), axis=-1).reshape(-1, 2)
    about = np.square(corners[:, None] + tile / 2 - points).sum(2).argsort(1, kind="stable")[:, :4]
    return corners[np.argsort(-np.ptp(disparity[about], axis=1), kind="stable")[:_TILES]]


def _vote(reference: _View, sides: list[list[_View]], corner: np.ndarray, tile: int) -> np.ndarray:
    """For each cell of a tile, from -1 to 1: whether the points of greater disparity hide the others."""
    centre = corner + (tile - 1) / 2
    own = cut(reference.image, centre + reference.shifts, tile)
    errors = [[np.abs(cut(view.image, centre + view.shifts, tile) - own) for view in side] for side in sides]
    # A hidden point is still seen from the other side, so each pair of sides counts with its better one.
    by_side = [_box(sum(side[1:], side[0])) / len(side) for side in errors]
    pairs = [by_side[:2], by_side[2:]] if len(sides) == 4 else [by_side]
    cost = np.mean([np.minimum.reduce(pair) for pair in pairs], axis=0).reshape(-1, tile * tile)
    best, pixels = cost.argmin(0), np.arange(tile * tile)
    places = np.stack(np.divmod(pixels, tile), axis=1)
    cells = places // _CELL @ (_TILE // _CELL, 1)
    tally = np.zeros((2, cells[-1] + 1))
    for side, side_errors in zip(sides, errors, strict=True):
        shifts = side[0].shifts
        greater, lesser = _collisions(places + shifts[best], best)
        certain = np.hypot(*(shifts[best[greater]] - shifts[best[lesser]]).T) > _APART
        certain &= _is_clear(cost, best, greater, lesser)
        error = _box(side_errors[0].reshape(len(shifts), -1)[best, pixels].reshape(1, tile, tile)).ravel()
        for count, (seen, hidden) in zip(tally, ((greater, lesser), (lesser, greater)), strict=True):
            floor = np.maximum(error[seen], cost[best[hidden], hidden])
            np.add.at(count, cells[hidden[certain & (error[hidden] > _CLEAR * floor + _ROUNDING)]], 1)
    for count, edges in zip(
        tally, _edges(own[0], cost, best, sum(by_side[1:], by_side[0]) / len(sides)), strict=True
    ):
        np.add.at(count, cells[edges], 1)
    return (tally[0] - tally[1]) / (tally.sum(0) + _FEW)


def _edges(image: np.ndarray, cost: np.ndarray, best: np.ndarray, in_all: np.ndarray) -> list[np.ndarray]:
    """The pixels of strong edges that move with their side of greater disparity, and with that of lesser."""
    tile = len(image)
    slopes = np.stack(np.gradient(image), axis=-1).reshape(-1, 2)
    steepness = np.hypot(*slopes.T)
    places = np.stack(np.divmod(np.arange(tile * tile), tile), axis=1)
    across = (_ASIDE * slopes / (steepness[:, None] + 1e-9)).round().astype(int)
    one, other = ((places + sign * across).clip(0, tile - 1) @ (tile, 1) for sign in (1, -1))
    texture = _box(steepness.reshape(1, tile, tile)).ravel()
    strong = steepness > _STRONG * np.maximum(texture[one], texture[other]) + _ROUNDING
    edges = np.flatnonzero(strong & (np.abs(best[one] - best[other]) >= _LEVELS))
    one, other = one[edges], other[edges]
    certain = _is_clear(cost, best, one, other)
    sides = np.sort([best[one], best[other]], axis=0)
    lesser, greater = in_all.reshape(len(cost), -1)[sides, edges]
    return [edges[certain & (a > _OWN * b + _ROUNDING)] for a, b in ((lesser, greater), (greater, lesser))]


def _is_clear(cost: np.ndarray, best: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether each of two pixels fits its own disparity far better than the other's."""
    first, second = (
        cost[best[b], a] > _CLEAR * cost[best[a], a] + _ROUNDING for a, b in ((one, other), (other, one))
    )
    return first & second


def _collisions(landed: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel that several points land on, those of the greatest and the least disparity."""
    targets = landed.round().astype(np.int64) @ (1 << 20, 1)
    order = np.lexsort((best, targets))
    firsts = np.flatnonzero(np.diff(targets[order], prepend=targets.min() - 1))
    lasts = np.append(firsts[1:], len(order)) - 1
    return order[lasts[lasts > firsts]], order[firsts[lasts > firsts]]


def _box(stack: np.ndarray) -> np.ndarray:
    """The mean of 3x3 pixels, in each image of a stack. The rim takes in pixels from the opposite one."""
    flat = stack.ravel()
    for stride in (1, stack.shape[-1]):
        total = flat.copy()
        total[stride:] += flat[:-stride]
        total[:-stride] += flat[stride:]
        flat = total
    return (flat / 9).reshape(stack.shape)
