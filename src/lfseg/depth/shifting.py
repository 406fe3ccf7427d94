"""Reading a tile of another view, all of it moved by the shift of one level.

A tile is `ROWS` by `LANES`. Each row of the view is filtered across once, and then serves several of the
tile's. Whatever would lie outside a plane is read from its padding, which the cover marks as `NO_RAY`.
While one view is read, the same tile of the next is fetched from `ahead`, as `between` gives it.
"""

import numpy as np

from lfseg.core.kernels import inline
from lfseg.depth.lanes import LANES, fetch_lanes, full, load, store, weighed
from lfseg.depth.stack import LEVEL, Stack
from lfseg.geometry.cameras import project

ROWS = 8
#: One level of a picture, in a tile.
UNIT = LEVEL // 2
# A shift is a row of int16, with each of these for y and then for x: the whole shift; the side on which the
# rest lies; its size over 65,536; two bilinear weights and three of a quadratic spline, over 32,768.
WHOLE, _SIDE, _REST, _LINEAR, _TAPS, ACROSS = 0, 1, 2, 3, 5, 8


def shifts_for(stack: Stack, levels: np.ndarray) -> np.ndarray:
    """``(levels, views, 16)``: how each view is read at each level."""
    moves = np.stack(project(stack.poses.T.astype(float), 0, 0, levels[:, None]), axis=-1)
    off, part = moves - (whole := np.floor(moves + 0.5)), moves % 1
    weights = [2 * np.abs(off), 1 - part, part, (0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2]
    shifts = np.stack([whole, np.where(off < 0, -1, 1), *np.rint(np.multiply(weights, 32768))], -1)
    return shifts.clip(-32767, 32767).astype(np.int16).reshape(*moves.shape[:2], -1)


@inline
def start_of(plane: np.ndarray, y: int, x: int) -> int:
    """The flat index of the lanes from ``(y, x)``, or of the nearest that have a column on both sides."""
    rows, pitch = plane.shape
    return min(max(y, 0), rows - 1) * pitch + min(max(x, 1), pitch - LANES - 1)


@inline
def between(stack: Stack, shifts: np.ndarray, view: int, other: int) -> tuple[int, int]:
    """From where one view is read at a level to where another is: in the planes, and in the covers."""
    rows, pitch = stack.cover.shape[1:]
    down, right = shifts[other, WHOLE] - shifts[view, WHOLE], shifts[other, ACROSS] - shifts[view, ACROSS]
    apart, moved = (other - view) * rows * pitch, down * pitch + right
    return apart * stack.planes.shape[1] + moved, apart + moved


@inline
def by_spline(plane: np.ndarray, y: int, x: int, shift: np.ndarray, ahead: int, out: np.ndarray) -> None:
    """The tile from ``(y, x)``, by a spline, which blurs alike at every shift."""
    y, x, upper, middle = y + shift[WHOLE], x + shift[ACROSS + WHOLE], full(0), full(0)
    for row in range(-2, ROWS):
        at, taps = start_of(plane, y + row + 1, x), ACROSS + _TAPS
        fetch_lanes(plane, at + ahead)
        line = weighed(load(plane, at - 1), shift[taps]) + weighed(load(plane, at), shift[taps + 1])
        line = (line + weighed(load(plane, at + 1), shift[taps + 2])) * 2
        store(out, max(row, 0) * LANES, upper + weighed(line, shift[_TAPS + 2]))
        upper, middle = middle + weighed(line, shift[_TAPS + 1]), weighed(line, shift[_TAPS])


@inline
def bilinear(plane: np.ndarray, y: int, x: int, shift: np.ndarray, ahead: int, out: np.ndarray) -> None:
    """The tile from ``(y, x)``, from the four nearest pixels."""
    y, x, side = y + shift[WHOLE] + (shift[_SIDE] > 0), x + shift[ACROSS + WHOLE], shift[ACROSS + _SIDE]
    upper = full(0)
    for row in range(-1, ROWS):
        at = start_of(plane, y + row, x)
        fetch_lanes(plane, at + ahead)
        line = load(plane, at)
        line += weighed(load(plane, at + side) - line, shift[ACROSS + _REST])
        store(out, max(row, 0) * LANES, weighed(upper, shift[_LINEAR]) + weighed(line, shift[_LINEAR + 1]))
        upper = line
