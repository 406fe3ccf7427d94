"""Give the outlines of a flattened view the antialiasing that the original has."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline

_DOUBT, _MISFIT = (
    3.0,
    30.0,
)  # how much texture and misfit count against a mixture, in steps across the outline


def antialiased(flat: np.ndarray, original: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Where a pixel of `original` plainly mixes the two sides of an outline, mix their `flat` colours alike.

    The pictures are ``(H, W, 3)`` uint8, and the outlines are those of the ``(H, W)`` int32 `region`.
    """
    mixed, pixels = flat.copy(), np.array(original, order="C").reshape(-1, 3)
    _mix(flat.reshape(-1, 3), pixels, region.ravel(), flat.shape[1], mixed.reshape(-1, 3))
    return mixed


@bare_kernel
def _mix(flat: np.ndarray, original: np.ndarray, region: np.ndarray, width: int, mixed: np.ndarray) -> None:
    for y in range(2, len(flat) // width - 2):
        for at in range(y * width + 2, (y + 1) * width - 2):
            if region[at - 1] == region[at + 1] and region[at - width] == region[at + width]:
                continue
            across, down = _squared(original, at - 1, at + 1), _squared(original, at - width, at + width)
            stride = 1 if across > down else width
            a, b = at - stride, at + stride
            step, from_a, from_b = (
                _squared(original, a, b),
                _squared(original, a, at),
                _squared(original, b, at),
            )
            share = min(max((step + from_a - from_b) / (2 * max(step, 1)), 0), 1)
            misfit = max(from_a - share**2 * step, from_b - (1 - share) ** 2 * step)
            texture = _squared(original, a, a - stride) + _squared(original, b, b + stride)
            trust = max(1 - (_DOUBT * texture + _MISFIT * misfit + 1) / max(step, 1), 0)
            for k in range(3):
                mixture = (1 - share) * flat[a, k] + share * flat[b, k]
                mixed[at, k] = (1 - trust) * flat[at, k] + trust * mixture + 0.5


@inline
def _squared(pixels: np.ndarray, i: int, j: int) -> int:
    """The squared distance between two pixels' colours."""
    total = 0
    for k in range(3):
        difference = np.int64(pixels[np.uint64(i), k]) - np.int64(pixels[np.uint64(j), k])
        total += int(difference * difference)
    return total
