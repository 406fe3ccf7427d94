"""The one carrier of a view's labels to all views.

The labelled view's pixels become points, at a depth that the labels have mended. With the points of the scene
that it cannot see, they are drawn into each other view as the scene itself is.
"""

import threading
from functools import cache

import numpy as np

from lfseg.core.lazy import PerView
from lfseg.core.masks import near_boundaries
from lfseg.core.threads import thread_map
from lfseg.lightfield import View
from lfseg.scene import Points, Scene
from lfseg.scene.filling import NOTHING, surfaces_about, vote
from lfseg.scene.lifting import lift
from lfseg.scene.points import Sight
from lfseg.scene.projection import render
from lfseg.scene.visibility import sightings

_RIM = 2  # pixels on each side of a boundary in which matching mixes up the two surfaces
_ABOUT = 2 * np.mgrid[-2:3, -2:3].reshape(2, -1)  # the pixels whose median mends one
# Grey levels against a surface at another depth than a hidden point's. The most outweighs any colour.
_PER_STEP, _MOST_STEPS = 60.0, 13


def carry_labels(
    scene: Scene, labels: np.ndarray, view: View, of_points: np.ndarray | None = None
) -> PerView:
    """The lazy 4D labels for the ``(H, W)`` labels of `view`. Nothing is computed until another is read.

    What `view` cannot see takes the label of the surface that it continues, or else its entry in `of_points`.
    Missing views get 0.
    """
    field, labels, lock = scene.field, np.array(labels, order="C"), threading.Lock()

    values = np.unique(labels)

    @cache
    def labelled_points() -> tuple[Points, np.ndarray]:
        ids = values.searchsorted(labels).astype(np.float32)
        depth = _mended(ids, scene.depth(view), scene.step)
        seen = lift(Sight.of(field, view), (depth, np.ones_like(depth)), 2 * ids, np.arange(ids.size))
        seen_at = sightings(scene.points, field.cameras.poses()[view], depth, scene.step)
        hidden = seen_at < 0
        if of_points is None:
            rest = values.take(
                _continue_labels(scene, ids.take(seen_at), np.where(hidden, NOTHING, depth.take(seen_at)))
            )
        else:
            rest = of_points[hidden]
        return seen.joined(scene.points.take(hidden)), np.concatenate([labels.ravel(), rest])

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == view:
            return labels
        if field.missing[row, col]:
            return np.zeros_like(labels)
        with lock:
            points, of_point = labelled_points()
        return of_point.take(render(points, Sight.of(field, (row, col)), scene.step, labels=of_point))

    return PerView(field.shape, labels.dtype, make)


def _mended(labels: np.ndarray, disparity: np.ndarray, step: np.float32) -> np.ndarray:
    """A disparity in which a pixel near a boundary is within a `step` of its own label's median about it."""
    rim, (height, width) = near_boundaries(labels, _RIM), labels.shape
    y, x = np.divmod(rim[:, None], width)
    about = (y + _ABOUT[0]).clip(0, height - 1) * width + (x + _ABOUT[1]).clip(0, width - 1)
    own = labels.take(about) == labels.take(rim)[:, None]
    ordered = np.sort(np.where(own, disparity.take(about), np.inf), axis=1)
    median = ordered[np.arange(len(rim)), own.sum(axis=1) // 2]
    astray, mended = np.abs(median - disparity.take(rim)) > step, disparity.copy()
    mended.put(rim[astray], median[astray])
    return mended


def _continue_labels(scene: Scene, ids: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The id of each hidden point, from the reference view in which it best continues a seen one.

    `known` is the disparity of each seen point, and `NOTHING` for the hidden.
    """
    hidden = known == NOTHING

    def ask(view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shown, picture = scene.shown(view), scene.field.picture(*view)
        gap, depth, found = np.flatnonzero(hidden.take(shown)), known.take(shown), ids.take(shown)
        own = scene.points.disparity.take(shown.take(gap))[:, None]
        surfaces = surfaces_about(picture, depth, scene.step, gap)
        apart = np.minimum(np.abs(surfaces.disparity - own) / scene.step, _MOST_STEPS)
        source, cost = surfaces.cheapest(_PER_STEP * apart)
        found.put(gap, found.take(source))
        return shown.take(gap), vote(picture, found, 0.5, gap), cost

    result, least = ids.copy(), np.full(len(ids), np.inf, np.float32)
    for points, voted, cost in thread_map(ask, scene.views):
        better = cost < least[points]
        result[points[better]], least[points[better]] = voted[better], cost[better]
    return np.rint(result[hidden]).astype(np.intp)
