"""A user's labels and scribbles, checked and made sparse."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, View


def whole_labels(labels: Array, what: str) -> np.ndarray:
    """Labels as integers of their own type. A mask becomes uint8, and whole floats int32 or int64."""
    labels = np.asarray(labels)
    if labels.dtype.kind in "iub":
        return labels.astype(np.uint8 if labels.dtype == bool else labels.dtype.newbyteorder("="), copy=False)
    if (
        labels.dtype.kind != "f"
        or not ((np.abs(labels, dtype=float) < 2.0**63) & (labels == labels.round())).all()
    ):
        raise InputError(f"The {what} must be whole numbers, and these {labels.dtype} values are not.")
    return labels.astype(np.int32 if float(np.abs(labels).max(initial=0)) < 2**31 else np.int64)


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
