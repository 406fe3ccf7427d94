import os
import subprocess
import sys

import numpy as np
import pytest

import lfseg
from lfseg import LightField
from lfseg.core.errors import InputError
from lfseg.geometry import Cameras
from lfseg.samples import render_scene

IDEAL = Cameras.ideal((5, 5))


def is_ideal(views):
    field = LightField(views)
    return all(map(np.array_equal, field.cameras, Cameras.ideal(field.grid)))


def rendered(**options):
    return render_scene(3, **{"grid": (5, 5), "size": (112, 128), "objects": 6} | options).views


def jitter(seed, spread):
    values = np.random.default_rng(seed).normal(0, spread, (5, 5, 2))
    return values - values[2, 2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gloss": 1.0, "noise": 8.0},
        {"objects": 0, "kind": "flat"},
        {"disparity": (0, 0)},
        {"disparity": (-12, 12)},
        {"grid": (2, 2)},
        {"grid": (1, 7)},
        {"grid": (6, 1)},
        {"grid": (4, 6), "size": (32, 32)},
        {"grid": (1, 1)},
    ],
    ids=str,
)
def test_an_ideal_grid_stays_exactly_ideal(options):
    assert is_ideal(rendered(**options))


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (12, 13), (13, 14), (17, 19), (64, 64)])
def test_blank_and_unrelated_views_of_any_size_keep_the_ideal_grid(size):
    for level in (0, 128, 255):
        assert is_ideal(np.full((3, 3, *size, 3), level, np.uint8))
    cameras = LightField(np.random.default_rng(0).integers(0, 256, (3, 3, *size, 3), np.uint8)).cameras
    np.testing.assert_array_equal(cameras.positions, Cameras.ideal((3, 3)).positions)
    assert not cameras.offsets.any()


@pytest.mark.parametrize("height", [13, 14, 15, 16])
def test_views_that_are_thin_strips(height):
    strip = np.random.default_rng(0).integers(0, 256, (height, 900, 3), np.uint8)
    assert is_ideal(np.stack([np.roll(strip, shift, 1) for shift in (1, 0, -1)])[None])


def test_unequal_steps_change_only_the_row_step():
    cameras = LightField(rendered(positions=IDEAL.positions * (0.39, 1))).cameras
    np.testing.assert_allclose(cameras.positions, IDEAL.positions * (0.39, 1), atol=0.01)
    assert not cameras.offsets.any()


def test_uneven_spacing_is_found():
    positions = IDEAL.positions + jitter(0, 0.15)
    found = LightField(rendered(positions=positions)).positions
    scale = np.vdot(found, positions) / np.vdot(found, found)
    assert scale == pytest.approx(1, abs=0.06)
    np.testing.assert_allclose(found * scale, positions, atol=0.03)


@pytest.mark.parametrize(("spread", "objects"), [(0.4, 6), (4, 6), (1, 0)])
def test_drift_changes_only_the_offsets(spread, objects):
    offsets = jitter(1, spread)
    # A part that grows with the position is only a change of focus.
    offsets -= IDEAL.positions * np.vdot(offsets, IDEAL.positions) / np.vdot(IDEAL.positions, IDEAL.positions)
    cameras = LightField(rendered(offsets=offsets, objects=objects, kind="flat")).cameras
    np.testing.assert_allclose(cameras.positions, IDEAL.positions, atol=1e-6)
    np.testing.assert_allclose(cameras.offsets, offsets, atol=0.1)


def test_offsets_of_large_views_are_in_their_own_pixels():
    plane = rendered(grid=(1, 1), size=(256, 256))[0, 0].repeat(4, 0).repeat(4, 1)
    views = np.stack([np.roll(plane, shift, 0) for shift in (6, 0, -4)])[None]
    np.testing.assert_allclose(LightField(views).offsets[0], [(6, 0), (0, 0), (-4, 0)], atol=0.1)


@pytest.mark.parametrize("turn", [lambda a: a[::-1], lambda a: a[:, ::-1], lambda a: a.swapaxes(0, 1)])
def test_an_array_in_another_order_gets_its_true_positions(turn):
    np.testing.assert_allclose(LightField(turn(rendered())).positions, turn(IDEAL.positions), atol=0.03)


def test_gains_undo_vignetting_and_colour_casts(scene):
    dimming = (1 - 0.05 * np.square(IDEAL.positions).sum(2, keepdims=True)) ** np.array([1, 0.8, 1.2])
    cameras = LightField((scene.views * dimming[:, :, None, None]).round().astype(np.uint8)).cameras
    np.testing.assert_allclose(cameras.gains * dimming, 1, atol=0.02)
    np.testing.assert_array_equal(cameras.positions, IDEAL.positions)
    assert cameras.usable.all()


def test_one_dim_view_among_many_is_noticed():
    views = rendered(grid=(9, 9), size=(64, 64))
    views[2, 3] //= 2
    np.testing.assert_allclose(LightField(views).cameras.gains[2, 3], 2, atol=0.08)


@pytest.mark.parametrize("view", [(1, 2), (3, 6), (6, 4), (7, 1)])
@pytest.mark.parametrize("shift", [(0.5, 0), (-3, 6)])
def test_one_shifted_view_among_many_is_found(view, shift):
    offsets = np.zeros((9, 9, 2))
    offsets[view] = shift
    cameras = LightField(rendered(grid=(9, 9), size=(80, 96), offsets=offsets, kind="flat")).cameras
    np.testing.assert_allclose(cameras.offsets, offsets, atol=0.25)


def test_gains_need_no_texture():
    views = np.full((3, 3, 40, 40), 200, np.uint8)
    views[0] = 100
    np.testing.assert_allclose(LightField(views).cameras.gains[:, 0, 0], (2, 1, 1), atol=0.01)


def test_black_and_blown_out_views_are_unusable(scene):
    views, usable = scene.views // 2, np.ones((5, 5), bool)
    views[0, 0], views[1, 2], views[4, 4] = 0, 3, 255
    usable[0, 0] = usable[1, 2] = usable[4, 4] = False
    assert all(map(np.array_equal, LightField(views).cameras, IDEAL._replace(usable=usable)))


def test_given_cameras_are_kept_and_centred(scene):
    positions = IDEAL.positions * (0.5, 2)
    field = LightField(scene.views, positions=positions + np.array([7, -3]))
    np.testing.assert_array_equal(field.positions, positions)
    assert not field.offsets.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positions": np.zeros((25, 2))}, r"positions must have shape \(5, 5, 2\)"),
        ({"offsets": np.full((5, 5, 2), np.nan)}, "offsets hold NaN"),
        ({"positions": np.ones((5, 5, 2))}, "all the same"),
        ({"offsets": "none"}, "array of numbers"),
    ],
)
def test_bad_cameras_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Cameras.given((5, 5), **options)


@pytest.mark.parametrize("name", ["hci2016/antinous", "lytro_views/general_11", "linear_1xN/mansion/images"])
def test_regular_captures_stay_ideal(data, name):
    assert is_ideal(lfseg.read(data / name).views)


def test_the_slightly_longer_row_step_of_dice(data):
    views = lfseg.read(data / "mit_synthetic/Dice", grid=(5, 5), order="flip-rows")
    assert views.positions[0, 0, 0] == pytest.approx(-2.04, abs=0.02)


def test_the_row_step_of_t_rex(data):
    positions = lfseg.read(data / "mit_synthetic/t_rex").positions
    assert positions[3, 2, 0] / positions[2, 3, 1] == pytest.approx(0.39, abs=0.01)


@pytest.mark.parametrize("cell", [4, 5, 7])
def test_repeating_texture_does_not_feign_a_fault(cell):
    y, x = np.indices((96, 96))
    views = np.empty((3, 4, 96, 96), np.uint8)
    for row, col in np.ndindex(3, 4):
        wall, card = ((y + d * row, x + d * col) for d in (-3, 4))
        on_card = (np.abs(card[0] - 50) < 18) & (np.abs(card[1] - 45) < 22)
        wall, card = ((v // size + u // size) % 2 for (v, u), size in ((wall, cell), (card, cell + 2)))
        views[row, col] = np.where(on_card, 150 + 60 * card, 40 + 70 * wall)
    assert is_ideal(views)


def test_cameras_have_the_same_bits_without_this_processors_instructions(tmp_path):
    views = rendered(positions=IDEAL.positions + jitter(0, 0.15), offsets=jitter(1, 2))
    np.save(tmp_path / "views.npy", views)
    script = (
        "import lfseg, numpy as n; n.save('found', lfseg.LightField(n.load('views.npy')).cameras.poses())"
    )
    extras = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    plain = {"NPY_DISABLE_CPU_FEATURES": " ".join(extras), "OPENBLAS_CORETYPE": "Nehalem"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plain, check=True)
    assert LightField(views).offsets.any()
    np.testing.assert_array_equal(np.load(tmp_path / "found.npy"), LightField(views).cameras.poses())
