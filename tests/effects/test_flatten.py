import itertools

import dask.array as da
import numpy as np
import pytest
from scipy.ndimage import binary_dilation, gaussian_filter
from scipy.optimize import lsq_linear
from skimage.segmentation import find_boundaries

from lfseg import InputError, LightField, flatten, segment
from lfseg.effects.energy import Energy, minimise
from lfseg.geometry import Cameras


def tiny_problem(seed):
    """Colours, a random graph with two regions, and every L1 term as a row of a matrix."""
    rng = np.random.default_rng(seed)
    region, pull = rng.permutation(14) % 2, rng.uniform(0, 120, 2)
    pairs = np.array(list(itertools.combinations(range(14), 2)), np.uint32)
    weights = np.where(rng.random(len(pairs)) < 0.3, rng.uniform(0, 40, len(pairs)), 0).astype(np.float32)
    first, second = pairs.T
    whole = weights + np.where(region[first] == region[second], pull[region[first]] / 7, 0)
    terms = (np.eye(14)[first] - np.eye(14)[second]) * whole[:, None]
    return rng.uniform(0, 255, (3, 14)), Energy(pairs, weights, region, pull), terms


def total(values, colours, terms):
    return np.sum((values - colours) ** 2) + np.abs(values @ terms.T).sum()


@pytest.mark.parametrize("seed", range(6))
def test_the_minimum_is_a_general_solvers(seed):
    colours, energy, terms = tiny_problem(seed)
    duals = [lsq_linear(terms.T / 2, channel, (-1, 1), "bvls").x for channel in colours]
    expected, values = colours - duals @ terms / 2, minimise(energy, colours, 1e-4)
    np.testing.assert_allclose(values, expected, atol=0.01)
    assert total(values, colours, terms) == pytest.approx(total(expected, colours, terms), rel=1e-4)


def test_the_energy_falls_as_the_solver_goes_on():
    colours, energy, terms = tiny_problem(0)
    rough, fine = (minimise(energy, colours, tolerance) for tolerance in (1e3, 1e-4))
    assert total(colours, colours, terms) > total(rough, colours, terms) > total(fine, colours, terms)


def steps(views):
    return np.abs(np.diff(np.asarray(views, float), axis=3)).sum(axis=-1)


@pytest.mark.parametrize("centre_only", [False, True])
def test_texture_goes_and_edges_stay(scene, centre_only):
    before = scene.views.copy()
    flat = flatten(scene.field, scene.labels[2, 2] if centre_only else scene.labels)
    edge = np.diff(scene.labels, axis=3) != 0
    assert steps(flat.views)[~edge].mean() < 0.5 * steps(scene.views)[~edge].mean()
    assert steps(flat.views)[edge].mean() > 0.6 * steps(scene.views)[edge].mean()
    np.testing.assert_array_equal(flat.positions, scene.field.positions)
    np.testing.assert_array_equal(scene.views, before)


@pytest.mark.parametrize("regions", [None, 20])
@pytest.mark.parametrize("grain", [0.5, 1.5, 3])
def test_strong_texture_goes_whether_fine_or_coarse(grain, regions):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(96, 96, 3)), (grain, grain, 0))
    truth = np.tile(np.arange(96) // 32 % 2 + 1, (1, 1, 96, 1))
    colours = np.array([(0, 0, 0), (90, 120, 160), (170, 110, 80)])
    views = np.clip(colours[truth] + 35 * noise / noise.std(), 0, 255).astype(np.uint8)
    disparity, edge = truth.astype(np.float32), np.diff(truth, axis=3) != 0
    labels = truth if regions is None else segment(views, disparity).labels(regions)
    before, after = steps(views), steps(flatten(views, labels, disparity=disparity).views)
    assert after[~edge].mean() < 0.5 * before[~edge].mean()
    assert after[edge].mean() > 0.6 * before[edge].mean()


@pytest.mark.parametrize(("side", "regions"), [(4, None), (12, None), (24, None), (6, 200), (8, 300)])
def test_checks_go_even_where_the_regions_follow_them(side, regions):
    y, x = np.indices((1, 1, 96, 144))[2:]
    truth, checks = x // 48 % 2 + 1, (y // side + (x + 2) // side) % 2 * 90 - 45
    views = (np.array([(0, 0, 0), (60, 120, 190), (190, 110, 60)])[truth] + checks[..., None]).astype(
        np.uint8
    )
    disparity, edge = truth.astype(np.float32), np.diff(truth, axis=3) != 0
    labels = truth if regions is None else segment(views, disparity).labels(regions)
    before, after = steps(views), steps(flatten(views, labels, disparity=disparity).views)
    assert after[~edge].mean() < 0.5 * before[~edge].mean()
    assert after[edge].mean() > 0.6 * before[edge].mean()


def test_a_few_things_at_one_depth_are_no_pattern():
    truth = np.arange(48)[None, None, None].repeat(16, axis=2) // 8 + 1
    views = (50 + 150 * (truth % 2)).astype(np.uint8)
    np.testing.assert_allclose(
        flatten(views, truth, disparity=np.zeros((16, 48))).views[..., 0], views, atol=5
    )


@pytest.mark.parametrize("term", ["spatial", "angular", "segmentation"])
def test_each_weight_flattens(scene, term):
    def centre(weight):
        weights = {"spatial": 0, "angular": 0, "segmentation": 0} | {term: weight}
        return flatten(scene.field, scene.labels, disparity=scene.disparity, **weights).views[2:3, 2:3]

    # On an outline a bundle has its surface's own colour, and the pixel a mixture.
    inside = ~binary_dilation(find_boundaries(scene.labels[2, 2]), np.ones((5, 5)))
    np.testing.assert_array_equal(centre(0)[0, 0][inside], scene.views[2, 2][inside])
    assert steps(centre(0)).mean() > steps(centre(0.3)).mean() > steps(centre(3)).mean()


def test_views_agree_along_each_bundle():
    wall = np.random.default_rng(0).integers(0, 256, (20, 42, 3), np.uint8)
    field = LightField(np.stack([[wall[:, c : c + 40] for c in range(3)]]), cameras=Cameras.ideal((1, 3)))
    views = flatten(field, np.ones(field.shape, int), spatial=0.2, disparity=np.ones(field.shape)).views
    np.testing.assert_array_equal(views[0, 0, :, 1:], views[0, 1, :, :-1])


def test_a_ray_takes_the_colour_of_its_own_label_where_the_disparity_is_wrong():
    labels = np.stack([[np.tile(np.arange(24) >= 12 - c, (8, 1)) for c in range(3)]])
    field = LightField(labels * np.uint8(200), cameras=Cameras.ideal((1, 3)))
    np.testing.assert_allclose(flatten(field, labels, disparity=np.zeros((8, 24))).views, field.views, atol=2)


def test_a_slanted_outline_keeps_its_antialiasing():
    y, x = np.indices((40, 40))
    cover = np.clip(x - 0.3 * y - 12, 0, 1)
    views = np.rint(30 + 180 * cover).astype(np.uint8)[None, None]
    flat = flatten(views, (cover > 0.5) + 1, disparity=(cover > 0.5).astype(np.float32))
    assert np.abs(flat.views[0, 0, 2:-2, :, 0] - views[0, 0, 2:-2].astype(int)).max() < 25


def test_the_result_does_not_depend_on_exposure(scene):
    bright, dim = (
        flatten(LightField(views, cameras=scene.field.cameras), scene.labels, disparity=scene.disparity).views
        for views in (scene.views, scene.views // 2)
    )
    assert np.abs(bright[2, 2] / 2 - dim[2, 2]).mean() < 1


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("dtype", "value"), [("u1", 77), ("u2", 30_000), ("f8", 0.25)])
def test_grey_lazy_blank_views_keep_their_type_and_value(dtype, value, linear):
    field = LightField(da.from_array(np.full((2, 1, 3, 5), value, dtype)), linear=linear)
    flat = flatten(field, np.zeros((3, 5)), disparity=np.zeros((3, 5)))
    assert (flat.views.shape, flat.views.dtype, flat.linear) == ((2, 1, 3, 5, 1), dtype, linear)
    np.testing.assert_allclose(np.asarray(flat.views), value, rtol=0.02)


def test_bad_input_names_its_cause(scene):
    with pytest.raises(InputError, match="labels must have shape"):
        flatten(scene.field, scene.labels[0])
    with pytest.raises(InputError, match="whole numbers"):
        flatten(scene.field, scene.disparity, disparity=scene.disparity)
    with pytest.raises(InputError, match="angular weight"):
        flatten(scene.field, scene.labels, angular=-1, disparity=scene.disparity)
