"""Objects in all views from a few scribbles, after Hog, Sabater and Guillemot (2016)."""

import numpy as np

from lfseg.core.errors import InputError, LimitError
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report, span
from lfseg.edits.marks import sparse_scribbles
from lfseg.hierarchy import Hierarchy, segment
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.coarse.first_cut import Seeds, cut_regions
from lfseg.labelling.coarse.level import Regions
from lfseg.labelling.cuts.band import cut_band
from lfseg.labelling.cuts.energy import Energy, weigh_bundles
from lfseg.labelling.cuts.expansion import STAGE, groups
from lfseg.labelling.outlines.sharpen import sharpen
from lfseg.lightfield import LightField, as_field
from lfseg.scene import Scene, build_scene
from lfseg.scene.visibility import split_by_view

MAX_LABELS = 1000
_HOPS = 3  # edges from a boundary between regions within which bundles are cut one by one
_REGIONS = 3000
_LEAST_IN_REGION, _MOST_IN_REGION = 16, 200  # bundles, on average


def segment_scribbles(
    field: LightField | Array,
    scribbles: Array,
    disparity: Array | None = None,
    *,
    use_depth: bool = True,
    progress: Progress = None,
) -> PerView:
    """Give every ray one of the labels that were scribbled.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    scribbles
        Whole numbers, with 0 where there is no stroke: ``(H, W)`` for the centre view, or 4D for strokes in
        any views or EPIs. Scribble on each object and on the background. With one label alone, the
        background is inferred, and comes out as 0.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    use_depth
        Whether depth enters the energy. It ties the views together either way.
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
    scene = build_scene(field, disparity, span(progress, 0, 0.45))
    return Scribbler(scene).solve(rays, labels, use_depth, span(progress, 0.45, 1))


class Scribbler:
    """Solves for scribbles again and again, keeping what does not depend on them.

    Without a `hierarchy` over the same bundles, the first call computes one.
    """

    def __init__(self, scene: Scene, hierarchy: Hierarchy | None = None) -> None:
        self.field = scene.field
        self.scene = scene
        self._hierarchy = hierarchy if hierarchy and len(hierarchy.leaves) == len(scene) else None
        self._energies: dict[bool, tuple[Energy, Regions]] = {}

    def solve(
        self, rays: np.ndarray, labels: np.ndarray, use_depth: bool = True, progress: Progress = None
    ) -> PerView:
        """The lazy 4D labels, for scribbles as sorted flat `rays` and their `labels`, which are not 0."""
        field, scene = self.field, self.scene
        rays, labels = np.array(rays, np.int64), np.array(labels)
        values = label_values(labels)
        energy, regions = self._energy(bool(use_depth), span(progress, 0, 0.6))
        seeds = self._seeds(rays, labels, values)
        of_bundle = _cut_bundles(energy, regions, seeds, span(progress, 0.6, 0.85))
        shown = scene.shown()
        scribbled = np.flatnonzero(np.isin(shown, seeds.bundles, kind="table"))
        centre = sharpen(scene, of_bundle.take(shown), scribbled, use_depth, span(progress, 0.85, 1))
        values = np.pad(values, (0, 1))
        carried = carry_labels(scene, values.take(centre), field.centre, values.take(of_bundle))
        strokes = {view: (pixels, labels[part]) for view, part, pixels in split_by_view(rays, field)}

        def with_strokes(row: int, col: int) -> np.ndarray:
            result = carried.view(row, col)
            if (row, col) in strokes:
                result = result.copy()
                result.put(*strokes[row, col])
            return result

        report(progress, STAGE, 1.0)
        return PerView(field.shape, values.dtype, with_strokes)

    def _seeds(self, rays: np.ndarray, labels: np.ndarray, values: np.ndarray) -> Seeds:
        """Each pair of a bundle and a label that it was scribbled with, once."""
        keys = np.empty(0, np.int64)
        for view, part, pixels in split_by_view(rays, self.field):
            shown = self.scene.shown(view).take(pixels).astype(np.int64)
            keys = np.sort(np.concatenate([keys, shown * len(values) + values.searchsorted(labels[part])]))
            keys = keys[np.diff(keys, prepend=-1) > 0]
        return Seeds(*np.divmod(keys, len(values)))

    def _energy(self, use_depth: bool, progress: Progress) -> tuple[Energy, Regions]:
        if self._hierarchy is None:
            self._hierarchy = segment(self.field, self.scene, progress=span(progress, 0, 0.7))
        if use_depth not in self._energies:
            energy, edges = weigh_bundles(self.scene, use_depth)
            report(progress, STAGE, 0.8)
            count = len(self.scene)
            level = int(np.clip(_REGIONS, count // _MOST_IN_REGION, count // _LEAST_IN_REGION + 1))
            regions = Regions.of(energy, edges, self._hierarchy.table(level) - 1, span(progress, 0.8, 1))
            self._energies[use_depth] = energy, regions
        return self._energies[use_depth]


def _cut_bundles(energy: Energy, regions: Regions, seeds: Seeds, progress: Progress) -> np.ndarray:
    """A label for each bundle: first its region's, and then its own in a band about the boundaries."""
    of_region, models = cut_regions(energy.features, regions, seeds, span(progress, 0, 0.5))
    labels = of_region.take(regions.of_bundle)
    # A region that holds strokes of several labels is open to each of them throughout.
    overruled = np.flatnonzero(labels[seeds.bundles] != seeds.labels)
    shared = {
        label: regions.sharing_with(seeds.bundles[overruled[group]])
        for label, group in groups(seeds.labels[overruled])
    }
    labels[seeds.bundles] = seeds.labels
    free = np.ones(len(labels), bool)
    free[seeds.bundles] = False
    # A bundle with strokes of two labels is bound by neither. Its scribbled rays keep theirs, as free rays.
    free[seeds.bundles[labels[seeds.bundles] != seeds.labels]] = True

    def costs(label: int, nodes: np.ndarray) -> np.ndarray:
        return models[label].costs(energy.features.of(nodes))

    return cut_band(energy.graph, labels, free, _HOPS, costs, shared, span(progress, 0.5, 1))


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
