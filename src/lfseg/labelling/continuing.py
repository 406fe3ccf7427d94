"""Labels for the points that a labelled view cannot see. An object continues only onto its own surface.

Points that touch in a reference view are linked, unless depth jumps or an outline runs between them. A hidden
point takes the label that reaches it along the smoothest path. Matching often gives a blank background the
depth of what is beside it, so a path may climb a jump, at a price, where the colour stays the same.
"""

from typing import NamedTuple

import numpy as np
import scipy

from lfseg.core.threads import thread_map
from lfseg.lightfield import View
from lfseg.scene import Points, Scene
from lfseg.scene.filling import NOTHING, WAYS, surfaces_about
from lfseg.scene.points import Sight
from lfseg.scene.projection import splat

#: The ids of a point that belongs to nothing known, and of one that is too little seen to be drawn.
APART, UNSEEN = -1, -2

_OUTLINE = 0.2  # the chance of an outline that cuts a link, as a jump of one step does
_PER_LINK, _PER_RIM, _PER_CLIMB = 0.005, 0.5, 0.7
_CONTRAST = 50.0  # grey levels, summed over the channels, that cost as much as a link that is nearly cut
_SAME = 0.3  # of that, within which two colours are one
_LEAST_PIECE = 16  # points
_ALIKE = 90.0  # grey levels and pixels, within which a piece may continue a surface past something in front
_AGREEING = 0.25  # the share of its pixels that must do so


class _Links(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    cost: np.ndarray


def continued(scene: Scene, points: Points, ids: np.ndarray, rim: np.ndarray, view: View) -> np.ndarray:
    """The ids of all `points`, given the `ids` of the first ones, which `view` shows.

    Those on the `rim` of a label may be on the wrong side of its outline, so they count for less.
    """
    count, views = len(points.y), [each for each in scene.views if each != view]
    result = np.pad(ids, (0, count - len(ids)), constant_values=UNSEEN)
    if not views:
        return result
    drawn = dict(
        zip(views, thread_map(lambda at: splat(points, Sight.of(scene.field, at))[0], views), strict=True)
    )
    found = thread_map(lambda at: _links(scene, points, at, drawn[at], len(ids)), views)
    first, second, cost = map(np.concatenate, zip(*found, strict=True))
    if not len(cost):
        return result
    is_linked = np.zeros(count, bool)
    is_linked[first] = is_linked[second] = True
    nodes, numbers = np.flatnonzero(is_linked), is_linked.cumsum(dtype=np.int32) - 1
    cost += _PER_RIM * ((first < len(ids)) & rim.take(first, mode="clip"))
    graph, times = (
        scipy.sparse.csr_array((each, (numbers[first], numbers[second])), (len(nodes), len(nodes)))
        for each in (cost, np.ones_like(cost))
    )
    # A link that several views show has their mean cost, and so any of them can cut it.
    graph.data = np.nan_to_num(graph.data / times.data, posinf=0)
    graph.eliminate_zeros()
    seeds = np.flatnonzero(nodes < len(ids))
    source = (
        scipy.sparse.csgraph.dijkstra(graph, True, seeds, True, min_only=True)[2]
        if len(seeds)
        else np.full(len(nodes), -1)
    )
    result[nodes[source >= 0]] = ids[nodes[source[source >= 0]]]

    pieces = np.full(count, -1)
    pieces[nodes[source < 0]] = scipy.sparse.csgraph.connected_components(
        graph[source < 0][:, source < 0], False
    )[1]
    pieces[np.bincount(pieces + 1).take(pieces + 1) < _LEAST_PIECE] = -1
    if (loose := pieces >= 0).any():
        result[loose] = _past_occluders(scene, points, result, pieces, drawn).take(pieces[loose])
    return result


def _links(scene: Scene, points: Points, view: View, index: np.ndarray, seen: int) -> _Links:
    """Those of one view that lead to a hidden point. A cut one costs infinitely much."""
    outlines, found = scene.outlines(view) if view in scene.outlined else None, []
    for axis, (one, other) in enumerate([(index[:-1], index[1:]), (index[:, :-1], index[:, 1:])]):
        low, high = np.minimum(one, other), np.maximum(one, other)
        at = (low >= 0) & (high >= seen)
        a, b = low[at], high[at]
        barrier = np.abs(points.disparity[a] - points.disparity[b]) / scene.step
        if outlines is not None:
            barrier = np.maximum(barrier, outlines[axis, : len(at), : at.shape[1]][at] / _OUTLINE)
        contrast = (
            np.abs(np.int16(points.colour.take(a, 0)) - points.colour.take(b, 0)) @ np.ones(3) / _CONTRAST
        )
        cost, is_cut = _PER_LINK + contrast**2, barrier >= 1
        for start, end in (a, b), (b, a):
            climbs = (points.disparity[end] > points.disparity[start] + scene.step) & (contrast < _SAME)
            extra = np.where(is_cut, np.where(climbs, _PER_CLIMB, np.inf), barrier**2)
            found.append(tuple(each[end >= seen] for each in (start, end, cost + extra)))
    return _Links(*map(np.concatenate, zip(*found, strict=True)))


def _past_occluders(
    scene: Scene, points: Points, ids: np.ndarray, pieces: np.ndarray, drawn: dict[View, np.ndarray]
) -> np.ndarray:
    """For each piece that no path reaches, the id of what it continues behind something, or `APART`."""
    voters, votes = [], []
    for view, index in drawn.items():
        gap = np.flatnonzero((index >= 0) & (pieces.take(index) >= 0))
        depth = np.where((index >= 0) & (ids.take(index) >= 0), points.disparity.take(index), NOTHING)
        empty = np.flatnonzero(depth == NOTHING)
        about = surfaces_about(scene.field.picture(*view), depth, scene.step, empty)
        about = type(about)(*(each[empty.searchsorted(gap)] for each in about))
        ahead = (about.disparity - points.disparity.take(index.take(gap))[:, None]) / scene.step
        fits = (ahead[:, : len(WAYS)] > 1) & (np.abs(ahead[:, len(WAYS) :]) < 0.5)
        source, cost = about.cheapest(np.where(np.hstack([np.zeros_like(fits), fits]), 0, np.inf))
        voters.append(pieces.take(index.take(gap)))
        votes.append(np.where(cost < _ALIKE, ids.take(index.take(source)), APART))
    voter, vote = np.concatenate(voters), np.concatenate(votes)
    (piece, choice), counts = np.unique([voter[vote >= 0], vote[vote >= 0]], axis=1, return_counts=True)
    order = counts.argsort(kind="stable")
    order = order[counts[order] >= _AGREEING * np.bincount(voter)[piece[order]]]
    result = np.full(pieces.max() + 1, APART)
    result[piece[order]] = choice[order]
    return result
