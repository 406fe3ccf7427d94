"""Small filters."""

import math
from typing import Any

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.depth.lanes import FLOATS, Vector, floats, full, store

#: For each axis of a map: the pixels that have a next one along it, and those next ones.
NEIGHBOURS: list[tuple[Any, Any]] = [(np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])]

_OUTSIDE = 1e9


def blur(values: np.ndarray, sigma: float, surfaces: np.ndarray | None = None) -> np.ndarray:
    """A Gaussian blur of an ``(H, W)`` map, over neighbours whose value of `surfaces` is within 1."""
    reach = math.ceil(2 * sigma)
    bell = [round(1024 * math.exp(-0.5 * (k / sigma) ** 2)) for k in range(-reach, reach + 1)]
    height, width = values.shape
    padded = np.zeros((2, height + 2 * reach, width + 2 * reach + FLOATS), np.float32)
    inside = np.s_[reach : reach + height, reach : reach + width]
    padded[1] = _OUTSIDE
    padded[0][inside], padded[1][inside] = values, 0 if surfaces is None else surfaces
    line, out = np.zeros(padded.shape[2], np.float32), np.empty((height, width + FLOATS), np.float32)
    _blur(padded, np.array(bell, np.float32), line, out)
    return out[:, :width]


def without_specks(mask: np.ndarray, least: int) -> np.ndarray:
    """A mask without its pieces of fewer than `least` pixels. Importing scipy for it would take 0.2 s."""
    state = np.pad(mask, 1).astype(np.uint8)
    _flood(state.ravel(), state.shape[1], least, np.empty(np.count_nonzero(mask), np.int64))
    return state[1:-1, 1:-1] > 0


@bare_kernel
def _flood(state: np.ndarray, pitch: int, least: int, piece: np.ndarray) -> None:
    """A pixel's state is 1 until it is reached. Pixels that touch at a corner are of one piece."""
    for seed in range(len(state)):
        if state[seed] != 1:
            continue
        piece[0], state[seed], done, count = seed, 2, 0, 1
        while done < count:
            for k in range(9):
                near = piece[done] + (k // 3 - 1) * pitch + k % 3 - 1
                if state[near] == 1:
                    piece[count], state[near] = near, 2
                    count += 1
            done += 1
        for k in range(count if count < least else 0):
            state[piece[k]] = 0


@inline
def _mean(
    values: np.ndarray, first: int, surfaces: np.ndarray, at: int, stride: int, bell: np.ndarray
) -> Vector:
    total = weights = full(0.0)
    own = floats(surfaces, at + len(bell) // 2 * stride)
    for k in range(len(bell)):
        weight = (abs(floats(surfaces, at + k * stride) - own) <= 1) * bell[k]
        total, weights = total + floats(values, first + k * stride) * weight, weights + weight
    return total / weights


@bare_kernel
def _blur(padded: np.ndarray, bell: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    values, surfaces, pitch = padded[0], padded[1], padded.shape[2]
    for y in range(len(out)):
        for x in range(0, pitch - FLOATS, FLOATS):
            store(line, x, _mean(values, y * pitch + x, surfaces, y * pitch + x, pitch, bell))
        for x in range(0, out.shape[1] - FLOATS, FLOATS):
            store(
                out, y * out.shape[1] + x, _mean(line, x, surfaces, (y + len(bell) // 2) * pitch + x, 1, bell)
            )
