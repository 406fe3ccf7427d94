"""Settle which way to read some files, with its grid and order, by what the parallax bears out."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lfseg.core.errors import FormatError, NotALightField, Option
from lfseg.core.lazy import PerView
from lfseg.core.notes import Note
from lfseg.core.progress import Progress
from lfseg.geometry.likeness import are_unrelated
from lfseg.lightfield import LightField
from lfseg.reading.handheld import choose_photos, rectified
from lfseg.reading.inference.gaps import find_slots
from lfseg.reading.inference.names import listed
from lfseg.reading.inference.order import CONVINCING, Arrangement, infer_grid, infer_order
from lfseg.reading.opened import Draft, Drafts, Opened
from lfseg.reading.options import ReadOptions
from lfseg.source import Grid, Source, ViewOrder

_SURE = 0.9  # an agreement at which no other reading is tried
_BETTER = 0.1
_ONE_AXIS = 0.6  # the agreement of a grid that has parallax along only one axis is below this


def settle(opened: Opened, drafts: Drafts, options: ReadOptions, progress: Progress) -> Source:
    """The best of the drafts, rectified if need be, on its grid and in its order."""
    draft, others = drafts[0](), drafts[1:]
    if (
        not draft.source.chosen
        and not draft.source.numbers
        and (options.stretch or options.frames is not None)
    ):
        draft, others = choose_photos(opened, draft.source, options, progress), []
    if (options.central, options.crop, options.shrink) == (None, None, 1) and not others:
        opened.check_fits(draft.source)

    def ready(draft: Draft) -> Draft:
        alone = not (options.grid or others or draft.source.numbers)
        return rectified(opened, draft, alone) if options.rectify else draft

    draft = ready(draft)
    if imposed := options.grid is not None and draft.source.layout in ("views", "array"):
        draft, others = _imposed(opened, draft, options.grid or (0, 0)), []
    if draft.grid_known and (draft.order is not None or (options.order is not None and not others)):
        found = Arrangement(draft.source.grid, draft.order or ViewOrder())
    else:
        draft, found = _inferred(opened, draft, others, ready)
    source = draft.source.placed(np.reshape(draft.source.slots, found.grid))
    if options.order is not None:
        order = ViewOrder.parse(options.order)
        return replace(source, order=order).noting(
            Note("found", f"The view order was given: {order.describe()}.")
        )
    if source.layout == "quilt" and found.order == ViewOrder(flip_cols=True):
        text = "A quilt runs from left to right, but this one looks as if near and far are swapped."
        found = found._replace(order=ViewOrder(), doubt=Note("doubt", text, "order", str(found.order)))
    if found.doubt and source.layout == "views" and not imposed:
        _check_related(opened, draft.source)
    note = Note("found", "The views are in the order in which they were stored.")
    if any(found.order):
        text = f"The views were reordered to fit their parallax: {found.order.describe()}."
        note = Note("reordered", text, "order", "as-stored")
    return replace(source, order=found.order).noting(note, *filter(None, [found.doubt]))


def _inferred(
    opened: Opened, draft: Draft, others: Drafts, ready: Callable[[Draft], Draft]
) -> tuple[Draft, Arrangement]:
    """The plain reading, unless another agrees clearly better with the parallax."""
    found = _infer(opened, draft)
    for other in others if found.agreement < _SURE else ():
        with suppress(FormatError):
            arranged = _infer(opened, rival := ready(other()))
            # One line of a grid always agrees at least as well as the grid does.
            line = min(arranged.grid) == 1 and found.agreement > _ONE_AXIS
            if not line and arranged.agreement > max(CONVINCING, found.agreement + _BETTER):
                draft, found = rival, arranged
    if draft.grid_known:
        return draft, found
    if found.agreement < _SURE or draft.stated:
        slots = find_slots(opened.field(draft.source), draft.stated, draft.first)
        if slots is not None:
            arranged = _infer(opened, rival := _placed(draft.source, slots))
            if arranged.agreement > found.agreement + (-_BETTER if draft.stated else _BETTER):
                draft, found = rival, arranged
    note = Note("guessed", "The grid of {}x{} is inferred.".format(*found.grid), "grid")
    return draft._replace(source=draft.source.noting(note)), found


def _infer(opened: Opened, draft: Draft) -> Arrangement:
    field = whole = opened.field(draft.source)
    middle = field.grid[0] // 2, field.grid[1] // 2
    if field.centre != middle:  # all views are followed from the middle one, so a neighbour stands in

        def view(row: int, col: int) -> np.ndarray:
            return whole.picture(*(whole.centre if (row, col) == middle else (row, col)))

        field = LightField(PerView((*field.shape, 3), np.uint8, view))
    handheld = bool(draft.source.chosen or draft.source.warps) and field.grid[1] > 2
    return (infer_order if draft.grid_known else infer_grid)(field, either_way=handheld)


def _imposed(opened: Opened, draft: Draft, grid: Grid) -> Draft:
    source, count = draft.source, np.size(draft.source.slots)
    if math.prod(grid) == count:
        return draft._replace(source=source.placed(np.reshape(source.slots, grid)), grid_known=True)
    if not draft.grid_known and count < math.prod(grid) <= count + 2 * grid[1]:
        slots = find_slots(opened.field(source), grid, draft.first)
        if slots is not None and slots.shape == grid:
            return _placed(source, slots)
    raise FormatError(f"There are {count} views, but a grid of {grid[0]}x{grid[1]} has {math.prod(grid)}.")


def _placed(source: Source, slots: np.ndarray) -> Draft:
    """A row of views on a grid that has gaps."""
    taken = slots[slots >= 0]
    if np.ptp(np.flatnonzero(slots >= 0) - taken) > 1 and all(source.frame_files):
        where = listed([str(tuple(np.argwhere(slots == view)[0].tolist())) for view in np.sort(taken)])
        text = f"The views were put on a grid by their parallax, in turn at {where}."
        source = source.noting(Note("reordered", text, "grid", f"1x{len(taken)}"))
    return Draft(source.placed(slots))


def _check_related(opened: Opened, source: Source) -> None:
    field = opened.field(source)
    if are_unrelated(field.picture, field.grid):
        raise NotALightField(
            f"The {math.prod(field.grid)} images in {opened.folder} look like unrelated photos, "
            "not views of one scene. If they are views, give ",
            Option("grid", "ROWSxCOLS"),
            " or ",
            Option("order", "as-stored"),
            ".",
        )
