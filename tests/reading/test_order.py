import itertools
import math

import dask.array as da
import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

import lfseg
from lfseg import LightField
from lfseg.core.errors import FormatError, InputError
from lfseg.reading.inference.order import infer_grid, infer_order
from lfseg.samples import render_scene
from lfseg.source import ViewOrder

ORDERS = [ViewOrder(*steps) for steps in itertools.product((False, True), repeat=5) if not all(steps[:2])]


def rendered(grid, seed=2):
    reach = 5 / max(max(grid) // 2, 1)
    return render_scene(seed, grid, (96, 128), objects=6, disparity=(-reach, reach)).views


def in_a_row(views):
    return LightField(views.reshape(1, -1, *views.shape[2:]))


@pytest.mark.parametrize("order", ORDERS, ids=str)
def test_an_order_undoes_itself_and_survives_as_text(order):
    stored = np.arange(24).reshape(3, 4, 2)
    np.testing.assert_array_equal(order.apply(stored)[..., 0], 2 * order.sources((3, 4)))
    for array in (stored, da.from_array(stored)):
        np.testing.assert_array_equal(order.undo(order.apply(array)), stored)
    assert ViewOrder.parse(str(order)) == order


def test_an_order_in_words_and_numbers():
    order = ViewOrder.parse("Transpose, snake_rows")
    assert order.sources((2, 3)).tolist() == [[0, 5], [1, 4], [2, 3]]
    assert order.describe() == "every other row reversed (snake order), then rows and columns swapped"
    with pytest.raises(InputError, match="flip-rows"):
        ViewOrder.parse("upside-down")


@pytest.mark.parametrize("grid", [(2, 2), (3, 4), (5, 5), (1, 7)])
def test_every_order_is_undone(grid):
    views = rendered(grid)
    for order in ORDERS:
        stored = order.undo(views)
        assert np.array_equal(infer_order(LightField(stored)).order.apply(stored), views), order


@pytest.mark.parametrize("grid", [(3, 4), (4, 3), (1, 12), (12, 1), (2, 6), (5, 5), (1, 25)])
def test_the_grid_of_a_running_index(grid):
    views = rendered(grid)
    assert infer_grid(in_a_row(views))[:3] == (grid, ViewOrder(), None)
    stored = ViewOrder(snake_rows=True, flip_rows=True).undo(views)
    found = infer_grid(in_a_row(stored))
    assert np.array_equal(found.order.apply(stored.reshape(*found.grid, *views.shape[2:])), views)


@pytest.mark.parametrize("grid", [(3, 3), (3, 5), (1, 5)])
def test_near_and_far_show_at_little_parallax(grid):
    views = render_scene(1, grid, (96, 96), objects=6, kind="flat", disparity=(-0.7, 0.7)).views
    assert infer_order(LightField(views))[:3] == (grid, ViewOrder(), None)
    turned = views[::-1, ::-1]
    np.testing.assert_array_equal(infer_order(LightField(turned)).order.apply(turned), views)


def saved(folder, pictures):
    for k, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"IMG_{k + 1:04}.png")
    return folder


@pytest.mark.parametrize("count", [2, 5, 6])
def test_unrelated_photos_are_refused_unless_told_otherwise(tmp_path, count):
    names = ["astronaut", "cat", "coffee", "rocket", "camera", "coins"][:count]
    photos = (
        Image.fromarray(getattr(skimage.data, name)()).convert("RGB").resize((160, 120)) for name in names
    )
    saved(tmp_path, map(np.asarray, photos))
    with pytest.raises(FormatError, match=r"unrelated photos.*--grid"):
        lfseg.read(tmp_path)
    assert lfseg.read(tmp_path, grid=(1, count)).grid == (1, count)
    assert math.prod(lfseg.read(tmp_path, order="as-stored").grid) == count


@pytest.mark.parametrize("noise", [0, 3, 60])
@pytest.mark.parametrize("contrast", [0, 1])
def test_blank_and_noisy_views_are_not_unrelated(tmp_path, noise, contrast):
    views = 128 + contrast * (rendered((2, 2))[[0, 0, 1, 1], [0, 1, 0, 1]] - 128.0)
    views += np.random.default_rng(0).normal(0, noise, views.shape)
    assert lfseg.read(saved(tmp_path, views.clip(0, 255).astype(np.uint8))).grid == (2, 2)


def test_a_single_plane_leaves_near_and_far_in_doubt():
    views = render_scene(0, (3, 3), (64, 64), objects=0, kind="flat").views
    _, order, doubt, _ = infer_order(LightField(views))
    assert not any(order)
    assert "--order flip-rows,flip-cols" in str(doubt)


@pytest.mark.parametrize("seed", range(6))
def test_views_without_parallax_are_kept_and_the_choice_is_named(seed):
    views = render_scene(seed, (2, 2 + seed % 2), (64, 64), disparity=(0, 0), noise=4.0, gloss=0).views
    assert not any(infer_order(LightField(views)).order)
    found = infer_grid(in_a_row(views))
    assert not any(found.order)
    assert found.doubt.option == "grid"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mit_synthetic/Dice", "flip-rows"),
        ("mit_synthetic/t_rex", "as-stored"),
        ("camera_array/Dolls", "as-stored"),
        ("stanford_gantry/LegoKnights_17x17_jpg", "flip-rows,flip-cols"),
    ],
)
def test_real_orders(data, name, text):
    assert str(infer_order(lfseg.read(data / name, order="as-stored")).order) == text


@pytest.mark.parametrize(
    "name",
    ["lytro_views/general_11", "plenopticam/desk_crop", "single_image/IMG_0001_stuv", "linear_1xN/Banana"],
)
def test_real_captures_are_not_in_doubt_and_reversed_ones_never_pass(data, name):
    field = lfseg.read(data / name)
    assert not field.metadata["doubt"]
    assert "flip" not in field.metadata["order"]
    found = infer_order(LightField(field.views[::-1, ::-1]))
    assert found.doubt or found.order.flip_cols


def test_a_floor_alone_turns_a_hand_held_row_but_no_stored_grid():
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 150, (160, 200)), 1.5)
    y, x = np.indices(grain.shape)
    row = [
        ndimage.map_coordinates(grain, [y, x + step * (y / 80 - 1)], mode="mirror") for step in range(-2, 3)
    ]
    views = np.clip([row], 0, 255).astype(np.uint8)
    assert not any(infer_order(LightField(views), either_way=True).order)
    _, order, doubt, _ = infer_order(LightField(views[:, ::-1]))
    assert doubt
    assert not any(order)
    assert infer_order(LightField(views[:, ::-1]), either_way=True).order.flip_cols
