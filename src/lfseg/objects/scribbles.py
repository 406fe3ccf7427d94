"""Objects in all views from a few scribbles, after Hog, Sabater and Guillemot (2016)."""

import numpy as np

from lfseg.core.errors import InputError, LimitError
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report, span
from lfseg.depth import Bundles, find_bundles
from lfseg.hierarchy import Hierarchy, segment
from lfseg.lightfield import LightField, as_field
from lfseg.objects.cuts import Seeds, cut_band, cut_regions
from lfseg.objects.energy import Energy
from lfseg.objects.free_rays import label_rays
from lfseg.objects.marks import sparse_scribbles
from lfseg.objects.propagate import label_points
from lfseg.objects.sight import index_of, split_by_view

MAX_LABELS = 1000
_REGIONS = 3000
_LEAST_REGION = 16  # bundles, on average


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
        Whole numbers, with 0 where there is no stroke: ``(H, W)`` for the centre view, or 4D for strokes in any
        views or EPIs. Scribble on each object and on the background. With one label alone, the background is
        inferred, and comes out as 0.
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
    _label_values(labels)
    bundles = find_bundles(field, disparity, span(progress, 0, 0.45))
    return Scribbler(field, bundles).solve(rays, labels, use_depth, span(progress, 0.45, 1))


class Scribbler:
    """Solves for scribbles again and again, keeping what does not depend on them.

    Without a `hierarchy` over the same bundles, the first call computes one.
    """

    def __init__(self, field: LightField, bundles: Bundles, hierarchy: Hierarchy | None = None) -> None:
        self.field = field
        self.bundles = bundles
        self._hierarchy = hierarchy if hierarchy and len(hierarchy.leaves) == len(bundles) else None
        self._energies: dict[bool, Energy] = {}

    def solve(
        self, rays: np.ndarray, labels: np.ndarray, use_depth: bool = True, progress: Progress = None
    ) -> PerView:
        """The lazy 4D labels, for scribbles given as sorted flat `rays` and their `labels`, none of them 0."""
        field, bundles = self.field, self.bundles
        rays, labels = np.array(rays, np.int64), np.array(labels)
        values = _label_values(labels)
        energy = self._energy(bool(use_depth), span(progress, 0, 0.6))
        shown = [index_of(bundles, view).take(pixels) for view, _, pixels in split_by_view(rays, field)]
        seeds = Seeds(np.concatenate(shown), values.searchsorted(labels))
        of_region, models = cut_regions(energy, seeds, len(values), span(progress, 0.6, 0.75))
        of_bundle = cut_band(energy, seeds, of_region, models, span(progress, 0.75, 0.9))
        centre = of_bundle[: field.size[0] * field.size[1]].reshape(field.size)
        labelling = label_points(field, bundles, field.centre, centre, of_bundle)
        report(progress, "Cutting", 1.0)
        return label_rays(field, bundles, field.centre, labelling, np.pad(values, (0, 1)), (rays, labels))

    def _energy(self, use_depth: bool, progress: Progress) -> Energy:
        if self._hierarchy is None:
            self._hierarchy = segment(self.field, self.bundles.disparity, progress=progress)
        if use_depth not in self._energies:
            level = min(_REGIONS, len(self.bundles) // _LEAST_REGION + 1)
            of_bundle = self._hierarchy.table(level) - 1
            self._energies[use_depth] = Energy.of(self.field, self.bundles, of_bundle, use_depth)
        return self._energies[use_depth]


def _label_values(labels: np.ndarray) -> np.ndarray:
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
