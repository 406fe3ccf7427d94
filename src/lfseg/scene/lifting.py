"""Pixels of a view, lifted to scene points."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map
from lfseg.geometry.cameras import project_back
from lfseg.scene.points import Points, Sight

_BAND = 1 << 16  # pixels
_LEAST_CONTRAST = 15.0  # grey levels; below it, texture drowns the mixture


def lift(
    sight: Sight, disparity: np.ndarray, step: np.float32, pixels: np.ndarray, confidence: np.ndarray
) -> Points:
    """The points that some flat `pixels` of a view show, given that view's disparity."""
    y, x, d = np.empty((3, len(pixels)), np.float32)
    points = Points(y, x, d, confidence, np.empty((len(pixels), 3), np.uint8))

    def fill(band: tuple[int, int]) -> None:
        part = slice(*band)
        _lift(sight, disparity, step, pixels[part], Points(*(each[part] for each in points)))

    thread_map(fill, bands(len(pixels), _BAND))
    return points


@inline
def _differs(disparity: np.ndarray, y: int, x: int, dy: int, dx: int, step: np.float32) -> bool:
    return abs(disparity[y + dy, x + dx] - disparity[y, x]) > step


@bare_kernel
def _lift(sight: Sight, disparity: np.ndarray, step: np.float32, pixels: np.ndarray, points: Points) -> None:
    """A pixel on a depth edge blends both sides, and in other views that blend would claim rays of the wrong
    side. So the share of the other side is taken out of its colour.
    """
    picture, (height, width) = sight.picture, disparity.shape
    for i in range(len(pixels)):
        y, x = pixels[i] // width, pixels[i] % width
        d = points.disparity[i] = disparity[y, x]
        points.y[i], points.x[i] = project_back(sight.pose, y, x, d)
        dy = dx = 0  # the way across the edge
        if 2 <= y < height - 2 and 2 <= x < width - 2:
            dy = int(_differs(disparity, y, x, 1, 0, step)) - int(_differs(disparity, y, x, -1, 0, step))
            dx = int(_differs(disparity, y, x, 0, 1, step)) - int(_differs(disparity, y, x, 0, -1, step))
        far = 2 if not (dy and dx) and _differs(disparity, y, x, 2 * dy, 2 * dx, step) else 1
        seen, own, other = picture[y, x], picture[y - dy, x - dx], picture[y + far * dy, x + far * dx]
        share = 0.0
        if (dy or dx) and not _differs(disparity, y, x, -dy, -dx, step):
            along, contrast = 0.0, _LEAST_CONTRAST**2
            for c in range(3):
                along += (float(seen[c]) - own[c]) * (float(other[c]) - own[c])
                contrast += (float(other[c]) - own[c]) ** 2
            share = min(max(along / contrast, 0.0), 0.5)
        for c in range(3):
            pure = seen[c] - share * (float(other[c]) - own[c])
            points.colour[i, c] = min(max(pure * sight.gain[c] + 0.5, 0.0), 255.0)
