"""Lazy greedy maximisation of the objective on a graph (algorithm 1)."""

from typing import NamedTuple

import numpy as np

from lfseg.core.disjoint import find
from lfseg.core.kernels import bare_kernel, formula, inline
from lfseg.regions.graph.records import as_rows
from lfseg.regions.graph.regions import Graph
from lfseg.regions.hierarchy.heap import EMPTY, edge_of, entry, sink
from lfseg.regions.hierarchy.level import MergeState
from lfseg.regions.hierarchy.objective import Terms, entropy_gain, kinship_gain, score
from lfseg.regions.hierarchy.owners import may_merge

_GROWTH = 2.25


class Forest(NamedTuple):
    """A graph's nodes as the chosen edges have joined them."""

    #: A disjoint set.
    roots: np.ndarray
    #: At each root: its whole region, the same as a row of sums, that region's score, and its owner.
    regions: np.ndarray
    sums: np.ndarray
    scores: np.ndarray
    owners: np.ndarray
    #: Each node's self-loop, which holds its affinity to itself, 1, and the weights of its unchosen edges.
    loops: np.ndarray


def choose_edges(
    graph: Graph, weights: np.ndarray, owners: np.ndarray, terms: Terms, quota: int, growth: float = _GROWTH
) -> MergeState:
    """Choose up to `quota` edges, each time the one that gains most and closes no cycle.

    An edge waits for the next stage once its regions' stake is `growth` times what it was weighed for:
    otherwise a speck, whose edges are all heavy, would be a bridge between two large regions.
    """
    count, sums = len(graph.nodes), as_rows(graph.nodes).copy()
    roots, loops = (
        np.arange(count, dtype=np.int32),
        1 + np.bincount(graph.pairs.ravel(), weights.repeat(2), count),
    )
    forest = Forest(roots, sums.view(graph.nodes.dtype)[:, 0], sums, np.empty(count), owners.copy(), loops)
    heap, chosen = np.full(len(weights) + 4, EMPTY), np.empty((quota, 2), np.int32)
    made = _choose(
        forest,
        graph,
        weights,
        np.zeros_like(graph.nodes[:1]),
        Terms(*map(float, terms)),
        growth,
        heap,
        chosen,
    )
    return MergeState.of(chosen[:made], roots, forest.owners)


@formula
def stake(one: float, other: float) -> float:
    """About how many rays go astray if regions of two masses merge wrongly: those of the smaller."""
    return one * other / (one + other)


@inline
def _gain(forest: Forest, graph: Graph, edge: int, weight: float, a: int, b: int, terms: Terms) -> float:
    """What the objective gains from an edge between regions `a` and `b`."""
    i, j = graph.pairs[edge, 0], graph.pairs[edge, 1]
    entropy = entropy_gain(forest.loops[i], weight) + entropy_gain(forest.loops[j], weight)
    union = score(forest.regions[a], forest.regions[b], terms) - forest.scores[a] - forest.scores[b]
    return entropy + kinship_gain(graph.edges[edge], weight, terms) + union


@bare_kernel
def _choose(
    forest: Forest,
    graph: Graph,
    weights: np.ndarray,
    nothing: np.ndarray,
    terms: Terms,
    growth: float,
    heap: np.ndarray,
    chosen: np.ndarray,
) -> int:
    roots, regions, sums, scores, owners, loops = forest
    nodes, pairs, size = graph.nodes, graph.pairs, len(weights)
    for i in range(len(regions)):
        scores[i] = score(regions[i], nothing[0], terms)
    for edge in range(size):
        heap[edge] = entry(
            _gain(forest, graph, edge, weights[edge], pairs[edge, 0], pairs[edge, 1], terms), edge
        )
    for place in range((size - 2) // 4, -1, -1):
        sink(heap, size, place, heap[place])

    made, top = 0, 0 * size  # a plain 0 would compile `sink` a second time
    while size and made < len(chosen):
        edge = edge_of(heap[0])
        i, j = pairs[edge, 0], pairs[edge, 1]
        a, b = find(roots, i), find(roots, j)
        weighed = stake(regions[a].mass, regions[b].mass) < growth * stake(nodes[i].mass, nodes[j].mass)
        if a != b and weighed and may_merge(owners[a], owners[b]):
            # Gains shrink as regions grow, so an edge that still beats the others' old gains is the best.
            item = entry(_gain(forest, graph, edge, weights[edge], a, b, terms), edge)
            if item < max(max(heap[1], heap[2]), max(heap[3], heap[4])):
                sink(heap, size, top, item)
                continue
            loops[i] -= weights[edge]
            loops[j] -= weights[edge]
            roots[b], owners[a] = a, max(owners[a], owners[b])
            scores[a] = score(regions[a], regions[b], terms)
            for k in range(sums.shape[1]):
                sums[a, k] += sums[b, k]
            chosen[made, 0], chosen[made, 1] = i, j
            made += 1
        size -= 1
        item, heap[size] = heap[size], EMPTY
        sink(heap, size, top, item)
    return made
