"""The geometry of a grid of cameras."""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.kernels import formula


@formula
def project(pose: np.ndarray, y: Any, x: Any, disparity: Any) -> tuple[Any, Any]:
    """Where the point at ``(y, x)`` of one view lies in another, whose `Cameras.poses` from it is `pose`."""
    return y - disparity * pose[0] + pose[2], x - disparity * pose[1] + pose[3]


@formula
def project_back(pose: np.ndarray, y: Any, x: Any, disparity: Any) -> tuple[Any, Any]:
    """The inverse of `project`."""
    return y + disparity * pose[0] - pose[2], x + disparity * pose[1] - pose[3]


class Cameras(NamedTuple):
    """Where each view was taken, relative to the centre view. `project` says what that does to a point."""

    #: ``(rows, cols, 2)`` float32: each camera's ``(y, x)``, in column steps.
    positions: np.ndarray
    #: ``(rows, cols, 2)`` float32: each picture's ``(y, x)`` shift, in pixels.
    offsets: np.ndarray
    #: ``(rows, cols, 3)`` float32: the factors that bring each 8-bit picture to the centre's brightness.
    gains: np.ndarray
    #: ``(rows, cols)`` bool: false for views too dark or too blown out to match.
    usable: np.ndarray

    def poses(self, origin: tuple[int, int] | None = None) -> np.ndarray:
        """``(rows, cols, 4)`` float32: each position and offset, from view `origin` or else the centre."""
        poses = np.concatenate([self.positions, self.offsets], axis=-1, dtype=np.float32)
        return poses if origin is None else poses - poses[origin]

    @property
    def reach(self) -> float:
        """The pixels that a unit of disparity moves a point in the outermost view; at least 1."""
        return max(float(np.abs(self.positions).max()), 1)

    @classmethod
    def ideal(cls, grid: tuple[int, int]) -> "Cameras":
        """Evenly spaced, aligned and equally bright cameras."""
        steps = np.moveaxis(np.indices(grid), 0, -1) - (grid[0] // 2, grid[1] // 2)
        positions = np.ascontiguousarray(steps, np.float32)
        return cls(positions, np.zeros_like(positions), np.ones((*grid, 3), np.float32), np.ones(grid, bool))

    @classmethod
    def given(cls, grid: tuple[int, int], positions: Any = None, offsets: Any = None) -> "Cameras":
        """Ideal cameras but for a user's positions and offsets, which may be measured from any origin."""
        cameras = cls.ideal(grid)
        if positions is not None:
            cameras.positions[:] = _from_centre(positions, grid, "positions")
            if grid != (1, 1) and not cameras.positions.any():
                raise InputError("The camera positions are all the same, which leaves no parallax.")
        if offsets is not None:
            cameras.offsets[:] = _from_centre(offsets, grid, "offsets")
        return cameras


def _from_centre(values: Any, grid: tuple[int, int], what: str) -> np.ndarray:
    try:
        pairs = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The camera {what} must be an array of numbers, of shape {(*grid, 2)}.") from None
    if pairs.shape != (*grid, 2):
        raise InputError(f"The camera {what} must have shape {(*grid, 2)}, as (y, x), not {pairs.shape}.")
    if not np.isfinite(pairs).all():
        raise InputError(f"The camera {what} hold NaN or infinite values.")
    return pairs - pairs[grid[0] // 2, grid[1] // 2]
