"""Metrics made from the outlines of regions."""

import math

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array
from lfseg.core.masks import grown, on_boundaries
from lfseg.core.progress import Progress
from lfseg.metrics.views import each_pair, each_view, find_runs


def boundary_recall(labels: Array, truth: Array, tolerance: int = 2, progress: Progress = None) -> float:
    """The share of true boundary pixels with a region boundary within `tolerance`, averaged over views.

    The pixels on both sides of an edge are boundary pixels, as in Stutz et al. (2018) and Khan et al. (2019).
    The default window is 5x5. Views with no true boundary are left out, and the score is 1 if none has any.
    """
    return _mean_recall(
        each_pair(lambda view, true: _recall(view, _boundaries(true), tolerance), labels, truth, progress)
    )


def depth_edge_recall(
    labels: Array, disparity: Array, step: float = 0.15, tolerance: int = 1, progress: Progress = None
) -> float:
    """`boundary_recall` for scenes with no true labels: the boundaries are steps in the true disparity."""

    def recall(view: np.ndarray, true: np.ndarray) -> float:
        with np.errstate(invalid="ignore"):
            down, right = (np.abs(np.diff(true.astype(np.float64), axis=axis)) > step for axis in (0, 1))
        return _recall(view, _marked(down, right), tolerance)

    return _mean_recall(each_pair(recall, labels, disparity, progress))


def compactness(labels: Array, progress: Progress = None) -> float:
    """``4 pi area / perimeter**2`` of each region, weighted by its area and averaged over views.

    The perimeter counts sides of pixels, at the frame too, so squares score best: pi / 4.
    """
    return float(np.mean(each_view(_compactness, labels, progress)))


def _compactness(view: np.ndarray) -> float:
    starts, lengths = find_runs(view)
    ids, region = np.unique(view.take(starts), return_inverse=True)
    area = np.bincount(region, lengths)
    # A region has as many top sides as bottom ones, and a run has two ends.
    tops = np.concatenate([view[0], view[1:][view[1:] != view[:-1]]])
    perimeter = 2 * (np.bincount(region) + np.bincount(np.searchsorted(ids, tops)))
    return float(np.sum(area * 4 * math.pi * area / perimeter**2) / view.size)


def _boundaries(view: np.ndarray) -> np.ndarray:
    return on_boundaries(whole_labels(view, "labels"))


def _marked(down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The pixels on both sides of the edges between rows and between columns."""
    down, right = np.pad(down, ((1, 1), (0, 0))), np.pad(right, ((0, 0), (1, 1)))
    return down[1:] | down[:-1] | right[:, 1:] | right[:, :-1]


def _recall(view: np.ndarray, wanted: np.ndarray, tolerance: int) -> float:
    """NaN if nothing is wanted."""
    if not isinstance(tolerance, int | np.integer) or tolerance < 0:
        raise InputError(f"The tolerance is a whole number of pixels, 0 or more, not {tolerance!r}.")
    near = grown(_boundaries(view), tolerance)
    return np.count_nonzero(near & wanted) / np.count_nonzero(wanted) if wanted.any() else math.nan


def _mean_recall(recalls: list[float]) -> float:
    return 1.0 if np.isnan(recalls).all() else float(np.nanmean(recalls))
