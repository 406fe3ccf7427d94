"""Read labels and disparity: a user's, another tool's, or our own exports."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, view_of
from lfseg.edits.marks import is_smaller_copy
from lfseg.lightfield import LightField
from lfseg.reading import files, truth
from lfseg.reading.fitting import fitted, part_for, view_from_input
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.formats.base import (
    Streamed,
    blocks,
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
from lfseg.reading.objects import read_objects

_USUAL = truth.ARRAYS | {"labels": truth.ARRAYS["labels"] + "|objects"}
_WORDS = {"labels": ("label", "object", "mask", "seg"), "disparity": ("disp",)}


def read_labels(
    path: str | Path,
    view: np.ndarray | None = None,
    field: LightField | None = None,
    *,
    input_order: bool = False,
) -> Array:
    """Labels or scribbles, ``(H, W)`` or 4D, from a picture, an array or a folder with a file for each view.

    A COCO file, or a folder with a black-and-white mask for each object, is read too.

    Grey values and the indices of a palette are the labels. In a painted picture each colour is a label,
    numbered from 1 in the order of the colours' codes; what is clear, or the black or white ground, is 0.
    The file must be lossless, and strokes opaque. Their edges may be soft.

    Parameters
    ----------
    view
        The picture that may have been drawn over, by default the centre of `field`. Only what differs
        from it is paint.
    field
        The light field that the labels belong to. They follow its order of views, crop and smaller size.
    input_order
        Whether a 4D map whose edges show no order of views has that of the input's files.
    """
    source = files.existing(path)
    if (held := _held(source, field, "labels")) is not None:
        return held
    if (objects := read_objects(source, field.name if field else None)) is not None:
        return _settled(fitted(objects.labels, field, "labels", True))
    values, tag, members = _read(source, "labels", field)
    pictured = (
        members[0].suffix.lower() in pictures.SUFFIXES
        and values.dtype in (np.uint8, np.uint16)
        and values.ndim != 4
    )
    painted = pictured and tag.get("content") != "labels"
    if painted and view is None and field is not None and values.ndim < 4:
        view = field.to_photo(view_of(field.views, *field.centre))
    if painted or (values.ndim in (3, 5) and values.dtype == np.uint8):
        values = _from_pictures(source, members if painted else [], np.asarray(values), view, field)
    values = _whole(source, _one_channel(source, values))
    return _settled(fitted(values, field, "labels", input_order or (len(members) > 1 and not tag)))


def read_disparity(path: str | Path, field: LightField | None = None, *, input_order: bool = False) -> Array:
    """Disparity as float32, ``(H, W)`` or 4D, from a PFM, an array or a folder with a file for each view.

    With `field` it follows that light field's order of views, crop and smaller size, and metres that lfseg
    wrote are turned back into disparity. `input_order` is as for `read_labels`.
    """
    source = files.existing(path)
    if (held := _held(source, field, "disparity")) is not None:
        return held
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
    if input_order and field is not None and values.ndim == 2 and view_from_input(field) != field.centre:
        raise FormatError(
            f"{source} is the map of one view, but reordering has made another view the centre. "
            "Give a map of all views."
        )
    values = values if values.dtype == np.float32 else mapped(values, np.float32)
    if tag.get("content") == "depth":
        if field is None or field.depth_scale is None:
            raise FormatError(
                f"{source} holds metres, and no camera is known that turns them into disparity."
            )
        values = mapped(values, np.float32, partial(truth.from_metres, field.depth_scale))
    return _settled(fitted(values, field, "disparity", input_order or (len(members) > 1 and not tag)))


def _settled(values: Array) -> Array:
    """A map in memory, unless it is large."""
    return values if is_large(values) else np.asarray(values)


def _held(source: Path, field: LightField | None, what: str) -> Array | None:
    """The map of a file that came with the views, and so has been put in their order already."""
    if field is None or field.metadata.get("truth", {}).get(what) != files.fingerprint(source):
        return None
    return field.true_labels if what == "labels" else field.true_disparity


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
        return _settled(values), tag, members
    check_fits(folder, values, "Use fewer views.")
    return np.asarray(values), tag, members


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
    grids = [tuple(field.metadata.get("stored_grid", field.grid)), field.grid] if field else []
    grids += [(math.isqrt(count), math.isqrt(count)), (1, count)]
    return regrid(row, next(grid for grid in grids if math.prod(grid) == count))


def _from_pictures(
    source: Path, members: list[Path], values: np.ndarray, view: np.ndarray | None, field: LightField | None
) -> np.ndarray:
    """The views of a 4D input are taken as one tall picture, so that a colour has one label in all."""
    from lfseg.reading.painted.pictures import as_rgb, as_shrunk, is_copy, painted_labels

    if lossy := next(filter(pictures.is_lossy, members), None):
        raise FormatError(
            f"{lossy} is compressed with loss, which changes ids and colours. Save the labels as PNG, "
            "from the program that made them."
        )
    if (
        values.ndim < 4
        and view is not None
        and (part := part_for(field, values.shape[:2]))
        and view.shape[:2] != values.shape[:2]
    ):
        # A copy of the view has to shrink as the view did. Labels must not be blended.
        shrunk = part.of_picture(values)
        if is_copy(as_rgb(shrunk), as_rgb(view)):
            values, members = shrunk, []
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
    for _, view in blocks(values, None):
        if not (np.isfinite(view).all() and np.array_equal(view, np.rint(view))):
            raise FormatError(f"{source} holds values that are not whole numbers, so they are not labels.")
        types |= {np.min_scalar_type(int(end)) for end in (view.min(), view.max())}
    return mapped(values, np.result_type(*types))
