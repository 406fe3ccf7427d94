"""Small filters that give the same bits on every processor."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.depth.lanes import FLOATS, floats, full, store


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Blur an ``(H, W)`` map, which is continued past its frame by its outermost values."""
    reach = math.ceil(2 * sigma)
    bell = [round(1024 * math.exp(-0.5 * (k / sigma) ** 2)) for k in range(-reach, reach + 1)]
    height, width = values.shape
    padded = np.pad(np.asarray(values, np.float32), ((reach, reach), (reach, reach + FLOATS)), "edge")
    line, out = np.empty(padded.shape[1], np.float32), np.empty((height, width + FLOATS), np.float32)
    _blur(np.ascontiguousarray(padded), np.array(bell, np.float32) / sum(bell), line, out)
    return out[:, :width]


def grown(combine: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """Each value combined with all those within `reach` of it."""
    values = values.copy()
    for lines in (values, values.T) * reach:
        lines[1:] = combine(lines[1:], lines[:-1])
        lines[:-1] = combine(lines[:-1], lines[1:])
    return values


@bare_kernel
def _blur(padded: np.ndarray, bell: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    pitch = padded.shape[1]
    for y in range(len(out)):
        for x in range(0, pitch - FLOATS, FLOATS):
            total = full(0.0)
            for k in range(len(bell)):
                total += floats(padded, (y + k) * pitch + x) * bell[k]
            store(line, x, total)
        for x in range(0, out.shape[1] - FLOATS, FLOATS):
            total = full(0.0)
            for k in range(len(bell)):
                total += floats(line, x + k) * bell[k]
            store(out, y * out.shape[1] + x, total)
