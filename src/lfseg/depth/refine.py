"""Disparity refined by regions."""

import numpy as np

from lfseg.core.lazy import Array, PerView, view_of


def refine_disparity(disparity: Array, labels: Array) -> Array:
    """The median disparity of each region."""
    if disparity.ndim == 4:
        return PerView(
            disparity.shape,
            np.float32,
            lambda *at: refine_disparity(view_of(disparity, *at), view_of(labels, *at)),
        )
    from scipy import ndimage

    ids, regions = np.unique(labels, return_inverse=True)
    return ndimage.median(disparity, regions, np.arange(len(ids))).astype(np.float32)[regions]
