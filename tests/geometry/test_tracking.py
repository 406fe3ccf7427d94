import numpy as np
import pytest
from scipy import ndimage

from lfseg.geometry.parallax import fit_disparity, fit_positions
from lfseg.geometry.patches import cut, pyramid
from lfseg.geometry.tracking import Tracker, Tracks


def texture(size=160, seed=0):
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), 1.5)
    return 128 + 30 * grain / grain.std()


def as_picture(grey):
    return np.repeat(grey.round().clip(0, 255).astype(np.uint8)[..., None], 3, axis=2)


def test_pyramid_halves_with_a_binomial_filter():
    picture = np.random.default_rng(0).integers(0, 256, (71, 90, 3), np.uint8)
    grey, half = pyramid(picture)
    np.testing.assert_allclose(grey, picture @ (0.25, 0.5, 0.25))
    taps = np.array([1, 3, 3, 1]) / 8
    smooth = ndimage.correlate(grey, np.outer(taps, taps), mode="nearest", origin=-1)
    np.testing.assert_allclose(half, smooth[:70:2, ::2], rtol=1e-5)


def test_cut_samples_a_quadratic_spline():
    image = texture(40).astype(np.float32)
    centres = np.random.default_rng(0).uniform(8, 30, (5, 2))
    for centre, patch in zip(centres, cut(image, centres), strict=True):
        places = np.mgrid[-4:5, -4:5] + centre[:, None, None]
        np.testing.assert_allclose(
            patch, ndimage.map_coordinates(image, places, order=2, prefilter=False), 1e-5
        )


@pytest.mark.parametrize("shift", [(0.13, -0.37), (3.5, 2.25), (-31.4, 24.8)])
def test_points_are_found_whatever_the_shift_and_brightness(shift):
    pictures = [as_picture(texture()), as_picture(0.6 * ndimage.shift(texture(), shift, mode="reflect"))]
    tracker = Tracker(lambda row, col: pictures[col], (0, 0))
    tracks = tracker.follow(np.array([(0, 1)]))
    errors = np.abs(tracks.shifts[tracks.found] - shift).max(1)
    assert (errors < 0.05).sum() > 40
    assert np.median(errors) < 0.02
    assert np.median((tracks.colours / tracker.colours)[tracks.found]) == pytest.approx(0.6, rel=0.01)


@pytest.mark.parametrize("size", [160, 900])
def test_a_glimpse_finds_what_a_search_finds_even_where_it_is_misled(size):
    shifts = [(0, 0), (0.3, -1.2), (0.7, -2.1), (-17.5, 9.2)]
    pictures = [as_picture(ndimage.shift(texture(size), shift, order=1, mode="reflect")) for shift in shifts]
    tracker = Tracker(lambda row, col, pick=np.asarray: pick(pictures[col]), (0, 0))
    known, views = tracker.follow(np.array([(0, 1)])), np.array([(0, 2), (0, 3)])
    quick, slow = tracker.glimpse(views, known), tracker.follow(views, known)
    both = quick.found & slow.found
    assert (both.sum(1) > 0.8 * slow.found.sum(1)).all()
    np.testing.assert_allclose(quick.shifts[both], slow.shifts[both], atol=0.03)
    assert np.median(np.abs(quick.colours - slow.colours)[both]) == 0


@pytest.mark.parametrize("shifted", [False, True])
def test_fits_ignore_a_third_of_false_tracks(shifted):
    rng = np.random.default_rng(0)
    positions, offsets = rng.uniform(-3, 3, (2, 14, 1)), rng.normal(0, 5, (2, 14, 1)) * shifted
    truth = offsets - positions * rng.uniform(-4, 4, 90)
    false = rng.random((14, 90)) < 1 / 3
    shifts = truth + rng.normal(0, 0.03, truth.shape) + false * rng.normal(0, 20, truth.shape)
    tracks = Tracks(None, np.moveaxis(shifts, 0, 2), rng.random((14, 90)) < 0.9, None, None)
    for fit in (fit_positions(tracks, shifted=shifted), fit_disparity(tracks, positions, shifted=shifted)):
        assert np.quantile(np.abs(fit.offsets - fit.positions * fit.disparity - truth), 0.95) < 0.05
