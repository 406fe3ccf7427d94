"""Continuous disparity: the parallax that is left once an estimate has aligned the views.

Each view that sees a point is sampled there. If the estimate is short by ``e``, a sample differs from the
mean by ``e * baseline . gradient``. Least squares over the views gives ``e``, and the residual its variance.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import grown
from lfseg.core.threads import bands, thread_map, together
from lfseg.depth.filters import blur
from lfseg.depth.lanes import FLOATS, Vector, fetch, floats, full, store
from lfseg.depth.sampling import landings, next_shift
from lfseg.depth.stack import GREY, LEVEL, NO_RAY, PAD, RIM, Stack
from lfseg.depth.visibility import Ranks
from lfseg.geometry.cameras import project

_BAND = 32
_SHARPNESS = -0.7  # of the cubic; a bilinear sample would draw disparities toward whole shifts
_OUTLIER = 3.4  # grey levels of a clean picture: such a residual counts half
_LEAST_VARIANCE = 0.05
_GLOSS = 1.5  # pixels: anything smoother may be gloss, which moves over its surface
_GRAIN = 0.25  # pixels: in noise, anything finer is mostly noise
_GAIN = 0.9  # central differences understate a gradient
_DAMPING, _EDGE_DAMPING, _BEHIND_EDGE = 0.02, 30.0, 0.3
# Pixels of parallax in the farthest view.
_EDGE, _LONGEST_STEP, _LEAST_ERROR = 0.7, 2.0, 0.07


class Measurement(NamedTuple):
    """Each pixel's disparity on its own evidence, and the inverse of its variance."""

    disparity: np.ndarray
    weight: np.ndarray


class _Moments(NamedTuple):
    """Of the aligned samples ``s`` and the baselines ``(y, x)``: sums of products about their means."""

    mean: Vector
    sy: Vector
    sx: Vector
    yy: Vector
    yx: Vector
    xx: Vector
    variance: Vector


def measure(stack: Stack, ranks: Ranks, estimate: np.ndarray, noise: float) -> Measurement:
    """One Gauss-Newton step for each pixel, from an `estimate` that the covers show."""
    m, surfaces = _moments(stack, ranks, estimate, noise), estimate / np.float32(_EDGE)

    def band(plane: np.ndarray) -> np.ndarray:
        fine = blur(plane, _GRAIN * (noise - 1) ** 0.5, surfaces) if noise > 1 else plane
        return fine - blur(plane, _GLOSS * noise**0.3, surfaces)

    bands_of = (partial(band, plane) for plane in (m.mean, m.sy, m.sx))
    detail, sy, sx, variance = together(*bands_of, lambda: blur(m.variance, 1) + _LEAST_VARIANCE)
    detail = np.pad(detail, 1, "edge")
    gy, gx = (detail[2:, 1:-1] - detail[:-2, 1:-1]) / 2, (detail[1:-1, 2:] - detail[1:-1, :-2]) / 2
    weight = np.maximum(gy * (gy * m.yy + 2 * gx * m.yx) + gx * gx * m.xx, 0) / variance

    # A pixel on an edge mixes two surfaces, and its gradient belongs to the nearer.
    behind, before = (
        grown(surfaces, 1) > surfaces + 1,
        -grown(-surfaces, 1) < surfaces - 1,
    )
    damping = _DAMPING + np.float32(_EDGE_DAMPING) * (behind | before)
    step = _GAIN * (gy * sy + gx * sx) / variance / (weight + damping)
    weight /= 1 + weight * _LEAST_ERROR**2
    weight[behind] *= _BEHIND_EDGE
    return Measurement(estimate + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), weight)


def _moments(stack: Stack, ranks: Ranks, estimate: np.ndarray, noise: float) -> _Moments:
    height, width = stack.size
    given = np.ones((2, height, width + FLOATS), np.float32)
    given[0, :, :width], given[1, :, :width] = estimate, ranks.of(estimate + _EDGE)
    given[0, :, width:] = estimate[:, -1:]
    sums = np.empty((len(_Moments._fields), *given.shape[1:]), np.float32)
    outlier = (_OUTLIER * noise) ** 2
    thread_map(
        lambda rows: _align(stack, given, outlier, *rows, sums),
        bands(height, _BAND),
    )
    return _Moments(*sums[:, :, :width])


@inline
def _cubic(part: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Keys' weights of the four samples around a point that lies `part` of the way between the middle two."""
    rest = full(1.0) - part
    first, last = part * rest * rest * _SHARPNESS, rest * part * part * _SHARPNESS
    second = (part * (_SHARPNESS + 2) - (_SHARPNESS + 3)) * part * part + 1
    return first, second, full(1.0) - first - second - last, last


@inline
def _look(
    grey: np.ndarray, covers: np.ndarray, y: int, x: int, down: Vector, right: Vector
) -> tuple[Vector, Vector]:
    """A view's grey and cover where the pixels from ``(y, x)`` land."""
    rows, pitch = grey.shape
    whole_y, whole_x = down // 1, right // 1
    tall, wide = _cubic(down - whole_y), _cubic(right - whole_x)
    lower, later = full(0.5) <= down - whole_y, full(0.5) <= right - whole_x
    value, cover, waiting = full(0.0), full(float(NO_RAY)), landings(whole_y, whole_x)
    while True:
        more, dy, dx, these, waiting = next_shift(waiting)
        if not more:
            return value, cover
        if not (1 <= y + dy < rows - 2 and 1 <= x + dx < pitch - FLOATS - 2):
            continue
        here = (y + dy) * pitch + x + dx
        fetch(grey, here + 3 * pitch)
        fetch(covers, here + 2 * pitch)
        for k in range(4):
            at = here + (k - 1) * pitch
            line = floats(grey, at - 1) * wide[0] + floats(grey, at) * wide[1]
            value += (
                (line + floats(grey, at + 1) * wide[2] + floats(grey, at + 2) * wide[3]) * tall[k] * these
            )
        above, below = floats(covers, here), floats(covers, here + pitch)
        above += (floats(covers, here + 1) - above) * later
        below += (floats(covers, here + pitch + 1) - below) * later
        cover += (above + (below - above) * lower - cover) * these


@bare_kernel
def _align(
    stack: Stack,
    given: np.ndarray,
    outlier: float,
    top: int,
    bottom: int,
    sums: np.ndarray,
) -> None:
    (planes, covers, poses, _), size, zero = stack, given[0].size, full(0.0)
    pitch = covers.shape[2]
    for y in range(top, bottom):
        for x in range(0, pitch - 2 * PAD, FLOATS):
            here, at = y * given.shape[2] + x, (y + RIM) * pitch + x + PAD
            disparity, limit, own = (
                floats(given, here),
                floats(given, here + size),
                floats(planes[0, GREY], at),
            )
            n = full(1.0)
            by = bx = s = sy = sx = ss = yy = yx = xx = zero
            for view in range(1, len(poses)):
                down, right = project(poses[view], zero, zero, disparity)
                value, cover = _look(planes[view, GREY], covers[view], y + RIM, x + PAD, down, right)
                residual, base_y, base_x = (value - own) * (1 / LEVEL), poses[view, 0], poses[view, 1]
                w = (cover <= limit) * outlier / (residual * residual + outlier)
                wy, wx, ws = w * base_y, w * base_x, w * residual
                n, by, bx, s = n + w, by + wy, bx + wx, s + ws
                sy, sx, ss = sy + ws * base_y, sx + ws * base_x, ss + ws * residual
                yy, yx, xx = yy + wy * base_y, yx + wy * base_x, xx + wx * base_x
            moments = _Moments(
                own * (1 / LEVEL) + s / n,
                sy - s * by / n,
                sx - s * bx / n,
                yy - by * by / n,
                yx - by * bx / n,
                xx - bx * bx / n,
                (ss - s * s / n + outlier * 0.1) / (n - 0.9),  # a point that no other view sees is not exact
            )
            for k in range(len(moments)):
                store(sums, here + k * size, moments[k])
