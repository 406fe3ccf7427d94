import json
import pickle
import struct
import zlib

import h5py
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from PIL import Image

import lfseg
from lfseg import FormatError, InputError, LimitError
from lfseg.writing.encoders import write_pfm

CAMERA = """[intrinsics]
focal_length_mm = 100.0
sensor_size_mm = 32
[extrinsics]
num_cams_x = 5
num_cams_y = 5
baseline_mm = 50.0
focus_distance_m = 4
"""


def fill(folder, views, name="input_Cam{index:03}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, (row, col) in enumerate(np.ndindex(views.shape[:2])):
        Image.fromarray(views[row, col]).save(
            folder / name.format(index=index, row=row, col=col), compress_level=0
        )
    return folder


@pytest.fixture
def folder(tmp_path, scene):
    return fill(tmp_path / "scene", scene.views)


def test_what_lies_beside_the_views_is_left_alone(folder, scene):
    fill(folder, scene.views[..., 0], "depth_Cam{index:03}.png")
    fill(folder, scene.views[:, :, ::2, ::2], "small{index}.png")
    fill(folder, scene.views, "input_Cam{index:03}.jpg")
    fill(folder, 255 - scene.views, "input_Cam{index:03}_mask.png")
    fill(folder / "thumbnails", scene.views)
    for name in (
        "Thumbs.db",
        "._input_Cam000.png",
        ".DS_Store",
        "cache.pkl",
        "input_Cam003 (copy).png",
        "a.npy",
    ):
        (folder / name).write_bytes(b"junk")
    (folder / "input_Cam007.png").rename(folder / "INPUT_CAM7.PNG")
    np.testing.assert_array_equal(lfseg.read(folder).views, scene.views)


def test_views_one_level_down_are_found(tmp_path, scene):
    fill(tmp_path / "images", scene.views, "mask_{row}_{col}.png")
    fill(tmp_path / "depth", 255 - scene.views, "mask_{row}_{col}.png")
    fill(tmp_path / "__MACOSX", 255 - scene.views)
    np.testing.assert_array_equal(lfseg.read(tmp_path).views, scene.views)


def test_two_light_fields_ask_for_a_choice(tmp_path, scene):
    fill(tmp_path, scene.views, "left_{index}.png")
    fill(tmp_path, 255 - scene.views, "right_{index}.png")
    with pytest.raises(FormatError, match=r"left_0.png, right_0.png.*--key"):
        lfseg.read(tmp_path)
    np.testing.assert_array_equal(lfseg.read(tmp_path, key="Left").views, scene.views)


def test_views_that_an_optimiser_saved_in_other_modes_are_the_same(tmp_path, scene):
    views = scene.views // 64 * 64
    views[0, 1] = views[0, 1, ..., :1]
    fill(tmp_path, views, "{row}_{col}.png")
    Image.fromarray(views[0, 0]).quantize(256).save(tmp_path / "0_0.png")
    Image.fromarray(views[0, 1, ..., 0]).save(tmp_path / "0_1.png")
    Image.fromarray(views[0, 2]).convert("RGBA").save(tmp_path / "0_2.png")
    field = lfseg.read(tmp_path, order="as-stored")
    np.testing.assert_array_equal(field.views, views)
    assert field.weights is None


def test_a_jpeg_is_turned_as_viewers_show_it(tmp_path, scene):
    exif = Image.Exif()
    exif[0x0112] = 6
    for row, col in np.ndindex(2, 2):
        Image.fromarray(np.rot90(scene.views[row, col])).save(
            tmp_path / f"{row}_{col}.jpg", exif=exif, quality=95
        )
    assert np.abs(lfseg.read(tmp_path, order="as-stored").views - scene.views[:2, :2].astype(int)).mean() < 6


@pytest.mark.parametrize("mode", ["P", "CMYK"])
def test_a_tiff_whose_values_are_codes_gives_its_colours(tmp_path, scene, mode):
    pages = [Image.fromarray(view).convert(mode) for view in scene.views[2, :4]]
    shown = np.array([[page.convert("RGB") for page in pages]])
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    for index, page in enumerate(pages):
        page.save(tmp_path / f"{index}.tif")
    for path in tmp_path, tmp_path / "stack.tif":
        np.testing.assert_array_equal(lfseg.read(path, grid=(1, 4), order="as-stored").views, shown)


def as_text(path, view):
    path.write_text("P3\n# a comment\n128 96\n1023\n" + " ".join(map(str, view.ravel())) + "\n")


@pytest.mark.parametrize(
    ("suffix", "save", "values"),
    [
        (".tif", lambda path, view: tifffile.imwrite(path, ~view, photometric="miniswhite"), np.s_[..., 0]),
        (".ppm", as_text, np.s_[...]),
        (".npy", np.save, np.s_[...]),
    ],
)
def test_rarer_kinds_of_view_are_read(tmp_path, scene, suffix, save, values):
    views = scene.views[:2, :2][values] * np.uint16(4) if suffix == ".ppm" else scene.views[:2, :2][values]
    for row, col in np.ndindex(2, 2):
        save(tmp_path / f"{row}_{col}{suffix}", views[row, col])
    np.testing.assert_array_equal(lfseg.read(tmp_path, order="as-stored").views.squeeze(), views)


@pytest.mark.parametrize(("name", "stray"), [("{index}.png", "2067.png"), ("{row}_{col}.png", "5_5.png")])
def test_a_preview_that_is_named_like_a_view_is_left_alone(tmp_path, scene, name, stray):
    Image.new("RGB", (40, 30)).save(fill(tmp_path, scene.views, name) / stray)
    np.testing.assert_array_equal(lfseg.read(tmp_path).views, scene.views)


@pytest.mark.parametrize("axes", [(0, 3, 1, 2), (1, 2, 3, 0), (1, 2, 0)])
def test_a_stack_is_read_with_its_axes_as_pytorch_and_matlab_have_them(tmp_path, scene, axes):
    views = scene.views[1:4, 1:4, ..., : 3 if len(axes) == 4 else 1]
    np.save(tmp_path / "a.npy", views.reshape(9, *views.shape[2:]).squeeze().transpose(axes))
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.npy").views, views)


@pytest.mark.parametrize("grid", [(7, 7), (4, 16), (1, 49)])
def test_a_square_count_of_views_need_not_be_a_square_grid(tmp_path, grid):
    views = lfseg.samples.render_scene(2, grid=grid, size=(48, 64), objects=3, disparity=(-0.5, 0.5)).views
    np.save(tmp_path / "a.npy", views.reshape(-1, 48, 64, 3))
    assert lfseg.read(tmp_path / "a.npy").grid == grid


def test_a_saved_project_does_not_say_where_its_input_lay(folder, scene, tmp_path):
    np.save(folder / "gt_labels.npy", scene.labels)
    (folder / "gt_disparity.npy").write_bytes(b"junk")
    (folder / "parameters.cfg").write_text("junk")
    lfseg.Project(lfseg.read(folder)).save(tmp_path / "a.lfseg")
    texts = " ".join(file.read_text() for file in (tmp_path / "a.lfseg").rglob("*.json"))
    assert "gt_disparity.npy" in texts
    assert tmp_path.name not in texts


def test_true_labels_with_a_palette_are_its_indices(folder, scene):
    image = Image.fromarray(scene.labels[2, 2].astype(np.uint8)).convert("P")
    image.putpalette(bytes(range(255, 0, -1)))
    image.save(folder / "label.png")
    np.testing.assert_array_equal(lfseg.read(folder).true_labels, scene.labels[2, 2])


def test_the_fourth_channel_is_a_weight_and_follows_the_order(tmp_path, scene):
    weights = np.broadcast_to(np.arange(25, dtype=np.uint16).reshape(5, 5, 1, 1, 1), (5, 5, 96, 128, 1))
    stored = np.concatenate([scene.views.astype(np.uint16) * 257, weights], axis=4)
    scipy.io.savemat(tmp_path / "illum.mat", {"LF": stored[::-1]})
    field = lfseg.read(tmp_path / "illum.mat")
    np.testing.assert_array_equal(field.views, stored[..., :3])
    np.testing.assert_array_equal(field.weights, weights[..., 0])
    assert field.linear
    assert not lfseg.read(tmp_path / "illum.mat", linear=False).linear


@pytest.mark.parametrize("text", [CAMERA, "\ufeff" + CAMERA.upper().replace("\n", " \r\n  ")])
def test_the_benchmarks_truth_and_camera_are_read(folder, scene, text):
    (folder / "Parameters.cfg").write_bytes(text.encode())
    write_pfm(folder / "gt_disp_lowres.pfm", scene.disparity[2, 2])
    ids = scene.labels[2, 2].astype(np.uint16).repeat(10, 0).repeat(10, 1)
    (folder / "objectids_highres.png").write_bytes(imagecodecs.png_encode(ids))
    field = lfseg.read(folder)
    np.testing.assert_array_equal(field.true_disparity, scene.disparity[2, 2])
    np.testing.assert_array_equal(field.true_labels, scene.labels[2, 2])
    assert field.depth_scale == pytest.approx((20, 5))


def test_a_camera_that_cannot_be_read_is_named_and_stops_nothing(folder):
    (folder / "parameters.cfg").write_text(CAMERA.replace("50.0", "50,0"))
    field = lfseg.read(folder)
    assert (field.grid, field.depth_scale) == ((5, 5), None)
    assert "baseline_mm is '50,0'" in " ".join(field.metadata["notes"])


def test_names_that_are_time_stamps_are_taken_in_turn(tmp_path, scene):
    for view, stamp in zip(scene.views[2], (115957, 115959, 120002, 120003, 120011), strict=True):
        Image.fromarray(view).save(tmp_path / f"IMG_20270101_{stamp}.png")
    np.testing.assert_array_equal(lfseg.read(tmp_path).views, scene.views[2:3])


def test_truth_for_each_view_is_reordered_with_it(tmp_path, scene):
    fill(tmp_path, scene.views[::-1], "{row}_{col}.png")
    for row, col in np.ndindex(5, 5):
        np.save(tmp_path / f"{row}_{col}_label.npy", scene.labels[4 - row, col])
        Image.fromarray(scene.views[row, col]).save(tmp_path / f"{row}_{col}_label.png")
    (tmp_path / "2_2_disparity.npy").write_bytes(b"junk")
    field = lfseg.read(tmp_path)
    np.testing.assert_array_equal(field.true_labels, scene.labels)
    assert field.true_disparity is None
    assert any("2_2_disparity.npy" in note for note in field.metadata["notes"])


def test_the_2013_benchmark_gives_disparity_from_its_depth(tmp_path, scene):
    with h5py.File(tmp_path / "lf.h5", "w") as file:
        file["LF"], file["GT_DEPTH"] = scene.views[:, ::-1], 30 / (scene.disparity[:, ::-1] + 7)
        file.attrs.update(dH=[3.0], focalLength=[10.0], shift=[7.0])
    with h5py.File(tmp_path / "labels.h5", "w") as file:
        file["GT_LABELS"] = scene.labels[:, ::-1]
    field = lfseg.read(tmp_path)
    np.testing.assert_array_equal(field.views, scene.views)
    np.testing.assert_allclose(field.true_disparity, scene.disparity, atol=1e-5)
    np.testing.assert_array_equal(lfseg.io.read_labels(tmp_path / "labels.h5", field=field), scene.labels)


def test_truth_and_scale_follow_a_part(folder, scene):
    (folder / "parameters.cfg").write_text(CAMERA)
    np.save(folder / "gt_disparity.npy", scene.disparity)
    np.save(folder / "label.npy", scene.labels[2, 2])
    field = lfseg.read(folder, central=2, crop=(10, 20, 41, 60), shrink=2)
    part = scene.views[1:3, 1:3, 10:50, 20:80].reshape(2, 2, 20, 2, 30, 2, 3)
    np.testing.assert_array_equal(field.views, np.rint(part.mean(axis=(3, 5))))
    np.testing.assert_array_equal(field.true_disparity, scene.disparity[1:3, 1:3, 11:50:2, 21:80:2] / 2)
    np.testing.assert_array_equal(field.true_labels, scene.labels[2, 2, 11:50:2, 21:80:2])
    assert field.depth_scale == pytest.approx((10, 2.5))
    assert json.loads(json.dumps(field.metadata)) == field.metadata


def test_a_part_goes_back_to_the_order_of_the_input(tmp_path, scene):
    stored = scene.views.swapaxes(0, 1)[::-1]
    np.save(tmp_path / "a.npy", stored)
    field = lfseg.read(tmp_path / "a.npy", central=3)
    np.testing.assert_array_equal(field.views, scene.views[1:4, 1:4])
    np.testing.assert_array_equal(lfseg.io.in_input_order(field.views, field), stored[1:4, 1:4])


def test_what_is_given_is_not_inferred(folder, scene):
    np.testing.assert_array_equal(lfseg.read(folder, order="flip-cols").views, scene.views[:, ::-1])
    assert lfseg.read(folder, grid=(1, 25), order="as-stored").grid == (1, 25)


def test_zarr_stays_on_the_disk(tmp_path):
    zarr.create_array(
        tmp_path / "big.zarr",
        shape=(17, 17, 4096, 4096, 4),
        dtype="u2",
        chunks=(1, 1, 4096, 4096, 4),
        fill_value=999,
    )
    field = lfseg.read(tmp_path / "big.zarr", order="as-stored")
    assert field.views.shape == (17, 17, 4096, 4096, 3)
    assert field.weights.shape == field.shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"central": 7}, "no central 7x7"),
        ({"crop": (90, 0, 10, 10)}, "96x128"),
        ({"shrink": 0.5}, "whole number"),
        ({"grid": 5}, r"\(rows, cols\)"),
        ({"order": "upside-down"}, "flip-rows"),
    ],
)
def test_a_bad_option_is_named(folder, options, cause):
    with pytest.raises(InputError, match=cause):
        lfseg.read(folder, **options)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".ppm", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_cut_off_view_is_named(tmp_path, scene, suffix, kept):
    file = fill(tmp_path, scene.views[:2, :2], "{row}_{col}" + suffix) / f"1_0{suffix}"
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    with pytest.raises(FormatError, match=rf"1_0\{suffix} is (cut off|empty)"):
        lfseg.read(tmp_path)


@pytest.mark.parametrize("suffix", [".npy", ".tif", ".h5"])
def test_a_cut_off_array_is_named(tmp_path, scene, suffix):
    file = tmp_path / f"a{suffix}"
    lfseg.io.write_views(file, scene.views)
    file.write_bytes(file.read_bytes()[:400_000])
    with pytest.raises(FormatError, match=rf"a\{suffix} is cut off"):
        lfseg.read(file)


def test_a_view_of_another_size_is_named(folder, scene):
    Image.fromarray(scene.views[0, 0, :50]).save(folder / "input_Cam000.png")
    with pytest.raises(FormatError, match=r"differ in size.*input_Cam000.png is 50x128"):
        lfseg.read(folder)


def test_what_is_no_light_field_is_refused_with_the_cause(tmp_path, scene):
    (tmp_path / "void").mkdir()
    (tmp_path / "camera").mkdir()
    (tmp_path / "camera" / "IMG_1.LFR").write_bytes(b"\x89LFP")
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(scene.views))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(scene.views))
    (tmp_path / "notes.txt").write_text("hello")
    np.save(tmp_path / "c.npy", np.array([{}]))
    np.savez(tmp_path / "d.npz", LF=np.array([{}]))
    np.savez(tmp_path / "two.npz", a=scene.views, b=scene.views)
    np.save(tmp_path / "six.npy", np.zeros((3, 3, 40, 40, 3, 2)))
    scipy.io.savemat(tmp_path / "cells.mat", {"LF": np.array([np.eye(2), np.eye(3)], object)})
    np.save(tmp_path / "line.npy", np.arange(9))
    np.save(tmp_path / "nan.npy", np.full((2, 2, 8, 8), np.nan))
    Image.fromarray(scene.views[0, 0]).save(tmp_path / "photo.png")
    causes = {"void": "empty", "camera": "Lytro raw.*LFToolbox", "gone": "does not exist", "two.npz": "--key"}
    causes |= {"notes.txt": "not a picture", "line.npy": "shape", "nan.npy": "NaN", "photo.png": "layout"}
    causes |= {"six.npy": "shape", "cells.mat": "differ in size"}
    for name, cause in (causes | dict.fromkeys(["a.pkl", "b.npy", "c.npy", "d.npz"], "pickle")).items():
        with pytest.raises(lfseg.LightFieldError, match=f"{name}.*{cause}"):
            lfseg.read(tmp_path / name)


def test_limits_are_checked_from_headers(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "views").mkdir()
    for index in range(4):
        (tmp_path / "views" / f"{index}.png").write_bytes(png)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("LF", (200, 200, 64, 64), "u1")
    for name, cause in {"views": "pixels in a view", "a.h5": "40,000 views"}.items():
        with pytest.raises(LimitError, match=f"{name}.*{cause}"):
            lfseg.read(tmp_path / name)


def test_what_does_not_fit_in_memory_can_be_read_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 10**8}))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("LF", (17, 17, 1024, 1024), "u1")
    with pytest.raises(LimitError, match=r"0.3 GB.*--central"):
        lfseg.read(tmp_path / "a.h5")
    assert lfseg.read(tmp_path / "a.h5", central=3, order="as-stored").shape == (3, 3, 1024, 1024)


def test_a_grey_imagej_stack_is_read_once_its_pages_are_said_to_be_views(tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.views[..., 1].reshape(25, 96, 128), imagej=True)
    with pytest.raises(FormatError, match="If its pages are views, give --grid"):
        lfseg.read(tmp_path / "a.tif")
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.tif", grid=(5, 5)).views, scene.views[..., 1:2])


@pytest.mark.parametrize("options", [{"imagej": True}, {"photometric": "rgb", "planarconfig": "separate"}])
def test_a_stack_with_a_plane_for_each_colour_is_not_a_grey_grid(tmp_path, scene, options):
    views = scene.views[1:4, 1:4]
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(views.reshape(9, 96, 128, 3), 3, 1), **options)
    grid = (3, 3) if "imagej" in options else None  # ImageJ calls the views slices
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.tif", grid=grid).views, views)


@pytest.mark.parametrize(
    ("name", "shape", "order"),
    [
        ("hci2016/antinous", (9, 9, 512, 512), "as-stored"),
        ("camera_array/Dolls", (3, 3, 1024, 1024), "as-stored"),
        ("jpeg_pleno/small_greek", (3, 3, 32, 32), "as-stored"),
        ("linear_1xN/mansion", (1, 51, 200, 300), "as-stored"),
        ("microscopy/GUVExperim1", (16, 16, 27, 28), "as-stored"),
        ("mit_synthetic/Dice", (5, 5, 593, 840), "flip-rows"),
        ("quilt/kirurobo/example01.png", (1, 32, 256, 512), "as-stored"),
        ("single_image/IMG_0001_stuv", (5, 5, 256, 256), "transpose"),
        ("stanford_gantry/LegoKnights_17x17_jpg", (17, 17, 256, 256), "flip-rows,flip-cols"),
    ],
)
def test_real_files_open_with_no_options(data, name, shape, order):
    field = lfseg.read(data / name)
    assert (field.shape, field.metadata["order"]) == (shape, order)
