"""Give the many outlines of a flattened view the antialiasing that the original has."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.mixing import colour_at, mixture, side_along, squared_distance

_LEAST_PRECISION = 10.0  # of a share, for a pixel to count as mixed at all


def antialiased(flat: np.ndarray, original: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Where a pixel of `original` plainly mixes the two sides of an outline, mix their `flat` colours alike.

    The pictures are ``(H, W, 3)`` uint8, and the outlines are those of the ``(H, W)`` int32 `region`.
    """
    mixed = flat.copy()
    _mix(flat, original, region, mixed)
    return mixed


@bare_kernel
def _mix(flat: np.ndarray, original: np.ndarray, region: np.ndarray, mixed: np.ndarray) -> None:
    for y in range(2, region.shape[0] - 2):
        for x in range(2, region.shape[1] - 2):
            if region[y, x - 1] == region[y, x + 1] and region[y - 1, x] == region[y + 1, x]:
                continue
            across = squared_distance(colour_at(original, y, x + 1), colour_at(original, y, x - 1))
            down = squared_distance(colour_at(original, y + 1, x), colour_at(original, y - 1, x))
            dy, dx = (0, 1) if across > down else (1, 0)
            before, after = side_along(original, y, x, -dy, -dx, 1), side_along(original, y, x, dy, dx, 1)
            share, precision = mixture(colour_at(original, y, x), before, after)
            share, trust = min(max(share, 0.0), 1.0), max(1 - _LEAST_PRECISION / precision, 0.0)
            for k in range(3):
                blend = (1 - share) * flat[y - dy, x - dx, k] + share * flat[y + dy, x + dx, k]
                mixed[y, x, k] = (1 - trust) * flat[y, x, k] + trust * blend + 0.5
