"""The one map between the pixels of the user's files and those of the light field, in both directions.

It takes in the order of the views, rectifying, the crop and the smaller size. Pictures are upright on both
sides; `as_stored` turns one as its orientation tag has it.
"""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, TypeAlias

import numpy as np

from lfseg.capture.handheld.rectify import warped
from lfseg.core.errors import InputError, whole_numbers
from lfseg.core.lazy import Array, Streamed, gathered, view_of
from lfseg.lightfield import LightField, View
from lfseg.source import Source

#: Labels and masks are never blended, and a matte or any picture is. Nor is disparity, which follows the
#: size of the pixels, or any other ``"depth"``, which does not.
MapKind: TypeAlias = Literal["labels", "matte", "disparity", "depth"]


def to_files(array: Array, field: LightField, kind: MapKind = "labels", view: Any = None) -> Array:
    """A result as it lies on the user's files: in their order, at their size, and turned as each of them is.

    `array` covers all rays, or else it is ``(H, W[, C])`` for `view`, which is counted in `field` and is its
    centre by default. Outside a crop, labels and mattes are 0, and disparity and depth NaN.
    """
    source = field.source
    if len(array.shape) < 4:
        return _to_file(source, field.check_view(view), np.asarray(array), kind)
    if not is_plain(source):
        whole, shape = array, (*array.shape[:2], *source.size, *array.shape[4:])
        array = Streamed(shape, array.dtype, lambda *at: _to_file(source, at, view_of(whole, *at), kind))
    return in_input_order(array, field)


def from_files(array: Array, field: LightField, kind: MapKind = "labels", view: Any = None) -> Array:
    """The inverse of `to_files`. A map may also cover views that were not read, or be a resized copy.

    What has the light field's own size only follows its order, and what fits neither is left as it is.
    """
    return on_own_pixels(in_own_order(array, field), field, kind, view)


def in_own_order(array: Array, field: LightField) -> Array:
    """The views of a map on the files, in the order of `field`: the first half of `from_files`."""
    source = field.source
    if len(array.shape) < 4 or not (any(source.order) or source.window):
        return array
    if tuple(array.shape[:2]) == source.grid:
        return gathered(array, source.places)
    if tuple(array.shape[:2]) == source.file_grid.shape:
        return gathered(array, source.file_grid.argsort(axis=None).reshape(field.grid))
    return array


def on_own_pixels(array: Array, field: LightField, kind: MapKind, view: Any) -> Array:
    """Its second half: each view is turned, cropped and shrunk as its picture was."""
    source = field.source
    if len(array.shape) < 4:
        return _from_file(source, field.check_view(view), np.asarray(array), kind)
    if tuple(array.shape[:2]) != field.grid or not _is_on_file(source, array.shape[2:4]):
        return array
    shape = (*field.shape, *array.shape[4:])
    return Streamed(shape, array.dtype, lambda *at: _from_file(source, at, view_of(array, *at), kind))


def in_input_order(array: Array, field: LightField) -> Array:
    """An array over the rays of `field`, with its views back in the order of the file that was read."""
    if len(array.shape) < 4 or not any(field.source.order):
        return array
    if tuple(array.shape[:2]) != field.grid:
        raise InputError(
            f"The array has a grid of {tuple(array.shape[:2])}, but the light field {field.grid}."
        )
    return gathered(array, field.source.file_grid)


def view_from_input(field: LightField, view: Any = None) -> View:
    """The place in `field` of a view that is named by its place in the input; by default its centre."""
    places = field.source.file_grid
    rows, cols = places.shape
    row, col = (
        (rows // 2, cols // 2) if view is None else whole_numbers(view, 2, "view is (row, col)", least=0)
    )
    if row >= rows or col >= cols:
        raise InputError(f"View ({row}, {col}) is outside the input's {rows}x{cols} grid.")
    row, col = divmod(int(places[row, col]), field.grid[1])
    return field.centre if view is None and field.missing[row, col] else (row, col)


def place_in_input(field: LightField, view: Any = None) -> View:
    """The inverse of `view_from_input`."""
    row, col = field.check_view(view)
    row, col = np.argwhere(field.source.file_grid == row * field.grid[1] + col)[0].tolist()
    return row, col


def view_named(field: LightField, path: str | Path) -> View | None:
    """The place in the input of the view whose file a mask is named after, as ``a.png`` or ``a.jpg.png``."""
    return view_finder(field)(path)


def view_finder(field: LightField) -> Callable[[str | Path], View | None]:
    """`view_named` for many names. Where each camera has a folder, that is ``cam0/a`` or ``cam0_a``."""
    names = field.source.names
    places: dict[str, View] = {}
    for (row, col), name in () if names is None else np.ndenumerate(names):
        flat = name.replace("/", "_").casefold()
        places |= {flat: (row, col), flat.rpartition(".")[0]: (row, col)} if name else {}

    def find(path: str | Path) -> View | None:
        file = PureWindowsPath(str(path).casefold())
        return places.get(file.stem) or places.get(f"{file.parent.name}_{file.stem}")

    return find


def as_stored(picture: np.ndarray, orientation: int) -> np.ndarray:
    """An upright picture as the pixels that a file holds under this Exif or TIFF orientation tag."""
    picture = picture[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]
    return picture.swapaxes(0, 1) if orientation > 4 else picture


def as_view(source: Source, view: View, picture: np.ndarray) -> np.ndarray:
    """What an ``(H, W, C)`` picture becomes in the place of the file of one view."""
    return cropped(source, warped(picture, source.warps[source.views[view]]) if source.warps else picture)


def cropped(source: Source, picture: np.ndarray) -> np.ndarray:
    """The part of a rectified view that is kept. A smaller pixel is the mean of those that it covers."""
    (top, left, height, width), step = source.area, source.shrink
    picture = picture[top : top + height - height % step, left : left + width - width % step]
    if step == 1:
        return picture
    rows = sum(picture[k::step].astype(np.result_type(picture, np.float32)) for k in range(step))
    return _like(picture, sum(np.asarray(rows)[:, k::step] for k in range(step)) / step**2)


def _like(picture: np.ndarray, values: Any) -> np.ndarray:
    return np.asarray(
        values if picture.dtype.kind == "f" else np.rint(values), picture.dtype.newbyteorder("=")
    )


def is_plain(source: Source) -> bool:
    """Whether each view has the very pixels of its file."""
    return not source.warps and source.shape[2:] == source.size


def _is_on_file(source: Source, size: tuple[int, ...]) -> bool:
    """Whether a map of this size shows what a file does, and has to be redrawn to fit the light field."""
    height, width = source.size
    if size == source.size or _lies_on_its_side(source, size):
        return not is_plain(source) or size != source.size
    alike = size != source.shape[2:] and abs(size[0] * width - size[1] * height) < max(height, width)
    # A smaller copy of a whole, unturned view is enlarged later, along the edges of the picture.
    return alike and bool(source.warps or source.crop or size[0] > source.shape[2])


def _lies_on_its_side(source: Source, size: tuple[int, ...]) -> bool:
    """Whether a map has the files' stored pixels but not their tag, as from a tool that ignores tags."""
    return size[::-1] == source.size != size and max(source.tags, default=1) > 4


def _warp(source: Source, stored: int) -> np.ndarray | None:
    matrix = np.reshape(source.warps[stored], (3, 3)) if source.warps and stored >= 0 else np.eye(3)
    return None if np.array_equal(matrix, np.eye(3)) else matrix


def _to_file(source: Source, view: tuple[int, ...], values: np.ndarray, kind: MapKind) -> np.ndarray:
    if is_plain(source):
        return values
    if values.shape[:2] != source.shape[2:]:
        raise InputError(
            f"The array has views of {values.shape[:2]}, but the light field {source.shape[2:]}."
        )
    y, x = (np.arange(side, dtype=np.float32) for side in source.size)
    matrix = _warp(source, source.views[view])
    y, x = _moved(None if matrix is None else np.linalg.inv(matrix), y, x, source.size)
    top, left, height, width = source.area
    y, x = y + (0.5 - top), x + (0.5 - left)
    found = _sampled(values, y / source.shrink - 0.5, x / source.shrink - 0.5, kind)
    if source.crop:
        unknown = np.nan if kind in ("disparity", "depth") else 0
        found[(y < 0) | (y >= height) | (x < 0) | (x >= width)] = unknown
    return found * source.shrink if kind == "disparity" else found


def _from_file(source: Source, view: tuple[int, ...], values: np.ndarray, kind: MapKind) -> np.ndarray:
    if not _is_on_file(source, values.shape[:2]):
        return values
    if _lies_on_its_side(source, values.shape[:2]):
        tag = source.tags[source.views[view]]
        values = as_stored(values, {6: 8, 8: 6}.get(tag, tag))  # the other tags undo themselves
    y, x = (
        start + source.shrink * (np.arange(side, dtype=np.float32) + 0.5) - 0.5
        for start, side in zip(source.area[:2], source.shape[2:], strict=True)
    )
    y, x = _moved(_warp(source, source.views[view]), y, x, source.size)
    down, across = np.divide(values.shape[:2], source.size).tolist()
    found = _sampled(values, (y + 0.5) * down - 0.5, (x + 0.5) * across - 0.5, kind)
    return found / (source.shrink * across) if kind == "disparity" else found


def _moved(
    matrix: np.ndarray | None, y: np.ndarray, x: np.ndarray, size: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pixels in these rows and columns lie under a matrix, kept within a picture of `size`."""
    if matrix is None:
        return y[:, None], x
    x, y, depth = (a * x + (b * y + c)[:, None] for a, b, c in matrix.tolist())
    return (y / depth).clip(0, size[0] - 1), (x / depth).clip(0, size[1] - 1)


def _sampled(values: np.ndarray, y: np.ndarray, x: np.ndarray, kind: MapKind) -> np.ndarray:
    height, width = values.shape[:2]
    if kind != "matte":
        return values[
            (y + 0.5).clip(0, height - 1).astype(np.int32), (x + 0.5).clip(0, width - 1).astype(np.int32)
        ]
    from scipy.ndimage import map_coordinates

    places, planes = np.broadcast_arrays(y, x), np.moveaxis(np.atleast_3d(values).astype(np.float32), 2, 0)
    found = np.dstack([map_coordinates(each, places, order=1, mode="nearest") for each in planes])
    return _like(values, found.reshape(*places[0].shape, *values.shape[2:]))
