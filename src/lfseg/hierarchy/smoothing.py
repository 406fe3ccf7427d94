"""Smooth outlines: pixels along the boundaries of coarse regions move to the side that suits them."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.graph.points import POINT, Point, PointGraph, colour_gap, unlikeness
from lfseg.graph.regions import Graph
from lfseg.hierarchy.tree import ancestors, build_tree

_AREA = 500  # pixels in a region whose outline is smoothed, on average. Coarser outlines are among these.
_SWEEPS, _REACH = 3, 2

# What a pixel pays, where being parted from a neighbour just like it costs about 1.
_FOR_ANY_NEIGHBOUR = np.float32(0.2)
_HALF_ALIKE = np.float32(100)  # in `unlikeness`
_FOR_COLOUR = np.float32(0.2)  # for each unit of Lab from its region's mean, which centres a blurred edge


def smoothing_moves(
    graph: PointGraph, atoms: np.ndarray, of_atoms: Graph, merges: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """``(m, 2)``: the points of the centre view that move, and the point whose place each then shares."""
    view, (leaves, parents) = graph.views[0], build_tree(merges, of_atoms.nodes["mass"])
    coarse = ancestors(parents, min(view.size // _AREA + 1, len(leaves))).take(leaves) - 1
    sums = of_atoms.contracted(coarse).nodes
    means = np.zeros(len(sums), POINT)
    for name in ("lightness", "green_red", "blue_yellow"):
        means[name] = sums[name] / sums["mass"]
    homes, regions = view.copy(), coarse.take(atoms.take(view))
    for _ in range(_SWEEPS):
        _sweep(graph.points, view, owners, means, regions, homes)
    moved = np.flatnonzero(homes != view)
    return np.column_stack([view.take(moved), homes.take(moved)])


@bare_kernel
def _sweep(
    points: np.ndarray,
    view: np.ndarray,
    owners: np.ndarray,
    means: np.ndarray,
    regions: np.ndarray,
    homes: np.ndarray,
) -> None:
    height, width = view.shape
    for y in range(height):
        for x in range(width):
            around = (
                (max(y - 1, 0), x),
                (y, max(x - 1, 0)),
                (min(y + 1, height - 1), x),
                (y, min(x + 1, width - 1)),
            )
            own = regions[y, x]
            if own == regions[around[0]] == regions[around[1]] == regions[around[2]] == regions[around[3]]:
                continue
            tried = own
            for at in around:
                if regions[at] not in (own, tried) and owners[view[at]] == owners[view[y, x]]:
                    tried, point = regions[at], points[view[y, x]]
                    gain = _FOR_COLOUR * (
                        np.sqrt(colour_gap(point, means[regions[y, x]]))
                        - np.sqrt(colour_gap(point, means[tried]))
                    )
                    if gain + _pull(points, view, regions, point, y, x, tried) > 0:
                        regions[y, x], homes[y, x] = tried, homes[at]


@inline
def _pull(
    points: np.ndarray, view: np.ndarray, regions: np.ndarray, point: Point, y: int, x: int, other: int
) -> np.float32:
    """How much more a pixel's neighbours draw it to another region than to its own."""
    own, total = regions[y, x], _FOR_ANY_NEIGHBOUR + np.float32(1)  # undoes its own vote
    for v in range(max(y - _REACH, 0), min(y + _REACH + 1, view.shape[0])):
        for u in range(max(x - _REACH, 0), min(x + _REACH + 1, view.shape[1])):
            at = np.uint32(v), np.uint32(u)
            alike = _HALF_ALIKE / (_HALF_ALIKE + unlikeness(point, points[np.uint32(view[at])]))
            total += (np.float32(regions[at] == other) - np.float32(regions[at] == own)) * (
                _FOR_ANY_NEIGHBOUR + alike
            )
    return total
