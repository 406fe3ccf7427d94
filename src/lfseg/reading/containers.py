"""Views that lie in one file: as an array, in one image, or as the frames of a film."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lfseg.capture.lenslets.lattice import find_lattices
from lfseg.core.errors import FormatError, InputError, NotALightField, Option
from lfseg.core.lazy import view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress
from lfseg.reading import files
from lfseg.reading.folders import several
from lfseg.reading.formats.base import AXES, StoredArray, naming
from lfseg.reading.handheld import film_draft
from lfseg.reading.inference.axes import Axes, are_named, find_axes, in_order
from lfseg.reading.inference.layout import infer_layout
from lfseg.reading.inference.rigs import frame_numbers
from lfseg.reading.inference.trials import Layout
from lfseg.reading.opened import Draft, Drafts, Opened
from lfseg.reading.options import ReadOptions
from lfseg.reading.single_image import QUILT, find_cut
from lfseg.source import Source

_LEAST_PITCH = 8  # of the lenslets of real cameras and microscopes
_OR_VIEWS = (" If its pages are views, give ", Option("grid", "ROWSxCOLS"), ".")


def in_whole_files(
    opened: Opened, names: list[str], options: ReadOptions, progress: Progress, *notes: Note
) -> Drafts:
    """The ways to read a file or a Zarr store that holds all views, or one such file for each frame."""
    path, tag = opened.folder / names[0], opened.listing(names[0]).tag
    if tag.get("content") in ("labels", "disparity", "depth", "confidence", "refocused pictures"):
        raise FormatError(f"{path} holds {tag['content']}, not the views of a light field.")
    entry = opened.array(names[0], options.key)
    source = Source(files=tuple((name,) for name in names), key=options.key, notes=notes)
    if "time" in entry.axes and len(names) > 1:
        raise several(opened.folder, [opened.folder / name for name in names])
    if path.suffix.lower() in files.FILM_SUFFIXES:
        if not _frames_hold_views(entry, names[0], options):
            return [partial(film_draft, opened, source, options, progress)]
        axes = entry.axes
    elif tag.get("content") in ("views", "cutout") and len(entry.shape) == 5:
        axes = AXES
    elif "slice" in (axes := _as_views(entry, options) or entry.axes):
        slices = entry.shape[axes.index("slice")]
        raise NotALightField(
            f"{path} says that it is a volume of {slices} slices, not a light field.", *_OR_VIEWS
        )
    if not axes and len(entry.shape) == 3 and options.layout and not files.is_picture(entry):
        axes = ("time", "y", "x")
    if "time" in axes:
        source = options.sequence(source, list(range(entry.shape[axes.index("time")])))
    elif len(names) > 1:
        source = options.sequence(source, frame_numbers([Path(name) for name in names]))
    elif options.frame is not None:
        raise InputError(f"{path} is no sequence of frames, so leave out ", Option("frame"), ".")
    stated = axes if are_named(axes) else None
    if not stated and ("y" in axes or files.is_picture(entry) or ("grid" in tag and len(entry.shape) == 3)):
        axes = axes if "y" in axes else AXES[2:][: len(entry.shape)]
        return [partial(_in_image, opened, replace(source, axes=axes), options)]
    if options.layout is not None:
        raise FormatError(
            f"{path} holds an array of shape {entry.shape}; only one image takes ", Option("layout"), "."
        )
    choices = [stated] if stated else find_axes(entry.shape)
    if not choices or not all(entry.shape):
        raise FormatError(
            f"{path} holds an array of shape {entry.shape}, but a light field is (rows, cols, H, W[, C]), "
            "a stack (views, H, W[, C]) or one image."
        )

    def draft(axes: tuple[str, ...]) -> Draft:
        array = replace(source, axes=axes)
        if not stated and (order := in_order(entry.shape, axes)[0]) != sorted(order):
            text = f"The array's axes {entry.shape} were taken as ({', '.join(filter(None, axes))})."
            array = array.noting(Note("guessed", text))
        if axes == ("view", "y", "x") and not (stated or options.grid):
            middle = view_of(opened.stack(array), 0, entry.shape[0] // 2)
            if shows_lenslets(middle):
                text = f"Each page of {path} shows lenslets. If they are the frames of a sequence, give "
                raise FormatError(text, Option("layout", "lenslet"), ".", *_OR_VIEWS)
        return opened.draft(array, entry, tag, options)._replace(grid_known="row" in axes)

    return [partial(draft, axes) for axes in choices]


def layout_of(picture: np.ndarray) -> str | None:
    """How a picture holds a whole light field, if that is plain: as tiles, or lenslets of some size."""
    with suppress(FormatError):
        layout = infer_layout(picture)
        return layout.kind if layout.lattice is None or min(layout.grid) > 2 else None
    return None


def shows_lenslets(picture: np.ndarray) -> bool:
    """Whether a picture is a raw lenslet image. Most views are told at a glance to be none."""
    lattice = next(find_lattices(picture), None)
    return lattice is not None and lattice.has_gaps and layout_of(picture) == "lenslet"


def _as_views(entry: StoredArray, options: ReadOptions) -> Axes | None:
    """The axes with a microscope's frames, slices or channels as views, if the user's grid counts those."""
    if options.grid is None or options.layout or "y" not in entry.axes or are_named(entry.axes):
        return None
    pages = [at for at in range(entry.axes.index("y")) if entry.axes[at]]
    for taken in ([at for at in pages if entry.axes[at] != "channel"], pages):
        if 0 < len(taken) < 3 and math.prod(options.grid) == math.prod(entry.shape[at] for at in taken):
            names = dict(zip(taken, ("row", "col") if len(taken) == 2 else ("view",), strict=True))
            return tuple(names.get(at, name) for at, name in enumerate(entry.axes))
    return None


def _frames_hold_views(film: StoredArray, name: str, options: ReadOptions) -> bool:
    """Whether each frame of a film is a quilt, a mosaic or lenslets, and not one view."""
    if options.layout or options.frame is not None or QUILT.search(name):
        return True
    return options.frames is None and layout_of(np.asarray(film.at(film.shape[0] // 2).open())) is not None


def _in_image(opened: Opened, source: Source, options: ReadOptions) -> Draft:
    name = source.frame_files[0]
    found, entry = opened.listing(name), opened.array(name, source.key)
    tag = found.tag
    if "grid" in tag and (options.layout, options.grid) == (None, None):
        draft = opened.draft(Layout.noted(tag).recorded(source, opened.image(source)), entry, tag, options)
        slots = np.array(draft.source.slots)[:, : tag.get("views")]  # a quilt may have spare tiles
        return draft._replace(source=draft.source.placed(slots))
    layout = options.layout or tag.get("layout")
    if any(found.arrays[each] is entry for each in files.named(found, "[hl]r_sai_y")):
        layout, source = layout or "mosaic", replace(source, axes=("x", "y"))  # as BasicLFSR stores it
    with naming(opened.folder / name):
        try:
            source = find_cut(opened, source, replace(options, layout=layout))
        except FormatError as error:
            paged = source.axes[0] in ("time", "channel") and not (
                layout or name.lower().endswith(files.FILM_SUFFIXES)
            )
            raise type(error)(*error.args, *_OR_VIEWS * paged) from None
    sensor = source.lattice and (entry.alpha or min(source.lattice.grid) >= _LEAST_PITCH)
    if sensor and entry.linear is None:  # 16 bits are then its counts
        entry = entry._replace(linear=entry.dtype.newbyteorder("=") == np.uint16)
    return opened.draft(source, entry, tag, options)
