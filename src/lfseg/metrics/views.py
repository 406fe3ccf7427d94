"""Check the maps that a metric takes, and go through the views that they share."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map

Score = TypeVar("Score")


def as_map(array: Array, what: str) -> Array:
    """A user's labels or disparity as a 4D array; one view becomes a grid of 1x1."""
    array = array if hasattr(array, "dtype") else np.asarray(array)
    if len(array.shape) not in (2, 4) or not math.prod(array.shape):
        raise InputError(f"The {what} must have shape (H, W) or (rows, cols, H, W), not {array.shape}.")
    if array.dtype.kind not in "buif":
        raise InputError(f"The {what} must hold real numbers, not {array.dtype}.")
    return np.asarray(array)[None, None] if len(array.shape) == 2 else array


def check_fit(result: Array, truth: Array) -> None:
    """Refuse two 4D maps that are not of one light field."""
    grids = {tuple(result.shape[:2]), tuple(truth.shape[:2])} - {(1, 1)}
    if len(grids) > 1 or result.shape[2:] != truth.shape[2:]:
        shapes = [each.shape[2:] if each.shape[:2] == (1, 1) else each.shape for each in (result, truth)]
        raise InputError(f"The result has shape {shapes[0]}, but the truth has shape {shapes[1]}.")


def centre_view(array: Array) -> np.ndarray:
    """The centre view of a 4D map."""
    return view_of(array, array.shape[0] // 2, array.shape[1] // 2)


def each_view(score: Callable[[np.ndarray], Score], labels: Array, progress: Progress) -> list[Score]:
    """The score of every view."""
    labels = as_map(labels, "labels")
    return thread_map(
        lambda at: score(view_of(labels, *at)), np.ndindex(labels.shape[:2]), progress, "Scoring"
    )


def each_pair(
    score: Callable[[np.ndarray, np.ndarray], Score], result: Array, truth: Array, progress: Progress
) -> list[Score]:
    """The score of every view that both maps have."""
    result, truth = as_map(result, "result"), as_map(truth, "truth")
    check_fit(result, truth)
    if result.shape != truth.shape:
        return [score(centre_view(result), centre_view(truth))]
    return thread_map(
        lambda at: score(view_of(result, *at), view_of(truth, *at)),
        np.ndindex(truth.shape[:2]),
        progress,
        "Scoring",
    )


def find_runs(*views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat start and the length of each stretch of a row in which no view of labels changes."""
    begins = np.zeros(views[0].shape, bool)
    begins[:, 0] = True
    for view in (whole_labels(each, "labels") for each in views):
        begins[:, 1:] |= view[:, 1:] != view[:, :-1]
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=begins.size)
