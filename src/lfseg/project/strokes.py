"""From a user's strokes, masks and label images to changes of the stored labels."""

import math
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.edits.catalogue import check_labels
from lfseg.edits.runs import Runs
from lfseg.edits.store import Labels
from lfseg.labelling.carry import carrier
from lfseg.lightfield import LightField
from lfseg.scene import Scene


def checked_rays(field: LightField, rays: Any) -> np.ndarray:
    """A user's flat ray indices, sorted and distinct."""
    rays = np.asarray(rays)
    if rays.ndim != 1 or (len(rays) and rays.dtype.kind not in "iu"):
        raise InputError(f"Flat rays are a list of whole numbers, not {rays.dtype} of shape {rays.shape}.")
    rays = rays.astype(np.int64, copy=False)
    rays = rays if (rays[1:] > rays[:-1]).all() else np.unique(rays)
    if len(rays) and not 0 <= rays[0] <= rays[-1] < math.prod(field.shape):
        raise InputError(
            f"Flat rays {rays[0]} to {rays[-1]} are not all inside the light field {field.shape}."
        )
    return rays


def as_layer(field: LightField, labels: Array, view: Any, what: str, progress: Progress = None) -> Labels:
    """A copy of a user's labels, which are 4D or those of `view`."""
    labels, (row, col) = field.check_rays(labels, what), field.check_view(view)
    if labels.ndim == 2:
        return Labels.from_runs(
            field.shape, {row * field.grid[1] + col: Runs.of_view(check_labels(labels, what))}
        )
    runs = thread_map(
        lambda each: Runs.of_view(check_labels(view_of(labels, *each), what)),
        np.ndindex(field.grid),
        progress,
        "Reading labels",
    )
    return Labels.from_runs(field.shape, dict(enumerate(runs)))


def stroked(labels: Labels, rays: np.ndarray, label: int, field: LightField, scene: Scene | None) -> Labels:
    """With a label on some rays, and, given a `scene`, on those that show the same points."""
    if scene is None:
        return labels.painted(rays, label)
    pixels_in, size = carrier(scene, rays), labels.view_size
    return labels.patched(lambda view: Runs.of_pixels(pixels_in(view), label, size))


def spread(labels: Labels, earlier: Labels, field: LightField, scene: Scene) -> Labels:
    """With what has changed since `earlier` carried to all views."""
    rays, values = labels.changes_from(earlier)
    for label in np.unique(values).tolist():
        labels = stroked(labels, rays[values == label], label, field, scene)
    return labels.painted(rays, values)  # where two labels meet, what was drawn outranks what was carried


def filled(labels: Labels, preview: Array, numbers: list[int]) -> Labels:
    """With some labels of a preview on the rays that have none."""
    cols = labels.shape[1]
    return labels.patched(
        lambda view: Runs.of_view(view_of(preview, *divmod(view, cols))),
        lambda old, new: np.where((old == 0) & np.isin(new, numbers), new, old),
    )
