"""Labels that come as a mask for each object."""

import json

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg import FormatError, io
from lfseg.cli.main import main
from lfseg.reading.formats import coco
from lfseg.reading.objects import read_objects

SQUARE = [[2, 1, 8, 1, 8, 5, 2, 5]]


def write_coco(path, annotations, names=("a.jpg",), size=(6, 10)):
    images = [
        {"id": at, "file_name": name, "height": size[0], "width": size[1]} for at, name in enumerate(names)
    ]
    annotations = [{"image_id": 0, "category_id": 7} | each for each in annotations]
    data = {"images": images, "annotations": annotations, "categories": [{"id": 7, "name": "cup"}]}
    path.write_text(json.dumps(data))
    return path


@pytest.mark.parametrize("share", [0, 1e-4, 0.01, 0.5, 1])
def test_runs_are_read_as_pycocotools_packs_them(share):
    masks = pytest.importorskip("pycocotools.mask")
    mask = np.random.default_rng(0).random((300, 700)) < share
    counts = masks.encode(np.asfortranarray(mask))["counts"].decode()
    assert np.array_equal(coco.mask({"counts": counts}, mask.shape), mask)


def test_polygons_and_runs_become_objects_with_classes_and_the_smaller_on_top(tmp_path):
    shapes = [{"segmentation": {"counts": [20, 2, 38]}}, {"segmentation": SQUARE}]
    found, expected = read_objects(write_coco(tmp_path / "a.JSON", shapes)), np.zeros((6, 10))
    expected[1:5, 2:8], expected[2:4, 3] = 2, 1
    assert np.array_equal(found.labels, expected) and found.class_of == {1: "cup", 2: "cup"}


def test_tracks_tie_the_objects_of_many_views(tmp_path):
    names = [f"photos/cam_{row}_{col}.png" for row in (1, 0) for col in range(3)]
    shapes = [{"segmentation": SQUARE, "image_id": at, "attributes": {"track_id": at % 2}} for at in range(6)]
    labels = io.read_labels(write_coco(tmp_path / "a.json", shapes, names))
    assert labels[:, :, 2, 2].tolist() == [[2, 1, 2], [1, 2, 1]]


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        ([], "no objects"),
        ([{"bbox": [1, 1, 2, 2], "segmentation": []}], "boxes without masks"),
        ([{"segmentation": [[2, 1, 8, 1, np.nan, 5]]}], "NaN"),
        ([{"segmentation": {"size": [6, 10]}}], "lacks 'counts'"),
        ([{"segmentation": {"counts": [5, 10**12]}}], "does not cover"),
        ([{"segmentation": SQUARE}, {"segmentation": SQUARE, "image_id": 1}], "track_id"),
    ],
)
def test_coco_that_gives_no_labels_is_refused_with_the_cause(tmp_path, annotations, cause):
    with pytest.raises(FormatError, match=cause):
        io.read_labels(write_coco(tmp_path / "a.json", annotations, ["a.png", "b.png"]))


@pytest.mark.parametrize(
    "names", [["mask_1", "mask_2", "mask_3", "mask_4"], ["Apple", "bowl", "cup", "dish"]]
)
@pytest.mark.parametrize("kind", ["1", "L", "RGB", "ones", "cutout"])
def test_a_folder_with_a_mask_for_each_object_is_one_view(tmp_path, scene, names, kind):
    truth = np.minimum(scene.labels[2, 2], 4)
    (tmp_path / "notes.txt").touch()
    Image.fromarray(scene.views[2, 2]).save(tmp_path / "photo.jpg")
    for number, name in enumerate(names, 1):
        mask = np.uint8(truth == number)
        pixels = np.dstack([scene.views[2, 2], 255 * mask]) if kind == "cutout" else mask * 255
        image = Image.fromarray(mask if kind == "ones" else pixels)
        (image if kind in ("ones", "cutout") else image.convert(kind)).save(tmp_path / f"{name}.PNG")
    assert np.array_equal(io.read_labels(tmp_path), truth)


def test_the_mask_of_one_object_in_each_view_is_all_views(tmp_path, scene):
    masks = 255 * np.uint8(scene.labels[:2, :2] == 2)
    for at, mask in enumerate(masks.reshape(4, 96, 128)):
        Image.fromarray(mask).save(tmp_path / f"mask_{at}.png")
    assert np.array_equal(io.read_labels(tmp_path), masks)


def test_coco_of_one_photo_is_taken_for_that_view_alone_and_brings_its_classes(tmp_path, scene):
    io.write_views(tmp_path / "views", lfseg.LightField(scene.views[:3, :3, :60, :100]))
    names = ["other.jpg", "Export/VIEW_00_02.jpg"]
    shapes = [{"segmentation": np.multiply(SQUARE, 10).tolist(), "image_id": at} for at in (0, 1)]
    file = write_coco(tmp_path / "a.json", shapes, names, (60, 100))
    words = [*map(str, ["propagate", tmp_path / "views", "--labels", file, "-o", tmp_path / "a.lfseg"])]
    assert main(words) == 1 and main([*words, "--view", "0", "2"]) == 0
    project = lfseg.Project.open(tmp_path / "a.lfseg")
    assert project.class_of == {1: "cup"} and project.objects[0, 2].sum() == 40 * 60
    assert project.scene is not None  # so that no export has to find depth again


def test_a_small_object_that_parallax_carries_far_is_one_object_in_all_views(tmp_path, scene):
    masks = np.zeros((1, 5, 96, 128), np.uint8)
    for col in range(5):
        masks[0, col, 40:50, 12 * col : 12 * col + 10] = 255
        Image.fromarray(masks[0, col]).save(tmp_path / f"mask_{col}.png")
    assert np.array_equal(io.read_labels(tmp_path, field=lfseg.LightField(scene.views[:1])), masks)


def test_coco_as_other_programs_spell_it(tmp_path):
    file = write_coco(
        tmp_path / "a.json", [{"segmentation": {"counts": [20.0, 2.0, 38.0]}}], size=(6.0, 10.0)
    )
    file.write_text(file.read_text().replace('"cup"', '" tea\\ncup "'))
    found = read_objects(file)
    assert found.labels.sum() == 2 and found.class_of == {1: "tea cup"}
