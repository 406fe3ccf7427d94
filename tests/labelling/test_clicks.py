"""Clicks, with the real model."""

import pickle

import numpy as np
import pytest

import lfseg
from lfseg.core.masks import bounds, grown
from lfseg.labelling.clicks.choice import middle
from lfseg.labelling.clicks.evidence import iou
from lfseg.samples import render_scene

pytest.importorskip("safetensors")

CENTRE = (2, 2)


@pytest.fixture(scope="module")
def truth():
    return render_scene(103, grid=(5, 5), size=(192, 224), objects=7, kind="cluttered")


@pytest.fixture(scope="module")
def _project(truth):
    project = lfseg.Project(truth.views)
    project.segment()
    return project


@pytest.fixture
def project(_project):
    """One for all tests, so that each view is encoded once."""
    yield _project
    while _project.undo():
        pass


@pytest.fixture(scope="module")
def masks(truth):
    """Each object in all views, the largest first."""
    labels = np.asarray(truth.labels)
    found = [labels == label for label in np.unique(labels)[1:]]
    return sorted((mask for mask in found if mask[CENTRE].sum() > 200), key=lambda mask: -mask[CENTRE].sum())


def on(mask, view=CENTRE):
    return (*view, *middle(mask[view]))


def test_three_clicks_give_thin_and_camouflaged_objects_in_all_views(project, masks):
    overlaps = []
    for mask in masks:
        inside, outside, found = [], [], np.zeros_like(mask)
        for _ in range(3):
            if (wrong := found ^ mask)[CENTRE].any():
                (inside if mask[on(wrong)] else outside).append(on(wrong))
                found = np.asarray(project.click(inside, outside=outside)) == 1
        overlaps.append(iou(found, mask))
    assert len(overlaps) >= 5 and np.mean(overlaps) > 0.92
    assert project.objects.snapshot().is_empty


@pytest.mark.parametrize("model", [None, False])
def test_a_click_just_past_the_rim_does_not_take_the_background(project, masks, model):
    for mask in masks[0], masks[-1]:
        found = project.click([on(mask)], model=model)[CENTRE] == 1
        rim = np.argwhere(grown(found, 1) & ~found & ~mask[CENTRE])
        for y, x in rim[:: len(rim) // 2][:2]:
            more = project.click([on(mask), (*CENTRE, y, x)], model=model)[CENTRE] == 1
            assert more[y, x] and more.sum() < 1.3 * mask[CENTRE].sum()


def test_grow_reaches_the_whole_of_a_camouflaged_ring(project, masks):
    overlaps = [iou(project.click([on(masks[-1])])[CENTRE] == 1, masks[-1][CENTRE])]
    while project.grow():
        overlaps.append(iou(project.preview[CENTRE] == 1, masks[-1][CENTRE]))
    assert max(overlaps) > 0.85


@pytest.mark.parametrize("model", [None, False])
def test_a_box_gives_the_object_within_it(project, masks, model):
    rows, cols = bounds(masks[0][CENTRE])
    found = project.click(box=(*CENTRE, rows.start, cols.start, rows.stop, cols.stop), label=4, model=model)[
        CENTRE
    ]
    assert iou(found == 4, masks[0][CENTRE]) > 0.85 and found[rows, cols].sum() == found.sum()


@pytest.mark.parametrize("model", [None, False])
def test_every_click_is_honoured_in_any_view(project, masks, truth, model):
    rng = np.random.default_rng(0)
    hidden = np.flatnonzero(project.scene.sightings(CENTRE).take(project.scene.shown((0, 0))) < 0)
    for _ in range(3):
        unseen = [(0, 0, *divmod(int(pixel), 224)) for pixel in rng.choice(hidden, 2, replace=False)]
        anywhere = [tuple(ray) for ray in rng.integers(0, truth.labels.shape, (4, 4)).tolist()]
        first = on(masks[0])
        inside, outside = (
            [first, unseen[0], *anywhere[:2]],
            [(*first[:3], first[3] + 1), unseen[1], *anywhere[2:]],
        )
        preview = project.click(inside, 3, outside, model=model)
        assert [preview[ray] for ray in inside + outside] == [3] * 4 + [0] * 4


def test_the_same_prompts_give_the_same_object_whatever_came_before(project, masks):
    both = [on(masks[0]), on(masks[1])]
    at_once = project.click(both)[CENTRE]
    project.click(both[1:])
    project.click(both[:1])
    assert np.array_equal(project.click(both)[CENTRE], at_once)


def test_a_view_is_encoded_once_and_a_further_click_costs_one_answer(project, masks, monkeypatch):
    from lfseg.labelling.clicks.network import Network

    project.click([on(masks[0])])
    calls, decode = [], Network.decode
    monkeypatch.setattr(Network, "encode", None)
    monkeypatch.setattr(Network, "decode", lambda *args: calls.append(args) or decode(*args))
    project.click([on(masks[0]), on(masks[1], (0, 4))])
    assert len(calls) == 1
    project.use_disparity(project.disparity[CENTRE])
    assert project.click([on(masks[1])])[on(masks[1])] == 1


def test_keeping_is_one_step_of_undo_and_brings_back_the_preview(project, masks):
    preview = np.asarray(project.click([on(masks[0])], label=7))
    assert project.new_object() == 8
    project.commit()
    assert np.array_equal(project.objects, preview) and 7 in project.catalogue and project.preview is None
    project.undo()
    assert not np.any(project.objects) and np.array_equal(project.preview, preview)
    project.clear_scribbles()
    assert project.preview is None


def test_clicks_on_a_kept_object_change_only_what_they_point_at(project, masks):
    stray = (0, 0, 1, 1)
    project.click([on(masks[0])])
    project.commit()
    project.paint_rays([np.ravel_multi_index(stray, project.field.shape)], 1, carry=False)
    project.click([on(masks[1])])
    project.commit()
    assert iou(np.asarray(project.objects) == 1, masks[0] | masks[1]) > 0.9
    project.click(outside=[on(masks[0])])
    project.commit()
    assert iou(np.asarray(project.objects) == 1, masks[1]) > 0.85 and project.objects[stray] == 1


def test_an_object_gives_up_rays_only_to_a_click_on_it(project, masks):
    patch = np.zeros(project.field.size, bool)
    *_, y, x = ray = on(masks[0])
    patch[y + 3 : y + 6, x : x + 3] = True
    project.paint(patch, 2)
    project.click([ray])
    assert project.proposed()[CENTRE][patch].tolist() == [2] * 9
    project.click([ray, (*CENTRE, y + 4, x + 1)])
    assert project.proposed()[CENTRE][patch].tolist() == [1] * 9


def test_clicks_are_saved_follow_their_object_and_give_way_to_scribbles(project, masks, tmp_path):
    preview = np.asarray(project.click([on(masks[0])]))
    pickle.loads(pickle.dumps(project)).save(tmp_path / "a.lfseg")
    opened = lfseg.Project.open(tmp_path / "a.lfseg")
    opened.renumber(1, 5)
    assert np.array_equal(opened.preview, 5 * preview)
    opened.scribbles[on(masks[1])] = 2
    assert opened.history.edits.clicked is None


def test_grow_and_shrink_step_between_part_and_whole(data):
    project = lfseg.Project(lfseg.read(data / "plenopticam/desk_crop"))
    logo = (3, 3, 125, 228)
    whole = project.click([logo])[3, 3].sum()
    assert 12000 < whole < 15000  # the bottle
    while project.shrink():
        pass
    areas = [project.preview[3, 3].sum()]
    part = project.click([logo], outside=[(3, 3, 10, 10)])[3, 3].sum()
    assert part < 2 * areas[0]  # more clicks go on from the part
    project.undo()
    while project.grow():
        areas.append(project.preview[3, 3].sum())
    assert areas == sorted(set(areas)) and areas[0] < 3000 and whole in areas


def test_a_small_object_in_a_large_view_keeps_its_detail():
    y, x = np.ogrid[-700:900, -1500:548]
    star = np.hypot(y, x) < 22 + 12 * np.cos(7 * np.arctan2(y, x))
    picture = np.where(star[..., None], np.uint8([200, 60, 40]), np.uint8([70, 110, 120]))
    project = lfseg.Project(lfseg.LightField(picture[None, None].repeat(2, 1), positions=[[[0, -1], [0, 0]]]))
    project.use_disparity(np.zeros(star.shape))
    assert iou(project.click([(0, 1, 700, 1500)])[0, 1] == 1, star) > 0.93


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ({}, "Give a point inside"),
        ({"outside": [(2, 2, 5, 5)]}, "Give a point inside"),
        ({"inside": [(2, 2, 500, 5)]}, "outside the light field"),
        ({"inside": [(5, 5)]}, "four whole numbers"),
        ({"inside": [(2, 2, 5, 5)], "outside": [(2, 2, 5, 5)]}, "both inside and outside"),
        ({"inside": [(2, 2, 5, 5)], "label": 0}, "0"),
        ({"inside": [(2, 2, 5, x) for x in range(201)]}, "the limit is 200"),
        ({"box": (5, 5, 9, 9)}, "six whole numbers"),
        ({"box": (2, 2, 9, 5, 5, 9)}, "is empty"),
        ({"box": (2, 2, 5, 5, 9, 900)}, "outside the light field"),
    ],
)
def test_bad_prompts_are_refused(project, prompts, cause):
    with pytest.raises(lfseg.LightFieldError, match=cause):
        project.click(**prompts)
    assert not project.can_undo


def test_found_objects_are_new_ones_beside_the_users_own(project, masks):
    project.import_labels(2 * masks[0][CENTRE])
    own = project.objects[CENTRE] == 2
    numbers = project.find_objects()
    objects = np.asarray(project.objects)
    assert np.array_equal(objects[CENTRE] == 2, own) and 2 not in numbers and len(numbers) <= 80
    found = [max(iou(objects == number, mask) for number in numbers) > 0.8 for mask in masks[1:]]
    assert np.mean(found) >= 0.75
    assert len(project.provenance["models"]) == 1
    project.undo()
    assert list(project.catalogue) == [2] and not project.provenance["models"]
