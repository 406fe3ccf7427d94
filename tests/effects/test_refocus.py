import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from scipy.ndimage import binary_dilation

from lfseg import Cancelled, InputError, LightField, refocus
from lfseg.effects import Refocuser
from lfseg.geometry import Cameras

SIZE = (64, 80)
RED = (255, 0, 0)


def layered(back, front, shape, back_at=-1, front_at=1, grid=(5, 5)):
    """A plane behind a shape, at whole disparities: the field, its 4D mask and its disparity."""
    cameras = Cameras.ideal(grid)
    views, mask = np.empty((*grid, *SIZE, 3), np.uint8), np.empty((*grid, *SIZE), bool)
    for at in np.ndindex(grid):
        step = cameras.positions[at].astype(int)
        mask[at] = np.roll(shape, -front_at * step, (0, 1))
        near, far = (np.roll(p, -d * step, (0, 1)) for p, d in ((front, front_at), (back, back_at)))
        views[at] = np.where(mask[at][..., None], near, far)
    return LightField(views, cameras=cameras), mask, np.where(mask, front_at, back_at).astype(np.float32)


def texture(seed, channels=(1, 1, 1)):
    return np.random.default_rng(seed).integers(0, 256, (*SIZE, 3), np.uint8) * np.uint8(channels)


def box():
    shape = np.zeros(SIZE, bool)
    shape[20:44, 28:52] = True
    return shape


def fence():
    return np.tile(np.arange(SIZE[1]) % 20 < 2, (SIZE[0], 1))


def roughness(picture):
    return np.abs(np.diff(picture.astype(float), axis=1)).mean()


@pytest.mark.parametrize("grid", [(3, 3), (2, 2), (1, 4), (3, 1)])
def test_shift_and_sum_matches_the_obvious_version(grid):
    rng = np.random.default_rng(0)
    views = rng.random((*grid, 70, 9, 3), np.float32)
    cameras = Cameras.ideal(grid)
    cameras.positions[..., 0] *= 0.39
    cameras.offsets[0, 0] = (0.3, -1.6)
    total, count = 0, 0
    for at in np.ndindex(grid):
        shift = (*(0.7 * cameras.positions[at] - cameras.offsets[at]), 0)
        total += ndimage.shift(views[at], shift, order=1)
        count += ndimage.shift(np.ones_like(views[at]), shift, order=1)
    np.testing.assert_allclose(refocus(LightField(views, cameras=cameras), 0.7), total / count, atol=1e-5)


def test_the_plane_of_focus_is_exact_and_no_aperture_is_the_centre():
    field, _, _ = layered(texture(0), texture(1), box())
    np.testing.assert_array_equal(refocus(field, 1)[box()], texture(1)[box()])
    np.testing.assert_array_equal(refocus(field, 9, aperture=0), field.views[2, 2])
    blurs = [roughness(refocus(field, 1, aperture=aperture)[:16]) for aperture in (0.2, 0.5, 1)]
    assert blurs == sorted(blurs, reverse=True)


def test_dim_and_unusable_views_do_not_darken_the_picture():
    cameras, views = Cameras.ideal((3, 3)), np.full((3, 3, 8, 8), 200, np.uint8)
    views[0, 0], cameras.usable[0, 0] = 0, False
    views[0, 1], cameras.gains[0, 1] = 100, 2
    assert (refocus(LightField(views, cameras=cameras), 0.5) == 200).all()


def test_guided_refocus_has_a_sharp_object_and_no_halo():
    front = texture(1) | np.uint8(RED)
    field, mask, disparity = layered(texture(0, (0, 1, 1)), front, box())
    picture = refocus(field, 1, mask, 4, disparity=disparity)
    np.testing.assert_array_equal(picture[box()], front[box()])
    assert not picture[~box(), 0].any()
    assert roughness(picture[:16]) < roughness(refocus(field, 1)[:16]) / 5
    np.testing.assert_array_equal(refocus(field, 1, box(), 4, disparity=disparity[2, 2]), picture)


def test_an_outline_that_is_soft_in_the_views_stays_soft():
    field, mask, disparity = layered(
        np.zeros((*SIZE, 3), np.uint8), np.full((*SIZE, 3), 255, np.uint8), box()
    )
    soft = ndimage.gaussian_filter(field.views, (0, 0, 1, 1, 0))
    picture = refocus(soft, 1, mask, 4, disparity=disparity)[..., 0].astype(int)
    assert np.abs(np.diff(picture[32])).max() <= np.abs(np.diff(soft[2, 2, 32, :, 0].astype(int))).max()
    assert picture[~ndimage.binary_dilation(box(), np.ones((5, 5)))].max() < 3


def test_an_object_stays_sharp_off_the_plane_of_focus():
    field, mask, disparity = layered(texture(0), texture(1), box())
    np.testing.assert_array_equal(refocus(field, -3, mask, 2, disparity=disparity)[box()], texture(1)[box()])


def test_blur_changes_nothing_on_a_mask_that_lies_behind_something():
    field, mask, disparity = layered(texture(0), texture(1), box())
    weak, strong = (refocus(field, -1, ~mask, blur, disparity=disparity) for blur in (1, 5))
    np.testing.assert_array_equal(strong[~box()], weak[~box()])
    far = ~ndimage.binary_dilation(box(), iterations=12)
    np.testing.assert_array_equal(strong[far], texture(0)[far])
    assert (weak[19, 30:50] != texture(0)[19, 30:50]).any() and (strong[box()] != weak[box()]).any()


def test_a_disparity_that_spills_over_the_object_leaves_no_sharp_rim():
    field, mask, _ = layered(texture(0), texture(1), box())
    spilt = np.where(ndimage.binary_dilation(box(), iterations=2), 1.0, -1.0)
    assert roughness(refocus(field, 1, mask, 3, disparity=spilt)[18:20, 30:50]) < 3


def test_strong_blur_spreads_a_line_without_copies():
    back = np.zeros((*SIZE, 3), np.uint8)
    back[:, 40] = 255
    field, _, disparity = layered(back, back, np.zeros(SIZE, bool), grid=(3, 3))
    profile = refocus(field.views.astype(np.float32) / 255, 1, blur=6, disparity=disparity)[32, :, 0]
    peak = profile.argmax()
    assert (np.diff(profile[: peak + 1]) > -1e-4).all() and (np.diff(profile[peak:]) < 1e-4).all()
    assert profile.sum() == pytest.approx(1, abs=0.02)
    # The variance of the three cameras' own shifts, times the blur squared.
    assert profile @ (np.arange(80) - 40) ** 2 == pytest.approx(6**2 * 2**2 * 2 / 3, rel=0.15)


def test_a_blurred_foreground_has_no_hard_outline():
    field, _, disparity = layered(np.zeros((*SIZE, 3), np.uint8), np.full((*SIZE, 3), 255, np.uint8), box())
    row = refocus(field, -1, blur=2, disparity=disparity)[32, :, 0].astype(int)
    assert row.max() > 240 and np.abs(np.diff(row)).max() < 30


@pytest.mark.parametrize("centre_only", [False, True])
def test_seeing_past_a_fence_restores_what_is_behind(centre_only):
    back = texture(0, (0, 1, 1))
    field, mask, disparity = layered(back, np.full((*SIZE, 3), RED, np.uint8), fence())
    picture = refocus(field, -1, without=fence() if centre_only else mask, disparity=disparity)
    np.testing.assert_array_equal(picture[8:-8, 12:-12], back[8:-8, 12:-12])


@pytest.mark.parametrize("blur", [1, 3])
def test_what_no_ray_sees_is_filled_from_around(blur):
    field, mask, disparity = layered(np.full((*SIZE, 3), 90, np.uint8), texture(1), box())
    with pytest.warns(UserWarning, match="never see behind"):
        assert (refocus(field, -1, blur=blur, without=mask, disparity=disparity) == 90).all()


def test_the_gap_is_what_every_view_has_the_object_before():
    for shape, focus, expected in (fence(), -1, 0), (fence(), 1, 1), (box(), -1, None):
        field, mask, _ = layered(texture(0), texture(1), shape)
        gap, hidden = Refocuser(field, without=mask).gap(focus), binary_dilation(shape, np.ones((5, 5)))
        shifts = (1 - focus) * (np.argwhere(np.ones(field.grid)) - field.centre)
        never = np.all([np.roll(hidden, shift, (0, 1)) for shift in shifts], axis=0)
        assert np.array_equal(gap.pixels[8:-8, 12:-12], never[8:-8, 12:-12])
        assert gap.share == pytest.approx(never[shape].mean() if expected is None else expected, abs=0.03)


def test_tiles_leave_no_seams(scene, monkeypatch):
    refocuser = Refocuser(scene.field, scene.labels == 2, disparity=scene.disparity)
    whole = refocuser.render(-1, 3)
    monkeypatch.setattr("lfseg.effects.defocus._TILE", 10)
    monkeypatch.setattr("lfseg.effects.defocus._TILE_CELLS", 5)
    np.testing.assert_allclose(refocuser.render(-1, 3), whole, atol=1)


def test_the_natural_focus_is_on_the_mask_or_behind_what_is_removed():
    field, mask, disparity = layered(texture(0), texture(1), fence())
    assert Refocuser(field, mask, disparity=disparity).natural_focus() == 1
    assert Refocuser(field, without=mask, disparity=disparity).natural_focus() == -1


def bar_among(beside, width):
    """A bar at 1 before a wall at -1, with things at another disparity to its left and right."""
    bar, sides = np.zeros((2, *SIZE), bool)
    bar[:, 38:42] = sides[:44, 38 - width : 38] = sides[:44, 42 : 42 + width] = True
    field, mask, disparity = layered(texture(0), texture(1), bar)
    things, covered, _ = layered(texture(0), texture(2), sides, front_at=beside)
    views = np.where((covered & (~mask | (beside > 1)))[..., None], things.views, field.views)
    return LightField(views, cameras=field.cameras), bar, np.where(sides, beside, disparity[2, 2])


@pytest.mark.parametrize("estimated", [False, True])
@pytest.mark.parametrize(("beside", "width"), [(2, 30), (2, 8), (1, 30)])
def test_seeing_past_focuses_on_what_is_hidden_whatever_lies_beside(beside, width, estimated):
    field, bar, disparity = bar_among(beside, width)
    focus = Refocuser(field, without=bar, disparity=None if estimated else disparity).natural_focus()
    assert focus == pytest.approx(-1, abs=0.1)


def test_seeing_past_keeps_each_of_many_channels():
    field, mask, _ = layered(texture(0), texture(1), fence())
    stains = LightField(field.views[..., :2], cameras=field.cameras, channels=[0, 1])
    np.testing.assert_array_equal(
        refocus(stains, -1, without=mask), refocus(field, -1, without=mask)[..., :2]
    )


def test_a_refocus_of_all_views_keeps_the_object_sharp_in_each():
    field, mask, disparity = layered(texture(0), texture(1), box())
    refocuser = Refocuser(field, mask, disparity=disparity)
    views = refocuser.all_views(1, 3).views
    np.testing.assert_array_equal(views[2, 2], refocuser.render(1, 3))
    inner = ndimage.binary_erosion(mask[0, 4], np.ones((3, 3)))
    np.testing.assert_allclose(views[0, 4][inner], field.views[0, 4][inner], atol=1)
    assert roughness(views[0, 4, :12]) < 3


def test_a_prepared_refocus_gives_the_same_pictures_on_any_number_of_threads(scene, monkeypatch):
    mask = scene.labels == 2
    prepared = Refocuser(scene.field, mask)
    first = [prepared.render(focus, 3) for focus in (0, 1)]
    monkeypatch.setenv("LFSEG_THREADS", "1")
    np.testing.assert_array_equal(refocus(scene.field, 1, mask, 3), first[1])


@pytest.mark.parametrize("blur", [1, 2])
@pytest.mark.parametrize(
    ("dtype", "value"), [("u1", 255), (">u2", 60_000), ("i4", 7), ("f8", 0.25), ("?", 1)]
)
def test_grey_lazy_tiny_views_keep_their_type_and_value(dtype, value, blur):
    views = da.from_array(np.full((2, 2, 1, 5), value, dtype))
    picture = refocus(views, 1e30, blur=blur, disparity=np.zeros((1, 5)))
    assert picture.shape == (1, 5) and picture.dtype == dtype
    np.testing.assert_allclose(picture, value, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"focus": np.nan}, "focus"),
        ({"blur": -1}, "blur"),
        ({"aperture": 2}, "from 0 to 1"),
        ({"mask": np.ones((3, 3))}, "mask must have shape"),
        ({"mask": np.full((96, 128), np.nan)}, "NaN"),
        ({"without": np.ones((5, 5, 96, 128))}, "every ray"),
    ],
)
def test_bad_input_names_its_cause(scene, options, cause):
    with pytest.raises(InputError, match=cause):
        refocus(scene.field, **{"focus": 0} | options)


def test_progress_can_cancel(scene):
    def cancel(stage, fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        refocus(scene.field, 0, progress=cancel)
