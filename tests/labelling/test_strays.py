"""What becomes of things that have no stroke."""

import numpy as np
import pytest

from lfseg import LightField, estimate_disparity, segment_scribbles
from lfseg.geometry import Cameras
from lfseg.labelling.coarse import cut
from lfseg.samples import patterns, sample
from lfseg.samples.render import Relief, make_surface, render

BLUE, RED, ORANGE, GREEN = (60, 60, 160), (170, 60, 60), (200, 140, 40), (60, 170, 60)


def solve(*cards):
    """The true and the found labels of a wall (1) and of cards (2 and up), each ``(disparity, box, colour)``.

    The wall has a stroke, and so has the first card, at its top left.
    """
    rng = np.random.default_rng(0)
    views, truth = np.zeros((3, 3, 96, 128, 3), np.uint8), np.zeros((3, 3, 96, 128), np.uint8)
    layers = list(enumerate([(-1, (-9, 999, -9, 999), BLUE), *cards], 1))
    for label, (d, (top, bottom, left, right), colour) in sorted(layers, key=lambda layer: layer[1][0]):
        texture = (rng.integers(-25, 25, (110, 140, 3)) + colour).astype(np.uint8)
        for view in np.ndindex(3, 3):
            y, x = np.indices((96, 128)) + d * (np.reshape(view, (2, 1, 1)) - 1)
            covered = (top <= y) & (y < bottom) & (left <= x) & (x < right)
            views[view][covered], truth[view][covered] = texture[y + 5, x + 5][covered], label
    scribbles, (top, _, left, _) = np.zeros((96, 128), np.uint8), cards[0][1]
    scribbles[2:5, 10:100], scribbles[top + 3 : top + 14, left + 3 : left + 8] = 1, 2
    disparity = np.float32([0, -1, *(card[0] for card in cards)])[truth]
    field = LightField(views, cameras=Cameras.ideal((3, 3)))
    return truth, np.asarray(segment_scribbles(field, scribbles, disparity))


@pytest.mark.parametrize(
    "other",
    [(2, (40, 85, 70, 120), ORANGE), (1, (40, 85, 70, 120), RED), (1, (30, 85, 30, 120), RED)],
    ids=["at its depth", "painted like it", "painted like it and partly behind it"],
)
def test_a_thing_without_a_stroke_stays_with_its_surroundings(other):
    truth, found = solve((2, (20, 50, 10, 40), RED), other)
    assert (found[truth == 3] == 1).mean() > 0.99
    assert (found[truth == 2] == 2).mean() > 0.98


def test_a_part_seen_past_an_occluder_stays_with_its_object():
    truth, found = solve((1, (30, 60, 10, 110), RED), (3, (12, 90, 50, 70), GREEN))
    assert ((found == 2) == (truth == 2)).mean() > 0.995


def test_a_part_in_another_colour_stays_with_the_object_that_it_continues():
    truth, found = solve((2, (30, 60, 10, 50), RED), (2, (30, 60, 50, 90), ORANGE))
    assert ((found == 2) == (truth > 1)).mean() > 0.995


def test_the_ground_goes_neither_to_what_flies_over_it_nor_to_what_stands_on_it():
    scene = sample(grid=(5, 5), size=(256, 256))
    truth, disparity = scene.labels[2, 2], estimate_disparity(scene.field)
    for y, x in (56, 172), (200, 126):  # the balloon, the ball
        scribbles = np.zeros_like(truth)
        scribbles[10:125, 115:117], scribbles[y - 1 : y + 2, x - 15 : x + 15] = 1, 2
        found = segment_scribbles(scene.field, scribbles, disparity)[2, 2]
        assert ((found == 2) == (truth == truth[y, x])).mean() > 0.99


def test_a_far_piece_loses_its_label_however_strong_the_claim(monkeypatch):
    def by_depth(level, *_):
        return np.where(level.place[2] > level.place[2].mean(), [[-8], [8]], [[8], [-8]])

    monkeypatch.setattr(cut, "claims", by_depth)
    truth, found = solve((2, (20, 50, 10, 40), RED), (2, (40, 85, 70, 120), RED))
    assert ((found == 2) == (truth == 2)).mean() > 0.995


@pytest.fixture(scope="module")
def grey_things():
    """A shaded ball, a block and a ring, all of one grey, before a blank wall."""

    def thing(outline, y, x, disparity):
        def paint(down, across):
            return 0.55 * patterns.lit(down, across, y, x, 45) * np.ones(3)

        relief = Relief(y, x, 40, disparity, bulge=0.3)
        return make_surface((y - 45, y + 45, x - 45, x + 45), outline, paint, relief)

    wall = make_surface((-9, 170, -9, 230), patterns.everywhere, lambda y, x: 0.2, Relief(0, 0, 1, -1))
    things = [
        thing(patterns.disc(105, 165, 40), 105, 165, 0.6),
        thing(patterns.block(115, 60, 28, 32), 115, 60, 1.2),
        thing(patterns.ring(48, 85, 38, 13), 48, 85, 0.4),
    ]
    made = render([wall, *things], Cameras.ideal((5, 5)), (160, 220), noise=0, seed=0, name="", progress=None)
    return made, estimate_disparity(made.field)


@pytest.mark.parametrize("others", [(), (3, 4), (1, 3, 4)], ids=["alone", "among things", "and the wall"])
def test_a_dot_gives_a_whole_plain_ball(grey_things, others):
    made, disparity = grey_things
    strokes = np.zeros((160, 220), np.uint8)
    strokes[103:107, 163:167], strokes[114:117, 40:80], strokes[15:18, 75:95], strokes[5:8, 130:210] = (
        2,
        3,
        4,
        1,
    )
    found = np.asarray(segment_scribbles(made.field, strokes * np.isin(strokes, (2, *others)), disparity))
    ball = made.labels == 2
    assert np.sum((found == 2) & ball) > 0.9 * np.sum((found == 2) | ball)
    assert np.mean(found[made.labels == 1] == (1 in others)) > 0.97


def test_a_box_confines_an_object_in_every_view(cards):
    scribbles = np.zeros((64, 80), np.uint8)
    scribbles[18:24, 18:24] = 2
    found = segment_scribbles(cards.field, scribbles, cards.disparity, box=(0, 0, 0, 0, 29, 80))
    rows = np.arange(64)[:, None] + np.arange(5)[:, None, None, None]  # as the top row of views has them
    assert np.mean((found == 2) == ((cards.labels == 2) & (rows < 29))) > 0.99
    assert not found[0, 0, 29:].any()
