import io

import imagecodecs
import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

from lfseg import FormatError, InputError, read
from lfseg.reading.inference.layout import infer_layout
from lfseg.reading.inference.periods import lenslet_start, sample_lines, whole_pitch
from lfseg.samples import render_scene


def rendered(grid, size=(48, 64)):
    return render_scene(4, grid, size, objects=5, disparity=(-0.8, 0.8)).views


def joined(views, kind):
    rows, cols, height, width = views.shape[:4]
    axes = (2, 0, 3, 1, 4) if kind == "lenslet" else (0, 2, 1, 3, 4)
    return views.transpose(axes).reshape(rows * height, cols * width, -1)


@pytest.mark.parametrize("kind", ["lenslet", "mosaic"])
@pytest.mark.parametrize("grid", [(2, 2), (3, 4), (5, 5), (8, 8), (1, 6)])
def test_the_layout_and_grid_are_found(kind, grid):
    views = rendered(grid)
    layout = infer_layout(joined(views, kind))
    assert layout[:2] == (kind, grid)
    np.testing.assert_array_equal(layout.split(joined(views, kind)), views)


@pytest.mark.parametrize("kind", ["lenslet", "mosaic"])
def test_either_option_is_enough_in_any_dtype(scene, kind):
    image = joined(scene.views, kind)
    assert infer_layout(image[..., 1] * np.uint16(257), kind)[:2] == (kind, (5, 5))
    assert infer_layout(image / 255, grid=(5, 5))[:2] == (kind, (5, 5))


def noise_cards(grid, disparities):
    """Cards of white noise before a wall of it, at whole disparities."""
    rng = np.random.default_rng(0)
    views = np.empty((*grid, 64, 96, 3), np.uint8)
    for k, disparity in enumerate(disparities):
        texture = rng.integers(0, 256, (64, 96, 3), np.uint8)
        mask = np.full((64, 96), k == 0)
        mask[12 * k : 12 * k + 26, 25 * k - 10 : 25 * k + 18] = True
        for view in np.ndindex(grid):
            shift = disparity * (np.floor_divide(grid, 2) - view)
            seen = np.roll(mask, shift, (0, 1))
            views[view][seen] = np.roll(texture, shift, (0, 1))[seen]
    return views


@pytest.mark.parametrize("kind", ["lenslet", "mosaic"])
@pytest.mark.parametrize("disparities", [(0, 1, 2), (-1, 1, 2)], ids=str)
@pytest.mark.parametrize("grid", [(3, 3), (3, 5), (4, 4), (9, 9)], ids=str)
def test_cards_of_white_noise_in_either_order(kind, grid, disparities):
    views = noise_cards(grid, disparities)
    assert infer_layout(joined(views, kind))[:2] == (kind, grid)
    assert infer_layout(joined(views[::-1].swapaxes(0, 1), kind))[:2] == (kind, grid[::-1])


@pytest.mark.parametrize("pitch", [3, 4, 9])
def test_seams_show_a_whole_pitch(pitch):
    image = joined(rendered((pitch, pitch)), "lenslet")
    assert [whole_pitch(sample_lines(image, axis)) for axis in (0, 1)] == [pitch, pitch]


def test_layouts_that_fit_alike_are_both_named():
    # Four views as lenslets, and that image four times, each a step on, as a mosaic.
    wide = noise_cards((3, 3), (0, 2))
    tiles = np.array([[joined(wide[r : r + 2, c : c + 2], "lenslet") for c in (0, 1)] for r in (0, 1)])
    with pytest.raises(FormatError, match=r"more than one layout.*--layout \w+ --grid 2x2\) or .*--layout"):
        infer_layout(joined(tiles, "mosaic"))


@pytest.mark.parametrize("pitch", [14, 15])
def test_lenslets_with_black_corners(pitch):
    radius = np.hypot(*(np.indices((pitch, pitch)) - (pitch - 1) / 2))
    aperture = np.clip((pitch / 2 - radius) / 2, 0, 1)[:, :, None, None, None]
    views = (rendered((pitch, pitch), (36, 42)) * aperture * 257).astype(np.uint16)
    assert infer_layout(joined(views, "lenslet"))[:2] == ("lenslet", (pitch, pitch))


def test_a_quilt_whose_tiles_do_not_fill_it():
    views = rendered((1, 12))
    image = np.pad(joined(views.reshape(3, 4, 48, 64, 3)[::-1], "mosaic"), ((2, 0), (0, 1), (0, 0)))
    layout = infer_layout(image)
    assert layout[:2] == ("quilt", (3, 4))
    np.testing.assert_array_equal(layout.split(image), views)


@pytest.mark.parametrize("name", ["astronaut", "brick", "page", "text"])
def test_photos_are_refused_even_if_blocky_or_enlarged(name):
    photo, compressed = getattr(skimage.data, name)(), io.BytesIO()
    Image.fromarray(photo).save(compressed, "JPEG", quality=15)
    for image in (photo, np.asarray(Image.open(compressed)), photo[:200, :200].repeat(3, 0).repeat(3, 1)):
        with pytest.raises(FormatError, match=r"ordinary photo.*--layout"):
            infer_layout(image)


@pytest.mark.parametrize("pitch", [9.3, 12, 17.7])
def test_photos_with_a_mesh_or_dots_are_refused(pitch):
    photo = skimage.data.astronaut()
    y, x = np.indices(photo.shape[:2]) / pitch
    dots = np.clip((0.4 - np.hypot(y - np.rint(y), x - np.rint(x))) * pitch + 0.5, 0, 1)[..., None]
    for image in (photo * (0.3 + 0.7 * dots), 0.4 * photo + 150 * dots):
        with pytest.raises(FormatError, match="ordinary photo"):
            infer_layout(np.uint8(image))


def test_a_photo_under_a_colour_filter_is_refused():
    y, x = np.indices((512, 512))
    with pytest.raises(FormatError, match="ordinary photo"):
        infer_layout(skimage.data.astronaut()[y, x, y % 2 + x % 2, None])


def test_two_by_two_lenslets_start_at_the_corner():
    image = np.cumsum(np.tile([1.0, 9.0], (40, 30)) * np.random.default_rng(0).normal(size=(40, 60)), 1)
    assert lenslet_start(image, 2) == 0


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (40, 40), (600, 600)])
def test_blank_and_random_images_are_refused(size):
    for image in (np.zeros(size, np.uint8), np.random.default_rng(0).random(size)):
        with pytest.raises(FormatError, match="ordinary photo"):
            infer_layout(image)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"layout": "tiles"}, "one of"), ({"grid": (0, 3)}, "at least 1"), ({"grid": (61, 3)}, "fit")],
)
def test_bad_options_are_refused(tmp_path, options, cause):
    np.save(tmp_path / "a.npy", np.zeros((60, 60)))
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy", **options)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("single_image/IMG_0001_stuv/IMG_0001_adownsampled_stuv.png", ("lenslet", (5, 5))),
        ("single_image/IMG_0001_uvst/IMG_0001_adownsampled_uvst.png", ("mosaic", (5, 5))),
        ("microscopy/GUVExperim1/LightfieldRectified.png", ("lenslet", (16, 16))),
        ("quilt/kirurobo/example02.png", ("quilt", (8, 4))),
    ],
)
def test_real_images(data, name, layout):
    assert infer_layout(imagecodecs.imread(data / name))[:2] == layout


def refusal(image):
    with pytest.raises(FormatError) as caught:
        infer_layout(image)
    return caught.value


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("pitch", [8, 10, 13.4])
def test_the_noise_of_tracks_on_unevenly_lit_paper_is_no_parallax(pitch, dtype):
    rng, (y, x) = np.random.default_rng(0), np.indices((320, 400))
    paper = ndimage.gaussian_filter(240.0 - 200 * ((y % pitch < 1) | (x % pitch < 1)), 0.8)
    paper *= 0.5 + 0.4 * ndimage.zoom(rng.random((4, 5)), 80)
    assert "ordinary photo" in str(refusal(dtype(paper + rng.normal(0, 2, y.shape))))


@pytest.mark.parametrize(("pitch", "dtype"), [(16, np.uint8), (20.4, np.uint8), (16, np.uint16)])
def test_a_grey_photo_of_squared_paper_is_refused_and_lenslets_are_offered(pitch, dtype):
    y, x = np.indices((320, 400))
    paper = ndimage.gaussian_filter(240.0 - 90 * ((y % pitch < 1) | (x % pitch < 1)), 0.8) * (0.6 + x / 1000)
    reading, *_ = refusal(dtype(paper + np.random.default_rng(0).normal(0, 2, y.shape))).readings
    assert dict(reading.options) == {"layout": "lenslet", "grid": f"{pitch:.0f}x{pitch:.0f}"}


@pytest.mark.parametrize(("side", "degrees"), [(16, 0), (24, 2)])
def test_a_photo_of_a_chequerboard_is_no_mosaic(side, degrees):
    board = np.indices((480, 600)) // side
    board = ndimage.rotate(40.0 + 200 * (board.sum(0) % 2), degrees, reshape=False)[60:-60, 60:-60]
    noise = np.random.default_rng(0).normal(0, 2, board.shape)
    assert "photo" in str(refusal(np.uint8(ndimage.gaussian_filter(board, 0.8).clip(9, 245) + noise)))


@pytest.mark.parametrize(("side", "blur"), [(3, 0.8), (8, 0.8), (8, 0)])
def test_the_moire_of_a_fine_chequerboard_is_no_parallax(side, blur):
    board = ndimage.gaussian_filter(30.0 + 190 * ((np.indices((480, 480)) // side).sum(0) % 2), blur)
    assert "photo" in str(refusal(np.uint8(board + np.random.default_rng(0).normal(0, 3, board.shape))))


def test_chequered_cards_at_several_depths_are_a_light_field():
    views = np.repeat(np.uint8(60 + 90 * ((np.indices((96, 96)) // 7).sum(0) % 2))[None], 25, 0).reshape(
        5, 5, 96, 96
    )
    for row, col in np.ndindex(5, 5):
        views[row, col] = np.roll(views[row, col], (row, col), (0, 1))
        views[row, col, 30 - row : 80 - row, 25 - col : 75 - col] = 120 + 100 * (
            (np.indices((50, 50)) // 9).sum(0) % 2
        )
    assert infer_layout(views.transpose(2, 0, 3, 1).reshape(480, 480, 1))[:2] == ("lenslet", (5, 5))


def test_a_square_rig_in_one_strip_is_not_two_double_views():
    views = render_scene(8, (2, 2), (96, 128), objects=4, disparity=(1, 6)).views
    assert "1x4" in [
        dict(each.options)["grid"] for each in refusal(np.hstack(views.reshape(4, 96, 128, 3))).readings
    ]


def test_oblong_lenslets_are_refused_by_name():
    y, x = np.indices((512, 512))
    cells = np.minimum(np.cos(np.pi * y / 13.3) ** 2, 0.3) * np.minimum(np.cos(np.pi * x / 10.6) ** 2, 0.3)
    assert "13.3 by 10.6" in str(refusal(np.uint16(100 + 900 * cells * skimage.data.camera())))


def test_the_frame_of_a_fourier_microscope_is_refused_by_name():
    turns = np.radians(np.arange(0, 360, 60))
    positions = np.vstack([np.column_stack([np.sin(turns), np.cos(turns)]), (0, 0)])
    views = render_scene(5, (1, 7), (96, 96), objects=4, disparity=(-2, 2), positions=positions[None]).views
    image, disc = np.full((320, 330), 100.0), np.hypot(*(np.indices((96, 96)) - 47.5)) < 47
    for (y, x), view in zip(positions, views[0], strict=True):
        image[int(112 + 101 * y) :, int(117 + 101 * x) :][:96, :96] += 10 * view.mean(-1) * disc
    assert "Fourier" in str(refusal(np.random.default_rng(0).poisson(image).astype(np.uint16)))


def test_a_real_fourier_frame_is_refused(data):
    assert "Fourier" in str(refusal(imagecodecs.imread(data / "microscopy/fourier/7_x7.png")))
