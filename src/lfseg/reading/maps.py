"""Read labels and disparity: a user's, another tool's, or our own exports."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, Streamed, view_of
from lfseg.edits.marks import is_smaller_copy
from lfseg.lightfield import LightField, View
from lfseg.reading import files, truth
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.formats.base import (
    check_fits,
    decoding,
    is_large,
    manifest,
    mapped,
    naming,
    read_note,
    regrid,
)
from lfseg.reading.inference import names
from lfseg.reading.inference.trials import Layout
from lfseg.reading.mapping import MapKind, as_view, from_files, is_plain, view_from_input
from lfseg.reading.objects import read_objects
from lfseg.reading.placing import placed
from lfseg.source import Source

_USUAL = truth.ARRAYS | {"labels": truth.ARRAYS["labels"] + "|objects"}
_LOSSLESS = (".png", ".PNG", ".tif", ".tiff", ".npy", ".pfm")
_WORDS = {"labels": ("label", "object", "mask", "seg"), "disparity": ("disp",)}


def read_labels(
    path: str | Path, view: Any = None, field: LightField | None = None, *, input_order: bool = False
) -> Array:
    """Labels or scribbles, ``(H, W)`` or 4D, from a picture, an array or a folder with a file for each view.

    Grey values and the indices of a palette are the labels. In a painted picture each colour is a label,
    numbered from 1 in the order of the colours' codes; what is clear, or the black or white ground, is 0.
    The file must be lossless, and strokes opaque. Their edges may be soft.

    Parameters
    ----------
    view
        The ``(row, col)`` in `field` of the view that one picture belongs to, by default the centre; or else
        the picture that may have been drawn over. Only what differs from that picture is paint.
    field
        The light field that the labels belong to. They may lie on its files or on its own arrays, and are
        taken in the way in which their edges lie on those of the views.
    input_order
        Whether a 4D map whose edges do not show that, such as scribbles, lies on the files. An export of the
        command or the viewer always does, and so does a folder that lfseg did not write.
    """
    source, under, place = files.existing(path), None, view
    if np.ndim(view) > 1:
        under, places = view, np.ndindex(field.grid) if field and field.source.warps else ()
        place = next(
            (at for at in places if field and np.array_equal(field.to_photo(field.views[at]), under)), None
        )
    place = field.check_view(place) if field else None
    if (objects := read_objects(source, field, place)) is not None:
        labels = objects.labels
        return _in_memory(from_files(labels, field, view=place) if field and objects.on_files else labels)
    values, tag, members = _read(source, "labels", field)
    pictured = (
        members[0].suffix.lower() in pictures.SUFFIXES
        and values.dtype in (np.uint8, np.uint16)
        and values.ndim != 4
    )
    painted = pictured and tag.get("content") != "labels"
    if painted and (lossy := next(filter(pictures.is_lossy, members), None)):
        raise FormatError(
            f"{lossy} is compressed with loss, which changes ids and colours. Save the labels as PNG, "
            "from the program that made them."
        )
    if painted and field and place and values.ndim < 4:
        under = field.to_photo(view_of(field.views, *place)) if under is None else under
        if (copy := _as_copy(np.asarray(values), under, field, place)) is not None:
            return _from_pictures(source, [], copy, under)
    if painted or (values.ndim in (3, 5) and values.dtype == np.uint8):
        values = _from_pictures(source, members if painted else [], np.asarray(values), under)
    values = _whole(source, _one_channel(source, values))
    return _settled(values, field, "labels", tag, input_order or _is_foreign_folder(source, tag), place)


def read_disparity(path: str | Path, field: LightField | None = None, *, input_order: bool = False) -> Array:
    """Disparity as float32, ``(H, W)`` or 4D, from a PFM, an array or a folder with a file for each view.

    `field` and `input_order` are as for `read_labels`. With `field`, metres that lfseg wrote are turned back
    into disparity.
    """
    source = files.existing(path)
    values, tag, members = _read(source, "disparity", field)
    if tag.get("content", "disparity") not in ("disparity", "depth", "picture"):
        raise FormatError(f"{source} holds {tag['content']}, not disparity.")
    values = _one_channel(source, values)
    if "step" in tag:
        levels = (tag["offset"] + tag["step"] * np.arange(1 << 16)).astype(np.float32)
        levels[0] = np.nan
        values = mapped(values, np.float32, levels.take)
    elif values.dtype.kind in "bu" and members[0].suffix.lower() in pictures.SUFFIXES:
        raise FormatError(
            f"{source} holds grey levels, whose scale is unknown. Save disparity in pixels per view step "
            "as floats, in a .pfm, .npy or .tif."
        )
    on_files = input_order or tag.get("on_files") or _is_foreign_folder(source, tag)
    if field and on_files and values.ndim == 2 and view_from_input(field) != field.centre:
        raise FormatError(
            f"{source} is the map of one view, but reordering has made another view the centre. "
            "Give a map of all views."
        )
    values = values if values.dtype == np.float32 else mapped(values, np.float32)
    if tag.get("content") != "depth":
        return _settled(values, field, "disparity", tag, on_files)
    if field is None or field.depth_scale is None:
        raise FormatError(f"{source} holds metres, and no camera is known that turns them into disparity.")
    values = mapped(values, np.float32, partial(truth.from_metres, field.depth_scale))
    return _settled(values, field, "depth", tag, on_files)


def _is_foreign_folder(source: Path, tag: dict[str, Any]) -> bool:
    return not tag and source.is_dir() and not zarr_store.is_store(source)


def _settled(
    values: Array,
    field: LightField | None,
    kind: MapKind,
    tag: dict[str, Any],
    on_files: bool,
    view: View | None = None,
) -> Array:
    """A map on the rays of `field`. What its `tag` states is believed."""
    if field and tag.get("on_files"):
        values = from_files(values, field, kind, view)
    elif field:
        values = placed(values, field, kind, view, on_files or values.ndim == 2)
    return _in_memory(values)


def _in_memory(values: Array) -> Array:
    return values if is_large(values) else np.asarray(values)


def _read(source: Path, what: str, field: LightField | None) -> tuple[Array, dict[str, Any], list[Path]]:
    """``(H, W[, C])`` or ``(rows, cols, H, W[, C])``, what lfseg noted about it, and its files."""
    if source.is_dir() and not zarr_store.is_store(source):
        return _read_folder(source, what, field)
    found = files.open_file(source)
    tag = found.tag
    values = files.open_map(source, files.choose(source, found, _USUAL[what]))
    if "grid" in tag:
        values = np.ascontiguousarray(Layout.noted(tag).split(np.asarray(values)))
    elif values.ndim == 3 and values.shape[2] > 4:
        values = values[0] if values.shape[0] == 1 else _on_grid(values[None], field)
    if values.ndim not in (2, 3, 4, 5) or not all(values.shape):
        raise FormatError(f"{source} has shape {values.shape}, not (H, W) or (rows, cols, H, W).")
    return values, tag, [source]


def _read_folder(
    folder: Path, what: str, field: LightField | None
) -> tuple[Array, dict[str, Any], list[Path]]:
    with decoding(folder):
        entries = names.visible(folder)
    tag = read_note(manifest(folder, what))
    if what == "disparity" and not tag:
        tag = read_note(manifest(folder, "depth"))
    entries = [file for file in entries if file.name in tag.get("files", ())] or entries
    tag = tag if entries and entries[0].name in tag.get("files", ()) else {}
    if "names" in tag:
        by_name, absent = {file.name: file for file in entries}, tag.get("missing", [])
        found, grid = [by_name.get(name) for row in tag["names"] for name in row], None
        whole = all(
            file or list(at) in absent for file, at in zip(found, np.ndindex(*tag["grid"]), strict=True)
        )
    elif not tag and field and (found := _named_after(folder, field.source)):
        grid, whole = (field.source.file_grid.shape[0], field.source.file_grid.shape[1]), True
    else:
        found, grid, _ = names.place(_series(folder, entries, what))
        whole = all(found) or bool(field and sum(map(bool, found)) == (~field.missing).sum())
    members = [file for file in found if file]
    if not whole:
        raise FormatError(
            f"The {what} of {len(found) - len(members)} of {len(found)} views in {folder} are missing."
        )
    headers = {file.absolute(): files.header(file) for file in members}
    first = headers[members[0].absolute()]
    for file, header in headers.items():
        if header.shape != first.shape:
            raise FormatError(f"{file} has shape {header.shape}, but {members[0].name} has {first.shape}.")
    dtype = np.result_type(*{header.dtype for header in headers.values()})
    if len(found) == 1 and not names.numbers(members[0]):
        return files.open_map(members[0], first), tag, members
    places = [file and file.absolute() for file in found]

    def view(_: int, at: int) -> np.ndarray:
        file = places[at]
        return np.asarray(files.load(file, headers[file]) if file else np.zeros(first.shape), dtype)

    stack = Streamed((1, len(found), *first.shape), dtype, view)
    grid = grid or tuple(tag.get("grid", ()))
    values = regrid(stack, grid) if math.prod(grid) == len(found) else _on_grid(stack, field)
    if values.ndim == 4:
        return values, tag, members
    check_fits(folder, values, "Use fewer views.")
    return np.asarray(values), tag, members


def _named_after(folder: Path, source: Source) -> list[Path | None]:
    """For each view the file that has its name, as ``a.png`` or ``a.jpg.png``. Empty unless all have one."""
    if (views := source.names) is None or source.printed().found_at(folder):
        return []
    found: list[Path | None] = []
    for name in views.flat:
        tried = [folder / f"{stem}{end}" for stem in (name.rpartition(".")[0], name) for end in _LOSSLESS]
        found.append(next(filter(Path.is_file, tried), None) if name else None)
    return found if sum(map(bool, found)) == np.count_nonzero(views) else []


def _series(folder: Path, entries: list[Path], what: str) -> list[Path]:
    series = names.find_series(
        file for file in entries if file.suffix.lower() in (*pictures.SUFFIXES, ".npy")
    )
    worded = [each for each in series if any(word in each.template for word in _WORDS[what])]
    series = worded or series
    if not series:
        raise FormatError(f"{folder} holds no pictures or arrays of {what}.")
    series = [each for each in series if len(each.files) == max(len(other.files) for other in series)]
    if len(series) > 1:
        firsts = names.listed([each.files[0].name for each in series])
        raise FormatError(
            f"{folder} holds several sets of {what}: {firsts}. Name a file, or give each a folder."
        )
    return series[0].files


def _on_grid(row: Array, field: LightField | None) -> Array:
    """One row of views on the grid of the light field, or else on a square one."""
    count = row.shape[1]
    grids = [field.source.grid, field.source.file_grid.shape] if field else []
    grids += [(math.isqrt(count), math.isqrt(count)), (1, count)]
    return regrid(row, next(grid for grid in grids if math.prod(grid) == count))


def _as_copy(picture: np.ndarray, under: np.ndarray, field: LightField, view: View) -> np.ndarray | None:
    """A painted copy of a file as that file's view, if the two differ. Plain labels must not be blended."""
    from lfseg.reading.painted.pictures import as_rgb, is_copy, with_pure_inks

    source, under = field.source, as_rgb(under)
    if picture.shape[:2] != source.size or under.shape[:2] != field.size or is_plain(source):
        return None
    copy = as_rgb(as_view(source, view, np.atleast_3d(picture)))
    if picture.shape[:2] == field.size and (as_rgb(picture) == under).sum() > (copy == under).sum():
        copy = as_rgb(picture)  # it is of the rectified view itself
    elif source.warps and is_copy(copy, under):
        copy = with_pure_inks(copy, under, np.asarray(from_files(as_rgb(picture), field, view=view)))
    return copy if is_copy(copy, under) else None


def _from_pictures(
    source: Path, members: list[Path], values: np.ndarray, view: np.ndarray | None
) -> np.ndarray:
    """The views of a 4D input are taken as one tall picture, so that a colour has one label in all."""
    from lfseg.reading.painted.pictures import as_shrunk, painted_labels

    shape = values.shape[: 4 if values.ndim > 3 else 2]
    tall = values.reshape(math.prod(shape[:-1]), shape[-1], -1)
    palettes = [pictures.palette_indices(file) for file in members] if tall.shape[2] > 1 else []
    known = [indices for indices in palettes if indices is not None]
    indices = np.concatenate(known) if known and len(known) == len(palettes) else None
    if view is not None and is_smaller_copy(shape, view.shape[:2]):
        view = as_shrunk(view, values)
    under = view if view is not None and view.shape[:2] == shape else None
    with naming(source):
        return painted_labels(tall, under, indices).reshape(shape)


def _one_channel(source: Path, values: Array) -> Array:
    if values.ndim in (2, 4):
        return values
    first = values[..., :1]
    if values.shape[-1] > 4 or not np.array_equal(
        np.broadcast_to(first, values.shape), values[...], equal_nan=True
    ):
        raise FormatError(f"{source} has shape {values.shape}, not (H, W) or (rows, cols, H, W).")
    return np.ascontiguousarray(first[..., 0])


def _whole(source: Path, values: Array) -> Array:
    """MATLAB and ImageJ keep labels as floats."""
    if values.dtype.kind in "iu":
        return values
    types = set()
    for at in np.ndindex(values.shape[:-2]):
        view = np.asarray(values[at])
        if not (np.isfinite(view).all() and np.array_equal(view, np.rint(view))):
            raise FormatError(f"{source} holds values that are not whole numbers, so they are not labels.")
        types |= {np.min_scalar_type(int(end)) for end in (view.min(), view.max())}
    return mapped(values, np.result_type(*types))
