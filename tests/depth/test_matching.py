"""The matcher's kernels, each against a slow and obvious version."""

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from lfseg.depth import features, semiglobal, spreading, sweep
from lfseg.depth.edges import enlargement, trim_edges
from lfseg.depth.features import AROUND, FLAT, Filter, contrasts, noise_level
from lfseg.depth.filling import patch_sums, remove_specks
from lfseg.depth.lanes import LANES, beside, full, load, lowest, store
from lfseg.depth.levels import final_levels
from lfseg.depth.polish import polish
from lfseg.depth.stack import COVER, DETAIL, NO_RAY, PAD, TONE, build_stack, find_arms, thin_arms
from lfseg.depth.visibility import Ranks, draw_cover
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField

RANKS = Ranks(-3, 3)
INNER = np.s_[1:-1, PAD:-PAD]


@pytest.fixture
def stack(scene):
    return build_stack(scene.field, (2, 2), find_arms(scene.field, (2, 2)))


def test_lanes_compute_like_int16():
    @numba.njit
    def compute(small, signed, out):
        a, b = load(small, 3), load(signed, 0)
        results = (a * b + 7 >> 2, abs(b) // (a + 1), min(-b, 9) & (b <= a), max(a - b, full(5)), *beside(b))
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


def test_noise_level_follows_the_noise():
    noise = np.random.default_rng(0).normal(size=(128, 128, 1)).repeat(3, axis=2)
    levels = [noise_level((128 + sigma * noise).astype(np.uint8)) for sigma in (0, 3, 9)]
    assert levels[0] == 1
    assert levels[2] / levels[1] == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("defocus", [0, sweep.PARTS])
def test_sweep_is_the_mean_difference_over_the_views_in_sight(scene, stack, defocus):
    stack = stack._replace(correlation=1.0)
    draw_cover(stack, scene.disparity[2, 2], RANKS)
    stack.planes[0, COVER] = 0
    levels, views = np.array([-1.75, 0.5, 1.25]), np.arange(1, len(stack.planes))
    volume = np.empty((*stack.size, LANES), np.uint8)
    sweep.sweep(stack, sweep.Search(levels, [views], RANKS, defocus, doubt=0), volume)
    assert (volume[..., 3:] == sweep.UNTRIED).all()

    planes, y, x = stack.planes.astype(float), *np.mgrid[8:88, 8:120]
    line = np.arange(-2, 3)[:, None, None]
    changes = np.diff(
        [planes[0, TONE, y + 1 + line, x + PAD], planes[0, TONE, y + 1, x + PAD + line]], axis=1
    )
    weight = 640 // np.maximum(np.abs(changes[:, 1:3]).sum(axis=(0, 1)), 20) / 32
    ramp = np.maximum(np.maximum(changes.min(axis=1), -changes.max(axis=1)), 0).sum(axis=0)
    cap = int(6 * stack.noise**0.7) * 2 // np.maximum(ramp + 1, 2)
    for level, d in enumerate(levels):
        errors, seen = [], []
        for view in views:
            at = [y + 1 - d * stack.baselines[view, 0], x + PAD - d * stack.baselines[view, 1]]
            tone, detail = (
                ndimage.map_coordinates(planes[view, k], at, order=1) - planes[0, k, y + 1, x + PAD]
                for k in (TONE, DETAIL)
            )
            tone = np.floor(2 * tone)
            broad = np.sign(tone) * np.minimum(np.floor(abs(tone) * weight), cap)
            errors.append(np.clip(5 * detail + broad if defocus else 5 * abs(detail) + abs(broad), -50, 50))
            cover = planes[view, COVER][tuple((np.floor(k) + (k % 1 > 0.5)).astype(int) for k in at)]
            alike = abs(tone) <= int(4 * stack.noise**0.7)
            seen.append(alike | (cover <= RANKS.of(np.array(d + 1 / stack.lengths[view] + 0.2))))
        errors, seen = np.array(errors), np.array(seen)
        overall = 2 * np.abs(errors.mean(0))
        in_sight = (2 * np.abs((errors * seen).sum(0)) + overall) / (seen.sum(0) + 1)
        assert np.abs(volume[y, x, level] - np.minimum(overall, in_sight)).max() < 3.5


def test_cover_is_the_nearest_surface_in_each_view(scene, stack):
    draw_cover(stack, scene.disparity[2, 2], RANKS)
    view = int(np.flatnonzero((stack.baselines == (2, -2)).all(axis=1))[0])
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
    for sign in (1, -1):
        work.paths.fill(0)
        semiglobal._follow_paths(work, contrast, 0, sign)

    apart = np.abs(np.arange(LANES) - np.arange(LANES)[:, None])

    def path(y, x, way):
        row, col = AROUND[way] + (y, x)
        if not (0 <= row < height and 0 <= col < width):
            return costs[y, x].astype(int)
        before, jump = path(row, col, way), semiglobal._JUMP[contrast[y, x, way]]
        steps = [0, semiglobal._STEP, semiglobal._STEP + semiglobal._SECOND_STEP, jump]
        penalty = np.minimum(np.take(steps, apart, mode="clip"), jump)
        return costs[y, x] + (before + penalty).min(axis=1) - before.min()

    for y, x in np.ndindex(height, width):
        expected = sum(path(y, x, way) for way in range(8) if diagonals or way % 4 < 2)
        np.testing.assert_array_equal(work.totals[y, x], expected)


def test_final_levels_skip_the_gap_to_a_distant_object(stack):
    draft = np.zeros(stack.size, np.float32)
    draft[:4, :4] = 30
    search = final_levels(stack, Ranks(-1, 31), draft, np.zeros((*stack.size, LANES), np.uint8))
    assert np.median(np.diff(search.levels)) < 0.25
    assert search.wanted[0, 0].all()
    np.testing.assert_array_equal(search.wanted[-1, -1], search.levels < 15)


def test_polish_at_least_halves_an_offset(scene, stack):
    truth = scene.disparity[2, 2]
    draw_cover(stack, truth, RANKS)
    assert np.median(np.abs(polish(stack, RANKS, truth + np.float32(0.15), 0.6) - truth)) < 0.075


@pytest.mark.parametrize("grid", [(9, 9), (17, 17), (33, 33), (1, 101)])
def test_the_number_of_views_is_bounded_and_spans_the_grid(grid):
    field = LightField(np.zeros((*grid, 2, 2, 3), np.uint8), cameras=Cameras.ideal(grid))
    views = [at for arm in thin_arms(find_arms(field, field.centre)) for at in arm]
    assert 16 <= len(set(views)) == len(views) <= 24
    assert {(0, 0), (grid[0] - 1, grid[1] - 1)} <= set(views)


def test_patch_sums_against_scipy():
    levels = np.random.default_rng(0).integers(0, 2, (20, 30)).astype(np.float32)
    expected = np.zeros(levels.shape)
    for value in (0, 1):
        patches = ndimage.label(levels == value)[0]
        expected += (patches > 0) * np.bincount(patches.ravel())[patches]
    np.testing.assert_array_equal(patch_sums(levels, 0.5, np.ones_like(levels)), expected)


def test_a_speck_goes_to_the_side_of_its_colour_unless_it_is_confident():
    picture = np.zeros((12, 12, 3), np.uint8)
    picture[:, 6:] = 100
    truth = picture[..., 0] / np.float32(100)
    truth[8:10, 2:4] = 5
    disparity, confidence = truth.copy(), np.full_like(truth, 0.5)
    disparity[2:5, 4:9], confidence[2:5, 4:9] = 9, 0.05
    remove_specks(disparity, confidence, contrasts(picture, 1), 0.3)
    np.testing.assert_array_equal(disparity, truth)


def test_a_faint_wall_behind_all_evidence_is_brought_up_to_it():
    disparity, confidence = np.full((60, 60), -6, np.float32), np.full((60, 60), 0.02, np.float32)
    disparity[10:30, 10:30], confidence[10:30, 10:30] = -3, 0.4
    disparity[40:], confidence[40:] = 1, 0.4
    expected, contrast = np.maximum(disparity, -3), contrasts(np.zeros((60, 60, 3), np.uint8), 1)
    textured = disparity.copy()
    remove_specks(textured, confidence + np.float32(0.1), contrast, 0.3)
    np.testing.assert_array_equal(textured, disparity)
    remove_specks(disparity, confidence, contrast, 0.3)
    np.testing.assert_array_equal(disparity, expected)
    assert not confidence[:10].any()


def test_passing_along_a_column_solves_its_least_squares():
    weights, values, links = np.random.default_rng(0).random((3, 9, 1), np.float32)
    own = np.stack([weights, weights * values])
    totals, steps = own.copy(), np.diff(np.eye(9), axis=0)
    spreading._pass_along(own, links[1:], np.zeros((2, 2, 1), np.float32), totals)
    expected = np.linalg.solve(np.diag(weights[:, 0]) + steps.T @ (links[1:] * steps), own[1])
    np.testing.assert_allclose(totals[1] / totals[0], expected, rtol=1e-4)


def test_spreading_smooths_only_what_has_no_evidence_and_keeps_jumps():
    rng = np.random.default_rng(0)
    truth = np.tile(np.float32([0] * 20 + [3] * 20), (40, 1))
    noisy = truth + rng.uniform(-0.2, 0.2, truth.shape).astype(np.float32)
    contrast = contrasts(rng.integers(0, 3, (40, 40, 3), np.uint8), 1)
    assert np.abs(spreading.spread(noisy, 0 * truth, contrast, 1) - truth).max() < 0.04
    assert np.abs(spreading.spread(noisy, 0 * truth + 0.5, contrast, 1) - noisy).max() < 0.005


@pytest.mark.parametrize(("share", "expected"), [(0.2, 0), (0.8, 1)])
def test_a_mixed_pixel_goes_to_the_surface_that_covers_most_of_it(share, expected):
    picture = np.tile(np.array([40, 40, 40 + 160 * share, 200, 200], np.uint8)[:, None], (5, 1, 3))
    disparity = np.tile(np.float32([0, 0, 1, 1, 1]), (5, 1))
    assert list(trim_edges(disparity, 0 * disparity, picture, 0.2)[2]) == [0, 0, expected, 1, 1]


def test_enlargement_follows_the_colours_of_the_full_picture():
    picture = np.zeros((7, 12, 3), np.uint8)
    picture[:, 7:] = 200
    small = picture[1::3, 1::3][[0, 1, 1]]
    np.testing.assert_array_equal(small[..., 0].take(enlargement(small, picture, 3)), picture[..., 0])
