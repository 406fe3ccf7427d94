"""Open one file of any format, and choose among the arrays in it."""

import re
from itertools import product
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError, Option
from lfseg.core.lazy import Array, Shaped, Streamed
from lfseg.reading.formats import film, hdf5, lytro, matlab, npy, pictures, zarr_store
from lfseg.reading.formats.base import FILM_SUFFIXES, Listing, StoredArray, check_fits, decoding, is_large
from lfseg.reading.inference.axes import find_axes
from lfseg.reading.inference.names import is_companion, listed

_READERS = {
    ".npy": npy.contents,
    ".npz": npy.contents,
    ".mat": matlab.contents,
    ".h5": hdf5.contents,
    ".hdf5": hdf5.contents,
    ".hdf": hdf5.contents,
}
ARRAY_SUFFIXES = (*_READERS, ".zarr", ".mpo")
LYTRO_SUFFIXES = lytro.SUFFIXES
_READERS |= dict.fromkeys(LYTRO_SUFFIXES, lytro.contents) | dict.fromkeys(FILM_SUFFIXES, film.contents)


def existing(path: str | Path) -> Path:
    """A user's path, which must be a file or a folder."""
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise FormatError(f"A path to a file or a folder is needed, not {type(path).__name__}.")
    place = Path(path).expanduser()
    with decoding(place):
        if not (place.is_file() or place.is_dir()):
            raise FormatError(f"{path} does not exist: no such file or folder.")
    return place


def open_file(path: Path) -> Listing:
    """The arrays of numbers in a file or a Zarr store."""
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle"):
        raise FormatError(f"{path} is a pickle, which could run code, so lfseg never loads it. Save a .npy.")
    with decoding(path):
        found = (zarr_store.contents if path.is_dir() else _READERS.get(suffix, pictures.contents))(path)
        arrays = {name: entry for name, entry in found.arrays.items() if entry.dtype.kind in "buif"}
    if not arrays:
        raise FormatError(f"{path} holds no array of real numbers.")
    return found._replace(arrays=arrays)


def named(found: Listing, pattern: str) -> list[str]:
    """The arrays whose own name, without that of their group, is `pattern` in any letter case."""
    return [name for name in found.arrays if re.fullmatch(pattern, name.rpartition("/")[2], re.IGNORECASE)]


def choose(path: Path, found: Listing, usual: str, key: str | None = None) -> StoredArray:
    """The array called `key`; or else the one with a `usual` name, or with the most axes."""
    arrays = found.arrays
    if key is not None:
        names = [key.strip("/")] if key.strip("/") in arrays else named(found, re.escape(key))
        if not names:
            raise FormatError(f"{path} has no array called {key!r}. It holds {_described(arrays)}.")
    else:
        names = named(found, usual) or list(arrays)
        rank = {name: (sum(n > 1 for n in arrays[name].shape), not is_companion(name)) for name in names}
        names = [name for name in names if rank[name] == max(rank.values())]
    if len(names) == 3 and (colours := _colours({name: arrays[name] for name in names})):
        return colours
    if len(names) > 1:
        choices = _described({name: arrays[name] for name in names})
        raise FormatError(
            f"{path} holds several arrays that could be meant: {choices}. Name one with ", Option("key"), "."
        )
    return arrays[names[0]]


def load(path: Path, entry: StoredArray) -> np.ndarray:
    """The whole of an array, in memory and in this machine's byte order."""
    check_fits(path, entry, "Save it as a folder with a file for each view.")
    with decoding(path):
        return np.asarray(entry.open()[...], entry.dtype.newbyteorder("="))


def header(path: Path) -> StoredArray:
    """The one array in a file."""
    return choose(path, open_file(path), "")


def load_picture(path: Path) -> np.ndarray:
    """The one picture in a file, as ``(H, W, C)``."""
    if not is_picture(entry := header(path)):
        raise FormatError(f"{path} holds a stack of shape {entry.shape}, not one picture.")
    return np.atleast_3d(load(path, entry))


def is_picture(array: Shaped) -> bool:
    """Whether an array, or an entry, is ``(H, W)`` or ``(H, W, 1 to 4 channels)``."""
    return len(array.shape) == 2 or (len(array.shape) == 3 and array.shape[2] <= 4)


def open_map(path: Path, entry: StoredArray) -> Array:
    """Labels or disparity. A large 4D map in a ``.npy`` or a Zarr store stays on the disk until used."""
    if len(entry.shape) != 4 or not is_large(entry) or not (path.suffix.lower() == ".npy" or path.is_dir()):
        return load(path, entry)
    dtype = entry.dtype.newbyteorder("=")

    def view(row: int, col: int) -> np.ndarray:
        with decoding(path):
            return np.asarray(entry.open()[row, col], dtype)

    return Streamed(entry.shape, dtype, view)


def _colours(arrays: dict[str, StoredArray]) -> StoredArray | None:
    """Three arrays as one, if their names differ only in r, g and b, or in red, green and blue."""
    planes = {name.lower(): entry for name, entry in arrays.items()}
    if len({(entry.shape, entry.dtype) for entry in planes.values()}) > 1:
        return None
    for words, name in product((("red", "green", "blue"), "rgb"), planes):
        for found in re.finditer(words[0], name):
            trio = [planes.get(name[: found.start()] + word + name[found.end() :]) for word in words]
            if all(trio):
                return _stacked([entry for entry in trio if entry])
    return None


def _stacked(planes: list[StoredArray]) -> StoredArray:
    shape, axes = planes[0].shape, planes[0].axes
    if not axes and (found := find_axes(shape)):
        axes = found[0]
    return StoredArray(
        (*shape, 3),
        planes[0].dtype,
        lambda: np.stack([plane.open()[...] for plane in planes], axis=-1),
        (*axes, "channel"),
    )


def _described(arrays: dict[str, StoredArray]) -> str:
    return listed([f"{name or 'one array'} {entry.shape}" for name, entry in arrays.items()])
