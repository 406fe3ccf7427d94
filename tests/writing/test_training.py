"""A folder of projects as one training set."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.measure import points_in_poly

import lfseg
from lfseg import io
from lfseg.cli.main import main
from lfseg.geometry import Cameras
from lfseg.writing.training.polygons import polygons


def labelled(scene, shift, classes):
    views, labels = (np.roll(np.array(each)[1:4, 1:4], shift, 3) for each in (scene.views, scene.labels))
    views[0, 2] = 0
    cameras = Cameras.ideal((3, 3))
    project = lfseg.Project(lfseg.LightField(views, cameras=cameras._replace(usable=views.any((2, 3, 4)))))
    project.import_labels(labels)
    for number, name in classes.items():
        project.classify(number, name)
    return project


@pytest.fixture(scope="module")
def folder(scene, tmp_path_factory):
    """Five captures that number their classes in different ways, and one that has no objects yet."""
    folder = tmp_path_factory.mktemp("captures")
    (folder / "Classes.JSON").write_text('["unused", "cup"]')
    for at in range(5):
        names = ["cup", 'a: "pot" é'][:: (-1) ** at]
        labelled(scene, 9 * at, {1: names[0], 2: names[1], 3: "cup"}).save(folder / f"s{at}.lfseg")
    later = lfseg.Project(scene.views[:2, :2])
    later.scribbles[0, 0, 5:9, 5:9] = 1
    later.save(folder / "later.lfseg")
    return folder


def test_coco_stands_alone_with_exact_masks_and_no_capture_on_both_sides(folder, tmp_path, capsys):
    coco = pytest.importorskip("pycocotools.coco")
    assert main(["dataset", str(folder), "-o", str(tmp_path / "set")]) == 0
    said = capsys.readouterr()
    assert "Object 4 of s0" in said.err and "left out: later" in said.err and "40 pictures" in said.out
    assert "no objects yet: later" in said.err
    train, val = sides = [coco.COCO(tmp_path / f"set/{side}.json") for side in ("train", "val")]
    assert (len(train.imgs), len(val.imgs)) == (32, 8)
    assert train.imgs.keys().isdisjoint(val.imgs) and train.anns.keys().isdisjoint(val.anns)
    assert len({image["capture"] for image in val.imgs.values()}) == 1
    projects = {path.stem: lfseg.Project.open(path) for path in folder.glob("*.lfseg")}
    for side in sides:
        names = {at: each["name"] for at, each in side.cats.items()}
        assert names == {1: "unused", 2: "cup", 3: 'a: "pot" é', 4: "object"}
        for image in side.imgs.values():
            project, view = projects[image["capture"]], (image["row"], image["col"])
            picture = Image.open(tmp_path / "set" / image["file_name"])
            assert view != (0, 2) and np.array_equal(picture, project.field.views[view])
            masks = {each["attributes"]["track_id"]: each for each in side.imgToAnns[image["id"]]}
            assert np.array_equal(
                sum(n * side.annToMask(one) for n, one in masks.items()), project.objects[view]
            )
            assert all(
                names[one["category_id"]] == project.class_of.get(n, "object") for n, one in masks.items()
            )


def test_yolo_has_a_polygon_and_a_class_for_each_object(folder, tmp_path):
    yaml = pytest.importorskip("yaml")
    split = io.TrainingSet.of(folder).write(tmp_path, "yolo", "centre", val=0.4)
    data = yaml.safe_load((tmp_path / "data.yaml").read_bytes())
    assert len(split.val) == 2 == len(list((tmp_path / data["val"]).iterdir()))
    project = lfseg.Project.open(folder / f"{split.val[0]}.lfseg")
    lines = (tmp_path / f"labels/val/{split.val[0]}_01_01.txt").read_text().splitlines()
    centres = np.indices((96, 128))[::-1].reshape(2, -1).T + 0.5
    for number, line in zip(project.catalogue, lines, strict=True):
        kind, *corners = map(float, line.split())
        inside = points_in_poly(centres, np.reshape(corners, (-1, 2)) * (128, 96))
        assert data["names"][kind] == project.class_of.get(number, "object")
        assert (inside != (project.objects[1, 1] == number).ravel()).sum() <= 3


@pytest.mark.parametrize("seed", range(8))
def test_a_polygon_covers_its_pieces_and_not_its_holes(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), seed / 3)
    view = np.choose(np.digitize(noise / noise.std(), (-0.8, 0.5)), (70_000, seed % 2 * 3, 9))
    centres = np.indices(view.shape)[::-1].reshape(2, -1).T + np.array([0.503, 0.507])  # off the bridges
    found = polygons(view)
    assert found.keys() == set(view.flat) - {0}
    for number, corners in found.items():
        assert np.array_equal(points_in_poly(centres, corners), (view == number).ravel())
        assert corners.min() > 0 and (corners < (40, 30)).all()


def test_some_views_are_spread_over_the_grid_and_frames_stay_together(scene, tmp_path):
    frames = [labelled(scene, shift, {}) for shift in (0, 5)]
    captures = {"film": frames, "rig@1": frames[0], "rig@2": frames[1]}
    split = io.TrainingSet(captures).write(tmp_path, views=3, val=0.5)
    assert sorted(split[:2]) == [["film"], ["rig@1", "rig@2"]]
    names = sorted(file.stem for file in tmp_path.rglob("film*.png"))
    assert names == [f"film_t000{t}_{view}" for t in (0, 1) for view in ("00_00", "01_01", "02_00")]


def test_a_set_replaces_an_earlier_one_whole_and_nothing_of_the_users(folder, tmp_path):
    found = io.TrainingSet.of(folder)
    found.write(tmp_path / "set", "yolo", 2)
    (tmp_path / "set/notes.txt").touch()
    found.write(tmp_path / "set", "coco", 1, val=0, overwrite=True)
    assert len(list(tmp_path.rglob("*.png"))) == 5 and [file.name for file in tmp_path.rglob("*.txt")] == [
        "notes.txt"
    ]
    assert json.loads((tmp_path / "set/val.json").read_text())["images"] == []
    (tmp_path / "mine/images").mkdir(parents=True)
    with pytest.raises(lfseg.OutputError, match="did not write"):
        found.write(tmp_path / "mine", overwrite=True)


@pytest.mark.parametrize("words", ["--views 0", "--views some", "--val 20"])
def test_a_bad_choice_writes_nothing(folder, tmp_path, words):
    assert main(["dataset", str(folder), "-o", str(tmp_path / "set"), *words.split()]) == 1
    assert not any(Path(tmp_path).iterdir())
