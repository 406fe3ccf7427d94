"""Random grids, rows and pairs of cameras, as the network takes them."""

import numpy as np

from lfseg.depth.pyramid import spread_out
from lfseg.depth.sweep import MOST_VIEWS, halves_of
from training.textures import between

VIEWS = 1 + MOST_VIEWS
#: For each number of levels: its share of the batches, the chances of a grid, a row and a pair or two, and
#: the least and most parallax.
LEVELS = {
    16: (0.36, (0.85, 0.1, 0.05), (2, 10)),
    32: (0.39, (0.7, 0.23, 0.07), (7, 23)),
    48: (0.25, (0.5, 0.42, 0.08), (18, 42)),
}


def rig(rng, levels):
    """``(VIEWS, 4)`` poses, and a parallax between nearest and farthest that suits the number of levels."""
    _, chances, parallax = LEVELS[levels]
    side, length = rng.choice([3, 3, 5, 5, 7, 9, 9, 9, 13]), rng.choice([3, 5, 7, 7, 9, 17, 31])
    kind = rng.choice(3, p=chances)
    grid = np.array([(side, side), (1, length), (rng.integers(1, 3), 2)][kind])
    grid = grid[::-1] if rng.random() < 0.15 else grid
    origin = rng.integers(grid) if rng.random() < (0.3 if kind == 1 else 0.1) else grid // 2
    places = (np.indices(grid).reshape(2, -1).T - origin) * rng.choice([-1.0, 1.0], 2)
    places = places[places.any(axis=1)]
    places = places[spread_out(places, MOST_VIEWS)]
    if rng.random() < 0.25:
        places = places * [between(rng, 0.75, 1.3), 1] + rng.normal(0, 0.05, places.shape)
    return _poses(places), between(rng, *parallax)


def _poses(places):
    """The reference and then `places`, scaled so that the farthest is at 1. `kernels.cu` has the layout."""
    poses = np.zeros((VIEWS, 4), np.float32)
    poses[1 : len(places) + 1, :2], poses[: len(places) + 1, 2] = places / np.abs(places).max(), 1
    poses[:, 3] = halves_of(poses) @ (1 << np.arange(8))
    return poses
