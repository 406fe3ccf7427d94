"""What becomes of things that have no stroke."""

import numpy as np
import pytest

from lfseg import LightField, estimate_disparity, segment_scribbles
from lfseg.geometry import Cameras
from lfseg.samples import sample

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
