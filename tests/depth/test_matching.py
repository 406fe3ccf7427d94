"""The matcher's kernels, each against a slow and obvious version."""

import numba
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from lfseg.depth.alignment import measure
from lfseg.depth.filters import blur, without_specks
from lfseg.depth.lanes import FLOATS, LANES, exp, floats, full, load, log, lowest, store, weighed
from lfseg.depth.photometry import Photometry, compare
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.stack import GREY, LEVEL, NO_RAY, PAD, RIM, build_stacks
from lfseg.depth.visibility import Ranks, draw_cover
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField

RANKS = Ranks(-6, 6)
INNER = np.s_[RIM:-RIM, PAD:-PAD]


def pyramid_of(views):
    field = LightField(views, cameras=Cameras.ideal(views.shape[:2]))
    return Pyramid(field, field.centre)


def light_of(views):
    pyramid = pyramid_of(views)
    chosen = pyramid.views(16, 0, 1)
    pictures, poses = [pyramid.picture(view, 1) for view in chosen], pyramid.poses[*np.transpose(chosen)]
    return compare(pictures, np.ones((len(chosen), 3)), poses, np.zeros((1, 1)))


def stack_of(views, light=None):
    pyramid = pyramid_of(views)
    chosen = pyramid.views(16, 0, 1)
    return build_stacks(pyramid, chosen, 1, light or Photometry.even(len(chosen)))[0]


@pytest.fixture
def stack(scene):
    return stack_of(scene.views)


def test_lanes_compute_like_int16():
    @numba.njit
    def compute(small, signed, out):
        a, b = load(small, 3), load(signed, 0)
        results = (
            a * b + 7 >> 2,
            weighed(abs(b), 20000),
            min(b * -1, 9) & (b <= a),
            max(a - b, full(5)),
        )
        for i, result in enumerate(results):
            store(out, i * LANES, result)
        return lowest(b)

    rng = np.random.default_rng(0)
    small, b = rng.integers(0, 256, 70, np.uint8), rng.integers(-3000, 3000, LANES, np.int16)
    a, out = small[3:67].astype(np.int16), np.empty((4, LANES), np.int16)
    assert compute(small, b, out) == b.min()
    expected = [a * b + 7 >> 2, abs(b) * 20000.0 // 65536, np.minimum(-b, 9) * (b <= a), np.maximum(a - b, 5)]
    np.testing.assert_array_equal(out, expected)


def test_lanes_compute_like_float32():
    @numba.njit
    def compute(counts, values, out):
        a, b = floats(counts, 1), floats(values, 0)
        for i, result in enumerate((a * b + 0.5, abs(b) / (a + 1), b // 2, max(b, full(0.0)) * (b <= a))):
            store(out, i * FLOATS, result)
        return lowest(b)

    rng = np.random.default_rng(0)
    counts, b = rng.integers(0, 9, FLOATS + 1, np.uint16), rng.normal(0, 9, FLOATS).astype(np.float32)
    a, out = counts[1:].astype(np.float32), np.empty((4, FLOATS), np.float32)
    assert compute(counts, b, out) == int(b.min())
    np.testing.assert_array_equal(out, [a * b + 0.5, abs(b) / (a + 1), b // 2, np.maximum(b, 0) * (b <= a)])


@pytest.mark.parametrize("size", [(1, 1), (7, 16), (20, 47)])
def test_blur_against_scipy(size):
    values = np.random.default_rng(0).random(size)
    total, weight = (
        ndimage.gaussian_filter(each, 1.5, mode="constant", radius=3) for each in (values, 1 + 0 * values)
    )
    np.testing.assert_allclose(blur(values, 1.5), total / weight, atol=1e-3)
    np.testing.assert_allclose(blur(values > 0.5, 1.5, 2 * (values > 0.5)), values > 0.5, atol=1e-6)


@pytest.mark.parametrize("share", [0, 0.2, 0.35, 1])
def test_specks_against_scipy(share):
    mask = np.random.default_rng(0).random((40, 33)) < share
    pieces = ndimage.label(mask, np.ones((3, 3)))[0]
    np.testing.assert_array_equal(without_specks(mask, 6), mask & (np.bincount(pieces.ravel()) >= 6)[pieces])


@pytest.mark.parametrize("grain", [0, 1])
def test_noise_is_told_from_texture_even_if_it_is_correlated(grain):
    rng = np.random.default_rng(0)
    texture, noise = (
        rng.normal(128, 20, (64, 128)),
        ndimage.gaussian_filter(rng.normal(size=(3, 3, 64, 128)), grain, axes=(2, 3)),
    )
    found = [light_of(np.uint8(texture + sigma * noise / noise.std())).noise for sigma in (0, 3, 9)]
    assert found[0] == 1 and 3.5 < found[1] < 7
    assert found[2] / found[1] == pytest.approx(3, rel=0.1)


def test_vignetting_is_evened_out():
    y, x = np.mgrid[-1:1:64j, -1:1:128j]
    picture = np.random.default_rng(0).normal(150, 10, y.shape)
    views = np.uint8(
        [[picture * (1 - 0.04 * ((y + r) ** 2 + (x + c) ** 2)) for c in (-1, 0, 1)] for r in (-1, 0, 1)]
    )
    grey = stack_of(views, light_of(views)).planes[:, GREY] / LEVEL
    assert np.abs(views - 1.0 * views[1, 1]).mean() > 8 and np.abs(grey - grey[0]).mean() < 1


def test_cover_is_the_nearest_surface_in_each_view(scene, stack):
    draw_cover(stack, 2 * scene.disparity[2, 2], RANKS)
    view = int(np.flatnonzero((stack.poses[:, :2] == (1, -1)).all(axis=1))[0])
    cover, truth = stack.cover[view], RANKS.of(2 * scene.disparity[4, 0])
    nearest = ndimage.maximum_filter(truth, 5)
    assert (cover[INNER][6:-6, 6:-6] <= nearest[6:-6, 6:-6]).mean() > 0.999
    assert (cover[INNER] == truth)[truth > truth.min()].mean() > 0.9
    assert (cover[0] == NO_RAY).all() and (cover[:, :PAD] == NO_RAY).all()


@pytest.mark.parametrize("offset", [-0.2, 0.2])
def test_a_measurement_undoes_most_of_an_offset(scene, stack, offset):
    truth = 2 * scene.disparity[2, 2]  # in the farthest view
    draw_cover(stack, truth, RANKS)
    measured, weight = measure(stack, RANKS, truth + np.float32(offset), 1)
    assert abs(np.median(measured - truth)) < 0.06
    error, heavy = np.abs(measured - truth), weight > np.median(weight)
    assert np.median(error[heavy]) < 0.7 * np.median(error[~heavy])


@pytest.mark.parametrize("grid", [(9, 9), (17, 17), (33, 33), (1, 101)])
def test_the_views_span_the_grid_unless_the_range_is_wide(grid):
    pyramid = pyramid_of(np.zeros((*grid, 2, 2, 3), np.uint8))
    views = pyramid.views(16, 0.6, 1)
    assert len(set(views)) == 17 and {(0, 0), (grid[0] - 1, grid[1] - 1)} <= set(views)
    assert np.abs(np.subtract(pyramid.views(16, 30, 1), pyramid.view)).max() == 2


def test_exponentials_and_logarithms_of_lanes():
    @numba.njit
    def compute(values, out):
        for at in range(0, len(values), FLOATS):
            store(out[0], at, exp(floats(values, at)))
            store(out[1], at, log(abs(floats(values, at))))

    values, out = np.linspace(-39, 39, 1600, dtype=np.float32), np.empty((2, 1600), np.float32)
    compute(values, out)
    np.testing.assert_allclose(out[0], np.exp(values), 2e-4)
    np.testing.assert_allclose(out[1], np.log(abs(values)), atol=2e-4)


@pytest.mark.parametrize("size", [(1, 1), (6, 8), (7, 9)])
def test_halving_against_pillow(size):
    pyramid = pyramid_of(np.random.default_rng(0).integers(0, 256, (1, 1, *size, 3), np.uint8))
    np.testing.assert_array_equal(
        pyramid.picture((0, 0), 2), Image.fromarray(pyramid.picture((0, 0), 1)).reduce(2)
    )


def test_parents_follow_the_colours_of_the_full_picture():
    picture = np.zeros((7, 12, 3), np.uint8)
    picture[:, 7:] = 200
    pyramid = pyramid_of(picture[None, None])
    enlarged = pyramid.picture((0, 0), 2)[..., 0].take(pyramid.parents(1))
    np.testing.assert_array_equal(enlarged, picture[..., 0])
