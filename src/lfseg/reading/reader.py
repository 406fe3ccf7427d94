"""`read`: from a path to a light field in the convention."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.capture.handheld import film
from lfseg.capture.handheld.opening import FrameChoice, choose_photos, open_film, rectified
from lfseg.core.errors import FormatError
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.lightfield import LightField
from lfseg.reading import files, folders
from lfseg.reading.archives import unpacked
from lfseg.reading.arranging import settle
from lfseg.reading.assembling import assemble
from lfseg.reading.containers import open_container
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.formats.base import check_fits, naming
from lfseg.reading.inference import rigs
from lfseg.reading.inference.layout import infer_layout
from lfseg.reading.inference.view_order import ViewOrder
from lfseg.reading.part import whole_numbers
from lfseg.reading.series import open_series
from lfseg.reading.single_image import Calibration
from lfseg.reading.stored import Grid, Stored, Wanted

SUFFIXES = (*pictures.SUFFIXES, *files.ARRAY_SUFFIXES, *files.LYTRO_SUFFIXES, *film.SUFFIXES, ".zip")


def can_read(path: str | Path) -> bool:
    """Whether `read` may have something to say about a path. Only its name is looked at."""
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES


def read(
    path: str | Path,
    layout: str | None = None,
    grid: Grid | None = None,
    *,
    order: str | ViewOrder | None = None,
    central: int | None = None,
    crop: tuple[int, int, int, int] | None = None,
    shrink: int = 1,
    linear: bool | None = None,
    channels: Any = None,
    key: str | None = None,
    frame: int | None = None,
    stretch: tuple[int, int] | None = None,
    frames: int | Sequence[int] | None = None,
    rectify: bool = True,
    white: str | Path | None = None,
    dark: str | Path | None = None,
    progress: Progress = None,
) -> LightField:
    """Open a folder of views, one image that holds them all, an array or a film. The rest is inferred.

    Parameters
    ----------
    path
        A folder or its zip, an image, an MPO, a film, or a ``.npy``, ``.npz``, ``.mat``, HDF5, TIFF or Zarr
        array.
    layout
        How one image holds the views: ``"lenslet"``, ``"mosaic"`` or ``"quilt"``.
    grid
        ``(rows, cols)`` as stored: of the views, of the pixels under a lenslet, or of a quilt's tiles.
    order
        ``"as-stored"``, or any of ``snake-rows``, ``snake-cols``, ``transpose``, ``flip-rows`` and
        ``flip-cols`` with commas between them.
    central
        Keep only this many rows and columns of views about the centre.
    crop
        ``(top, left, height, width)`` in the input's pixels.
    shrink
        Divide the height and the width by this whole number.
    linear
        Whether the values are linear light.
    channels
        The numbers of the channels to use, from 0.
    key
        Which array of a file, or which files of a folder by a part of their names.
    frame
        Which of a rig's frames, by the number in its names. The path ``FOLDER@NUMBER`` says the same.
    stretch
        The first and the last frame of a film, or photo of a burst, to choose views from; counted from 0.
    frames
        How many of them to take as views, or else the number of each.
    rectify
        Whether to turn views that do not face one way, as from a hand-held camera or a hand-built rig.
    white, dark
        The frames that calibrate a raw lenslet image, or ``"none"``. By default, those that lie beside it.

    Returns
    -------
    LightField
        Its `notes` say what was found and inferred. The views are in memory, except a Zarr store's.
    """
    source, frame = _source(path, frame)
    if source.suffix.lower() == ".lfseg":
        raise FormatError(f"{path} is a project, not a light field. Open it with lfseg.Project.open.")
    if grid is not None:
        rows, cols = whole_numbers(grid, 2, "grid is (rows, cols), both at least 1")
        grid = rows, cols
    given = None if order is None else ViewOrder.parse(order)
    wanted = Wanted(layout, grid, key, frame, Calibration(white, dark))
    report(progress, "Reading", 0.0)
    with ExitStack() as stack:
        stack.enter_context(naming(source))
        zipped = source.suffix.lower() == ".zip" and source.is_file()
        inner = stack.enter_context(unpacked(source, span(progress, 0, 0.1))) if zipped else source
        choice, values = FrameChoice(stretch, frames), {"channels": channels, "linear": linear}
        filmed = inner.is_file() and inner.suffix.lower() in film.SUFFIXES
        start = 0.7 if filmed else 0.2
        stored = open_film(inner, choice, span(progress, 0, start)) if filmed else _open(inner, wanted)
        if not stored.chosen and any(each is not None for each in choice):
            stored = choose_photos(stored, choice, values, span(progress, 0.1, start))
        if (central, crop, shrink) == (None, None, 1) and not (stored.lazy or stored.others):
            check_fits(stored.path, stored.views)
        stored = rectified(stored, values, grid is not None) if rectify else stored
        stored, arrangement = settle(stored, grid, given, **values)
        stored.lazy &= not zipped
        field = assemble(
            stored, arrangement, (central, crop, shrink), channels, linear, span(progress, start, 1)
        )
        if zipped:  # its files are about to go
            for name in ("true_disparity", "true_labels"):
                setattr(field, name, None if getattr(field, name) is None else np.array(getattr(field, name)))
    field.name = source.resolve().name if source.is_dir() else source.stem
    field.name += "" if stored.frame is None else f"@{stored.frame}"
    field.metadata["source"] = str(
        (source if zipped else stored.path if stored.frame is None else source).resolve()
    )
    field.metadata["opened"] = os.path.abspath(source)  # noqa: PTH100, since a link's name and folder count
    report(progress, "Reading", 1.0)
    return field


def rig_frames(path: str | Path, **options: Any) -> dict[Path, list[Path]]:
    """For a folder with numbered frames of a rig: the path by which `read` opens each, and its files.

    Empty for anything else. `options` are those of `read`.
    """
    source = Path(path)
    wanted = Wanted(**{name: options[name] for name in Wanted._fields if name in options})
    if not source.is_dir() or zarr_store.is_store(source) or wanted.frame is not None:
        return {}
    if not rigs.split(folders.find_input(source, wanted.key, wanted.layout is not None)).ways:
        return {}
    stored = _open(source, wanted)
    if stored.others:
        stored, _ = settle(
            stored, wanted.grid, None, channels=options.get("channels"), linear=options.get("linear")
        )
    return {Path(f"{source.absolute()}@{number}"): take for number, take in stored.takes.items()}


def _source(path: str | Path, frame: Any) -> tuple[Path, int | None]:
    """The path that exists, and the frame that the option or the path's end asks for."""
    if frame is not None:
        (frame,) = whole_numbers(frame, 1, "frame is the number in a frame's names", least=0)
    if (
        isinstance(path, str | Path)
        and (found := re.fullmatch(r"(.+)@(\d+)", str(path)))
        and not Path(path).exists()
    ):
        return files.existing(found[1]), int(found[2])
    return files.existing(path), frame


def _open(path: Path, wanted: Wanted) -> Stored:
    """Find the views at a path, reading only headers where the format allows."""
    if not path.is_dir() or zarr_store.is_store(path):
        return open_container(path, wanted)
    key = wanted.key
    found = folders.find_input(path, key, wanted.layout is not None, wanted.frame is not None)
    if len(found) == 1:
        name = found[0].relative_to(path).as_posix()
        stored = open_container(
            found[0], wanted._replace(key=None if key and key.lower() in name.lower() else key)
        )
        stored.notes.insert(0, Note("found", f"The light field in the folder is {name}."))
        return stored
    if len(found) <= 3 and wanted.grid is None and _holds_views(found[0]):
        raise folders.several(path, found)
    return open_series(found, wanted)


def _holds_views(file: Path) -> bool:
    try:
        infer_layout(files.load_picture(file))
    except FormatError:
        return False
    return True
