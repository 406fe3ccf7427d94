"""A user's labels and scribbles, checked and made sparse."""

import numpy as np

from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, View


def sparse_scribbles(
    field: LightField, scribbles: Array, view: View | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted flat rays that are not 0 in ``(H, W)`` or 4D scribbles, and their labels.

    ``(H, W)`` is for `view`, or else the centre.
    """
    scribbles = field.check_rays(scribbles, "scribbles")
    rays, labels = [], []
    for row, col in np.ndindex(field.grid) if scribbles.ndim == 4 else [view or field.centre]:
        marks = whole_labels(view_of(scribbles, row, col) if scribbles.ndim == 4 else scribbles, "scribbles")
        pixels = np.flatnonzero(marks).astype(np.int64)
        rays.append(pixels + (row * field.grid[1] + col) * marks.size)
        labels.append(marks.take(pixels))
    return np.concatenate(rays), np.concatenate(labels)
