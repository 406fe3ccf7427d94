"""Views that are a file each."""

import math
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.notes import Note, NoteKind
from lfseg.reading import folders, truth
from lfseg.reading.formats.base import manifest, read_note, without_folder
from lfseg.reading.inference import rigs
from lfseg.reading.inference.names import listed
from lfseg.reading.stored import Grid, Stored, Wanted

_PLENO = re.compile(r"\d{3}_\d{3}\.ppm", re.IGNORECASE)


def open_series(found: list[Path], wanted: Wanted) -> Stored:
    """The views in a series of files, or in one frame of it."""
    ways, optional = rigs.split(found)
    size = math.prod(wanted.grid or (0,))
    if wanted.frame is not None:
        ways = [takes for takes in ways if wanted.frame in takes] or ways
        if not ways:
            raise InputError("There are no numbered frames of a rig, so leave out ", Option("frame"), ".")
    fitting = [takes for takes in ways if size == max(map(len, takes.values()))]  # as a given grid says
    readings = [partial(_from_frame, takes, wanted) for takes in fitting or ways]
    if wanted.frame is None and not fitting and (optional or size == len(found)):
        readings.insert(0, partial(_from_views, found, wanted.grid, found))
    return replace(readings[0](), others=[*readings[1:]])


def _from_frame(takes: rigs.Frames, wanted: Wanted) -> Stored:
    frame = min(takes) if wanted.frame is None else wanted.frame
    held = f"{len(takes)} frames, {min(takes)} to {max(takes)}"
    if frame not in takes:
        raise InputError(f"There is no frame {frame} among the {held}.")
    stored = _from_views(takes[frame], wanted.grid, [file for each in takes.values() for file in each])
    kind: NoteKind = "left_out" if wanted.frame is None else "found"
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
        source, stated = _stated_grid(folder, places, camera, tag)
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
    stored.files = [path.relative_to(folder).as_posix() if path else "" for path in places]
    stored.first, stored.stated = first or 0, stated
    return stored.described(entry, tag)


def _stated_grid(
    folder: Path, places: truth.Places, camera: dict[str, float], tag: dict[str, Any]
) -> tuple[str, Grid | None]:
    """The smallest grid for a running index that a file, or a name such as ``dice_5x5``, gives."""
    stated = {"lfseg's list of them": tuple(tag["grid"])} if "grid" in tag else {}
    if {"num_cams_y", "num_cams_x"} <= set(camera):
        stated["parameters.cfg"] = (int(camera["num_cams_y"]), int(camera["num_cams_x"]))
    if square := re.search(r"(?<!\d)(\d\d?)x\1(?!\d)", folder.resolve().name, re.IGNORECASE):
        stated["the folder's name"] = (int(square[1]), int(square[1]))
    # A cross starts half a row in. An index without gaps has lost a row at most, or else it was renumbered.
    lost = 1 if all(places) else 4
    fitting = [
        (source, (rows, cols))
        for source, (rows, cols) in stated.items()
        if 0 <= rows * cols - len(places) <= lost * cols
    ]
    return min(fitting, key=lambda pair: math.prod(pair[1]), default=("", None))
