"""The geometry of a grid of cameras."""

from typing import NamedTuple

import numpy as np


class Cameras(NamedTuple):
    """Where each view was taken, relative to the centre view.

    A point of disparity ``d`` at pixel ``p`` of view ``a`` lies in view ``b`` at
    ``p - d * (positions[b] - positions[a]) + offsets[b] - offsets[a]``.
    """

    #: ``(rows, cols, 2)`` float32: each camera's ``(y, x)``, in column steps.
    positions: np.ndarray
    #: ``(rows, cols, 2)`` float32: each picture's ``(y, x)`` shift, in pixels.
    offsets: np.ndarray
    #: ``(rows, cols, 3)`` float32: the factors that bring each 8-bit picture to the centre's brightness.
    gains: np.ndarray
    #: ``(rows, cols)`` bool: false for views too dark to match.
    usable: np.ndarray

    @classmethod
    def ideal(cls, grid: tuple[int, int]) -> "Cameras":
        """Evenly spaced, aligned and equally bright cameras."""
        steps = np.moveaxis(np.indices(grid), 0, -1) - (grid[0] // 2, grid[1] // 2)
        positions = np.ascontiguousarray(steps, np.float32)
        return cls(positions, np.zeros_like(positions), np.ones((*grid, 3), np.float32), np.ones(grid, bool))
