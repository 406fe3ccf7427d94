"""Choose the patches of a view that can be tracked."""

import numpy as np

from lfseg.geometry.patches import PATCH

_FAINT = 0.05  # the mean squared gradient, in grey levels, that rounding alone gives
_EDGE = 0.05  # the share of the gradient that must lie in the weaker direction
_STRIDE = 4  # pixels between the patches tried, or half that in a small view
_RIM = 2


def choose_points(grey: np.ndarray, cells: int) -> np.ndarray:
    """The ``(n, 2)`` centres of patches with texture in every direction.

    Each of ``cells x cells`` parts gives one, and half as many come from anywhere, for mostly blank scenes.
    """
    stride = _STRIDE if min(grey.shape) > 16 * PATCH else _STRIDE // 2
    if min(grey.shape) < PATCH + 2 * _RIM:
        return np.empty((0, 2))
    grey = grey[_RIM:-_RIM, _RIM:-_RIM]
    falling, rising = grey[1:, 1:] - grey[:-1, :-1], grey[1:, :-1] - grey[:-1, 1:]

    def patch_means(values: np.ndarray) -> np.ndarray:
        for _ in range(2):
            values = sum(values[k : len(values) - PATCH + 2 + k : stride] for k in range(PATCH - 1)).T
        return values / (2 * (PATCH - 1) ** 2)

    a, b, c = (
        patch_means(one * other) for one, other in ((falling, falling), (falling, rising), (rising, rising))
    )
    weak = (a + c) / 2 - np.sqrt(np.square((a - c) / 2) + b * b)
    strength = (weak > np.maximum(_FAINT, _EDGE * (a + c))) * weak * weak / (a + c + _FAINT)
    picks = _best_in_cells(strength, cells), _best_in_cells(strength, 3 * cells)[: cells * cells // 2]
    return np.unique(np.vstack(picks), axis=0) * float(stride) + _RIM + PATCH // 2


def _best_in_cells(strength: np.ndarray, cells: int) -> np.ndarray:
    """The ``(y, x)`` of each cell's greatest value if it is positive, greatest first."""
    tall, wide = (-(-side // cells) for side in strength.shape)
    padded = np.zeros((cells * tall, cells * wide), strength.dtype)
    padded[: strength.shape[0], : strength.shape[1]] = strength
    by_cell = padded.reshape(cells, tall, cells, wide).swapaxes(1, 2).reshape(cells * cells, -1)
    peaks = by_cell.max(1)
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    corners = np.stack(np.divmod(order, cells), axis=1) * (tall, wide)
    return corners + np.stack(np.divmod(by_cell[order].argmax(1), wide), axis=1)
