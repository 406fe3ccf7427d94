from dataclasses import replace

import numpy as np
import pytest

from lfseg import Cancelled, InputError, LightField, build_scene, propagate_labels
from lfseg.geometry import Cameras
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.strokes import stroke_carrier


@pytest.mark.parametrize("view", [None, (0, 0), (3, 4)])
def test_labels_reach_all_views_behind_what_hides_them(cards, view):
    values = np.array([0, 0, -7, 2**40])
    labels = values[cards.labels[view or (2, 2)]]
    result = propagate_labels(cards.field, labels, cards.disparity, view=view)
    assert result.dtype == labels.dtype
    assert np.array_equal(result[view or (2, 2)], labels)
    assert (result == values[cards.labels]).mean() > 0.999


def test_with_estimated_depth_it_beats_the_bundles_alone(scene):
    from lfseg import estimate_disparity

    disparity, centre = estimate_disparity(scene.field), scene.labels[2, 2]
    wrong = np.asarray(propagate_labels(scene.field, centre, disparity)) != scene.labels
    index = np.asarray(disparity.index)
    seen = index < centre.size
    assert wrong.mean() < 0.006
    assert wrong[seen].sum() < (centre.take(index[seen]) != scene.labels[seen]).sum()


def test_a_label_for_every_pixel_follows_its_point(cards):
    labels = np.arange(64 * 80).reshape(64, 80)
    result = propagate_labels(cards.field, labels, cards.disparity)
    assert np.array_equal(result[0, 0, 36:52, 42:62], labels[32:48, 38:58])


@pytest.mark.parametrize("kind", [bool, np.float32, ">u2"])
def test_any_whole_numbers_are_labels_and_are_left_unchanged(cards, kind):
    labels = np.asfortranarray(cards.labels[2, 2] == 3).astype(kind)
    labels.flags.writeable = False
    assert np.array_equal(propagate_labels(cards.field, labels, cards.disparity), cards.labels == 3)


@pytest.mark.parametrize(
    ("labels", "view", "cause"),
    [
        (np.zeros((3, 3), int), None, "shape"),
        (np.full((64, 80), 0.5), None, "whole"),
        (np.full((64, 80), np.nan), None, "whole"),
        (np.zeros((64, 80), int), (5, 0), "outside"),
    ],
)
def test_bad_input_is_named(cards, labels, view, cause):
    with pytest.raises(InputError, match=cause):
        propagate_labels(cards.field, labels, view=view)


def test_it_can_be_cancelled(cards):
    def cancel(stage, fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        propagate_labels(cards.field, cards.labels[2, 2], cards.bundles.disparity, progress=cancel)


def test_an_outline_without_antialiasing_is_followed_in_every_view():
    # One view cannot show where such an edge lies between its pixels. Each ray's own colour does.
    y, x = np.indices((48, 48))
    steps = 0.37 * (np.arange(5) - 2)
    truth = np.array(
        [[np.hypot(y + down - 23.3, x + across - 24.4) < 15 for across in steps] for down in steps]
    )
    views = np.where(truth[..., None], np.uint8([200, 60, 40]), np.uint8([40, 90, 160]))
    field = LightField(views, cameras=Cameras.ideal((5, 5)))
    found = propagate_labels(field, truth[2, 2], np.where(truth, 0.37, -1.0))
    assert (found == truth).mean() > 0.9995


def test_the_labelled_view_costs_nothing(cards):
    scene = replace(cards.bundles, index=None)
    assert np.array_equal(carry_labels(scene, cards.labels[0, 1], (0, 1))[0, 1], cards.labels[0, 1])


def test_a_missing_view_gets_no_labels_and_no_confidence(cards):
    views = cards.field.views.copy()
    views[0, 0] = views[1, 2] = 0
    field = LightField(views, missing=[[0, 0], [1, 2]])
    scene = build_scene(field, cards.disparity[2, 2])
    carried = np.asarray(propagate_labels(field, cards.labels[2, 2], scene))
    stroke = stroke_carrier(scene, np.arange(64 * 80) + 12 * 64 * 80)
    assert not carried[field.missing].any() and not scene.confidence[1, 2].any()
    assert not len(stroke(7)) and len(stroke(8))
    assert (carried == cards.labels)[~field.missing].mean() > 0.998
