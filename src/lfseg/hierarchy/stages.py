"""The optimiser: weigh the edges, merge a share of the regions, contract the graph, and repeat."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lfseg.core.disjoint import numbered
from lfseg.core.logarithms import rough_exp2, rough_log2
from lfseg.core.progress import Progress, report
from lfseg.graph.regions import STAGE, Graph
from lfseg.hierarchy.greedy import choose_edges, stake
from lfseg.hierarchy.objective import Terms
from lfseg.hierarchy.owners import may_merge
from lfseg.hierarchy.tree import NO_PAIRS

#: How unlike the two ends of each edge of a graph are, above 0.
Distance: TypeAlias = Callable[[Graph], np.ndarray]

#: What a user's weight of 1 comes to in equation 6. The paper's own weights then do well.
UNITS = Terms(view_consistency=0.1, compactness=0.5, balance=0.08, kinship=120)

# The share of regions that a stage merges away. Late stages cost little, so they weigh afresh more often.
_EARLY_SHARE, _LATE_SHARE, _FEW = 0.45, 0.2, 2000
_STAKE_POWER = 0.85
_HALF_WEIGHT = 0.06  # the risk that has a weight of a half, as a share of the median


def optimise(
    graph: Graph, distance: Distance, terms: Terms, owners: np.ndarray, progress: Progress = None
) -> np.ndarray:
    """Merge a graph down to one region. Returns the merges in order, as pairs of its nodes.

    Nodes of different `owners` merge only once each owner is one region.
    """
    count, merges = len(graph.nodes), [NO_PAIRS]
    origins, owners = np.arange(count, dtype=np.int32), owners.copy()
    while len(origins) > 1:
        report(progress, STAGE, 1 - math.sqrt(len(origins) / count))
        if may_merge(*owners.take(graph.pairs.T)).any():
            chosen, roots = _stage(graph, distance, terms, owners)
        else:
            chosen, roots = _join_scattered(owners)
            owners[:] = 0
        merges.append(origins.take(chosen))
        groups, kept = numbered(roots)
        graph, origins, owners = graph.contracted(groups), origins.take(kept), owners.take(kept)
    return np.concatenate(merges)


def _stage(
    graph: Graph, distance: Distance, terms: Terms, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, mass = len(graph.nodes), graph.nodes["mass"].copy()
    # A merge risks more the less alike the regions are, and the larger.
    risks = distance(graph) * rough_exp2(_STAKE_POWER * rough_log2(stake(*mass.take(graph.pairs.T))))
    # The median stands for the paper's fixed sigma. The tail is long, so even a speck's edges stay in order.
    weights = 1 / (1 + risks.astype(float) / (_HALF_WEIGHT * float(np.sort(risks)[len(risks) // 2])))
    # Sums over nodes and edges are shares of the whole walk, and sums over regions shares of all rays.
    for_each_ray = (count + 2 * weights.sum()) / mass.sum()
    scaled = Terms(*np.multiply(terms, UNITS) * (for_each_ray, for_each_ray, for_each_ray, 1))
    quota = math.ceil(count * (_EARLY_SHARE if count > _FEW else _LATE_SHARE))
    return choose_edges(graph, weights, owners, scaled, quota)


def _join_scattered(owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join each owner's nodes, though no edge does."""
    _, first, owner = np.unique(owners, return_index=True, return_inverse=True)
    roots = first.take(owner)
    joined = np.flatnonzero(roots != np.arange(len(roots)))
    return np.column_stack([roots.take(joined), joined]), roots
