"""The matcher's kernels, each against a slow and obvious version."""

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage

from lfseg.depth import features, semiglobal, sweep
from lfseg.depth.alignment import measure
from lfseg.depth.edges import trim_edges
from lfseg.depth.features import (
    AROUND,
    COVER,
    DETAIL,
    FLAT,
    GREY_LEVEL,
    NO_RAY,
    PAD,
    RIM,
    TONE,
    Filter,
    contrasts,
)
from lfseg.depth.filters import blur
from lfseg.depth.lanes import FLOATS, LANES, beside, floats, full, load, lowest, store
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.stack import build_stack
from lfseg.depth.visibility import Ranks, draw_cover
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField

RANKS = Ranks(-3, 3)
INNER = np.s_[RIM:-RIM, PAD:-PAD]


def pyramid_of(views):
    field = LightField(views, cameras=Cameras.ideal(views.shape[:2]))
    return Pyramid(field, field.centre)


def stack_of(views, guess=None):
    pyramid = pyramid_of(views)
    return build_stack(pyramid, pyramid.views(24, 0, 1), 1, guess)


@pytest.fixture
def stack(scene):
    return stack_of(scene.views)


def test_lanes_compute_like_int16():
    @numba.njit
    def compute(small, signed, out):
        a, b = load(small, 3), load(signed, 0)
        results = (
            a * b + 7 >> 2,
            abs(b) // (a + 1),
            min(b * -1, 9) & (b <= a),
            max(a - b, full(5)),
            *beside(b),
        )
        for i, result in enumerate(results):
            store(out, i * LANES, result)
        return lowest(b)

    rng = np.random.default_rng(0)
    small, b = rng.integers(0, 256, 70, np.uint8), rng.integers(-3000, 3000, LANES, np.int16)
    a, out = small[3:67].astype(np.int16), np.empty((6, LANES), np.int16)
    assert compute(small, b, out) == b.min()
    edged = np.pad(b, 1, "edge")
    expected = [a * b + 7 >> 2, abs(b) // (a + 1), np.minimum(-b, 9) * (b <= a), np.maximum(a - b, 5)]
    np.testing.assert_array_equal(out, [*expected, edged[:-2], edged[2:]])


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


def test_detail_is_an_edge_aware_high_pass(stack):
    how = Filter.for_noise(stack.noise)
    mixes = np.array([features._DETAIL_MIX, *np.multiply(features._HUE_MIXES, how.hue)])
    colours = np.einsum("kc,yxc->kyx", mixes, np.pad(stack.picture, ((3, 3), (3, 3), (0, 0)), "edge"))
    steps = colours[:, 2:-2, 2:-2, None, None] - sliding_window_view(colours, (5, 5), (1, 2))
    damped = steps[0] / (1 + ((steps / how.edge) ** 2).sum(axis=0))
    raw = np.einsum("yxij,i,j->yx", damped, features._BELL, features._BELL)
    taps = np.array([how.blur, 1 - 2 * how.blur, how.blur])
    expected = FLAT + how.gain * ndimage.convolve(raw, np.outer(taps, taps))[1:-1, 1:-1]
    assert np.abs(stack.planes[0, DETAIL][INNER] - expected).max() < 0.51


def test_contrast_is_the_colour_distance_to_each_neighbour():
    picture = np.random.default_rng(0).integers(0, 80, (5, 6, 3), np.uint8)
    padded = np.pad(picture.astype(int), ((1, 1), (1, 1), (0, 0)), constant_values=999)
    expected = [np.abs(padded[1 + i : 6 + i, 1 + j : 7 + j] - picture).sum(2) for i, j in AROUND]
    np.testing.assert_array_equal(contrasts(picture, 1), np.minimum(np.dstack(expected), 255))


@pytest.mark.parametrize("grain", [0, 1])
def test_noise_is_told_from_texture_even_if_it_is_correlated(grain):
    rng = np.random.default_rng(0)
    texture, noise = (
        rng.normal(128, 20, (64, 128)),
        ndimage.gaussian_filter(rng.normal(size=(3, 3, 64, 128)), grain, axes=(2, 3)),
    )
    found = [
        stack_of(np.uint8(texture + sigma * noise / noise.std()), np.zeros((1, 1))).noise
        for sigma in (0, 3, 9)
    ]
    assert found[0] == 1 and 3.5 < found[1] < 7
    assert found[2] / found[1] == pytest.approx(3, rel=0.1)


def test_vignetting_is_evened_out():
    y, x = np.mgrid[-1:1:64j, -1:1:128j]
    picture = np.random.default_rng(0).normal(150, 10, y.shape)
    views = np.uint8(
        [[picture * (1 - 0.04 * ((y + r) ** 2 + (x + c) ** 2)) for c in (-1, 0, 1)] for r in (-1, 0, 1)]
    )
    grey = stack_of(views, np.zeros((1, 1))).grey / GREY_LEVEL
    assert np.abs(views - 1.0 * views[1, 1]).mean() > 8 and np.abs(grey - grey[0]).mean() < 1


@pytest.mark.parametrize("defocus", [0, sweep.PARTS])
def test_sweep_is_the_mean_difference_over_the_views_in_sight(scene, stack, defocus):
    stack = stack._replace(correlation=1.0)
    search = sweep.Search(np.array([-1.75, -0.25, 1.25]), np.array([0, 4, 0]), defocus)
    draw_cover(stack, scene.disparity[2, 2], search.ranks)
    wanted = np.full((12, 2), 0b111)
    wanted[-1] = 0b001
    plan = sweep._Plan(sweep._taps(stack, search), np.int16(search.prior), wanted, 6, 4, defocus)
    raw = np.full((*stack.size, LANES), sweep.UNTRIED, np.uint8)
    sweep._sweep(stack.planes, plan, 0, np.empty(LANES, np.uint8), raw)
    assert (raw[..., 3:] == sweep.UNTRIED).all() and (raw[88:, :, 1:] == sweep.UNTRIED).all()

    planes, y, x = stack.planes.astype(float), *np.mgrid[8:88, 8:120]
    line = np.arange(-2, 3)[:, None, None]
    changes = np.diff(
        [planes[0, TONE, y + RIM + line, x + PAD], planes[0, TONE, y + RIM, x + PAD + line]], axis=1
    )
    ramp = np.maximum(np.maximum(changes.min(axis=1), -changes.max(axis=1)), 0).sum(axis=0)
    cap = 12 // np.maximum(ramp + 1, 2)
    for level, d in enumerate(search.levels):
        errors, seen = [], []
        for view in range(1, len(planes)):
            at = [y + RIM - d * stack.poses[view, 0], x + PAD - d * stack.poses[view, 1]]
            tone, detail = (
                ndimage.map_coordinates(planes[view, k], at, order=1) - planes[0, k, y + RIM, x + PAD]
                for k in (TONE, DETAIL)
            )
            tone = np.floor(2 * tone)
            broad = np.clip(tone, -cap, cap)
            errors.append(np.clip(5 * detail + broad if defocus else 5 * abs(detail) + abs(broad), -50, 50))
            cover = planes[view, COVER][tuple((np.floor(k) + (k % 1 > 0.5)).astype(int) for k in at)]
            seen.append((abs(tone) <= 4) | (cover <= plan.taps["limit"][level, view - 1]))
        errors, seen = np.array(errors), np.array(seen)
        doubt, stand_ins = sweep._DOUBT, sweep._STAND_INS
        overall = 2 * (np.abs(errors.sum(0)) + doubt) / len(errors)
        in_sight = (2 * np.abs((errors * seen).sum(0)) + 2 * doubt + stand_ins * overall) / (
            seen.sum(0) + stand_ins
        )
        assert np.abs(raw[y, x, level] - np.minimum(overall, in_sight) - search.prior[level]).max() < 3.5


def test_cover_is_the_nearest_surface_in_each_view(scene, stack):
    draw_cover(stack, scene.disparity[2, 2], RANKS)
    view = int(np.flatnonzero((stack.poses[:, :2] == (2, -2)).all(axis=1))[0])
    cover, truth = stack.planes[view, COVER], RANKS.of(scene.disparity[4, 0])
    nearest = ndimage.maximum_filter(truth, 5)
    assert (cover[INNER][6:-6, 6:-6] <= nearest[6:-6, 6:-6]).mean() > 0.999
    assert (cover[INNER] == truth)[truth > truth.min()].mean() > 0.9
    assert (cover[0] == NO_RAY).all() and (cover[:, :PAD] == NO_RAY).all()


@pytest.mark.parametrize("diagonals", [False, True])
def test_paths_against_plain_dynamic_programming(diagonals):
    rng = np.random.default_rng(1)
    height, width = 6, 7
    contrast = contrasts(rng.integers(0, 12, (height, width, 3), np.uint8), 1)
    costs = rng.integers(0, 120, (height, width, LANES), np.uint8)
    work = semiglobal._Work(
        costs, np.empty(costs.shape, np.int16), np.empty((2 + 2 * diagonals, 2, width + 2, LANES), np.int16)
    )
    penalties = np.int16([30 - np.arange(256) // 9, 255 - np.arange(256)])
    for sign in (1, -1):
        work.paths.fill(0)
        semiglobal._follow_paths(work, contrast, penalties, 0, sign)

    apart = np.abs(np.arange(LANES) - np.arange(LANES)[:, None])

    def path(y, x, way):
        row, col = AROUND[way] + (y, x)
        if not (0 <= row < height and 0 <= col < width):
            return costs[y, x].astype(int)
        before, (step, jump) = path(row, col, way), penalties[:, contrast[y, x, way]]
        steps = [0, step, 3 * step, jump]
        penalty = np.minimum(np.take(steps, apart, mode="clip"), jump)
        return costs[y, x] + (before + penalty).min(axis=1) - before.min()

    for y, x in np.ndindex(height, width):
        expected = sum(path(y, x, way) for way in range(8) if diagonals or way % 4 < 2)
        np.testing.assert_array_equal(work.totals[y, x], expected)


@pytest.mark.parametrize("offset", [-0.1, 0.1])
def test_a_measurement_undoes_most_of_an_offset(scene, stack, offset):
    truth = scene.disparity[2, 2]
    draw_cover(stack, truth, RANKS)
    measured, weight = measure(stack, RANKS, truth + np.float32(offset))
    assert abs(np.median(measured - truth)) < 0.03
    error, heavy = np.abs(measured - truth), weight > np.median(weight)
    assert np.median(error[heavy]) < 0.7 * np.median(error[~heavy])


@pytest.mark.parametrize("grid", [(9, 9), (17, 17), (33, 33), (1, 101)])
def test_the_views_span_the_grid_unless_the_steps_are_coarse(grid):
    pyramid = pyramid_of(np.zeros((*grid, 2, 2, 3), np.uint8))
    views = pyramid.views(16, 0.01, 1)
    assert len(set(views)) == 17 and {(0, 0), (grid[0] - 1, grid[1] - 1)} <= set(views)
    assert np.abs(np.subtract(pyramid.views(16, 0.5, 1), pyramid.view)).max() == 2


@pytest.mark.parametrize(("share", "expected"), [(0.2, 0), (0.8, 1)])
def test_a_mixed_pixel_goes_to_the_surface_that_covers_most_of_it(share, expected):
    picture = np.tile(np.array([40, 40, 40 + 160 * share, 200, 200], np.uint8)[:, None], (5, 1, 3))
    disparity = np.tile(np.float32([0, 0, 1, 1, 1]), (5, 1))
    assert list(trim_edges(disparity, 0 * disparity, picture, 0.2)[2]) == [0, 0, expected, 1, 1]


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
