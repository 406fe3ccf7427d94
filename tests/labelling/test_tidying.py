import numpy as np
import pytest
from scipy import ndimage

from lfseg import InputError, Project


@pytest.fixture
def project(cards):
    project = Project(cards.field)
    project.use_disparity(cards.disparity)
    return project


def tidy(project, objects, label, how, size=None):
    """The objects after tidying, which one undo takes back."""
    project.import_labels(objects)
    assert project.tidy(label, how, size)
    result = np.asarray(project.objects)
    assert project.undo() and np.array_equal(project.objects, objects)
    return result


def test_islands_go_to_what_lies_round_them(project, cards):
    clean = cards.labels * (cards.labels > 1)
    objects = clean.copy()
    objects[:, :, 2:5, 70:73] = objects[0, 1, 42:44, 50:52] = 2
    objects[:, :, 58:60, 5:7] = 3
    assert np.array_equal(tidy(project, objects, [2, 3], "remove_islands"), clean)


def test_the_largest_piece_is_never_an_island(project, cards):
    project.import_labels(cards.labels == 3)
    assert not project.tidy(1, "remove_islands", size=10**6)
    assert project.undo() and project.objects.is_empty


def test_small_holes_are_filled_but_not_with_another_objects_rays(project, cards):
    wanted = np.uint8(cards.labels == 3)
    wanted[2, 2, 30:42, 38:50], wanted[2, 2, 46, 56] = 0, 7
    objects = wanted.copy()
    objects[:, :, 44:46, 52:54] = 0
    assert np.array_equal(tidy(project, objects, 1, "fill_holes"), wanted)
    assert tidy(project, objects, 1, "fill_holes", 200)[2, 2, 35, 44] == 1


def test_smoothing_evens_an_outline_and_keeps_area_and_thin_parts(project):
    y, x = np.indices((64, 80))
    radius, angle = np.hypot(y - 32, x - 30), np.arctan2(y - 32, x - 30)
    rod = (np.abs(y - 32) < 2) & (x > 30)
    objects = np.broadcast_to(2 - ((radius < 20 + 1.5 * np.sin(24 * angle)) | rod), project.field.shape)
    result = tidy(project, objects, 1, "smooth")[4, 0]
    assert np.isin(result, (1, 2)).all()
    assert (result[(radius < 19.3) | (y == 32) & rod] == 1).all() and (
        result[(radius > 20.7) & (x < 45)] == 2
    ).all()


def test_a_rough_outline_snaps_to_the_edge_in_every_view(project, cards):
    truth = cards.labels == 3
    rough = ndimage.shift(truth, (0, 0, 3, -4), order=0)
    assert np.mean(tidy(project, rough, 1, "snap") != truth) < 0.002 < 0.05 < np.mean(rough != truth)


def test_the_rest_goes_to_a_new_object(project, cards):
    assert np.array_equal(tidy(project, cards.labels * (cards.labels > 1), 1, "take_rest"), cards.labels)
    assert project.redo() and 1 in project.catalogue


def test_an_edit_made_meanwhile_stays(project):
    def paint(*_):
        project.objects[0, 0, 0, 0] = 5

    project.tidy(1, "take_rest", progress=paint)
    assert project.objects.counts() == {1: project.objects.size - 1, 5: 1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((1, "polish"), "ways to tidy"), ((1, "smooth", 0), "size"), ((9, "snap"), "object 9")],
)
def test_bad_requests_are_named(project, arguments, cause):
    with pytest.raises(InputError, match=cause):
        project.tidy(*arguments)
