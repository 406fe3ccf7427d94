"""Labels for every ray, as one chunk for each view that has been written to.

Nothing here changes once made: an edit gives new `Labels` that share all other chunks with the old. So undo
keeps only what differs, and a save on another thread sees one whole state.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from lfseg.core.lazy import Array, Box, LazyArray, PerView, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.edits.runs import KEEP, Rule, Runs, cover

Change = Callable[[Runs], Runs]


class Chunk:
    """One view's runs, or an earlier chunk and a change that is made to it when they are first needed.

    So a pick costs only the views that are on the screen, whatever the size of the light field.
    """

    def __init__(self, state: "Runs | tuple[Chunk, Change]") -> None:
        self._state = state
        #: An estimate, until the change is made.
        self.nbytes: int = 2 * state.ends.nbytes if isinstance(state, Runs) else state[0].nbytes

    def runs(self) -> Runs:
        """The runs. Two threads that ask at once do the same work, and get equal results."""
        waiting = []
        chunk, state = self, self._state
        while not isinstance(state, Runs):
            waiting.append((chunk, state[1]))
            chunk = state[0]
            state = chunk._state
        for chunk, change in reversed(waiting):
            changed = change(state)
            chunk._state = state = state if changed.equals(state) else changed
            chunk.nbytes = 2 * state.ends.nbytes
        return state


class Labels(LazyArray):
    """``(rows, cols, H, W)`` int32 labels that never change. Views are numbered in raster order."""

    def __init__(self, shape: tuple[int, ...], chunks: Mapping[int, Chunk] | None = None) -> None:
        super().__init__(shape, np.int32)
        self.chunks = chunks or {}
        self.view_count, self.view_size = math.prod(shape[:2]), math.prod(shape[2:])
        self._blank = Chunk(Runs.filled(self.view_size, 0))
        self._counts: dict[int, int] | None = None

    @classmethod
    def from_runs(cls, shape: tuple[int, ...], runs: Mapping[int, Runs]) -> "Labels":
        """From the runs of some views."""
        return cls(shape, {view: Chunk(each) for view, each in runs.items() if each.labels.any()})

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels.from_runs, (self.shape, dict(enumerate(self.all_runs())))

    def runs(self, view: int) -> Runs:
        """The runs of one view."""
        return self.chunks.get(view, self._blank).runs()

    def all_runs(self, progress: Progress = None) -> list[Runs]:
        """The runs of every view. After this, the labels depend on nothing that they were made from."""
        return thread_map(self.runs, range(self.view_count), progress, "Updating the objects")

    def read(self, box: Box) -> np.ndarray:
        _, cols, _, width = self.shape
        return self.read_by_view(
            box,
            lambda row, col: (
                chunk.runs().window(box[2], box[3], width)
                if (chunk := self.chunks.get(row * cols + col))
                else 0
            ),
        )

    @property
    def is_empty(self) -> bool:
        """Whether no ray has a label."""
        return not any(chunk.runs().labels.any() for chunk in self.chunks.values())

    def counts(self) -> dict[int, int]:
        """The number of rays that have each label, 0 left out."""
        if self._counts is None:
            counts: Counter[int] = Counter()
            for runs in self.all_runs() if self.chunks else ():
                labels, which = np.unique(runs.labels, return_inverse=True)
                sizes = np.bincount(which, runs.lengths).astype(np.int64)
                counts.update(dict(zip(labels.tolist(), sizes.tolist(), strict=True)))
            self._counts = {label: counts[label] for label in sorted(counts) if label}
        return dict(self._counts)

    def mask(self, labels: Iterable[int]) -> PerView:
        """Where the label is one of `labels`, as lazy booleans."""
        wanted = list(labels)

        def make(row: int, col: int) -> np.ndarray:
            runs = self.runs(row * self.shape[1] + col)
            return np.isin(runs.labels, wanted).repeat(runs.lengths).reshape(self.shape[2:])

        return PerView(self.shape, bool, make)

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted flat indices of the rays that have a label, and those labels."""
        return self.changes_from(Labels(self.shape))

    def at(self, rays: np.ndarray) -> np.ndarray:
        """The labels of some sorted flat rays."""
        labels = np.empty(len(rays), np.int32)
        for view, part, pixels in self._by_view(rays):
            runs = self.runs(view)
            labels[part] = runs.labels[runs.ends.searchsorted(pixels, "right")]
        return labels

    def changes_from(self, earlier: "Labels") -> tuple[np.ndarray, np.ndarray]:
        """The sorted flat indices of the rays whose label differs from `earlier`, and their labels now."""
        rays, labels = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
        for view in sorted(self.chunks.keys() | earlier.chunks.keys()):
            if self.chunks.get(view) is not earlier.chunks.get(view):
                patch = earlier.runs(view).combined(self.runs(view), lambda a, b: np.where(a == b, KEEP, b))
                pixels, values = patch.pixels(blank=KEEP)
                rays.append(pixels + view * self.view_size)
                labels.append(values)
        return np.concatenate(rays), np.concatenate(labels)

    def bytes_beyond(self, other: "Labels") -> int:
        """The memory of the chunks that `other` does not share."""
        return sum(chunk.nbytes for view, chunk in self.chunks.items() if other.chunks.get(view) is not chunk)

    def patched(
        self, patch: Callable[[int], Runs], rule: Rule = cover, views: Iterable[int] | None = None
    ) -> "Labels":
        """With ``rule(old, patch(view))`` in `views`, or in all. `patch` is called later, on demand."""
        views = range(self.view_count) if views is None else views
        return self._changed(views, lambda view, runs: runs.combined(patch(view), rule))

    def painted(self, rays: np.ndarray, labels: np.ndarray | int) -> "Labels":
        """With labels given to some sorted, distinct flat rays."""
        labels = np.broadcast_to(labels, rays.shape)
        patches = {
            view: Runs.of_pixels(pixels, labels[part], self.view_size)
            for view, part, pixels in self._by_view(rays)
        }
        return self.patched(patches.__getitem__, views=patches)

    def combined(self, other: Array, rule: Rule) -> "Labels":
        """With ``rule(old, other)`` for any 4D array of labels, whose views are read on demand."""
        return self.patched(lambda view: Runs.of_view(view_of(other, *divmod(view, self.shape[1]))), rule)

    def under(self, top: "Labels") -> "Labels":
        """With the labels of `top` wherever it has any."""
        return self.patched(top.runs, lambda old, new: np.where(new == 0, old, new), top.chunks)

    def less(self, other: "Labels") -> "Labels":
        """Without the labels that `other` has too."""
        if other is self:
            return Labels(self.shape)
        return self.patched(other.runs, lambda old, same: np.where(old == same, 0, old), other.chunks)

    def renumbered(self, labels: Iterable[int], to: int) -> "Labels":
        """With each of `labels` turned into `to`."""
        old = list(labels)
        return self._changed(
            self.chunks,
            lambda _, runs: Runs.joined(runs.ends, np.where(np.isin(runs.labels, old), to, runs.labels)),
        )

    def reversed(self) -> "Labels":
        """With both axes of the grid reversed."""
        return Labels(self.shape, {self.view_count - 1 - view: chunk for view, chunk in self.chunks.items()})

    def _by_view(self, rays: np.ndarray) -> Iterator[tuple[int, slice, np.ndarray]]:
        """Each view that has some of the sorted flat rays, their part of the list, and their pixels."""
        limits = rays.searchsorted(np.arange(self.view_count + 1) * self.view_size)
        for view in np.flatnonzero(np.diff(limits)).tolist():
            part = slice(limits[view], limits[view + 1])
            yield view, part, rays[part] - view * self.view_size

    def _changed(self, views: Iterable[int], change: Callable[[int, Runs], Runs]) -> "Labels":
        new = {view: Chunk((self.chunks.get(view, self._blank), partial(change, view))) for view in views}
        return Labels(self.shape, {**self.chunks, **new}) if new else self
