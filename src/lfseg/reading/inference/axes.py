"""Which axis of an array is the row, the column, y, x and the channel, as far as its shape tells."""

from lfseg.reading.formats.base import AXES, MOST_GREY_ROWS

#: The axis that holds each of those five; None for one that the array lacks. A stack lacks rows.
Axes = tuple[int | None, ...]

_LARGEST_GRID = 32
_GRIDS: dict[int, list[Axes]] = {
    4: [(0, 1, 2, 3, None), (2, 3, 0, 1, None)],
    5: [(0, 1, 2, 3, 4), (0, 1, 3, 4, 2), (1, 2, 3, 4, 0), (2, 3, 0, 1, 4), (3, 4, 0, 1, 2), (4, 3, 2, 1, 0)],
}
_STACKS: dict[int, list[Axes]] = {
    4: [(None, 0, 2, 3, 1), (None, 3, 0, 1, 2), (None, 1, 2, 3, 0)],
    5: [(None, 1, 2, 3, 4), (None, 0, 2, 3, 4)],
}


def named_axes(names: tuple[str, ...]) -> Axes | None:
    """The axes as a file names them. A stack has "view" in place of "row" and "col"."""
    names = tuple("col" if name == "view" else name for name in names)
    if not {"col", "y", "x"} <= set(names) <= set(AXES) or len(set(names)) < len(names):
        return None
    return tuple(names.index(name) if name in names else None for name in AXES)


def axis_names(axes: Axes) -> tuple[str, ...]:
    """The inverse of `named_axes`."""
    names = ("row", "view" if axes[0] is None else "col", *AXES[2:])
    return tuple(
        name for _, name in sorted(pair for pair in zip(axes, names, strict=True) if pair[0] is not None)
    )


def find_axes(shape: tuple[int, ...]) -> list[Axes]:
    """The likeliest axes, and then the stacks that the same shape could be, for the parallax to judge."""
    if len(shape) == 3:
        first, middle, last = shape
        # MATLAB counts views last. Taken the usual way, they would be many and narrow.
        views_last = last < first < 2 * middle and 2 * last <= middle
        return [(None, 2, 0, 1, None) if views_last else (None, 0, 1, 2, None)]
    stacks = [axes for axes in _STACKS.get(len(shape), ()) if _is_stack(shape, axes)]
    if len(shape) == 4:
        for axes in stacks:
            if lengths(shape, axes)[4] == 3 and lengths(shape, axes)[1] > MOST_GREY_ROWS and axes[4] != 0:
                return [axes]
        if (shape[3] in (1, 3, 4) and shape[2] > 4) or min(shape[1:3]) > _LARGEST_GRID >= shape[3]:
            return [(None, 0, 1, 2, 3)]
    grids = _GRIDS.get(len(shape), [])
    usual = [axes for axes in grids if axes[0] == 0 or lengths(shape, axes)[4] <= 4]
    likely = [axes for axes in usual if _is_grid(lengths(shape, axes), moved=axes is not grids[0])]
    # Of grids that are alike, the first with the fewest channels.
    return [*(sorted(likely, key=lambda axes: max(lengths(shape, axes)[4], 4)) or grids)[:1], *stacks]


def lengths(shape: tuple[int, ...], axes: Axes) -> tuple[int, ...]:
    """``(rows, cols, H, W, C)``."""
    return tuple(1 if axis is None else shape[axis] for axis in axes)


def _is_grid(shape: tuple[int, ...], moved: bool) -> bool:
    """Whether a view has several times more pixels than there are views, and fewer channels than a side."""
    rows, cols, height, width, channels = shape
    small = not moved or max(rows, cols) <= min(_LARGEST_GRID, height, width)
    return small and height * width >= 4 * rows * cols and min(height, width) > channels


def _is_stack(shape: tuple[int, ...], axes: Axes) -> bool:
    _, count, height, width, channels = lengths(shape, axes)
    whole = all(length == 1 for axis, length in enumerate(shape) if axis not in axes)
    return whole and count > channels and channels <= MOST_GREY_ROWS and min(height, width) > _LARGEST_GRID
