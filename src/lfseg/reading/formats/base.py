"""What the formats share: the arrays that a file offers, and how a failure to decode is told."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lfseg.core.errors import FormatError, InputError, LightFieldError, LimitError, Option
from lfseg.core.lazy import Array, Box, LazyArray, Shaped, Streamed, gathered, view_of
from lfseg.core.limits import check_memory

#: The key under which a file of ours says what it holds.
TAG = "lfseg"
AXES = ("row", "col", "y", "x", "channel")
#: What TIFF and OME-Zarr call the axes of a microscope's images.
LETTERS = {"T": "time", "Z": "slice", "C": "channel", "S": "channel", "Y": "y", "X": "x"}
FILM_SUFFIXES = (".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".mts", ".m2ts")
#: The number of that tag in TIFF and Exif.
ORIENTATION = 0x0112
_SMALLER = ("Read a part of it with ", Option("central"), ", ", Option("crop"), " or ", Option("shrink"), ".")
#: Of three grey views each. An array with more is a stack of colour views with their channels first.
MOST_GREY_ROWS = 8
_ALWAYS_FITS = 1 << 26
_MICROMETRES = {"nm": 1e-3, "nanometer": 1e-3, "mm": 1e3, "millimeter": 1e3}
_MICROMETRES |= dict.fromkeys(("um", "micron", "microns", "micrometer"), 1.0)


class StoredArray(NamedTuple):
    """An array of which only the header has been read. What `open` gives may still lie on the disk."""

    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Array]
    #: What the file or its format says, if anything: the name of each axis, as in `AXES` or `LETTERS`, or
    #: "view"; whether the last channel is opacity or a weight; the value of white; whether light is linear.
    axes: tuple[str, ...] = ()
    alpha: bool | None = None
    white: float | None = None
    linear: bool | None = None
    #: The orientation tag that was applied: one for all pictures, or one for each.
    tags: tuple[int, ...] = ()
    #: The ``(y, x)`` size of a pixel.
    micrometres: tuple[float, float] | None = None

    @classmethod
    def of(cls, array: Array) -> "StoredArray":
        """The entry of an array that is open already."""
        return cls(tuple(array.shape), np.dtype(array.dtype), lambda: array)

    def at(self, frame: int) -> "StoredArray":
        """One frame, if the array has an axis of time."""
        if "time" not in self.axes:
            return self
        axis = self.axes.index("time")
        return self._replace(
            shape=self.shape[:axis] + self.shape[axis + 1 :],
            axes=self.axes[:axis] + self.axes[axis + 1 :],
            open=lambda: self.open()[(slice(None),) * axis + (frame,)],
        )

    def upright(self, orientation: Any, first: int = 0) -> "StoredArray":
        """Pictures, whose y is axis `first`, as viewers show them under an Exif or TIFF orientation tag."""
        if orientation not in range(2, 9):
            return self
        axes = list(range(len(self.shape)))
        if orientation > 4:
            axes[first : first + 2] = first + 1, first
        flips = [first] * (orientation in (3, 4, 7, 8)) + [first + 1] * (orientation in (2, 3, 6, 7))
        return self._replace(
            shape=tuple(self.shape[axis] for axis in axes),
            tags=(int(orientation),),
            open=lambda: np.ascontiguousarray(np.flip(np.asarray(self.open()).transpose(axes), tuple(flips))),
        )


class Mapped(LazyArray):
    """An array in a file that is mapped only while a part is copied, since Windows deletes no mapped file."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, mapped: Callable[[], np.ndarray]) -> None:
        super().__init__(shape, dtype)
        self._mapped = mapped

    def read(self, box: Box) -> np.ndarray:
        return np.array(self._mapped()[box])


class Listing(NamedTuple):
    """A file's arrays by name, and its attributes."""

    arrays: dict[str, StoredArray]
    attributes: Mapping[str, Any] = {}

    @property
    def tag(self) -> dict[str, Any]:
        """What lfseg noted when it wrote the file; empty for the files of others."""
        tag = self.attributes.get(TAG, {})
        return tag if isinstance(tag, dict) else _parsed(tag)


def mapped(array: Array, dtype: DTypeLike, convert: Callable[[np.ndarray], Any] = np.asarray) -> Array:
    """A map with `convert` applied to each view: now if it is ``(H, W)``, and on demand if it is 4D."""
    if len(array.shape) == 2:
        return np.asarray(convert(np.asarray(array)), dtype)
    return Streamed(array.shape, dtype, lambda row, col: np.asarray(convert(view_of(array, row, col)), dtype))


def regrid(array: Array, grid: tuple[int, int]) -> Array:
    """The same views, in row order, on another grid."""
    if isinstance(array, np.ndarray):
        return array.reshape(*grid, *array.shape[2:])
    return array if array.shape[:2] == grid else gathered(array, np.arange(math.prod(grid)).reshape(grid))


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except (LightFieldError, MemoryError):
        raise
    except Exception as error:
        if path.suffix.lower() in FILM_SUFFIXES and not isinstance(error, OSError):
            raise  # FFmpeg's errors have been told already, so this one is our own
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> FormatError:
    """What a decoder has raised, as an error that names the file."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return FormatError(f"Cannot read {path}: {error.strerror}.")
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return FormatError(f"{path} is cut off or damaged, or coded in a way that lfseg cannot read ({cause}).")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put a file's name before an error that was raised about its pixels."""
    try:
        yield
    except (FormatError, InputError, LimitError) as error:
        raise (error if str(path) in str(error) else error.after(f"{path}: ")) from None


def in_micrometres(length: Any, unit: Any) -> float:
    """A length that a microscope's file states; 0 if it is none."""
    unit = str(unit).lower().replace("\\u00b5", "u").translate({0xB5: "u", 0x3BC: "u"})
    with suppress(TypeError, ValueError):
        return float(np.nan_to_num(max(float(length), 0) * _MICROMETRES.get(unit, 0), posinf=0))
    return 0.0


def without_folder(error: Exception, folder: Path) -> str:
    """An error as a note. Notes are saved in projects, which must not show where a user keeps things."""
    return str(error).replace(f"{folder}{os.sep}", "") if folder.parts else str(error)


def read_note(file: Path) -> dict[str, Any]:
    """The JSON that lfseg wrote beside an export; empty if the file is missing or another's."""
    return _parsed(file.read_bytes()) if file.is_file() else {}


def sidecar(path: Path) -> Path:
    """Where the unit of a file that has no room for it is written."""
    return path.with_name(f"{path.name}.json")


def manifest(folder: Path, content: str) -> Path:
    """Where an exported folder lists its files of one kind, and says what they hold."""
    return folder / f"{content}.{TAG}.json"


def _parsed(text: Any) -> dict[str, Any]:
    with suppress(TypeError, ValueError):
        return dict(json.loads(text))
    return {}


def is_large(array: Shaped) -> bool:
    """Whether an array, or an entry, is worth leaving on the disk."""
    return _bytes(array) > _ALWAYS_FITS


def check_fits(what: object, array: Shaped, *advice: str) -> None:
    """Refuse to load an array, or an entry, that is larger than the free memory."""
    if is_large(array):
        check_memory(_bytes(array), f"Reading {what}", *(advice or _SMALLER))


def _bytes(array: Shaped) -> int:
    return math.prod(array.shape) * array.dtype.itemsize
