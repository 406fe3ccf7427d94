import numpy as np

from lfseg import metrics

TRUTH = np.array([1, 1, 2, 2] * 2).reshape(1, 2, 1, 4)
SWAPPED = np.array([1, 1, 2, 2, 2, 2, 1, 3]).reshape(1, 2, 1, 4)


def test_ids_that_differ_between_views():
    assert metrics.regions(SWAPPED) == 2.5
    assert metrics.accuracy(SWAPPED, TRUTH) == 0.5
    assert metrics.achievable_accuracy_per_view(SWAPPED, TRUTH) == 1
    assert metrics.achievable_accuracy(SWAPPED, TRUTH) == 5 / 8


def test_only_objects_are_scored_by_their_label():
    assert metrics.evaluate(TRUTH, true_labels=TRUTH)["accuracy"] == 1
    assert "accuracy" not in metrics.evaluate(SWAPPED, true_labels=TRUTH)
