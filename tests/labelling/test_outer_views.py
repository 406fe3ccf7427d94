"""What a wide rig's outer views show, and the centre does not."""

from types import SimpleNamespace

import numpy as np
import pytest

import lfseg
from lfseg.core.masks import specks
from lfseg.edits.clicked import ADDED
from lfseg.geometry import Cameras
from lfseg.labelling.carry import carried_points
from lfseg.labelling.clicks.asking import asked_again
from lfseg.labelling.rematching import _agree
from lfseg.labelling.specks import without_specks
from lfseg.samples import patterns, render_scene
from lfseg.samples.render import Relief, make_surface, render
from lfseg.scene.scene import as_bytes

SIZE, CENTRE, CORNER = (96, 128), (2, 2), (2, 0)


def wide(*things):
    """A wall (1) and things ``(outline, disparity)``, with a scene that has the true depth and outlines."""
    rng = np.random.default_rng(0)

    def surface(outline, disparity):
        base = rng.uniform(0.3, 0.7, 3)
        paint = lambda y, x: base + 0.06 * patterns.grain(rng, y.shape, 0.8, 2)[..., None]  # noqa: E731
        return make_surface((-40, 136, -40, 168), outline, paint, Relief(0, 0, 1, disparity))

    surfaces = [surface(*thing) for thing in [(patterns.everywhere, 0), *things]]
    made = render(surfaces, Cameras.ideal((5, 5)), SIZE, noise=1, seed=0, name="", progress=None)
    scene = lfseg.build_scene(made.field, made.disparity)
    for view in scene.views:
        labels = made.labels[view]
        scene.outlined[view] = as_bytes(np.float32([np.roll(labels, -1, axis) != labels for axis in (0, 1)]))
    return made, scene


def overlap(found, true):
    return (found & true).sum() / (found | true).sum()


@pytest.fixture(scope="module")
def past_the_frame():
    """Object 2 leaves the centre's frame. Past it lie 3, which touches it at its depth, and 4, apart."""
    blocks = (30, 10, 12, 22), (54, -12, 12, 9), (82, -12, 8, 9)
    return wide(*((patterns.block(*block), 10) for block in blocks))


def test_an_object_goes_on_past_the_frame_and_takes_nothing_else(past_the_frame):
    made, scene = past_the_frame
    found, true = lfseg.propagate_labels(made.field, made.labels[CENTRE], scene)[CORNER], made.labels[CORNER]
    assert min(overlap(found == label, true == label) for label in (1, 2)) > 0.97
    assert (true > 2).sum() > 500 and (found[true > 2] == 0).mean() > 0.97


def test_a_wall_goes_on_behind_an_opening_that_the_centre_does_not_see():
    frame = patterns.ring(48, -10, 9, 5)
    made, scene = wide((frame, 10))
    found = lfseg.propagate_labels(made.field, made.labels[CENTRE], scene)[CORNER]
    assert (found[made.labels[CORNER] == 1] == 1).mean() > 0.995


def test_labels_bring_back_a_thin_part_that_matching_lost():
    made, _ = wide((patterns.ring(48, 64, 25, 3), 6), (patterns.block(80, 110, 8, 8), 8))
    lost = made.disparity[CENTRE] * (made.labels[CENTRE] != 2)
    found = lfseg.propagate_labels(made.field, made.labels[CENTRE], lost)
    assert overlap(found[0, 0] == 2, made.labels[0, 0] == 2) > 0.85


@pytest.mark.parametrize(("heeded", "wanted"), [(True, (2, 3)), (False, (2,))])
def test_the_model_adds_a_hidden_part_if_it_agrees_about_the_rest(past_the_frame, heeded, wanted):
    made, scene = past_the_frame

    def encoded(name, view, crop, progress):
        answer = np.isin(made.labels[view], (2, 3) if heeded else (1, 2, 3))
        logits = np.float32([10 * answer - 5])
        return SimpleNamespace(decode=lambda *_: SimpleNamespace(logits=logits)), None

    carried = carried_points(scene, np.uint8(ADDED * (made.labels[CENTRE] == 2)), CENTRE)
    carried = asked_again(scene, CENTRE, SimpleNamespace(of=encoded), "", None, carried)
    assert overlap(carried.drawn(scene, CORNER)[0] == ADDED, np.isin(made.labels[CORNER], wanted)) > 0.93


@pytest.mark.parametrize(("reach", "matched"), [(1, False), (10, True)])
def test_only_a_wide_rig_matches_outer_views(reach, matched):
    made = render_scene(1, (5, 5), SIZE, 4, "flat", (-reach, reach))
    scene = lfseg.build_scene(made.field)
    assert (len(scene.outlined) > 1) == matched and len(scene.outlined) <= 5
    assert (np.abs(scene.depth((0, 0)) - made.disparity[0, 0]) < 0.1 * reach).mean() > 0.93


def test_a_matte_of_a_stretched_surface_has_no_pinholes():
    made = render_scene(5, (5, 5), SIZE, 3, "mixed", (-8, 8), noise=3)
    alpha = lfseg.matte(made.field, made.labels[CENTRE] > 1, made.disparity[CENTRE])
    for view in (0, 0), (4, 4):
        assert not (specks(np.uint8(alpha[view] > 0.5), 8) & ~specks(made.labels[view], 40)).any()


@pytest.mark.parametrize("seed", range(3))
def test_lone_specks_go_and_all_else_stays(seed):
    rng = np.random.default_rng(seed)
    clean = rng.integers(3, size=(6, 6), dtype=np.int32).repeat(8, 0).repeat(8, 1)
    ids, index = clean.copy(), np.arange(clean.size, dtype=np.int32).reshape(clean.shape)
    ids[3::8, 3::8] = ids[4::8, 4::8] = 7
    fine = np.zeros(ids.size, np.uint8)
    assert np.array_equal(without_specks(ids.ravel(), index, fine), clean)
    assert np.array_equal(without_specks(ids.ravel(), index, fine + 2), ids)


def test_the_beliefs_of_a_chain_against_trying_all():
    own, weights = np.random.default_rng(0).random((3, 6), np.float32), np.array([0.5, 0.3])
    a, b, c = np.indices((6, 6, 6))
    jumps = np.minimum(0.4 * np.abs([a - b, b - c]), 1)
    total = own[0, a] + own[1, b] + own[2, c] + np.tensordot(weights, jumps, 1)
    costs = own.copy()
    _agree(np.array([(0, 1), (1, 2)]), weights, 0.4, np.zeros((2, 2, 6), "f4"), np.empty(6, "f4"), costs)
    np.testing.assert_allclose(costs[1] - costs[1].min(), total.min(axis=(0, 2)) - total.min(), atol=1e-5)
