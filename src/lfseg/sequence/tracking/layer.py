"""What is remembered of one object, or of all the rest, with the parts that are hidden for now."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.core.masks import Crop, bounds

#: The channels of a layer's maps: the picture about it, its own colour with no neighbour's mixed in, how
#: surely it is there, whether the picture is known, and its disparity.
PICTURE, COLOUR, EXTENT, KNOWN, DISPARITY = slice(0, 3), slice(3, 6), 6, 7, 8
MARGIN = 10  # pixels about an object, within which it may grow in one frame
_BINS = 16  # of a histogram, for each of red, green and blue


class Layer(NamedTuple):
    """Its maps lie over a box of the last frame, and go on past its outline with what is nearest inside."""

    maps: np.ndarray
    #: ``(y, x)`` of the maps' first pixel.
    corner: np.ndarray
    histogram: np.ndarray
    #: ``(y, x, disparity)`` for each frame.
    velocity: np.ndarray = np.zeros(3)
    #: For how many frames it has not been found.
    lost: int = 0


def box_about(mask: np.ndarray, corner: np.ndarray, size: tuple[int, int], margin: int = MARGIN) -> Crop:
    """The part of a frame within a margin of a mask that has its first pixel at `corner`."""
    rows, cols = (
        slice(*np.clip((part.start + at - margin, part.stop + at + margin), 0, length))
        for part, at, length in zip(bounds(mask), np.rint(corner).astype(int), size, strict=True)
    )
    return rows, cols


def corner_of(box: Crop) -> np.ndarray:
    return np.array([box[0].start, box[1].start])


def overlap(one: Crop, other: Crop) -> tuple[Crop, Crop]:
    """What two boxes share, as a part of each."""
    start = np.maximum(corner_of(one), corner_of(other))
    stop = np.maximum([min(a.stop, b.stop) for a, b in zip(one, other, strict=True)], start)
    (a, b), (c, d) = (map(slice, start - corner_of(box), stop - corner_of(box)) for box in (one, other))
    return (a, b), (c, d)


def bins(picture: np.ndarray) -> np.ndarray:
    """The bin of each pixel's colour."""
    return (picture.astype(np.int32) * _BINS >> 8) @ np.array([_BINS**2, _BINS, 1], np.int32)


def histogram(colours: np.ndarray) -> np.ndarray:
    """The share of ``(n, 3)`` colours in and about each bin."""
    counts = np.bincount(bins(colours), minlength=_BINS**3).reshape(3 * [_BINS]).astype(np.float32)
    return ndimage.gaussian_filter(counts, 0.6, radius=1).ravel() / max(len(colours), 1)
