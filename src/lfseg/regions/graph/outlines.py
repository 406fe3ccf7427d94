"""The outlines that the network draws in the centre view, between neighbouring points of any view."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.regions.graph.adjacency import ACROSS, BETWEEN_VIEWS, DOWN
from lfseg.scene import Scene

#: In place of a chance, beside a point that the centre view does not show.
UNSEEN = -1


def point_outlines(scene: Scene) -> np.ndarray:
    """``(points, 2, 2)``: for each way in a view, the chance of an outline after and before each point."""
    of_points = np.full((len(scene), 2, 2), UNSEEN, np.float32)
    _beside(scene.shown(), scene.outlines(), of_points)
    return of_points


def pair_outlines(of_points: np.ndarray, pairs: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """The chance of an outline between the two points of each pair, or `UNSEEN`."""
    chances = np.full(len(pairs), UNSEEN, np.float32)
    _between(of_points, pairs, ways, chances)
    return chances


@bare_kernel
def _beside(shown: np.ndarray, outlines: np.ndarray, of_points: np.ndarray) -> None:
    below, right = outlines[0], outlines[1]
    for y in range(shown.shape[0]):
        for x in range(shown.shape[1]):
            sides = of_points[shown[y, x]]
            sides[DOWN, 0], sides[DOWN, 1] = below[y, x], below[y - 1, x] if y else 0
            sides[ACROSS, 0], sides[ACROSS, 1] = right[y, x], right[y, x - 1] if x else 0


@bare_kernel
def _between(of_points: np.ndarray, pairs: np.ndarray, ways: np.ndarray, chances: np.ndarray) -> None:
    for i in range(len(pairs)):
        if ways[i] != BETWEEN_VIEWS:
            after, before = of_points[pairs[i, 0], ways[i], 0], of_points[pairs[i, 1], ways[i], 1]
            if min(after, before) != UNSEEN:
                chances[i] = max(after, before)
