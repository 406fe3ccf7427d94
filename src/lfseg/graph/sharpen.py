"""Give each pixel on an edge the colour of one side.

Left as they are, pixels that mix two surfaces are more like each other than like either, and so form long thin
regions that belong to both.
"""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline


def sharpen(picture: np.ndarray) -> np.ndarray:
    """In ``(H, W, 3)`` uint8, a pixel between its two neighbours across an edge becomes the nearer of them."""
    sharp = np.array(picture, order="C")
    _take_sides(np.require(picture, requirements="CW").reshape(-1, 3), picture.shape[1], sharp.reshape(-1, 3))
    return sharp


@inline
def _gap(pixels: np.ndarray, i: int, j: int) -> int:
    squared = 0
    for channel in range(3):
        squared += (np.int32(pixels[np.uint64(i), channel]) - np.int32(pixels[np.uint64(j), channel])) ** 2
    return squared


@bare_kernel
def _take_sides(pixels: np.ndarray, width: int, sharp: np.ndarray) -> None:
    for row in range(width, len(pixels) - width, width):
        for here in range(row + 1, row + width - 1):
            down, across = _gap(pixels, here - width, here + width), _gap(pixels, here - 1, here + 1)
            step = width if down > across else 1
            before, after = _gap(pixels, here, here - step), _gap(pixels, here, here + step)
            between = abs(before - after) < max(down, across)
            source = here + between * step * (2 * (after < before) - 1)
            for channel in range(3):
                sharp[np.uint64(here), channel] = pixels[np.uint64(source), channel]
