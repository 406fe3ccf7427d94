"""From a `Source` to its light field, with the truth that came with it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lfseg.core.channels import picked
from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, Streamed, gathered, view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.lightfield import DepthScale, LightField
from lfseg.reading import truth
from lfseg.reading.formats.base import check_fits, mapped
from lfseg.reading.inference.names import listed
from lfseg.reading.mapping import cropped, from_files
from lfseg.reading.opened import Opened
from lfseg.source import Source


def assemble(opened: Opened, source: Source, progress: Progress) -> LightField:
    """The light field, with its truth, and with notes on what reading it has shown."""
    views, weights = load_views(opened, source, progress)
    field = LightField(views, weights=weights, linear=source.linear, name=source.name, source=source)
    notes = []
    if weights is not None:
        notes.append(Note("guessed", "The last channel is taken as each ray's weight.", "channels"))
    if isinstance(views, np.ndarray) and (missing := np.argwhere(field.missing).tolist()):
        text = f"Of the {field.missing.size} views, {len(missing)} {'is' if len(missing) == 1 else 'are'}"
        notes.append(
            Note("missing", f"{text} missing or black: {listed([str(tuple(at)) for at in missing])}.")
        )
    notes += _add_truth(opened, field)
    earlier = tuple(note for note in source.notes if note.kind != "missing")  # of another frame
    field.source = replace(source, notes=earlier).noting(*notes)
    return field


def load_views(opened: Opened, source: Source, progress: Progress) -> tuple[Array, Array | None]:
    """The colours and the weights, decoded on all cores. Weights that are the same everywhere are dropped."""
    stack, places = opened.stack(source, span(progress, 0, 0.5)), source.views
    rows, cols, height, width, count = stack.shape
    colours, dtype = list(source.channels), stack.dtype.newbyteorder("=")
    if (height, width) != source.size or count <= max(colours) or rows * cols <= places.max():
        raise FormatError(f"The views of {source.name} are {stack.shape}, not as they were found.")
    whole = colours == list(range(count))
    untouched = whole and source.shape[2:] == source.size and np.array_equal(places.flat, range(rows * cols))
    if untouched and isinstance(stack, np.ndarray) and stack.flags.c_contiguous and stack.dtype == dtype:
        return stack.reshape(*source.shape, count), None
    placed = gathered(stack, places)
    views = Streamed((*source.shape, count), dtype, lambda *at: cropped(source, view_of(placed, *at)))
    if opened.stays_on_disk(source) and not _is_zipped(source):
        return picked(views, colours), picked(views, count - 1) if source.weighted else None
    check_fits(source.path, views)
    values = np.empty((*source.shape, len(colours)), dtype)
    weights = np.empty(source.shape, dtype) if source.weighted else None

    def fill(place: tuple[int, ...]) -> None:
        view = view_of(views, *place)
        values[place] = view if whole else view[..., colours]
        if weights is not None:
            weights[place] = view[..., -1]

    thread_map(fill, np.ndindex(places.shape), span(progress, 0.5 * (source.layout == "film"), 1), "Reading")
    return values, None if weights is None or weights.min() == weights.max() else weights


def _is_zipped(source: Source) -> bool:
    return source.path is not None and source.path.suffix.lower() == ".zip"


def _add_truth(opened: Opened, field: LightField) -> list[Note]:
    """Give a light field the maps and the camera that lie with its files. What there is to say of them."""
    source, slots = field.source, np.array(field.source.slots)
    middle = slots[len(slots) // 2, slots.shape[1] // 2]
    if source.layout == "views":
        places: list[Path | None] = [opened.folder / name if name else None for name in source.frame_files]
        known = truth.beside_views(places, places[middle] if middle >= 0 else None, source.size)
    else:
        name = source.frame_files[0]
        known = truth.inside_file(opened.folder / name, opened.listing(name), opened.stack(source).shape)
    if source.warps or source.chosen:
        return [Note("unused", "The truth is left out, since it no longer fits the views.")] * bool(
            known.maps
        )
    notes, scale = known.notes, known.depth_scale
    field.depth_scale = scale and DepthScale(scale.factor / source.shrink, scale.shift / source.shrink)
    field.focal_length = known.focal_length
    for what, values in known.maps.items():
        if values.ndim == 2 and source.views[field.centre] != middle:
            notes.append(
                Note("unused", f"The true {what} is left out, since its view is no longer the centre.")
            )
            continue
        values = values if values.ndim == 2 else gathered(values, slots)
        if what == "labels":
            values = from_files(values, field)
        elif truth.has_wrong_sign(
            field, values := from_files(mapped(values, np.float32), field, "disparity")
        ):
            values = mapped(values, np.float32, np.negative)
            notes.append(Note("doubt", truth.WRONG_SIGN))
        setattr(field, f"true_{what}", np.array(values) if _is_zipped(source) else values)
    return notes
