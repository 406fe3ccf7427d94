import numpy as np
import pytest

import lfseg

Y, X = np.mgrid[:60, :80]
LABELS = np.where(X < 40, 7, 100_000)
PLANES = np.where(X < 40, 0.02 * Y - 1, 1 + 0.01 * X).astype(np.float32)


@pytest.mark.parametrize("method", ["outliers", "plane"])
def test_planes_are_recovered_from_noise_outliers_and_holes(method):
    rng = np.random.default_rng(0)
    noisy = PLANES + rng.normal(0, 0.05, X.shape) + 3 * (rng.random(X.shape) < 0.15)
    noisy[20:30, 30:50] = np.nan
    before = noisy.copy()
    refined = lfseg.refine_disparity(noisy, LABELS, method)
    assert refined.dtype == np.float32 and np.abs(refined - PLANES).max() < 0.03
    np.testing.assert_array_equal(noisy, before)


def test_a_curved_surface_keeps_its_shape_and_loses_its_outliers():
    dome = (1 - ((Y - 30) ** 2 + (X - 40) ** 2) / 4000).astype(np.float32)
    spoilt = dome.copy()
    spoilt[10:14, 10:14] = -4
    refined = lfseg.refine_disparity(spoilt, np.ones_like(X))
    np.testing.assert_array_equal(refined[spoilt == dome], dome[spoilt == dome])
    assert np.abs(refined - dome).max() < 0.25


def test_the_median_is_taken_over_all_views(scene):
    noisy = scene.disparity + np.random.default_rng(0).normal(0, 0.3, scene.labels.shape).astype(np.float32)
    refined = np.asarray(lfseg.refine_disparity(noisy, scene.labels, "median"))
    for label in np.unique(scene.labels):
        np.testing.assert_allclose(
            refined[scene.labels == label], np.median(noisy[scene.labels == label]), 1e-6
        )


def test_all_views_agree_with_one(scene):
    noisy = scene.disparity + np.random.default_rng(0).normal(0, 0.1, scene.labels.shape)
    refined = lfseg.refine_disparity(noisy, scene.labels)
    np.testing.assert_array_equal(refined[2, 2], lfseg.refine_disparity(noisy[2, 2], scene.labels))
    assert np.abs(np.asarray(refined) - scene.disparity).mean() < 0.02


@pytest.mark.parametrize("method", ["outliers", "plane", "median"])
def test_label_zero_and_single_pixels_stay(method):
    values = np.random.default_rng(0).random((6, 5), np.float32)
    for labels in (np.zeros((6, 5), bool), np.arange(30).reshape(6, 5) * (values > 0.5)):
        np.testing.assert_array_equal(lfseg.refine_disparity(values, labels, method), values)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((PLANES, LABELS[1:]), "shape"),
        ((PLANES[0], LABELS[0]), "shape"),
        ((PLANES, PLANES), "whole numbers"),
        ((PLANES, LABELS, "mean"), "median"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(lfseg.InputError, match=cause):
        lfseg.refine_disparity(*arguments)
