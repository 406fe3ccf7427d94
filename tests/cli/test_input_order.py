"""Whatever order the views were stored in, results and options line up with the files."""

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main

STORAGES = {
    "flip-rows": lambda array: array[:4, :4][::-1],
    "transpose,flip-cols": lambda array: array[1:4, ::-1].swapaxes(0, 1),
}


def call(*words):
    assert main([str(word) for word in words]) == 0


@pytest.fixture(params=STORAGES)
def stored(request, scene, tmp_path, monkeypatch):
    """Puts an array as the views lie in ``in.npy``, of which ``in.lfseg`` is a project with objects."""
    monkeypatch.chdir(tmp_path)
    store = STORAGES[request.param]
    np.save("in.npy", store(scene.views))
    project = lfseg.Project(lfseg.read("in.npy"))
    assert project.field.metadata["order"] == request.param
    np.save("true.npy", store(scene.labels))
    project.import_labels(lfseg.io.read_labels("true.npy", field=project.field))
    project.save("in.lfseg")
    return store


def test_exports(stored, scene, capsys):
    views, labels = stored(scene.views), stored(scene.labels)
    for name, words, expected in [
        ("views", [], views),
        ("views", ["--view", 3, 0], views[3, 0]),
        ("objects", [], labels),
        ("objects", ["--view", 0, 1], labels[0, 1]),
        ("mask", ["--objects", 2], 255 * (labels == 2)),
        ("cutouts", [], np.concatenate([views, np.full_like(views[..., :1], 255)], axis=4)),
    ]:
        call("export", "in.lfseg", name, *words, "-o", "out.npy", "--overwrite")
        assert np.array_equal(np.load("out.npy"), expected)
        line = capsys.readouterr().err
        assert "reordered" in line and line.count("\n") == 1


def test_depth_and_labels(stored, scene):
    labels, truth = stored(scene.labels), stored(scene.disparity)
    centre = labels.shape[0] // 2, labels.shape[1] // 2
    call("depth", "in.npy", "-o", "all.npy")
    call("depth", "in.npy", "-o", "one.pfm")
    disparity = np.load("all.npy")
    assert np.array_equal(lfseg.io.read_disparity("one.pfm"), disparity[centre])
    assert abs(disparity - truth).mean() < abs(disparity - truth[::-1]).mean()
    for view, words in (centre, []), ((3, 0), ["--view", 3, 0]):
        Image.fromarray(labels[view]).save("mask.png")
        call("propagate", "in.npy", "--labels", "mask.png", *words, "-o", "out.npy", "--overwrite")
        assert np.array_equal(np.load("out.npy")[view], labels[view])
        assert (np.load("out.npy") == labels).mean() > 0.98


def test_scribbles_on_all_views_are_taken_in_the_order_of_the_files(stored, scene):
    marks = np.zeros_like(stored(scene.labels))
    marks[0, 0, 10:14, 5:90], marks[3, 1, 60:64, 40:60] = 1, 2
    np.save("marks.npy", marks)
    call("scribble", "in.npy", "--scribbles", "marks.npy", "-o", "out.npy")
    assert np.array_equal(np.load("out.npy")[marks > 0], marks[marks > 0])
