"""The regulariser: the piecewise smooth surface that best explains uncertain measurements of disparity.

Each pixel has a plane: a disparity and two slopes. From one pixel to the next the slopes drift a little, and
at an edge the disparity jumps. Along a line of pixels, a Kalman smoother solves that model exactly. It runs
along every row and then every column, so each pixel hears from the whole picture, and again in reverse.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map
from lfseg.depth.lanes import FLOATS, Vector, floats, full, store


class Surface(NamedTuple):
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
_TURNED = np.array([0, 2, 1, 5, 4, 3, 6, 8, 7])  # the same terms, with along and across exchanged


def solve(
    disparity: np.ndarray, weight: np.ndarray, jumps: Sequence[Any], bends: Sequence[Any], flat: float
) -> Surface:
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
    rows, cols = (-(-side // FLOATS) * FLOATS for side in disparity.shape)
    down, right = np.zeros((rows, 2, cols), np.float32), np.zeros((cols, 2, rows), np.float32)
    for k, (downward, rightward) in enumerate((jumps, bends)):
        down[: height - 1, k, :width], right[: width - 1, k, :height] = downward, np.transpose(rightward)

    def in_order(turn: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        def terms(beliefs: np.ndarray) -> _Belief:
            return _Belief(*(turn(beliefs[:, k])[:height, :width] for k in range(_TERMS)))

        own = np.zeros((len(first), _TERMS, len(second)), np.float32)
        given = terms(own)
        given.dd[:], given.d[:], given.aa[:], given.cc[:] = weight, weight * disparity, flat, flat
        dd, da, dc, aa, ac, cc, d, a, c = terms(_smooth(_smooth(own, first), second))
        u, v = dc / cc, ac / cc  # eliminate the slopes
        dd, da, aa, d, a = dd - u * dc, da - u * ac, aa - v * ac, d - u * c, a - v * c
        return np.array([dd - da / aa * da, d - da / aa * a])

    precision, moment = in_order(np.asarray, down, right) + in_order(np.transpose, right, down)
    return Surface(moment / precision, precision / 2)


def _smooth(own: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Each pixel's belief given its whole column, transposed so that the next call works along the rows."""
    out = np.empty(own.shape[::-1], np.float32)

    def work(cols: tuple[int, int]) -> None:
        _smooth_columns(own, links, *cols, np.empty((len(own), _TERMS, FLOATS), np.float32), out)

    thread_map(work, bands(len(out), 8 * FLOATS))
    return out


@inline
def _plus(belief: _Belief, array: np.ndarray, at: int) -> _Belief:
    step = array.shape[2]
    return _Belief(
        belief.dd + floats(array, at),
        belief.da + floats(array, at + step),
        belief.dc + floats(array, at + 2 * step),
        belief.aa + floats(array, at + 3 * step),
        belief.ac + floats(array, at + 4 * step),
        belief.cc + floats(array, at + 5 * step),
        belief.d + floats(array, at + 6 * step),
        belief.a + floats(array, at + 7 * step),
        belief.c + floats(array, at + 8 * step),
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


@bare_kernel
def _smooth_columns(
    own: np.ndarray, links: np.ndarray, left: int, right: int, strip: np.ndarray, out: np.ndarray
) -> None:
    height, _, width = own.shape
    zero = full(0.0)
    for x in range(left, right, FLOATS):
        for way in range(1, -2, -2):
            message = _Belief(zero, zero, zero, zero, zero, zero, zero, zero, zero)
            for i in range(height):
                y = i if way > 0 else height - 1 - i
                belief, at = _plus(message, own, y * _TERMS * width + x), y * _TERMS * FLOATS
                total = belief if way > 0 else _plus(message, strip, at)
                for k in range(_TERMS):
                    store(strip, at + k * FLOATS, total[k])
                link = max(min(y, y + way), 0) * 2 * width + x
                message = _carried(belief, way, floats(links, link), floats(links, link + width))
        for k in range(_TERMS):
            for i in range(FLOATS):
                line = out[x + i, _TURNED[k]]
                for y in range(height):
                    line[y] = strip[y, k, i]
