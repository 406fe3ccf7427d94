import numpy as np
import pytest
from scipy.ndimage import map_coordinates, maximum_filter, minimum_filter

import lfseg
from lfseg.geometry import Cameras
from lfseg.samples import render_scene, sample

SMALL = {"grid": (3, 4), "size": (64, 80)}


def test_a_seed_fixes_the_scene():
    first, again, other = (render_scene(seed, **SMALL).views for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert (first != other).mean() > 0.5


@pytest.mark.parametrize("kind", ["flat", "mixed", "cluttered"])
def test_truth_follows_the_convention_on_an_uneven_grid(kind):
    rng = np.random.default_rng(0)
    positions = Cameras.ideal((3, 4)).positions * (0.4, 1)
    offsets = rng.uniform(-1, 1, (3, 4, 2)) * (positions != 0)
    scene = render_scene(
        5, **SMALL, objects=4, kind=kind, noise=0, gloss=0, positions=positions, offsets=offsets
    )
    d = scene.disparity[1, 2]
    for view in [(0, 0), (2, 3)]:
        at = np.indices(d.shape) - d * positions[view][:, None, None] + offsets[view][:, None, None]

        def there(image, order, at=at):
            return map_coordinates(image.astype(float), at, order=order, cval=np.nan)

        labels = scene.labels[view]
        inner = np.where(minimum_filter(labels, 5) == maximum_filter(labels, 5), labels, 0)
        same = there(inner, 0) == scene.labels[1, 2]
        assert same.mean() > 0.5
        assert np.abs(there(scene.disparity[view], 1) - d)[same].max() < 0.02
        assert np.abs(there(scene.views[view][..., 1], 1) - scene.views[1, 2, ..., 1])[same].mean() < 3


def test_every_ray_of_the_sample_shows_one_of_its_ten_objects():
    scene = sample((3, 3), (96, 128))
    assert np.unique(scene.labels).tolist() == list(range(1, 11))
    assert np.abs(scene.disparity).max() < 2.5


def test_a_bad_request_is_refused():
    with pytest.raises(lfseg.InputError, match="kind"):
        render_scene(kind="busy")
    with pytest.raises(lfseg.LimitError):
        render_scene(size=(50_000, 50_000))
