import multiprocessing
import os
import pickle
import shutil

import numpy as np
import pytest
import zarr

import lfseg
from lfseg import Project


def sent(value):
    return pickle.loads(pickle.dumps(value))


def test_every_result_pickles(project, scene, strokes):
    field, hierarchy = scene.field, project.hierarchy
    project.pick((1, 3, 40, 60), 20)
    arrays = [
        project.disparity,
        project.disparity.confidence,
        hierarchy.labels(20),
        project.objects,
        project.objects.mask([1]),
        project.scribble(strokes),
        lfseg.propagate_labels(field, scene.labels[2, 2], project.disparity),
        lfseg.refine_disparity(project.disparity, hierarchy.labels(20)),
    ]
    for array in arrays:
        np.testing.assert_array_equal(sent(array), np.asarray(array), strict=True)
    assert np.array_equal(sent(hierarchy).labels(7), hierarchy.labels(7))
    assert np.array_equal(sent(project.disparity).confidence, project.disparity.confidence)
    flat = lfseg.flatten(field, hierarchy.labels(20), disparity=project.disparity)
    assert np.array_equal(sent(flat).views, flat.views)
    again = sent(project)
    assert np.array_equal(again.objects, project.objects) and np.array_equal(
        again.update_preview(), project.preview
    )


def test_an_open_project_travels_as_its_path_while_that_holds_its_parts(project, tmp_path):
    project.pick((1, 3, 40, 60), 20)
    project.save(tmp_path / "a.lfseg")
    opened = Project.open(project.path)
    assert len(pickle.dumps(opened.field)) < project.field.views.nbytes / 20
    again = sent(opened)
    assert not again.modified and np.array_equal(again.field.views, project.field.views)
    again.delete(1)
    again.save()
    shutil.rmtree(project.path)
    assert np.array_equal(sent(opened).hierarchy.labels(9), project.hierarchy.labels(9))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_read_an_open_project(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (5, 5, 384, 384, 3), np.uint8)
    Project(lfseg.LightField(noise, cameras=lfseg.geometry.Cameras.ideal((5, 5)))).save(tmp_path / "a.lfseg")
    views = Project.open(tmp_path / "a.lfseg").field.views

    def check():
        assert np.array_equal(views, noise)

    workers = [multiprocessing.get_context("fork").Process(target=check) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4


@pytest.mark.parametrize("version", [2, 3])
def test_a_zarr_input_outlasts_a_change_of_folder_and_fails_once_moved(scene, tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    zarr.create_array("a.zarr", data=scene.views, chunks=(1, 1, 96, 128, 3), zarr_format=version)
    first, second = (lfseg.read("a.zarr", order="as-stored") for _ in range(2))
    monkeypatch.chdir(tmp_path.parent)
    assert np.array_equal(sent(first).views, scene.views)
    (tmp_path / "a.zarr").rename(tmp_path / "b.zarr")
    second.views.forget()
    with pytest.raises(lfseg.FormatError, match="moved"):
        Project(second).save(tmp_path / "a.lfseg")
    assert not (tmp_path / "a.lfseg").exists()
