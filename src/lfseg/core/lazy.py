"""Arrays over rays that are made on demand, and index like numpy's."""

import math
import operator
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from lfseg.core.limits import check_memory
from lfseg.core.threads import thread_map


class Shaped(Protocol):
    """An array, or the header of one that has not been read."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...


class Array(Shaped, Protocol):
    """What numpy, dask, Zarr and a `LazyArray` have in common."""

    @property
    def ndim(self) -> int: ...

    @property
    def size(self) -> int: ...

    def __getitem__(self, key: Any, /) -> Any: ...


#: One slice for each axis, with its start, stop and positive step filled in.
Box: TypeAlias = tuple[slice, ...]

CACHE_BYTES = 512 << 20
_THREADED_FROM = 1 << 21  # elements; below this, starting threads costs more than it saves
_WHOLE_ARRAY_METHODS = frozenset(
    ["all", "any", "astype", "copy", "flatten", "max", "mean", "min", "ravel", "reshape", "sum", "tobytes"]
)

#: One lock for all caches, so that a fork can wait until no thread holds it.
_CACHING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_CACHING.acquire, after_in_parent=_CACHING.release, after_in_child=_CACHING.release
    )


def box_shape(box: Box) -> tuple[int, ...]:
    """The shape of what a box selects."""
    return tuple(len(range(part.start, part.stop, part.step)) for part in box)


def split_index(key: Any, shape: tuple[int, ...]) -> tuple[Box, tuple[Any, ...]]:
    """Turn any numpy index into its bounding box and an index into that: ``a[key] == a[box][rest]``."""
    box: list[slice] = []
    rest: list[Any] = []
    for part in _one_for_each_axis(key, shape):
        if part is None or part is Ellipsis:
            rest.append(part)
            continue
        size = shape[len(box)]
        if isinstance(part, slice):
            steps = range(*part.indices(size))
            ends = sorted((steps[0], steps[-1])) if steps else (0, -1)
            box.append(slice(ends[0], ends[1] + 1, abs(steps.step)))
            rest.append(slice(None, None, 1 if steps.step > 0 else -1))
            continue
        if part.size and (part.min() < -size or part.max() >= size):
            raise IndexError(f"index out of bounds for axis {len(box)} with size {size}")
        part = part % max(size, 1)
        first, last = (int(part.min()), int(part.max())) if part.size else (0, -1)
        box.append(slice(first, last + 1, 1))
        rest.append(part - first if part.ndim else 0)
    return tuple(box), tuple(rest)


def _one_for_each_axis(key: Any, shape: tuple[int, ...]) -> list[Any]:
    """A slice or an integer array for each axis, with any None or Ellipsis left in its place."""
    parts: list[Any] = []
    masks = []
    for part in key if isinstance(key, tuple) else (key,):
        if part is None or part is Ellipsis or isinstance(part, slice):
            parts.append(part)
        elif (array := np.asarray(part)).dtype == bool:
            masks.append((len(parts), array.shape))
            parts.extend(np.nonzero(array))
        elif array.dtype.kind in "iu" or not array.size:
            parts.append(array.astype(np.intp))
        else:
            raise IndexError(
                "only integers, slices, Ellipsis, None and integer or boolean arrays are indices"
            )
    takes_axis = [part is not None and part is not Ellipsis for part in parts]
    missing = len(shape) - sum(takes_axis)
    if missing < 0:
        raise IndexError(f"too many indices for an array of {len(shape)} dimensions")
    gap = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    for place, mask_shape in masks:
        axis = sum(takes_axis[:place]) + (missing if place > gap else 0)
        if mask_shape != shape[axis : axis + len(mask_shape)]:
            raise IndexError(f"a boolean index of shape {mask_shape} does not match the array's {shape}")
    return parts[:gap] + [slice(None)] * missing + parts[gap:]


class LazyArray(NDArrayOperatorsMixin):
    """An array whose first two axes are the grid of views. A subclass supplies `read`.

    Indexing computes only what it selects. ``np.asarray``, arithmetic and ``max`` or its like compute all.
    So does pickling, which gives a numpy array.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape = tuple(map(operator.index, shape))
        self.dtype = np.dtype(dtype)

    def read(self, box: Box) -> np.ndarray:
        """A new array with the values in a box that is not empty."""
        raise NotImplementedError

    def read_by_view(self, box: Box, view: Callable[[int, int], Any]) -> np.ndarray:
        """Assemble a box from ``view(row, col)``, which gives that view's part of it."""
        out = np.empty(box_shape(box), self.dtype)

        def fill(at: tuple[int, ...]) -> None:
            out[at] = view(box[0].start + at[0] * box[0].step, box[1].start + at[1] * box[1].step)

        if out.size >= _THREADED_FROM:
            thread_map(fill, np.ndindex(out.shape[:2]))
        else:
            for at in np.ndindex(out.shape[:2]):
                fill(at)
        return out

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        box, rest = split_index(key, self.shape)
        shape = box_shape(box)
        return (self.read(box) if all(shape) else np.empty(shape, self.dtype))[rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, LazyArray) for out in options.get("out", ())):
            return NotImplemented
        arrays = [np.asarray(each) if isinstance(each, LazyArray) else each for each in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name not in _WHOLE_ARRAY_METHODS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return lambda *args, **options: getattr(np.asarray(self), name)(*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        check_memory(2 * self.size * self.dtype.itemsize, f"Pickling {self!r}", "Save it, and send the path.")
        return np.asarray, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} shape={self.shape} dtype={self.dtype}>"


class BlockCache:
    """The arrays last used, up to a number of bytes. Safe to share between threads."""

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self._limit = limit
        self._bytes = 0
        self._blocks: OrderedDict[Hashable, np.ndarray] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> np.ndarray:
        """The block kept under `key`, or else ``make()``, which is then kept."""
        with _CACHING:
            if key in self._blocks:
                self._blocks.move_to_end(key)
                return self._blocks[key]
        block = make()
        with _CACHING:
            if key not in self._blocks:
                self._blocks[key] = block
                self._bytes += block.nbytes
            while self._bytes > self._limit:
                self._bytes -= self._blocks.popitem(last=False)[1].nbytes
        return block


class PerView(LazyArray):
    """An array made one view at a time by ``make(row, col)``. It keeps `limit` bytes of the latest."""

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        make: Callable[[int, int], np.ndarray],
        limit: int | None = None,
    ) -> None:
        super().__init__(shape, dtype)
        self._make = make
        self._limit = limit or CACHE_BYTES
        self.forget()

    def view(self, row: int, col: int) -> np.ndarray:
        """One whole view without a copy. It is shared, so do not write to it."""
        return self._cache.get((row, col), lambda: self._make(row, col))

    def forget(self) -> None:
        """Free the views that are kept. They are made again if they are needed."""
        rows, cols = self.shape[:2]
        each = self.size * self.dtype.itemsize // max(rows * cols, 1)
        # If not all fit, going through them gains nothing from a cache. EPIs need a row and a column.
        fits = rows * cols * each <= self._limit
        self._cache = BlockCache(self._limit if fits else min((rows + cols) * each, self._limit))

    def read(self, box: Box) -> np.ndarray:
        return self.read_by_view(box, lambda row, col: self.view(row, col)[box[2:]])


class Streamed(PerView):
    """Views that pass through once, and so are not kept."""

    def view(self, row: int, col: int) -> np.ndarray:
        return self._make(row, col)


class Lookup(LazyArray):
    """``table[index]`` for a 4D index. A table of shape ``(n, 3)`` gives a colour for each ray.

    Views are 0 where the ``(rows, cols)`` mask `blank` is true.
    """

    def __init__(self, index: Array, table: np.ndarray, blank: np.ndarray | None = None) -> None:
        super().__init__((*index.shape, *table.shape[1:]), table.dtype)
        self.index = index
        self.table = table
        self.blank = blank

    __reduce__ = object.__reduce__  # type: ignore[assignment]  # its index and its table travel

    def read(self, box: Box) -> np.ndarray:
        table = self.table[(slice(None), *box[4:])]
        if math.prod(box_shape(box)) < _THREADED_FROM:
            values = table.take(np.asarray(self.index[box[:4]]), axis=0)
        else:
            values = self.read_by_view(
                box, lambda row, col: table.take(view_of(self.index, row, col)[box[2:4]], axis=0)
            )
        if self.blank is not None:
            values[self.blank[box[:2]]] = 0
        return values


def view_of(array: Array, row: int, col: int) -> np.ndarray:
    """One view of any array over rays as numpy, with no copy where none is needed. Do not write to it."""
    return array.view(row, col) if isinstance(array, PerView) else np.asarray(array[row, col])


def gathered(array: Array, places: np.ndarray) -> Streamed:
    """On the grid of `places`, the views that it counts in row order; black where it is -1."""

    def view(row: int, col: int) -> np.ndarray:
        if (at := int(places[row, col])) < 0:
            return np.zeros(array.shape[2:], array.dtype)
        return view_of(array, *divmod(at, array.shape[1]))

    return Streamed((*places.shape, *array.shape[2:]), array.dtype, view)
