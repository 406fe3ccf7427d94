"""A light field with near and far the other way round, where the reader could not tell them apart."""

from typing import Any

import numpy as np

from lfseg.core.notes import Note
from lfseg.lightfield import LightField
from lfseg.source import ViewOrder

_REVERSED = ViewOrder(flip_rows=True, flip_cols=True)


def may_be_swapped(field: LightField) -> bool:
    """Whether near and far are in doubt, or were until they were swapped."""
    return any(map(is_about_nearness, field.notes))


def is_about_nearness(note: Note) -> bool:
    """Whether a note offers the order of views that swaps near and far."""
    return note.kind in ("doubt", "guessed") and note.option == "order" and bool(note.value)


def reversed_field(field: LightField) -> LightField:
    """The same pictures, with both axes of the grid reversed."""
    rows, cols = field.grid

    def turned(array: Any) -> Any:
        if array is not None and array.ndim > 2:
            return _REVERSED.apply(array)
        return array if rows * cols % 2 else None  # the centre of an even grid is now another view

    arrays = {
        name: turned(getattr(field, name)) for name in ("views", "weights", "true_disparity", "true_labels")
    }
    facts = {name: getattr(field, name) for name in ("depth_scale", "focal_length", "name")}
    missing = np.argwhere(field.missing[::-1, ::-1]).tolist()
    return field.derived(
        **arrays, **facts, missing=missing, source=field.source.swapped(), metadata=field.own_metadata
    )
