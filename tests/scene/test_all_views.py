import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.geometry import Cameras
from lfseg.samples import render_scene
from lfseg.scene import build_scene
from lfseg.scene.filling import NOTHING, WAYS, surfaces_about, vote
from lfseg.scene.points import Sight
from lfseg.scene.projection import splat


def wrong(disparity, scene, threshold=0.07):
    return (np.abs(np.asarray(disparity) - scene.disparity) > threshold).mean()


def test_splat_keeps_the_nearest_point_at_each_pixel(scene):
    points = build_scene(scene.field, scene.disparity[2, 2]).points
    expected = np.full(scene.field.size, -np.inf)
    for y, x, d in zip(points.y, points.x, points.disparity, strict=True):
        row, col = int(np.floor(y + 2 * d + 0.5)), int(np.floor(x - d + 0.5))
        if 0 <= row < 96 and 0 <= col < 128:
            expected[row, col] = max(expected[row, col], d)
    index, depth = splat(points, Sight.of(scene.field, (0, 3)))
    np.testing.assert_array_equal(depth[expected > -np.inf], expected[expected > -np.inf])
    np.testing.assert_array_equal(points.disparity[index[index >= 0]], depth[index >= 0])


def test_the_surfaces_about_a_gap_against_walking():
    unknown = np.random.default_rng(0).random((9, 11)) < 0.7
    depth, picture = np.where(unknown, NOTHING, np.float32(2)), np.zeros((9, 11, 3), np.uint8)
    about = surfaces_about(picture, depth, np.float32(1), np.flatnonzero(unknown))
    for i, start in enumerate(np.argwhere(unknown)):
        for k, way in enumerate(WAYS):
            line = [start + n * way for n in range(1, 12)]
            known = [at for at in line if (at >= 0).all() and (at < (9, 11)).all() and not unknown[tuple(at)]]
            assert np.isfinite(about.cost[i, k]) == bool(known)
            if known:
                assert (about.pixel[i, k], about.disparity[i, k]) == (known[0] @ (11, 1), 2)


def test_a_slanted_surface_past_a_thin_one_is_continued():
    depth = np.float32([[NOTHING] * 4 + [9] * 3 + [0.1 * x for x in range(7, 30)]])
    about = surfaces_about(np.zeros((1, 30, 3), np.uint8), depth, np.float32(0.5), np.arange(4))
    np.testing.assert_allclose(about.disparity[:, [4, 12]].T, [[9] * 4, [0, 0.1, 0.2, 0.3]], atol=1e-5)


def test_a_vote_follows_colour_and_not_the_majority():
    picture, values = np.zeros((5, 5, 3), np.uint8), np.zeros((5, 5), np.float32)
    picture[:, 2], values[:, 2], values[2, 2] = 200, 3, 7
    assert vote(picture, values, 0.5, np.array([12, 11])).tolist() == [3, 0]


@pytest.mark.parametrize("grid", [(5, 5), (2, 2), (1, 7), (6, 1), (4, 3), (1, 1)])
def test_a_true_centre_map_reaches_all_views(grid):
    scene = render_scene(2, grid, (96, 128), objects=4, kind="flat")
    bundles = build_scene(scene.field, scene.disparity[scene.field.centre])
    assert wrong(bundles.disparity, scene) < 0.015
    np.testing.assert_array_equal(bundles.disparity[scene.field.centre], scene.disparity[scene.field.centre])
    shown = np.concatenate([bundles.index[row, col] for row, col in bundles.references])
    np.testing.assert_array_equal(np.unique(shown), np.arange(len(bundles)))


def test_what_the_centre_cannot_see_at_a_wide_baseline():
    scene = render_scene(3, (5, 5), (192, 192), objects=6, kind="flat", disparity=(-8, 8))
    bundles = build_scene(scene.field, scene.disparity[2, 2])
    hidden = np.asarray(bundles.index) >= 192 * 192
    assert hidden.mean() > 0.08
    assert (np.abs(bundles.disparity - scene.disparity)[hidden] < 0.5).mean() > 0.97


@pytest.mark.parametrize("turned", [False, True])
def test_a_wide_row_finds_what_lies_only_past_the_centres_frame(turned):
    rng = np.random.default_rng(0)
    wall, post = (ndimage.gaussian_filter(rng.random((48, 200, 3)), (1, 1, 0)) * 600 - 170 for _ in range(2))
    views, truth = np.empty((1, 7, 48, 128, 3), np.uint8), np.empty((1, 7, 48, 128))
    for col in range(7):
        at_wall, at_post = (np.arange(128) + d * (col - 3) + 36 for d in (7, 10))
        is_post = at_post < 34
        views[0, col] = np.where(is_post[:, None], post[:, at_post], wall[:, at_wall]).clip(0, 255)
        truth[0, col] = np.where(is_post, 10, 7)
    if turned:
        views, truth = views.transpose(1, 0, 3, 2, 4), truth.transpose(1, 0, 3, 2)
    field = lfseg.LightField(views, cameras=Cameras.ideal(views.shape[:2]))
    right = np.abs(lfseg.estimate_disparity(field, disparity_range=(5, 12)) - truth) < 0.25
    assert right[truth == 10].mean() > 0.8 and right.mean() > 0.97


def test_cameras_are_followed_and_not_the_grid():
    positions = Cameras.ideal((3, 3)).positions * (0.39, 1)
    scene = render_scene(
        2, (3, 3), (96, 128), 4, "flat", (-5, 5), positions=positions, offsets=positions[..., ::-1]
    )
    assert wrong(build_scene(scene.field, scene.disparity[1, 1]).disparity, scene) < 0.015


@pytest.mark.parametrize("wrap", [np.array, da.from_array])
def test_a_map_for_all_views_decides_the_edges(scene, wrap):
    assert wrong(build_scene(scene.field, wrap(scene.disparity)).disparity, scene) < 0.002


def test_our_own_disparity_is_not_bundled_twice(scene):
    disparity = lfseg.estimate_disparity(scene.views)
    assert build_scene(scene.views, disparity) is build_scene(scene.field, disparity)
    assert (disparity.shape, disparity.dtype) == (scene.labels.shape, np.float32)
    assert wrong(disparity, scene, 0.3) < 0.04
    assert 0 <= disparity.confidence.min() < disparity.confidence.max() <= 1


@pytest.mark.parametrize("shape", [(3, 3, 20, 24), (2, 2, 1, 1), (1, 2, 2, 9), (3, 1, 9, 1)])
def test_blank_and_tiny_light_fields(shape):
    disparity = np.asarray(lfseg.estimate_disparity(np.zeros(shape, np.uint8)))
    assert disparity.shape == shape
    assert np.isfinite(disparity).all()


def test_an_edge_pixel_gets_the_colour_of_its_own_surface():
    views = np.zeros((1, 1, 7, 8, 3), np.uint8)
    views[..., :4, :], views[..., 4, :] = 200, 140
    disparity = np.where(np.arange(8) <= 4, 1.0, 0.0) * np.ones((7, 1))
    colour = build_scene(views, disparity).points.colour.reshape(7, 8, 3)
    assert colour[3, :, 0].tolist() == [200] * 5 + [0] * 3
