"""Reading another view for 16 pixels at once, each with a shift of its own.

Lanes with the same whole shift are read together, and on a smooth surface that is nearly always all of them.
"""

from lfseg.core.kernels import inline
from lfseg.depth.lanes import Vector, lowest

_ROW, _DONE = 4096, 1 << 29  # a whole shift is packed into one number


@inline
def landings(down: Vector, right: Vector) -> Vector:
    """Whole shifts, packed for `next_shift`."""
    return down * _ROW + right + _ROW // 2


@inline
def next_shift(waiting: Vector) -> tuple[bool, int, int, Vector, Vector]:
    """Whether any lane still waits; a shift down and right; 1 in the lanes that have it; and those left."""
    least = lowest(waiting)
    these = waiting <= least
    return least < _DONE // 2, least // _ROW, least % _ROW - _ROW // 2, these, waiting + these * _DONE
