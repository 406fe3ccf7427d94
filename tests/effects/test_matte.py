import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import lfseg
from lfseg import InputError, LightField, io
from lfseg.effects.matting.rim import REACH, Rim
from lfseg.geometry import Cameras

SIDE = 96


def soft(width, front=None, back=None, grid=(5, 5)):
    """A wavy blob at a disparity of 1 over a wall at -1: the field, alpha, the blob's colours and depth."""
    front = data.chelsea()[80 : 80 + SIDE, 150 : 150 + SIDE] if front is None else front
    back = data.astronaut()[::2, ::2][100 : 100 + SIDE, 20 : 20 + SIDE] if back is None else back
    y, x = np.indices((SIDE, SIDE)) - SIDE / 2
    cover = np.clip(0.5 + (28 + 3 * np.sin(7 * np.arctan2(y, x)) - np.hypot(y, x)) / width, 0, 1)
    cameras = Cameras.ideal(grid)

    def seen(picture, disparity):
        steps = cameras.positions.reshape(-1, 2).astype(int)
        return np.reshape(
            [np.roll(picture, -disparity * at, (0, 1)) for at in steps], (*grid, *picture.shape)
        )

    alpha, colours = seen(cover, 1), seen(front, 1)
    views = np.rint(alpha[..., None] * colours + (1 - alpha[..., None]) * seen(back, -1)).astype(np.uint8)
    return LightField(views, cameras=cameras), alpha, colours, np.where(alpha > 0.5, 1.0, -1.0)


def error_share(alpha, truth):
    return np.abs(alpha - truth).sum() / np.abs((truth > 0.5) - truth).sum()


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("centre_only", [False, True])
def test_alpha_is_far_better_than_the_mask_in_every_view(width, centre_only):
    field, truth, _, disparity = soft(width)
    alpha = lfseg.matte(field, (truth[2, 2] if centre_only else truth) > 0.5, disparity)
    assert (alpha.shape, alpha.dtype, alpha.min(), alpha.max()) == (field.shape, np.float32, 0, 1)
    assert max(error_share(alpha[view], truth[view]) for view in np.ndindex(field.grid)) < 0.4


def test_parallax_finds_the_rim_between_two_like_textures():
    front, back = np.random.default_rng(0).integers(0, 256, (2, SIDE, SIDE, 3))
    field, truth, _, disparity = soft(4, front, back)
    assert error_share(lfseg.matte(field, truth > 0.5, disparity)[2, 2], truth[2, 2]) < 0.4


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
def test_the_foreground_has_none_of_the_background(scale):
    green = np.broadcast_to((0, 220, 0), (SIDE, SIDE, 3))
    field, truth, colours, disparity = soft(5, back=green)
    field = LightField(field.views * scale, cameras=field.cameras)
    alpha = lfseg.matte(field, truth > 0.5, disparity)
    rim, solid, own = (truth[1, 3] > 0.2) & (truth[1, 3] < 0.8), alpha[1, 3] == 1, alpha.foreground[1, 3]
    before, after = (np.abs(each / scale - colours[1, 3])[rim].mean() for each in (field.views[1, 3], own))
    assert own.dtype == scale.dtype and after < 0.2 * before
    np.testing.assert_array_equal(own[solid], field.views[1, 3][solid])


def test_an_object_behind_a_soft_one_takes_the_rest():
    field, truth, _, disparity = soft(4)
    assert error_share(lfseg.matte(field, truth <= 0.5, disparity)[2, 2], 1 - truth[2, 2]) < 0.4


def test_a_thin_line_stays():
    views = np.full((1, 1, 40, 40), 30, np.uint8)
    views[..., 20] = 220
    alpha = lfseg.matte(views, views[0, 0] > 100, np.zeros((40, 40)))
    np.testing.assert_allclose(alpha[0, 0], views[0, 0] > 100, atol=0.05)


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("size", [(1, 5), (2, 1), (9, 9)])
def test_tiny_views_of_any_channels_and_masks_with_no_outline(size, channels):
    views = np.random.default_rng(0).random((2, 2, *size, channels))
    field, depth = LightField(views, channels=range(channels)), np.zeros(size)
    for value in (0, 1):
        assert (lfseg.matte(field, np.full(size, value), depth) == value).all()
    alpha = lfseg.matte(field, np.arange(depth.size).reshape(size) < depth.size // 2, depth)
    assert np.isfinite(alpha).all() and alpha.foreground[0, 0].shape == views.shape[2:]


def test_the_rim_is_the_band_within_reach_of_the_outline():
    mask = soft(1)[1][2, 2] > 0.5
    rim, true = Rim.of(mask), ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)
    assert np.abs(rim.inset - true + np.sign(true) / 2).take(rim.pixels).max() < 1
    assert np.isin(np.flatnonzero(np.abs(true) < REACH - 1), rim.pixels).all()


def test_missing_views_stay_empty_in_every_effect():
    whole, truth, _, disparity = soft(3)
    views, mask = whole.views.copy(), truth > 0.5
    views[1, 2] = views[0, 0] = 0
    field = LightField(views, whole.positions, missing=[[1, 2], [0, 0]])
    scene = lfseg.build_scene(field, disparity)
    alpha = lfseg.matte(field, mask, scene)
    assert error_share(alpha[2, 2], truth[2, 2]) < 0.4
    refocused = lfseg.effects.Refocuser(field, mask, disparity=scene).all_views(1, 2)
    flat, drawn = (effect(field, mask + 1, disparity=scene) for effect in (lfseg.flatten, lfseg.sketch))
    for result in (alpha, refocused.views, flat.views, drawn.views):
        assert not result[1, 2].any() and result[1, 1].any()
    solid = truth[2, 2] == 1
    np.testing.assert_allclose(lfseg.refocus(field, 1)[solid], views[2, 2][solid], atol=3)


def test_a_cut_out_is_the_matte_as_rgba(tmp_path):
    field, truth, _, disparity = soft(4)
    alpha = lfseg.matte(field, mask := truth > 0.5, disparity)
    io.write_cutouts(tmp_path / "all", field, mask, disparity=disparity)
    io.write_cutouts(tmp_path / "centre.png", field, mask[2, 2], disparity=disparity)
    io.write_cutouts(tmp_path / "one.tif", field, mask, disparity=disparity, view=(0, 4))
    for name, view in (("all/cutout_01_03.png", (1, 3)), ("centre.png", (2, 2)), ("one.tif", (0, 4))):
        with Image.open(tmp_path / name) as image:
            assert image.mode == "RGBA"
            np.testing.assert_array_equal(
                image, np.dstack([alpha.foreground[view], np.rint(255 * alpha[view])])
            )


def test_a_mask_of_another_shape_is_refused(scene):
    with pytest.raises(InputError, match="mask must have shape"):
        lfseg.matte(scene.field, np.ones((3, 3)))
