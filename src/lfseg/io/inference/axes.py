"""Which axis of an array is the row, the column, y, x and the channel, as far as its shape tells."""

from lfseg.io.formats.base import MOST_GREY_ROWS

#: The axis that holds each of those five; None for one that the array lacks. A stack lacks rows.
Axes = tuple[int | None, ...]

_LARGEST_GRID = 32
_GRIDS: dict[int, list[Axes]] = {
    4: [(0, 1, 2, 3, None), (2, 3, 0, 1, None)],
    5: [(0, 1, 2, 3, 4), (0, 1, 3, 4, 2), (1, 2, 3, 4, 0), (2, 3, 0, 1, 4), (3, 4, 0, 1, 2), (4, 3, 2, 1, 0)],
}


def find_axes(shape: tuple[int, ...]) -> Axes | None:
    """A stack; or else the first of `_GRIDS` that gives a small grid of large views, or that is possible."""
    if stack := _stack_axes(shape):
        return stack
    likely = {}
    for rank, axes in enumerate(_GRIDS.get(len(shape), ())):
        rows, cols, height, width, channels = lengths(shape, axes)
        if channels <= 4 and (rank == 0 or min(height, width) >= max(rows, cols)):
            likely[axes] = min(height, width) > _LARGEST_GRID >= max(rows, cols)
    return max(likely, key=likely.__getitem__, default=None)


def lengths(shape: tuple[int, ...], axes: Axes) -> tuple[int, ...]:
    """``(rows, cols, H, W, C)``."""
    return tuple(1 if axis is None else shape[axis] for axis in axes)


def _stack_axes(shape: tuple[int, ...]) -> Axes | None:
    if len(shape) == 3:
        first, middle, last = shape
        # MATLAB counts views last. Taken the usual way, they would be many and narrow.
        views_last = last < first < 2 * middle and 2 * last <= middle
        return (None, 2, 0, 1, None) if views_last else (None, 0, 1, 2, None)
    if len(shape) != 4:
        return None
    for count, height, width, colour in ((0, 2, 3, 1), (3, 0, 1, 2)):
        large = min(shape[height], shape[width]) > _LARGEST_GRID
        if large and shape[colour] == 3 and shape[count] > MOST_GREY_ROWS:
            return None, count, height, width, colour
    return (None, 0, 1, 2, 3) if shape[3] in (1, 3, 4) and shape[2] > 4 else None
