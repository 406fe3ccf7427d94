import json
import shutil

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main
from lfseg.project.captures import Captures, load, next_capture, remove_class, save


@pytest.fixture
def folder(scene, tmp_path):
    for at in range(3):
        np.save(tmp_path / f"s{at}.npy", np.roll(scene.views[1:4, 1:4], at, 3))
    return tmp_path


def test_a_capture_opens_with_its_project_and_the_classes_of_its_folder(folder):
    first = load(folder / "s0.npy")
    for name in "cup", "plate":
        first.classify(first.new_object(), name)
    save(first)
    assert load(folder / "s0.npy").class_of == {1: "cup", 2: "plate"}
    last = load(folder / "s2.npy")
    assert last.classes == ("cup", "plate") and not last.modified
    last.classify(last.new_object(), "fork")
    save(last)
    assert json.loads((folder / "classes.json").read_text()) == ["cup", "plate", "fork"]


def test_a_removed_class_stays_away_and_one_that_another_capture_uses_stays(folder):
    for at, name in enumerate(["cup", "plate"]):
        project = load(folder / f"s{at}.npy")
        project.paint(np.eye(*project.field.size), 1, carry=False)
        project.classify(1, name)
        save(project)
    with pytest.raises(lfseg.InputError, match="s0 have the class cup"):
        remove_class(project, "cup")
    first = load(folder / "s0.npy")
    remove_class(first, "cup")
    save(first)
    assert not first.class_of and load(folder / "s1.npy").classes == first.classes == ("plate",)
    assert lfseg.io.TrainingSet.of(folder).classes == ["plate", "object"]


@pytest.mark.parametrize("work", [False, True])
def test_a_project_does_not_stand_in_for_a_capture_that_was_replaced(folder, scene, work):
    old = load(folder / "s0.npy")
    if work:
        old.new_object()
    save(old)
    np.save(folder / "s0.npy", scene.views[:3, :3])
    if work:
        with pytest.raises(lfseg.InputError, match="other pictures"):
            load(folder / "s0.npy")
    else:
        assert np.array_equal(load(folder / "s0.npy").field.views, scene.views[:3, :3])


def test_a_path_that_is_not_there_is_named(folder):
    for path in folder / "s9.npy", folder / "none" / "s9.npy":
        with pytest.raises(lfseg.FormatError, match="does not exist"):
            load(path)


def test_a_list_of_classes_that_is_none_of_ours_is_named_and_left_alone(folder):
    (folder / "classes.json").write_text('{"cup": 1}')
    project = load(folder / "s0.npy")
    project.new_object()
    with pytest.raises(lfseg.FormatError, match=r"classes\.json must hold a list"):
        next_capture(project)
    assert (folder / "classes.json").read_text() == '{"cup": 1}'


def test_stray_pictures_are_neither_counted_nor_reported(folder, scene):
    for name in "s0.png", "s1.jpg", "cover.png":
        Image.fromarray(scene.views[2, 2]).save(folder / name)
    (folder / "set").mkdir()
    (folder / "set" / "train.json").touch()
    skipped, first = [], load(folder / "s0.npy")
    first.new_object()
    second = next_capture(first, skipped=skipped.append)
    assert Captures.around(second) == (
        [folder / f"s{at}.npy" for at in range(3)],
        Captures.around(first)[1],
        1,
    )
    assert first.path.name == "s0.lfseg" and not skipped


def test_a_light_field_in_a_picture_is_not_passed_over_among_other_kinds(folder, scene):
    Image.fromarray(np.vstack([np.hstack(row) for row in scene.views])).save(folder / "s3.png")
    last = next_capture(load(folder / "s2.npy"))
    assert last.field.grid == (5, 5) and Captures.around(last).place == 3


@pytest.mark.parametrize("namesake", ["s0.h5", "s0.npz", "S0.mat"])
def test_a_capture_keeps_its_project_when_a_namesake_arrives(folder, namesake):
    project = load(folder / "s0.npy")
    project.new_object("cup")
    save(project)
    (folder / namesake).write_bytes(b"an export")
    again = load(folder / "s0.npy")
    assert again.path == project.path and again.catalogue[1].name == "cup"
    assert project.path not in Captures.around(again).sources


def test_a_capture_that_is_renamed_with_its_project_still_opens_with_it(folder):
    project = load(folder / "s0.npy")
    project.new_object("cup")
    save(project)
    for suffix in ".npy", ".lfseg":
        (folder / f"s0{suffix}").rename(folder / f"kitchen{suffix}")
    assert load(folder / "kitchen.npy").catalogue[1].name == "cup"


def test_a_folder_of_views_is_known_by_its_pictures_and_not_by_their_names(scene, tmp_path):
    def fill(name, views):
        shutil.rmtree(tmp_path / "a", ignore_errors=True)
        (tmp_path / "a").mkdir()
        for row, col in np.ndindex(3, 3):
            Image.fromarray(views[row, col]).save(tmp_path / "a" / f"{name}_{row}_{col}.png")
        return tmp_path / "a"

    project = load(fill("first", scene.views))
    project.new_object()
    save(project)
    assert load(fill("renamed", scene.views)).catalogue
    with pytest.raises(lfseg.InputError, match="other pictures"):
        load(fill("other", 255 - np.asarray(scene.views)))


def test_the_command_numbers_classes_as_the_folder_does(folder):
    project = load(folder / "s0.npy")
    project.paint(np.ones(project.field.size, bool), carry=False)
    project.classify(1, "plate")
    save(project)
    (folder / "classes.json").write_text('["cup", "plate"]')
    assert not main(["export", str(project.path), "classes", "-o", str(folder / "classes.npy")])
    assert np.load(folder / "classes.npy").max() == 2
