import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg import InputError, LimitError, propagate_labels, segment_scribbles
from lfseg.samples import render_scene


def dabs(truth, radius=4):
    """A dab at the deepest point of each object."""
    scribbles, (y, x) = np.zeros_like(truth), np.indices(truth.shape)
    for label in np.unique(truth):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        at = np.unravel_index(depth.argmax(), truth.shape)
        scribbles[(np.hypot(y - at[0], x - at[1]) < radius) & (depth > min(2, depth.max() / 2))] = label
    return scribbles


def test_dabs_give_every_object_in_every_view_in_the_users_values(scene):
    values = np.array([0, 900, 3, -5, 70, 12], np.int16)
    scribbles, fractions = values[dabs(scene.labels[2, 2])], []
    scribbles.flags.writeable = False
    result = segment_scribbles(scene.views, scribbles, progress=lambda _, done: fractions.append(done))
    assert result.dtype == np.int16
    assert (result == values[scene.labels]).mean() > 0.99
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_strokes_may_lie_in_any_view_or_epi(cards):
    scribbles = np.zeros_like(cards.labels)
    scribbles[0, 4, 3:6, 10:60], scribbles[1, :, 20, 22:30], scribbles[:, 3, 44:48, 50] = 1, 2, 3
    result = segment_scribbles(cards.field, da.from_array(scribbles), cards.disparity)
    assert (result == cards.labels).mean() > 0.999


def test_scribbled_rays_keep_their_labels_even_within_one_bundle(cards):
    scribbles = np.zeros_like(cards.labels)
    scribbles[2, 2] = dabs(cards.labels[2, 2])
    scribbles[2, 2, 20, 20], scribbles[2, 3, 20, 19], scribbles[4, 4, 60, 5] = 1, 9, 3
    result = np.asarray(segment_scribbles(cards.field, scribbles, cards.disparity))
    assert np.array_equal(result[scribbles > 0], scribbles[scribbles > 0])
    assert (result == cards.labels).mean() > 0.99


def test_a_slip_over_the_edge_does_not_claim_the_backdrop(cards):
    scribbles = dabs(cards.labels[2, 2], 6)
    scribbles[20:22, 10:30] = 2
    result = segment_scribbles(cards.field, scribbles, cards.disparity)
    assert (result == cards.labels).mean() > 0.985


def test_one_label_alone_gets_a_background(cards):
    scribbles = dabs(cards.labels[2, 2]) == 3
    result = segment_scribbles(cards.field, scribbles, cards.disparity)
    assert (result == (cards.labels == 3)).mean() > 0.995


def test_depth_parts_what_colour_cannot(cards):
    grey = cards.field.views[..., 0] - np.uint8([0, 0, 110, 0])[cards.labels]
    scribbles = dabs(cards.labels[2, 2])
    with_depth, without = (
        (segment_scribbles(grey, scribbles, cards.disparity, use_depth=use) == cards.labels).mean()
        for use in (True, False)
    )
    assert with_depth > 0.995
    assert without < with_depth


def test_the_result_does_not_depend_on_threads(scene, monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("LFSEG_THREADS", threads)
        results.append(np.asarray(segment_scribbles(scene.field, dabs(scene.labels[2, 2]))))
    assert np.array_equal(*results)


@pytest.mark.parametrize("grid", [(2, 2), (1, 5), (4, 1)])
def test_any_grid(grid):
    scene = render_scene(2, grid=grid, size=(64, 96), objects=2, kind="flat")
    centre = scene.labels[scene.field.centre]
    assert (segment_scribbles(scene.views, dabs(centre)) == scene.labels).mean() > 0.96
    assert (propagate_labels(scene.views, centre) == scene.labels).mean() > 0.98


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (2, 2), (24, 24)])
@pytest.mark.parametrize("last", [4, 6])
def test_tiny_and_blank_views(size, last):
    blank, scribbles = np.zeros((3, 3, *size)), np.zeros(size, int)
    scribbles[0, 0], scribbles[-1, -1] = 4, last
    result = np.asarray(segment_scribbles(blank, scribbles))
    assert np.array_equal(result[1, 1][scribbles > 0], scribbles[scribbles > 0])
    assert set(np.unique(result)) <= {0, 4, last}
    assert np.array_equal(propagate_labels(blank, scribbles)[1, 1], scribbles)


@pytest.mark.parametrize(
    ("scribbles", "error", "cause"),
    [
        (np.zeros((64, 80), int), InputError, "no scribbles"),
        (np.ones((64, 80, 3), int), InputError, "shape"),
        (np.full((64, 80), 0.3), InputError, "whole"),
        (np.arange(64 * 80).reshape(64, 80), LimitError, "limit is 1,000"),
    ],
)
def test_bad_scribbles_are_named(cards, scribbles, error, cause):
    with pytest.raises(error, match=cause):
        segment_scribbles(cards.field, scribbles)


def test_a_large_object_keeps_a_shaded_part_that_is_unlike_the_background(data):
    field = lfseg.read(data / "hci2016/cotton")
    truth = np.unique(field.true_labels, return_inverse=True)[1] + 1
    scribbles = np.zeros_like(truth)
    scribbles[150:500, 188:193], scribbles[40:45, 10:200] = truth[300, 190], truth[40, 10]
    assert (segment_scribbles(field, scribbles)[4, 4] == truth).mean() > 0.99


def test_an_object_takes_no_far_island_behind_a_table(data):
    field = lfseg.read(data / "camera_array/Dolls")
    scribbles = np.zeros(field.size, np.uint8)
    for label, (y, x) in enumerate([(280, 90), (330, 300), (520, 230), (520, 420), (460, 640)], 1):
        scribbles[y : y + 5, x : x + 90] = label
    assert not (segment_scribbles(field, scribbles)[1, 1][720:] == 5).any()


def test_a_real_scene(data):
    field = lfseg.read(data / "hci2016/cotton", central=5)
    truth = np.unique(field.true_labels, return_inverse=True)[1] + 1
    scribbles = dabs(truth, 20)
    scribbles[250:400, 460:464] = truth[300, 460]
    assert (segment_scribbles(field, scribbles)[2, 2] == truth).mean() > 0.99
