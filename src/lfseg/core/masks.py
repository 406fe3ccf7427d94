"""Boxes and margins round masks, and margins round the boundaries between labels."""

from typing import TypeAlias

import numpy as np

Crop: TypeAlias = tuple[slice, slice]


def bounds(mask: np.ndarray, margin: int = 0) -> Crop:
    """The least crop that holds a mask, which is not empty, with as much of a `margin` as the frame has."""
    rows = np.flatnonzero(mask.any(1))
    cols = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(0))
    down, across = (
        slice(max(int(lines[0]) - margin, 0), min(int(lines[-1]) + 1 + margin, length))
        for lines, length in zip((rows, cols), mask.shape, strict=True)
    )
    return down, across


def on_boundaries(labels: np.ndarray) -> np.ndarray:
    """The mask of the pixels that have another label on one of their four sides."""
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    near = np.zeros(labels.shape, bool)
    near[1:] |= down
    near[:-1] |= down
    near[:, 1:] |= across
    near[:, :-1] |= across
    return near


def near_boundaries(labels: np.ndarray, radius: int) -> np.ndarray:
    """The flat pixels that have another label within `radius` along both axes."""
    return np.flatnonzero(grown(on_boundaries(labels), radius - 1))


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """A mask with a square margin round it; or of numbers, the greatest in that square."""
    mask = mask.copy()
    for lines in (mask, mask.T):
        for _ in range(min(pixels, len(lines))):
            np.maximum(lines[1:], lines[:-1], out=lines[1:])
            np.maximum(lines[:-1], lines[1:], out=lines[:-1])
    return mask


def specks(labels: np.ndarray, most: int) -> np.ndarray:
    """The mask of the pieces of one label, 0 too, that have at `most` so many pixels."""
    from skimage.measure import label

    pieces = label(labels, background=int(labels.min()) - 1)
    return (np.bincount(pieces.ravel()) <= most).take(pieces)
