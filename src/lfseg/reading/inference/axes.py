"""Which axis of an array is the row, the column, y, x and the channel, as far as its shape tells."""

from lfseg.reading.formats.base import AXES, MOST_GREY_ROWS

#: The name of each axis, as in `AXES`. A stack has "view", and may have "" for an axis of length 1.
Axes = tuple[str, ...]

GRID_AXES = ("row", "col", "view", "")
_NAMES = dict(zip("rcvyxk1", (*GRID_AXES[:3], *AXES[2:], ""), strict=True))
_LARGEST_GRID = 32
_GRIDS = {4: ["rcyx", "yxrc"], 5: ["rcyxk", "rckyx", "krcyx", "yxrck", "yxkrc", "kxycr"]}
_STACKS = {4: ["vkyx", "yxkv", "kvyx"], 5: ["1vyxk", "v1yxk"]}


def are_named(axes: Axes) -> bool:
    """Whether these names say where several views lie."""
    return "y" in axes and bool({"col", "view"} & set(axes))


def in_order(shape: tuple[int, ...], axes: Axes) -> tuple[list[int], tuple[int, ...]]:
    """The order of axes that leads to ``(rows, cols, H, W, C)``, and that shape. A stack becomes one row."""
    ranks = [{"view": 1, "": -1}[name] if name in ("view", "") else AXES.index(name) for name in axes]
    lengths = dict(zip(ranks, shape, strict=True))
    return sorted(range(len(axes)), key=ranks.__getitem__), tuple(lengths.get(rank, 1) for rank in range(5))


def find_axes(shape: tuple[int, ...]) -> list[Axes]:
    """The likeliest axes, and then the stacks that the same shape could be, for the parallax to judge."""
    return [tuple(map(_NAMES.__getitem__, letters)) for letters in _likeliest(shape)]


def _likeliest(shape: tuple[int, ...]) -> list[str]:
    if len(shape) == 3:
        first, middle, last = shape
        # MATLAB counts views last. Taken the usual way, they would be many and narrow.
        return ["yxv" if last < first < 2 * middle and 2 * last <= middle else "vyx"]

    def lengths(letters: str, wanted: str) -> list[int]:
        return [shape[letters.index(letter)] if letter in letters else 1 for letter in wanted]

    stacks = [each for each in _STACKS.get(len(shape), ()) if _is_stack(*lengths(each, "1vyxk"))]
    if len(shape) == 4:
        for each in stacks:
            count, channels = lengths(each, "vk")
            if channels == 3 and count > MOST_GREY_ROWS and each[0] != "k":
                return [each]
        if (shape[3] in (1, 3, 4) and shape[2] > 4) or min(shape[1:3]) > _LARGEST_GRID >= shape[3]:
            return ["vyxk"]
    grids = _GRIDS.get(len(shape), [])
    usual = [each for each in grids if each[0] == "r" or lengths(each, "k") <= [4]]
    likely = [each for each in usual if _is_grid(*lengths(each, "rcyxk"), moved=each != grids[0])]
    # Of grids that are alike, the first with the fewest channels.
    return [*(sorted(likely, key=lambda each: max(*lengths(each, "k"), 4)) or grids)[:1], *stacks]


def _is_grid(*shape: int, moved: bool) -> bool:
    """Whether a view has several times more pixels than there are views, and fewer channels than a side."""
    rows, cols, height, width, channels = shape
    small = not moved or max(rows, cols) <= min(_LARGEST_GRID, height, width)
    return small and height * width >= 4 * rows * cols and min(height, width) > channels


def _is_stack(unit: int, count: int, height: int, width: int, channels: int) -> bool:
    return (
        unit == 1 and count > channels and channels <= MOST_GREY_ROWS and min(height, width) > _LARGEST_GRID
    )
