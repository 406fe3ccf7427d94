"""A 4-ary max-heap of edges. An entry is one int64: the gain's bits, in sorting order, above the edge."""

import numpy as np

from lfseg.core.kernels import inline

#: Fills the heap past its end, so that every entry has four children to compare.
EMPTY = np.iinfo(np.int64).min


@inline
def entry(gain: float, edge: int) -> np.int64:
    """Entries sort by gain, and the first edge wins a tie."""
    bits = np.int64(np.float32(gain).view(np.int32))
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | 0xFFFFFFFF - edge


@inline
def edge_of(item: np.int64) -> int:
    return int(~item & 0xFFFFFFFF)


@inline
def sink(heap: np.ndarray, size: int, place: int, item: np.int64) -> None:
    """Put an item at `place`, or as far below it as it belongs."""
    while 4 * place + 1 < size:
        first = 4 * place + 1
        a, b = heap[np.uint64(first)], heap[np.uint64(first + 1)]
        c, d = heap[np.uint64(first + 2)], heap[np.uint64(first + 3)]
        best = max(max(a, b), max(c, d))
        if item >= best:
            break
        heap[np.uint64(place)] = best
        place = first + (best == b) + 2 * (best == c) + 3 * (best == d)
    heap[np.uint64(place)] = item
