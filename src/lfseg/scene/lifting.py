"""Pixels of a view, lifted to scene points."""

from typing import TypeAlias

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.mixing import colour_at, mixture, plus, side_along
from lfseg.core.threads import bands, thread_map
from lfseg.geometry.cameras import project_back
from lfseg.scene.points import Points, Sight

#: A view's disparity and confidence, both ``(H, W)`` float32.
Maps: TypeAlias = tuple[np.ndarray, np.ndarray]

_BAND = 1 << 16  # pixels
_HALF_SURE = 4.0  # the precision at which half of a share is taken out


def lift(sight: Sight, maps: Maps, sides: np.ndarray, pixels: np.ndarray) -> Points:
    """The points that some flat `pixels` of a view show.

    A pixel where `sides` jumps by over 1 blends two surfaces, and in other views that blend would claim rays
    of the wrong one. So the share of the other surface is taken out of its colour.
    """
    y, x, d, trust = np.empty((4, len(pixels)), np.float32)
    points = Points(y, x, d, trust, np.empty((len(pixels), 3), np.uint8))

    def fill(band: tuple[int, int]) -> None:
        part = slice(*band)
        _lift(sight, *maps, sides, pixels[part], points.take(part))

    thread_map(fill, bands(len(pixels), _BAND))
    return points


@inline
def _differs(sides: np.ndarray, y: int, x: int, dy: int, dx: int) -> bool:
    return abs(sides[y + dy, x + dx] - sides[y, x]) > 1


@bare_kernel
def _lift(
    sight: Sight,
    disparity: np.ndarray,
    confidence: np.ndarray,
    sides: np.ndarray,
    pixels: np.ndarray,
    points: Points,
) -> None:
    picture, (height, width) = sight.picture, disparity.shape
    for i in range(len(pixels)):
        y, x = pixels[i] // width, pixels[i] % width
        points.disparity[i], points.confidence[i] = disparity[y, x], confidence[y, x]
        points.y[i], points.x[i] = project_back(sight.pose, y, x, disparity[y, x])
        dy = dx = 0  # the way across the edge
        if 2 <= y < height - 2 and 2 <= x < width - 2:
            dy = int(_differs(sides, y, x, 1, 0)) - int(_differs(sides, y, x, -1, 0))
            dx = int(_differs(sides, y, x, 0, 1)) - int(_differs(sides, y, x, 0, -1))
        colour = colour_at(picture, y, x)
        if (dy or dx) and not _differs(sides, y, x, -dy, -dx):
            far = 2 if not (dy and dx) and _differs(sides, y, x, 2 * dy, 2 * dx) else 1
            own, other = side_along(picture, y, x, -dy, -dx, 1), side_along(picture, y, x, dy, dx, far)
            share, precision = mixture(colour, own, other)
            share = min(max(share * precision / (precision + _HALF_SURE), 0.0), 0.5)
            colour = plus(colour, share, plus(own[0], -1.0, other[0]))
        for c in range(3):
            points.colour[i, c] = min(max(colour[c] * sight.gain[c] + 0.5, 0.0), 255.0)
