"""Write what a sequence holds, a frame at a time: its labels or disparity, a table of paths, or a film."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import InputError, OutputError
from lfseg.core.lazy import Array, Streamed
from lfseg.core.masks import on_boundaries
from lfseg.core.progress import Progress, report, span
from lfseg.core.staging import atomic, check_output, check_space
from lfseg.edits.catalogue import Catalogue, to_json
from lfseg.project.inputs import check_inputs_stay
from lfseg.project.measuring import measure
from lfseg.reading.formats.base import manifest, read_note
from lfseg.reading.mapping import place_in_input, to_files, view_from_input
from lfseg.sequence import Sequence
from lfseg.writing import encoders
from lfseg.writing.animation import FPS
from lfseg.writing.annotations import write_table
from lfseg.writing.export import DISPARITY
from lfseg.writing.exports import KINDS, Request, Target, export
from lfseg.writing.exports.target import FILMS
from lfseg.writing.films import frame_count, write_film
from lfseg.writing.forms import stamped, with_side_file

_ARRAYS = (".npy", ".h5", ".hdf5")
#: What can be written, and the suffixes of each, with "" for a folder.
SEQUENCE_KINDS = {"objects": (*_ARRAYS, "", *FILMS), "disparity": (*_ARRAYS, ""), "table": (".csv",)}
_TINT = 0.45


def check_sequence_output(path: str | Path, what: str | None, overwrite: bool) -> str:
    """What is to be written at a path, which by default its suffix says. Call this before any long work."""
    suffix = _suffix(Path(path))
    what = what or ("table" if suffix == ".csv" else "objects")
    if what not in SEQUENCE_KINDS:
        raise InputError(
            f"Of a whole sequence, lfseg writes {', '.join(SEQUENCE_KINDS)}, but not {what}. "
            "For that, choose one frame with --frame."
        )
    if suffix not in SEQUENCE_KINDS[what]:
        forms = ", ".join(each or "a folder" for each in SEQUENCE_KINDS[what])
        raise OutputError(f"Cannot write {path}: the forms for a sequence's {what} are {forms}.")
    frame_count(path, 1, FPS, overwrite) if suffix in FILMS else check_output(path, overwrite)
    return what


def write_sequence(
    path: str | Path,
    sequence: Sequence,
    what: str | None = None,
    *,
    view: Any = None,
    fps: float = FPS,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write all frames of a sequence. Labels and disparity lie on the input's files, as a project's do.

    Parameters
    ----------
    path
        A ``.npy`` or ``.h5`` gets ``(frames, rows, cols, H, W)``, and a folder gets a folder for each frame.
        A ``.csv`` gets a row for each object in each frame. A ``.mp4``, ``.webp`` or ``.gif`` shows the
        objects over one view.
    what
        ``"disparity"`` for that in place of the objects.
    view
        The ``(row, col)`` of the table or the film, as the input's files count it; by default the centre.
    """
    path, what = Path(path).expanduser(), check_sequence_output(path, what, overwrite)
    suffix, shown = _suffix(path), view_from_input(sequence[0].field, view)
    for source in (sequence.fields.source, sequence.path):
        check_inputs_stay(path, source)
    if view is not None and suffix not in (".csv", *FILMS):
        raise InputError("Only a sequence's table and film are of one view. Leave it out to write all views.")
    if suffix == ".csv":
        facts = {"view": place_in_input(sequence[0].field, shown)}
        write_table(path, _paths(sequence, shown, progress), facts=facts, overwrite=overwrite)
    elif suffix in FILMS:
        frame_count(path, 2, fps, overwrite)
        write_film(path, _film(sequence, shown), len(sequence), fps, overwrite, progress)
    elif suffix:
        _write_array(path, sequence, what, overwrite, progress)
    else:
        _write_folders(Target(path, overwrite=overwrite), sequence, what, progress)


def tinted(picture: np.ndarray, labels: np.ndarray, catalogue: Catalogue) -> np.ndarray:
    """A picture with each object in its colour, and outlined."""
    inside, picture = labels > 0, picture.copy()
    colours = "".join(catalogue[number].colour[1:] for number in sorted(catalogue))
    tints = np.frombuffer(bytes.fromhex(colours), np.uint8).reshape(-1, 3)
    tints = tints.take(np.searchsorted(sorted(catalogue), labels[inside]), axis=0)
    share = np.where(on_boundaries(labels)[inside], 1, np.float32(_TINT))[:, None]
    picture[inside] = np.rint(picture[inside] * (1 - share) + tints * share)
    return picture


def _film(sequence: Sequence, view: tuple[int, int]) -> Callable[[int], np.ndarray]:
    (rows, cols), state = sequence.fields.first.grid, sequence.ledger.shared
    picture = sequence.fields.pictures((rows - 1 - view[0], cols - 1 - view[1]) if state.swapped else view)
    return lambda index: tinted(picture(index), sequence.objects[index, *view], state.catalogue)


def _suffix(path: Path) -> str:
    return path.suffix.lower() if path.suffix[1:2].isalpha() and not path.is_dir() else ""


def _paths(sequence: Sequence, view: tuple[int, int], progress: Progress) -> list[dict[str, Any]]:
    rows = []
    for index, frame in enumerate(sequence):
        report(progress, "Measuring", index / len(sequence))
        objects = frame.objects.snapshot()
        found = (
            {} if objects.is_empty else measure(frame.field, objects, frame.analysis.depth().disparity, view)
        )
        for number, entry in frame.catalogue.items():
            row = {
                "object": number,
                "name": entry.name,
                "class": frame.class_of.get(number, ""),
                "frame": index,
            }
            rows.append(row | found.get(number, {"area": 0}))
    return sorted(rows, key=lambda row: row["object"])


def _write_array(path: Path, sequence: Sequence, what: str, overwrite: bool, progress: Progress) -> None:
    first = sequence[0]
    if what == "objects":
        tag = {"content": "labels", "legend": to_json(first.catalogue, first.class_of)}
        dtype = np.min_scalar_type(max(first.catalogue, default=0))
    else:
        tag, dtype = dict(DISPARITY), np.dtype(np.float32)
        sequence.estimate_depth(progress=span(progress, 0, 0.9))  # in order, or it would not be steady
        progress = span(progress, 0.9, 1)

    @lru_cache(2)
    def rays(index: int) -> Array:
        if what == "objects":  # which needs no views
            return to_files(sequence.ledger.edits(index).objects, first.field)
        frame = sequence[index]
        return to_files(frame.analysis.depth().disparity, frame.field, "disparity")

    shape = (len(sequence), *rays(0).shape)
    array = Streamed(shape, dtype, lambda index, row: rays(index)[row].astype(dtype))
    tag = stamped(tag | {"axes": ["time", "row", "col", "y", "x"]})
    with with_side_file(path, tag, overwrite) as staged:
        if path.suffix.lower() == ".npy":
            check_space(staged, math.prod(shape) * dtype.itemsize)
            encoders.write_npy(staged, array, progress)
        else:
            encoders.write_hdf5(staged, array, tag, progress)


def _write_folders(target: Target, sequence: Sequence, what: str, progress: Progress) -> None:
    listing = manifest(target.path, f"{what} of frames")
    names, earlier = (
        [f"{what}_{number:06}" for number in sequence.numbers],
        read_note(listing).get("files", ()),
    )
    if theirs := [name for name in names if (target.path / name).exists() and name not in earlier]:
        raise OutputError(f"{target.path} has {theirs[0]}, which lfseg did not write. Choose another output.")
    with atomic(target.path, target.overwrite, stale=earlier) as staged:
        staged.mkdir()
        for index, (name, frame) in enumerate(zip(names, sequence, strict=True)):
            share = span(progress, index / len(names), (index + 1) / len(names))
            export(KINDS[what], Request(frame), replace(target, path=staged / name, progress=share))
        (staged / listing.name).write_text(json.dumps(stamped({"content": what, "files": names}), indent=2))
