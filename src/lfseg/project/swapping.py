"""Swap near and far, where the reader could not tell them apart."""

from functools import partial
from typing import Any

import numpy as np

from lfseg.core.notes import Note
from lfseg.edits.store import Labels
from lfseg.lightfield import LightField
from lfseg.project.project import Project
from lfseg.reading.inference.view_order import ViewOrder

_REVERSED = ViewOrder(flip_rows=True, flip_cols=True)


def may_be_swapped(field: LightField) -> bool:
    """Whether near and far are in doubt, or were until they were swapped."""
    return any(map(is_about_nearness, field.notes))


def is_about_nearness(note: Note) -> bool:
    """Whether a note offers the order of views that swaps near and far."""
    return note.kind in ("doubt", "guessed") and note.option == "order" and bool(note.value)


def lost_by_swap(project: Project) -> list[str]:
    """The user's work that `swap_near_and_far` cannot carry over, in words."""
    depth, camera = project.results.depth, project._camera
    losses = {
        "the depth that you loaded": depth and depth.given is not None,
        "your corrections of depth": depth and depth.is_corrected,
        "the distances that you gave for points": camera and camera.from_points,
    }
    return [what for what, lost in losses.items() if lost]


def swap_near_and_far(project: Project) -> Project:
    """A new project on the same pictures, with both axes of the grid reversed.

    Objects and scribbles stay on their pictures, and so do the steps of undo. Depth and regions are left to
    be computed again, with the same weights. A user's camera stays, unless it was found from points.
    """
    swapped = Project(_swapped_field(project.analysis.field))
    swapped.view_state, swapped.classes = dict(project.view_state), project.classes
    swapped.analysis.results = project.results._replace(depth=None, hierarchy=None)
    if project._camera and not project._camera.from_points:
        swapped._use_camera(project._camera)
    with project.history.lock:
        states = [project.history.edits]
        while project.undo():
            states.append(project.history.edits)
        for _ in states[1:]:
            project.redo()
    first, *later = (
        edits._replace(objects=_turned(edits.objects), scribbles=_turned(edits.scribbles), pick=None)
        for edits in reversed(states)
    )
    swapped.history.edits = first
    for edits in later:
        swapped.history.apply(partial(lambda new, _: new, edits))
    return swapped


def _swapped_field(field: LightField) -> LightField:
    (rows, cols), old = field.grid, ViewOrder.parse(field.metadata.get("order", ViewOrder()))
    order = old._replace(flip_rows=old.flip_rows ^ (rows > 1), flip_cols=old.flip_cols ^ (cols > 1))
    notes = [note for note in field.notes if note.option != "order"]
    notes.append(Note("guessed", "Near and far were chosen in the viewer.", "order", str(old)))
    if any(order):
        notes.append(Note("reordered", "The views were reordered.", "order", "as-stored"))
    metadata = field.metadata | {
        "order": str(order),
        "swapped": not field.metadata.get("swapped"),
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


def _turned(labels: Labels) -> Labels:
    return Labels(
        labels.shape, {labels.view_count - 1 - view: chunk for view, chunk in labels.chunks.items()}
    )
