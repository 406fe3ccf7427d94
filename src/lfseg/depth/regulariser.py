"""The regulariser: the piecewise smooth surface that best explains uncertain measurements of disparity.

Each pixel has a plane: a disparity and two slopes. From one pixel to the next the slopes drift a little, and
at an edge the disparity jumps. Along a line of pixels, a Kalman smoother solves that model exactly. It runs
along every row and then every column, so each pixel hears from the whole picture, and again in reverse.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map, together
from lfseg.depth.lanes import FLOATS, Vector, floats, full, store


class Fit(NamedTuple):
    """A solved map, and the inverse of its variance, both ``(H, W)`` float32."""

    disparity: np.ndarray
    precision: np.ndarray


class _Belief(NamedTuple):
    """A Gaussian over a plane's disparity ``d`` and its slopes ``a``, along the line, and ``c``, across it.

    It is held as the precision matrix and that matrix times the mean, so that beliefs combine by adding.
    """

    dd: Vector
    da: Vector
    dc: Vector
    aa: Vector
    ac: Vector
    cc: Vector
    d: Vector
    a: Vector
    c: Vector


_TERMS = len(_Belief._fields)
_CUT = 1e9
_TURNED = np.array([0, 2, 1, 5, 4, 3, 6, 8, 7])  # the same terms, with along and across exchanged


def solve(
    disparity: np.ndarray, weight: np.ndarray, jumps: Sequence[Any], bends: Sequence[Any], flat: float
) -> Fit:
    """The surface that best fits ``(H, W)`` measurements, each with the inverse of its variance as `weight`.

    Parameters
    ----------
    jumps, bends
        The variances with which the disparity and the slopes change from each pixel to the next: first
        downward, ``(H - 1, W)``, then to the right, ``(H, W - 1)``. A number stands for all. A large jump
        cuts the link, and bends of 0 allow only a plane.
    flat
        The inverse of the variance of each pixel's slopes about 0. It must be above 0, as must some weight
        on each side of a cut.
    """
    height, width = disparity.shape
    turned = [np.transpose(each) for each in (jumps[1], bends[1])]
    down, right = together(
        lambda: _strips((height, width), (height - 1, width), jumps[0], bends[0], fill=_CUT),
        lambda: _strips((width, height), (width - 1, height), *turned, fill=_CUT),
    )

    def in_order(turn: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        size = turn(disparity).shape
        given = _strips(size, size, turn(weight), turn(weight * disparity), fill=0)
        solved = _smooth(_smooth(given, first, flat, _TERMS), second, flat, 2).transpose(2, 1, 0, 3)
        return np.array([turn(each.reshape(len(each), -1))[:height, :width] for each in solved])

    precision, moment = in_order(np.asarray, down, right) + in_order(np.transpose, right, down)
    return Fit(moment / precision, precision / 2)


def _strips(size: tuple[int, ...], known: tuple[int, ...], *maps: Any, fill: float) -> np.ndarray:
    """Maps that cover a `known` part of `size`, as ``(strips, rows, maps, 16)``, so that reading runs on."""
    rows, cols = (-(-side // FLOATS) * FLOATS for side in size)
    padded = np.full((rows, len(maps), cols), fill, np.float32)
    for k, values in enumerate(maps):
        padded[: known[0], k, : known[1]] = values
    return np.ascontiguousarray(padded.reshape(rows, len(maps), -1, FLOATS).transpose(2, 0, 1, 3))


def _smooth(own: np.ndarray, links: np.ndarray, flat: float, terms: int) -> np.ndarray:
    """Each pixel's belief given its whole column, transposed so that the next call works along the rows.

    With two terms in place of nine, a belief is about the disparity alone.
    """
    strips, rows = own.shape[:2]
    out = np.empty((rows // FLOATS, strips * FLOATS, terms, FLOATS), np.float32)

    def work(part: tuple[int, int]) -> None:
        _smooth_strips(own, links, float(flat), *part, np.empty((rows, _TERMS, FLOATS), np.float32), out)

    thread_map(work, bands(strips, 8))
    return out


@inline
def _plus(belief: _Belief, array: np.ndarray, at: int) -> _Belief:
    return _Belief(
        belief.dd + floats(array, at),
        belief.da + floats(array, at + FLOATS),
        belief.dc + floats(array, at + 2 * FLOATS),
        belief.aa + floats(array, at + 3 * FLOATS),
        belief.ac + floats(array, at + 4 * FLOATS),
        belief.cc + floats(array, at + 5 * FLOATS),
        belief.d + floats(array, at + 6 * FLOATS),
        belief.a + floats(array, at + 7 * FLOATS),
        belief.c + floats(array, at + 8 * FLOATS),
    )


@inline
def _moved(belief: _Belief, by: float) -> _Belief:
    """The same belief, about the plane's disparity further along the line."""
    dd, da, dc, aa, ac, cc, d, a, c = belief
    return _Belief(dd, da - dd * by, dc, aa - (da * 2 - dd * by) * by, ac - dc * by, cc, d, a - d * by, c)


@inline
def _carried(belief: _Belief, way: int, jump: Vector, bend: Vector) -> _Belief:
    """What a belief says of the next pixel, if the disparity and the slopes change halfway to it."""
    dd, da, dc, aa, ac, cc, d, a, c = _moved(belief, way / 2)

    kept = full(1.0) / (bend * aa + 1)
    u, v = bend * kept * da, bend * kept * ac
    dd, dc, cc, d, c = dd - u * da, dc - u * ac, cc - v * ac, d - u * a, c - v * a
    da, aa, ac, a = da * kept, aa * kept, ac * kept, a * kept

    kept = full(1.0) / (bend * cc + 1)
    u, v = bend * kept * dc, bend * kept * ac
    dd, da, aa, d, a = dd - u * dc, da - u * ac, aa - v * ac, d - u * c, a - v * c
    dc, ac, cc, c = dc * kept, ac * kept, cc * kept, c * kept

    kept = full(1.0) / (jump * dd + 1)
    belief = _Belief(
        dd * kept, da * kept, dc * kept, aa * kept, ac * kept, cc * kept, d * kept, a * kept, c * kept
    )
    return _moved(belief, way / 2)


@inline
def _without_slopes(belief: _Belief) -> tuple[Vector, Vector]:
    dd, da, dc, aa, ac, cc, d, a, c = belief
    u, v = dc / cc, ac / cc
    dd, da, aa, d, a = dd - u * dc, da - u * ac, aa - v * ac, d - u * c, a - v * c
    return dd - da / aa * da, d - da / aa * a


@bare_kernel
def _smooth_strips(
    own: np.ndarray,
    links: np.ndarray,
    flat: float,
    first: int,
    last: int,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    rows, terms, zero = own.shape[1], out.shape[2], full(0.0)
    for strip in range(first, last):
        for way in range(1, -2, -2):
            message = _Belief(zero, zero, zero, zero, zero, zero, zero, zero, zero)
            for i in range(rows):
                y = i if way > 0 else rows - 1 - i
                at, here = (strip * rows + y) * own.shape[2] * FLOATS, y * _TERMS * FLOATS
                if own.shape[2] == _TERMS:
                    belief = _plus(message, own, at)
                else:
                    dd, da, dc, aa, ac, cc, d, a, c = message
                    belief = _Belief(
                        dd + floats(own, at),
                        da,
                        dc,
                        aa + flat,
                        ac,
                        cc + flat,
                        d + floats(own, at + FLOATS),
                        a,
                        c,
                    )
                total = belief if way > 0 else _plus(message, totals, here)
                for k in range(_TERMS):
                    store(totals, here + k * FLOATS, total[k])
                if way < 0 and terms < _TERMS:
                    precision, moment = _without_slopes(total)
                    store(totals, here, precision)
                    store(totals, here + _TURNED[1] * FLOATS, moment)
                link = (strip * rows + max(min(y, y + way), 0)) * 2 * FLOATS
                message = _carried(belief, way, floats(links, link), floats(links, link + FLOATS))
        for block in range(len(out)):
            for k in range(terms):
                for i in range(FLOATS):
                    for j in range(FLOATS):
                        out[block, strip * FLOATS + i, k, j] = totals[block * FLOATS + j, _TURNED[k], i]
