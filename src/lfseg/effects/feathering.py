"""Make the outline of a sharp object as soft as it is in the picture, so that it does not look cut out."""

import numpy as np

from lfseg.core.masks import near_boundaries

_CORNER = 0.35  # how much of a pixel in a step of a mask's stairs a smooth outline would cover
_REACH = 2  # pixels on each side of the outline
_CRISP = 0.55  # the share of an edge's step that one pixel takes, from which there is nothing to feather
_FEATHER = np.array([0.05, 0.24, 0.42, 0.24, 0.05])  # the blur across a soft outline, along each axis


def feather(sharp: np.ndarray, picture: np.ndarray, canvas: np.ndarray) -> None:
    """Soften the outline of the mask `sharp` on the `canvas`. Both it and `picture` are ``(H, W, C)``."""
    if _crispness(sharp, picture) < _CRISP:
        _blend_sides(sharp, canvas)
    else:
        _round_corners(sharp, canvas)


def _crispness(sharp: np.ndarray, picture: np.ndarray) -> float:
    """The step in colour at the outline, as a share of that between pixels `_REACH` further from it."""
    steps = np.zeros(2)
    for mask, lines in ((sharp, picture), (sharp.T, picture.swapaxes(0, 1))):
        y, x = np.nonzero(mask[1:] != mask[:-1])
        for k, apart in enumerate((0, _REACH)):
            before, after = (np.clip(row, 0, len(mask) - 1) for row in (y - apart, y + 1 + apart))
            steps[k] += np.sum((lines[before, x, :3] - lines[after, x, :3]) ** 2, dtype=float)
    return float(np.sqrt(steps[0] / steps[1])) if steps[1] else 1.0


def _blend_sides(sharp: np.ndarray, canvas: np.ndarray) -> None:
    """Mix each pixel near the outline with the other side's. Its own side is not blurred."""
    y, x = np.divmod(near_boundaries(sharp, _REACH), sharp.shape[1])
    side, own, change = sharp[y, x], canvas[y, x], np.zeros((len(y), canvas.shape[2]), np.float32)
    for i, j in np.ndindex(len(_FEATHER), len(_FEATHER)):
        at = np.ravel_multi_index((y + i - _REACH, x + j - _REACH), sharp.shape, mode="clip")
        across = _FEATHER[i] * _FEATHER[j] * (sharp.take(at) != side)
        change += across[:, None] * (canvas.reshape(sharp.size, -1).take(at, axis=0) - own)
    canvas[y, x] = own + change


def _round_corners(sharp: np.ndarray, canvas: np.ndarray) -> None:
    """Antialias a mask's outline: a pixel in a step of its stairs takes some of the object's colour."""
    padded = np.pad(sharp, 1)
    above, left = padded[:-2, 1:-1], padded[1:-1, :-2]
    y, x = np.nonzero(~sharp & (above | padded[2:, 1:-1]) & (left | padded[1:-1, 2:]))
    beside = canvas[np.where(above[y, x], y - 1, y + 1), x] + canvas[y, np.where(left[y, x], x - 1, x + 1)]
    canvas[y, x] += _CORNER * (beside / 2 - canvas[y, x])
