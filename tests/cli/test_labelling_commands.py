import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lfseg
from lfseg.cli.main import main


def run(*words):
    return main([str(word) for word in words])


def save_views(folder, scene):
    folder.mkdir(parents=True)
    for row, col in np.ndindex(5, 5):
        Image.fromarray(scene.views[row, col]).save(folder / f"{row + 1}_{col + 1}.png")
    return folder


def strokes(labels):
    """Up to 60 pixels from the inside of each object."""
    inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    marks = np.zeros_like(labels)
    for label in np.unique(labels):
        marks.put(np.flatnonzero(inner & (labels == label))[:60], label)
    return marks


@pytest.fixture
def views(tmp_path, scene):
    return save_views(tmp_path / "set" / "first", scene)


def test_strokes_painted_over_another_view(views, tmp_path, scene):
    marks = strokes(scene.labels[1, 3])
    inks = np.uint8([(0, 0, 0), (0, 0, 255), (0, 255, 0), (0, 255, 255), (255, 0, 0), (255, 0, 255)])
    Image.fromarray(np.where(marks[..., None], inks[marks], scene.views[1, 3])).save(tmp_path / "s.png")
    out = tmp_path / "out.npy"
    assert run("scribble", views, "--scribbles", tmp_path / "s.png", "--view", 1, 3, "-o", out) == 0
    assert (np.load(out) == scene.labels).mean() > 0.985


def test_a_projects_own_scribbles(tmp_path, scene):
    project = lfseg.Project(scene.field)
    project.scribble(strokes(scene.labels[2, 2]))
    project.save(tmp_path / "p.lfseg")
    assert run("scribble", tmp_path / "p.lfseg", "-o", tmp_path / "out.npy") == 0
    assert np.array_equal(np.load(tmp_path / "out.npy"), project.update_preview())


def test_the_datasets_own_labels(views, tmp_path, scene):
    np.save(views / "label.npy", scene.labels[2, 2])
    assert run("propagate", views, "-o", tmp_path / "out.tif") == 0
    assert (lfseg.io.read_labels(tmp_path / "out.tif") == scene.labels).mean() > 0.99


@pytest.mark.parametrize(
    ("stored", "pattern"),
    [("set/{}/Mask_v2.PNG", "mask*.png"), ("set/{}_m.png", "{name}_m.png"), ("m/{}.png", "m/{name}.png")],
)
def test_many_light_fields_each_find_their_labels(views, tmp_path, scene, stored, pattern, monkeypatch):
    second = save_views(tmp_path / "set" / "sec[o]nd", scene)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m").mkdir()
    for factor, folder in enumerate([views, second], 1):
        Image.fromarray(scene.labels[2, 2] * factor).save(stored.format(folder.name))
    assert run("propagate", views, second, "--labels", pattern, "-o", "out") == 0
    for factor, folder in enumerate([views, second], 1):
        assert np.array_equal(np.load(f"out/{folder.name}.npy")[2, 2], scene.labels[2, 2] * factor)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["scribble"], "--scribbles"),
        (["propagate"], "--labels"),
        (["propagate", "--labels", "none.png"], "no none.png"),
        (["propagate", "--labels", "1_*.png"], "fits both"),
        (["propagate", "--view", 0, 0], "name the file"),
    ],
)
def test_what_is_missing_is_named(views, tmp_path, capsys, words, cause):
    assert run(words[0], views, *words[1:], "-o", tmp_path / "out.npy") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out.npy").exists()


def test_the_labels_are_never_replaced(views, tmp_path, scene):
    np.save(file := tmp_path / "labels.npy", scene.labels[2, 2])
    assert run("propagate", views, "--labels", file, "-o", file, "--overwrite") == 1
    assert np.load(file).ndim == 2
