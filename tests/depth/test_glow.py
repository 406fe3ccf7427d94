import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.depth.glow import glows
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import look_over
from lfseg.depth.single_view import match_view
from lfseg.geometry import Cameras

SIDE = 96


def vessels(seed, black=100):
    """9x9 views of curves that cross in a haze; and the disparity of the bright pixels that show only one."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, 4 * SIDE)[:, None]
    knots = rng.uniform((0, 0, -2), (SIDE, SIDE, 2), (6, 3, 3))
    y, x, d = np.concatenate([(1 - t) ** 2 * a + 2 * t * (1 - t) * b + t * t * c for a, b, c in knots]).T

    def draw(row, col, weights=None):
        fine = np.histogram2d(y - d * row, x - d * col, 2 * SIDE, [(-0.5, SIDE - 0.5)] * 2, weights=weights)[
            0
        ]
        return ndimage.gaussian_filter(fine, 2.4).reshape(SIDE, 2, SIDE, 2).mean((1, 3)) + 1e-9

    light = np.array([[draw(row, col) for col in range(-4, 5)] for row in range(-4, 5)])
    own = light[4, 4].copy()
    light += 2 * ndimage.gaussian_filter(light, 10, axes=(2, 3))
    mean = draw(0, 0, d) / own
    lone = (own > 0.3 * np.quantile(own, 0.995)) & (draw(0, 0, d * d) / own - mean**2 < 0.02)
    views = np.uint16(black + rng.poisson(3 + 600 * light / own.max()))
    return lfseg.LightField(views, cameras=Cameras.ideal((9, 9))), np.where(lone, mean, np.nan)


@pytest.mark.parametrize("seed", [0, 1])
def test_vessels_get_their_own_depth_and_the_dark_lies_behind(seed):
    field, truth = vessels(seed)
    disparity, confidence, _ = match_view(field, field.centre)
    known, dark = ~np.isnan(truth), field.views[4, 4, ..., 0] < 106
    assert (np.abs(disparity - truth)[known] > 0.25).mean() < 0.15
    assert confidence[known].mean() > 0.3 > 10 * confidence[dark].mean()
    assert np.median(disparity[dark]) < np.nanquantile(truth, 0.1)


def test_a_given_range_bounds_the_focus():
    field, truth = vessels(0)
    found, inside = lfseg.estimate_view_disparity(field, disparity_range=(0, 3)), truth > 0.2
    assert found.min() >= 0 and np.median(np.abs(found - truth)[inside]) < 0.1


def is_taken_to_glow(field):
    pyramid = Pyramid(field, field.centre)
    return glows(pyramid, look_over(pyramid))


def test_a_dim_grey_photograph_with_glints_does_not_glow(scene):
    grey = scene.views[..., 1] // 3
    glints = lfseg.samples.render_scene(8, (5, 5), grey.shape[2:], objects=6, kind="cluttered").labels
    assert not is_taken_to_glow(
        lfseg.LightField(np.where(np.asarray(glints) == 3, 250, grey).astype(np.uint8))
    )


def test_real_fluorescence_glows_and_a_dark_capture_in_grey_does_not(data):
    assert is_taken_to_glow(lfseg.read(data / "microscopy/worm"))
    assert not is_taken_to_glow(
        lfseg.LightField(lfseg.read(data / "lytro_epinet/2067").views[2:7, 2:7, ..., 1])
    )
