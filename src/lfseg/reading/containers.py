"""Views that lie in one file: as an array, or in one image."""

from functools import partial
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.lazy import Array, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.reading import files, truth
from lfseg.reading.formats.base import AXES, StoredArray, Streamed, decoding, naming
from lfseg.reading.inference.axes import Axes, axis_names, find_axes, lengths, named_axes
from lfseg.reading.inference.trials import Layout
from lfseg.reading.single_image import cut_views
from lfseg.reading.stored import Stored, Wanted

_USUAL_NAMES = r"lf|views|light_?field|hr_sai_y"
_LEAST_PITCH = 8  # of the lenslets of real cameras and microscopes


def open_container(path: Path, wanted: Wanted) -> Stored:
    """The views in a file or a Zarr store, of which only the header is read where the format allows."""
    found = files.open_file(path)
    tag, (layout, grid, key, frame, calibration) = found.tag, wanted
    if tag.get("content") in ("labels", "disparity", "depth", "confidence", "refocused pictures"):
        raise FormatError(f"{path} holds {tag['content']}, not the views of a light field.")
    if frame is not None:
        raise InputError(
            f"{path} is no folder with numbered frames of a rig, so leave out ", Option("frame"), "."
        )
    entry = files.choose(path, found, _USUAL_NAMES, key)

    def complete(stored: Stored) -> Stored:
        stored.known = truth.inside_file(path, found, stored.views.shape)
        return stored.described(entry, tag)

    if "grid" in tag and (layout, grid) == (None, None):
        cut = Layout.noted(tag)
        return complete(Stored(path, cut.split(np.atleast_3d(files.load(path, entry))), cut.kind))
    ours = tag.get("content") in ("views", "cutout") and len(entry.shape) == 5
    stated = named_axes(AXES if ours else entry.axes)
    if files.is_picture(entry) and not stated:
        image = np.atleast_3d(files.load(path, entry))
        if any(found.arrays[name] is entry for name in files.named(found, "[hl]r_sai_y")):
            layout, image = layout or "mosaic", image.swapaxes(0, 1)  # as BasicLFSR stores it
        layout = layout or tag.get("layout")
        with naming(path):
            views, cut, notes = cut_views(path, image, layout, grid, calibration)
        sensor = cut.kind == "lenslet" and (entry.alpha or min(cut.grid) >= _LEAST_PITCH)
        if sensor and entry.linear is None:  # 16 bits are then its counts
            entry = entry._replace(linear=entry.dtype.newbyteorder("=") == np.uint16)
        return complete(Stored(path, views, cut.kind, notes=notes, lattice=cut.lattice))
    if layout is not None:
        raise FormatError(
            f"{path} holds an array of shape {entry.shape}; only one image takes ", Option("layout"), "."
        )
    choices = [stated] if stated else find_axes(entry.shape)
    if not choices or not all(entry.shape):
        raise FormatError(
            f"{path} holds an array of shape {entry.shape}, but a light field is (rows, cols, H, W[, C]), "
            "a stack (views, H, W[, C]) or one image."
        )

    def read(axes: Axes) -> Stored:
        return complete(_from_array(path, entry, axes, guessed=not stated))

    stored = read(choices[0])
    stored.others = [partial(read, axes) for axes in choices[1:]]
    return stored


def _from_array(path: Path, entry: StoredArray, axes: Axes, guessed: bool) -> Stored:
    """Bring the axes to ``(rows, cols, H, W, C)``. A stack of views becomes one row."""
    wanted = lengths(entry.shape, axes)
    check_size(wanted)
    present = [axis for axis in axes if axis is not None]
    order = [*present, *(axis for axis in range(len(entry.shape)) if axis not in present)]
    notes = []
    if order != sorted(order):
        views: Array = files.load(path, entry).transpose(order).reshape(wanted)
        if guessed:
            text = f"The array's axes {entry.shape} were taken as ({', '.join(axis_names(axes))})."
            notes.append(Note("guessed", text))
    else:
        with decoding(path):
            array = entry.open()
        views = (
            array.reshape(wanted) if isinstance(array, np.ndarray) else _on_disk(path, array, wanted, axes)
        )
    return Stored(path, views, "array", grid_known=axes[0] is not None, lazy=path.is_dir(), notes=notes)


def _on_disk(path: Path, array: Array, shape: tuple[int, ...], axes: Axes) -> Streamed:
    dtype = array.dtype.newbyteorder("=")

    def view(row: int, col: int) -> np.ndarray:
        with decoding(path):
            return np.asarray(array[col] if axes[0] is None else view_of(array, row, col), dtype).reshape(
                shape[2:]
            )

    return Streamed(shape, dtype, view)
