"""The forms in which an array is saved: one file of a format, or a folder with a file for each view."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.errors import OutputError
from lfseg.core.lazy import Array, gathered, view_of
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress
from lfseg.core.staging import atomic, check_output, check_space, unfinished
from lfseg.core.threads import thread_map
from lfseg.reading.formats.base import AXES, TAG, manifest, read_note, sidecar
from lfseg.reading.inference.trials import Layout
from lfseg.reading.mapping import as_stored
from lfseg.source.record import checksum
from lfseg.writing import encoders

#: What a caller wants recorded with an export, as values that JSON can hold.
Facts: TypeAlias = Mapping[str, Any] | None

PNG_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16))


class Looks(NamedTuple):
    """How the picture of each view is made like the user's file of it."""

    #: ``(rows, cols)`` names of those files, with "" for a view that has none.
    names: Any = None
    #: Their Exif tags, ``(rows, cols)`` or one for all. Only a PNG or a TIFF can hold one.
    orientations: Any = 1
    palette: bytes = b""


_PLAIN = Looks()


def form_of(path: str | Path) -> str:
    """The suffix that names a format, or "" for a folder."""
    suffix = Path(path).suffix.lower()
    suffix = {".tiff": ".tif", ".hdf5": ".h5"}.get(suffix, suffix)
    if suffix in (".npy", ".tif", ".h5", ".mat", ".png", ".pfm"):
        return suffix
    if suffix[1:2].isalpha() and not Path(path).is_dir():
        raise OutputError(
            f"Cannot write {path}: name a .npy, .tif, .h5, .mat, .png or .pfm file, or a folder."
        )
    return ""


def stamped(tag: dict[str, Any], facts: Facts = None) -> dict[str, Any]:
    """What a file says of itself, with `facts` and the version of lfseg."""
    return {**tag, **(facts or {}), "version": version("napari-lfseg")}


@contextmanager
def with_side_file(path: str | Path, tag: dict[str, Any] | None, overwrite: bool) -> Iterator[Path]:
    """`atomic`, for a file that gets a `tag` in ``NAME.json`` beside it."""
    beside = sidecar(Path(path).expanduser())
    ours = TAG in read_note(beside)
    with ExitStack() as stack:
        note = stack.enter_context(atomic(beside, overwrite or ours)) if tag else None
        yield (staged := stack.enter_context(atomic(path, overwrite)))
        if note:
            note.write_text(json.dumps({TAG: tag, "file": staged.name, "crc": checksum(staged)}, indent=2))
    if ours and not tag:  # it spoke of the file that has just been replaced
        beside.unlink()


def save(
    path: str | Path,
    array: Array,
    tag: dict[str, Any],
    overwrite: bool,
    progress: Progress,
    looks: Looks = _PLAIN,
) -> None:
    """Write a picture or an array over rays. `tag` says what it holds, and is kept where the form allows.

    Its ``layout`` and ``grid`` put all views in one image.
    """
    form, size = form_of(path), math.prod(array.shape) * array.dtype.itemsize
    if form == "":
        _write_folder(Path(path).expanduser(), array, stamped(tag), overwrite, progress, looks)
        return
    if form == ".pfm" and ("unit" not in tag or len(array.shape) != 2):
        raise OutputError(
            f"Cannot write {path}: a PFM holds the disparity of one view. Name a folder for all."
        )
    if form == ".png" and array.dtype not in PNG_TYPES:
        raise OutputError(f"Cannot write {path}: a PNG holds 8 or 16 bits, not {array.dtype}. Write a .tif.")
    if form == ".png" and array.shape[4:] > (4,):
        raise OutputError(f"Cannot write {path}: a PNG holds up to 4 channels. Write a .tif.")
    if form == ".mat" and size > encoders.MOST_MAT_BYTES:
        raise OutputError(f"Cannot write {path}: a .mat holds up to 2 GB. Write a .h5, which MATLAB reads.")
    noted = "legend" in tag or (form in (".npy", ".pfm") and tag.keys() != {"content"})
    noted |= form == ".npy" and tag["content"] == "views"
    tag = stamped(tag)
    if len(array.shape) > 3 and (form == ".png" or "layout" in tag):
        tag = {"layout": "mosaic", "grid": list(array.shape[:2])} | tag
    elif len(array.shape) > 3:
        tag["axes"] = AXES[: len(array.shape)]
    looks = looks._replace(orientations=1) if len(array.shape) > 3 else looks
    with with_side_file(path, tag if noted else None, overwrite) as staged:
        if form in (".npy", ".tif", ".mat"):
            check_space(staged, size)
        array = _one_image(array, Layout.noted(tag), progress) if "layout" in tag else array
        _write_file(staged, form, array, {key: tag[key] for key in tag if key != "legend"}, progress, looks)


def _write_file(
    path: Path, form: str, array: Array, tag: dict[str, Any], progress: Progress, looks: Looks
) -> None:
    if (turned := looks.orientations) != 1 and form in (".png", ".tif"):
        array = as_stored(np.asarray(array), turned)
    if form == ".npy":
        encoders.write_npy(path, array, progress)
    elif form == ".tif":
        encoders.write_tiff(path, array, tag, progress, turned)
    elif form == ".h5":
        encoders.write_hdf5(path, array, tag, progress)
    elif form == ".mat":
        encoders.write_mat(path, _filled(np.empty(array.shape, array.dtype), array, progress), tag)
    elif form == ".pfm":
        encoders.write_pfm(path, np.asarray(array))
    else:
        encoders.write_png(path, np.asarray(array), tag, looks.palette, turned)


def _one_image(array: Array, layout: Layout, progress: Progress) -> np.ndarray:
    """The reverse of `Layout.split`. A quilt takes one row of views, and is filled from the bottom.

    Its last view is repeated in any spare tiles, since a display shows them all.
    """
    (rows, cols), (height, width, *rest) = layout.grid, array.shape[2:]
    image = np.empty((rows * height, cols * width, *rest), array.dtype)
    views = layout._replace(kind=layout.kind.replace("quilt", "mosaic")).split(image)
    places = np.minimum(np.arange(rows * cols), math.prod(array.shape[:2]) - 1).reshape(rows, cols)
    _filled(views[::-1] if layout.kind == "quilt" else views, gathered(array, places), progress)
    return image


def _filled(whole: np.ndarray, array: Array, progress: Progress) -> np.ndarray:
    check_memory(2 * whole.nbytes, "One file of all views in this form", "Write a folder instead.")
    for place, view in encoders.blocks(array, progress):
        whole[place] = view
    return whole


def view_names(array: Array, content: str, measured: bool = False) -> list[str]:
    """The usual name of each view's file in a folder, in row order. What is `measured` goes into PFMs."""
    stains = content == "views" and array.shape[4] not in (1, 3)
    form = ".pfm" if measured else ".png" if array.dtype in PNG_TYPES and not stains else ".tif"
    stem = "view" if content == "views" else content
    places = np.ndindex(array.shape[:2] if len(array.shape) > 3 else ())
    return ["_".join([stem, *(f"{index:02}" for index in place)]) + form for place in places]


def _write_folder(
    path: Path, array: Array, tag: dict[str, Any], overwrite: bool, progress: Progress, looks: Looks
) -> None:
    """A file for each view, and a list of them, by which a later export knows what it may remove."""
    places = list(np.ndindex(array.shape[:2] if len(array.shape) > 3 else ()))
    usual = view_names(array, tag["content"], "unit" in tag)
    names, form = dict(zip(places, usual, strict=True)), Path(usual[0]).suffix
    if named := looks.names is not None and len(array.shape) > 3:
        tag["names"] = [
            [name and Path(name.replace("/", "_")).stem + form for name in row] for row in looks.names
        ]
        names = {(row, col): name for row, col in places if (name := tag["names"][row][col])}
    listing = manifest(path, tag["content"])
    earlier = {*read_note(listing).get("files", ())}
    if named or tag["content"] == "views":
        check_output(path, overwrite)
        for name in sorted({*names.values()} - earlier - unfinished(path)):
            if (path / name).exists():
                raise OutputError(
                    f"Writing {path} would replace {name}, which may be a view. Choose another."
                )
    with atomic(path, overwrite, stale=earlier) as staged:
        staged.mkdir()

        def write(place: tuple[int, ...]) -> None:
            view = view_of(array, *place) if place else np.asarray(array)
            own = {"content": tag["content"]} if looks.palette else {}
            turned = int(np.broadcast_to(looks.orientations, array.shape[: len(place)])[place])
            _write_file(staged / names[place], form, view, own, None, looks._replace(orientations=turned))

        thread_map(write, names, progress, "Writing")
        sizes = {name: (staged / name).stat().st_size for name in names.values()}
        grid = {"grid": array.shape[:2]} if len(array.shape) > 3 else {}
        (staged / listing.name).write_text(json.dumps(tag | grid | {"files": sizes}, indent=2))
