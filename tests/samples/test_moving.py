import numpy as np
import pytest
from scipy import ndimage

from lfseg import InputError
from lfseg.core.resampling import sampled
from lfseg.samples import moving_sample, render_moving_scene


def test_a_frame_depends_only_on_its_seed_and_time():
    one, other = (render_moving_scene(3, frames=5, size=(48, 64)) for _ in range(2))
    assert len(one) == 5 and len(one[1:3]) == 2
    assert np.array_equal(one[4].views, other[-1].views)
    assert not np.array_equal(one[4].true_labels, one[0].true_labels)


def test_an_object_moves_no_faster_than_asked():
    scene = render_moving_scene(1, frames=6, grid=(1, 1), size=(128, 128), objects=1, speed=3)
    middles = np.array([ndimage.center_of_mass(field.true_labels[0, 0] == 2) for field in scene])
    steps = np.hypot(*np.diff(middles, axis=0).T)
    assert 1 < steps.min() <= steps.max() < 3.5


def test_a_hiding_object_is_seen_then_wholly_hidden_and_then_seen_again():
    scene = render_moving_scene(0, grid=(1, 1), size=(160, 160), objects=2, hiding=True)
    first, middle, last = ((scene[time].true_labels == 2).sum() for time in (0, 10, 23))
    assert middle == 0 and min(first, last) > 50


def test_in_the_sample_three_things_move():
    scene = moving_sample(frames=4, grid=(1, 1), size=(96, 96))
    before, after = scene[0].true_labels, scene[3].true_labels
    assert all(((before == number) != (after == number)).sum() > 50 for number in (5, 6, 7))
    assert np.array_equal(before == 10, after == 10)


@pytest.mark.parametrize("options", [{"frames": 0}, {"objects": 1, "hiding": True}, {"disparity": (1, 0)}])
def test_a_scene_that_cannot_be_is_refused(options):
    with pytest.raises(InputError):
        render_moving_scene(**options)


def test_sampling_is_exact_on_a_parabola_and_continues_the_rim():
    y, x = np.indices((9, 11))
    maps, places = np.dstack([y * y + x, 3 * x]), np.random.default_rng(0).uniform(1, 7, (2, 50))
    assert np.allclose(sampled(maps, *places).T, [places[0] ** 2 + places[1], 3 * places[1]], atol=1e-3)
    assert np.array_equal(sampled(maps, np.array([-5, 20]), np.array([30, -1])), [maps[0, -1], maps[-1, 0]])
