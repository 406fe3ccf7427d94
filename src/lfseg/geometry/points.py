"""Choose the patches of a view that can be tracked."""

import numpy as np

from lfseg.geometry.patches import PATCH

_FAINT = 0.05  # the mean squared gradient, in grey levels, that rounding alone gives
_NOISY = 8.0  # and that noise may give
_EDGE = 0.05  # the share of the gradient that must lie in the weaker direction
_QUARTER = PATCH // 2  # pixels across a quarter of a patch
_RIM = 2


def choose_points(grey: np.ndarray, cells: int) -> np.ndarray:
    """The ``(n, 2)`` centres of patches with texture in every direction, spread over the image.

    Each of ``cells x cells`` parts gives two, and as many again come from anywhere, for mostly blank scenes.
    """
    stride = _QUARTER if min(grey.shape) > 16 * PATCH else _QUARTER // 2
    rows, cols = (np.subtract(grey.shape, 2 * _RIM + 1) // stride).tolist()
    span = _QUARTER // stride
    if min(rows, cols) < 2 * span:
        return np.empty((0, 2))
    grey = grey[_RIM : _RIM + rows * stride + 1, _RIM : _RIM + cols * stride + 1]
    falling, rising = grey[1:, 1:] - grey[:-1, :-1], grey[1:, :-1] - grey[:-1, 1:]

    def quarter_means(values: np.ndarray) -> np.ndarray:
        for _ in range(2):
            parts = [values[k : len(values) - _QUARTER + 1 + k : stride] for k in range(_QUARTER)]
            values = sum(parts[1:], parts[0]).T
        return values / (2 * _QUARTER**2)

    def of_patch(quarters: np.ndarray) -> list[np.ndarray]:
        halves = (slice(None, -span), slice(span, None))
        return [quarters[..., upper, left] for upper in halves for left in halves]

    quarters = np.array(
        [quarter_means(a * b) for a, b in ((falling, falling), (falling, rising), (rising, rising))]
    )
    tensor = np.mean(of_patch(quarters), axis=0)
    weak, total = _weaker(tensor), tensor[0] + tensor[2]
    trackable = weak > np.maximum(_FAINT, _EDGE * total)
    strength = trackable * weak * weak / (total + _FAINT)
    # The strongest patches often span an occlusion. One whose quarters all have texture seldom does.
    evenness = trackable * np.minimum.reduce(of_patch(_weaker(quarters))).clip(0) / (total + _NOISY)
    picks = [_best_in_cells(strength, cells), _best_in_cells(evenness, cells)]
    places = np.unique(np.vstack([*picks, _best_in_cells(strength, 4 * cells)[: cells * cells]]), axis=0)
    return places * float(stride) + _RIM + _QUARTER


def _weaker(tensor: np.ndarray) -> np.ndarray:
    """The lesser eigenvalue of structure tensors."""
    a, b, c = tensor
    return (a + c) / 2 - np.sqrt(np.square((a - c) / 2) + b * b)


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
