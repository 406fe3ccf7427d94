"""The pixels about a mask's outline, and the ramp along which alpha falls across it."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, formula
from lfseg.core.masks import bounds, on_boundaries

REACH = 8  # pixels on each side of the outline that can be mixed
_ALONG = 8.0  # pixels of outline on each side that tell a ramp
_STAIRS = 0.8  # the sigma that takes the stairs out of a mask's outline
#: The ramps that are tried: how far inside the mask's outline the middle lies, and half the width.
_RAMPS = np.array(list(product((-1.6, -0.8, -0.3, 0, 0.3, 0.8, 1.6), (0.1, 0.8, 1.3, 2, 3, 4.3, 6))), "f4")
_MIDDLES, _HALVES = _RAMPS.T.copy()
# What speaks against a ramp: its shift and its width, its misfit here, and its misfit all along the outline.
_PRIOR = 3 * np.abs(_MIDDLES) + _HALVES
_HERE, _ELSEWHERE = 0.3, 3.0
_OUTLIER = np.float32(4)  # the most misfit of one pixel, in variances


class Rim(NamedTuple):
    """The band about an outline."""

    #: ``(H, W)`` float32: the distance from the outline, positive inside the mask.
    inset: np.ndarray
    #: The flat pixels within `REACH`, and for each the nearest of the places on the outline.
    pixels: np.ndarray
    place: np.ndarray
    #: A sparse matrix of how much each place counts for each other.
    along: Any

    @classmethod
    def of(cls, mask: np.ndarray) -> "Rim":
        """The rim of a mask that is neither empty nor full."""
        from scipy import ndimage, sparse, spatial

        edge = mask & on_boundaries(mask)
        places, box = np.argwhere(edge), bounds(edge, 2 * REACH)
        apart, nearest = ndimage.distance_transform_edt(~edge[box], return_indices=True)
        side = np.where(mask, np.float32(1), np.float32(-1))
        inset = side * 2 * REACH
        smooth = ndimage.gaussian_filter(side[box] * apart + 0.5, _STAIRS, output=np.float32, radius=2)
        inset[box] = side[box] * np.maximum(side[box] * smooth, 0.1)
        y, x = np.nonzero(np.abs(inset[box]) < REACH)
        numbers = np.zeros(apart.shape, np.int32)
        numbers[edge[box]] = np.arange(len(places))
        tree = spatial.KDTree(places)
        near = tree.sparse_distance_matrix(tree, _ALONG, output_type="ndarray")
        along = sparse.csr_array((1 - np.float32(near["v"] / _ALONG) ** 2, (near["i"], near["j"])))
        pixels = (y + box[0].start) * mask.shape[1] + x + box[1].start
        return cls(inset, pixels, numbers[*nearest[:, y, x]], along)


@formula
def ramp(inset: Any, middle: Any, half: Any) -> Any:
    """Alpha at some distance inside the outline: a smooth step."""
    rise = np.minimum(np.maximum((inset - middle) / half, np.float32(-1)), np.float32(1))
    return np.float32(0.5) + rise * (np.float32(0.75) - np.float32(0.25) * rise * rise)


def fitted_ramps(rim: Rim, share: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """``(2, n)``: each pixel's ramp, as the mean of `_RAMPS` by how well they fit the shares about it.

    Where the two sides look alike, the outline is as soft as it is elsewhere, and lies where the mask has it.
    """
    misfit = np.zeros((rim.along.shape[0], len(_RAMPS)), np.float32)
    _add_misfits(rim.inset.take(rim.pixels), rim.place, share, precision, misfit)
    usual = misfit.sum(axis=0)
    cost = _PRIOR + _HERE * (rim.along @ misfit) + _ELSEWHERE * (usual - usual.min()) / (usual.std() + 1e-6)
    odds = np.exp(cost.min(axis=1, keepdims=True) - cost)
    ramps = np.einsum("pr,rk->kp", odds, _RAMPS) / odds.sum(axis=1)
    return ramps.astype(np.float32).take(rim.place, axis=1)


@bare_kernel
def _add_misfits(
    inset: np.ndarray,
    place: np.ndarray,
    share: np.ndarray,
    precision: np.ndarray,
    misfit: np.ndarray,
) -> None:
    for i in range(len(inset)):
        sums = misfit[place[i]]
        for k in range(len(_MIDDLES)):
            squared = precision[i] * (ramp(inset[i], _MIDDLES[k], _HALVES[k]) - share[i]) ** 2
            sums[k] += _OUTLIER * squared / (_OUTLIER + squared)
