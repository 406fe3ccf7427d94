"""Objects in all views from a few scribbles, after Hog, Sabater and Guillemot (2016)."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy

from lfseg.core.errors import InputError, LimitError
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report, span
from lfseg.edits.marks import sparse_scribbles
from lfseg.edits.prompts import checked_box
from lfseg.geometry.cameras import project
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.coarse.cut import cut_regions
from lfseg.labelling.coarse.expansion import STAGE
from lfseg.labelling.coarse.level import Level
from lfseg.labelling.outlines.sharpen import sharpen
from lfseg.lightfield import LightField, as_field
from lfseg.regions.graph import bundle_graph
from lfseg.regions.hierarchy import Hierarchy, segment
from lfseg.scene import Scene, build_scene
from lfseg.scene.visibility import split_by_view

MAX_LABELS = 1000
_GREY_LEVELS = 3  # that are as far as a pixel


def segment_scribbles(
    field: LightField | Array,
    scribbles: Array,
    disparity: Array | None = None,
    *,
    use_depth: bool = True,
    box: Sequence[int] | None = None,
    progress: Progress = None,
) -> PerView:
    """Give each scribbled label the things that its strokes lie on, in all views.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    scribbles
        Whole numbers, with 0 where there is no stroke: ``(H, W)`` for the centre view, or 4D for strokes in
        any views or EPIs. If one of several labels is on the background, it takes all that no other
        claims. Otherwise that comes out as 0.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    use_depth
        Whether depth enters the energy. It ties the views together either way.
    box
        ``(row, col, top, left, bottom, right)``: a box in one view, with `bottom` and `right` just past it.
        What lies outside comes out as 0.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    array
        Lazy ``(rows, cols, H, W)``, in the values of `scribbles`. A scribbled ray keeps its label.
    """
    field = as_field(field)
    rays, labels = sparse_scribbles(field, scribbles)
    label_values(labels)
    box = None if box is None else checked_box(box, field.shape)
    scene = build_scene(field, disparity, span(progress, 0, 0.45))
    return Scribbler(scene).solve(rays, labels, use_depth, span(progress, 0.45, 1), box)


class Scribbler:
    """Solves for scribbles again and again, keeping what does not depend on them.

    Without a `hierarchy` over the same bundles, the first call computes one.
    """

    def __init__(self, scene: Scene, hierarchy: Hierarchy | None = None) -> None:
        self.field = scene.field
        self.scene = scene
        self._hierarchy = hierarchy if hierarchy and len(hierarchy.leaves) == len(scene) else None
        self._levels: dict[bool, Level] = {}

    def solve(
        self,
        rays: np.ndarray,
        labels: np.ndarray,
        use_depth: bool = True,
        progress: Progress = None,
        box: Sequence[int] | None = None,
    ) -> PerView:
        """The lazy 4D labels, for scribbles as sorted flat `rays` and their `labels`, which are not 0."""
        field, scene = self.field, self.scene
        rays, labels = np.array(rays, np.int64), np.array(labels)
        values = label_values(labels)
        level = self._level(bool(use_depth), span(progress, 0, 0.6))
        seeds, ids = self._seeds(rays, labels, values)
        strokes, outside = level.covered(seeds, ids), None if box is None else _outside(scene, box)
        if outside is not None:
            strokes = level.boxed(strokes, outside)
        of_point = cut_regions(level, strokes, span(progress, 0.6, 0.85)).take(level.of_point)
        _share_regions(scene, level, seeds, ids, of_point)
        if outside is not None:
            of_point[outside] = len(values)
        of_point[seeds] = ids
        shown, of_point = scene.shown(), of_point.clip(max=len(values))
        scribbled = np.flatnonzero(np.isin(shown, seeds, kind="table"))
        centre = sharpen(scene, of_point.take(shown), scribbled, use_depth, span(progress, 0.85, 1))
        values = np.pad(values, (0, 1))
        carried = carry_labels(scene, values.take(centre), field.centre, values.take(of_point))
        drawn = {view: (pixels, labels[part]) for view, part, pixels in split_by_view(rays, field)}

        def with_strokes(row: int, col: int) -> np.ndarray:
            result = carried.view(row, col)
            if box is not None and (row, col) == tuple(box[:2]):
                within, result = result[box[2] : box[4], box[3] : box[5]], np.zeros_like(result)
                result[box[2] : box[4], box[3] : box[5]] = within
            if (row, col) in drawn:
                result = result.copy()
                result.put(*drawn[row, col])
            return result

        report(progress, STAGE, 1.0)
        return PerView(field.shape, values.dtype, with_strokes)

    def _seeds(
        self, rays: np.ndarray, labels: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of a point and a label from 0 that it was scribbled with, once."""
        keys = np.empty(0, np.int64)
        for view, part, pixels in split_by_view(rays, self.field):
            shown = self.scene.shown(view).take(pixels).astype(np.int64)
            keys = np.sort(np.concatenate([keys, shown * len(values) + values.searchsorted(labels[part])]))
            keys = keys[np.diff(keys, prepend=-1) > 0]
        return np.divmod(keys, len(values))

    def _level(self, use_depth: bool, progress: Progress) -> Level:
        if self._hierarchy is None:
            self._hierarchy = segment(self.field, self.scene, progress=span(progress, 0, 0.8))
        if use_depth not in self._levels:
            graph = bundle_graph(self.scene if use_depth else _outlined_by_colour(self.scene))
            graph.points["d"] *= use_depth
            graph.points["confidence"] *= use_depth
            report(progress, STAGE, 0.9)
            self._levels[use_depth] = Level(graph, self._hierarchy)
        return self._levels[use_depth]


def _outlined_by_colour(scene: Scene) -> Scene:
    """With the outlines that the centre's picture shows by itself."""
    centre = scene.field.centre
    alone = build_scene(scene.field.picture(*centre)[None, None])
    return dataclasses.replace(scene, outlined={centre: alone.outlined[0, 0]})


def _outside(scene: Scene, box: Sequence[int]) -> np.ndarray:
    """The mask of the points that lie outside a box, as its view would see them with nothing in the way."""
    row, col, top, left, bottom, right = box
    y, x = project(
        scene.field.cameras.poses()[row, col], scene.points.y, scene.points.x, scene.points.disparity
    )
    return (y < top - 0.5) | (y >= bottom - 0.5) | (x < left - 0.5) | (x >= right - 0.5)


def _share_regions(
    scene: Scene, level: Level, seeds: np.ndarray, ids: np.ndarray, of_point: np.ndarray
) -> None:
    """In a region with strokes of several labels, give each point that of the nearest and likest."""
    shared = np.count_nonzero(level.covered(seeds, ids), axis=0) > 1
    if not shared.any():
        return

    def where(chosen: np.ndarray) -> np.ndarray:
        points = scene.points.take(chosen)
        apart = level.of_point.take(chosen) * 1e6
        return np.column_stack([apart, points.y, points.x, points.colour / _GREY_LEVELS])

    asked, among = np.flatnonzero(shared.take(level.of_point)), shared.take(level.of_point.take(seeds))
    of_point[asked] = ids[among].take(scipy.spatial.KDTree(where(seeds[among])).query(where(asked))[1])


def label_values(labels: np.ndarray) -> np.ndarray:
    """The different labels of some scribbles, if they can be solved for."""
    values = np.unique(labels)
    if not len(values):
        raise InputError(
            "There are no scribbles: every pixel is 0. Draw on each object and on the background."
        )
    if len(values) > MAX_LABELS:
        raise LimitError(
            f"The scribbles have {len(values):,} different labels; the limit is {MAX_LABELS:,}. "
            "To carry a full labelling to all views, propagate it."
        )
    return values
