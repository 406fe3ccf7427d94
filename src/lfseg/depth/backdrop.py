"""A backdrop of one exact colour, as in a render or a burnt-out sky. Nothing in it can be matched."""

import numpy as np

_FRAME, _AREA = 0.05, 0.002  # the least shares of the frame, and of the view


def find_backdrop(picture: np.ndarray) -> np.ndarray:
    """``(H, W)`` bool: the large areas of one colour, if much of the frame has it."""
    frame = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    colours, counts = np.unique(frame.view("V3"), return_counts=True)
    if counts.max() < _FRAME * len(frame):
        return np.zeros(picture.shape[:2], bool)
    from scipy import ndimage

    same = picture.view("V3")[..., 0] == colours[counts.argmax()]
    areas, count = ndimage.label(same)
    cores = np.bincount(
        areas[ndimage.binary_erosion(same, iterations=2, border_value=1)], minlength=count + 1
    )
    return same & (cores > _AREA * same.size).take(areas)
