"""Settle how stored views are to be read, by what their parallax bears out."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, Option
from lfseg.core.lazy import PerView
from lfseg.core.notes import Note
from lfseg.geometry.likeness import are_unrelated
from lfseg.lightfield import LightField
from lfseg.reading.formats.base import regrid
from lfseg.reading.inference.gaps import find_slots
from lfseg.reading.inference.order import CONVINCING, Arrangement, infer_grid, infer_order
from lfseg.reading.inference.view_order import ViewOrder
from lfseg.reading.stored import Grid, Stored

_SURE = 0.9  # an agreement at which no other reading is tried
_BETTER = 0.1
_ONE_AXIS = 0.6  # the agreement of a grid that has parallax along only one axis is below this


def settle(
    stored: Stored, grid: Grid | None, given: ViewOrder | None, **values: Any
) -> tuple[Stored, Arrangement]:
    """The best reading of the files, with its grid and order. `values` are the options of `Stored.field`."""
    imposed = grid is not None and stored.layout in ("views", "array")
    if grid is not None and imposed:
        stored = _impose(stored, grid, values)
    noted = stored.tag.get("ordered") or "order" in stored.tag
    if stored.grid_known and (noted or (given is not None and (imposed or not stored.others))):
        order = ViewOrder.parse(stored.tag.get("order", ViewOrder()))
        found = Arrangement((stored.views.shape[0], stored.views.shape[1]), order)
    else:
        stored, found = _inferred(stored, imposed, values)
    if given is not None:
        stored.notes.append(Note("found", f"The view order was given: {given.describe()}."))
        return stored, Arrangement(found.grid, given)
    if stored.layout == "quilt" and found.order == ViewOrder(flip_cols=True):
        text = "A quilt runs from left to right, but this one looks as if near and far are swapped."
        found = found._replace(order=ViewOrder(), doubt=Note("doubt", text, "order", str(found.order)))
    if any(found.order):
        text = f"The views were reordered to fit their parallax: {found.order.describe()}."
        stored.notes.append(Note("reordered", text, "order", "as-stored"))
    else:
        stored.notes.append(Note("found", "The views are in the order in which they were stored."))
    if found.doubt:
        stored.notes.append(found.doubt)
        field = stored.field(**values)
        if stored.layout == "views" and not imposed and are_unrelated(field.picture, field.grid):
            raise FormatError(
                f"The {math.prod(field.grid)} images in {stored.path} look like unrelated photos, "
                "not views of one scene. If they are views, give ",
                Option("grid", "ROWSxCOLS"),
                " or ",
                Option("order", "as-stored"),
                ".",
            )
    return stored, found


def _inferred(first: Stored, imposed: bool, values: dict[str, Any]) -> tuple[Stored, Arrangement]:
    """The plain reading, unless another agrees clearly better with the parallax."""
    stored, found = first, _infer(first, values)
    if found.agreement < _SURE and not imposed:
        for other in first.others:
            with suppress(FormatError):
                rival = other()
                arranged = _infer(rival, values)
                # One line of a grid always agrees at least as well as the grid does.
                line = min(arranged.grid) == 1 and found.agreement > _ONE_AXIS
                if not line and arranged.agreement > max(CONVINCING, found.agreement + _BETTER):
                    stored, found = rival, arranged
    if stored.grid_known:
        return stored, found
    if found.agreement < _SURE or stored.stated:
        slots = find_slots(stored.field(**values), stored.stated, stored.first)
        if slots is not None:
            rival = stored.placed(slots)
            arranged = _infer(rival, values)
            if arranged.agreement > found.agreement + (-_BETTER if stored.stated else _BETTER):
                stored, found = rival, arranged
    stored.notes.append(Note("guessed", "The grid of {}x{} is inferred.".format(*found.grid), "grid"))
    return stored, found


def _infer(stored: Stored, values: dict[str, Any]) -> Arrangement:
    field = stored.field(**values)
    middle = field.grid[0] // 2, field.grid[1] // 2
    if field.centre != middle:  # all views are followed from the middle one, so a neighbour stands in
        whole = field

        def view(row: int, col: int) -> np.ndarray:
            return whole.picture(*(whole.centre if (row, col) == middle else (row, col)))

        field = LightField(PerView((*field.shape, 3), np.uint8, view))
    handheld = bool(stored.chosen) or any(note.kind == "rectified" for note in stored.notes)
    return (infer_order if stored.grid_known else infer_grid)(
        field, either_way=handheld and field.grid[1] > 2
    )


def _impose(stored: Stored, grid: Grid, values: dict[str, Any]) -> Stored:
    count = math.prod(stored.views.shape[:2])
    if math.prod(grid) == count:
        stored.views, stored.grid_known = regrid(stored.views, grid), True
        return stored
    if not stored.grid_known and count < math.prod(grid) <= count + 2 * grid[1]:
        slots = find_slots(stored.field(**values), grid, stored.first)
        if slots is not None and slots.shape == grid:
            return stored.placed(slots)
    raise FormatError(
        f"{stored.path} holds {count} views, but a grid of {grid[0]}x{grid[1]} has {math.prod(grid)}."
    )
