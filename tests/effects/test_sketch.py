import numpy as np
import pytest

from lfseg import InputError, LightField, flatten, sketch
from lfseg.effects import STYLES
from lfseg.geometry import Cameras

SIZE = (40, 64)


@pytest.fixture(scope="module")
def squares():
    """Two dark squares on a noisy wall, all at a disparity of 1: the field and its labels."""
    labels = np.ones((40, 66), np.uint8)
    labels[10:30, 9:25], labels[10:30, 41:57] = 2, 3
    wall = np.where(labels > 1, 90, 200) + np.random.default_rng(0).integers(-12, 12, labels.shape)
    views, labels = (np.stack([[each[:, c : c + 64] for c in range(3)]]) for each in (wall, labels))
    return LightField(views[..., None].repeat(3, 4).astype(np.uint8), cameras=Cameras.ideal((1, 3))), labels


def drawn(squares, mask=None, **options):
    result = sketch(*squares, mask, disparity=np.ones(SIZE), **options)
    assert result.views.shape == squares[0].views.shape and result.views.dtype == np.uint8
    return np.asarray(result.views)[0].mean(axis=-1)


def test_pencil_draws_edges_shades_the_dark_and_leaves_texture_out(squares):
    centre = drawn(squares)[1]
    edge, shade, wall = centre[12:28, 7:9].mean(), centre[14:26, 12:20].mean(), centre[:6].min()
    assert edge < 100 < shade < 220 < wall


def test_an_abstraction_is_the_flat_picture_with_lines(squares):
    flat = flatten(*squares, disparity=np.ones(SIZE)).views[0, 1, ..., 0]
    np.testing.assert_array_equal(drawn(squares, style="abstraction", lines=0)[1], flat)
    assert drawn(squares, style="abstraction")[1, 12:28, 7:9].mean() < 50


@pytest.mark.parametrize("style", STYLES)
def test_marks_move_with_the_scene(squares, style):
    views = drawn(squares, style=style)
    np.testing.assert_allclose(views[0, :, 5:-4], views[1, :, 4:-5], atol=1)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("centre_only", [False, True])
def test_a_mask_strengthens_its_own_lines_and_weakens_the_rest(squares, style, centre_only):
    mask = squares[1] == 2
    plain, guided = (drawn(squares, m, style=style)[2] for m in (None, mask[0, 1] if centre_only else mask))
    assert guided[12:28, 5:9].mean() < 0.9 * plain[12:28, 5:9].mean()
    assert guided[12:28, 38:40].mean() > plain[12:28, 38:40].mean() + 50


@pytest.mark.parametrize("style", STYLES)
def test_tiny_blank_grey_views_get_no_marks(style):
    result = sketch(np.ones((2, 2, 1, 2)), np.ones((1, 2), int), style=style, disparity=np.zeros((1, 2)))
    assert result.views.shape == (2, 2, 1, 2, 1) and result.views.min() > 250


def test_an_unknown_style_is_refused(squares):
    with pytest.raises(InputError, match="pencil or abstraction"):
        sketch(*squares, style="oil")
