"""Views as a folder or a file holds them, before their order is settled."""

import dataclasses
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.channels import chosen, ends_in_weight, picked
from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.io import files, folders, truth
from lfseg.io.formats import zarr_store
from lfseg.io.formats.base import (
    AXES,
    Entry,
    Streamed,
    decoding,
    manifest,
    naming,
    read_note,
    regrid,
    without_folder,
)
from lfseg.io.inference import rigs
from lfseg.io.inference.axes import Axes, axis_names, find_axes, lengths, named_axes
from lfseg.io.inference.layout import infer_layout
from lfseg.io.inference.names import listed
from lfseg.io.lenslets.lattice import Lattice
from lfseg.io.single_image import Calibration, cut_views
from lfseg.lightfield import LightField

Grid = tuple[int, int]

_USUAL_NAMES = r"lf|views|light_?field|hr_sai_y"
_LEAST_PITCH = 8  # of the lenslets of real cameras and microscopes
_PLENO = re.compile(r"\d{3}_\d{3}\.ppm", re.IGNORECASE)


class Wanted(NamedTuple):
    """The options of `read` that say where the views are."""

    layout: str | None = None
    grid: Grid | None = None
    key: str | None = None
    frame: int | None = None
    calibration: Calibration = Calibration(None, None)


@dataclass
class Stored:
    """One way to read what lies at a path."""

    #: The file, or the folder in which the views lie.
    path: Path
    #: ``(rows, cols, H, W, C)``, or one row if `grid_known` is false. It may still lie on the disk.
    views: Array
    #: "views" for a folder of them, "array", or the layout of one image.
    layout: str
    grid_known: bool = True
    #: What the file or its format says of the values, as in `Entry`.
    linear: bool | None = None
    alpha: bool | None = None
    white: float | None = None
    #: Whether the views stay on the disk, as those of a Zarr store do.
    lazy: bool = False
    #: What lfseg noted, if it wrote these views.
    tag: dict[str, Any] = dataclasses.field(default_factory=dict)
    known: truth.Truth = dataclasses.field(default_factory=truth.Truth)
    notes: list[Note] = dataclasses.field(default_factory=list)
    #: The places of `views`, counted in row order, for which there is no file.
    absent: list[int] = dataclasses.field(default_factory=list)
    #: For a running index: its first number, and a grid that is stated but larger than it spans.
    first: int = 0
    stated: Grid | None = None
    #: The number of these views' frame, and the files of each frame, if they are from a rig that took many.
    frame: int | None = None
    takes: rigs.Frames = dataclasses.field(default_factory=dict)
    #: Other ways to read the same, which are tried if the parallax does not bear this one out.
    others: list[Callable[[], "Stored"]] = dataclasses.field(default_factory=list)
    #: The numbers of these views among the frames of a film or a burst, if they were chosen.
    chosen: list[int] = dataclasses.field(default_factory=list)
    #: Where the lenslets lie, if the views are from an image of them.
    lattice: Lattice | None = None

    def __post_init__(self) -> None:
        check_size(self.views.shape)
        if isinstance(self.views, Streamed):  # what inference decodes is then not decoded again
            self.views = PerView(self.views.shape, self.views.dtype, self.views.view)

    def channels(self, wanted: Any) -> tuple[list[int], bool]:
        """The channels that show the scene, and whether the last is a weight."""
        last = self.views.shape[4] - 1
        weighted = ends_in_weight(self.views) if self.alpha is None else self.alpha
        colours = list(range(last + 1 - weighted)) if wanted is None else chosen(wanted, last + 1)
        return colours, weighted and last not in colours

    def field(self, channels: Any, linear: bool | None) -> LightField:
        """The views as they are stored, for inference."""
        colours, _ = self.channels(channels)
        linear = bool(self.linear if linear is None else linear)
        return LightField(
            picked(self.views, colours), linear=linear, metadata={"channels": colours, "white": self.white}
        )

    def placed(self, slots: np.ndarray) -> "Stored":
        """These views on a grid whose `slots` count them in row order, and are -1 where there is none."""

        def gathered(array: Array) -> Array:
            if len(array.shape) == 2:
                return array
            row, empty = regrid(array, (1, self.views.shape[1])), np.zeros(array.shape[2:], array.dtype)
            return Streamed(
                (*slots.shape, *empty.shape),
                array.dtype,
                lambda *at: empty if slots[at] < 0 else view_of(row, 0, int(slots[at])),
            )

        maps = {what: gathered(values) for what, values in self.known.maps.items()}
        notes, taken = [*self.notes], slots[slots >= 0]
        if np.ptp(np.flatnonzero(slots >= 0) - taken) and not self.absent:
            where = listed([str(tuple(np.argwhere(slots == view)[0].tolist())) for view in np.sort(taken)])
            text = f"The views were put on a grid by their parallax, in turn at {where}."
            notes.append(Note("reordered", text, "grid", f"1x{len(taken)}"))
        absent = np.flatnonzero((slots < 0) | np.isin(slots, self.absent)).tolist()
        known = replace(self.known, maps=maps)
        return replace(
            self, views=gathered(self.views), grid_known=True, known=known, notes=notes, absent=absent
        )


def open_stored(path: Path, wanted: Wanted) -> Stored:
    """Find the views at a path, reading only headers where the format allows."""
    if not path.is_dir() or zarr_store.is_store(path):
        return _from_file(path, wanted)
    key = wanted.key
    found = folders.find_input(path, key, wanted.layout is not None, wanted.frame is not None)
    if len(found) == 1:
        name = found[0].relative_to(path).as_posix()
        stored = _from_file(
            found[0], wanted._replace(key=None if key and key.lower() in name.lower() else key)
        )
        stored.notes.insert(0, Note("found", f"The light field in the folder is {name}."))
        return stored
    if len(found) <= 3 and wanted.grid is None and _holds_views(found[0]):
        raise folders.several(path, found)
    ways, optional = rigs.split(found)
    frames = [partial(_from_frame, takes, wanted) for takes in ways]
    if wanted.frame is not None:
        frames = [each for each, takes in zip(frames, ways, strict=True) if wanted.frame in takes] or frames
    elif optional or (wanted.grid and wanted.grid[0] * wanted.grid[1] == len(found)):
        # A grid that is given, and as large as one frame, says that there are frames.
        sizes = [max(map(len, takes.values())) for takes in ways]
        if not wanted.grid or wanted.grid[0] * wanted.grid[1] not in sizes:
            frames.insert(0, partial(_from_views, found, wanted.grid, found))
        else:
            frames = [frames[sizes.index(wanted.grid[0] * wanted.grid[1])]]
    if not frames:
        raise InputError(f"{path} holds no numbered frames of a rig, so leave out ", Option("frame"), ".")
    stored = frames[0]()
    stored.others = [*frames[1:]]
    return stored


def _from_frame(takes: rigs.Frames, wanted: Wanted) -> Stored:
    frame = min(takes) if wanted.frame is None else wanted.frame
    held = f"{len(takes)} frames, {min(takes)} to {max(takes)}"
    if frame not in takes:
        raise InputError(f"There is no frame {frame} among the {held}.")
    stored = _from_views(takes[frame], wanted.grid, [file for each in takes.values() for file in each])
    kind: Any = "left_out" if wanted.frame is None else "found"
    stored.notes.append(Note(kind, f"The rig took {held}, and this is frame {frame}.", "frame"))
    stored.frame, stored.takes = frame, takes
    return stored


def _from_views(found: list[Path], grid: Grid | None, series: list[Path]) -> Stored:
    folder = Path(os.path.commonpath([file.parent for file in found]))
    places, named, first = folders.place_views(found, grid)
    paths = [path for path in places if path]
    ends = [path.relative_to(folder).as_posix() for path in (paths[0], paths[-1])]
    notes = [Note("found", f"The {len(paths)} views are {folder.resolve().name}/{ends[0]} to {ends[1]}.")]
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
    stated = None
    if named is None and grid is None:
        source, stated = _stated_grid(folder, len(places), camera, tag)
        if stated and stated[0] * stated[1] == len(places):
            named = stated
            notes.append(Note("found", f"The grid of {stated[0]}x{stated[1]} is from {source}."))
    rows, cols = named or (1, len(places))
    entry = folders.stack_views(places, (rows, cols))
    middle = places[rows // 2 * cols + cols // 2] if named or cols % 2 else None
    known = truth.beside_views(places, middle, entry.shape[2:4], camera)
    read = [*paths, *(set(series) - set(found))]
    if spare := [file.name for file in folders.lookalikes(paths, read, entry.shape[2:4])]:
        notes.append(
            Note("left_out", f"Pictures that look like views were left out: {listed(spare)}.", "key")
        )
    absent = [index for index, path in enumerate(places) if path is None]
    stored = Stored(folder, entry.open(), "views", named is not None, known=known, notes=notes, absent=absent)
    stored.first, stored.stated = first or 0, stated
    return _described(stored, entry, tag)


def _stated_grid(
    folder: Path, count: int, camera: dict[str, float], tag: dict[str, Any]
) -> tuple[str, Grid | None]:
    """The smallest grid for a running index that a file, or a name such as ``dice_5x5``, gives."""
    stated = {"lfseg's list of them": tuple(tag["grid"])} if "grid" in tag else {}
    if {"num_cams_y", "num_cams_x"} <= set(camera):
        stated["parameters.cfg"] = (int(camera["num_cams_y"]), int(camera["num_cams_x"]))
    if square := re.search(r"(?<!\d)(\d\d?)x\1(?!\d)", folder.resolve().name, re.IGNORECASE):
        stated["the folder's name"] = (int(square[1]), int(square[1]))
    fitting = [
        pair for pair in stated.items() if min(pair[1]) > 0 and count <= pair[1][0] * pair[1][1] < 2 * count
    ]
    return min(fitting, key=lambda pair: pair[1][0] * pair[1][1], default=("", None))


def _holds_views(file: Path) -> bool:
    try:
        infer_layout(files.load(file, files.picture_header(file)))
    except FormatError:
        return False
    return True


def _from_file(path: Path, wanted: Wanted) -> Stored:
    found = files.open_file(path)
    tag, (layout, grid, key, frame, calibration) = found.tag, wanted
    if tag.get("content") in ("labels", "disparity", "depth", "confidence"):
        raise FormatError(f"{path} holds {tag['content']}, not the views of a light field.")
    if frame is not None:
        raise InputError(
            f"{path} is no folder with numbered frames of a rig, so leave out ", Option("frame"), "."
        )
    entry = files.choose(path, found, _USUAL_NAMES, key)

    def complete(stored: Stored) -> Stored:
        stored.known = truth.inside_file(path, found, stored.views.shape)
        return _described(stored, entry, tag)

    ours = tag.get("content") in ("views", "cutout") and len(entry.shape) == 5
    stated = named_axes(AXES if ours else entry.axes)
    if files.is_picture(entry) and not stated:
        image = np.atleast_3d(files.load(path, entry))
        if any(found.arrays[name] is entry for name in files.named(found, "[hl]r_sai_y")):
            layout, image = layout or "mosaic", image.swapaxes(0, 1)  # as BasicLFSR stores it
        if layout is None and "grid" in tag:
            layout, grid = "mosaic", grid or tuple(tag["grid"])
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


def _described(stored: Stored, entry: Entry, tag: dict[str, Any]) -> Stored:
    """Add what is known of the values. Views that lfseg wrote have no weights, whatever their format."""
    stored.tag, stored.linear = tag, tag.get("linear", entry.linear)
    stored.alpha = False if tag.get("content") == "views" else entry.alpha or None
    stored.white = tag.get("white", entry.white)
    return stored


def _from_array(path: Path, entry: Entry, axes: Axes, guessed: bool) -> Stored:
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
