"""A picture by which to judge the lattice that was found."""

import numpy as np

from lfseg.capture.lenslets.lattice import to_grey
from lfseg.source import Lattice

_SHOWN = 4  # lenslets along a side of each part
_SIDE = 96  # pixels
_MARK = (255, 60, 60)


def lattice_picture(image: np.ndarray, lattice: Lattice) -> np.ndarray:
    """An image's top left and bottom right, enlarged, with a dot on each lenslet.

    A lattice that fits in opposite corners fits between them.
    """
    side = min(_SHOWN * max(*lattice.grid, 5), *image.shape[:2])
    steps, parts = (np.arange(_SIDE) + 0.5) * side / _SIDE - 0.5, []
    for top, left in ((0, 0), np.subtract(image.shape[:2], side)):
        y, x = top + steps, left + steps
        grey = to_grey(image[np.ix_(np.rint(y).astype(int), np.rint(x).astype(int))])
        part = np.repeat((255 * (grey - grey.min()) / (np.ptp(grey) or 1)).astype(np.uint8)[..., None], 3, 2)
        off = np.stack([each - np.rint(each) for each in lattice.places(y, x)], -1) @ lattice.basis
        part[np.linalg.norm(off, axis=-1) < 1.6 * side / _SIDE] = _MARK
        parts.append(np.pad(part, ((0, 2), (0, 0), (0, 0))))
    return np.concatenate(parts)
