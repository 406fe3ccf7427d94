"""Results lie on the user's own photos: under their names, at their size, in their order and turned alike."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import lfseg
from lfseg import io
from lfseg.writing.cutouts import cut_out

TAGS = (6, 8, 3)
#: What turns an upright picture into the pixels that are stored under each tag.
STORED = {6: 1, 8: -1, 3: 2}


@pytest.fixture(scope="module")
def photos(scene, tmp_path_factory):
    """A row of photos from right to left, and beside it a project on half-size crops with the truth."""
    folder = tmp_path_factory.mktemp("burst") / "photos"
    folder.mkdir()
    for at, tag in enumerate(TAGS):
        exif = Image.Exif()
        exif[0x0112] = tag
        Image.fromarray(np.rot90(scene.views[2, 3 - at], STORED[tag])).save(
            folder / f"IMG_{at}.png", exif=exif
        )
    field = lfseg.read(folder, order="flip-cols", rectify=False, crop=(0, 0, 96, 120), shrink=2)
    project, part = lfseg.Project(field), np.s_[2:3, 1:4, ::2, :120:2]
    project.use_disparity(np.asarray(scene.disparity)[part] / 2)
    project.import_labels(np.asarray(scene.labels)[part])
    project.calibrate(baseline=0.1, focal_length=100, focus=1)
    project.save(folder.with_suffix(".lfseg"))
    return project.path


def enlarged(values):
    return np.asarray(values).repeat(2, 0).repeat(2, 1)


@pytest.mark.parametrize("what", ["objects", "mask", "cutouts"])
def test_pictures_are_stored_as_their_photos_are(call, photos, scene, what):
    assert call("export", photos, what, "--objects", 2, "-o", "out") == 0
    assert call("export", photos, what, "--objects", 2, "--view", 0, 0, "-o", "one.png") == 0
    assert np.array_equal(Image.open("one.png"), Image.open("out/IMG_0.png"))
    for at, tag in enumerate(TAGS):
        ours, photo = Image.open(f"out/IMG_{at}.png"), Image.open(photos.with_suffix("") / f"IMG_{at}.png")
        assert ours.size == photo.size and ours.getexif()[0x0112] == tag
        upright = np.array(ImageOps.exif_transpose(ours))
        found, true = (
            upright[..., 3] > 127 if what == "cutouts" else upright > 0,
            scene.labels[2, 3 - at] == 2,
        )
        assert (found & true).sum() > 0.8 * (found | true)[:, :120].sum() and not found[:, 120:].any()


def test_labels_and_disparity_come_back_as_they_went(call, photos):
    project = lfseg.Project.open(photos)
    for words in "objects -o a", "disparity -o b", "disparity --metres -o c", "coco -o d.json":
        assert call("export", photos, *words.split()) == 0
    for name in "a", "d.json":
        assert np.array_equal(io.read_labels(name, field=project.field), project.objects)
    for name in "bc":
        assert np.allclose(io.read_disparity(name, project.field), project.disparity, atol=1e-3)
    disparity, own = io.read_disparity("b/IMG_0.pfm"), project.disparity[0, 2]
    assert np.array_equal(disparity[:, :120], 2 * enlarged(own)) and np.isnan(disparity[:, 120:]).all()
    image = json.loads(Path("d.json").read_text())["images"][0]
    assert (image["file_name"], image["height"], image["width"]) == ("IMG_0.png", 96, 128)


def test_the_table_has_micrometres_where_the_pixel_size_is_stated(call, scene):
    plain = lfseg.LightField(scene.views[:2, :2])
    project = lfseg.Project(lfseg.LightField(plain.views, source=replace(plain.source, micrometres=(0.5, 3))))
    project.use_disparity(np.zeros(plain.size, np.float32))
    project.paint(np.pad(np.ones((3, 5)), ((10, 83), (20, 103))), carry=False)
    project.save("a.lfseg")
    assert call("export", "a.lfseg", "table", "-o", "a.csv") == 0
    (row,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [float(row[name]) for name in ("area", "area_um2", "centroid_y_um", "centroid_x_um")] == [
        15,
        22.5,
        5.5,
        66,
    ]


@pytest.mark.parametrize(("choke", "feather"), [(0.5, 0), (2, 0), (0, 3), (1.25, 2)])
def test_choke_moves_an_edge_by_its_pixels_and_feather_brings_in_no_black(choke, feather):
    alpha = np.zeros((20, 60), np.float32)
    alpha[:, :30] = 1
    colours = np.uint8(alpha[..., None] * (250, 120, 40))
    rgba = cut_out(lfseg.LightField(colours[None, None]), alpha, colours, 0, choke, feather)
    assert rgba[..., 3].sum(axis=1) / 255 == pytest.approx(30 - choke, abs=0.02)
    assert (rgba[rgba[..., 3] > 0, :3] == (250, 120, 40)).all()
    assert ((rgba[0, :, 3] > 12) & (rgba[0, :, 3] < 243)).sum() >= feather
