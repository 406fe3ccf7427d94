"""Which scene points a view sees, and at which pixels: what carries strokes and labels between views."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import view_of
from lfseg.lightfield import LightField, View
from lfseg.scene.bundles import Bundles, Points

UNSEEN = -1
_SAME_SURFACE = 1.0  # pixels that two points may part by, between the centre and the outermost view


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


def reach(field: LightField) -> float:
    """The pixels that a point moves between the centre and the outermost view, for each unit of disparity."""
    return max(float(np.abs(field.positions).max()), 1e-6)


def index_of(bundles: Bundles, view: View) -> np.ndarray:
    """The bundle of each pixel of a view, as kernels take it. Do not write to it."""
    return np.require(view_of(bundles.index, *view), np.int32, ["C", "W"])


def split_by_view(rays: np.ndarray, field: LightField) -> list[tuple[View, slice, np.ndarray]]:
    """For each view that sorted flat `rays` lie in: the view, its part of `rays`, and their flat pixels."""
    area = field.size[0] * field.size[1]
    ends = np.searchsorted(rays, np.arange(field.grid[0] * field.grid[1] + 1, dtype=np.int64) * area)
    return [
        (divmod(flat, field.grid[1]), part := slice(ends[flat], ends[flat + 1]), rays[part] - flat * area)
        for flat in np.flatnonzero(np.diff(ends)).tolist()
    ]


def sightings(bundles: Bundles, field: LightField, view: View, window: Window | None = None) -> np.ndarray:
    """For each bundle, the flat pixel of `view` that shows its point, or `UNSEEN` if none in `window` does.

    Rounding and foreshortening leave some visible points without a ray of their own. Such a point is seen at
    the nearest pixel about its projection that lies on the same surface.
    """
    pixels = np.full(len(bundles), UNSEEN, np.int32)
    window = window or Window(0, field.size[0], 0, field.size[1])
    tolerance = _SAME_SURFACE / reach(field)
    _sight(
        bundles.points,
        index_of(bundles, view),
        field.positions[view],
        field.offsets[view],
        window,
        tolerance,
        pixels,
    )
    return pixels


@bare_kernel
def _sight(
    points: Points,
    index: np.ndarray,
    position: np.ndarray,
    offset: np.ndarray,
    window: Window,
    tolerance: float,
    pixels: np.ndarray,
) -> None:
    width = index.shape[1]
    for y in range(window.top, window.bottom):
        for x in range(window.left, window.right):
            pixels[index[y, x]] = y * width + x
    for point in range(len(pixels)):
        disparity = points.disparity[point]
        at_y = points.y[point] - disparity * position[0] + offset[0]
        if not window.top - 1 < at_y < window.bottom or pixels[point] != UNSEEN:
            continue
        at_x = points.x[point] - disparity * position[1] + offset[1]
        if not window.left - 1 < at_x < window.right:
            continue
        nearest = np.inf
        for y in range(max(int(at_y), window.top), min(int(at_y + 1) + 1, window.bottom)):
            for x in range(max(int(at_x), window.left), min(int(at_x + 1) + 1, window.right)):
                distance = (y - at_y) ** 2 + (x - at_x) ** 2
                if distance < nearest and abs(points.disparity[index[y, x]] - disparity) <= tolerance:
                    nearest = distance
                    pixels[point] = y * width + x
