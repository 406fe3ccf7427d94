import itertools
import math

import dask.array as da
import numpy as np
import pytest
from scipy.ndimage import binary_dilation
from scipy.signal import correlate2d
from skimage.segmentation import find_boundaries

from lfseg import Cancelled, InputError, metrics
from lfseg.core.lazy import Lookup
from lfseg.geometry import Cameras

TRUTH = np.array([[1, 1, 2, 2]] * 2)
LEAKY = np.array([[7, 7, 7, 0]] * 2)


def step_at(column):
    return np.tile(np.arange(12) >= column, (6, 1))


def moving_square(disparity, cameras):
    labels = np.zeros((*cameras.usable.shape, 16, 16), int)
    for at in np.ndindex(labels.shape[:2]):
        y, x = (6 - disparity * cameras.positions[at] + cameras.offsets[at]).astype(int)
        labels[at][y : y + 4, x : x + 4] = 1
    return labels


def test_accuracy_gives_each_region_its_commonest_label():
    assert metrics.achievable_accuracy(LEAKY, TRUTH) == 0.75
    assert metrics.achievable_accuracy(np.arange(8).reshape(2, 4), TRUTH) == 1


def test_accuracy_punishes_ids_that_change_between_views():
    assert metrics.achievable_accuracy([[TRUTH, 3 - TRUTH]], [[TRUTH, TRUTH]]) == 0.5


def test_one_view_is_scored_against_the_centre_on_even_grids_too():
    views = np.zeros((2, 2, 2, 4), int)
    views[1, 1] = LEAKY
    assert metrics.achievable_accuracy(views, TRUTH) == 0.75
    assert metrics.achievable_accuracy(TRUTH, views) == 0.75


def test_undersegmentation_counts_the_smaller_part():
    assert metrics.undersegmentation_error(LEAKY, TRUTH) == 0.5
    assert metrics.undersegmentation_error(np.zeros((2, 4)), LEAKY) == pytest.approx((2 / 6 + 2 / 2) / 2)
    assert metrics.undersegmentation_error([[LEAKY, TRUTH]], [[TRUTH, TRUTH]]) == 0.25


def test_stutz_counts_the_pixels_outside_each_regions_best_segment():
    assert metrics.undersegmentation_error_stutz(LEAKY, TRUTH) == 2 / 8
    assert metrics.undersegmentation_error_stutz([[LEAKY, 3 - TRUTH]], [[TRUTH, TRUTH]]) == 1 / 8


@pytest.mark.parametrize("seed", range(3))
def test_boundary_recall_marks_both_sides_as_scikit_image_does(seed):
    labels, truth = np.random.default_rng(seed).integers(0, 3, (2, 5, 5)).repeat(9, 1).repeat(9, 2)
    labels = np.roll(labels, (3, 4), (0, 1))
    near = binary_dilation(find_boundaries(labels), np.ones((5, 5)))
    assert metrics.boundary_recall(labels, truth) == near[find_boundaries(truth)].mean()


@pytest.mark.parametrize(("column", "recall"), [(2, 0), (3, 0.5), (4, 1), (8, 1), (9, 0.5), (10, 0)])
def test_boundary_recall_reaches_two_pixels(column, recall):
    assert metrics.boundary_recall(step_at(column), step_at(6)) == recall
    assert metrics.boundary_recall(step_at(column).T, step_at(6).T) == recall


def test_boundary_recall_leaves_out_views_with_no_boundary():
    assert metrics.boundary_recall([[step_at(1), step_at(1)]], [[step_at(6), step_at(0)]]) == 0
    assert metrics.boundary_recall(step_at(1), step_at(0)) == 1


def test_depth_edges_are_steps_and_not_slopes():
    disparity = step_at(6) + 0.1 * np.arange(12)
    assert metrics.depth_edge_recall(step_at(7), disparity) == 1
    assert metrics.depth_edge_recall(step_at(8), disparity) == 0.5
    assert metrics.depth_edge_recall(step_at(9), disparity) == 0


def test_compactness_of_squares_and_strips():
    assert metrics.compactness(TRUTH) == pytest.approx(math.pi / 4)
    assert metrics.compactness([[1] * 4, [2] * 4]) == pytest.approx(4 * math.pi * 4 / 10**2)


def test_view_similarity_ignores_translation():
    assert metrics.view_similarity([[TRUTH, 3 - TRUTH]]) == 1
    assert metrics.view_similarity([[TRUTH, TRUTH + 5]]) == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(12))
def test_view_similarity_finds_the_best_translation(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, rng.integers(1, 20), (2, 2, 7, 5)).repeat(1 + seed % 3, axis=2)
    scores = []
    for region in np.unique(labels):
        for a, b in itertools.product((labels == region).reshape(4, -1, 5).astype(int), repeat=2):
            if a.any() or b.any():
                common = correlate2d(a, b).max()
                scores.append(common / (a.sum() + b.sum() - common))
    assert metrics.view_similarity(labels) == pytest.approx(np.mean(scores))


def test_self_similarity_is_the_drift_of_centroids():
    cameras = Cameras.ideal((1, 3))
    labels = moving_square(2, cameras)
    labels[0, 1][labels[0, 1] == 0] = 9  # so that only the square shows in two views
    assert metrics.self_similarity_error(labels, np.full(labels.shape, 2.0)) == 0
    assert metrics.self_similarity_error(labels, np.full(labels.shape, 0.5)) == 1.5


def test_self_similarity_follows_the_cameras_from_the_centres_truth():
    cameras = Cameras.ideal((3, 3))
    cameras.positions[..., 0] *= 0.5
    cameras.offsets[0, 0] = (1, -2)
    labels = moving_square(2, cameras)
    disparity = np.where(labels[1, 1], 2, np.nan)
    assert metrics.self_similarity_error(labels, disparity, cameras) == 0
    assert metrics.self_similarity_error(labels, disparity) > 0.1


def test_disparity_errors():
    truth = np.array([[0, 0, 0, 0, np.nan]])
    assert metrics.bad_pixels([[0, 0.05, -0.1, 2, 9]], truth) == 0.5
    assert metrics.bad_pixels([[0, 0, 0, np.nan, 0]], truth) == 0.25
    assert metrics.mean_squared_error([[0, 1, -1, 2, 9]], truth) == 1.5
    assert metrics.mean_squared_error(np.pad([[2]], 1), np.ones((3, 3), np.uint8) * 5, border=1) == 9


@pytest.mark.parametrize(
    "table", [[-5, 0, 2**62], [0.0, -1.0, 1e9], np.array([2**64 - 1, 2**64 - 2, 0], "u8")]
)
def test_scores_do_not_depend_on_ids_or_storage(table):
    labels, truth = np.random.default_rng(0).integers(0, 3, (2, 2, 3, 6, 7))
    renamed = Lookup(labels, np.array(table))
    for metric in (metrics.achievable_accuracy, metrics.boundary_recall, metrics.undersegmentation_error):
        assert metric(renamed, da.from_array(truth - 1)) == pytest.approx(metric(labels, truth))
    for metric in (metrics.compactness, metrics.view_similarity):
        assert metric(renamed) == pytest.approx(metric(labels))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.achievable_accuracy(TRUTH, TRUTH.T), r"\(2, 4\).*\(4, 2\)"),
        (lambda: metrics.achievable_accuracy([[TRUTH] * 2], [[TRUTH] * 3]), "shape"),
        (lambda: metrics.compactness([TRUTH]), "shape"),
        (lambda: metrics.boundary_recall(TRUTH / 3, TRUTH), "whole numbers"),
        (lambda: metrics.bad_pixels(TRUTH, TRUTH, border=1), "border"),
        (lambda: metrics.self_similarity_error(TRUTH, TRUTH), "all of them"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_progress_can_cancel():
    def cancel(stage, fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        metrics.view_similarity([[TRUTH, TRUTH]], progress=cancel)
