import csv
import json
import pickle
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg import InputError, Project, io
from lfseg.edits.catalogue import including
from lfseg.project.captures import Captures, next_capture


def test_label_pictures_have_a_palette_and_the_names_of_their_views(call, saved, project, stored):
    assert call("export", saved, "objects", "-o", "out") == 0
    pictures = {file.name: Image.open(file) for file in Path("out").glob("*.png")}
    assert pictures.keys() == {file.name for file in saved.with_suffix("").iterdir()}
    for name, picture in pictures.items():
        assert np.array_equal(picture, stored[int(name[4]), int(name[6])])
        assert picture.getpalette()[:9:2] == [0, 0, 0x33, 0x10, 0x30]
    listing = json.loads(Path("out/labels.lfseg.json").read_text())
    assert listing["legend"][1] == {"number": 2, "name": "=1+1", "colour": "#102030"}
    assert listing["missing"] == [[0, 1]]
    assert np.array_equal(io.read_labels("out"), stored)
    assert np.array_equal(io.read_labels("out/cam_3_0.png"), stored[3, 0])
    assert np.array_equal(io.read_labels("out", field=project.field), stored[::-1])


def test_labels_never_replace_or_pass_for_the_views_that_they_are_named_after(call, saved, project):
    shutil.copytree(saved.with_suffix(""), "views")
    assert call("export", saved, "objects", "-o", "views", "--overwrite") == 1
    for _ in range(2):
        assert call("export", saved, "objects", "-o", "views/out", "--overwrite") == 0
    assert np.array_equal(lfseg.read("views").views, project.field.views)


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.mat", "folder"])
def test_class_labels_number_the_classes_and_keep_objects_without_one(call, saved, stored, name):
    assert call("export", saved, "classes", "-o", name) == 0
    assert np.array_equal(io.read_labels(name), np.select([np.isin(stored, (2, 3)), stored > 0], [2, 255]))


def test_a_class_follows_its_object(project, tmp_path):
    project.renumber(2, 9)
    project.merge([3], into=1)
    assert project.class_of == {1: "cat", 9: "cat"}
    project.classify(4, "hrose")
    project.classify(4, " horse ")
    project.delete(1, 9)
    assert project.classes == ("dog", "cat", "horse") and project.class_of == {4: "horse"}
    project.undo()
    project.save(tmp_path / "a.lfseg")
    project.save_catalogue(tmp_path / "list.json")
    other = Project(project.field)
    other.load_catalogue(tmp_path / "list.json")
    for each in other, Project.open(project.path), pickle.loads(pickle.dumps(project)):
        assert each.class_of == {1: "cat", 4: "horse", 9: "cat"}
    for numbers, name in (77, "cat"), (1, 5):
        with pytest.raises(InputError):
            project.classify(numbers, name)


def test_pycocotools_reads_exact_masks(call, saved, stored):
    coco = pytest.importorskip("pycocotools.coco")
    assert call("export", saved, "coco", "-o", "a.json") == 0
    found = coco.COCO("a.json")
    assert len(found.imgs) == 24 and found.getCatIds(["cat"]) == [2]
    for image in found.imgs.values():
        row, col = int(image["file_name"][4]), int(image["file_name"][6])
        masks = found.imgToAnns[image["id"]]
        assert np.array_equal(
            sum(each["track_id"] * found.annToMask(each) for each in masks), stored[row, col]
        )
        assert all((each["category_id"] == 2) == (each["track_id"] in (2, 3)) for each in masks)
        assert all(each["attributes"] == {"track_id": each["track_id"]} for each in masks)
    assert {at: each["name"] for at, each in found.cats.items()} == {1: "dog", 2: "cat", 3: "object"}
    assert np.array_equal(io.read_labels("a.json"), stored)


def test_coco_names_the_pictures_that_are_exported_of_float_views(call, scene):
    np.save("a.npy", np.float32(scene.views[:2, :3] / 255))
    assert (
        call("export", "a.npy", "coco", "-o", "a.json") == call("export", "a.npy", "views", "-o", "out") == 0
    )
    names = [image["file_name"] for image in json.loads(Path("a.json").read_text())["images"]]
    assert names == sorted(file.name for file in Path("out").glob("view_*"))


@pytest.mark.parametrize("share", [0, 1e-5, 0.001, 0.5, 1])
def test_masks_are_packed_as_pycocotools_packs_them(tmp_path, share):
    masks = pytest.importorskip("pycocotools.mask")
    view = (np.random.default_rng(0).random((500, 700)) < share).astype(np.uint8)
    view[0, 0] = 1
    names = including({}, [1])
    io.write_coco(tmp_path / "a.json", view[None, None], names, names, {1: 1})
    (ours,) = json.loads((tmp_path / "a.json").read_text())["annotations"]
    theirs = masks.encode(np.asfortranarray(view))
    assert ours["segmentation"]["counts"].encode() == theirs["counts"]
    assert [ours["area"], *ours["bbox"]] == [masks.area(theirs), *masks.toBbox(theirs)]


def test_the_table_measures_each_object_and_keeps_names_text(call, project, scene):
    project.paint(np.eye(96, 128), 7, view=(0, 0), carry=False)
    project.describe(8, " @é,\n")
    project.save("a.lfseg")
    assert call("export", "a.lfseg", "table", "-o", "a.csv") == 0
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {int(row["object"]): row for row in csv.DictReader(file)}
    assert (rows[2]["name"], rows[2]["class"], rows[8]["name"]) == ("'=1+1", "cat", "' @é,\n")
    assert [rows[7][name] for name in ("row", "col", "area")] == ["4", "0", "96"] and rows[8]["area"] == "0"
    y, x = np.nonzero(scene.labels[2, 2] == 2)
    expected = {"area": len(y), "top": y.min(), "right": x.max() + 1, "centroid_x": x.mean()}
    expected |= {"disparity": scene.disparity[2, 2][y, x].mean(), "mean_1": scene.views[2, 2, y, x, 1].mean()}
    assert {name: float(rows[2][name]) for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("what", "name", "record"),
    [
        ("labels", "a.npy", "a.npy.json"),
        ("disparity", "a.pfm", "a.pfm.json"),
        ("mask", "a", "a/labels.lfseg.json"),
        ("table", "a.csv", "a.csv.json"),
        *(("objects", name, name) for name in ("a.h5", "a.png")),
        ("coco", "a.json", "a.json"),
        ("cloud", "a.ply", "a.ply"),
    ],
)
def test_an_export_records_the_version_the_settings_and_the_model(call, project, what, name, record):
    project.history.apply(lambda edits: lfseg.edits.changes.with_model(edits, "."))
    project.analysis.results = project.results._replace(settings={"balance": 2.5})
    project.save("a.lfseg")
    assert call("export", "a.lfseg", what, "-o", name) == 0
    text = Path(record).read_bytes()
    for fact in f'"{version("napari-lfseg")}"', '"balance": 2.5', f'"{Path.cwd().name}"':
        assert fact.encode() in text
    assert str(Path.cwd().parent).encode() not in text


@pytest.mark.parametrize("size", [(48, 64), (24, 32), (29, 38)])
def test_labels_of_a_smaller_copy_get_their_edges_at_full_size(project, scene, size):
    truth = np.asarray(scene.labels[1, 3], np.int32)
    small = Image.fromarray(truth).resize(size[::-1], Image.Resampling.NEAREST)
    blocky = np.array(small.resize((128, 96), Image.Resampling.NEAREST))
    project.delete(*project.catalogue)
    project.import_labels(np.array(small), view=(1, 3))
    assert (project.objects[1, 3] != truth).sum() < (blocky != truth).sum() / 2
    assert project.unlabelled((0, 0)) == pytest.approx((scene.labels[0, 0] == 0).mean(), abs=0.01)
    for shape in (95, 127), (48, 128), (9, 12):
        with pytest.raises(InputError, match="shape"):
            project.import_labels(np.zeros(shape, int))


@pytest.mark.parametrize("inner", ["", "images"])
def test_captures_are_the_light_fields_of_a_folder_in_the_order_of_their_numbers(tmp_path, scene, inner):
    for name in "s.10", "s.9", "s.11":
        io.write_views(tmp_path / name / inner, lfseg.LightField(scene.views[:2, :2]))
    io.write_labels(tmp_path / "s.9-out", scene.labels)
    (tmp_path / "notes.txt").touch()
    (tmp_path / "s.11").rename(tmp_path / ".elsewhere")
    (tmp_path / "s.11").symlink_to(tmp_path / ".elsewhere")
    first = Project(lfseg.read(tmp_path / "s.9"))
    first.paint(np.eye(96, 128), 1, carry=False)
    first.classify(1, "cat")
    second = next_capture(first)
    third = next_capture(second)
    assert Captures.around(third).place == 2
    assert (second.field.name, third.classes, next_capture(third)) == ("s.10", ("cat",), None)
    assert [path.name for path in tmp_path.glob("*.lfseg")] == ["s.9.lfseg"]
    again = next_capture(second, -1)
    assert again.class_of == {1: "cat"} and Captures.around(again) == Captures.around(first)


def test_a_step_never_replaces_the_objects_of_another_session(tmp_path, scene):
    np.save(tmp_path / "a.npy", scene.views[:2, :2])
    one, other = (Project(lfseg.read(tmp_path / "a.npy")) for _ in range(2))
    one.new_object("first")
    other.new_object("second")
    next_capture(one)
    with pytest.raises(lfseg.OutputError, match="another project"):
        next_capture(other)


@pytest.mark.parametrize("way", ["LANCZOS", "NEAREST", "BOX"])
def test_paint_over_a_smaller_copy_is_told_from_the_picture(call, saved, scene, way):
    small = np.array(Image.fromarray(scene.views[2, 2]).resize((64, 48), Image.Resampling[way]))
    mask = scene.labels[2, 2][::2, ::2] == 2
    small[mask] = 255, 0, 255
    Image.fromarray(small).save("small.png")
    assert np.array_equal(io.read_labels("small.png", field=scene.field), mask)
    assert call("propagate", saved, "--labels", "small.png", "-o", "a.npy") == 0
    assert (np.load("a.npy")[4, 0] == (scene.labels[0, 0] == 2)).mean() > 0.995


def test_scribbles_on_a_smaller_copy_lie_where_they_were_drawn(project):
    small = np.zeros((24, 32), np.uint8)
    small[2:5, 3:20], small[18:20, 8:12] = 1, 2
    project.scribble(small)
    assert np.array_equal(project.scribbles[2, 2][2::4, 2::4], small)
