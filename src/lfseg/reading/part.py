"""A part of the input: the central views, a crop, a smaller size."""

import operator
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.reading.formats.base import Streamed


class Part(NamedTuple):
    """The slices of rows, columns, y and x that are kept, and the whole factor by which views then shrink."""

    box: tuple[slice, ...]
    shrink: int

    @classmethod
    def of(cls, shape: tuple[int, ...], central: Any = None, crop: Any = None, shrink: Any = 1) -> "Part":
        """Check a user's choice against a light field's shape. The centre view stays the centre."""
        rows, cols, height, width = shape[:4]
        (shrink,) = whole_numbers(shrink, 1, "shrink is a whole number of at least 1")
        if central is None:
            central = max(rows, cols)
        (central,) = whole_numbers(central, 1, "central is a whole number of at least 1")
        if central > max(rows, cols):
            raise InputError(f"A grid of {rows}x{cols} has no central {central}x{central} views.")
        starts = [max(count // 2 - central // 2, 0) for count in (rows, cols)]
        grid = [slice(start, min(start + central, n)) for start, n in zip(starts, (rows, cols), strict=True)]
        crop = (0, 0, height, width) if crop is None else crop
        top, left, tall, wide = whole_numbers(
            crop, 4, "crop is (top, left, height, width) in pixels", least=0
        )
        if not (tall and wide and top + tall <= height and left + wide <= width):
            raise InputError(
                f"The crop of {tall}x{wide} pixels from ({top}, {left}) is empty or leaves "
                f"the views, which are {height}x{width}."
            )
        if shrink > min(tall, wide):
            raise InputError(f"Views of {tall}x{wide} pixels cannot shrink by {shrink}.")
        pixels = slice(top, top + tall - tall % shrink), slice(left, left + wide - wide % shrink)
        return cls((*grid, *pixels), shrink)

    @property
    def shape(self) -> tuple[int, ...]:
        """``(rows, cols, H, W)`` of the part."""
        rows, cols, height, width = (each.stop - each.start for each in self.box)
        return rows, cols, height // self.shrink, width // self.shrink

    def of_views(self, views: Array) -> Array:
        """The part of 5D views, in which a pixel is the mean of those that it covers."""
        return self._of_rays(views, views.dtype, self._mean)

    def of_picture(self, picture: np.ndarray) -> np.ndarray:
        """The part of one picture, cut as a view is."""
        return self._mean(picture[self.box[2:]])

    def of_labels(self, labels: Array) -> Array:
        """The part of ``(H, W)`` or 4D labels, in which a pixel is the middle one of those that it covers."""
        return self._of_rays(labels, labels.dtype, self._middle)

    def of_disparity(self, disparity: Array) -> Array:
        """As for labels, but as float32 in the pixels of the smaller size."""
        return self._of_rays(
            disparity, np.dtype(np.float32), lambda view: self._middle(view).astype(np.float32) / self.shrink
        )

    def _of_rays(self, array: Array, dtype: np.dtype, shrunk: Any) -> Array:
        if len(array.shape) == 2:
            return np.ascontiguousarray(shrunk(array[self.box[2:]]))
        if tuple(array.shape[:4]) == self.shape and array.dtype == dtype:
            return array
        top, left = self.box[0].start, self.box[1].start

        def view(row: int, col: int) -> np.ndarray:
            return np.ascontiguousarray(shrunk(view_of(array, top + row, left + col)[self.box[2:]]))

        return Streamed((*self.shape, *array.shape[4:]), dtype, view)

    def _middle(self, view: np.ndarray) -> np.ndarray:
        return view[self.shrink // 2 :: self.shrink, self.shrink // 2 :: self.shrink]

    def _mean(self, view: np.ndarray) -> np.ndarray:
        if self.shrink == 1:
            return view
        steps = range(self.shrink)
        rows = sum(view[step :: self.shrink].astype(np.result_type(view, np.float32)) for step in steps)
        mean = sum(np.asarray(rows)[:, step :: self.shrink] for step in steps) / self.shrink**2
        return np.asarray(mean if view.dtype.kind == "f" else np.rint(mean), view.dtype)


def whole_numbers(value: Any, count: int, rule: str, least: int = 1) -> tuple[int, ...]:
    """An option's `count` whole numbers, or an error that states the `rule`."""
    try:
        numbers = tuple(map(operator.index, [value] if count == 1 else value))
    except TypeError:
        numbers = ()
    if len(numbers) != count or min(numbers) < least:
        raise InputError(f"The option {rule}, not {value!r}.")
    return numbers
