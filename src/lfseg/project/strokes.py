"""From a user's strokes, masks and label images to changes of the stored labels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.edits.catalogue import check_labels
from lfseg.edits.runs import Runs
from lfseg.edits.store import Labels
from lfseg.labelling.strokes import stroke_carrier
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
    pixels_in, size = stroke_carrier(scene, rays), labels.view_size
    return labels.patched(lambda view: Runs.of_pixels(pixels_in(view), label, size))


def spread(labels: Labels, earlier: Labels, field: LightField, scene: Scene) -> Labels:
    """With what has changed since `earlier` carried to all views."""
    rays, values = labels.changes_from(earlier)
    for label in np.unique(values).tolist():
        labels = stroked(labels, rays[values == label], label, field, scene)
    return labels.painted(rays, values)  # where two labels meet, what was drawn outranks what was carried


def kept(
    objects: Labels,
    scribbles: Labels,
    preview: Array,
    numbers: list[int],
    marked: Callable[[np.ndarray], Array],
) -> Labels:
    """The objects with the labels `numbers` of a preview. Its other labels stand for no object.

    A label takes rays from an object only if it was scribbled on that object. ``marked(rays)`` is not 0 on
    the things that some strokes lie on.
    """
    rays, labels = scribbles.rays()
    under = objects.at(rays)
    corrects = (under != 0) & (under != labels)
    # The background wins the whole of an object that has no stroke of its own, so it takes what it marks.
    unopposed = corrects & ~np.isin(labels, numbers) & ~np.isin(under, labels)
    corrections = np.unique(_paired(under, labels)[corrects & ~unopposed])

    def rule(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.where(
            (old == 0) | np.isin(_paired(old, new), corrections), new * np.isin(new, numbers), old
        )

    objects = objects.combined(preview, rule)
    if not unopposed.any():
        return objects
    trimmed = np.unique(under[unopposed])
    return objects.combined(
        marked(rays[unopposed]), lambda old, new: old * ((new == 0) | ~np.isin(old, trimmed))
    )


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) << 32 | second
