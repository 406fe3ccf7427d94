"""A user's labels and scribbles, checked and made sparse."""

import numpy as np

from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, View

_LEAST, _MOST = 1.1, 16  # times smaller; a copy that is hardly smaller was more likely cropped
_SHORTEST = 16  # pixels


def is_smaller_copy(shape: tuple[int, ...], size: tuple[int, ...]) -> bool:
    """Whether a map has the proportions of a view of `size`, but for rounding, and fewer pixels."""
    if len(shape) != 2 or min(shape) < _SHORTEST:
        return False
    return _LEAST <= size[0] / shape[0] <= _MOST and abs(shape[0] * size[1] - shape[1] * size[0]) < max(size)


def stretched(ids: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Each pixel takes the label with the most bilinear weight, so that outlines have no stairs."""
    sides = []
    for small, full in zip(ids.shape, size, strict=True):
        at = ((np.arange(full) + 0.5) * small / full - 0.5).clip(0, small - 1).astype(np.float32)
        sides.append([(np.floor(at).astype(int), 1 - at % 1), (np.ceil(at).astype(int), at % 1)])
    corners = [(ids[np.ix_(y, x)], np.outer(down, across)) for y, down in sides[0] for x, across in sides[1]]
    votes = [sum(weight * (other == own) for other, weight in corners) for own, _ in corners]
    return np.choose(np.argmax(np.array(votes), axis=0), [own for own, _ in corners])


def at_full_size(field: LightField, scribbles: Array) -> Array:
    """A user's scribbles, ``(H, W)`` or 4D. Those drawn on a smaller copy of a view are stretched."""
    if is_smaller_copy(np.shape(scribbles), field.size):
        return stretched(np.asarray(scribbles), field.size)
    return field.check_rays(scribbles, "scribbles")


def sparse_scribbles(
    field: LightField, scribbles: Array, view: View | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted flat rays that are not 0 in ``(H, W)`` or 4D scribbles, and their labels.

    ``(H, W)`` is for `view`, or else the centre.
    """
    scribbles = at_full_size(field, scribbles)
    rays, labels = [], []
    for row, col in np.ndindex(field.grid) if scribbles.ndim == 4 else [view or field.centre]:
        marks = whole_labels(view_of(scribbles, row, col) if scribbles.ndim == 4 else scribbles, "scribbles")
        pixels = np.flatnonzero(marks).astype(np.int64)
        rays.append(pixels + (row * field.grid[1] + col) * marks.size)
        labels.append(marks.take(pixels))
    return np.concatenate(rays), np.concatenate(labels)
