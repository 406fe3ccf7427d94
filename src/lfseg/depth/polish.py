"""Continuous disparity: a damped Gauss-Newton step on the detail planes, then smoothing along surfaces."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import bands, thread_map
from lfseg.depth.stack import COVER, DETAIL, PAD, Stack
from lfseg.depth.visibility import Ranks

_BAND = 32
_REACH = 2
_RESIDUAL = 4.0  # levels of detail; larger residuals count less and less
_DAMPING = 1.0
_MOST_VIEWS = 12
# Parallax in pixels.
_HIDDEN_FROM = 1.5
_SAME_SURFACE = 1.0


def polish(stack: Stack, ranks: Ranks, disparity: np.ndarray, step: float) -> np.ndarray:
    """Refine a map that was chosen among levels `step` apart."""
    pixel = 1 / float(stack.lengths.max())
    disparity = _smoothed(disparity, np.ones_like(disparity), _SAME_SURFACE * pixel)
    views = np.argsort(-stack.lengths, kind="stable")[: min(_MOST_VIEWS, len(stack.planes) - 1)]
    geometry = np.hstack([stack.baselines, stack.offsets + np.array([1, PAD])]).astype(np.float32)
    limits = ranks.of(disparity + _HIDDEN_FROM * pixel)
    moved = np.empty((2, *disparity.shape), np.float32)

    def work(rows: tuple[int, int]) -> None:
        sums = np.empty((5, disparity.shape[1]), np.float32)
        _descend(
            stack.planes,
            views,
            geometry,
            disparity,
            limits,
            np.float32(max(step, pixel / 100)),
            *rows,
            sums,
            moved,
        )

    thread_map(work, bands(len(disparity), _BAND))
    return _smoothed(moved[0], moved[1], _SAME_SURFACE * pixel)


def _smoothed(disparity: np.ndarray, weights: np.ndarray, tolerance: float) -> np.ndarray:
    """A weighted mean of each pixel's neighbours on the same surface, which lie within `tolerance` of it."""
    padded, weights, out = (
        np.pad(disparity, _REACH, "edge"),
        np.pad(weights, _REACH),
        np.empty_like(disparity),
    )

    def work(rows: tuple[int, int]) -> None:
        sums = np.empty((2, out.shape[1]), np.float32)
        _smooth(padded[rows[0] :], weights[rows[0] :], np.float32(tolerance), sums, out[slice(*rows)])

    thread_map(work, bands(len(out), 4 * _BAND))
    return out


@bare_kernel
def _descend(
    planes: np.ndarray,
    views: np.ndarray,
    geometry: np.ndarray,
    disparity: np.ndarray,
    limits: np.ndarray,
    step: np.float32,
    top: int,
    bottom: int,
    sums: np.ndarray,
    moved: np.ndarray,
) -> None:
    """Write each pixel's new disparity, and the curvature of its cost, which says how well it is fixed."""
    height, width = disparity.shape
    half, one = np.float32(0.5), np.float32(1)
    value, slope_y, slope_x, pull, curvature = sums[0], sums[1], sums[2], sums[3], sums[4]
    for y in range(top, bottom):
        above, own, below = (
            planes[0, DETAIL, y, PAD:],
            planes[0, DETAIL, y + 1, PAD - 1 :],
            planes[0, DETAIL, y + 2, PAD:],
        )
        for x in range(width):
            value[x], pull[x], curvature[x] = own[x + 1], 0, np.float32(_DAMPING) / (step * step)
            slope_y[x] = (np.float32(below[x]) - np.float32(above[x])) * half
            slope_x[x] = (np.float32(own[x + 2]) - np.float32(own[x])) * half
        for view in views:
            detail, cover = planes[view, DETAIL], planes[view, COVER]
            base_y, base_x, origin_y, origin_x = (
                geometry[view, 0],
                geometry[view, 1],
                geometry[view, 2],
                geometry[view, 3],
            )
            for x in range(width):
                v = min(
                    max(np.float32(y) + origin_y - disparity[y, x] * base_y, np.float32(0)),
                    np.float32(height + 0.75),
                )
                u = min(
                    max(np.float32(x) + origin_x - disparity[y, x] * base_x, np.float32(0)),
                    np.float32(width + PAD),
                )
                i, j = np.uint32(v), np.uint32(u)
                fy, fx, k, m = v - np.float32(i), u - np.float32(j), i + np.uint32(1), j + np.uint32(1)
                upper = np.float32(detail[i, j]) * (one - fx) + np.float32(detail[i, m]) * fx
                lower = np.float32(detail[k, j]) * (one - fx) + np.float32(detail[k, m]) * fx
                residual = upper + fy * (lower - upper) - value[x]
                seen = cover[np.uint32(v + half), np.uint32(u + half)] <= limits[y, x]
                slope = slope_y[x] * base_y + slope_x[x] * base_x
                weight = np.float32(seen) * slope / (np.float32(_RESIDUAL**2) + residual * residual)
                pull[x] += weight * residual
                curvature[x] += weight * slope
        for x in range(width):
            moved[0, y, x] = disparity[y, x] + min(max(pull[x] / curvature[x], -step), step)
            moved[1, y, x] = curvature[x]


@bare_kernel
def _smooth(
    padded: np.ndarray, trust: np.ndarray, tolerance: np.float32, sums: np.ndarray, out: np.ndarray
) -> None:
    width, zero, one = out.shape[1], np.float32(0), np.float32(1)
    moves, weights = sums[0], sums[1]
    for y in range(len(out)):
        own = padded[y + _REACH, _REACH:]
        for x in range(width):
            moves[x] = weights[x] = zero
        for i in range(2 * _REACH + 1):
            for j in range(2 * _REACH + 1):
                other, trusted = padded[y + i, j:], trust[y + i, j:]
                for x in range(width):
                    step = other[x] - own[x]
                    weight = max(one - step * step / (tolerance * tolerance), zero) ** 2 * trusted[x]
                    moves[x] += weight * step
                    weights[x] += weight
        for x in range(width):
            out[y, x] = own[x] + moves[x] / weights[x]
