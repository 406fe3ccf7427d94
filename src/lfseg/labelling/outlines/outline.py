"""One view's labels, ready to be seen from elsewhere: with clean depth and sub-pixel edges."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, kernel

_RIM = 2  # pixels on each side of a boundary in which matching mixes up the two surfaces
_MEDIAN_RADIUS = 2  # in steps of two pixels
_BLUR = np.array([1, 4, 6, 4, 1]) / 16
_LEAST_INSET = 0.08
_INSET_PER_SHARE = 1.2  # more than 1, since a share stops at 1 half a pixel inside
_TRUST_IN_SHARE = 0.85


class Outline(NamedTuple):
    """The labels of one view. All three are ``(H, W)``."""

    #: int32, from 0.
    labels: np.ndarray
    #: float32.
    disparity: np.ndarray
    #: float32: how far the middle of each pixel is inside its label, in pixels, up to 1.
    inset: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, disparity: np.ndarray) -> "Outline":
        """From labels and the disparity that was estimated without them."""
        outline = cls(labels, disparity.copy(), np.ones(labels.shape, np.float32))
        _clean_rims(disparity, near_boundaries(labels, _RIM), outline)
        _smooth_steps(near_boundaries(labels, 1), outline)
        return outline

    def lean_on(self, pixels: np.ndarray, shares: np.ndarray) -> None:
        """Adjust the insets of flat `pixels` to the share of each that its label covers."""
        seen = np.maximum(_INSET_PER_SHARE * (shares - 0.5), _LEAST_INSET)
        self.inset.put(pixels, _TRUST_IN_SHARE * seen + (1 - _TRUST_IN_SHARE) * self.inset.take(pixels))


def near_boundaries(labels: np.ndarray, radius: int) -> np.ndarray:
    """The flat pixels that have another label within `radius` along both axes."""
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    near = np.zeros(labels.shape, bool)
    near[1:] |= down
    near[:-1] |= down
    near[:, 1:] |= across
    near[:, :-1] |= across
    return np.flatnonzero(grown(near, radius - 1))


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """A mask with a square margin round it."""
    mask = mask.copy()
    for lines in (mask, mask.T):
        for _ in range(min(pixels, len(lines))):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return mask


@kernel
def _clean_rims(disparity: np.ndarray, rim: np.ndarray, outline: Outline) -> None:
    """Give each pixel of the rim the median disparity of its own label's pixels about it."""
    labels = outline.labels
    height, width = labels.shape
    ordered = np.empty((2 * _MEDIAN_RADIUS + 1) ** 2, np.float32)
    for pixel in rim:
        y, x = pixel // width, pixel % width
        count = 0
        for row in range(y - 2 * _MEDIAN_RADIUS, y + 2 * _MEDIAN_RADIUS + 1, 2):
            for col in range(x - 2 * _MEDIAN_RADIUS, x + 2 * _MEDIAN_RADIUS + 1, 2):
                if 0 <= row < height and 0 <= col < width and labels[row, col] == labels[y, x]:
                    place = count
                    while place > 0 and ordered[place - 1] > disparity[row, col]:
                        ordered[place] = ordered[place - 1]
                        place -= 1
                    ordered[place] = disparity[row, col]
                    count += 1
        outline.disparity[y, x] = ordered[count // 2]


@bare_kernel
def _smooth_steps(rim: np.ndarray, outline: Outline) -> None:
    """Read the boundary's place off the blurred label, but leave each pixel on its own side."""
    labels = outline.labels
    height, width = labels.shape
    for pixel in rim:
        y, x = pixel // width, pixel % width
        share = 0.0
        for i in range(len(_BLUR)):
            for j in range(len(_BLUR)):
                row, col = min(max(y + i - 2, 0), height - 1), min(max(x + j - 2, 0), width - 1)
                share += _BLUR[i] * _BLUR[j] * (labels[row, col] == labels[y, x])
        outline.inset[y, x] = min(max((share - 0.5) / _BLUR[2], _LEAST_INSET), 1.0)
