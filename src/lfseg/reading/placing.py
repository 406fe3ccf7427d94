"""Whether a map that comes in lies on the user's files or on the light field's own arrays.

The two may have one shape, and then only the map's edges show it: they lie on those of the right pictures.
"""

from typing import Any

import numpy as np

from lfseg.core.lazy import Array, gathered, view_of
from lfseg.lightfield import LightField
from lfseg.reading.mapping import MapKind, from_files, in_own_order, on_own_pixels

_COMPARED = 8  # views
_MAJORITY = 0.75
_BETTER = 0.25  # by how much the less likely reading must fit one view better; several share it
_ON_EDGES = 1.25  # times a picture's mean contrast; strokes, which follow no edges, stay near 1


def placed(values: Array, field: LightField, kind: MapKind, view: Any, on_files: bool) -> Array:
    """A map on the rays of `field`. Unless its edges show otherwise, `on_files` says how it lies."""
    source, view = field.source, field.check_view(view)
    orders = [values]
    if values.ndim == 4:
        orders = [in_own_order(values, field)]
        if any(source.order) and (own := _window(values, field)) is not None:
            orders.insert(on_files, own)
    readings = []
    for ordered in orders:
        ways = [on_own_pixels(ordered, field, kind, view)]
        if source.warps and ordered.shape[-2:] == field.size:
            ways.insert(on_files, ordered)
        readings += ways
    readings = [each for each in readings if each.shape in (field.shape, field.size)]
    if len(readings) < 2:
        return readings[0] if readings else from_files(values, field, kind, view)
    views = _outermost(field) if values.ndim == 4 else [view]
    fits = np.array([_fits(readings, field, at) for at in views])
    best = int(fits.sum(0).argmax())
    fits = fits[(fits[:, best] != fits[:, 0]) | (fits[:, 0] == 0)]  # without the views that stay as they are
    wins = fits[:, best] > np.maximum((1 + _BETTER / len(views)) * fits[:, 0], _ON_EDGES)
    return readings[best if wins.sum() > _MAJORITY * len(wins) else 0]


def _window(values: Array, field: LightField) -> Array | None:
    """The views that were read, of a map in lfseg's order. None if it has another grid."""
    source = field.source
    if values.shape[:2] == field.grid:
        return values
    whole = source.order.sources(source.grid)
    return (
        gathered(values, whole.argsort(axis=None)[source.places]) if values.shape[:2] == whole.shape else None
    )


def _outermost(field: LightField) -> list[tuple[int, int]]:
    views = np.argwhere(~field.missing)
    farthest = np.argsort(-np.abs(views - field.centre).sum(1), kind="stable")[:_COMPARED]
    return [(row, col) for row, col in views[farthest].tolist()]


def _fits(readings: list[Array], field: LightField, view: tuple[int, int]) -> list[float]:
    """For each map the picture's contrast along its edges, over the mean. A label's number does not count."""
    contrast, fits = _steps(field.picture(*view)).sum(axis=2), []
    for each in readings:
        steps = _steps(view_of(each, *view) if each.ndim == 4 else np.asarray(each))
        edges = np.square(steps, dtype=float) if each.dtype.kind == "f" else steps > 0  # jumps, not slopes
        fits.append(float((edges * contrast).sum() / (edges.sum() * contrast.mean() or 1)))
    return fits


def _steps(image: np.ndarray) -> np.ndarray:
    image = image.astype(np.float32)
    with np.errstate(invalid="ignore"):
        steps = np.abs(image[1:, :-1] - image[:-1, :-1]) + np.abs(image[:-1, 1:] - image[:-1, :-1])
    return np.nan_to_num(steps, posinf=0)
