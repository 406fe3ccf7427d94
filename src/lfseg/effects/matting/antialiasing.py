"""Give the many outlines of a flattened view the antialiasing that the original has."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.mixing import colour_at, dot, other_share, plus

_DOUBT, _MISFIT = 3.0, 30.0  # how much texture and misfit count against a mixture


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
            across = plus(colour_at(original, y, x + 1), -1.0, colour_at(original, y, x - 1))
            down = plus(colour_at(original, y + 1, x), -1.0, colour_at(original, y - 1, x))
            dy, dx, step = (0, 1, across) if dot(across, across) > dot(down, down) else (1, 0, down)
            a, seen, b = (
                colour_at(original, y - dy, x - dx),
                colour_at(original, y, x),
                colour_at(original, y + dy, x + dx),
            )
            share = min(max(other_share(seen, a, b, 1.0), 0.0), 1.0)
            misfit = plus(plus(seen, -1.0, a), -share, step)
            before = plus(a, -1.0, colour_at(original, y - 2 * dy, x - 2 * dx))
            after = plus(b, -1.0, colour_at(original, y + 2 * dy, x + 2 * dx))
            against = _DOUBT * (dot(before, before) + dot(after, after)) + _MISFIT * dot(misfit, misfit) + 1
            trust = max(1 - against / max(dot(step, step), 1), 0)
            for k in range(3):
                mixture = (1 - share) * flat[y - dy, x - dx, k] + share * flat[y + dy, x + dx, k]
                mixed[y, x, k] = (1 - trust) * flat[y, x, k] + trust * mixture + 0.5
