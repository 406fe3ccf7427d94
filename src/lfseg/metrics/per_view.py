"""Scores that look at each view alone, so that ids need not agree between views."""

from statistics import fmean

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.metrics.overlap import achievable_accuracy
from lfseg.metrics.views import each_pair, each_view, find_runs


def regions(labels: Array, progress: Progress = None) -> float:
    """The mean number of ids in a view. Superpixels compare fairly only where this is the same."""
    return fmean(each_view(lambda view: len(np.unique(view.take(find_runs(view)[0]))), labels, progress))


def achievable_accuracy_per_view(labels: Array, truth: Array, progress: Progress = None) -> float:
    """`achievable_accuracy` of each view alone, averaged: the figure for a tool that sees one at a time."""
    return fmean(each_pair(achievable_accuracy, labels, truth, progress))


def accuracy(labels: Array, truth: Array, progress: Progress = None) -> float:
    """The share of rays that have their true label."""
    return fmean(each_pair(lambda ours, theirs: (ours == theirs).mean(), labels, truth, progress))
