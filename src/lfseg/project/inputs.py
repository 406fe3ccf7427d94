"""The files that a project was made from, and the guard by which no output replaces them."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, LightFieldError, OutputError
from lfseg.core.lazy import view_of
from lfseg.lightfield import LightField
from lfseg.project.container import SEQUENCE, damage_named, is_sequence, read_manifest
from lfseg.project.parts import read_field
from lfseg.reading import files, folders
from lfseg.reading.formats import zarr_store
from lfseg.reading.formats.base import TAG, read_note, sidecar
from lfseg.reading.inference.layout import LAYOUTS
from lfseg.reading.reader import can_read, read
from lfseg.source import Source


def check_inputs_stay(
    output: str | Path, source: LightField | Source | str | Path | None, key: str | None = None
) -> None:
    """Refuse an output that is the input `source`, holds it, or is or holds one of the views in it.

    The files that a project was made from count too. It knows them by their contents, under any name.
    """
    place = Path(output).expanduser().resolve()
    if source is None or not place.exists():
        return
    inputs = []
    if isinstance(source, str | Path):
        inputs = _files(path := Path(source).expanduser(), key)
        source = saved_field(path)
    if source is not None:
        inputs += _files_of(source, place, key)
    for file in inputs:
        whole = file.resolve()
        if whole.exists() and any(map(place.samefile, (whole, *whole.parents))):
            raise OutputError(f"Writing {output} would replace the input {file}. Choose another output.")


def saved_field(path: Path) -> LightField | None:
    """That of a saved project, or the first frame of a sequence. Damage is named only when it is opened."""
    with suppress(LightFieldError), damage_named(path):
        if not is_sequence(path):
            return read_field(path / read_manifest(path)["parts"]["field"])
        field = read_field(next(path.glob("views-*-0")))
        if stated := json.loads((path / SEQUENCE).read_bytes())["path"]:
            field.source = video_of(field.source, path, stated)
        return field
    return None


def video_of(source: Source, saved: Path, stated: str) -> Source:
    """A saved sequence's source with its path: the `stated` one, or else a renamed video beside it."""
    if (path := Path(os.path.normpath(saved / stated))).exists():
        return replace(source, path=path)
    for entry in filter(can_read, sorted(saved.parent.iterdir())):
        names = ((entry.name,),) if source.files == ((path.name,),) else source.files
        moved = replace(source, path=entry, files=names)
        with suppress(OSError):
            if any(map(source.has_read, replace(moved, files=(moved.frame_files,)).paths)):
                return moved
    return source


def _files(source: Path, key: str | None) -> list[Path]:
    """The source, and what is read in it. Where that is not plain, all that it holds."""
    if not source.is_dir():
        return [source]
    if zarr_store.is_store(source):
        return [source, *source.rglob("*")]
    try:
        return [source, *folders.find_input(source, key, one_image=False)]
    except FormatError:
        return [source, *source.iterdir()]


def _files_of(field: LightField | Source, place: Path, key: str | None) -> list[Path]:
    """Those that a light field was read from, and those at a place which have the same contents."""
    source = field if isinstance(field, Source) else field.source
    named = [*(_files(source.path, key) if source.path else ()), *source.paths]
    if source.prints:
        found = filter(source.has_read, place.iterdir() if place.is_dir() else [place])
        own = {name for name, _, _ in source.prints}
        # An export can equal its capture byte for byte. Then its side file shows that it was never renamed.
        return named + [
            file for file in found if file.name in own or read_note(sidecar(file)).get("file") != file.name
        ]
    if isinstance(field, Source) or (named and all(map(Path.exists, named))):
        return named
    return named + _showing(field, place)


def _showing(field: LightField, place: Path) -> list[Path]:
    """The files at or round a place that give a light field's pixels. Formats 1 and 2 have no checksums."""
    source = field.source
    with suppress(LightFieldError, OSError):
        tag = _tag(place)
        is_export = "settings" in tag and place.stem != field.name
        if can_read(place) and tag.get("content", "views") == "views" and not is_export:
            layout = source.layout if source.layout in LAYOUTS else None
            options: dict[str, Any] = source.settings | {
                "frames": None,
                "layout": layout,
                "grid": source.grid,
            }
            found = read(place.parent if source.layout == "views" and place.is_file() else place, **options)
            old = view_of(field.views, *field.centre)
            if found.shape == field.shape and np.array_equal(view_of(found.views, *field.centre), old):
                return found.source.paths
    return []


def _tag(place: Path) -> dict[str, Any]:
    """What lfseg noted when it wrote a file or a folder."""
    if place.is_dir():
        return next(map(read_note, sorted(place.glob(f"*.{TAG}.json"), reverse=True)), {})
    return files.open_file(place).tag if can_read(place) else {}
