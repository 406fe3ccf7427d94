"""The places where the labels and the pictures disagree.

Each kind of disagreement marks rays, and an object's doubt in a view is about the share of it that they are.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.core.lazy import Array, view_of
from lfseg.core.masks import grown, on_boundaries, specks
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.lightfield import View
from lfseg.scene import Scene
from lfseg.scene.points import Sight
from lfseg.scene.projection import depth_edges, unlike_rays

#: Each reason, and about how many wrong rays one ray with it stands for.
_WEIGHTS = {
    "other views label this differently": 1.0,
    "it looks different in other views": 0.25,
    "the outline follows no edge": 2.0,
    "the centre cannot see this part": 0.1,
    "bits lie apart from the object": 3.0,
}
_LEAST_SCORE = 0.02
_SMALL = 100  # pixels added to each area, so that the last sliver of an object does not lead the list
_SPECK, _BIT = 8, 1 / 1500  # pixels; and the share of a view, for a piece that the centre cannot see
_CELL = 16  # pixels
_NEAR = 2  # pixels by which an outline may miss an edge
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
    ranks = {(doubt.label, *doubt.view): rank for rank, doubt in enumerate(found)}
    return [
        doubt
        for rank, doubt in enumerate(found)
        if doubt.matters
        and all(
            ranks.get((doubt.label, doubt.view[0] + down - 1, doubt.view[1] + across - 1), rank) >= rank
            for down, across in np.ndindex(3, 3)
        )
    ]


def doubts_in(scene: Scene, objects: Array, views: list[View], progress: Progress = None) -> list[Doubt]:
    """Each object's doubt in each of some views, however slight, worst first."""
    known = _Known.of(scene, objects)
    found = thread_map(lambda view: _doubts(scene, known, objects, view), views, progress, "Reviewing")
    return sorted((doubt for each in found for doubt in each), key=lambda doubt: -doubt.score)


class _Known(NamedTuple):
    """What the first reference view that shows a point says of it."""

    label: np.ndarray
    #: Whether it lies between two labels there, in the centre view, and near an edge of that view's picture.
    between: np.ndarray
    central: np.ndarray
    edged: np.ndarray

    @classmethod
    def of(cls, scene: Scene, objects: Array) -> "_Known":
        known = cls(np.zeros(len(scene), objects.dtype), *np.zeros((3, len(scene)), bool))
        for view in reversed(scene.views):
            labels, shown = view_of(objects, *view), scene.shown(view)
            known.label[shown], known.between[shown] = labels, on_boundaries(labels)
        picture = scene.field.picture(*scene.field.centre).astype(np.float32)
        slopes = ndimage.gaussian_gradient_magnitude(picture, 1.5, axes=(0, 1)).max(axis=-1)
        known.central[scene.shown()] = True
        known.edged[scene.shown()] = grown(slopes > _PLAIN_EDGE, _NEAR)
        return known


def _doubts(scene: Scene, known: _Known, objects: Array, view: View) -> list[Doubt]:
    labels, shown = view_of(objects, *view), scene.shown(view)
    elsewhere = known.label.take(shown)
    if not (labels.any() or elsewhere.any()):
        return []
    differs = (labels != elsewhere) & ~known.between.take(shown)
    edged = known.edged.take(shown) | grown(depth_edges(scene.depth(view), scene.step), _NEAR)
    unseen = ~known.central.take(shown)
    marks = (
        differs,
        unlike_rays(scene.points, Sight.of(scene.field, view), shown),
        on_boundaries(labels) & ~edged,
        unseen,
        specks(labels, _SPECK) | (unseen & specks(labels, round(_BIT * labels.size))),
    )
    pixels = [np.flatnonzero(mark & (labels != 0)) for mark in marks]
    owners = [labels.take(each) for each in pixels]
    lost = np.flatnonzero(differs & (elsewhere != 0))  # these count against the object that lacks them, too
    pixels[0], owners[0] = np.append(pixels[0], lost), np.append(owners[0], elsewhere.take(lost))

    numbers = np.unique(np.concatenate(owners))
    held = np.sort(np.append(labels[labels != 0], elsewhere.take(lost)))
    areas = held.searchsorted(numbers, "right") - held.searchsorted(numbers)
    counts = [np.bincount(numbers.searchsorted(each), minlength=len(numbers)) for each in owners]
    shares = np.transpose(counts) * list(_WEIGHTS.values()) / (areas[:, None] + _SMALL)
    return [
        Doubt(
            view,
            number,
            list(_WEIGHTS)[kind],
            min(float(parts.sum()), 1.0),
            _amid(pixels[kind][owners[kind] == number], labels.shape[1]),
        )
        for number, parts, kind in zip(numbers.tolist(), shares, shares.argmax(axis=1), strict=True)
    ]


def _amid(pixels: np.ndarray, width: int) -> tuple[int, int]:
    """One of some flat pixels, in the cell of the view that has the most of them."""
    y, x = np.divmod(pixels, width)
    cells = y // _CELL * width + x // _CELL
    there = np.flatnonzero(cells == np.bincount(cells).argmax())
    return int(y[there[len(there) // 2]]), int(x[there[len(there) // 2]])
