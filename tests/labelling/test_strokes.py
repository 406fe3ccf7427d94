import numpy as np
import pytest

from lfseg.labelling.strokes import stroke_carrier
from lfseg.scene import build_scene


def carried(bundles, field, stroke):
    pixels_in = stroke_carrier(bundles, np.flatnonzero(stroke))
    result = np.zeros(field.shape, bool)
    for flat, view in enumerate(np.ndindex(field.grid)):
        assert (np.diff(pixels_in(flat)) > 0).all()
        result[view].put(pixels_in(flat), True)
    return result


def points_of(cards):
    row, col, y, x = np.indices(cards.field.shape)
    d = cards.disparity.astype(int)
    return (cards.labels * 1000.0 + y + d * (row - 2)) * 1000 + x + d * (col - 2)


@pytest.mark.parametrize(
    "where",
    [np.s_[2, 2, 30:36, 5:70], np.s_[0, 4, 20:45, 25:50], np.s_[2, :, 33, 20:50], np.s_[:, :, 20, 20]],
    ids=["centre", "corner", "EPI", "patch"],
)
def test_a_stroke_reaches_the_rays_of_its_points_and_no_others(cards, where):
    stroke = np.zeros(cards.field.shape, bool)
    stroke[where] = True
    points = points_of(cards)
    expected = np.isin(points, points[stroke])
    result = carried(cards.bundles, cards.field, stroke)
    assert result[stroke].all()
    assert (result != expected).sum() <= 0.01 * expected.sum()


def test_estimated_depth_leaves_no_pinholes(scene):
    stroke = np.zeros(scene.field.shape, bool)
    stroke[1, 3, 20:70, 20:100] = True
    result = carried(build_scene(scene.field), scene.field, stroke)
    around = result[..., :-2, 1:-1] & result[..., 2:, 1:-1] & result[..., 1:-1, :-2] & result[..., 1:-1, 2:]
    assert not (around & ~result[..., 1:-1, 1:-1]).any()
    assert (result[1, 3] == stroke[1, 3]).all()
    assert result.sum((2, 3)).min() > 0.8 * stroke.sum()


def test_no_stroke_reaches_nothing(cards):
    assert not carried(cards.bundles, cards.field, np.zeros(cards.field.shape, bool)).any()
