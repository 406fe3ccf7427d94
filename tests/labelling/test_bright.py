import numpy as np
import pytest

import lfseg
from lfseg.labelling.clicks.bright import bright_things

Y, X = np.indices((80, 80))


def counted(light):
    counts = np.random.default_rng(0).poisson(light)
    return np.uint8(255 * counts / counts.max())


def test_noisy_cells_and_strands_are_one_thing_each_and_the_dark_is_none():
    truth = (np.hypot(Y - 30, X - 30) < 18) + 2 * (np.hypot(Y - 60, X - 62) < 10) + 3 * (X > 74) * (X < 78)
    picture = counted(np.array([10, 40, 70, 40])[truth])[..., None]
    assert np.mean(bright_things(picture, 80) == truth) > 0.98
    assert np.unique(bright_things(picture, 2)).tolist() == [0, 1, 2]


def test_a_blank_picture_has_no_things():
    assert not bright_things(np.full((20, 30, 3), 9, np.uint8), 80).any()


def test_the_objects_that_are_found_in_fluorescence_are_its_beads():
    pytest.importorskip("safetensors")
    places = 10 + 20 * np.argwhere(np.ones((4, 4)))
    beads = np.column_stack([places, np.linspace(-1, 1, len(places))])
    light = [
        [
            5 + sum(800 * np.exp(-((Y - y + d * row) ** 2 + (X - x + d * col) ** 2) / 3) for y, x, d in beads)
            for col in range(-2, 3)
        ]
        for row in range(-2, 3)
    ]
    found = lfseg.find_objects(counted(light))[2, 2]
    assert sorted(found[*places.T]) == list(range(1, 17))
    assert found.max() == 16 and light[2][2][found > 0].min() > 50
