"""Read maps between their pixels."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline


def sampled(maps: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """``(H, W, C)`` maps at some places, as float32, by Catmull-Rom. Past the rim, the rim continues."""
    y, x = np.broadcast_arrays(y, x)
    maps, rows, cols = (np.require(each, np.float32, ["C", "W"]) for each in (maps, y.ravel(), x.ravel()))
    result = np.empty((y.size, maps.shape[2]), np.float32)
    _sample(maps, rows, cols, result)
    return result.reshape(*y.shape, maps.shape[2])


@inline
def bilinear(maps: np.ndarray, y: float, x: float, channel: int) -> float:
    """One channel of ``(H, W, C)`` maps at a place. Past the rim, the rim continues."""
    y, x = min(max(y, 0.0), maps.shape[0] - 1), min(max(x, 0.0), maps.shape[1] - 1)
    row, col = int(y), int(x)
    below, beside, v, u = min(row + 1, maps.shape[0] - 1), min(col + 1, maps.shape[1] - 1), y - row, x - col
    upper = (1 - u) * maps[row, col, channel] + u * maps[row, beside, channel]
    return upper + v * ((1 - u) * maps[below, col, channel] + u * maps[below, beside, channel] - upper)


@inline
def _taps(place: float, length: int) -> tuple[tuple[int, int, int, int], tuple[float, float, float, float]]:
    last = length - 1
    place = min(max(place, 0.0), last)
    at = int(place)
    t = place - at
    u = 1 - t
    weights = -0.5 * t * u * u, 1 + t * t * (1.5 * t - 2.5), 1 + u * u * (1.5 * u - 2.5), -0.5 * u * t * t
    return (max(at - 1, 0), at, min(at + 1, last), min(at + 2, last)), weights


@bare_kernel
def _sample(maps: np.ndarray, y: np.ndarray, x: np.ndarray, result: np.ndarray) -> None:
    height, width, channels = maps.shape
    for i in range(len(y)):
        (rows, down), ((a, b, c, d), across) = _taps(y[i], height), _taps(x[i], width)
        for k in range(channels):
            total = 0.0
            for j in range(4):
                row = rows[j]
                total += down[j] * (
                    across[0] * maps[row, a, k]
                    + across[1] * maps[row, b, k]
                    + across[2] * maps[row, c, k]
                    + across[3] * maps[row, d, k]
                )
            result[i, k] = total
