"""The pixels near the boundaries of one view's labels, and their depth."""

import numpy as np

from lfseg.core.masks import near_boundaries

_RIM = 2  # pixels on each side of a boundary in which matching mixes up the two surfaces
_ABOUT = 2 * np.mgrid[-2:3, -2:3].reshape(2, -1)  # the pixels whose median mends one


def mended_disparity(labels: np.ndarray, disparity: np.ndarray, step: float) -> np.ndarray:
    """A disparity in which a pixel near a boundary is within a `step` of its own label's median about it."""
    rim, (height, width) = near_boundaries(labels, _RIM), labels.shape
    y, x = np.divmod(rim[:, None], width)
    about = (y + _ABOUT[0]).clip(0, height - 1) * width + (x + _ABOUT[1]).clip(0, width - 1)
    own = labels.take(about) == labels.take(rim)[:, None]
    ordered = np.sort(np.where(own, disparity.take(about), np.inf), axis=1)
    median = ordered[np.arange(len(rim)), own.sum(axis=1) // 2]
    astray, mended = np.abs(median - disparity.take(rim)) > step, disparity.copy()
    mended.put(rim[astray], median[astray])
    return mended
