"""The finest levels. While regions are a few pixels, each just joins the neighbour that is most like it.

The objective has next to nothing to say at that size, and would take most of the time.
"""

import numpy as np

from lfseg.core.disjoint import find, flattened
from lfseg.core.kernels import bare_kernel
from lfseg.core.progress import Progress, report
from lfseg.graph.points import PointGraph, are_kin, unlikeness
from lfseg.graph.records import as_rows
from lfseg.graph.regions import STAGE
from lfseg.hierarchy.owners import may_merge

_LEAST_MASS = 6  # pixels in an atom, on average
_LOOKS = 5  # the first fields of a point, which `unlikeness` reads
_LEAST_COST = np.float32(1)


def find_atoms(
    graph: PointGraph, kinship: float, owners: np.ndarray, progress: Progress = None
) -> tuple[np.ndarray, np.ndarray]:
    """The merges in order, and the root of each point. `owners` is updated at roots.

    Rays of one scene point count as ``1 + kinship`` times more alike.
    """
    count, pairs = len(graph.points), graph.adjacency.pairs
    sums, roots = as_rows(graph.points).copy(), np.arange(count, dtype=np.int32)
    means, masses = sums.view(graph.points.dtype)[:, 0], graph.points["mass"].copy()
    merges, made, most = np.empty((count, 2), np.int32), 0, count - graph.views[0].size / _LEAST_MASS
    while made < most:
        report(progress, STAGE, made / most)
        best = np.full(count, np.iinfo(np.int64).max)
        _find_best(graph.points, pairs, roots, means, owners, np.float32(1 / (1 + kinship)), best)
        best = best[best < np.iinfo(np.int64).max]
        if not len(best):
            break
        # The top bits of a cost are its rough logarithm, which sorts quickly.
        links = (best & 0xFFFFFFFF).take(np.argsort((best >> 53).astype(np.uint16), kind="stable"))
        made += _link(pairs.take(links, axis=0), roots, sums, masses, owners, merges[made:])
        roots = flattened(roots)
    return merges[:made], roots


@bare_kernel
def _find_best(
    points: np.ndarray,
    pairs: np.ndarray,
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
        if a != b and may_merge(owners[a], owners[b]):
            cost = _LEAST_COST + unlikeness(means[a], means[b])
            cost = np.float32(cost * for_kin if are_kin(points[p], points[q]) else cost)
            item = np.int64(cost.view(np.int32)) << 32 | i
            best[a], best[b] = min(best[a], item), min(best[b], item)


@bare_kernel
def _link(
    links: np.ndarray,
    roots: np.ndarray,
    means: np.ndarray,
    masses: np.ndarray,
    owners: np.ndarray,
    merges: np.ndarray,
) -> int:
    made = 0
    for i in range(len(links)):
        a, b = find(roots, links[i, 0]), find(roots, links[i, 1])
        if a != b and may_merge(owners[a], owners[b]):
            roots[b], owners[a] = a, max(owners[a], owners[b])
            masses[a] += masses[b]
            for k in range(_LOOKS):
                means[a, k] += masses[b] / masses[a] * (means[b, k] - means[a, k])
            merges[made, 0], merges[made, 1] = a, b
            made += 1
    return made
