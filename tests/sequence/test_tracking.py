from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.core.masks import grown
from lfseg.samples import render_moving_scene
from lfseg.sequence.tracking import aid
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.motion import forecast
from lfseg.sequence.tracking.tracker import Tracker


def moment_of(field):
    disparity = field.true_disparity[field.centre]
    edges = ndimage.morphological_gradient(disparity, footprint=ndimage.generate_binary_structure(2, 1)) > 0.3
    return Moment(field, disparity, 0.3 * edges.astype(np.float32), 0.2)


def labels_of(field):
    return (field.true_labels * (field.true_labels > 1))[field.centre]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_an_object_is_found_again_after_it_was_wholly_hidden():
    tracker, areas = Tracker(), []
    for time, field in enumerate(render_moving_scene(0, 22, (1, 3), (160, 160), objects=2, hiding=True)):
        truth = labels_of(field)
        tracker, (labels, _) = tracker.step(moment_of(field), truth, () if time else (2, 3))
        areas.append(((labels == 2).sum(), (truth == 2).sum()))
    assert (0, 0) in areas
    assert min(iou(labels == number, truth == number) for number in (2, 3)) > 0.9


def test_a_shift_and_a_turn_are_measured_to_a_tenth_of_a_pixel():
    texture = 128 + 250 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 1.5)
    moved = ndimage.shift(
        ndimage.rotate(texture, 3, reshape=False, mode="nearest"), (2.3, -4.6), mode="nearest"
    )
    first, second = (
        Moment(lfseg.LightField(each.astype(np.uint8)[None, None]), *np.zeros((2, 96, 96), np.float32), 0.2)
        for each in (texture, moved)
    )
    mask = np.hypot(*(np.indices((96, 96)) - 47.5)) < 20
    layer = Tracker().step(first, mask, [1])[0].layers[1]
    found = forecast(layer, second, np.zeros((96, 96), bool))
    assert found.found and np.allclose(found.shift, (2.3, -4.6, 0), atol=0.1)
    assert (
        np.abs(found.maps[..., 0] - moved[found.box])[found.maps[..., 6] > 0.9].mean() < 2
    )  # slopes are about 20


def test_the_mismatch_of_the_views_is_that_of_a_slow_version(clip):
    field = clip.fields[0]
    y, x = np.mgrid[10:40, 20:96]
    disparity, views = field.true_disparity[0, 1, y, x], field.views[0].astype(float)
    offs = [
        np.mean(
            [
                np.abs(
                    ndimage.map_coordinates(
                        views[col, ..., k], [y, x - disparity * (col - 1)], order=1, mode="nearest"
                    )
                    - views[1, y, x, k]
                )
                for k in range(3)
            ],
            axis=0,
        )
        for col in (0, 2)
    ]
    assert np.allclose(
        moment_of(field).mismatch(disparity, 10, 20), [np.mean(offs, 0), np.min(offs, 0)], atol=0.01
    )


@pytest.mark.parametrize("label", [0, 1])
def test_one_label_for_a_whole_blank_frame_stays(label):
    field = lfseg.LightField(np.full((1, 2, 20, 24), 90, np.uint8))
    moment, given = Moment(field, *np.zeros((2, 20, 24), np.float32), 0.1), np.full((20, 24), label)
    tracker = Tracker(rest=label).step(moment, given, [label])[0]
    assert (tracker.step(moment, given)[1].labels == label).all()


def test_depth_is_steady_where_nothing_moves_and_follows_what_does():
    scene = render_moving_scene(5, frames=5, grid=(1, 3), size=(64, 80), objects=2, noise=3)
    sequence = lfseg.Sequence.open(scene)
    sequence.estimate_depth()
    steady = [sequence[time].disparity[0, 1] for time in (3, 4)]
    alone = [lfseg.estimate_view_disparity(scene[time]) for time in (3, 4)]
    labels = np.stack([field.true_labels[0, 1] for field in scene])
    still, moving = ~grown((labels > 1).any(0), 4), labels[3] != labels[4]
    assert np.abs(np.subtract(*steady))[still].mean() < 0.5 * np.abs(np.subtract(*alone))[still].mean()
    assert np.median(np.abs(steady[1] - alone[1])[moving]) < 0.01


@pytest.mark.parametrize(
    ("logit", "score", "mended"), [(1.0, 0.95, True), (1.0, 0.5, False), (9.0, 0.95, False)]
)
def test_the_model_mends_a_leak_only_where_it_is_sure_and_the_tracker_is_not(
    clip, monkeypatch, logit, score, mended
):
    true, leaked = np.zeros((2, 80, 96), bool)
    true[20:50, 30:70], leaked[20:58, 30:70] = True, True
    answer = SimpleNamespace(logits=np.tile(np.float32(20 * true - 10), (4, 1, 1)), scores=np.full(4, score))
    network = SimpleNamespace(encode=lambda picture: None, decode=lambda encoding, marks: answer)
    monkeypatch.setattr(aid.model, "load", lambda name: network)
    logits = {1: (np.s_[0:80, 0:96], np.where(leaked, logit, -9.0))}
    _, found = aid.aided("name", [1], moment_of(clip.fields[0]), logits)[1]
    assert np.array_equal(found > 0, true if mended else leaked)


def test_an_object_with_no_edge_of_its_own_does_not_creep(clip):
    """As a tree among others: nothing but the first mask tells it from what lies round it."""
    rng, first, tracker = np.random.default_rng(0), clip.fields[0], Tracker()
    patch = np.pad(np.ones((24, 24), np.int32), ((28, 28), (36, 36)))
    wall = ndimage.gaussian_filter(rng.normal(128, 150, (80, 96, 3)), (1.5, 1.5, 0))
    for time in range(16):
        views = (wall + rng.normal(0, 6, first.views.shape)).clip(0, 255).astype(np.uint8)
        depth = ndimage.gaussian_filter(rng.normal(0, 8, (80, 96)), 4).astype(np.float32)
        moment = Moment(lfseg.LightField(views, cameras=first.cameras), depth, np.zeros_like(depth), 0.3)
        tracker, (labels, doubts) = tracker.step(moment, patch, () if time else [1])
    assert iou(labels, patch) > 0.7 and doubts[1][0] <= 1
