"""The surfaces of one view: what hangs together in depth, whatever its colours."""

import numpy as np
import scipy

from lfseg.core.disjoint import find
from lfseg.core.kernels import bare_kernel

_CELL = 8  # pixels; as far as a surface can leak into another that it touches
_HALF_BREAK = 0.5  # in steps: the jump between neighbours that counts as half a break
_MOST_BROKEN = 0.2  # the share of the border of two patches that may break, for them to be one surface
_ROUNDS = 10  # in which that share doubles up to its limit, so that the smoothest patches join first


def _neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values on the two sides of each pair of neighbouring pixels."""
    return (
        np.concatenate([values[:-1].ravel(), values[:, :-1].ravel()]),
        np.concatenate([values[1:].ravel(), values[:, 1:].ravel()]),
    )


def find_surfaces(depth: np.ndarray) -> np.ndarray:
    """``(H, W)`` int32 ids from 0, for a disparity in units of `Scene.step`.

    Patches join by the whole of their shared border. So a pen stays apart from the pot that it leans on.
    """
    patches = np.empty(depth.shape, np.int32)
    count = _fill_patches(depth, patches.ravel())
    a, b = _neighbours(patches)
    apart = a != b
    jumps = np.square(np.subtract(*_neighbours(depth))[apart])
    a, b, broken = a[apart], b[apart], jumps / (jumps + _HALF_BREAK**2)
    length: np.ndarray = np.ones(len(jumps))
    surface, limit = np.arange(count, dtype=np.int32), _MOST_BROKEN / 2**_ROUNDS
    while True:
        keys, border = np.unique(np.minimum(a, b) * np.int64(count) + np.maximum(a, b), return_inverse=True)
        (a, b), broken, length = (
            np.divmod(keys, count),
            np.bincount(border, broken),
            np.bincount(border, length),
        )
        limit, shares = min(2 * limit, _MOST_BROKEN), broken / length
        whole = np.flatnonzero(shares < limit)
        if not len(whole) and limit == _MOST_BROKEN:
            return surface.take(patches)
        whole = whole[shares[whole].argsort(kind="stable")]
        best = whole[np.unique(np.stack([a[whole], b[whole]], 1), return_index=True)[1] // 2]
        count, joined = scipy.sparse.csgraph.connected_components(
            scipy.sparse.coo_array((length[best], (a[best], b[best])), (count, count)), False
        )
        surface, a, b = joined[surface], joined[a], joined[b]
        a, b, broken, length = (each[a != b] for each in (a, b, broken, length))


@bare_kernel
def _fill_patches(depth: np.ndarray, patches: np.ndarray) -> int:
    """Number and count the smooth, connected parts of the cells of a grid."""
    height, width = depth.shape
    for y in range(height):
        for x in range(width):
            pixel = y * width + x
            patches[pixel] = pixel
            if x % _CELL and 2 * abs(depth[y, x] - depth[y, x - 1]) < _HALF_BREAK:
                patches[pixel] = patches[pixel - 1]
            if y % _CELL and 2 * abs(depth[y, x] - depth[y - 1, x]) < _HALF_BREAK:
                own, above = find(patches, pixel), find(patches, pixel - width)
                patches[max(own, above)] = min(own, above)
    count = 0
    for pixel in range(len(patches)):  # each links to an earlier one, which has its number by now
        if patches[pixel] == pixel:
            patches[pixel] = count
            count += 1
        else:
            patches[pixel] = patches[patches[pixel]]
    return count
