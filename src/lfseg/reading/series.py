"""Views that are a file each."""

import math
import os
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.notes import Note
from lfseg.reading import folders, truth
from lfseg.reading.containers import layout_of, shows_lenslets
from lfseg.reading.files import FILM_SUFFIXES, load
from lfseg.reading.formats.base import manifest, read_note, without_folder
from lfseg.reading.inference import rigs
from lfseg.reading.inference.names import listed
from lfseg.reading.opened import Draft, Drafts, Opened
from lfseg.reading.options import ReadOptions
from lfseg.source import Grid, Source

_PLENO = re.compile(r"\d{3}_\d{3}\.ppm", re.IGNORECASE)


def in_series(opened: Opened, found: list[Path], options: ReadOptions) -> Drafts:
    """The ways to read a series of files: as one light field, or as the frames of a rig."""
    if found[0].suffix.lower() in FILM_SUFFIXES:
        return [partial(_draft, opened, {-1: dict(enumerate(found))}, options)]
    ways, optional = rigs.split(found)
    size = math.prod(options.grid or (0,))
    if options.frame is not None:
        ways = [takes for takes in ways if options.frame in takes] or ways
        if not ways:
            raise InputError("There are no numbered frames of a rig, so leave out ", Option("frame"), ".")
    fitting = [takes for takes in ways if size == max(map(len, takes.values()))]  # as a given grid says
    ways = fitting or ways
    if options.frame is None and not fitting and (optional or size == len(found)):
        ways = [{-1: dict(enumerate(found))}, *ways]
    return [partial(_draft, opened, takes, options) for takes in ways]


def _draft(opened: Opened, takes: rigs.Takes, options: ReadOptions) -> Draft:
    """The fullest frame shows where each camera stands. A still light field is the one frame -1."""
    fullest = max(takes.values(), key=len)
    places, named, first = folders.place_views(list(fullest.values()), options.grid)
    paths = [path for path in places if path]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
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
    if named is None and options.grid is None:
        origin, stated = _stated_grid(folder, places, camera, tag)
        if stated and stated[0] * stated[1] == len(places):
            named = stated
            notes.append(Note("found", f"The grid of {stated[0]}x{stated[1]} is from {origin}."))

    cameras = {path: camera for camera, path in fullest.items()}
    frames = [[path and take.get(cameras[path]) for path in places] for take in takes.values()]
    names = tuple(
        tuple(path.relative_to(opened.folder).as_posix() if path else "" for path in each) for each in frames
    )
    source = Source(files=names, layout="views", notes=tuple(notes))
    if paths[0].suffix.lower() in FILM_SUFFIXES:
        source = _of_films(opened, source, options)
    elif -1 not in takes:
        source = options.sequence(source, list(takes))
        if options.frame is None and opened.entry(source).shape != opened.entry(source.at(0)).shape:
            source = source.at(0)  # the frames are separate shots
    elif named is None and options.grid is None and not tag:
        _check_not_whole(opened.folder, paths)
    entry = opened.entry(source)
    read = [path for take in takes.values() for path in take.values()]
    if spare := [file.name for file in folders.lookalikes(paths, read, entry.shape[2:4])]:
        text = f"Pictures that look like views were left out: {listed(spare)}."
        source = source.noting(Note("left_out", text, "key"))
    draft = opened.draft(source, entry, tag, options)
    source = draft.source.placed(np.reshape(draft.source.slots, named or (1, -1)))
    return draft._replace(source=source, grid_known=named is not None, first=first or 0, stated=stated)


def _check_not_whole(folder: Path, paths: list[Path]) -> None:
    """Refuse numbered pictures that each hold a light field. Of many, only raw lenslets are likely to."""
    entry = folders.view_header(middle := paths[len(paths) // 2])
    if len(paths) <= folders.FEW and (layout := layout_of(np.atleast_3d(load(middle, entry)))):
        raise folders.several(folder, paths, layout)
    if entry.shape[2:] != (3,) and shows_lenslets(np.atleast_3d(load(middle, entry))):
        raise folders.several(folder, paths, "lenslet")


def _of_films(opened: Opened, source: Source, options: ReadOptions) -> Source:
    """A film for each camera as a sequence."""
    lengths = {name: opened.array(name).shape[0] for name in source.frame_files if name}
    (usual, _), *others = Counter(lengths.values()).most_common()
    if others and options.stretch is None:
        odd = listed([f"{name} has {length} frames" for name, length in lengths.items() if length != usual])
        rest = listed([name for name, length in lengths.items() if length == usual])
        raise FormatError(
            f"The films differ in length: {odd}, against {usual} in {rest}. If they started together, give ",
            Option("stretch", f"0,{min(lengths.values()) - 1}"),
            ". If each is a light field of its own, open one of them.",
        )
    source = replace(source, axes=opened.array(min(lengths)).axes)
    return options.sequence(source, list(range(min(lengths.values()))))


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
