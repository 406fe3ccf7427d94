"""The forms in which an array is saved: one file of a format, or a folder with a file for each view."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import OutputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.io.formats import hdf5, netpbm, npy, png, tiff
from lfseg.io.formats.base import AXES, TAG, blocks, manifest, read_note, sidecar
from lfseg.io.writing.staging import atomic, check_space

PNG_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16))


def form_of(path: str | Path) -> str:
    """The suffix that names a format, or "" for a folder."""
    suffix = Path(path).suffix.lower()
    suffix = {".tiff": ".tif", ".hdf5": ".h5"}.get(suffix, suffix)
    if suffix in (".npy", ".tif", ".h5", ".png", ".pfm"):
        return suffix
    if suffix[1:2].isalpha() and not Path(path).is_dir():
        raise OutputError(f"Cannot write {path}: name a .npy, .tif, .h5, .png or .pfm file, or a folder.")
    return ""


def save(path: str | Path, array: Array, tag: dict[str, Any], overwrite: bool, progress: Progress) -> None:
    """Write a picture or an array over rays. `tag` says what it holds, and is kept where the form allows."""
    form = form_of(path)
    if form == "":
        _write_folder(Path(path).expanduser(), array, tag, overwrite, progress)
        return
    if form == ".pfm" and ("unit" not in tag or len(array.shape) != 2):
        raise OutputError(
            f"Cannot write {path}: a PFM holds the disparity of one view. Name a folder for all."
        )
    if form == ".png" and array.dtype not in PNG_TYPES:
        raise OutputError(f"Cannot write {path}: a PNG holds 8 or 16 bits, not {array.dtype}. Write a .tif.")
    if form == ".png" and array.shape[4:] > (4,):
        raise OutputError(f"Cannot write {path}: a PNG holds up to 4 channels. Write a .tif.")
    beside = sidecar(Path(path).expanduser())
    ours = TAG in read_note(beside)
    noted = form in (".npy", ".pfm") and ("unit" in tag or "missing" in tag or tag["content"] == "views")
    if len(array.shape) > 3 and form != ".png":
        tag = tag | {"axes": AXES[: len(array.shape)]}
    with ExitStack() as stack:
        note = stack.enter_context(atomic(beside, overwrite or ours)) if noted else None
        staged = stack.enter_context(atomic(path, overwrite))
        if form in (".npy", ".tif"):
            check_space(staged, math.prod(array.shape) * array.dtype.itemsize)
        _write_file(staged, form, array, tag, progress)
        if note:
            note.write_text(json.dumps({TAG: tag, "crc": npy.checksum(staged)}, indent=2))
    if ours and not noted:  # it spoke of the file that has just been replaced
        beside.unlink()


def _write_file(path: Path, form: str, array: Array, tag: dict[str, Any], progress: Progress = None) -> None:
    if form == ".npy":
        npy.write(path, array, progress)
    elif form == ".tif":
        tiff.write(path, array, tag, progress)
    elif form == ".h5":
        hdf5.write(path, array, tag, progress)
    elif form == ".pfm":
        netpbm.write_pfm(path, np.asarray(array))
    elif len(array.shape) < 4:
        png.write(path, np.asarray(array), tag)
    else:
        rows, cols, height, width, *rest = array.shape
        check_memory(2 * math.prod(array.shape) * array.dtype.itemsize, "A mosaic", "Write a folder instead.")
        mosaic = np.empty((rows, height, cols, width, *rest), array.dtype)
        for (row, col), view in blocks(array, progress):
            mosaic[row, :, col] = view
        png.write(path, mosaic.reshape(rows * height, cols * width, *rest), tag | {"grid": [rows, cols]})


def _write_folder(path: Path, array: Array, tag: dict[str, Any], overwrite: bool, progress: Progress) -> None:
    """A file for each view, and a list of them, by which a later export knows what it may remove."""
    stains = tag["content"] == "views" and array.shape[4] not in (1, 3)
    form = ".pfm" if "unit" in tag else ".png" if array.dtype in PNG_TYPES and not stains else ".tif"
    stem = "view" if tag["content"] == "views" else tag["content"]
    places = list(np.ndindex(array.shape[:2] if len(array.shape) > 3 else ()))
    names = {place: "_".join([stem, *(f"{index:02}" for index in place)]) + form for place in places}
    listing = manifest(path, tag["content"])
    with atomic(path, overwrite, stale=read_note(listing).get("files", ())) as staged:
        staged.mkdir()

        def write(place: tuple[int, ...]) -> None:
            _write_file(
                staged / names[place], form, view_of(array, *place) if place else np.asarray(array), {}
            )

        thread_map(write, places, progress, "Writing")
        sizes = {name: (staged / name).stat().st_size for name in names.values()}
        grid = {"grid": array.shape[:2]} if len(array.shape) > 3 else {}
        (staged / listing.name).write_text(json.dumps(tag | grid | {"files": sizes}, indent=2))
