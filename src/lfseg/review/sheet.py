"""A contact sheet: close-ups of objects in the outer views, and in those that are in doubt."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lfseg.core.lazy import Array, view_of
from lfseg.core.masks import bounds, grown
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.lightfield import LightField, View
from lfseg.review.doubts import Doubt, find_doubts
from lfseg.scene import Scene
from lfseg.scene.references import outermost_views

SIDE = 256  # pixels of a close-up
_MOST_DOUBTS = 3  # of one object
_MOST_OBJECTS = 50  # on one sheet
_ROOM = 1.25  # the side of a close-up, in sides of its object
_LEAST_SIDE = 32  # pixels of the view
_CAPTION, _GAP, _RING = 36, 6, 14
_CONTOUR, _ALARM, _INK, _PAPER = (255, 221, 0), (255, 90, 80), (230, 230, 230), (24, 24, 24)
_REST = 0.6  # the brightness of what is not the object
_font = cache(ImageFont.load_default)


class Tile(NamedTuple):
    """One object in one view."""

    view: View
    #: ``(h, w, 3)`` uint8, with its caption.
    picture: np.ndarray
    #: ``(y, x)``: the place of its doubt, or else the middle of the close-up.
    place: tuple[int, int]


def tiles_of(
    field: LightField,
    objects: Array,
    label: int,
    doubts: Sequence[Doubt],
    side: int = SIDE,
    place_of: Callable[[View], View] = lambda view: view,
) -> list[Tile]:
    """An object in the centre view, in the views of its worst `doubts`, and in the outermost.

    Captions count the views as `place_of` does.
    """
    own = {doubt.view: doubt for doubt in doubts if doubt.label == label}
    views = dict.fromkeys([field.centre, *list(own)[:_MOST_DOUBTS], *outermost_views(field)])
    return thread_map(
        lambda view: _tile(
            field, view, place_of(view), view_of(objects, *view) == label, own.get(view), side
        ),
        views,
    )


def contact_sheet(
    scene: Scene,
    objects: Array,
    names: dict[int, str],
    place_of: Callable[[View], View],
    progress: Progress = None,
) -> np.ndarray:
    """An RGB picture with a row of tiles for each named object, the most doubtful first."""
    field, doubts = scene.field, find_doubts(scene, objects, progress)
    order = dict.fromkeys([*(doubt.label for doubt in doubts if doubt.label in names), *names])
    rows = {
        label: tiles_of(field, objects, label, doubts, SIDE, place_of)
        for label in list(order)[:_MOST_OBJECTS]
    }
    across, down = SIDE + _GAP, SIDE + 2 * _CAPTION
    sheet = Image.new("RGB", (_GAP + across * max(map(len, rows.values())), down * len(rows)), _PAPER)
    for row, (label, tiles) in enumerate(rows.items()):
        title = " ".join(f"{label}: {names[label]}".split())
        ImageDraw.Draw(sheet).text((_GAP, row * down + 10), title, _INK, _font(18))
        for col, tile in enumerate(tiles):
            sheet.paste(Image.fromarray(tile.picture), (_GAP + col * across, row * down + _CAPTION))
    return np.asarray(sheet)


def _tile(
    field: LightField, view: View, named: View, mask: np.ndarray, doubt: Doubt | None, side: int
) -> Tile:
    framed = mask.copy()
    if doubt:
        framed[doubt.place] = True
    spans = np.array([(span.start, span.stop) for span in bounds(framed if mask.any() else ~mask)])
    extent = np.minimum(max(round(_ROOM * np.ptp(spans, axis=1).max()), _LEAST_SIDE), field.size)
    corner = np.clip((spans.sum(axis=1) - extent) // 2, 0, field.size - extent)
    crop, zoom = tuple(map(slice, corner, corner + extent)), side / extent.max()
    size = tuple(np.maximum(np.rint(zoom * extent[::-1]), 1).astype(int).tolist())

    picture = np.asarray(Image.fromarray(field.picture(*view)[crop]).resize(size, Image.Resampling.BICUBIC))
    # A speck must outlast shrinking.
    inside = np.asarray(Image.fromarray(np.float32(mask[crop])).resize(size, Image.Resampling.BOX)) > 0
    picture = np.where(inside[..., None], picture, (picture * np.float32(_REST)).astype(np.uint8))
    picture[grown(inside, 1) & ~inside] = _CONTOUR

    tile, margin = Image.new("RGB", (side, side + _CAPTION), _PAPER), (side - np.array(size)) // 2
    tile.paste(Image.fromarray(picture), tuple(margin.tolist()))
    pen, font = ImageDraw.Draw(tile), _font(13)
    where = "Centre view" if view == field.centre else "View"
    pen.text((2, side + 2), f"{where} {named[0]}, {named[1]}", _INK, font)
    if doubt:
        x, y = (margin + zoom * (doubt.place - corner + 0.5)[::-1]).tolist()
        pen.ellipse((x - _RING, y - _RING, x + _RING, y + _RING), outline=_ALARM, width=2)
        pen.text((2, side + 18), doubt.reason.capitalize(), _ALARM, font)
    elif not mask.any():
        pen.text((2, side + 18), "It is not in this view", _INK, font)
    y, x = doubt.place if doubt else (corner + extent // 2).tolist()
    return Tile(view, np.asarray(tile), (y, x))
