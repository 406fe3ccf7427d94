"""Which points a view sees, and at which pixels."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.lightfield import LightField, View
from lfseg.scene.points import Points, land


def sightings(points: Points, pose: np.ndarray, depth: np.ndarray, step: np.float32) -> np.ndarray:
    """The flat pixel at which a view of disparity `depth` sees each point; -1 if it is covered there."""
    pixels = np.empty(len(points.y), np.int32)
    _sight(points, pose, depth, step, pixels)
    return pixels


def split_by_view(rays: np.ndarray, field: LightField) -> list[tuple[View, slice, np.ndarray]]:
    """For each view that sorted flat `rays` lie in: the view, its part of `rays`, and their flat pixels."""
    area = field.size[0] * field.size[1]
    ends = np.searchsorted(rays, np.arange(field.grid[0] * field.grid[1] + 1, dtype=np.int64) * area)
    return [
        (divmod(flat, field.grid[1]), part := slice(ends[flat], ends[flat + 1]), rays[part] - flat * area)
        for flat in np.flatnonzero(np.diff(ends)).tolist()
    ]


@inline
def cover(depth: np.ndarray, y: float | np.float32, x: float | np.float32) -> float:
    """The disparity of what a view shows at a place. Its frame covers all that lies outside."""
    if -0.5 < y < depth.shape[0] - 0.5 and -0.5 < x < depth.shape[1] - 0.5:
        return depth[int(y + 0.5), int(x + 0.5)]
    return np.inf


@bare_kernel
def _sight(points: Points, pose: np.ndarray, depth: np.ndarray, step: np.float32, pixels: np.ndarray) -> None:
    for point in range(len(pixels)):
        y, x = land(points, point, pose)
        is_covered = cover(depth, y, x) > points.disparity[point] + step
        pixels[point] = -1 if is_covered else int(y + 0.5) * depth.shape[1] + int(x + 0.5)
