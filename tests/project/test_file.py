import json
import shutil
from importlib.metadata import version
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import zarr

import lfseg
from lfseg import Cancelled, FormatError, LightField, OutputError, Project
from lfseg.lightfield import DepthScale
from lfseg.project.container import read_manifest
from lfseg.project.migrations import upgraded_field
from lfseg.project.shards import RAY_AXES, open_array, write_array

RAY = (1, 3, 40, 60)


def parts(path):
    return json.loads((path / "zarr.json").read_text())["attributes"]["parts"]


@pytest.fixture
def saved(project, tmp_path):
    project.pick(RAY, 20, 3)
    project.save(tmp_path / "a.lfseg")
    return project.path


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f2", "f8", "?"])
def test_the_zarr_package_and_our_reader_agree_with_what_was_written(tmp_path, dtype):
    rng = np.random.default_rng(0)
    array = (rng.random((2, 3, 131, 260, 3)) * 200).astype(int).astype(dtype)
    write_array(tmp_path / "a", array, [*RAY_AXES, "channel"])
    assert np.array_equal(zarr.open_array(tmp_path / "a", mode="r")[:], array)
    ours = open_array(tmp_path / "a")
    for key in np.s_[..., 1, (1, 2), np.s_[0, :, 129], np.s_[:, 1, :, 200, 2], np.s_[:, ::2, 5::63, ::-129]]:
        assert np.array_equal(ours[key], array[key])
    table = np.resize(array, (70_000, 3))
    write_array(tmp_path / "b", table, ["bundle", "channel"])
    assert np.array_equal(open_array(tmp_path / "b"), table)
    assert np.array_equal(zarr.open_array(tmp_path / "b", mode="r")[:], table)


def test_everything_comes_back(scene, strokes, tmp_path):
    field = LightField(
        da.from_array(scene.views.astype(np.uint16) * 4),
        scene.field.positions * (0.9, 1),
        weights=np.full(scene.field.shape, 0.5, np.float32),
        linear=True,
        depth_scale=DepthScale(np.float32(2), 0.5),
        name="né",
        metadata={"notes": ["flipped"], "pitch": np.int64(3)},
        true_disparity=np.asarray(scene.disparity[2, 2]),
        true_labels=scene.labels,
    )
    project = Project(field)
    project.use_disparity(np.asarray(scene.disparity))
    project.segment(balance=np.float32(2))
    project.pick(RAY, 20, 70_000)
    project.describe(5, "unused")
    project.scribble(strokes)
    project.view_state["level"] = 33
    project.save(tmp_path / "new" / "a.lfseg")

    again = Project.open(tmp_path / "new" / "a.lfseg")
    for name in "views", "weights", "true_disparity", "true_labels", "positions", "offsets":
        assert np.array_equal(getattr(again.field, name), np.asarray(getattr(field, name)))
        assert getattr(again.field, name).dtype == getattr(field, name).dtype
    for name in "linear", "depth_scale", "name", "metadata", "source", "white":
        assert getattr(again.field, name) == getattr(field, name)
    for name in "objects", "scribbles", "disparity":
        assert np.array_equal(getattr(again, name), getattr(project, name))
    for name in "catalogue", "settings", "view_state":
        assert getattr(again, name) == getattr(project, name)
    assert np.array_equal(again.hierarchy.labels(50), project.hierarchy.labels(50))
    assert not again.modified and not project.modified and not again.can_undo
    assert np.array_equal(again.update_preview(), project.preview)
    for each in project, again:
        each.paint(strokes, 4, view=(0, 1))
    assert np.array_equal(again.objects, project.objects) and again.modified


def test_the_outlines_of_the_centre_need_not_be_found_again(project, saved):
    centre = project.field.centre
    assert np.array_equal(Project.open(saved).scene.outlined[centre], project.scene.outlined[centre])


def test_a_hierarchy_over_rays_has_its_own_index(scene, tmp_path):
    project = Project(scene.views[1:3, 1:3, :24, :24])
    project.segment(graph="rays")
    project.pick((0, 0, 5, 5), 9)
    project.save(tmp_path / "a.lfseg")
    again = Project.open(tmp_path / "a.lfseg")
    assert np.array_equal(again.hierarchy.labels(9), project.hierarchy.labels(9))
    assert again.segment() is again.hierarchy and not again.modified


def test_it_is_a_zarr_group_with_named_dimensions(project, saved):
    root = zarr.open_group(saved, mode="r")
    arrays = {name: node for name, node in root.members(None) if isinstance(node, zarr.Array)}
    assert all(len(array.metadata.dimension_names) == array.ndim for array in arrays.values())
    names = root.attrs["parts"]
    assert np.array_equal(arrays[names["field"] + "/views"][:], project.field.views)
    assert np.array_equal(np.repeat(*arrays[names["edits"] + "/objects"][:].T), np.ravel(project.objects))


def test_saving_over_the_open_project_writes_only_what_changed(project, saved):
    before, opened = parts(saved), Project.open(saved)
    opened.pick((0, 0, 3, 3), 10, 4)
    opened.save()
    assert [name for name, folder in parts(saved).items() if folder != before[name]] == ["edits"]

    old_labels = Project.open(saved).hierarchy.labels(30)
    opened.estimate_depth(disparity_range=(-1, 1))
    opened.save()
    assert parts(saved)["field"] == before["field"] and "hierarchy" not in parts(saved)
    assert {entry.name for entry in saved.iterdir()} == {*parts(saved).values(), "zarr.json"}
    assert np.array_equal(old_labels, project.hierarchy.labels(30))
    assert np.array_equal(Project.open(saved).objects, opened.objects)


def test_a_save_makes_the_project_whole_again_after_another_changed_it(project, saved):
    other = Project.open(saved)
    other.estimate_depth(disparity_range=(-1, 1))
    other.save()
    project.save()
    assert np.array_equal(Project.open(saved).hierarchy.labels(9), project.hierarchy.labels(9))


def test_a_copy_stands_alone(project, saved, tmp_path):
    Project.open(saved).save(tmp_path / "b.lfseg")
    shutil.rmtree(saved)
    assert np.array_equal(Project.open(tmp_path / "b.lfseg").field.views, project.field.views)


def test_other_work_is_not_replaced_unasked(scene, saved, tmp_path):
    other = Project(scene.views[:2, :2])
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a.png").write_text("mine")
    for path, overwrite in (saved, False), (tmp_path / "photos/a.png", False), (tmp_path / "photos", True):
        with pytest.raises(OutputError, match=path.name):
            other.save(path, overwrite)
    assert (tmp_path / "photos" / "a.png").read_text() == "mine" and Project.open(saved).objects[RAY] == 3
    for path in saved, tmp_path / "photos/a.png":
        other.save(path, overwrite=True)
        assert Project.open(path).field.grid == (2, 2)


def test_a_cancelled_save_leaves_nothing(project, tmp_path):
    def progress(stage, fraction):
        if fraction > 0.6:
            raise Cancelled

    with pytest.raises(Cancelled):
        project.save(tmp_path / "a.lfseg", progress=progress)
    assert not list(tmp_path.glob("*a.lfseg*")) and project.path is None


def test_a_newer_format_is_refused_by_name(saved):
    root = saved / "zarr.json"
    root.write_text(root.read_text().replace('"version": 3', '"version": 4'))
    with pytest.raises(FormatError, match="format 4, which is newer"):
        Project.open(saved)


@pytest.mark.parametrize("damage", ["remove", "cut", "flip"])
def test_damage_to_any_file_is_named(tmp_path, damage):
    saved = shutil.copytree(Path(__file__).with_name("version-1.lfseg"), tmp_path / "a.lfseg")
    for file in [each for each in saved.rglob("*") if each.is_file()]:
        good = file.read_bytes()
        flipped = bytes([good[0] ^ 1]) + good[1:]
        bad = good[:-9] if damage == "cut" else flipped
        file.unlink() if damage == "remove" else file.write_bytes(bad)
        with pytest.raises(FormatError, match=r"a\.lfseg"):
            project = Project.open(saved)
            np.asarray(project.field.views), np.asarray(project.disparity)
        file.write_bytes(good)


def test_an_index_that_points_past_the_bundles_never_reaches_a_kernel(project, saved):
    folder = saved / parts(saved)["depth"] / "index"
    shutil.rmtree(folder)
    write_array(folder, np.full(project.field.shape, len(project.scene), np.int32), RAY_AXES)
    with pytest.raises(FormatError, match="damaged"):
        Project.open(saved).pick(RAY)


def test_a_project_of_version_1_opens():
    project = Project.open(Path(__file__).with_name("version-1.lfseg"))
    expected = np.load(Path(__file__).with_name("version-1.npz"))
    assert np.array_equal(project.field.views, expected["views"])
    assert np.array_equal(project.hierarchy.labels(6), expected["labels"])
    for name in "disparity", "objects", "scribbles":
        assert np.array_equal(getattr(project, name), expected[name])
    assert project.catalogue[7] == ("cup", "#ff8000") and project.settings["regions"] == {"balance": 2.0}
    project.commit()
    marked = expected["scribbles"] > 0
    assert np.array_equal(project.objects[marked], expected["scribbles"][marked])
    project.pick((0, 0, 3, 3), 6, 9)
    assert project.objects[0, 0, 3, 3] == 9


def test_a_project_of_version_1_is_saved_as_the_present_version_around_its_old_parts(tmp_path):
    path = shutil.copytree(Path(__file__).with_name("version-1.lfseg"), tmp_path / "a.lfseg")
    old, project = read_manifest(path), Project.open(path)
    project.describe(7, "mug")
    project.save()
    new = read_manifest(path)
    assert (old["version"], old["lfseg"], new["version"], new["lfseg"]) == (
        1,
        None,
        3,
        version("napari-lfseg"),
    )
    assert {name for name in old["parts"] if old["parts"][name] != new["parts"][name]} == {"edits"}
    again = Project.open(path)
    assert again.catalogue[7].name == "mug" and again.settings == project.settings
    assert np.array_equal(
        again.hierarchy.labels(6), np.load(Path(__file__).with_name("version-1.npz"))["labels"]
    )


def test_a_project_of_version_2_opens():
    project = Project.open(Path(__file__).with_name("version-2.lfseg"))
    expected = np.load(Path(__file__).with_name("version-2.npz"))
    assert np.array_equal(project.field.views, expected["views"])
    assert np.array_equal(project.hierarchy.labels(6), expected["labels"])
    for name in "disparity", "objects", "scribbles":
        assert np.array_equal(getattr(project, name), expected[name])
    assert project.catalogue[2].name == "cup" and project.class_of == {2: "crockery"}
    assert project.field.depth_scale.metres(np.zeros(1)) == pytest.approx(2)


def test_a_project_of_version_3_opens():
    project = Project.open(Path(__file__).with_name("version-3.lfseg"))
    expected = np.load(Path(__file__).with_name("version-3.npz"))
    assert np.array_equal(project.field.views, expected["views"])
    assert np.array_equal(project.hierarchy.labels(6), expected["labels"])
    assert np.array_equal(project.scene.outlined[1, 1], expected["outlines"])
    for name in "disparity", "objects", "scribbles":
        assert np.array_equal(getattr(project, name), expected[name])
    assert project.catalogue[7] == ("cup", "#ff8000") and project.class_of == {7: "crockery"}
    assert project.classes == ("cutlery", "crockery") and project.view_state == {"regions": 6}
    assert project.settings["regions"] == {"balance": 2.0}
    assert project.clicked.label == 9 and project.clicked.prompts[:2] == (((1, 1, 27, 6),), ((0, 2, 5, 35),))
    assert np.array_equal(project.preview[1, 1], expected["preview"][1, 1])
    assert project.field.depth_scale.metres(np.zeros(1)) == pytest.approx(2)
    assert project.work.swapped and project.work.depth.is_corrected and not project.unsaved
    source = project.field.source
    assert source.path is None and source.frame_files[source.views[0, 0]] == "view_2_2.png"
    assert [name for name, _, _ in source.prints] == list(source.frame_files)


def test_what_an_old_reader_found_becomes_a_source():
    metadata = {
        "layout": "views",
        "stored_grid": [5, 3],
        "input_shape": [3, 5, 40, 60],
        "order": "transpose",
        "part": {"central": 2, "crop": [4, 6, 20, 30], "shrink": 2},
        "files": [["b0", "c0"], ["b1", "c1"]],
        "channels": [2],
        "white": 1023,
        "focal_length": 50.0,
        "missing": [[0, 1]],
        "notes": ["Read.", "The view order is inferred", "Unsure."],
        "doubt": "Unsure.",
        "mine": 1,
    }
    facts = upgraded_field({"metadata": metadata, "linear": True}, (2, 2, 10, 15, 1))
    source = lfseg.Source.from_json(facts["source"])
    assert [note.kind for note in source.notes] == ["found", "reordered", "doubt"]
    assert (source.shape, source.size, source.channels, source.white) == (
        (2, 2, 10, 15),
        (40, 60),
        (2,),
        1023,
    )
    assert source.names.tolist() == [["b0", "b1"], ["c0", "c1"]]
    assert source.settings == {"order": "transpose", "channels": [2]} | metadata["part"]
    assert (facts["metadata"], facts["focal_length"], facts["missing"]) == ({"mine": 1}, 50, [[0, 1]])


def test_objects_saved_from_elsewhere_are_not_replaced_unasked(project, saved, tmp_path):
    other = Project.open(saved)
    other.pick((0, 0, 3, 3), 10, 4)
    other.save()
    project.pick((0, 0, 3, 3), 10, 5)
    for path in None, saved:
        with pytest.raises(OutputError, match="from elsewhere"):
            project.save(path)
    assert Project.open(saved).objects[0, 0, 3, 3] == 4 and project.modified
    for path in tmp_path / "b.lfseg", saved, saved:
        other.save(path)
    project.save(overwrite=True)
    project.save()
    assert Project.open(saved).objects[0, 0, 3, 3] == 5


def test_saving_mends_its_own_damaged_folder_and_no_other(project, saved):
    (saved / "zarr.json").unlink()
    with pytest.raises(OutputError, match="other things"):
        Project(project.field).save(saved)
    project.save()
    assert {entry.name for entry in saved.iterdir()} == {*parts(saved).values(), "zarr.json"}
    shutil.rmtree(saved)
    saved.write_text("mine")
    with pytest.raises(OutputError, match="not a project"):
        project.save()
