import json
import shutil
from io import BytesIO, TextIOWrapper

import numpy as np
import pytest

import lfseg
from lfseg import Project, io
from lfseg.cli.main import main


def call(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def source(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "scene.npy"
    np.save(path, scene.views[1:4, 1:4])
    return path


@pytest.fixture(scope="module")
def project(source):
    assert call("segment", source, "-o", source.with_suffix(".lfseg")) == 0
    project = Project.open(source.with_suffix(".lfseg"))
    project.pick((1, 1, 20, 20), 10, 3)
    project.pick((1, 1, 80, 100), 10, 300)
    project.save()
    return project


def test_the_command_gives_the_library_s_result(source, project, tmp_path):
    assert call("export", project.path, "labels", "--regions", 40, "-o", tmp_path / "a.npy") == 0
    assert np.array_equal(np.load(tmp_path / "a.npy"), lfseg.segment(lfseg.read(source)).labels(40))


def test_objects_from_a_file_or_a_project_bound_the_regions(source, project, tmp_path):
    np.save(tmp_path / "o.npy", stripes := np.indices(project.field.size)[1] // 50)
    for given, objects in ((tmp_path / "o.npy", stripes), (project.path, np.asarray(project.objects))):
        assert call("segment", source, "-o", tmp_path / "a.lfseg", "--objects", given, "--overwrite") == 0
        labels = Project.open(tmp_path / "a.lfseg").hierarchy.labels(len(np.unique(objects)))
        assert lfseg.metrics.achievable_accuracy(labels, objects) == 1


def test_options_and_a_user_s_disparity_reach_the_project(source, scene, tmp_path):
    np.save(tmp_path / "d.npy", scene.disparity[1:4, 1:4])
    assert (
        call("segment", source, "-o", tmp_path / "a.lfseg", "--disparity", tmp_path / "d.npy", "--balance", 2)
        == 0
    )
    made = Project.open(tmp_path / "a.lfseg")
    assert np.array_equal(made.disparity, scene.disparity[1:4, 1:4]) and made.settings["regions"] == {
        "balance": 2
    }
    assert (
        call("segment", source, "-o", tmp_path / "a.lfseg", "--range", -3, 3, "--cue", "both", "--overwrite")
        == 0
    )
    assert Project.open(tmp_path / "a.lfseg").settings == {
        "depth": {"disparity_range": [-3, 3], "cue": "both"},
        "regions": {},
    }


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.h5", "a.png", "folder"])
def test_exported_objects_and_views_read_back_equal(project, tmp_path, name):
    assert call("export", project.path, "objects", "-o", tmp_path / "objects" / name) == 0
    assert np.array_equal(io.read_labels(tmp_path / "objects" / name, field=project.field), project.objects)
    assert call("export", project.path, "views", "-o", tmp_path / name) == 0
    assert np.array_equal(lfseg.read(tmp_path / name).views, project.field.views)


def test_parts_of_a_project_are_exported(project, tmp_path):
    def export(name, *words):
        assert call("export", project.path, *words, "-o", tmp_path / name) == 0
        return tmp_path / name

    one = np.load(export("a.npy", "objects", "--objects", 3, "--view", 0, 2))
    assert one.dtype == np.uint8 and np.array_equal(one, 3 * (project.objects[0, 2] == 3))
    assert np.array_equal(io.read_disparity(export("d.pfm", "disparity")), project.disparity[1, 1])
    assert np.array_equal(np.load(export("d.npy", "disparity")), project.disparity)
    assert [each["number"] for each in json.loads(export("list.json", "catalogue").read_text())] == [3, 300]
    alpha = np.rint(255 * lfseg.matte(project.field, project.objects == 300, project.scene))
    assert np.array_equal(np.load(export("c.npy", "cutouts", "--objects", 300))[..., 3], alpha)
    assert export("overview.png", "overview", "--regions", 30).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "line",
    ["export views -o moved", "export rgbd -o moved/view_01_01.png", "flatten -o moved", "depth -o moved"],
)
def test_no_export_of_a_project_replaces_the_files_that_it_was_made_from(
    source, tmp_path, monkeypatch, capsys, line
):
    monkeypatch.chdir(tmp_path)
    io.write_views("views", np.load(source))
    Project(lfseg.read("views", shrink=2)).save("first.lfseg")
    Project.open("first.lfseg").save("a.lfseg")
    shutil.move("views", "moved")
    command, *words = line.split()
    assert (
        call(command, "a.lfseg", *words, "--overwrite") == 1
        and "replace the input" in capsys.readouterr().err
    )
    for _ in range(2):
        assert call("export", "a.lfseg", "views", "-o", "smaller", "--overwrite") == 0


@pytest.mark.parametrize("output", ["set/images/view_01_01.png", "set/images", "set", "real.png"])
def test_no_export_replaces_a_view_of_its_input(source, tmp_path, capsys, output):
    io.write_views(tmp_path / "set/images", np.load(source))
    linked = tmp_path / "set/images/view_00_00.png"
    linked.symlink_to(linked.rename(tmp_path / "real.png"))
    assert call("export", tmp_path / "set", "views", "-o", tmp_path / output, "--overwrite") == 1
    assert "replace the input" in capsys.readouterr().err
    for _ in range(2):
        assert call("export", tmp_path / "set", "objects", "-o", tmp_path / "set/labels", "--overwrite") == 0


def test_a_run_passes_over_what_labelling_has_left_beside_the_captures(project, source, tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    for name in "a.npy", "b.npy":
        shutil.copy(source, folder / name)
    shutil.copytree(source.with_suffix(".lfseg"), folder / "a.lfseg")
    (folder / "classes.json").write_text("[]")
    assert call("dataset", folder, "-o", folder / "set", "--views", "centre") == 0
    assert call("depth", folder / "*", "-o", tmp_path / "out", "--format", "pfm") == 0
    assert sorted(each.name for each in tmp_path.glob("out/*.pfm")) == ["a.pfm", "b.pfm"]


def test_a_run_over_a_folder_spares_objects_made_since(source, tmp_path, capsys):
    assert call("segment", source, "-o", tmp_path) == 0
    edited = Project.open(tmp_path / "scene.lfseg")
    edited.pick((0, 0, 0, 0))
    edited.save()
    assert call("segment", source, "-o", tmp_path) == 0
    assert call("segment", source, "-o", tmp_path, "--balance", 2) == 1
    assert "--overwrite" in capsys.readouterr().err and not Project.open(edited.path).objects.is_empty
    assert call("segment", source, "-o", tmp_path, "--balance", 2, "--overwrite") == 0
    again = Project.open(edited.path)
    assert again.settings["regions"] == {"balance": 2} and np.array_equal(again.objects, edited.objects)
    assert call("segment", source, "-o", tmp_path, "--balance", 2, "--overwrite") == 0
    assert capsys.readouterr().out.endswith("1 kept\n")


@pytest.mark.parametrize("output", [".", "scene.lfseg"])
def test_no_run_discards_objects(source, project, tmp_path, capsys, output):
    path = shutil.copytree(project.path, tmp_path / "scene.lfseg")
    for words, status in (["--balance", 2], 0), (["--order", "flip-rows"], 1), (["--shrink", 2], 1), ([], 0):
        assert call("segment", source, "-o", tmp_path / output, "--overwrite", *words) == status
        assert ("kept as it is" in capsys.readouterr().err) == status
        assert np.array_equal(Project.open(path).objects, project.objects)


def test_a_pattern_is_expanded_and_any_name_can_be_printed(source, tmp_path, monkeypatch):
    for name in "[a]光.npy", "[a]b.npy":
        shutil.copy(source, tmp_path / name)
    monkeypatch.setattr("sys.stdout", TextIOWrapper(BytesIO(), "cp1252"))
    assert call("depth", tmp_path / "[a]*.npy", "-o", tmp_path / "out") == 0
    assert {path.name for path in (tmp_path / "out").glob("*光*")} == {"[a]光.npy", "[a]光.npy.json"}
    assert call("info", tmp_path / "*光.npy") == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment {source} -o {project}", "exists"),
        ("segment {project} -o {project} --overwrite", "replace the input"),
        ("segment {source} {out}/other.npy -o {out}/a.lfseg", "names a folder"),
        ("segment {source} -o {out}/many --scheduler 127.0.0.1:port", "No dask scheduler"),
        ("segment {out}/missing -o {out}/a.lfseg", "missing"),
        ("segment {source} -o {out}/a.lfseg --balance -1", "balance"),
        ("export {project} labels --regions 0 -o {out}/a.npy", "number of regions"),
        ("export {project} views --regions 5 -o {out}/a.npy", "does not apply"),
        ("export {project} objects --objects 4 -o {out}/a.npy", "no object 4"),
        ("export {project} disparity --metres -o {out}/a.npy", "not known"),
        ("export {project} labels --view 3 0 -o {out}/a.npy", "outside"),
        ("export {project} labels -o {project}/zarr.json --overwrite", "inside the project"),
        ("export {out}/none.lfseg labels -o {out}/a.npy", "does not exist"),
    ],
)
def test_an_error_is_one_message_and_leaves_no_output(source, project, tmp_path, capsys, line, cause):
    assert (
        call(*(word.format(source=source, project=project.path, out=tmp_path) for word in line.split())) == 1
    )
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1 and not list(tmp_path.iterdir())


def test_one_exported_view_keeps_its_values_in_an_array(scene, tmp_path):
    Project(scene.views.astype(np.uint16) * 4).save(tmp_path / "a.lfseg")
    assert call("export", tmp_path / "a.lfseg", "views", "--view", 0, 1, "-o", tmp_path / "a.npy") == 0
    assert np.array_equal(np.load(tmp_path / "a.npy"), scene.views[0, 1].astype(np.uint16) * 4)


def test_a_dataset_is_not_written_into_a_project(source, project, capsys):
    assert call("segment", source, source, "-o", project.path / "more") == 1
    assert "inside the project" in capsys.readouterr().err and not (project.path / "more").exists()
