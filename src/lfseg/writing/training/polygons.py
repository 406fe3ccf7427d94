"""One polygon for each object, however many pieces and holes it has, as YOLO needs."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import find_objects
from scipy.spatial import Delaunay
from skimage.measure import find_contours

#: An outline runs just inside its outermost pixels. So it covers the same pixels for a reader that tests
#: their centres, and for one that rounds the corners down and fills the pixels on the line, as OpenCV does.
_LEVEL = 0.55


def polygons(view: np.ndarray) -> dict[int, np.ndarray]:
    """For each object in ``(H, W)`` labels, ``(n, 2)`` corners as ``(x, y)`` from the picture's corner."""
    numbers = np.union1d(view, [0])
    ranks, found = numbers.searchsorted(view), {}
    for rank, box in enumerate(find_objects(ranks), 1):
        rings = [_corners(ring) for ring in find_contours(np.pad(ranks[box] == rank, 1), _LEVEL, "high")]
        found[int(numbers[rank])] = (_joined(rings) + [side.start - 0.5 for side in box])[:, ::-1]
    return found


def _corners(ring: np.ndarray) -> np.ndarray:
    """The corners of the pixels along a closed line, whose points lie on their sides.

    The line itself cuts corners, and so would pass through pixels that are not the object's.
    """
    across = ring % 1 != 0  # which coordinate of each point says where its side lies
    turns = across[:-1, 0] != across[1:, 0]
    return np.where(across[:-1], ring[:-1], ring[1:])[turns]


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """One ring that crosses to each of the others and comes back, over the shortest bridges that join all."""
    if len(rings) == 1:
        return rings[0]
    points, sizes = np.concatenate(rings), [len(ring) for ring in rings]
    ring_of, ends = np.arange(len(rings)).repeat(sizes), np.cumsum(sizes)
    following = np.arange(1, len(points) + 1)
    following[ends - 1] -= sizes
    pairs = Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = pairs[ring_of[pairs[:, 0]] != ring_of[pairs[:, 1]]]
    lengths = np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T)
    # Each stop on the way is a point and the next stop. A bridge adds a second stop at either end.
    stops, after, joined = list(range(len(points))), following.tolist(), DisjointSet(range(len(rings)))
    for one, other in pairs[lengths.argsort(kind="stable")].tolist():
        if joined.merge(ring_of[one], ring_of[other]):
            stops += [one, other]
            after += [after[one], after[other]]
            after[one], after[other] = len(stops) - 1, len(stops) - 2
    way = [0]
    while stop := after[way[-1]]:
        way.append(stop)
    return points[np.take(stops, way)]
