import dask.array as da
import numpy as np
import pytest

import lfseg
from lfseg.core.colour import decode_gamma

VIEWS = np.random.default_rng(0).integers(0, 256, (2, 3, 6, 7, 3), np.uint8)


@pytest.mark.parametrize(
    "stored",
    [
        VIEWS / 255,
        (VIEWS / 255).astype(np.float16),
        VIEWS.astype(np.float32),
        VIEWS.astype(np.int64),
        VIEWS.astype(np.uint16),
        VIEWS.astype(np.uint16) * 257,
        (VIEWS.astype(np.uint16) * 257).astype(">u2"),
        np.round(VIEWS * (1023 / 255)).astype(np.uint16),
        np.round(VIEWS * (4095 / 255)).astype(np.int16),
        np.asfortranarray(VIEWS),
        da.from_array(VIEWS),
        VIEWS.tolist(),
    ],
)
def test_any_storage_gives_the_same_picture(stored):
    picture = lfseg.LightField(stored).picture(1, 2)
    np.testing.assert_array_equal(picture, VIEWS[1, 2], strict=True)
    assert picture.flags.c_contiguous


@pytest.mark.parametrize(
    "change",
    [
        lambda grey: (20000 + 2 * grey).astype(np.uint16),
        lambda grey: (grey * 5000).astype(np.uint32),
        lambda grey: (grey / 4 + 100).astype(np.uint8),
        lambda grey: (8 * grey - 3000).astype(np.int16),
        lambda grey: grey * 1e-9,
        lambda grey: grey / 127.5 - 1,
        lambda grey: grey + 1e9,
    ],
)
@pytest.mark.parametrize("outliers", [0, 1, 12])
def test_pictures_depend_on_neither_gain_nor_offset_nor_outliers(scene, change, outliers):
    grey = scene.views.mean(-1)
    views = change(grey)
    if views.dtype != np.uint8 or outliers == 1:
        views[:, :, :outliers, :outliers] = 1e12 if views.dtype.kind == "f" else np.iinfo(views.dtype).max
    picture, clean = lfseg.LightField(views).picture(1, 3)[12:, :, 0], grey[1, 3, 12:]
    assert np.corrcoef(picture.ravel(), clean.ravel())[0, 1] > 0.997  # a quarter of 8 bits holds no more
    assert np.ptp(picture) > 150


def test_dimmer_views_of_a_pale_scene_keep_their_picture(scene):
    views = scene.views / 4 + 150
    views[0] *= 0.6
    field = lfseg.LightField(views.astype(np.uint8))
    assert np.corrcoef(field.picture(0, 0).ravel(), views[0, 0].ravel())[0, 1] > 0.99


def test_a_few_bright_spots_are_the_picture():
    views = np.random.default_rng(0).normal(500, 3, (3, 3, 100, 100)).astype(np.uint16)
    views[..., 40:43, 40:43] += 100
    picture = lfseg.LightField(views).picture(1, 1)
    assert picture[41, 41, 0] > 150
    assert picture[:30].max() < 60


def test_linear_light_is_encoded_for_pictures_and_stored_as_it_came():
    linear = np.round(decode_gamma(VIEWS / 255) * 65535).astype(np.uint16)
    field = lfseg.LightField(linear, linear=True)
    np.testing.assert_array_equal(field.picture(0, 1), VIEWS[0, 1])
    assert field.views is linear


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_grey_gets_a_channel(wrap):
    field = lfseg.LightField(wrap(VIEWS[..., 0]))
    assert field.views.shape == (2, 3, 6, 7, 1)
    np.testing.assert_array_equal(field.picture(0, 0), VIEWS[0, 0][..., [0, 0, 0]])


@pytest.mark.parametrize("count", [2, 4, 7])
def test_stains_are_no_weights_and_each_has_its_own_range(scene, count):
    grey = scene.views.mean(-1)
    stains = [(k + 1) ** 2 * grey * (scene.labels == k if k else 1) for k in range(count)]
    field = lfseg.LightField(np.stack(stains, -1).astype(np.uint16))
    assert (field.weights, field.views.shape[4]) == (None, count)
    assert (np.abs(lfseg.estimate_view_disparity(field) - scene.disparity[2, 2]) > 0.2).mean() < 0.05
    assert lfseg.refocus(field, 0.0, blur=2).shape == (96, 128, count)
    np.testing.assert_array_equal(lfseg.LightField(field.views, channels=[1]).views, field.views[..., 1:2])


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize(
    "weights", [255 * (VIEWS[..., 0] > 50), np.arange(6).reshape(2, 3, 1, 1) * 40 + VIEWS[..., 0] % 9]
)
def test_a_fourth_channel_that_holds_no_picture_is_the_weight(weights, wrap):
    field = lfseg.LightField(wrap(np.concatenate([VIEWS, weights[..., None].astype(np.uint8)], -1)))
    np.testing.assert_array_equal(field.views, VIEWS)
    np.testing.assert_array_equal(field.weights, weights)


def test_a_dead_camera_in_the_middle_hands_the_centre_to_a_neighbour(scene):
    views = scene.views.copy()
    views[2, 2] = np.random.default_rng(0).integers(0, 4, views[2, 2].shape)
    field = lfseg.LightField(views)
    assert (np.argwhere(field.missing).tolist(), field.centre) == ([[2, 2]], (1, 2))
    np.testing.assert_array_equal(field.cameras.usable, ~field.missing)
    np.testing.assert_array_equal(field.positions[4, 0], (3, -2))
    assert (np.abs(lfseg.estimate_view_disparity(field) - scene.disparity[1, 2]) > 0.2).mean() < 0.05


def test_centre_of_an_even_grid():
    assert lfseg.LightField(np.zeros((4, 2, 5, 5))).centre == (2, 1)


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        (np.zeros((8, 8, 3)), "shape"),
        (np.zeros((2, 2, 8, 8, 2000)), "channels"),
        (np.zeros((2, 2, 0, 8)), "shape"),
        (np.zeros((9, 16, 16, 3)), "flat stack"),
        (np.zeros((2, 2, 8, 8), complex), "real numbers"),
        (np.full((2, 2, 8, 8), np.nan), "NaN"),
        (np.broadcast_to(np.uint8(0), (101, 101, 8, 8)), "limit"),
        (np.broadcast_to(np.uint8(0), (17, 17, 9000, 9000)), "limit"),
    ],
)
def test_bad_views_are_refused_by_cause(views, cause):
    with pytest.raises(lfseg.LightFieldError, match=cause):
        lfseg.LightField(views)


def test_metres():
    np.testing.assert_array_equal(lfseg.DepthScale(6, 2).metres(np.array([1.0, -2, -3])), [2, np.inf, np.inf])


def test_noise_below_black_leaves_the_range_alone():
    assert lfseg.LightField(VIEWS / 255 - 0.02).levels.white == (1, 1, 1)


def test_borders_of_zero_do_not_hide_a_high_black_level(scene):
    views = scene.views + np.uint16(9000)
    framed = np.pad(views, ((0, 0), (0, 0), (4, 4), (4, 4), (0, 0)))
    plain, picture = (lfseg.LightField(each).picture(2, 2) for each in (views, framed))
    assert np.abs(picture[4:-4, 4:-4].astype(int) - plain).mean() < 8


@pytest.mark.parametrize(("black", "is_missing"), [(0.87, True), (0.98, True), (0.5, False)])
def test_a_nearly_black_view_is_missing_and_gets_no_labels(scene, black, is_missing):
    views = scene.views.copy()
    dark = views[0, 0, :, : round(black * views.shape[3])]
    dark[:] = np.random.default_rng(0).normal(4, 3, dark.shape).clip(0)
    field = lfseg.LightField(views)
    assert np.argwhere(field.missing).tolist() == [[0, 0]] * is_missing
    assert lfseg.propagate_labels(field, scene.labels[2, 2], scene.disparity[2, 2])[0, 0].any() != is_missing
