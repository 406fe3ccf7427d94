"""Disparity mended by regions, each of which is taken to lie on one surface."""

import math
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.kernels import formula, kernel
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map

Method: TypeAlias = Literal["outliers", "plane", "median"]

_MEDIAN_RAYS = 1 << 21  # about how many are sampled from all views
_PLANE_PIXELS = 400  # the same, from a region in one view
_ROUNDS = 8
_SIGMA_PER_MEDIAN = 1.4826  # of absolute values, for normal errors
_FLAT_WITHIN = 1.5  # times the noise between adjacent pixels
_OUTLIER_SIGMAS, _LEAST_OUTLIER = 5.0, 0.05


def refine_disparity(
    disparity: Array, labels: Array, method: Method = "outliers", progress: Progress = None
) -> Array:
    """Mend a disparity map with a segmentation.

    Parameters
    ----------
    disparity
        ``(H, W)`` or ``(rows, cols, H, W)``. NaNs are holes, and are filled from their regions.
    labels
        Regions or objects of the same shape; for one view, also 4D, of which the centre is taken.
        Rays with label 0 stay as they are.
    method
        ``"median"`` gives each region its median over all views, as Li and Heidrich do. ``"plane"`` gives it
        a robustly fitted plane in each view. ``"outliers"`` does that only where the region is flat to within
        its noise, and elsewhere replaces just the values far from the plane, so curves keep their shape.
    progress
        Called as ``progress(stage, fraction)`` while medians are gathered. What it raises ends the call.

    Returns
    -------
    array
        float32 of the shape of `disparity`. Views of a 4D result are made as they are indexed.
    """
    if method not in get_args(Method):
        raise InputError(f"The method is one of {', '.join(get_args(Method))}, not {method!r}.")
    disparity, labels = _checked(disparity, labels)
    if disparity.ndim == 2:
        return refine_disparity(disparity[None, None], labels[None, None], method, progress)[0, 0]
    medians = _medians(disparity, labels, progress) if method == "median" else None

    def refined(row: int, col: int) -> np.ndarray:
        values, ids = np.array(view_of(disparity, row, col), np.float32, order="C"), view_of(labels, row, col)
        if medians is None:
            pixels, starts = _runs(ids.ravel(), np.argsort(ids, axis=None, kind="stable"))
            _fit_planes(values, pixels, starts, method == "plane")
        elif len(medians[0]):
            at = np.minimum(np.searchsorted(medians[0], ids), len(medians[0]) - 1)
            np.copyto(values, medians[1][at], where=medians[0][at] == ids)
        return values

    return PerView(disparity.shape, np.float32, refined)


def _checked(disparity: Any, labels: Any) -> tuple[Array, Array]:
    disparity, labels = (each if hasattr(each, "dtype") else np.asarray(each) for each in (disparity, labels))
    if disparity.ndim not in (2, 4) or not math.prod(disparity.shape) or disparity.dtype.kind not in "iuf":
        raise InputError(
            "A disparity map holds real numbers in shape (H, W) or (rows, cols, H, W), "
            f"not {disparity.dtype} in {tuple(disparity.shape)}."
        )
    if labels.dtype.kind not in "biu":
        raise InputError(f"Labels are whole numbers, not {labels.dtype}.")
    if disparity.ndim == 2 and labels.ndim == 4:
        labels = view_of(labels, labels.shape[0] // 2, labels.shape[1] // 2)
    if tuple(labels.shape) != tuple(disparity.shape):
        raise InputError(
            f"The labels have shape {tuple(labels.shape)}, but the disparity {tuple(disparity.shape)}."
        )
    return (np.asarray(disparity), np.asarray(labels)) if disparity.ndim == 2 else (disparity, labels)


def _runs(ids: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that sorts `ids`, less its zeros, and the bounds of each id's run in it."""
    order = order[ids[order] != 0]
    ordered = ids[order]
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    return order, np.concatenate([[0], changes, [len(order)]]) if len(order) else np.zeros(1, np.intp)


def _medians(disparity: Array, labels: Array, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The ids in an even sample of the rays, and the median disparity of each."""
    views = list(np.ndindex(disparity.shape[:2]))
    stride = min(math.ceil(math.prod(disparity.shape) / _MEDIAN_RAYS), len(views))

    def sample(turn: int) -> tuple[np.ndarray, np.ndarray]:
        values, ids = (
            view_of(each, *views[turn]).ravel()[turn % stride :: stride] for each in (disparity, labels)
        )
        return values[np.isfinite(values)].astype(np.float32), ids[np.isfinite(values)]

    values, ids = map(
        np.concatenate, zip(*thread_map(sample, range(len(views)), progress, "Refining"), strict=True)
    )
    order, starts = _runs(ids, np.lexsort((values, ids)))
    middle = starts[:-1] + starts[1:]
    return ids[order[starts[:-1]]], (values[order[(middle - 1) // 2]] + values[order[middle // 2]]) / 2


@kernel
def _fit_planes(values: np.ndarray, pixels: np.ndarray, starts: np.ndarray, replace_all: bool) -> None:
    width, flat = values.shape[1], values.ravel()
    points, noise = np.empty((3, _PLANE_PIXELS)), np.empty(_PLANE_PIXELS)
    for region in range(len(starts) - 1):
        own = pixels[starts[region] : starts[region + 1]]
        known = 0
        for pixel in own:
            known += np.isfinite(flat[pixel])
        if not known:
            continue
        seen, count, pairs, last = 0, 0, 0, 0.0
        for pixel in own:
            if np.isfinite(flat[pixel]):
                if seen * _PLANE_PIXELS >= count * known:
                    points[0, count], points[1, count], points[2, count] = (
                        pixel // width,
                        pixel % width,
                        flat[pixel],
                    )
                    count += 1
                    if seen:
                        noise[pairs], pairs = abs(flat[pixel] - last) / np.sqrt(2), pairs + 1
                seen, last = seen + 1, flat[pixel]
                if count == _PLANE_PIXELS:
                    break
        height, slope_y, slope_x, spread = fit_plane(points, count)
        is_flat = replace_all or not pairs or spread <= _FLAT_WITHIN * np.median(noise[:pairs])
        bound = max(_OUTLIER_SIGMAS * _SIGMA_PER_MEDIAN * spread, _LEAST_OUTLIER)
        for pixel in own:
            fitted = height + slope_y * (pixel // width) + slope_x * (pixel % width)
            if is_flat or not abs(flat[pixel] - fitted) <= bound:
                flat[pixel] = fitted


@formula
def biweight(error: Any, median: Any) -> Any:
    """Tukey's weight of an error, given the median error: 1 for none, and 0 for an outlier."""
    return np.maximum(1 - (error / (4 * _SIGMA_PER_MEDIAN * median)) ** 2, 0) ** 2


@kernel
def fit_plane(points: np.ndarray, count: int) -> tuple[float, float, float, float]:
    """Reweighted least squares from the median: height at the origin, two slopes, and median error."""
    y, x, d = points[0, :count], points[1, :count], points[2, :count]
    height, slope_y, slope_x, spread = np.median(d), 0.0, 0.0, 0.0
    errors = np.empty(count)
    for turn in range(_ROUNDS + 1):
        for i in range(count):
            errors[i] = abs(d[i] - height - slope_y * y[i] - slope_x * x[i])
        spread = np.median(errors)
        if turn == _ROUNDS or spread == 0:
            break
        n = sy = sx = sd = syy = sxx = sxy = syd = sxd = 0.0
        for i in range(count):
            w = biweight(errors[i], spread)
            n, sy, sx, sd = n + w, sy + w * y[i], sx + w * x[i], sd + w * d[i]
            syy, sxx, sxy = syy + w * y[i] * y[i], sxx + w * x[i] * x[i], sxy + w * x[i] * y[i]
            syd, sxd = syd + w * y[i] * d[i], sxd + w * x[i] * d[i]
        # The ones keep a region on one line from tilting across it.
        yy, xx, xy = syy - sy * sy / n + 1, sxx - sx * sx / n + 1, sxy - sx * sy / n
        yd, xd, determinant = syd - sy * sd / n, sxd - sx * sd / n, yy * xx - xy * xy
        slope_y, slope_x = (xx * yd - xy * xd) / determinant, (yy * xd - xy * yd) / determinant
        height = (sd - slope_y * sy - slope_x * sx) / n
    return height, slope_y, slope_x, spread
