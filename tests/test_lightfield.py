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


def test_counts_past_16_bits_are_scaled_by_their_peak():
    field = lfseg.LightField(VIEWS.astype(np.uint32) * 5000)
    assert np.abs(field.picture(1, 1) - VIEWS[1, 1].astype(int)).max() <= 1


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


def test_a_fourth_channel_is_the_weight():
    field = lfseg.LightField(VIEWS[..., [0, 1, 2, 0]])
    np.testing.assert_array_equal(field.views, VIEWS)
    np.testing.assert_array_equal(field.weights, VIEWS[..., 0])


def test_centre_of_an_even_grid():
    assert lfseg.LightField(np.zeros((4, 2, 5, 5))).centre == (2, 1)


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        (np.zeros((8, 8, 3)), "shape"),
        (np.zeros((2, 2, 8, 8, 7)), "channels"),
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


def test_signed_pictures_are_refused_and_noise_below_black_is_not():
    with pytest.raises(lfseg.InputError, match="negative"):
        lfseg.segment(VIEWS / 127.5 - 1)
    assert lfseg.LightField(VIEWS / 255 - 0.02).white == 1
