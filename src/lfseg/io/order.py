"""The grid and the order of stored views, inferred from their parallax."""

import math
from typing import NamedTuple

from lfseg.io.view_order import ViewOrder
from lfseg.lightfield import LightField


class Arrangement(NamedTuple):
    """How stored views become a light field: reshape them to `grid`, then apply `order`."""

    grid: tuple[int, int]
    order: ViewOrder
    #: What the pixels left open, and the option that settles it, as a sentence; empty if nothing.
    doubt: str = ""


def infer_order(stored: LightField) -> Arrangement:
    """The order of views whose grid is known."""
    return Arrangement(stored.grid, ViewOrder())


def infer_grid(stored: LightField) -> Arrangement:
    """The grid and the order of views that have only a running index, given as one row."""
    count = math.prod(stored.grid)
    side = math.isqrt(count)
    return Arrangement((side, side) if side * side == count else (1, count), ViewOrder())
