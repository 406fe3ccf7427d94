import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.samples import render_scene

CENTRE = 2, 2


@pytest.fixture(scope="module")
def truth():
    return render_scene(1, (5, 5), (96, 128), objects=3, kind="mixed")


def largest(truth):
    return 2 + int(np.bincount(truth.labels[CENTRE].ravel())[2:].argmax())


def spoilt(truth, label):
    """A project with true objects, in which one is noisy, and has a fifth of it at another depth."""
    own, depth = truth.labels[CENTRE] == label, truth.disparity[CENTRE].copy()
    depth[own] += np.random.default_rng(0).normal(0, 0.05, own.sum())
    hole = own & (np.arange(128) < np.quantile(np.nonzero(own)[1], 0.2))
    depth[hole] -= 1
    project = lfseg.Project(truth.field)
    project.use_disparity(depth)
    project.import_labels(truth.labels)
    return project


def wrong(project, truth, label, tolerance=0.07):
    """The share of an object's rays that are wrong, in the worst view."""
    bad = np.abs(np.asarray(project.disparity) - truth.disparity) > tolerance
    return max(bad[view][truth.labels[view] == label].mean() for view in np.ndindex(5, 5))


@pytest.mark.parametrize("shape", ["plane", "smooth"])
def test_the_backdrop_is_mended_in_all_views_and_the_rest_stays(truth, shape):
    project = spoilt(truth, 1)
    before, others = project.disparity[CENTRE], truth.labels[CENTRE] != 1
    assert wrong(project, truth, 1) > 0.2
    project.fit_depth(1, shape)
    assert wrong(project, truth, 1) < 0.01
    np.testing.assert_array_equal(project.disparity[CENTRE][others], before[others])


def test_a_plane_is_one_plane_in_all_views(truth):
    label = largest(truth)
    project = spoilt(truth, label)
    project.fit_depth(label)
    row, col, y, x = rays = np.nonzero(ndimage.binary_erosion(truth.labels == label, np.ones((1, 1, 3, 3))))
    d = np.asarray(project.disparity)[rays]
    basis = np.column_stack([np.ones(len(d)), y + d * (row - 2), x + d * (col - 2)])
    plane = np.linalg.lstsq(basis[(row == 2) & (col == 2)], d[(row == 2) & (col == 2)])[0]
    assert np.mean(np.abs(basis @ plane - d) < 0.02) > 0.998


def test_a_smooth_surface_keeps_its_curve_and_heeds_confidence():
    y, x = np.indices((64, 64))
    dome = np.float32(1 - ((y - 32) ** 2 + (x - 32) ** 2) / 2000)
    doubted = (y // 4 + x // 4) % 3 > 0
    project = lfseg.Project(np.zeros((1, 1, 64, 64), np.uint8))
    project.use_disparity(np.where(doubted, -1, dome), confidence=~doubted)
    project.objects[...] = 1
    assert np.quantile(np.abs(project.fit_depth(1, "smooth")[0, 0] - dome), 0.95) < 0.03


@pytest.mark.parametrize("view", [CENTRE, (0, 4)])
def test_marked_depth_is_filled_from_around(truth, view):
    depth = truth.disparity[CENTRE].copy()
    room = ndimage.distance_transform_edt(np.pad(truth.labels[CENTRE] == 1, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(room.argmax(), room.shape)
    depth[y - 4 : y + 4, x - 4 : x + 4] += 1
    project = lfseg.Project(truth.field)
    error = project.use_disparity(depth) - truth.disparity
    blob = ndimage.binary_opening(error > 0.5, np.ones((1, 1, 5, 5)))
    assert blob.any(axis=(2, 3)).sum() > 15
    filled = project.refill_depth(ndimage.binary_dilation(blob[view], iterations=3), view)
    assert np.abs(filled - truth.disparity)[blob].max() < 0.07


def test_a_correction_is_one_step_of_undo_and_is_saved(truth, tmp_path):
    project = spoilt(truth, 1)
    regions, before = project.segment(), np.asarray(project.disparity)
    project.save(tmp_path / "a.lfseg")
    after = np.asarray(project.fit_depth([1, largest(truth)], "smooth"))
    assert project.modified and project.hierarchy is None
    project.undo()
    assert project.hierarchy is regions and np.array_equal(project.disparity, before)
    project.redo()
    project.save()
    opened = lfseg.Project.open(tmp_path / "a.lfseg")
    np.testing.assert_array_equal(opened.disparity, after)
    opened.fit_depth(1)
    assert wrong(opened, truth, 1) < 0.01


def test_a_correction_outlives_a_crash(truth):
    project = spoilt(truth, 1)
    session = lfseg.project.Autosave(project)
    after = np.asarray(project.fit_depth(1))
    session.write()
    project.describe(1, "wall")
    session.close()
    again = lfseg.Project(project.field)
    lfseg.project.Autosave(again).restore()
    np.testing.assert_array_equal(again.disparity, after)
    assert again.catalogue[1].name == "wall"


def test_a_users_map_for_all_views_stands_outside_the_object(truth):
    project, own = lfseg.Project(truth.field), truth.labels == largest(truth)
    project.use_disparity(truth.disparity)
    project.import_labels(truth.labels)
    np.testing.assert_array_equal(np.asarray(project.fit_depth(largest(truth)))[~own], truth.disparity[~own])


@pytest.mark.parametrize("shape", ["plane", "smooth"])
@pytest.mark.parametrize("where", [np.s_[2, 2, 5, 5], np.s_[:, :, 7], np.s_[0, 0, :9, :2]])
def test_an_object_of_a_ray_a_line_or_one_view(truth, shape, where):
    project = lfseg.Project(truth.field)
    project.use_disparity(truth.disparity[CENTRE])
    project.objects[where] = 1
    assert np.abs(project.fit_depth(1, shape)).max() < 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda project: project.fit_depth(99), "object 99"),
        (lambda project: project.fit_depth([]), "Name the object"),
        (lambda project: project.fit_depth(1, "sphere"), "'plane' or 'smooth'"),
        (lambda project: project.refill_depth(np.zeros((96, 128), bool)), "empty"),
        (lambda project: project.refill_depth(np.ones((96, 128), bool)), "whole view"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(truth, call, cause):
    project = spoilt(truth, 1)
    results = project.results
    with pytest.raises(lfseg.InputError, match=cause):
        call(project)
    assert project.results is results
