"""Tell the white and the dark frame that calibrate a raw lenslet image by their pixels."""

import numpy as np
import scipy

from lfseg.capture.lenslets.lattice import find_lattices, to_grey
from lfseg.core.levels import without_outliers
from lfseg.source import Lattice

_EVEN = 0.08  # the most detail in a white frame, of the contrast of its lenslets
_FLAT = 0.2  # the most contrast in a dark frame, of the image's


def is_white(frame: np.ndarray) -> bool:
    """Whether a frame shows evenly lit lenslets."""
    frame = without_outliers(frame)
    return is_even(frame, next(find_lattices(frame), None))


def is_dark(frame: np.ndarray, image: np.ndarray) -> bool:
    """Whether a frame shows next to nothing, beside the image."""
    dark, lit = (np.ptp(np.percentile(each[::3, ::3], (0.5, 99.5))) for each in (frame, image))
    return bool(dark < _FLAT * lit)


def is_even(image: np.ndarray, lattice: Lattice | None) -> bool:
    """Whether an image shows lenslets with gaps, and nothing else: the middles of neighbours are alike."""
    if lattice is None or not lattice.has_gaps:
        return False
    grey, reach = to_grey(image), np.floor_divide(image.shape[:2], lattice.grid) // 2
    first = [round(each.item()) for each in lattice.places(*(np.array([side / 2]) for side in grey.shape))]
    i, j = np.mgrid[-reach[0] : reach[0], -reach[1] : reach[1]]
    y, x = np.moveaxis(np.rint(lattice.middles(i + first[0], j + first[1])).astype(int), -1, 0)
    inside = (y > 0) & (y < grey.shape[0] - 1) & (x > 0) & (x < grey.shape[1] - 1)
    y, x = y.clip(1, grey.shape[0] - 2), x.clip(1, grey.shape[1] - 2)
    middles = sum(grey[y + dy, x + dx] for dy in (-1, 0, 1) for dx in (-1, 0, 1)) / 9
    detail = np.abs(middles - scipy.ndimage.uniform_filter(middles, 9))[
        scipy.ndimage.binary_erosion(inside, iterations=4)
    ]
    return bool(
        detail.size and np.percentile(detail, 99) < _EVEN * (np.median(middles) - grey[::7, ::7].min())
    )


def is_blank(image: np.ndarray) -> bool:
    """Whether an image holds nothing but noise about one level."""
    grey = to_grey(image)
    return bool(scipy.ndimage.uniform_filter(grey, 8).std() <= np.diff(grey).std() / 2)
