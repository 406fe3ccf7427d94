"""Metrics of disparity, as the HCI benchmark defines them."""

from collections.abc import Callable

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.metrics.views import each_pair


def bad_pixels(
    disparity: Array, truth: Array, threshold: float = 0.07, border: int = 0, progress: Progress = None
) -> float:
    """The share of rays, from 0 to 1, whose disparity is off by more than `threshold` or is NaN.

    Rays whose truth is not finite are left out, and so are `border` pixels all round (15 in the benchmark).
    """
    if not threshold >= 0:
        raise InputError(f"The threshold must be 0 or more, not {threshold}.")
    return _mean(lambda error: error > threshold, disparity, truth, border, progress)


def mean_squared_error(disparity: Array, truth: Array, border: int = 0, progress: Progress = None) -> float:
    """The mean squared error over the rays that `bad_pixels` scores; infinite if an estimate is missing."""
    return _mean(np.square, disparity, truth, border, progress)


def _mean(
    loss: Callable[[np.ndarray], np.ndarray], disparity: Array, truth: Array, border: int, progress: Progress
) -> float:
    if not isinstance(border, int | np.integer) or border < 0:
        raise InputError(f"The border is a whole number of pixels, 0 or more, not {border!r}.")
    inner = (slice(border, -border or None),) * 2

    def total(view: np.ndarray, true: np.ndarray) -> tuple[float, int]:
        known = np.isfinite(true[inner])
        error = np.abs(np.subtract(view[inner][known], true[inner][known], dtype=np.float64))
        error[np.isnan(error)] = np.inf
        return loss(error).sum(), error.size

    summed, count = np.sum(each_pair(total, disparity, truth, progress), axis=0)
    if not count:
        raise InputError(f"There is no finite true disparity to score, inside a border of {border} pixels.")
    return float(summed / count)
