"""The finest levels. While regions are a few pixels, each just joins the neighbour that is most like it.

The objective has next to nothing to say at that size, and would take most of the time.
"""

import numpy as np

from lfseg.core.disjoint import find, flattened
from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress, report
from lfseg.graph.adjacency import BETWEEN_VIEWS
from lfseg.graph.points import POINT, Point, PointGraph, are_kin, unlikeness
from lfseg.graph.records import as_rows
from lfseg.graph.regions import STAGE
from lfseg.hierarchy.owners import may_merge
from lfseg.hierarchy.tree import NO_PAIRS

_LEAST_MASS = 20  # pixels in an atom, on average
_FEW = 6000  # atoms, which the optimiser takes no time for
_LEAST_COST = np.float32(1)
_NO_LINK = np.iinfo(np.int64).max


def find_atoms(
    graph: PointGraph, kinship: float, owners: np.ndarray, progress: Progress = None
) -> tuple[np.ndarray, np.ndarray]:
    """The merges in order, and the root of each point. `owners` is updated at roots.

    Rays of one scene point count as ``1 + kinship`` times more alike.
    """
    count, (pairs, *_, ways) = len(graph.points), graph.adjacency
    means, roots = as_rows(graph.points).copy().view(POINT)[:, 0], np.arange(count, dtype=np.int32)
    merges, left, enough = [NO_PAIRS], count, max(graph.views[0].size / _LEAST_MASS, _FEW)
    while left > enough:
        report(progress, STAGE, 1 - left / count)
        best = np.full(count, _NO_LINK)
        _find_best(graph.points, pairs, ways, roots, means, owners, np.float32(1 / (1 + kinship)), best)
        best = best[best < _NO_LINK]
        links, made = pairs.take(best & 0xFFFFFFFF, axis=0), np.zeros(len(best), bool)
        _link(links, roots, means, owners, made)
        if not made.any():
            break
        # The top bits of a cost are its rough logarithm, which sorts quickly.
        order = np.argsort((best >> 53).astype(np.uint16), kind="stable")
        merges.append(links.take(order.compress(made.take(order)), axis=0))
        roots, left = flattened(roots), left - len(merges[-1])
    return np.concatenate(merges), roots


@bare_kernel
def _find_best(
    points: np.ndarray,
    pairs: np.ndarray,
    ways: np.ndarray,
    roots: np.ndarray,
    means: np.ndarray,
    owners: np.ndarray,
    for_kin: np.float32,
    best: np.ndarray,
) -> None:
    """At each root, the bits of the least cost of a pair that leaves its region, above that pair's number."""
    for i in range(len(pairs)):
        p, q = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1])
        a, b = np.uint32(roots[p]), np.uint32(roots[q])
        cost = _LEAST_COST + unlikeness(means[a], means[b])
        if ways[i] == BETWEEN_VIEWS and are_kin(points[p], points[q]):
            cost *= for_kin
        item = np.int64(np.float32(cost).view(np.int32)) << 32 | i
        item |= _NO_LINK * ((a == b) | ~may_merge(owners[a], owners[b]))
        best[a], best[b] = min(best[a], item), min(best[b], item)


@bare_kernel
def _link(
    links: np.ndarray, roots: np.ndarray, means: np.ndarray, owners: np.ndarray, made: np.ndarray
) -> None:
    for i in range(len(links)):
        a, b = find(roots, links[i, 0]), find(roots, links[i, 1])
        if a != b and may_merge(owners[a], owners[b]):
            a, b = min(a, b), max(a, b)
            roots[b], owners[a], made[i] = a, max(owners[a], owners[b]), True
            _pool(means[a], means[b])


@inline
def _pool(mean: Point, other: Point) -> None:
    """Take another region into the means that `unlikeness` reads."""
    mean.mass += other.mass
    share = other.mass / mean.mass
    mean.lightness += share * (other.lightness - mean.lightness)
    mean.green_red += share * (other.green_red - mean.green_red)
    mean.blue_yellow += share * (other.blue_yellow - mean.blue_yellow)
    mean.d += share * (other.d - mean.d)
    mean.confidence += share * (other.confidence - mean.confidence)
