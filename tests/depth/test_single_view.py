import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.depth.search_range import find_range
from lfseg.depth.single_view import match_view
from lfseg.geometry import Cameras
from lfseg.metrics import bad_pixels, mean_squared_error
from lfseg.samples import render_scene


def wrong(disparity, truth, threshold=0.15):
    return (np.abs(disparity - truth) > threshold).mean()


def ideal(views, **options):
    return lfseg.LightField(views, cameras=Cameras.ideal(views.shape[:2]), **options)


def grain(seed, side):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 1)
    return 128 + 30 * noise / noise.std()


def card(backdrop, paint, box, far, near):
    """5x5 views of a card in front of a backdrop, at whole disparities."""
    mask, views = np.zeros(backdrop.shape, bool), np.empty((5, 5, *backdrop.shape))
    mask[box] = True
    for row, col in np.ndindex(5, 5):
        step = 2 - np.array([row, col])
        front, covered = (np.roll(each, near * step, (0, 1)) for each in (paint, mask))
        views[row, col] = np.where(covered, front, np.roll(backdrop, far * step, (0, 1)))
    return ideal(views.clip(0, 255).astype(np.uint8)), mask


@pytest.mark.parametrize("view", [None, (0, 0), (4, 1)])
def test_any_view(scene, view):
    before = scene.views.copy()
    disparity = lfseg.estimate_view_disparity(scene.views, view)
    assert disparity.dtype == np.float32
    assert wrong(disparity, scene.disparity[view or (2, 2)]) < (0.08 if view else 0.02)
    np.testing.assert_array_equal(scene.views, before)


@pytest.mark.parametrize(("cue", "limit"), [("both", 0.02), ("defocus", 0.2)])
def test_other_cues(scene, cue, limit):
    disparity = lfseg.estimate_view_disparity(scene.field, cue=cue)
    assert wrong(disparity, scene.disparity[2, 2]) < limit
    assert (disparity != lfseg.estimate_view_disparity(scene.field)).any()


def test_storage_and_threads_do_not_change_the_result(scene, monkeypatch):
    monkeypatch.setenv("LFSEG_THREADS", "1")
    expected = lfseg.estimate_view_disparity(scene.views)
    monkeypatch.setenv("LFSEG_THREADS", "3")
    for views in (scene.views / 255, scene.views * np.uint16(257), da.from_array(scene.views)):
        np.testing.assert_array_equal(lfseg.estimate_view_disparity(views), expected)


@pytest.mark.parametrize("grid", [(1, 2), (2, 2), (5, 1), (4, 6)])
def test_any_grid(grid):
    scene = render_scene(2, grid, (80, 100), objects=3, kind="flat")
    truth = scene.disparity[scene.field.centre]
    assert wrong(lfseg.estimate_view_disparity(scene.field), truth, 0.3) < 0.06


@pytest.mark.parametrize("shape", [(1, 1, 9, 9), (2, 2, 1, 1), (1, 3, 2, 70), (3, 3, 33, 2), (3, 3, 40, 40)])
def test_tiny_and_blank_views(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert np.isfinite(lfseg.estimate_view_disparity(noise)).all()
    blank = lfseg.LightField(0 * noise + 90)
    disparity, confidence, _ = match_view(blank, blank.centre)
    assert np.ptp(disparity) < 1e-6 and not confidence.any()
    assert min(shape[2:]) < 3 or not disparity.any()


def test_confidence_is_higher_where_the_result_is_right():
    scene = render_scene(3, (5, 5), (96, 128), objects=8, kind="cluttered", noise=3)
    disparity, confidence, _ = match_view(scene.field, (2, 2))
    right = np.abs(disparity - scene.disparity[2, 2]) < 0.3
    assert 0 <= confidence.min() <= confidence.max() <= 1
    assert 1 - confidence[~right].mean() > 3 * (1 - confidence[right].mean())
    assert confidence.mean() == pytest.approx(1 - wrong(disparity, scene.disparity[2, 2], 0.07), abs=0.04)


def test_cameras_off_the_grid():
    rng = np.random.default_rng(0)
    positions = Cameras.ideal((5, 5)).positions * (0.4, 1) + rng.uniform(-0.2, 0.2, (5, 5, 2))
    offsets = rng.uniform(-1, 1, (5, 5, 2))
    positions[2, 2] = offsets[2, 2] = 0
    scene = render_scene(1, (5, 5), (96, 128), 4, "flat", positions=positions, offsets=offsets)
    assert wrong(lfseg.estimate_view_disparity(scene.field), scene.disparity[2, 2]) < 0.025


def test_vignetting_and_black_corner_views(scene):
    y, x = np.mgrid[-1:1:96j, -1:1:128j]
    views = scene.views.copy()
    for row, col in np.ndindex(5, 5):
        gain = 1 - 0.1 * ((y + row / 2 - 1) ** 2 + (x + col / 2 - 1) ** 2)
        views[row, col] = views[row, col] * gain[..., None]
    views[::4, ::4] = 0
    assert wrong(lfseg.estimate_view_disparity(views), scene.disparity[2, 2]) < 0.025
    corner = lfseg.estimate_view_disparity(views, (0, 0))
    np.testing.assert_array_equal(corner, lfseg.estimate_disparity(views)[0, 0])
    assert wrong(corner, scene.disparity[0, 0]) < 0.08


def test_rays_without_weight_are_ignored(scene):
    views, weights = scene.views.copy(), np.full(scene.field.shape, 300.0)
    weights[:, [0, 1, 4]] = 0
    views[weights == 0] = np.broadcast_to(scene.views[2, 2], views.shape)[weights == 0]  # they vote for 0
    assert wrong(lfseg.estimate_view_disparity(ideal(views)), scene.disparity[2, 2]) > 0.3
    assert wrong(lfseg.estimate_view_disparity(ideal(views, weights=weights)), scene.disparity[2, 2]) < 0.04


@pytest.mark.parametrize(("grid", "extent", "threshold"), [((5, 5), 20, 0.5), ((3, 3), 55, 1.5)])
@pytest.mark.parametrize("seed", [4, 7])
def test_wide_baselines(grid, extent, threshold, seed):
    scene = render_scene(seed, grid, (320, 320), objects=4, kind="flat", disparity=(-extent, extent))
    truth = scene.disparity[scene.field.centre]
    assert wrong(lfseg.estimate_view_disparity(scene.field), truth, threshold) < 0.03


@pytest.mark.parametrize(("box", "near"), [(np.s_[100:110, 90:100], 6), (np.s_[40:200, 90:93], 3)])
def test_a_small_near_object_is_in_the_range(box, near):
    field, mask = card(grain(0, 256), grain(1, 256), box, -1, near)
    low, high = find_range(field)
    assert -1.5 < low < -1 and near < high < near + 0.5
    assert np.median(lfseg.estimate_view_disparity(field)[mask]) == pytest.approx(near, abs=0.07)


def test_a_periodic_texture_does_not_widen_the_range():
    stripes = 40 * np.sin(2 * np.pi * np.indices((256, 256)).sum(axis=0) / 8)
    low, high = find_range(
        card(grain(0, 256) / 10 + 100 + stripes, grain(1, 256), np.s_[80:160, 80:160], -1, 2)[0]
    )
    assert -2 < low < -1 and 2 < high < 3


def test_blank_areas_lie_at_their_outlines():
    field, mask = card(grain(0, 96), np.full((96, 96), 250), np.s_[30:66, 30:66], -1, 2)
    assert wrong(lfseg.estimate_view_disparity(field), np.where(mask, 2, -1)) < 0.03
    field, mask = card(np.full((96, 96), 250), grain(0, 96), np.s_[30:66, 30:66], -1, 2)
    disparity = lfseg.estimate_view_disparity(field)
    assert np.ptp(disparity[:25]) < 1e-6 and disparity[0, 0] < 2.05


def test_a_blank_backdrop_is_the_same_through_a_hole():
    ring = np.zeros((96, 96), bool)
    ring[20:76, 20:76], ring[36:60, 36:60] = True, False
    disparity = lfseg.estimate_view_disparity(card(np.full((96, 96), 250), grain(0, 96), ring, -1, 2)[0])
    assert np.abs(disparity[42:54, 42:54] - disparity[0, 0]).max() < 1e-5


@pytest.mark.parametrize("paint", [(40, 40, 40), (150, 110, 134)], ids=["dark", "of one brightness"])
def test_a_faint_backdrop_is_seen_through_a_mesh(paint):
    y, x = np.indices((126, 126))
    mesh = (((x + y) % 14 < 4) | ((x - y) % 14 < 4)) & (x < 90)
    backdrop, bars = (grain(seed, 126)[..., None] / 30 for seed in (0, 1))
    field, _ = card(backdrop + np.full(3, 125), bars + paint, mesh, -1, 1)
    assert wrong(lfseg.estimate_view_disparity(field), np.where(mesh, 1, -1), 0.3) < 0.05


def test_a_highlight_lies_almost_all_on_its_surface():
    scene = lfseg.samples.sample()
    ball = np.s_[368:405, 220:255]
    assert wrong(lfseg.estimate_view_disparity(scene.field)[ball], scene.disparity[4, 4][ball], 0.3) < 0.03


def sheet(paint, disparity, side, noise):
    """Views of one surface, with noise that is correlated between pixels."""
    (y, x), rng = np.indices(paint.shape), np.random.default_rng(5)
    steps = np.subtract(list(np.ndindex(side, side)), side // 2)
    views = [
        ndimage.map_coordinates(paint, [y + disparity * v, x + disparity * u], mode="reflect")
        for v, u in steps
    ]
    speckle = ndimage.gaussian_filter(rng.normal(size=np.shape(views)), 0.6, axes=(1, 2))
    return ideal(
        np.uint8(np.clip(views + noise * speckle / speckle.std() + 0.5, 0, 255)).reshape(side, side, *y.shape)
    )


def test_a_faint_slope_is_found_in_noise():
    slope = np.tile(np.linspace(0.1, 0.8, 128)[:, None], 128)
    paint = ndimage.gaussian_filter(grain(2, 128), 1.7)
    field = sheet(128 + 3 * (paint - 128) / paint.std(), slope, 7, 4)
    assert wrong(lfseg.estimate_view_disparity(field), slope) < 0.02


def test_a_short_baseline_gives_a_slope_to_a_fiftieth_of_a_pixel():
    slope = np.tile(np.linspace(-0.5, 0.5, 96), (96, 1))
    assert wrong(lfseg.estimate_view_disparity(sheet(grain(3, 96), slope, 3, 1)), slope, 0.02) < 0.05


def test_a_blank_patch_continues_its_surface_and_is_doubted():
    slope, paint, patch = np.tile(np.linspace(-1, 1, 128), (128, 1)), grain(4, 128), np.s_[40:90, 40:90]
    paint[patch] = 128
    disparity, confidence, _ = match_view(sheet(paint, slope, 5, 2), (2, 2))
    assert wrong(disparity[patch], slope[patch]) < 0.02 and wrong(disparity, slope, 0.4) == 0
    assert confidence[55:75, 55:75].mean() < 0.8 < 0.95 < confidence[10:30, 10:30].mean()


def test_a_thin_camouflaged_rod_is_found():
    y, x = np.indices((256, 256))
    rod = (np.abs(x - 80 - y / 4) < 1.5) & (np.abs(y - 128) < 90)
    field, _ = card(grain(0, 256), grain(1, 256), rod | (np.hypot(y - 200, x - 220) < 15), -1, 1)
    found = rod & (np.abs(lfseg.estimate_view_disparity(field) - 1) < 0.15)
    assert found.any(axis=1).sum() > 0.9 * rod.any(axis=1).sum()


def test_a_black_object_stays_on_its_desk_in_fixed_noise():
    disc, rng = np.hypot(*(np.indices((128, 128)) - 64)) < 40, np.random.default_rng(0)
    desk, black, alpha = (
        sheet(paint, disparity, 7, 0).views[..., 0] / np.float32(scale)
        for paint, disparity, scale in (
            (grain(0, 128), 0.5, 1),
            (grain(1, 128), 0.8, 4),
            (255.0 * disc, 0.8, 255),
        )
    )
    noise = ndimage.gaussian_filter(
        rng.normal(0, 12, desk.shape) + rng.normal(0, 8, disc.shape), 0.6, axes=(2, 3)
    )
    views = alpha * (32 + (black - 32) / 8) + (1 - alpha) * desk + noise
    assert (lfseg.estimate_view_disparity(ideal(np.uint8(views.clip(0, 255))))[disc] < 0.3).mean() < 0.02


def test_things_on_a_clear_background_keep_their_depth(scene):
    labels, truth = np.asarray(scene.labels), scene.disparity[2, 2]
    things = labels > labels.min()
    found = lfseg.estimate_view_disparity(ideal(scene.views * things[..., None], weights=np.uint8(things)))
    assert wrong(found[things[2, 2]], truth[things[2, 2]]) < 0.1
    assert np.quantile(found[~things[2, 2]], 0.95) < np.quantile(truth[things[2, 2]], 0.05)


def test_a_lone_view_has_outlines_but_no_depth(scene):
    disparity, confidence, outlines = match_view(lfseg.LightField(scene.views[2:3, 2:3]), (0, 0))
    edges = np.diff(scene.labels[2, 2], axis=0) != 0
    assert not disparity.any() and not confidence.any()
    assert outlines[0, :-1][edges].mean() > 5 * outlines[0, :-1][~edges].mean()


@pytest.mark.parametrize("extent", [2, 60], ids=["at full size", "at half size"])
def test_outlines_lie_between_objects(extent):
    scene = render_scene(4, (3, 3), (256, 256), objects=4, kind="flat", disparity=(-extent, extent))
    for axis, found in enumerate(match_view(scene.field, (1, 1)).outlines):
        edges = np.diff(scene.labels[1, 1], axis=axis, append=scene.labels[1, 1].take([-1], axis)) != 0
        assert found[edges].mean() > 0.3 > 30 * found[~ndimage.binary_dilation(edges, iterations=3)].mean()


def test_a_given_range_bounds_the_result(scene):
    disparity = lfseg.estimate_view_disparity(scene.field, disparity_range=(-1, 3))
    inside = scene.disparity[2, 2] > -1
    assert disparity.min() >= -1 and wrong(disparity[inside], scene.disparity[2, 2][inside]) < 0.05
    assert np.isfinite(lfseg.estimate_view_disparity(scene.field, disparity_range=(0, 1e-30))).all()


@pytest.mark.parametrize(
    "bad", [(2, 1), (1, 1), (0, np.nan), (-np.inf, 0), (0, 1e6), 3, (1, 2, 3), "ab", [[0], [1]]]
)
def test_a_bad_range_is_named(scene, bad):
    with pytest.raises(lfseg.InputError, match="disparity range"):
        lfseg.estimate_view_disparity(scene.field, disparity_range=bad)


def test_a_bad_cue_is_named(scene):
    with pytest.raises(lfseg.InputError, match="correspondence"):
        lfseg.estimate_view_disparity(scene.field, cue="focus")


def test_progress_rises_to_one_and_can_cancel(scene):
    fractions = []
    lfseg.estimate_view_disparity(scene.field, progress=lambda stage, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions) and fractions[-1] == 1

    def cancel(stage, fraction):
        if fraction > 0.4:
            raise lfseg.Cancelled

    with pytest.raises(lfseg.Cancelled):
        lfseg.estimate_view_disparity(scene.field, progress=cancel)


@pytest.mark.parametrize(
    ("name", "bad", "squared"),
    [("cotton", 0.006, 0.0068), ("pens", 0.03, 0.0303), ("antinous", 0.022, 0.148)],
)
def test_hci_scenes(data, name, bad, squared):
    field = lfseg.read(data / "hci2016" / name)
    disparity = lfseg.estimate_view_disparity(field)
    assert bad_pixels(disparity, field.true_disparity, border=15) < bad
    assert mean_squared_error(disparity, field.true_disparity, border=15) < squared


def test_a_noisy_desk_is_a_plane(data):
    desk = lfseg.estimate_view_disparity(lfseg.read(data / "plenopticam/desk_crop"))[240:315, 100:300].ravel()
    basis = np.column_stack([np.ones_like(desk), *np.indices((75, 200)).reshape(2, -1)])
    assert desk.min() > 0.1 and wrong(desk, basis @ np.linalg.lstsq(basis, desk)[0]) < 0.01


def test_the_range_holds_both_surfaces_in_harsh_grain():
    back, front = np.random.default_rng(0).integers(0, 256, (2, 64, 80, 3), np.uint8)
    cameras, near = Cameras.ideal((5, 5)), np.indices((64, 80))[0] < 40
    views = np.empty((5, 5, 64, 80, 3), np.uint8)
    for at in np.ndindex(5, 5):
        step = cameras.positions[at].astype(int)
        cover, picture = (np.roll(each, -2 * step, (0, 1)) for each in (near, front))
        views[at] = np.where(cover[..., None], picture, np.roll(back, step, (0, 1)))
    assert find_range(lfseg.LightField(views, cameras=cameras)) == pytest.approx((-1, 2), abs=0.3)


def test_sparing_memory_on_large_views_changes_nothing(scene, monkeypatch):
    expected = match_view(scene.field, scene.field.centre)
    monkeypatch.setattr("lfseg.depth.network._MOST_COSTS", 0)
    monkeypatch.setattr("lfseg.depth.matching._REBUILT_FROM", 0)
    for found, same in zip(match_view(scene.field, scene.field.centre), expected, strict=True):
        np.testing.assert_array_equal(found, same)
