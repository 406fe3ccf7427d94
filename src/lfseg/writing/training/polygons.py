"""One polygon for each object, however many pieces and holes it has, as YOLO needs."""

from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

#: An outline runs this far inside its outermost pixels. So it covers the same pixels for a reader that tests
#: their centres, and for one that rounds the corners down and fills the pixels on the line, as OpenCV does.
_INSET = 0.05


def polygons(view: np.ndarray) -> dict[int, np.ndarray]:
    """For each object in ``(H, W)`` labels, ``(n, 2)`` corners as ``(x, y)`` from the picture's corner."""
    corners = _corners(view)
    label, y, x, down, right, convex = corners = corners[:, corners[0].argsort(kind="stable")]
    # Along each line between pixels, an object's corners pair up as the two ends of its sides.
    beside, below = np.empty((2, len(label)), np.intp)
    for partner, keys in (beside, (right, x, y, label)), (below, (down, y, x, label)):
        pairs = np.lexsort(keys).reshape(-1, 2)
        partner[pairs] = pairs[:, ::-1]
    following = np.where(down * right * convex > 0, beside, below)
    points = np.column_stack([x + _INSET * convex * right, y + _INSET * convex * down])
    sides = csr_array((np.ones(len(label)), following, np.arange(len(label) + 1)), 2 * label.shape)
    rings = connected_components(sides, directed=False)[1]
    numbers, starts = np.unique(label, return_index=True)
    return {
        number: _joined(points[start:stop], following[start:stop] - start, rings[start:stop])
        for number, (start, stop) in zip(numbers.tolist(), pairwise([*starts, len(label)]), strict=True)
    }


def _corners(view: np.ndarray) -> np.ndarray:
    """``(6, n)``: each corner's object and place, the two ways that its sides go, and 1 if convex or else -1.

    Pixels that touch at a corner count as joined.
    """
    padded = np.pad(view, 1)
    across, down = padded[:, 1:] != padded[:, :-1], padded[1:] != padded[:-1]
    y, x = np.nonzero((across[1:] | across[:-1]) & (down[:, 1:] | down[:, :-1]))
    found = []
    for row, col in np.ndindex(2, 2):
        own, beside, below, opposite = (padded[y + (row ^ a), x + (col ^ b)] for a, b in np.ndindex(2, 2))
        outer = (own != beside) & (own != below) & (own != opposite)
        for label, where, convex in (own, outer, 1), (beside, (beside == below) & (beside != own), -1):
            at = np.flatnonzero(where & (label != 0))
            found.append(np.broadcast_arrays(label[at], y[at], x[at], 2 * row - 1, 2 * col - 1, convex))
    return np.concatenate(found, axis=1)


def _joined(points: np.ndarray, following: np.ndarray, rings: np.ndarray) -> np.ndarray:
    """One ring that crosses to each of the others and comes back, over the shortest bridges that join all."""
    # Each stop on the way is a point and the next stop. A bridge adds a second stop at either end.
    stops, after, joined = list(range(len(points))), following.tolist(), DisjointSet(np.unique(rings))
    if joined.n_subsets > 1:
        pairs = Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        pairs = pairs[rings[pairs[:, 0]] != rings[pairs[:, 1]]]
        pairs = pairs[np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T).argsort(kind="stable")]
        shortest = np.unique(np.sort(rings[pairs]) @ [1 << 32, 1], return_index=True)[1]
        for one, other in pairs[np.sort(shortest)].tolist():
            if joined.merge(rings[one], rings[other]):
                stops += [one, other]
                after += [after[one], after[other]]
                after[one], after[other] = len(stops) - 1, len(stops) - 2
    way = [0]
    while stop := after[way[-1]]:
        way.append(stop)
    return points[np.take(stops, way)]
