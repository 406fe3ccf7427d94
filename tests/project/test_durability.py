import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lfseg import InputError, OutputError, Project
from lfseg.project import Autosave

OLD = Path(__file__).with_name("version-1.lfseg")
RAY = (1, 3, 40, 60)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each try is a fork")
@pytest.mark.parametrize(("fault", "target"), [("kill", "over"), ("full", "over"), ("kill", "new")])
def test_a_save_cut_short_at_any_step_leaves_the_old_state_or_the_new(tmp_path, fault, target):
    script = Path(__file__).with_name("interrupted_saves.py")
    subprocess.run([sys.executable, script, OLD, tmp_path / "tries", fault, target], check=True)
    old, states = Project.open(OLD), []
    for step in sorted((tmp_path / "tries").iterdir(), key=lambda path: int(path.name)):
        if target == "new" and not (step / "p.lfseg").exists():
            states.append("old")
            Project.open(OLD).save(step / "p.lfseg")
            assert len([file for file in step.rglob("c.*") if "views" in file.parts]) == 1
            continue
        project = Project.open(step / "p.lfseg")
        states.append("new" if (project.objects == 5).all() else "old")
        assert np.array_equal(project.field.views, old.field.views)
        assert np.array_equal(project.hierarchy.labels(6), old.hierarchy.labels(6))
        if states[-1] == "old":
            assert np.array_equal(project.objects, old.objects)
            assert np.array_equal(project.disparity, old.disparity)
        else:
            assert (project.disparity == 1).all()
        if fault == "kill":
            project.save()
        assert len([entry for entry in project.path.iterdir() if entry.name != ".lock"]) == 5
    assert states == sorted(states, reverse=True) and states.count("old") > 5 and states[-1] == "new"


def test_a_disk_that_fills_in_the_middle_of_an_array_loses_nothing(project, scene, tmp_path):
    resource = pytest.importorskip("resource")
    project.pick(RAY, 20)
    project.save(tmp_path / "a.lfseg")
    before, picked = sorted(tmp_path.rglob("*")), np.array(project.objects)
    project.use_disparity(np.asarray(scene.disparity))
    project.delete(1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        for name in "b.lfseg", "a.lfseg":
            with pytest.raises(OutputError, match=name):
                project.save(tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(tmp_path.rglob("*")) == before and project.modified
    assert np.array_equal(Project.open(tmp_path / "a.lfseg").objects, picked)


def test_work_that_was_never_saved_is_offered_back_after_a_kill(tmp_path):
    code = f"""
import sys, numpy, lfseg
project = lfseg.Project(numpy.asarray(lfseg.Project.open({str(OLD)!r}).field.views))
project.objects[0, 1, 2] = 4
project.describe(4, "cup")
project.scribbles[0, 0, 0, 7] = 2
autosave = lfseg.project.Autosave(project)
autosave.write()
print(flush=True)
sys.stdin.read()
"""
    project = Project(np.asarray(Project.open(OLD).field.views))
    autosave = Autosave(project)
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as session:
        assert session.stdout.readline()
        assert autosave.offered() is None
        session.kill()
    assert Autosave(Project(project.field.views[::-1])).offered() is None
    assert autosave.offered() is not None
    autosave.restore()
    assert project.objects.counts() == {4: project.field.size[1]} and project.catalogue[4].name == "cup"
    assert project.scribbles.counts() == {2: 1} and project.modified and autosave.offered() is None
    with pytest.raises(InputError, match="no autosaved work"):
        autosave.restore()


def test_a_copy_is_offered_only_while_it_is_newer_than_the_project(project, tmp_path):
    path = tmp_path / "a.lfseg"
    project.pick(RAY, 20)
    project.save(path)
    session = Autosave(project)
    project.pick((0, 0, 0, 0), 20, 2)
    session.close()

    again = Project.open(path)
    assert Autosave(Project(project.field)).offered() is None
    Autosave(again).write()
    assert Autosave(again).offered() is not None
    project.save()
    assert Autosave(Project.open(path)).offered() is None


def test_a_copy_goes_when_it_is_declined_or_the_project_is_saved(project, tmp_path):
    project.pick(RAY, 20)
    Autosave(project).close()
    session = Autosave(project)
    session.write()
    session.decline()
    assert (
        session.offered() is None and len(list(Path(os.environ["LFSEG_STATE"]).glob("*/*/*/zarr.json"))) == 1
    )
    project.save(tmp_path / "a.lfseg")
    session.close()
    assert not list(Path(os.environ["LFSEG_STATE"]).glob("*/*/*"))


def test_autosave_works_where_the_home_cannot_be_written_to(project, tmp_path, monkeypatch):
    (tmp_path / "home").write_text("a file, under which not even root can make a folder")
    monkeypatch.delenv("LFSEG_STATE")
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "home" / name)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    project.pick(RAY, 20)
    Autosave(project).close()
    again = Project(project.field)
    Autosave(again).restore()
    assert np.array_equal(again.objects, project.objects)
    next(tmp_path.glob("lfseg-*")).chmod(0o777)  # as if another user had made it
    with pytest.raises(OutputError, match="Cannot autosave"):
        Autosave(project).write()


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "home").write_text("a file, under which not even root can make a folder")
    code = f"""
import tempfile, lfseg
real = tempfile.TemporaryFile
tempfile.TemporaryFile = lambda dir: real(dir={str(tmp_path / "home")!r})  # by which numba tries a folder
project = lfseg.Project.open({str(OLD)!r})
project.pick((0, 0, 3, 3), 6, 9)
assert project.objects[0, 0, 3, 3] == 9
assert lfseg.edits.runs._crossings.stats.cache_path is None
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    subprocess.run(
        [sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path / "home")}, check=True
    )


def test_autosave_holds_the_camera_until_it_is_saved(project, tmp_path):
    autosave = Autosave(project)
    for baseline in (0.01, 0.02):
        project.calibrate(baseline=baseline, focal_length=200, focus=1)
        autosave.write()
    autosave.close()
    later = Project(project.analysis.field)
    autosave = Autosave(later)
    autosave.restore()
    assert later.field.depth_scale == project.field.depth_scale == (4, 4)
    later.save(tmp_path / "p.lfseg")
    autosave.close()
    assert Autosave(Project(project.analysis.field)).offered() is None
