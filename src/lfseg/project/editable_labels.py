"""A project's objects or scribbles, as an array that is always current and can be written to."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from lfseg.core.lazy import Array, Box, LazyArray, box_shape, split_index
from lfseg.edits.catalogue import check_labels, including
from lfseg.edits.edits import Edits
from lfseg.edits.store import Labels
from lfseg.project.history import History


class EditableLabels(LazyArray):
    """``(rows, cols, H, W)`` int32, where 0 is no label.

    Assignments show at once. They join one undo step until `Project.end_stroke`, or any other edit.
    """

    def __init__(self, history: History, name: Literal["objects", "scribbles"]) -> None:
        super().__init__(history.edits.objects.shape, np.int32)
        self._history = history
        self._name = name

    def snapshot(self) -> Labels:
        """The labels as they are now, which later edits leave alone. It costs nothing."""
        return getattr(self._history.edits, self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.snapshot().__reduce__()

    def read(self, box: Box) -> np.ndarray:
        return self.snapshot().read(box)

    @property
    def is_empty(self) -> bool:
        """Whether no ray has a label."""
        return self.snapshot().is_empty

    def counts(self) -> dict[int, int]:
        """The number of rays that have each label, 0 left out."""
        return self.snapshot().counts()

    def mask(self, labels: Iterable[int]) -> Array:
        """Where the label is now one of `labels`, as lazy booleans."""
        return self.snapshot().mask(labels)

    def __setitem__(self, key: Any, values: Any) -> None:
        box, rest = split_index(key, self.shape)
        values = check_labels(values)

        def write(edits: Edits) -> Edits:
            old = self.read(box)
            new = old.copy()
            new[rest] = values
            changed = np.nonzero(new != old)
            places = [part.start + part.step * at for part, at in zip(box, changed, strict=True)]
            labels = self.snapshot().painted(np.ravel_multi_index(places, self.shape), new[changed])
            if self._name == "scribbles":
                return edits._replace(scribbles=labels)
            return edits._replace(
                objects=labels, catalogue=including(edits.catalogue, np.unique(new[changed]))
            )

        if all(box_shape(box)):
            self._history.dab(write)
