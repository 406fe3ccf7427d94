"""Every score that some results and their truth allow."""

from collections.abc import Callable
from functools import partial

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.geometry import Cameras
from lfseg.metrics.boundaries import boundary_recall, compactness, depth_edge_recall
from lfseg.metrics.consistency import self_similarity_error, view_similarity
from lfseg.metrics.disparity import bad_pixels, mean_squared_error
from lfseg.metrics.overlap import achievable_accuracy, undersegmentation_error, undersegmentation_error_stutz
from lfseg.metrics.per_view import accuracy, achievable_accuracy_per_view, regions
from lfseg.metrics.views import as_map, centre_view


def evaluate(
    labels: Array | None = None,
    disparity: Array | None = None,
    *,
    true_labels: Array | None = None,
    true_disparity: Array | None = None,
    cameras: Cameras | None = None,
    threshold: float = 0.07,
    border: int = 0,
    progress: Progress = None,
) -> dict[str, float]:
    """Each metric whose inputs are given, by its function's name. The options are those of the metrics."""
    calls: list[partial[float]] = []
    if disparity is not None and true_disparity is not None:
        calls += [
            partial(bad_pixels, disparity, true_disparity, threshold, border),
            partial(mean_squared_error, disparity, true_disparity, border),
        ]
    if labels is not None:
        if true_labels is not None:
            against: list[Callable[..., float]] = [
                achievable_accuracy,
                boundary_recall,
                undersegmentation_error,
                undersegmentation_error_stutz,
            ]
            ours, theirs = as_map(labels, "labels"), as_map(true_labels, "true labels")
            if (1, 1) not in (ours.shape[:2], theirs.shape[:2]):
                against.append(achievable_accuracy_per_view)
            if set(centre_view(ours).flat) <= {0, *centre_view(theirs).flat}:  # objects, and not superpixels
                against.append(accuracy)
            calls += [partial(metric, labels, true_labels) for metric in against]
        if true_disparity is not None:
            calls.append(partial(depth_edge_recall, labels, true_disparity))
        calls += [partial(compactness, labels), partial(regions, labels)]
        if as_map(labels, "labels").shape[:2] != (1, 1):
            if true_disparity is not None:
                calls.append(partial(self_similarity_error, labels, true_disparity, cameras))
            calls.append(partial(view_similarity, labels))
    return {
        call.func.__name__: call(progress=span(progress, done / len(calls), (done + 1) / len(calls)))
        for done, call in enumerate(calls)
    }
