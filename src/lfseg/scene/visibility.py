"""Which scene points a view sees, and at which pixels: what carries strokes and labels between views."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.lightfield import LightField, View
from lfseg.scene.points import Points, land

UNSEEN = -1


class Window(NamedTuple):
    """A rectangle of one view's pixels."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def around(cls, y: np.ndarray, x: np.ndarray, margin: int, size: tuple[int, int]) -> "Window":
        """The pixels within `margin` of the bounds of some positions, which may be none."""
        top, bottom = (
            min(max(round(float(v)), 0), size[0]) for v in (y.min() - margin, y.max() + margin + 1)
        )
        left, right = (
            min(max(round(float(v)), 0), size[1]) for v in (x.min() - margin, x.max() + margin + 1)
        )
        return cls(top, bottom, left, right)


def split_by_view(rays: np.ndarray, field: LightField) -> list[tuple[View, slice, np.ndarray]]:
    """For each view that sorted flat `rays` lie in: the view, its part of `rays`, and their flat pixels."""
    area = field.size[0] * field.size[1]
    ends = np.searchsorted(rays, np.arange(field.grid[0] * field.grid[1] + 1, dtype=np.int64) * area)
    return [
        (divmod(flat, field.grid[1]), part := slice(ends[flat], ends[flat + 1]), rays[part] - flat * area)
        for flat in np.flatnonzero(np.diff(ends)).tolist()
    ]


def sightings(
    points: Points, index: np.ndarray, pose: np.ndarray, step: np.float32, window: Window | None
) -> np.ndarray:
    """For each point, the flat pixel of a view that shows it, or `UNSEEN` if none in `window` does.

    Rounding and foreshortening leave some visible points without a ray of their own. Such a point is seen at
    the nearest pixel about its projection that lies on the same surface.
    """
    pixels = np.full(len(points.y), UNSEEN, np.int32)
    _sight(points, index, pose, window or Window(0, index.shape[0], 0, index.shape[1]), 2 * step, pixels)
    return pixels


@bare_kernel
def _sight(
    points: Points,
    index: np.ndarray,
    pose: np.ndarray,
    window: Window,
    tolerance: np.float32,
    pixels: np.ndarray,
) -> None:
    width = index.shape[1]
    for y in range(window.top, window.bottom):
        for x in range(window.left, window.right):
            pixels[index[y, x]] = y * width + x
    for point in range(len(pixels)):
        if pixels[point] != UNSEEN:
            continue
        disparity, (at_y, at_x) = points.disparity[point], land(points, point, pose)
        if not (window.top - 1 < at_y < window.bottom and window.left - 1 < at_x < window.right):
            continue
        nearest = np.inf
        for y in range(max(int(at_y), window.top), min(int(at_y + 1) + 1, window.bottom)):
            for x in range(max(int(at_x), window.left), min(int(at_x + 1) + 1, window.right)):
                distance = (y - at_y) ** 2 + (x - at_x) ** 2
                if distance < nearest and abs(points.disparity[index[y, x]] - disparity) <= tolerance:
                    nearest = distance
                    pixels[point] = y * width + x
