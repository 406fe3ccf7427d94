"""Scores for any tool's labels and disparity.

Each map is ``(H, W)`` for the centre view or ``(rows, cols, H, W)`` for all, and is read one view at a time.
Where one of two maps has the centre only, the centre is scored. Ids are just names: 0 and -1 are regions too.
"""

from lfseg.metrics.boundaries import boundary_recall, compactness, depth_edge_recall
from lfseg.metrics.consistency import self_similarity_error, view_similarity
from lfseg.metrics.disparity import bad_pixels, mean_squared_error
from lfseg.metrics.overlap import achievable_accuracy, undersegmentation_error, undersegmentation_error_stutz
from lfseg.metrics.per_view import accuracy, achievable_accuracy_per_view, regions
from lfseg.metrics.report import evaluate

__all__ = [
    "accuracy",
    "achievable_accuracy",
    "achievable_accuracy_per_view",
    "bad_pixels",
    "boundary_recall",
    "compactness",
    "depth_edge_recall",
    "evaluate",
    "mean_squared_error",
    "regions",
    "self_similarity_error",
    "undersegmentation_error",
    "undersegmentation_error_stutz",
    "view_similarity",
]
