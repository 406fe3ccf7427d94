"""Margins round masks, and round the boundaries between labels."""

import numpy as np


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
