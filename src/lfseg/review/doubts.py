"""The places where the labels and the pictures disagree.

Each kind of disagreement marks rays, and an object's doubt in a view is about the share of it that they are.
"""

from typing import NamedTuple

import numpy as np
import scipy

from lfseg.core.lazy import Array, view_of
from lfseg.core.masks import grown, on_boundaries, specks
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.labelling.carry import Carried, carried_points
from lfseg.lightfield import View
from lfseg.scene import Scene
from lfseg.scene.points import Sight
from lfseg.scene.projection import depth_edges, unlike_rays

_DIFFERS, _UNLIKE = "other views label this differently", "it looks different in other views"
_NO_EDGE, _UNSURE = "the outline follows no edge", "its depth is unsure"
_UNSEEN, _SPECKS = "the centre cannot see this part", "specks lie apart from the object"
_LEAST_SCORE = 0.02
_COMPANY = 10.0  # how much the mean doubt of a view's objects adds to the rank of each
_SMALL = 100  # pixels added to each area, so that the last sliver of an object does not lead the list
_SPECK = 8  # pixels
_CELL = 16  # pixels
_NEAR = 2  # pixels by which an outline may miss an edge
_RIM = 4  # pixels about an outline
_PLAIN_EDGE = 6.0  # grey levels for each pixel


class Doubt(NamedTuple):
    """A place at which an object may be wrong."""

    #: ``(row, col)``.
    view: View
    label: int
    reason: str
    #: About the share of the object that is in doubt in this view, from 0 to 1.
    score: float
    #: ``(y, x)``: where to look.
    place: tuple[int, int]

    @property
    def matters(self) -> bool:
        """Whether it is worth a look."""
        return self.score >= _LEAST_SCORE


def find_doubts(scene: Scene, objects: Array, progress: Progress = None) -> list[Doubt]:
    """The doubts about 4D labels, worst first. Of an object's doubts in adjacent views, the worst stands."""
    views = [(row, col) for row, col in np.argwhere(~scene.field.missing).tolist()]
    found = doubts_in(scene, objects, views, progress)
    # Where much else is in doubt too, the view is more likely to be wrong.
    company, count = np.zeros(scene.field.grid), len({doubt.label for doubt in found})
    for doubt in found:
        company[doubt.view] += _COMPANY * doubt.score / count
    found = sorted(
        (each for each in found if each.matters), key=lambda each: -each.score - company[each.view]
    )
    ranks = {(doubt.label, *doubt.view): rank for rank, doubt in enumerate(found)}
    return [
        doubt
        for rank, doubt in enumerate(found)
        if all(
            ranks.get((doubt.label, doubt.view[0] + down - 1, doubt.view[1] + across - 1), rank) >= rank
            for down, across in np.ndindex(3, 3)
        )
    ]


def doubts_in(scene: Scene, objects: Array, views: list[View], progress: Progress = None) -> list[Doubt]:
    """Each object's doubt in each of some views, however slight, worst first."""
    if not views:
        return []
    known = _Known.of(scene, objects)
    found = thread_map(lambda view: _doubts(scene, known, objects, view), views, progress, "Reviewing")
    return sorted((doubt for each in found for doubt in each), key=lambda doubt: -doubt.score)


class _Known(NamedTuple):
    """The centre's labels as they are carried, and what else is known of each of those points."""

    carried: Carried
    #: Its label in the first reference view that shows it, which a user may have corrected.
    label: np.ndarray
    #: Whether it lies near an edge of the centre's picture.
    edged: np.ndarray

    @classmethod
    def of(cls, scene: Scene, objects: Array) -> "_Known":
        centre = scene.field.centre
        carried = carried_points(scene, np.asarray(view_of(objects, *centre)), centre)
        label = carried.values.take(carried.ids)
        for view in scene.views[:0:-1]:
            index = carried.drawn(scene, view)[1]
            hidden = index >= index.size
            label[index[hidden]] = view_of(objects, *view)[hidden]
        slopes = scipy.ndimage.gaussian_gradient_magnitude(
            np.float32(scene.field.picture(*centre)), 1.5, axes=(0, 1)
        )
        edged = grown(slopes.max(axis=-1) > _PLAIN_EDGE, _NEAR).ravel()
        return cls(carried, label, np.pad(edged, (0, len(label) - len(edged))))


def _doubts(scene: Scene, known: _Known, objects: Array, view: View) -> list[Doubt]:
    labels, points = np.asarray(view_of(objects, *view)), known.carried.points
    expected, index = known.carried.drawn(scene, view)
    depth, outline, unseen = points.disparity.take(index), on_boundaries(labels), index >= index.size
    differs = (labels != expected) & (labels != known.label.take(index)) & ~on_boundaries(expected)
    edged = known.edged.take(index) | grown(depth_edges(depth, scene.step), _NEAR)
    # Far inside an object, as on a highlight, a wrong depth changes no label.
    unlike = unlike_rays(points, Sight.of(scene.field, view), index) & grown(outline, _RIM)
    # Each with about how many wrong rays one of its own stands for, and the objects that it counts against.
    marks = [
        (_DIFFERS, 1.0, differs, expected),
        (_DIFFERS, 1.0, differs, labels),
        (_UNLIKE, 0.5, unlike, labels),
        (_NO_EDGE, 0.7, outline & ~edged, labels),
        (_UNSURE, 0.1, np.abs(depth - scene.depth(view)) > scene.step, labels),
        (_UNSEEN, 0.15, unseen, labels),
        (_UNSEEN, 0.5, unseen & outline, labels),
        (_SPECKS, 3.0, specks(labels, _SPECK) & (labels != expected), labels),
    ]
    held = np.sort(np.append(labels[labels != 0], expected[differs & (expected != 0)]))
    numbers, areas = np.unique(held, return_counts=True)
    pixels = [np.flatnonzero(mark & (owners != 0)) for _, _, mark, owners in marks]
    places = [numbers.searchsorted(mark[3].take(each)) for mark, each in zip(marks, pixels, strict=True)]
    counts = np.transpose([np.bincount(each, minlength=len(numbers)) for each in places])
    shares = counts * [mark[1] for mark in marks] / (areas[:, None] + _SMALL)
    return [
        Doubt(
            view,
            int(numbers[at]),
            marks[kind][0],
            min(float(shares[at].sum()), 1.0),
            _amid(pixels[kind][places[kind] == at], labels.shape[1]),
        )
        for at, kind in enumerate(shares.argmax(axis=1))
        if shares[at, kind]
    ]


def _amid(pixels: np.ndarray, width: int) -> tuple[int, int]:
    """One of some flat pixels, in the cell of the view that has the most of them."""
    y, x = np.divmod(pixels, width)
    cells = y // _CELL * width + x // _CELL
    there = np.flatnonzero(cells == np.bincount(cells).argmax())
    return int(y[there[len(there) // 2]]), int(x[there[len(there) // 2]])
