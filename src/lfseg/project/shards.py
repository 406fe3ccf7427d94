"""Zarr v3 arrays of one kind: a single shard of small compressed tiles, each with a checksum.

The zarr package reads them. lfseg goes to the codecs itself, because zarr takes about 0.2 ms for each
chunk, and a view or an EPI of a large light field crosses a hundred. One file for each array also stays
readable through its handle after a later save has replaced it.
"""

import itertools
import json
import math
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import google_crc32c
import imagecodecs
import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, BlockCache, Box, LazyArray, box_shape, view_of
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map

RAY_AXES = ("row", "col", "y", "x")
METADATA = "zarr.json"

_TILE = 128  # pixels on a side: at 17x17x1024x1024 a view is 64 tiles and an EPI 136
_TABLE_ROWS = 1 << 16  # in a tile of any other array
_CACHE_BYTES = 128 << 20
_CHECKSUM = 4  # bytes
_LEVEL = 5


def write_array(folder: Path, array: Array, axes: Sequence[str], progress: Progress = None) -> None:
    """Write an array into a new folder. One over rays is read a view at a time, on all cores."""
    shape, dtype = tuple(map(int, array.shape)), np.dtype(array.dtype).newbyteorder("<")
    by_view = tuple(axes[:4]) == RAY_AXES
    limits = (1, 1, _TILE, _TILE) if by_view else (_TABLE_ROWS,)
    tile = (*map(min, shape, limits), *shape[len(limits) :])
    counts = _tile_counts(shape, tile)
    places = np.empty((*counts, 2), "<u8")
    shard, lock = _shard_path(folder, len(shape)), threading.Lock()
    shard.parent.mkdir(parents=True)
    (folder / METADATA).write_text(json.dumps(_metadata(shape, dtype, tile, axes), indent=1))

    def write(view: tuple[int, ...]) -> None:
        values = view_of(array, *view) if view else np.asarray(array)
        coded = [_encode(each) for each in _cut(values, tile[len(view) :], dtype)]
        sizes = np.array([len(each) for each in coded])
        with lock:
            starts = file.tell() + np.cumsum(sizes) - sizes
            file.writelines(coded)
        places[view].reshape(-1, 2)[:] = np.column_stack([starts, sizes])

    with shard.open("wb") as file:
        thread_map(write, np.ndindex(shape[:2] if by_view else ()), progress, "Saving")
        file.write(_with_checksum(places.tobytes()))


def open_array(folder: Path, below: int | None = None) -> Any:
    """An array that `write_array` wrote: lazy if it is over rays, and otherwise in memory.

    With `below`, a value outside ``range(below)`` counts as damage.
    """
    metadata = json.loads((folder / METADATA).read_bytes())
    array = StoredArray(folder, metadata, below)
    if tuple(metadata["dimension_names"][:4]) == RAY_AXES:
        return array
    check_memory(array.size * array.dtype.itemsize, f"Reading {folder}", "The project may be damaged.")
    return array.assemble(tuple(slice(0, size, 1) for size in array.shape))


class StoredArray(LazyArray):
    """An array on disk. Only the tiles that are indexed are read, and the last used are kept."""

    def __init__(self, folder: Path, metadata: dict[str, Any], below: int | None) -> None:
        super().__init__(metadata["shape"], metadata["data_type"])
        if self.dtype.kind not in "buif":
            raise ValueError(f"{folder.name} holds {self.dtype}")
        self._folder = folder.absolute()
        self._below = below
        self._tile = tuple(metadata["codecs"][0]["configuration"]["chunk_shape"])
        self._cache = BlockCache(_CACHE_BYTES)
        self._lock = threading.Lock()
        self._file = _shard_path(folder, self.ndim).open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        counts = _tile_counts(self.shape, self._tile)
        self._length = self._file.seek(0, os.SEEK_END)
        size = math.prod(counts) * 16 + _CHECKSUM
        self._places = np.frombuffer(self._checked(self._length - size, size), "<u8").reshape(*counts, 2)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its path travels, unless a later save has replaced its part."""
        return (open_array, (self._folder, self._below)) if self._folder.exists() else super().__reduce__()

    def read(self, box: Box) -> np.ndarray:
        def view(row: int, col: int) -> np.ndarray:
            return self.assemble((slice(row, row + 1, 1), slice(col, col + 1, 1), *box[2:]))[0, 0]

        return self.read_by_view(box, view) if math.prod(box_shape(box[:2])) > 1 else self.assemble(box)

    def assemble(self, box: Box) -> np.ndarray:
        """The values in a box, from the tiles that it touches."""
        out = np.empty(box_shape(box), self.dtype)
        for pieces in itertools.product(*map(_pieces, box, self._tile)):
            tile, source, target = zip(*pieces, strict=True)
            out[target] = self._cache.get(tile, partial(self._decode, tile))[source]
        return out

    def _decode(self, tile: tuple[int, ...]) -> np.ndarray:
        coded = self._checked(*self._places[tile].tolist())
        try:
            plain = imagecodecs.blosc_decode(coded, numthreads=1)
            values = np.frombuffer(plain, self.dtype.newbyteorder("<")).reshape(self._tile)
        except (imagecodecs.BloscError, ValueError) as error:
            raise FormatError(f"{self._folder} is damaged: {error}.") from None
        if self._below is not None and not 0 <= values.min() <= values.max() < self._below:
            raise FormatError(f"{self._folder} is damaged: it has values outside 0 to {self._below - 1}.")
        return values

    def _checked(self, start: int, size: int) -> bytes:
        if not 0 <= start <= self._length - size:
            raise FormatError(f"{self._folder} is damaged: its data is cut short.")
        if hasattr(os, "pread"):  # forked processes share the file's position, which no lock of ours guards
            stored = os.pread(self._file.fileno(), size, start)
        else:
            with self._lock:
                self._file.seek(start)
                stored = self._file.read(size)
        data = stored[:-_CHECKSUM]
        if _checksum(data) != stored[-_CHECKSUM:]:
            raise FormatError(f"{self._folder} is damaged: its data does not match its checksum.")
        return data


def _pieces(part: slice, side: int) -> list[tuple[int, slice, slice]]:
    """Along one axis: each tile that a slice touches, the slice within it, and its place in the result."""
    pieces = []
    at, done = part.start, 0
    while at < part.stop:
        tile, start = divmod(at, side)
        stop = min(side, part.stop - tile * side)
        count = len(range(start, stop, part.step))
        pieces.append((tile, slice(start, stop, part.step), slice(done, done + count)))
        at, done = at + count * part.step, done + count
    return pieces


def _cut(values: np.ndarray, tile: tuple[int, ...], dtype: np.dtype) -> Iterator[np.ndarray]:
    """Whole tiles in C order; Zarr pads those at the edge."""
    for pieces in itertools.product(*map(_pieces, (slice(0, size, 1) for size in values.shape), tile)):
        _, within, place = zip(*pieces, strict=True)
        block = np.zeros(tile, dtype)
        block[within] = values[place]
        yield block


def _encode(tile: Any) -> bytes:
    """Blosc shuffles by the item size of what it is given, so this must be the array and not its bytes."""
    return _with_checksum(
        bytes(imagecodecs.blosc_encode(tile, _LEVEL, compressor="lz4", shuffle=1, numthreads=1))
    )


def _with_checksum(data: bytes) -> bytes:
    return data + _checksum(data)


def _checksum(data: bytes) -> bytes:
    return google_crc32c.value(data).to_bytes(_CHECKSUM, "little")


def _tile_counts(shape: Sequence[int], tile: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-size // side) for size, side in zip(shape, tile, strict=True))


def _shard_path(folder: Path, ndim: int) -> Path:
    return folder / ("c" + ".0" * ndim)


def _metadata(
    shape: Sequence[int], dtype: np.dtype, tile: Sequence[int], axes: Sequence[str]
) -> dict[str, Any]:
    def named(name: str, **configuration: Any) -> dict[str, Any]:
        return {"name": name, "configuration": configuration} if configuration else {"name": name}

    plain, checksum = named("bytes", endian="little"), named("crc32c")
    blosc = named(
        "blosc", cname="lz4", clevel=_LEVEL, shuffle="shuffle", typesize=dtype.itemsize, blocksize=0
    )
    shard = [count * side for count, side in zip(_tile_counts(shape, tile), tile, strict=True)]
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype.name,
        "dimension_names": axes,
        "fill_value": dtype.type(0).item(),
        "chunk_grid": named("regular", chunk_shape=shard),
        "chunk_key_encoding": named("default", separator="."),
        "codecs": [
            named(
                "sharding_indexed",
                chunk_shape=tile,
                codecs=[plain, blosc, checksum],
                index_codecs=[plain, checksum],
                index_location="end",
            )
        ],
    }
