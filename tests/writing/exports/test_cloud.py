import shutil
from pathlib import Path

import numpy as np
import pytest

import lfseg
from lfseg import InputError, Project
from lfseg.project.container import read_manifest
from lfseg.writing.exports import Request


def read_ply(name):
    ply = pytest.importorskip("trimesh.exchange.ply")
    with Path(name).open("rb") as file:
        return ply.load_ply(file)["metadata"]["_ply_raw"]["vertex"]["data"]


def inside(scene, disparity):
    """A ray of the centre view amid the surface that is nearest to a disparity."""
    from scipy.ndimage import distance_transform_edt

    labels = scene.labels[2, 2]
    own = labels == labels.flat[np.abs(scene.disparity[2, 2] - disparity).argmin()]
    return 2, 2, *np.unravel_index(distance_transform_edt(own).argmax(), own.shape)


def test_a_cloud_holds_hidden_points_and_says_that_it_is_not_in_metres(call, saved, project, scene, capsys):
    assert call("export", saved, "cloud", "-o", "all.ply") == 0
    assert "camera is not known" in capsys.readouterr().out
    assert b"camera is not known" in Path("all.ply").read_bytes()
    points, shown = read_ply("all.ply"), project.scene.shown()
    assert len(points) == len(project.scene) > shown.size
    assert np.array_equal(points["object"][shown], scene.labels[2, 2])
    assert np.array_equal(points["green"], project.scene.points.colour[:, 1])
    for view in project.scene.views:
        assert (points["object"][project.scene.shown(view)] == scene.labels[view]).mean() > 0.97
    assert call("export", saved, "cloud", "--objects", 2, "-o", "one.ply") == 0
    assert np.array_equal(read_ply("one.ply"), points[points["object"] == 2])


@pytest.mark.parametrize("part", [{}, {"crop": (8, 40, 64, 80), "shrink": 2}])
def test_a_cloud_is_in_metres_whatever_part_was_read(tmp_path, scene, part):
    np.save(tmp_path / "a.npy", scene.views)
    project, shrink = Project(lfseg.read(tmp_path / "a.npy", **part)), part.get("shrink", 1)
    project.use_disparity(np.full(project.field.size, 1 / shrink))
    project.calibrate(baseline=0.02, focal_length=25, sensor_width=16, focus=4)
    top, left = part.get("crop", (0, 0))[:2]
    corner = Request(project).cloud().positions[project.scene.shown()[0, 0]]
    # 200 pixels of focal length and 0.02 m make 1 pixel a step 2 m, when 0 is 4 m.
    assert corner == pytest.approx([(left + shrink / 2 - 64) / 100, (top + shrink / 2 - 48) / 100, 2])


def test_the_project_keeps_the_distances_of_two_points(call, saved, scene):
    shutil.copytree(saved, "a.lfseg")
    near, far, parts = inside(scene, 99), inside(scene, -99), read_manifest(saved)["parts"]
    assert call("calibrate", "a.lfseg", "--point", *near[2:], 1.5, "--point", *far[2:], 6) == 0
    assert read_manifest(Path("a.lfseg"))["parts"] == parts
    assert call("export", "a.lfseg", "disparity", "--metres", "-o", "m.npy") == 0
    assert [np.load("m.npy")[ray] for ray in (near, far)] == pytest.approx([1.5, 6], rel=0.01)
    project = Project.open("a.lfseg")
    assert "assume a focal length" in Request(project).cloud().unit
    scale = project.field.depth_scale
    project.calibrate([(near, 3), (far, 9)], baseline=0.1)
    assert project.modified and Request(project).cloud().unit == "metres"
    project.undo()
    assert project.field.depth_scale == scale and not project.modified


def test_a_camera_that_cannot_be_is_refused(project, scene):
    near, far = inside(scene, 99), inside(scene, -99)
    for cause, options in {
        "two points": {"baseline": 0.1},
        "same depth": {"points": [(near, 1), (near, 2)]},
        "larger distance": {"points": [(near, 2), (far, 1)]},
        "above 0": {"baseline": float("nan"), "focal_length": 100},
        "no view": {"points": [(near, 1), ((2, 2, 96, 0), 2)]},
        "millimetres": {"baseline": 0.1, "focal_length": 5},
        "infinity": {"baseline": 0.1, "focal_length": 100},
    }.items():
        with pytest.raises(InputError, match=cause):
            project.calibrate(**options)
    assert not project.modified


def test_a_benchmark_s_camera_gives_the_focal_length(data):
    field = lfseg.read(data / "hci2016/cotton", central=1)
    assert field.focal_length == pytest.approx(100 / 35 * 512)


def test_a_project_of_version_1_takes_classes_and_a_camera(tmp_path):
    path = shutil.copytree(Path(__file__).parents[2] / "project/version-1.lfseg", tmp_path / "a.lfseg")
    project = Project.open(path)
    assert (project.classes, project.class_of, project.provenance["models"]) == ((), {}, [])
    project.classify(7, "crockery")
    project.calibrate(baseline=0.5, focal_length=100, focus=2)
    project.save()
    again = Project.open(path)
    assert (again.class_of, again.field.depth_scale) == ({7: "crockery"}, (50, 25))
    assert np.array_equal(again.objects, project.objects)
