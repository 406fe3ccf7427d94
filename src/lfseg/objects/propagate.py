"""Carry the labels of one view to all views."""

from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import bands, thread_map
from lfseg.depth import Bundles, Points, find_bundles
from lfseg.lightfield import LightField, View, as_field
from lfseg.objects.free_rays import Labelling, label_rays
from lfseg.objects.marks import whole_labels
from lfseg.objects.outline import Outline
from lfseg.objects.sight import UNSEEN, edge_step, index_of, sightings

_STAGE = "Carrying labels"
_BAND = 8192  # points
_WAYS = 12  # in each ring of pixels that is asked about a hidden point
_RING_GROWTH = 1.5
_ENOUGH = 4.0  # pixels' worth of votes, after which no wider ring is asked
_ALIKE = 40.0  # grey levels summed over the channels, at which a vote counts half


def propagate_labels(
    field: LightField | Array,
    labels: Array,
    disparity: Array | None = None,
    *,
    view: Any = None,
    progress: Progress = None,
) -> PerView:
    """Carry the labels of one view to all views.

    A label hides those behind it. What the labelled view cannot see takes the label of the surface that it
    continues. 0 is carried like any other label, and the labelled view is left as it is.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    labels
        ``(H, W)`` whole numbers, or a mask.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    view
        The ``(row, col)`` that was labelled; the centre by default.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    array
        Lazy ``(rows, cols, H, W)``, in the values of `labels`.
    """
    field = as_field(field)
    view = field.check_view(view)
    if tuple(np.shape(labels)) != field.size:
        raise InputError(f"The labels must have the shape of one view, {field.size}, not {np.shape(labels)}.")
    labels = whole_labels(labels, "labels")
    values = np.unique(labels)
    bundles = find_bundles(field, disparity, span(progress, 0, 0.8))
    ids = values.searchsorted(labels).astype(np.int32, order="C")
    labelling = label_points(field, bundles, view, ids, progress=span(progress, 0.8, 1))
    report(progress, _STAGE, 1.0)
    return label_rays(field, bundles, view, labelling, values)


def label_points(
    field: LightField,
    bundles: Bundles,
    view: View,
    labels: np.ndarray,
    unseen_labels: np.ndarray | None = None,
    progress: Progress = None,
) -> Labelling:
    """Label each point as the pixel of `view` that shows it.

    The rest have their entry in `unseen_labels` if that is given, and else the label of their surface.
    """
    points, step = bundles.points, edge_step(field, bundles)
    index = index_of(bundles, view)
    outline = Outline.of(labels, points.disparity.take(index))
    pixels = sightings(bundles, field, view)
    labelling = Labelling(outline, labels.take(pixels), outline.disparity.take(pixels), step)
    unseen = np.flatnonzero(pixels == UNSEEN)
    labelling.disparity[unseen] = points.disparity[unseen]
    if unseen_labels is not None:
        labelling.labels[unseen] = unseen_labels[unseen]
        return labelling

    rings = _rings(max(field.size))
    camera = np.concatenate([field.positions[view], field.offsets[view]])

    def ask(band: tuple[int, int]) -> None:
        votes, voted = np.zeros(kinds), np.empty(rings.size, np.int32)
        _ask_surfaces(points, index, camera, rings, unseen[slice(*band)], votes, voted, labelling)

    kinds = int(labels.max()) + 1
    thread_map(ask, bands(len(unseen), _BAND), progress, _STAGE)
    return labelling


def _rings(reach: int) -> np.ndarray:
    """``(rings, _WAYS, 2)`` steps from a pixel, in rings that widen until they pass `reach`."""
    ring = np.arange(np.log(reach) / np.log(_RING_GROWTH) + 1)[:, None]
    steps = _RING_GROWTH**ring * np.exp(2j * np.pi * (np.arange(_WAYS) + ring / 2) / _WAYS)
    return np.stack([steps.imag, steps.real], axis=-1).round().astype(np.int32)


@bare_kernel
def _ask_surfaces(
    points: Points,
    index: np.ndarray,
    camera: np.ndarray,
    rings: np.ndarray,
    unseen: np.ndarray,
    votes: np.ndarray,
    voted: np.ndarray,
    labelling: Labelling,
) -> None:
    """Let the pixels about where each unseen point would lie vote on its label, nearest first."""
    outline = labelling.outline
    height, width = index.shape
    for point in unseen:
        disparity = points.disparity[point]
        y = int(min(max(points.y[point] - disparity * camera[0] + camera[2] + 0.5, 0), height - 1))
        x = int(min(max(points.x[point] - disparity * camera[1] + camera[3] + 0.5, 0), width - 1))
        count, total, best = 0, 0.0, outline.labels[y, x]
        for ring in range(len(rings)):
            for way in range(_WAYS):
                row, col = y + rings[ring, way, 0], x + rings[ring, way, 1]
                if 0 <= row < height and 0 <= col < width:
                    gap = (outline.disparity[row, col] - disparity) / labelling.step
                    weight = _likeness(points, point, index[row, col]) / (1 + gap * gap) ** 2
                    total += weight
                    label = voted[count] = outline.labels[row, col]
                    count += 1
                    votes[label] += weight / (1 + ring) ** 2
                    best = label if votes[label] > votes[best] else best
            if total > _ENOUGH:
                break
        labelling.labels[point] = best
        for vote in range(count):
            votes[voted[vote]] = 0


@inline
def _likeness(points: Points, point: int, other: int) -> float:
    distance = 0
    for channel in range(3):
        distance += abs(int(points.colour[point, channel]) - int(points.colour[other, channel]))
    return 1 / (1 + distance / _ALIKE)
