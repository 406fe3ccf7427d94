"""`inspect`, from a path to its `Source`, and `read`, from that to the light field."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.capture.lenslets.drawing import lattice_picture
from lfseg.core.channels import picked
from lfseg.core.errors import FormatError, InputError
from lfseg.core.lazy import Array, gathered
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.lightfield import LightField
from lfseg.reading import files, folders
from lfseg.reading.archives import unpacked
from lfseg.reading.arranging import settle
from lfseg.reading.assembling import assemble
from lfseg.reading.containers import in_whole_files
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.formats.base import naming
from lfseg.reading.inference import rigs
from lfseg.reading.opened import Drafts, Opened
from lfseg.reading.options import ReadOptions
from lfseg.reading.series import in_series
from lfseg.source import Grid, Source

SUFFIXES = (*pictures.SUFFIXES, *files.ARRAY_SUFFIXES, *files.LYTRO_SUFFIXES, *files.FILM_SUFFIXES, ".zip")


def can_read(path: str | Path) -> bool:
    """Whether `read` may have something to say about a path. Only its name is looked at."""
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES


def inspect(
    path: str | Path,
    layout: str | None = None,
    grid: Grid | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> Source:
    """Find out how the files at a path are a light field, or a sequence of them.

    The path is a folder or its zip, an image, an MPO, a film, or a ``.npy``, ``.npz``, ``.mat``, HDF5, TIFF
    or Zarr array. What the files say of themselves counts first, the options of `lfseg.io.ReadOptions`
    overrule that, and the rest is inferred from the pixels.
    """
    place, given = _place(path, ReadOptions(layout, grid, **options))
    with opening(place, span(progress, 0, 0.1)) as opened:
        return _inspect(opened, place, given, span(progress, 0.1, 1))


def read(
    path: Source | str | Path,
    layout: str | None = None,
    grid: Grid | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> LightField:
    """The light field of a `Source`, which guesses nothing, or of a path with the options of `inspect`.

    Its `notes` say what was found and inferred. The views are in memory, except a Zarr store's.
    """
    given = ReadOptions(layout, grid, **options)
    if not isinstance(path, Source):
        place, given = _place(path, given)
    elif given == ReadOptions():
        place = place_of(path)
    else:
        raise InputError("A Source says how it is read, so it takes no options. Give them to lfseg.inspect.")
    report(progress, "Reading", 0.0)
    start = 0.7 if place.suffix.lower() in files.FILM_SUFFIXES else 0.2
    with opening(place, span(progress, 0, 0.1)) as opened:
        source = (
            path if isinstance(path, Source) else _inspect(opened, place, given, span(progress, 0.1, start))
        )
        field = assemble(opened, source, span(progress, start, 1))
    report(progress, "Reading", 1.0)
    return field


def rig_frames(path: str | Path, **options: Any) -> dict[Path, list[Path]]:
    """For a folder with numbered frames of a rig: the path by which `read` opens each, and its files.

    Empty for anything else. `options` are those of `read`.
    """
    folder, given = Path(path), ReadOptions(**options)
    if not _is_folder(folder) or given.frame is not None:
        return {}
    if not rigs.split(folders.find_input(folder, given.key, given.layout is not None)).ways:
        return {}
    source = inspect(folder, **vars(replace(given, rectify=False)))
    return {
        Path(f"{folder.absolute()}@{number}"): [folder / name for name in source.at(at).frame_files if name]
        for at, number in enumerate(source.numbers)
    }


def lenslets_of(source: Source) -> np.ndarray | None:
    """A picture by which to judge the lattice of a source, if it has one."""
    if source.lattice is None:
        return None
    with opening(place_of(source)) as opened:
        return lattice_picture(opened.image(source), source.lattice)


@contextmanager
def original_views(source: Source) -> Iterator[Array]:
    """On the light field's grid, the views as their files show them: whole, at full size and not turned."""
    with opening(place_of(source)) as opened:
        stack = opened.stack(replace(source, warps=()))
        yield picked(gathered(stack, source.views), list(source.channels))


def place_of(source: Source) -> Path:
    """The path of a source, which must still be there."""
    if source.path is None:
        raise InputError("This Source has no path, as one that came from an array or from a project.")
    return files.existing(source.path)


@contextmanager
def opening(path: Path, progress: Progress = None) -> Iterator[Opened]:
    """The files at a path. Those of a zip are there only meanwhile."""
    with naming(path), ExitStack() as stack:
        if path.suffix.lower() == ".zip" and path.is_file():
            opened = Opened(stack.enter_context(unpacked(path, progress)))
        else:
            opened = Opened(path if _is_folder(path) else path.parent)
        stack.callback(opened.forget)
        yield opened


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not zarr_store.is_store(path)


def _place(path: str | Path, options: ReadOptions) -> tuple[Path, ReadOptions]:
    """The path that exists, and the options with any frame that its end asks for."""
    found = isinstance(path, str | Path) and re.fullmatch(r"(.+)@(\d+)", str(path))
    if found and not Path(path).exists():
        path, options = found[1], replace(options, frame=int(found[2]))
    if (place := files.existing(path)).suffix.lower() == ".lfseg":
        raise FormatError(f"{path} is a project, not a light field. Open it with lfseg.Project.open.")
    return Path(os.path.abspath(place)), options  # noqa: PTH100, since a link's name and folder count


def _inspect(opened: Opened, path: Path, options: ReadOptions, progress: Progress) -> Source:
    source = settle(opened, _drafts(opened, path, options, progress), options, progress)
    if options.frame is None and source.frame:
        opened.forget(keep=(source := source.at(0)).frame_files)
    part = options.cut(source)
    if part.shape != source.shape:
        text = "Only a part was read: {}x{} views of {}x{} pixels.".format(*part.shape)
        part = part.noting(Note("found", text))
    if options.linear is None and source.linear:
        part = part.noting(Note("guessed", "The values are taken as linear light.", "linear", "no"))
    return replace(part, path=path)


def _drafts(opened: Opened, path: Path, options: ReadOptions, progress: Progress) -> Drafts:
    """The ways to read what lies at a path."""
    folder, key = opened.folder, options.key
    if folder == path.parent != path:
        return in_whole_files(opened, [path.name], options, progress)
    found = folders.find_input(folder, key, options.layout is not None, options.frame is not None)
    names = [file.relative_to(folder).as_posix() for file in found]
    if len(found) == 1 or options.layout is not None:
        options = replace(options, key=None if key and key.lower() in names[0].lower() else key)
        notes = [Note("found", f"The light field in the folder is {names[0]}.")] * (len(found) == 1)
        return in_whole_files(opened, names, options, progress, *notes)
    return in_series(opened, found, options)
