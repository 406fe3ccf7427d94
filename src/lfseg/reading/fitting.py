"""Carry maps between the input as stored, and a light field that was reordered or cut as it was read."""

from itertools import product, starmap
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, View
from lfseg.reading.formats.base import gathered
from lfseg.reading.inference.view_order import ViewOrder
from lfseg.reading.part import Part, whole_numbers

_COMPARED_VIEWS = 16
_CLEAR_MAJORITY = 0.75
_ON_EDGES = 1.25  # times a picture's mean contrast; strokes, which follow no edges, stay near 1


def in_input_order(array: Array, field: LightField) -> Array:
    """An array over the rays of `field`, with its views back in the order of the file that was read."""
    if len(array.shape) < 4 or not any(_order(field)):
        return array
    if tuple(array.shape[:2]) != field.grid:
        raise InputError(
            f"The array has a grid of {tuple(array.shape[:2])}, but the light field {field.grid}."
        )
    return gathered(array, _from_input(field))


def order_from_input(field: LightField) -> ViewOrder:
    """What undoes `in_input_order`. The middle of a snake may run another way than the whole does."""
    if not any(order := _order(field)):
        return order
    ranks = _sources(field).argsort(axis=None).argsort().reshape(field.grid)
    others = starmap(ViewOrder, product((False, True), repeat=len(order)))
    fitting = (each for each in (order, *others) if each.transpose == order.transpose)
    return next((each for each in fitting if np.array_equal(each.sources(_stored_grid(field)), ranks)), order)


def view_from_input(field: LightField, view: Any = None) -> View:
    """The place in `field` of a view that is named by its place in the input; by default its centre."""
    if not any(_order(field)):
        return field.check_view(view)
    places = _from_input(field)
    rows, cols = places.shape
    row, col = (
        (rows // 2, cols // 2) if view is None else whole_numbers(view, 2, "view is (row, col)", least=0)
    )
    if row >= rows or col >= cols:
        raise InputError(f"View ({row}, {col}) is outside the input's {rows}x{cols} grid.")
    row, col = divmod(int(places[row, col]), field.grid[1])
    return field.centre if view is None and field.missing[row, col] else (row, col)


def part_for(field: LightField | None, size: tuple[int, ...]) -> Part | None:
    """The part of the input that `field` is, if a map of this ``(H, W)`` still covers the whole of it."""
    if field is None or "part" not in field.metadata or list(size) != field.metadata["input_shape"][2:]:
        return None
    return Part.of(field.metadata["input_shape"], **field.metadata["part"])


def fitted(values: Array, field: LightField | None, what: str, stored_order: bool) -> Array:
    """``(H, W)`` or 4D labels or disparity for the rays of `field`. What cannot fit is left as it is.

    Where the shape and the edges do not show the order of the views, `stored_order` says it is the input's.
    """
    if field is None or "part" not in field.metadata:
        return values
    ours = theirs = None
    if part := part_for(field, values.shape[-2:]):
        cut = part.of_labels if what == "labels" else part.of_disparity
        if len(values.shape) == 2 or list(values.shape) == field.metadata["input_shape"]:
            ours = cut(values)
        if len(values.shape) == 4 and list(values.shape[:2]) == field.metadata["stored_grid"]:
            theirs = cut(_order(field).apply(values))
    if ours is None and theirs is None:
        ours = values if values.shape == field.shape else None
        if values.shape == (*_stored_grid(field), *field.size):
            theirs = gathered(values, order_from_input(field).sources(_stored_grid(field)))
    if ours is None or theirs is None or not any(_order(field)):
        return next(each for each in (ours, theirs, values) if each is not None)
    likelier, other = (theirs, ours) if stored_order else (ours, theirs)
    return other if _fits_better(other, likelier, field) else likelier


def _order(field: LightField) -> ViewOrder:
    return ViewOrder.parse(field.metadata.get("order", ViewOrder()))


def _sources(field: LightField) -> np.ndarray:
    """The place of each view in the input, counted in row order."""
    part = Part.of(field.metadata["input_shape"], field.metadata["part"]["central"])
    return _order(field).sources(tuple(field.metadata["stored_grid"]))[part.box[:2]]


def _from_input(field: LightField) -> np.ndarray:
    """For each place in the input's grid, that of its view in `field`, counted in row order."""
    grid = _stored_grid(field)
    return order_from_input(field).sources(grid).argsort(axis=None).reshape(grid)


def _stored_grid(field: LightField) -> tuple[int, ...]:
    return field.grid[:: -1 if _order(field).transpose else 1]


def _fits_better(one: Array, other: Array, field: LightField) -> bool:
    """Whether the edges of `one` lie on stronger edges of the picture, in most of the views that moved."""
    sources = _sources(field)
    places = np.argwhere(sources != np.sort(sources, axis=None).reshape(field.grid))
    farthest_first = np.argsort(-np.abs(places - field.centre).sum(axis=1), kind="stable")
    wins = []
    for row, col in places[farthest_first[:_COMPARED_VIEWS]].tolist():
        contrast = _steps(field.picture(row, col).astype(np.float32)).sum(axis=2)
        fits = [_fit(view_of(each, row, col), contrast) for each in (one, other)]
        wins.append(fits[0] > max(fits[1], _ON_EDGES * contrast.mean()))
    return bool(wins and np.mean(wins) >= _CLEAR_MAJORITY)


def _fit(values: np.ndarray, contrast: np.ndarray) -> float:
    """The picture's mean contrast along a map's edges. The number of a label is no measure of an edge."""
    steps = np.nan_to_num(_steps(values.astype(np.float64)), posinf=0)
    edges = steps if values.dtype.kind == "f" else steps > 0
    return float((edges * contrast).sum() / edges.sum()) if edges.any() else 0.0


def _steps(image: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.abs(image[1:, :-1] - image[:-1, :-1]) + np.abs(image[:-1, 1:] - image[:-1, :-1])
