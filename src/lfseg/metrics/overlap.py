"""Metrics made from the overlap of each region with each true segment."""

from typing import NamedTuple

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.metrics.views import each_pair, find_runs


class _Overlaps(NamedTuple):
    """One entry for each region and true segment that meet."""

    region: np.ndarray
    segment: np.ndarray
    size: np.ndarray


def achievable_accuracy(labels: Array, truth: Array, progress: Progress = None) -> float:
    """ASA, from 0 to 1: the share of rays that are right once each region has its commonest true label.

    A region takes one label for all views, so ids must mean the same in each. To score a tool that segments
    each view alone, average this over single views.
    """
    views = each_pair(_overlaps, labels, truth, progress)
    overlaps = _summed(*map(np.concatenate, zip(*views, strict=True)))
    firsts = np.unique(overlaps.region, return_index=True)[1]
    return float(np.maximum.reduceat(overlaps.size, firsts).sum() / overlaps.size.sum())


def undersegmentation_error(labels: Array, truth: Array, progress: Progress = None) -> float:
    """How far regions leak across true boundaries, as Khan et al. (2019) measure it; 0 is best.

    For each true segment, the sum over the regions that touch it of the smaller of their parts inside and
    outside, over its size. That is averaged over the segments of a view, and then over views.
    """
    return float(np.mean(each_pair(_leakage, labels, truth, progress)))


def undersegmentation_error_stutz(labels: Array, truth: Array, progress: Progress = None) -> float:
    """The same as the toolkit of Stutz et al. (2018) measures it, which Li and Heidrich use; 0 is best.

    The share of a view's pixels that lie outside their region's best true segment, averaged over views.
    """
    return 1 - float(np.mean(each_pair(achievable_accuracy, labels, truth, progress)))


def _leakage(labels: np.ndarray, truth: np.ndarray) -> float:
    overlaps = _overlaps(labels, truth)
    region, segment = _ranks(overlaps.region), _ranks(overlaps.segment)
    inside = overlaps.size
    outside = np.bincount(region, inside)[region] - inside
    return float(np.mean(np.bincount(segment, np.minimum(inside, outside)) / np.bincount(segment, inside)))


def _overlaps(labels: np.ndarray, truth: np.ndarray) -> _Overlaps:
    starts, lengths = find_runs(labels, truth)
    return _summed(labels.take(starts), truth.take(starts), lengths)


def _summed(region: np.ndarray, segment: np.ndarray, size: np.ndarray) -> _Overlaps:
    """Add up the entries of each pair, and sort them by region."""
    pair = _ranks(region) * len(segment) + _ranks(segment)
    _, firsts, entry = np.unique(pair, return_index=True, return_inverse=True)
    return _Overlaps(region[firsts], segment[firsts], np.bincount(entry, size))


def _ranks(ids: np.ndarray) -> np.ndarray:
    return np.unique(ids, return_inverse=True)[1]
