"""Views as a folder or a file holds them, before their order is settled."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.io import files, folders, truth
from lfseg.io.formats import zarr_store
from lfseg.io.formats.base import Entry, Streamed, decoding, manifest, naming, read_note, without_folder
from lfseg.io.inference.axes import Axes, find_axes, lengths
from lfseg.io.inference.layout import infer_layout
from lfseg.io.lenslets.lattice import Lattice
from lfseg.io.single_image import Calibration, cut_views

Grid = tuple[int, int]

_USUAL_NAMES = r"lf|views|light_?field"
_PLENO = re.compile(r"\d{3}_\d{3}\.ppm", re.IGNORECASE)


@dataclass
class Stored:
    """What was found at a path."""

    #: The file, or the folder in which the views lie.
    path: Path
    #: ``(rows, cols, H, W, C)``, or one row if `grid_known` is false. It may still lie on the disk.
    views: Array
    #: "views" for a folder of them, "array", or the layout of one image.
    layout: str
    grid_known: bool = True
    linear: bool = False
    #: Whether the views stay on the disk, as those of a Zarr store do.
    lazy: bool = False
    #: What lfseg noted, if it wrote these views.
    tag: dict[str, Any] = field(default_factory=dict)
    known: truth.Truth = field(default_factory=truth.Truth)
    notes: list[Note] = field(default_factory=list)
    #: The places of `views`, counted in row order, for which there is no file.
    absent: list[int] = field(default_factory=list)
    #: Where the lenslets lie, if the views are from an image of them.
    lattice: Lattice | None = None


def open_stored(
    path: Path, layout: str | None, grid: Grid | None, key: str | None, frames: Calibration
) -> Stored:
    """Find the views at a path, reading only headers where the format allows."""
    if not path.is_dir() or zarr_store.is_store(path):
        return _from_file(path, layout, grid, key, frames)
    found = folders.find_input(path, key, one_image=layout is not None)
    if len(found) == 1:
        inner = None if key and key.lower() in found[0].relative_to(path).as_posix().lower() else key
        stored = _from_file(found[0], layout, grid, inner, frames)
        stored.notes.insert(
            0, Note("found", f"The light field in the folder is {found[0].relative_to(path).as_posix()}.")
        )
        return stored
    if len(found) <= 3 and grid is None and _holds_views(found[0]):
        raise folders.several(path, found)
    return _from_views(found, grid)


def _from_views(found: list[Path], grid: Grid | None) -> Stored:
    folder = found[0].parent
    places, named = folders.place_views(found, grid)
    paths = [path for path in places if path]
    notes = [
        Note(
            "found",
            f"The {len(paths)} views are {folder.resolve().name}/{paths[0].name} to {paths[-1].name}.",
        )
    ]
    if named and _PLENO.fullmatch(paths[0].name):
        places, named = [path for col in range(named[1]) for path in places[col :: named[1]]], named[::-1]
        notes.append(Note("found", "Their names give the column first, as those of JPEG Pleno do."))
    try:
        camera = truth.read_parameters(folder)
    except FormatError as error:
        camera = {}
        notes.append(Note("unused", f"The camera is not known: {without_folder(error, folder)}"))
    tag = read_note(manifest(folder, "views"))
    if tag and tag.get("files") != {path.name: path.stat().st_size for path in paths}:  # renamed or edited
        tag = {}
    if named is None and grid is None:
        named = tuple(tag["grid"]) if "grid" in tag else _stated_grid(folder, len(places), camera, notes)
    views = folders.stack_views(places, named or (1, len(places)))
    known = truth.beside_views(paths if len(paths) < len(places) else places, views.shape[2:4], camera)
    absent = [index for index, path in enumerate(places) if path is None]
    return Stored(folder, views, "views", named is not None, tag=tag, known=known, notes=notes, absent=absent)


def _stated_grid(folder: Path, count: int, camera: dict[str, float], notes: list[Note]) -> Grid | None:
    """The grid of a running index, from ``parameters.cfg`` or a name such as ``dice_5x5``."""
    stated = {}
    if {"num_cams_y", "num_cams_x"} <= set(camera):
        stated["parameters.cfg"] = (int(camera["num_cams_y"]), int(camera["num_cams_x"]))
    if square := re.search(r"(?<!\d)(\d\d?)x\1(?!\d)", folder.resolve().name, re.IGNORECASE):
        stated["the folder's name"] = (int(square[1]), int(square[1]))
    for source, (rows, cols) in stated.items():
        if rows * cols == count:
            notes.append(Note("found", f"The grid of {rows}x{cols} is from {source}."))
            return rows, cols
        if 0 < rows * cols - count <= cols:
            raise FormatError(
                f"Views are missing from {folder}: {source} says {rows}x{cols}, but there are only "
                f"{count}. If that is all of them, give --grid."
            )
    return None


def _holds_views(file: Path) -> bool:
    try:
        infer_layout(files.load(file, files.picture_header(file)))
    except FormatError:
        return False
    return True


def _from_file(
    path: Path, layout: str | None, grid: Grid | None, key: str | None, frames: Calibration
) -> Stored:
    found = files.open_file(path)
    if found.tag.get("content") in ("labels", "disparity", "depth", "confidence"):
        raise FormatError(f"{path} holds {found.tag['content']}, not the views of a light field.")
    entry = files.choose(path, found, _USUAL_NAMES, key)
    if files.is_picture(entry):
        if layout is None and "grid" in found.tag:
            layout, grid = "mosaic", grid or tuple(found.tag["grid"])
        stored = _from_image(path, entry, layout, grid, frames)
    elif layout is not None:
        raise FormatError(f"{path} holds an array of shape {entry.shape}; only one image has a --layout.")
    else:
        stored = _from_array(path, entry)
    stored.tag = found.tag
    stored.known = truth.inside_file(path, found, stored.views.shape)
    weighted = stored.views.dtype.newbyteorder("=") == np.uint16 and stored.views.shape[4] == 4
    decoded = stored.layout == "lenslet" or path.suffix.lower() == ".mat"
    stored.linear = (weighted and decoded) or ("rectified" in path.stem.lower() and entry.dtype != np.uint8)
    return stored


def _from_image(
    path: Path, entry: Entry, layout: str | None, grid: Grid | None, frames: Calibration
) -> Stored:
    image = np.atleast_3d(files.load(path, entry))
    with naming(path):
        views, found, notes = cut_views(path, image, layout, grid, frames)
    return Stored(path, views, found.kind, notes=notes, lattice=found.lattice)


def _from_array(path: Path, entry: Entry) -> Stored:
    """Bring the axes to ``(rows, cols, H, W, C)``. A stack of views becomes one row."""
    shape = entry.shape
    axes = find_axes(shape)
    if axes is None or not all(shape):
        raise FormatError(
            f"{path} holds an array of shape {shape}, but a light field is (rows, cols, H, W[, C]), "
            "a stack (views, H, W[, C]) or one image."
        )
    wanted = lengths(shape, axes)
    check_size(wanted)
    present = [axis for axis in axes if axis is not None]
    notes = []
    if present != sorted(present):
        views: Array = files.load(path, entry).transpose(present).reshape(wanted)
        titles = ("row", "view" if axes[0] is None else "col", "y", "x", "channel")
        meant = ", ".join(titles[axes.index(axis)] for axis in range(len(shape)))
        notes.append(Note("guessed", f"The array's axes {shape} were taken as ({meant})."))
    else:
        with decoding(path):
            array = entry.open()
        views = (
            array.reshape(wanted) if isinstance(array, np.ndarray) else _on_disk(path, array, wanted, axes)
        )
    return Stored(path, views, "array", grid_known=axes[0] is not None, lazy=path.is_dir(), notes=notes)


def _on_disk(path: Path, array: Array, shape: tuple[int, ...], axes: Axes) -> Streamed:
    def view(row: int, col: int) -> np.ndarray:
        with decoding(path):
            return np.asarray(array[col] if axes[0] is None else view_of(array, row, col)).reshape(shape[2:])

    return Streamed(shape, array.dtype, view)
