"""Zarr, of which only the views in use are ever read."""

from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, Box, LazyArray
from lfseg.reading.formats.base import LETTERS, Listing, StoredArray, in_micrometres


def is_store(path: Path) -> bool:
    """Whether a folder is a Zarr array or group, of version 2 or 3."""
    return bool(_identity(path))


def contents(path: Path) -> Listing:
    """The one array, or every array of a group."""
    import zarr

    path = path.absolute()  # it is read after any change of the working folder
    root = zarr.open(path, mode="r")
    members = [("", root)] if isinstance(root, zarr.Array) else root.members(max_depth=None)
    arrays = {
        name: StoredArray.of(_Watched(item, path / name))
        for name, item in members
        if isinstance(item, zarr.Array)
    }
    attributes: dict[str, Any] = dict(root.attrs)
    for image in attributes.get("ome", attributes).get("multiscales", [])[:1]:
        level = image["datasets"][0]
        arrays = {level["path"]: _as_stated(arrays[level["path"]], image.get("axes", "tczyx"), level)}
    return Listing(arrays, attributes)


def _as_stated(entry: StoredArray, axes: Any, level: dict[str, Any]) -> StoredArray:
    """The finest level of an OME-Zarr image, with its axes and the size of its pixels."""
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    names = [LETTERS.get(axis["name"].upper(), "view") for axis in axes]
    scale = level.get("coordinateTransformations", [{}])[0].get("scale", [0, 0])
    y, x = (in_micrometres(scale[at], axes[at].get("unit")) for at in (-2, -1))
    kept = tuple(name if length > 1 else "" for name, length in zip(names, entry.shape, strict=True))
    return entry._replace(axes=kept, micrometres=(y, x) if y and x else None)


class _Watched(LazyArray):
    """An array that fails once it is moved or replaced. Zarr itself takes a missing chunk for black."""

    def __init__(self, array: Array, folder: Path) -> None:
        super().__init__(array.shape, array.dtype)
        self._array = array
        self._folder = folder
        self._opened = _identity(folder)

    def read(self, box: Box) -> np.ndarray:
        values = np.asarray(self._array[box])
        if _identity(self._folder) != self._opened:
            raise FormatError(f"{self._folder} was moved, deleted or replaced while in use. Open it again.")
        return values


def _identity(folder: Path) -> list[tuple[int, int]]:
    """Tells the metadata of a store from that of another at the same path. Empty if there is none."""
    found = [
        (folder / name).stat() for name in ("zarr.json", ".zarray", ".zgroup") if (folder / name).is_file()
    ]
    return [(status.st_ino, status.st_mtime_ns) for status in found]
