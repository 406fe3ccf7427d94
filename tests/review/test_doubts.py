import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main
from lfseg.geometry import Cameras
from lfseg.review.sheet import SIDE, tiles_of
from lfseg.samples import render_scene


@pytest.fixture(scope="module")
def made():
    return render_scene(2, (5, 5), (96, 128), objects=3, kind="flat", disparity=(-1, 1))


@pytest.fixture
def project(made):
    project = lfseg.Project(made.field)
    project.use_disparity(made.disparity)
    project.import_labels(made.labels * (made.labels > 1))
    return project


def test_true_labels_and_no_labels_raise_no_doubt(made, project):
    assert project.review() == [] == lfseg.Project(made.field).review()


@pytest.mark.parametrize("label", [0, 3], ids=["a bite", "another object"])
def test_a_fault_in_one_view_comes_first(made, project, label):
    wrong = made.labels[1, 4] == 2
    wrong[: int(np.nonzero(wrong)[0].mean())] = False
    project.paint(wrong, label, view=(1, 4), carry=False)
    doubts = project.review()
    assert {doubt.view for doubt in doubts} == {(1, 4)} and {doubt.label for doubt in doubts} == {
        2,
        label,
    } - {0}
    assert "other views" in doubts[0].reason and wrong[doubts[0].place]


def test_an_object_that_one_view_lacks_is_in_doubt_there(made, project):
    project.paint(made.labels[4, 1] == 3, 0, view=(4, 1), carry=False)
    assert [(doubt.view, doubt.label) for doubt in project.review()] == [((4, 1), 3)]


def test_an_outline_across_a_surface_is_in_doubt(made, project):
    patch = np.zeros((96, 128), bool)
    patch[4:16, 4:20] = True
    project.paint(patch & (made.labels[2, 2] == 1), 9)
    assert (project.review()[0].label, project.review()[0].reason) == (9, "the outline follows no edge")


def test_a_correction_reaches_the_views_around_it(made, project):
    wrong = made.labels[0, 0] == 2
    project.paint(made.labels == 2, 3, carry=False)
    project.paint(wrong, 2, view=(0, 0))
    assert (project.objects[:2, :2] == 2)[made.labels[:2, :2] == 2].mean() > 0.97


def test_the_sheet_shows_the_centre_the_doubtful_and_the_outer_views(made, project):
    project.paint(made.labels[4, 1] == 3, 0, view=(4, 1), carry=False)
    doubts = project.review()
    tiles = tiles_of(made.field, project.objects, 3, doubts)
    assert [tile.view for tile in tiles] == [(2, 2), (4, 1), (0, 0), (4, 4), (0, 4), (4, 0)]
    assert [(tile.picture == (255, 221, 0)).all(axis=-1).any() for tile in tiles] == [1, 0, 1, 1, 1, 1]


def test_the_command_writes_the_sheet(project, tmp_path):
    project.describe(2, "two\nlines")
    project.save(tmp_path / "a.lfseg")
    main(
        ["export", str(tmp_path / "a.lfseg"), "review", "--objects", "2", "3", "-o", str(tmp_path / "a.png")]
    )
    with Image.open(tmp_path / "a.png") as sheet:
        assert (sheet.width // SIDE, sheet.height // SIDE) == (5, 2)


def test_a_highlight_in_the_middle_of_an_object_raises_no_doubt():
    rng = np.random.default_rng(0)
    views = np.tile(rng.integers(0, 60, (64, 64, 3), np.uint8), (1, 3, 1, 1, 1))
    views[:, :, 12:52, 12:52] += 100
    views[0, 0, 22:42, 22:42] = 255
    project = lfseg.Project(lfseg.LightField(views, cameras=Cameras.ideal((1, 3))))
    project.use_disparity(np.zeros((64, 64), np.float32))
    project.import_labels(np.pad(np.ones((40, 40), int), 12))
    assert project.review() == []
