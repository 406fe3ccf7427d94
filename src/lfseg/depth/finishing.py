"""The last step: finer measurements than the network's own, where they can be trusted."""

import numpy as np

from lfseg.depth.alignment import measure
from lfseg.depth.filters import blur
from lfseg.depth.stack import Stack
from lfseg.depth.visibility import Ranks, draw_cover

_POOLING, _SURFACE, _DAMPING = 1.0, 0.7, 10


def finish(stack: Stack, disparity: np.ndarray, error: np.ndarray, noise: float) -> np.ndarray:
    """Correct the network's `disparity`, by as much as the `error` that it expects allows."""
    ranks = Ranks(float(disparity.min()) - 1, float(disparity.max()) + 1)
    draw_cover(stack, disparity, ranks)
    measured, weight = measure(stack, ranks, disparity, noise)
    surfaces = disparity / np.float32(_SURFACE)
    return disparity + blur(weight * (measured - disparity), _POOLING, surfaces) / (
        blur(weight, _POOLING, surfaces) + _DAMPING
    )
