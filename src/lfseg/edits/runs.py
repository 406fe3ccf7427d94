"""One view's labels as runs along its raster order.

An object is a few runs in each row, so an edit costs by the length of the outlines and not by the area.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from lfseg.core.kernels import kernel

#: In a patch, the label of the pixels that it leaves alone.
KEEP = -1
#: ``rule(old, patch)`` gives the new labels, element by element.
Rule: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SEARCH_COST = 16  # finding one pixel's run costs about as much as writing out this many pixels


class Runs(NamedTuple):
    """Run ``i`` gives ``labels[i]`` to the pixels from ``ends[i - 1]`` up to ``ends[i]``. Both are int32."""

    ends: np.ndarray
    labels: np.ndarray

    @classmethod
    def joined(cls, ends: np.ndarray, labels: np.ndarray) -> "Runs":
        """The fewest runs that say the same, so that equal views have equal runs."""
        last = _last_of_each_run(labels)
        return cls(ends[last].astype(np.int32, copy=False), labels[last].astype(np.int32, copy=False))

    @classmethod
    def filled(cls, size: int, label: int) -> "Runs":
        """One label on all `size` pixels."""
        return cls(np.array([size], np.int32), np.array([label], np.int32))

    @classmethod
    def of_view(cls, view: np.ndarray) -> "Runs":
        """From a label for each pixel."""
        labels = view.ravel()
        last = _last_of_each_run(labels)
        return cls((last + 1).astype(np.int32), labels[last].astype(np.int32))

    @classmethod
    def of_pixels(cls, pixels: np.ndarray, labels: np.ndarray | int, size: int) -> "Runs":
        """A patch that labels some sorted, distinct pixels."""
        if not len(pixels):
            return cls.filled(size, KEEP)
        labels = np.broadcast_to(labels, pixels.shape)
        last = _last_of_each_run(pixels - np.arange(len(pixels)), labels)
        first = np.append(0, last[:-1] + 1)
        ends = np.append(np.column_stack([pixels[first], pixels[last] + 1]), size)
        values = np.full(len(ends), KEEP)
        values[1::2] = labels[last]
        filled = np.diff(ends, prepend=0) > 0
        return cls.joined(ends[filled], values[filled])

    @classmethod
    def of_nodes(cls, index: np.ndarray, chosen: np.ndarray, label: int) -> "Runs":
        """A patch that labels the pixels whose node in `index` is `chosen`."""
        nodes = np.require(index, requirements=["C", "W"]).ravel()
        ends = _crossings(nodes, chosen)
        inside = (np.arange(len(ends)) + chosen[nodes[0]]) % 2 == 1
        return cls(ends, np.where(inside, label, KEEP).astype(np.int32))

    @property
    def lengths(self) -> np.ndarray:
        """The number of pixels in each run."""
        return np.diff(self.ends, prepend=0)

    def equals(self, other: "Runs") -> bool:
        """Whether both give every pixel the same label."""
        return all(map(np.array_equal, self, other))

    def combined(self, patch: "Runs", rule: Rule) -> "Runs":
        """The runs of ``rule(self, patch)``."""
        both = np.concatenate([self.ends, patch.ends])
        order = both.argsort(kind="stable")  # which merges two sorted lists in one pass
        ends = both[order]
        mine = order < len(self.ends)
        distinct = np.flatnonzero(np.diff(ends, prepend=0))
        own_run: np.ndarray = (np.cumsum(mine) - mine)[distinct]
        return Runs.joined(ends[distinct], rule(self.labels[own_run], patch.labels[distinct - own_run]))

    def pixels(self, blank: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The pixels whose label is not `blank`, in order, and their labels."""
        marked = self.labels != blank
        lengths = self.lengths[marked]
        skipped = self.ends[marked] - np.cumsum(lengths)
        return np.arange(lengths.sum()) + skipped.repeat(lengths), self.labels[marked].repeat(lengths)

    def window(self, rows: slice, cols: slice, width: int) -> np.ndarray:
        """``view[rows, cols]``, for slices as a box has them."""
        y, x = np.arange(rows.start, rows.stop, rows.step), np.arange(cols.start, cols.stop, cols.step)
        start, stop = rows.start * width, rows.stop * width
        if len(y) * len(x) * _SEARCH_COST < stop - start:
            return self.labels[self.ends.searchsorted((y[:, None] * width + x).astype(np.int32), "right")]
        lengths = np.diff(self.ends.clip(start, stop), prepend=start)
        return self.labels.repeat(lengths).reshape(-1, width)[:: rows.step, cols]


def cover(old: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """The rule by which a patch replaces what lies under it."""
    return np.where(patch == KEEP, old, patch)


def _last_of_each_run(*columns: np.ndarray) -> np.ndarray:
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.append(np.flatnonzero(changes), len(columns[0]) - 1)


@kernel
def _crossings(nodes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The pixels at which ``chosen[nodes]`` changes, and then the end."""
    ends = np.empty(len(nodes), np.int32)
    count = 0
    inside = chosen[nodes[0]]
    for pixel in range(len(nodes)):
        if chosen[np.uint64(nodes[pixel])] != inside:
            inside = not inside
            ends[count] = pixel
            count += 1
    ends[count] = len(nodes)
    return ends[: count + 1].copy()
