"""A light field with near and far the other way round, where the reader could not tell them apart."""

from typing import Any

import numpy as np

from lfseg.core.notes import Note
from lfseg.lightfield import LightField
from lfseg.reading.inference.view_order import ViewOrder

_REVERSED = ViewOrder(flip_rows=True, flip_cols=True)


def may_be_swapped(field: LightField) -> bool:
    """Whether near and far are in doubt, or were until they were swapped."""
    return any(map(is_about_nearness, field.notes))


def is_about_nearness(note: Note) -> bool:
    """Whether a note offers the order of views that swaps near and far."""
    return note.kind in ("doubt", "guessed") and note.option == "order" and bool(note.value)


def reversed_field(field: LightField) -> LightField:
    """The same pictures, with both axes of the grid reversed."""
    (rows, cols), old = field.grid, ViewOrder.parse(field.metadata.get("order", ViewOrder()))
    order = old._replace(flip_rows=old.flip_rows ^ (rows > 1), flip_cols=old.flip_cols ^ (cols > 1))
    notes = [note for note in field.notes if note.option != "order"]
    notes.append(Note("guessed", "Near and far were chosen in the viewer.", "order", str(old)))
    if any(order):
        notes.append(Note("reordered", "The views were reordered.", "order", "as-stored"))
    metadata = field.metadata | {
        "order": str(order),
        "missing": np.argwhere(field.missing[::-1, ::-1]).tolist(),
        "findings": [note._asdict() for note in notes],
        "notes": list(map(str, notes)),
        "files": [row[::-1] for row in field.metadata.get("files", [])[::-1]],
        "doubt": "",
    }

    def turned(array: Any) -> Any:
        if array is not None and array.ndim > 2:
            return _REVERSED.apply(array)
        return array if rows * cols % 2 else None  # the centre of an even grid is now another view

    arrays = {
        name: turned(getattr(field, name)) for name in ("views", "weights", "true_disparity", "true_labels")
    }
    return field.derived(**arrays, depth_scale=field.depth_scale, name=field.name, metadata=metadata)
