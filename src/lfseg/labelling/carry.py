"""The one carrier of a view's labels to all views.

The labelled view's pixels become points, at a depth that the labels have mended. With the points of the scene
that it cannot see, they are drawn into each other view as the scene itself is.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from lfseg.core.lazy import PerView
from lfseg.core.masks import near_boundaries, on_boundaries
from lfseg.labelling.continuing import APART, UNSEEN, continued
from lfseg.labelling.rematching import rematched
from lfseg.labelling.specks import fine_detail, without_specks
from lfseg.lightfield import View
from lfseg.scene import Points, Scene
from lfseg.scene.lifting import lift
from lfseg.scene.points import Sight
from lfseg.scene.projection import render
from lfseg.scene.visibility import sightings

_RIM = 2  # pixels on each side of a boundary in which matching mixes up the two surfaces
_ABOUT = 2 * np.mgrid[-2:3, -2:3].reshape(2, -1)  # the pixels whose median mends one


class Carried(NamedTuple):
    """The points of the labelled view, and then those that it cannot see."""

    points: Points
    #: For each, its label as a place in `values`, and its mark of `fine_detail`.
    ids: np.ndarray
    fine: np.ndarray
    values: np.ndarray

    def drawn(self, scene: Scene, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The labels of a view, and the point at each of its pixels."""
        index = render(self.points, Sight.of(scene.field, view), scene.step, labels=self.ids)
        return self.values.take(without_specks(self.ids, index, self.fine)), index


def carry_labels(
    scene: Scene,
    labels: np.ndarray,
    view: View,
    of_points: np.ndarray | None = None,
    revise: Callable[[Carried], Carried] = lambda carried: carried,
) -> PerView:
    """The lazy 4D labels for the ``(H, W)`` labels of `view`. Nothing is computed until another is read.

    What `view` cannot see takes the label of the surface that it continues, or else its entry in `of_points`.
    The caller may then `revise` those labels. Missing views get 0.
    """
    field, labels, lock = scene.field, np.array(labels, order="C"), threading.Lock()
    points = cache(lambda: revise(carried_points(scene, labels, view, of_points)))

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == view:
            return labels
        if field.missing[row, col]:
            return np.zeros_like(labels)
        with lock:
            found = points()
        return found.drawn(scene, (row, col))[0]

    return PerView(field.shape, labels.dtype, make)


def carried_points(
    scene: Scene, labels: np.ndarray, view: View, of_points: np.ndarray | None = None
) -> Carried:
    """The labelled points from which `carry_labels` draws the other views."""
    field, others = scene.field, np.zeros(1, labels.dtype) if of_points is None else of_points
    values = np.union1d(labels, others).astype(labels.dtype)
    ids = values.searchsorted(labels).astype(np.int32)
    depth = rematched(scene, view, _mended(ids, scene.depth(view), scene.step), ids, labels != 0)
    seen = lift(
        Sight.of(field, view), (depth, np.ones_like(depth)), 2 * ids.astype(np.float32), np.arange(ids.size)
    )
    hidden = sightings(scene.points, field.cameras.poses()[view], depth, scene.step) < 0
    hidden[scene.shown(view)] = False
    points = seen.joined(scene.points.take(hidden))
    if of_points is None:
        every = continued(scene, points, ids.ravel(), on_boundaries(ids).ravel(), view)
        every[every == APART] = values.searchsorted(0)
        points, every = points.take(every != UNSEEN), every[every != UNSEEN]
    else:
        every = np.concatenate([ids.ravel(), values.searchsorted(of_points[hidden])], dtype=np.int32)
    return Carried(points, every, np.pad(fine_detail(ids).ravel(), (0, len(every) - ids.size)), values)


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
