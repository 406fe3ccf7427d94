"""Views that lie in one file: as an array, in one image, or as the frames of a film."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.notes import Note
from lfseg.core.progress import Progress
from lfseg.reading import files
from lfseg.reading.formats.base import AXES, naming
from lfseg.reading.handheld import film_draft
from lfseg.reading.inference.axes import are_named, find_axes, in_order
from lfseg.reading.inference.layout import infer_layout
from lfseg.reading.inference.trials import Layout
from lfseg.reading.opened import Draft, Drafts, Opened
from lfseg.reading.options import Options
from lfseg.reading.single_image import find_cut
from lfseg.source import Source

_LEAST_PITCH = 8  # of the lenslets of real cameras and microscopes


def in_one_file(opened: Opened, name: str, options: Options, progress: Progress, *notes: Note) -> Drafts:
    """The ways to read a file or a Zarr store."""
    path, found = opened.folder / name, opened.listing(name)
    tag, source = found.tag, Source(files=((name,),), key=options.key, notes=notes)
    if tag.get("content") in ("labels", "disparity", "depth", "confidence", "refocused pictures"):
        raise FormatError(f"{path} holds {tag['content']}, not the views of a light field.")
    if options.frame is not None:
        raise InputError(
            f"{path} is no folder with numbered frames of a rig, so leave out ", Option("frame"), "."
        )
    entry = opened.array(name, options.key)
    if path.suffix.lower() in files.FILM_SUFFIXES:
        return [partial(film_draft, opened, source, options, progress)]
    ours = tag.get("content") in ("views", "cutout") and len(entry.shape) == 5
    stated = AXES if ours else entry.axes if are_named(entry.axes) else None
    if not stated and (files.is_picture(entry) or ("grid" in tag and len(entry.shape) == 3)):
        return [partial(_in_image, opened, replace(source, axes=AXES[2:][: len(entry.shape)]), options)]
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
        order, array = in_order(entry.shape, axes)[0], replace(source, axes=axes)
        if not stated and order != sorted(order):
            text = f"The array's axes {entry.shape} were taken as ({', '.join(filter(None, axes))})."
            array = array.noting(Note("guessed", text))
        return opened.draft(array, entry, tag, options)._replace(grid_known="row" in axes)

    return [partial(draft, axes) for axes in choices]


def holds_views(file: Path) -> bool:
    """Whether a picture is a whole light field."""
    try:
        infer_layout(files.load_picture(file))
    except FormatError:
        return False
    return True


def _in_image(opened: Opened, source: Source, options: Options) -> Draft:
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
        source = find_cut(opened, source, replace(options, layout=layout))
    sensor = source.lattice and (entry.alpha or min(source.lattice.grid) >= _LEAST_PITCH)
    if sensor and entry.linear is None:  # 16 bits are then its counts
        entry = entry._replace(linear=entry.dtype.newbyteorder("=") == np.uint16)
    return opened.draft(source, entry, tag, options)
