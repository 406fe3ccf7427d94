import numpy as np
import pytest

from lfseg.depth.regulariser import solve


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_line_is_solved_as_its_least_squares(turn):
    count, bend, flat = 21, 0.01, 0.05
    weight, values = np.random.default_rng(0).random((2, count, 1))
    # The unknowns are the first disparity and each pixel's slope.
    disparities = np.hstack(
        [np.ones((count, 1)), (np.tri(count, k=-1) + np.tri(count) * (np.arange(count) > 0)) / 2]
    )
    slopes = np.eye(count, count + 1, 1)
    changes = np.diff(slopes, axis=0)
    normal = disparities.T @ (weight * disparities) + flat * slopes.T @ slopes + changes.T @ changes / bend
    expected = disparities @ np.linalg.solve(normal, disparities.T @ (weight * values))
    found = solve(turn(values), turn(weight), (0, 0), (bend, bend), flat)
    np.testing.assert_allclose(turn(found.disparity), expected, atol=1e-4)


def test_a_plane_is_continued_through_a_hole_and_to_the_frame():
    y, x = np.indices((50, 70))
    plane, known = 0.02 * y - 0.01 * x, (np.hypot(y - 25, x - 30) > 15) & (x < 55)
    found = solve(np.where(known, plane, 9), 100 * known, (0, 0), (1e-6, 1e-6), 1e-3)
    assert np.abs(found.disparity - plane).max() < 1e-3
    assert found.precision[25, 30] < found.precision[25, 8] / 2


def test_noise_is_smoothed_by_its_weight_and_not_across_a_cut():
    truth = np.tile(np.float32([0] * 20 + [3] * 20), (40, 1))
    noisy = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    cuts = 0, 1e6 * np.diff(truth)
    assert np.abs(solve(noisy, 0 * truth + 100, cuts, (1e-6, 1e-6), 1).disparity - truth).max() < 0.05
    assert np.abs(solve(noisy, 0 * truth + 1e4, cuts, (1, 1), 1).disparity - noisy).std() < 0.01
