"""What the formats share: the arrays that a file offers, and how a failure to decode is told."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, LightFieldError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, span
from lfseg.core.threads import bands, thread_map

#: The key under which a file of ours says what it holds.
TAG = "lfseg"
SMALLER = "Read a part of it with --central, --crop or --shrink."
_ALWAYS_FITS = 1 << 26
_VIEWS_AT_ONCE = 8


class Entry(NamedTuple):
    """An array of which only the header has been read. What `open` gives may still lie on the disk."""

    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Array]

    @classmethod
    def of(cls, array: Array) -> "Entry":
        """The entry of an array that is open already."""
        return cls(tuple(array.shape), np.dtype(array.dtype), lambda: array)


class Contents(NamedTuple):
    """A file's arrays by name, and its attributes."""

    arrays: dict[str, Entry]
    attributes: Mapping[str, Any] = {}

    @property
    def tag(self) -> dict[str, Any]:
        """What lfseg noted when it wrote the file; empty for the files of others."""
        tag = self.attributes.get(TAG, {})
        tag = json.loads(tag) if isinstance(tag, str) else tag
        return tag if isinstance(tag, dict) else {}


class Streamed(PerView):
    """Views that pass through once, and so are not kept."""

    def view(self, row: int, col: int) -> np.ndarray:
        return self._make(row, col)


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except (LightFieldError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise FormatError(f"Cannot read {path}: {error.strerror}.") from error
        raise FormatError(f"{path} is cut off or damaged ({error}).") from error


def check_fits(what: object, array: Array, advice: str = SMALLER) -> None:
    """Refuse to load an array, or an entry, that is larger than the free memory."""
    needed = math.prod(array.shape) * array.dtype.itemsize
    if needed > _ALWAYS_FITS:
        check_memory(needed, f"Reading {what}", advice)


def blocks(array: Array, progress: Progress) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """The index and the values of each view in turn, made on all cores. A single picture is one block."""
    if len(array.shape) < 4:
        yield (), np.ascontiguousarray(array)
        return
    places = list(np.ndindex(array.shape[:2]))
    for start, stop in bands(len(places), _VIEWS_AT_ONCE):
        yield from thread_map(
            lambda place: (place, np.ascontiguousarray(view_of(array, *place))),
            places[start:stop],
            span(progress, start / len(places), stop / len(places)),
            "Writing",
        )
