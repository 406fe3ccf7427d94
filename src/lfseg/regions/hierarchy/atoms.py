"""The finest levels. While regions are a few pixels, each just joins the neighbour that is most like it.

The objective has next to nothing to say at that size, and would take most of the time.
"""

import math
from functools import partial

import numpy as np

from lfseg.core.disjoint import find
from lfseg.core.kernels import bare_kernel
from lfseg.core.progress import Progress, report
from lfseg.core.threads import together
from lfseg.regions.graph.adjacency import BETWEEN_VIEWS
from lfseg.regions.graph.points import POINT, PointGraph, are_kin, unlikeness
from lfseg.regions.graph.regions import STAGE
from lfseg.regions.hierarchy.level import MergeState
from lfseg.regions.hierarchy.owners import may_merge

_LEAST_MASS = 16  # pixels in an atom, on average
_FEW = 5000  # atoms, which the optimiser takes no time for
_LINKED = 0.95  # the share of regions that join one in a round; the least like any are left to the network
_SAMPLE = 4096
# In units of `unlikeness`: what any link costs, a sure outline, and each square pixel between two middles.
_LEAST_COST, _OUTLINE, _APART = np.float32(1), np.float32(3000), np.float32(0.3)
_SHUFFLE = 0x2545F4914F6CDD1D
_NO_LINK = np.iinfo(np.int64).max


def find_atoms(
    graph: PointGraph, kinship: float, owners: np.ndarray, progress: Progress = None
) -> MergeState:
    """Link points in rounds. Rays of one scene point count as ``1 + kinship`` times more alike."""
    points, views, pairs = graph.points, graph.views, graph.adjacency.pairs
    level, means, for_kin = MergeState.finest(owners), points, np.float32(1 / (1 + kinship))
    while len(means) > max(views[0].size / _LEAST_MASS, _FEW):
        report(progress, STAGE, 1 - math.sqrt(len(means) / len(points)))
        best = _best_links(graph, level, means, for_kin)
        sample = np.sort(best[:: len(best) // _SAMPLE + 1])
        best = best[best <= min(sample[int(_LINKED * len(sample))], _NO_LINK - 1)]
        if not len(best):
            break
        links, made = level.groups.take(pairs.take(best & 0xFFFFFFFF, axis=0)), np.zeros(len(best), bool)
        roots, owners = np.arange(len(means), dtype=np.int32), level.owners.copy()
        _link(links, roots, owners, made)
        # The top bits of a cost are its rough logarithm, which sorts quickly.
        order = np.argsort((best >> 53).astype(np.uint16), kind="stable")
        step = MergeState.of(links.take(order.compress(made.take(order)), axis=0), roots, owners)
        level, means = together(partial(level.then, step), partial(_pooled, means, step))
    return level


def _best_links(graph: PointGraph, level: MergeState, means: np.ndarray, for_kin: np.float32) -> np.ndarray:
    """For each atom, the bits of the least cost of a pair that leaves it, above that pair's number."""
    points, _, (pairs, _, _, ways), outlines = graph

    def among(start: int, stop: int) -> np.ndarray:
        best = np.full(len(means), _NO_LINK)
        _find_best(
            points, pairs, ways, outlines, level.groups, means, level.owners, for_kin, start, stop, best
        )
        return best

    one, other = together(partial(among, 0, len(pairs) // 2), partial(among, len(pairs) // 2, len(pairs)))
    return np.minimum(one, other, out=one)


def _pooled(parts: np.ndarray, step: MergeState) -> np.ndarray:
    means = np.zeros(len(step.origins), POINT)
    _pool(parts, step.groups, means)
    return means


@bare_kernel
def _find_best(
    points: np.ndarray,
    pairs: np.ndarray,
    ways: np.ndarray,
    outlines: np.ndarray,
    atoms: np.ndarray,
    means: np.ndarray,
    owners: np.ndarray,
    for_kin: np.float32,
    start: int,
    stop: int,
    best: np.ndarray,
) -> None:
    for i in range(start, stop):
        p, q = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1])
        a, b = np.uint32(atoms[p]), np.uint32(atoms[q])
        cost = _LEAST_COST + unlikeness(means[a], means[b]) + _OUTLINE * max(outlines[i], np.float32(0))
        cost += _APART * ((means[a].y - means[b].y) ** 2 + (means[a].x - means[b].x) ** 2)
        if ways[i] == BETWEEN_VIEWS and are_kin(points[p], points[q]):
            cost *= for_kin
        # Chance breaks ties. By number alone, a blank area would fall into rows.
        item = (np.int64(np.float32(cost).view(np.int32)) ^ i * i * _SHUFFLE >> 32 & 0xFF) << 32 | i
        item |= _NO_LINK * ((a == b) | ~may_merge(owners[a], owners[b]))
        best[a], best[b] = min(best[a], item), min(best[b], item)


@bare_kernel
def _link(links: np.ndarray, roots: np.ndarray, owners: np.ndarray, made: np.ndarray) -> None:
    for i in range(len(links)):
        a, b = find(roots, links[i, 0]), find(roots, links[i, 1])
        if a != b and may_merge(owners[a], owners[b]):
            a, b = min(a, b), max(a, b)
            roots[b], owners[a], made[i] = a, max(owners[a], owners[b]), True


@bare_kernel
def _pool(parts: np.ndarray, groups: np.ndarray, means: np.ndarray) -> None:
    """The means that `_find_best` reads."""
    for i in range(len(parts)):
        part, mean = parts[i], means[np.uint32(groups[i])]
        mean.mass += part.mass
        share = part.mass / mean.mass
        mean.lightness += share * (part.lightness - mean.lightness)
        mean.green_red += share * (part.green_red - mean.green_red)
        mean.blue_yellow += share * (part.blue_yellow - mean.blue_yellow)
        mean.y += share * (part.y - mean.y)
        mean.x += share * (part.x - mean.x)
        mean.d += share * (part.d - mean.d)
        mean.confidence += share * (part.confidence - mean.confidence)
