"""Results go out on the user's files, and what was written comes back in on the same rays."""

import csv

import numpy as np
import pytest
import tifffile
from PIL import Image

import lfseg
from lfseg import io
from lfseg.cli.main import main


def run(*words):
    assert main([*map(str, words)]) == 0


def photos(folder, views, tag=1, name="{}_{}.png"):
    exif = Image.Exif()
    exif[0x0112] = tag
    for at in np.ndindex(views.shape[:2]):
        (file := folder / name.format(*at)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(io.as_stored(views[at], tag)).save(file, exif=exif)
    return folder


def saved(path, field, labels):
    project = lfseg.Project(field)
    project.import_labels(labels)
    project.save(path)
    return path


@pytest.mark.parametrize("order", ["flip-rows", "transpose"])
@pytest.mark.parametrize("as_array", [False, True])
def test_coco_of_a_project_and_of_a_training_set_comes_back_on_its_rays(tmp_path, scene, order, as_array):
    np.save(tmp_path / "a.npy", views := scene.views[:2, :3])
    source = tmp_path / "a.npy" if as_array else photos(tmp_path / "a", views, 6)
    field = lfseg.read(source, order=order, crop=(4, 6, 80, 100), shrink=2)
    labels = np.zeros(field.shape, np.uint8)
    labels[..., 5:20, 10:30] = 1 + np.arange(6).reshape(*field.grid, 1, 1)
    run("export", saved(tmp_path / "a.lfseg", field, labels), "coco", "-o", tmp_path / "a.json")
    run("dataset", tmp_path, "-o", tmp_path / "set")
    for name in ("a.json", "set/train.json"):
        np.testing.assert_array_equal(io.read_labels(tmp_path / name, field=field), labels)


def test_a_tiff_of_one_view_has_the_orientation_tag_of_its_photo(tmp_path, scene):
    field = lfseg.read(photos(tmp_path / "a", scene.views[:2, :2], 8), order="as-stored")
    project = saved(tmp_path / "a.lfseg", field, labels := scene.labels[:2, :2])
    run("export", project, "objects", "--view", 0, 1, "-o", out := tmp_path / "a.tif")
    np.testing.assert_array_equal(tifffile.imread(out), io.as_stored(labels[0, 1], 8))
    np.testing.assert_array_equal(io.read_labels(out), labels[0, 1])


def test_cut_outs_of_a_shrunk_capture_have_the_pixels_of_its_photos(tmp_path, scene, capsys):
    views, labels = scene.views[1:4, 1:4], scene.labels[1:4, 1:4]
    field = lfseg.read(folder := photos(tmp_path / "photos", views[::-1]), order="flip-rows", shrink=2)
    project = saved(tmp_path / "work.lfseg", field, labels[..., ::2, ::2] == 5)
    run("export", project, "cutouts", "-o", tmp_path / "out")
    cutout = np.array(Image.open(tmp_path / "out/2_1.png"))
    opaque = cutout[..., 3] == 255
    assert opaque.sum() > (labels[0, 1] == 5).sum() / 2 and not capsys.readouterr().err.count("enlarged")
    np.testing.assert_array_equal(cutout[opaque, :3], views[0, 1][opaque])
    (folder / "0_0.png").unlink()
    run("export", project, "cutouts", "--view", 2, 1, "-o", tmp_path / "a.png")
    assert "enlarged" in capsys.readouterr().err


def test_a_mask_finds_the_camera_that_has_a_folder(tmp_path, scene):
    field = lfseg.read(photos(tmp_path, scene.views[:1, :3], name="cam{1}/image.png"), order="as-stored")
    names = ["masks/cam0/image.png", "cam2_image.png", "masks/CAM1/image.png.png", "image.png"]
    assert [io.view_named(field, name) for name in names] == [(0, 0), (0, 2), (0, 1), None]


def test_the_table_measures_the_exported_masks(tmp_path, scene):
    field = lfseg.read(photos(tmp_path / "a", scene.views[1:4, 1:4], 6), crop=(4, 6, 80, 100), shrink=2)
    labels = np.zeros(field.shape, np.uint8)
    labels[..., 5:20, 10:30] = 1
    run("export", saved(tmp_path / "a.lfseg", field, labels), "table", "-o", tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [int(row[name]) for name in ("area", "top", "left", "bottom", "right")] == [1200, 14, 26, 44, 66]
    assert float(row["mean_1"]) == pytest.approx(scene.views[2, 2][14:44, 26:66, 1].mean(), abs=0.5)
