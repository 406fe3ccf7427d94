import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Run the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: main([str(word) for word in words])


@pytest.fixture(scope="session")
def saved(scene, tmp_path_factory):
    """A project with the true depth and objects. Its files run from the bottom row, and 0_1 is missing."""
    folder = tmp_path_factory.mktemp("shot") / "views"
    folder.mkdir()
    for row, col in set(np.ndindex(5, 5)) - {(0, 1)}:
        Image.fromarray(scene.views[4 - row, col]).save(folder / f"cam_{row}_{col}.png")
    project = lfseg.Project(lfseg.read(folder))
    assert project.field.metadata["order"] == "flip-rows"
    project.use_disparity(np.asarray(scene.disparity))
    project.import_labels(scene.labels)
    project.describe(2, "=1+1", "#102030")
    project.classes = ["dog", "cat"]
    project.classify([2, 3], "cat")
    project.save(folder.with_suffix(".lfseg"))
    return project.path


@pytest.fixture
def project(saved):
    return lfseg.Project.open(saved)


@pytest.fixture(scope="session")
def stored(scene):
    """The project's objects, as its files have them."""
    labels = np.array(scene.labels[::-1])
    labels[0, 1] = 0
    return labels
