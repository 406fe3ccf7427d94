"""Which way is near? Parallax cannot tell, but occlusion can, and the floor gives a hint.

Where two points of the reference view land on one pixel of another view, that pixel shows the nearer of them.
The edge between two surfaces moves with the nearer, which shows at less parallax if their colours differ.
And floors and tables recede upward, so in most photographs what is lower is nearer.
"""

from functools import partial

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.geometry.parallax import Parallax
from lfseg.geometry.patches import cut, pyramid
from lfseg.geometry.tracking import FEWEST, Tracker, Tracks

_CERTAIN = 3  # standard deviations of occlusions, beside which the floor counts for nothing
_HINT = 2.0  # and the most that it counts for, which is too little to turn a grid
_ALIKE = 5  # points on one surface, which say no more of the floor than one does
_SAME_BAND = 0.9  # the likeness of views that see the same colours; below it, evidence falls steeply
_TILE = 64  # pixels across
_TILES = 16
_CELL = 8  # pixels across; the votes in a cell count as one
_FEW = 4  # votes in a cell that count for half
_SPREAD = 14  # pixels between the nearest and the farthest surface in the outermost view, at most
_APART = 2  # of the disparities tried, by which two surfaces must differ
_CLEAR = 2  # how many times greater an error must be to count as a mismatch
_ASIDE = 3.5  # pixels from an edge to its two sides
_STRONG = 1.5  # how many times steeper an edge must be than the texture on its sides, and fit one side better
_ROUNDING = 0.3  # grey levels


def nearness(tracker: Tracker, tracks: Tracks, fit: Parallax) -> float:
    """The evidence, in standard deviations, that greater disparity is nearer. It is negative for farther."""
    if (reliable := fit.reliable()).sum() < FEWEST:
        return 0.0
    disparity = fit.disparity[reliable].clip(*np.quantile(fit.disparity[reliable], (0.02, 0.98)))
    # In repeating texture a disparity may be off by a period, and so be on the wrong side of another.
    trust = tracker.distinct()[reliable].mean()
    hiding = float(trust) * _hiding(tracker, tracks, fit, disparity)
    depth, height = (each - each.mean() for each in (disparity, tracker.points[reliable, 0]))
    floor = (depth * height).sum() / np.sqrt(np.square(depth).sum() * np.square(height).sum() + 1e-12)
    floor *= trust * np.sqrt(reliable.sum() * tracker.independent / _ALIKE)
    evidence = hiding + float(np.clip(floor, -_HINT, _HINT)) * max(1 - abs(hiding) / _CERTAIN, 0)
    return evidence * min(_likeness(tracker, tracks, fit) / _SAME_BAND, 1) ** 4


def _likeness(tracker: Tracker, tracks: Tracks, fit: Parallax) -> float:
    """Up to 1: how far what is bright in one view is so in all. With a band for each lens it is not."""
    shares = []
    for colours, found in zip(tracks.colours, fit.explained(), strict=True):
        if found.sum() >= FEWEST:
            own, other = (each[found, 1] - each[found, 1].mean() for each in (tracker.colours, colours))
            shares.append(
                max((own * other).sum(), 0) ** 2 / (np.square(own).sum() * np.square(other).sum() + 1e-12)
            )
    return float(np.mean(shares or [0]))


def _hiding(tracker: Tracker, tracks: Tracks, fit: Parallax, disparity: np.ndarray) -> float:
    """The evidence of occlusions, about the reliable points, whose `disparity` is given."""
    reliable, positions = fit.reliable(), fit.positions[..., 0].T
    points, low, high = (
        tracker.points[reliable] / tracker.scale,
        float(disparity.min()),
        float(disparity.max()),
    )
    views = _choose_views(positions, fit.explained().sum(1) >= FEWEST, _SPREAD / (high - low + 1e-9))
    if len(views) < 2:  # with one, noise that is fixed to the sensor passes for a surface
        return 0.0
    spread = (high - low) * np.hypot(*positions[views].T).max()
    pyramids = [
        pyramid(tracker.picture(*view))[-len(tracker.levels) :] for view in tracks.views[views].tolist()
    ]
    gains = [np.median(((tracker.colours + 1) / (tracks.colours[v] + 1))[tracks.found[v], 1]) for v in views]
    # Fine detail shows most at one size, and noise and faint stripes mislead least at half of it.
    finest = min(int(np.ceil(np.log2(max(spread / _SPREAD, 1)))), len(tracker.levels) - 1)
    votes = []
    for level, reference in list(enumerate(tracker.levels))[finest : finest + 2]:
        steps = int(np.clip(2 * spread / 2**level, 8, 2 * _SPREAD))
        tried = low + (high - low) / steps * np.arange(-3, steps + 3)[:, None]
        shifts = [(fit.offsets[:, v, 0] - tried * positions[v]) / 2**level for v in views]
        margin = min(int(np.abs(shifts).max()), max(reference.shape)) + 2
        images = [
            np.pad(each[level] * float(gain), margin, "edge")
            for each, gain in zip(pyramids, gains, strict=True)
        ]
        tile = min(_TILE, *reference.shape)
        vote = partial(_vote, np.pad(reference, margin, "edge"), images, shifts, tile)
        votes += thread_map(vote, _choose_tiles(points / 2**level, disparity, reference.shape, tile) + margin)
    cells = np.concatenate(votes)
    return float(cells.sum() / np.sqrt(np.square(cells).sum() + 1))


def _choose_views(positions: np.ndarray, known: np.ndarray, reach: float) -> list[int]:
    """On each of the four sides that has views, the one that is nearest to being `reach` away."""
    views = []
    for direction in ((0, -1), (0, 1), (-1, 0), (1, 0)):
        along, across = positions @ direction, np.abs(positions @ direction[::-1])
        if len(on_axis := np.flatnonzero(known & (across < 0.5 * along))):
            views.append(on_axis[np.argmin((np.abs(along - min(reach, along.max())) + 2 * across)[on_axis])])
    return views


def _choose_tiles(points: np.ndarray, disparity: np.ndarray, size: tuple[int, ...], tile: int) -> np.ndarray:
    """The middles of the tiles about which disparity varies most."""
    starts = [np.linspace(0, side - tile, round(side / tile)).round() for side in size]
    middles = np.stack(np.meshgrid(*starts), axis=-1).reshape(-1, 2) + (tile - 1) / 2
    about = np.square(middles[:, None] - points).sum(2).argsort(1, kind="stable")[:, :4]
    return middles[np.argsort(-np.ptp(disparity[about], axis=1), kind="stable")[:_TILES]]


def _vote(
    reference: np.ndarray, images: list[np.ndarray], shifts: list[np.ndarray], tile: int, middle: np.ndarray
) -> np.ndarray:
    """For each cell of a tile, from -1 to 1: whether the points of greater disparity hide the others."""
    own = cut(reference, middle[None], tile)
    errors = [
        np.abs(cut(image, middle + shift, tile) - own) for image, shift in zip(images, shifts, strict=True)
    ]
    sides = [_box(error).reshape(-1, tile * tile) for error in errors]
    # A hidden point is still seen from the other side, so each pair of sides counts with its better one.
    cost = np.mean(
        [np.minimum.reduce(pair) for pair in ([sides[:2], sides[2:]] if len(sides) == 4 else [sides])], 0
    )
    best, pixels = cost.argmin(0), np.arange(tile * tile)
    # A blank pixel fits the disparities at one end or the other as well, and so has none.
    textured = cost[[0, -1]].min(0) > cost.min(0)
    places = np.stack(np.divmod(pixels, tile), axis=1)
    cells = places // _CELL @ (_TILE // _CELL, 1)
    tally = np.zeros((2, cells[-1] + 1))

    def differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether each of two pixels fits its own disparity far better than the other's."""
        fits = [
            cost[best[b], a] > _CLEAR * cost[best[a], a] + _ROUNDING for a, b in ((one, other), (other, one))
        ]
        return (
            fits[0] & fits[1] & textured[one] & textured[other] & (np.abs(best[one] - best[other]) >= _APART)
        )

    def count(where: np.ndarray, greater: np.ndarray, lesser: np.ndarray, times: float) -> None:
        """A vote for the surface whose error is so many `times` the lower."""
        for votes, (a, b) in zip(tally, ((greater, lesser), (lesser, greater)), strict=True):
            np.add.at(votes, cells[where[b > times * a + _ROUNDING]], 1)

    for error, shift in zip(errors, shifts, strict=True):
        pairs = _collisions(places + shift[best], best)
        pairs = pairs[:, differ(*pairs)]
        seen = _box(error.reshape(len(shift), -1)[best, pixels].reshape(1, tile, tile)).ravel()
        greater, lesser = np.maximum(seen[pairs], cost[best[pairs], pairs][::-1])
        count(pairs[0], greater, lesser, _CLEAR)

    slopes = np.stack(np.gradient(own[0]), axis=-1).reshape(-1, 2)
    steepness = np.hypot(*slopes.T)
    across = (_ASIDE * slopes / (steepness[:, None] + 1e-9)).round().astype(int)
    pairs = np.array([(places + sign * across).clip(0, tile - 1) @ (tile, 1) for sign in (1, -1)])
    texture = _box(steepness.reshape(1, tile, tile)).ravel()[pairs].max(0)
    edges = np.flatnonzero((steepness > _STRONG * texture + _ROUNDING) & differ(*pairs))
    lesser, greater = np.mean(sides, 0)[np.sort(best[pairs[:, edges]], axis=0), edges]
    count(edges, greater, lesser, _STRONG)
    return (tally[0] - tally[1]) / (tally.sum(0) + _FEW)


def _collisions(landed: np.ndarray, best: np.ndarray) -> np.ndarray:
    """``(2, n)``: for each pixel that several points land on, those of greatest and least disparity."""
    targets = landed.round().astype(np.int64) @ (1 << 20, 1)
    order = np.lexsort((best, targets))
    firsts = np.flatnonzero(np.diff(targets[order], prepend=targets.min() - 1))
    lasts = np.append(firsts[1:], len(order)) - 1
    return order[np.array([lasts, firsts])[:, lasts > firsts]]


def _box(stack: np.ndarray) -> np.ndarray:
    """The mean of 3x3 pixels, in each image of a stack. The rim takes in pixels from the opposite one."""
    flat = stack.ravel()
    for stride in (1, stack.shape[-1]):
        total = flat.copy()
        total[stride:] += flat[:-stride]
        total[:-stride] += flat[stride:]
        flat = total
    return (flat / 9).reshape(stack.shape)
