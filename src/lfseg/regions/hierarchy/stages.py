"""The optimiser: weigh the edges, merge a share of the regions, contract the graph, and repeat."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lfseg.core.progress import Progress, report
from lfseg.regions.graph.regions import STAGE, Graph
from lfseg.regions.hierarchy.greedy import choose_edges, stake
from lfseg.regions.hierarchy.level import MergeState
from lfseg.regions.hierarchy.objective import Terms
from lfseg.regions.hierarchy.owners import may_merge

#: How unlike the two ends of each edge of a graph are, above 0.
Distance: TypeAlias = Callable[[Graph], np.ndarray]

#: What a user's weight of 1 comes to in equation 6. The paper's own weights then do well.
UNITS = Terms(view_consistency=0.1, compactness=0.5, balance=0.08, kinship=120)

# The share of regions that a stage merges away. Late stages cost little, so they weigh afresh more often.
_EARLY_SHARE, _LATE_SHARE, _FEW = 0.45, 0.2, 2000
# Under both this share of the mean and these pixels, a region is a speck: not worth an id, however distinct.
_SPECK_SHARE, _SPECK_MASS = 0.05, 60
_HALF_WEIGHT = 0.06  # the risk that has a weight of a half, as a share of the median


def optimise(
    graph: Graph,
    distance: Distance,
    terms: Terms,
    owners: np.ndarray,
    progress: Progress = None,
) -> MergeState:
    """Merge a graph's nodes until one region is left.

    Nodes of different `owners` merge only once each owner is one region.
    """
    level = MergeState.finest(owners)
    while len(graph.nodes) > 1:
        report(progress, STAGE, 1 - math.sqrt(len(graph.nodes) / len(owners)))
        if may_merge(*level.owners.take(graph.pairs.T)).any():
            step = _stage(graph, distance, terms, level.owners)
        else:
            step = _join_scattered(level.owners)
        graph, level = graph.contracted(step.groups), level.then(step)
    return level


def _stage(graph: Graph, distance: Distance, terms: Terms, owners: np.ndarray) -> MergeState:
    count, mass = len(graph.nodes), graph.nodes["mass"].copy()
    # A merge risks more the less alike the regions are, and the larger.
    distances = distance(graph).astype(float)
    risks = distances * stake(*mass.take(graph.pairs.T))
    # The median stands for the paper's fixed sigma. The tail is long, so even the worst edges stay in order.
    weights = 1 / (1 + risks / (_HALF_WEIGHT * np.sort(risks)[len(risks) // 2]))
    # A speck joins the neighbour most like it, however distinct it is.
    least = np.full(count, np.inf)
    np.minimum.at(least, graph.pairs.ravel(), distances.repeat(2))
    least[mass >= min(_SPECK_SHARE * mass.mean(), _SPECK_MASS)] = 0
    weights[(least.take(graph.pairs.T) == distances).any(axis=0)] = 1
    # Sums over nodes and edges are shares of the whole walk, and sums over regions shares of all rays.
    for_each_ray = (count + 2 * weights.sum()) / mass.sum()
    scaled = Terms(*np.multiply(terms, UNITS) * (for_each_ray, for_each_ray, for_each_ray, 1))
    quota = math.ceil(count * (_EARLY_SHARE if count > _FEW else _LATE_SHARE))
    return choose_edges(graph, weights, owners, scaled, quota)


def _join_scattered(owners: np.ndarray) -> MergeState:
    """Join each owner's nodes, though no edge does. After that, no region has an owner."""
    _, first, owner = np.unique(owners, return_index=True, return_inverse=True)
    roots = first.take(owner)
    joined = np.flatnonzero(roots != np.arange(len(roots)))
    return MergeState.of(np.column_stack([roots.take(joined), joined]), roots, np.zeros_like(owners))
