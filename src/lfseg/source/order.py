"""How the views in a file are ordered, against the convention: row 0 on top and col 0 on the left."""

from typing import NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, gathered

_AS_STORED = "as-stored"
_SENTENCES = {
    "snake_rows": "every other row reversed (snake order)",
    "snake_cols": "every other column reversed (snake order)",
    "transpose": "rows and columns swapped",
    "flip_rows": "rows flipped top to bottom",
    "flip_cols": "columns flipped left to right",
}


class ViewOrder(NamedTuple):
    """The steps that bring a stored grid of views to the convention, taken in the order of the fields.

    ``str(order)`` is its text in options and in JSON, such as ``"transpose,flip-rows"``, which `parse` reads.
    """

    #: Stored rows 1, 3, 5, ... run backwards.
    snake_rows: bool = False
    #: Stored columns 1, 3, 5, ... run backwards.
    snake_cols: bool = False
    transpose: bool = False
    flip_rows: bool = False
    flip_cols: bool = False

    @classmethod
    def parse(cls, text: "str | ViewOrder") -> "ViewOrder":
        """Read steps separated by commas, or ``"as-stored"`` for none."""
        words = str(text).lower().replace("_", "-").replace(",", " ").split()
        steps = [name.replace("-", "_") for name in words if name != _AS_STORED]
        if not words or not set(steps) <= set(cls._fields):
            known = ", ".join(name.replace("_", "-") for name in cls._fields)
            raise InputError(f"A view order is {_AS_STORED}, or any of {known} with commas; not {text!r}.")
        return cls(*(name in steps for name in cls._fields))

    def __str__(self) -> str:
        return ",".join(self._steps()).replace("_", "-") or _AS_STORED

    def describe(self) -> str:
        """What is done to the stored views, in words."""
        return ", then ".join(_SENTENCES[name] for name in self._steps()) or "as stored"

    def sources(self, grid: tuple[int, ...]) -> np.ndarray:
        """For each place in the ordered grid, the running index of its view in the stored `grid`."""
        index = np.arange(grid[0] * grid[1]).reshape(grid)
        if self.snake_rows:
            index[1::2] = index[1::2, ::-1]
        if self.snake_cols:
            index[:, 1::2] = index[::-1, 1::2]
        return self._turned(index)

    def apply(self, stored: Array) -> Array:
        """Order the first two axes of any array. Lazy arrays stay lazy, and only a snake copies numpy's."""
        if isinstance(stored, np.ndarray) and not (self.snake_rows or self.snake_cols):
            return self._turned(stored)
        return _gather(stored, self.sources(stored.shape[:2])) if any(self) else stored

    def undo(self, ordered: Array) -> Array:
        """The inverse of `apply`: back to the order of the file."""
        rows, cols = ordered.shape[:2]
        grid = (cols, rows) if self.transpose else (rows, cols)
        return _gather(ordered, self.sources(grid).argsort(axis=None).reshape(grid)) if any(self) else ordered

    def _steps(self) -> list[str]:
        return [name for name, taken in zip(self._fields, self, strict=True) if taken]

    def _turned(self, array: np.ndarray) -> np.ndarray:
        array = array.swapaxes(0, 1) if self.transpose else array
        return array[:: -1 if self.flip_rows else 1, :: -1 if self.flip_cols else 1]


def _gather(array: Array, index: np.ndarray) -> Array:
    if isinstance(array, np.ndarray):
        return array[np.divmod(index, array.shape[1])]
    return gathered(array, index)
