import numpy as np
import pytest

from lfseg.scene.filling import NOTHING
from lfseg.scene.points import Points, Sight
from lfseg.scene.projection import _close_cracks, depth_edges


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (20, 37)])
def test_depth_edges_against_the_four_neighbours(shape):
    depth = np.random.default_rng(0).choice(np.float32([NOTHING, 0, 0.5, 2]), shape, p=[0.05, 0.6, 0.3, 0.05])
    padded = np.pad(depth, 1, "edge")
    beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    expected = (depth == NOTHING) | (np.abs(np.array(beside) - depth) > 1).any(axis=0)
    np.testing.assert_array_equal(depth_edges(depth, np.float32(1)), expected)


@pytest.mark.parametrize(("width", "closes"), [(1, True), (2, True), (4, False)])
def test_narrow_cracks_close_right_up_to_the_frame(width, closes):
    crack = np.broadcast_to((np.arange(14) >= 5) & (np.arange(14) < 5 + width), (9, 14))
    index, depth = np.where(crack, np.int32(-1), np.int32(0)), np.where(crack, NOTHING, np.float32(1))
    point = Points(*np.ones((4, 1), np.float32), np.zeros((1, 3), np.uint8))
    sight = Sight(
        np.zeros((9, 14, 3), np.uint8), np.ones(3, np.float32), np.zeros(4, np.float32), np.float32(1)
    )
    _close_cracks(point, sight, np.float32(0.1), np.flatnonzero(crack), index, depth)
    np.testing.assert_array_equal(index < 0, crack & (not closes))
