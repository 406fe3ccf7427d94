"""Lazy greedy maximisation of the objective on one block of a graph (algorithm 1)."""

from typing import NamedTuple

import numpy as np

from lfseg.core.disjoint import find
from lfseg.core.kernels import bare_kernel, inline
from lfseg.graph.regions import Block, Record, Single, absorb, stake
from lfseg.hierarchy.heap import EMPTY, edge_of, entry, sink
from lfseg.hierarchy.objective import Terms, entropy_gain, kinship_gain, score, union_score

_GROWTH = 2.25


class Forest(NamedTuple):
    """A block's nodes as the chosen edges have joined them."""

    #: A disjoint set.
    roots: np.ndarray
    #: At each root, its whole region and that region's score.
    regions: np.ndarray
    scores: np.ndarray
    #: Each node's self-loop, which holds its affinity to itself, 1, and the weights of its unchosen edges.
    loops: np.ndarray


def choose_edges(
    nodes: np.ndarray, block: Block, weights: np.ndarray, terms: Terms, quota: int, growth: float = _GROWTH
) -> tuple[np.ndarray, np.ndarray]:
    """Choose up to `quota` edges inside a block, each time the one that gains most and closes no cycle.

    An edge waits for the next stage once its regions' stake is `growth` times what it was weighed for:
    otherwise a speck, whose edges are all heavy, would be a bridge between two large regions.

    Returns the ends of the chosen edges in order, and the group that each of the block's nodes ends in,
    numbered by first appearance.
    """
    count = block.stop - block.start
    regions = nodes[block.start : block.stop].view(np.uint8).copy().view(nodes.dtype)
    forest = Forest(
        np.arange(count, dtype=np.int32),
        regions,
        np.empty(count, np.float32),
        np.ones(count, np.float32),
    )
    heap = np.full(len(weights) + 4, EMPTY)
    chosen, groups = np.empty((quota, 2), np.int32), np.full(count, -1, np.int32)
    made = _choose(forest, nodes, block, weights, Terms(*np.array(terms, np.float32)), growth, heap, chosen)
    _number_groups(forest.roots, groups)
    return chosen[:made], groups


@inline
def _gain(
    forest: Forest, edge: Record, weight: Single, i: int, j: int, a: int, b: int, terms: Terms
) -> Single:
    """What the objective gains from an edge between nodes `i` and `j`, of regions `a` and `b`."""
    entropy = entropy_gain(forest.loops[i], weight) + entropy_gain(forest.loops[j], weight)
    union = union_score(forest.regions[a], forest.regions[b], terms)
    return entropy + kinship_gain(edge, weight, terms) + union - forest.scores[a] - forest.scores[b]


@bare_kernel
def _choose(
    forest: Forest,
    nodes: np.ndarray,
    block: Block,
    weights: np.ndarray,
    terms: Terms,
    growth: float,
    heap: np.ndarray,
    chosen: np.ndarray,
) -> int:
    roots, regions, scores, loops = forest
    start, _, edges = block
    for i in range(len(regions)):
        scores[i] = score(regions[i].mass, regions[i].yy + regions[i].xx, regions[i].spread, terms)
    for edge in range(len(edges)):
        i, j = edges[edge].low - start, edges[edge].high - start
        if i >= 0:
            loops[i] += weights[edge]
        if j < len(loops):
            loops[j] += weights[edge]
    size = 0
    for edge in range(len(edges)):
        i, j = edges[edge].low - start, edges[edge].high - start
        if i >= 0 and j < len(loops):
            heap[size] = entry(_gain(forest, edges[edge], weights[edge], i, j, i, j, terms), edge)
            size += 1
    for place in range((size - 2) // 4, -1, -1):
        sink(heap, size, place, heap[place])

    made = 0
    while size and made < len(chosen):
        edge = edge_of(heap[0])
        i, j = edges[edge].low - start, edges[edge].high - start
        a, b = find(roots, i), find(roots, j)
        if a != b and stake(regions[a], regions[b]) < growth * stake(nodes[start + i], nodes[start + j]):
            # Gains shrink as regions grow, so an edge that still beats the others' old gains is the best.
            item = entry(_gain(forest, edges[edge], weights[edge], i, j, a, b, terms), edge)
            if item < max(max(heap[1], heap[2]), max(heap[3], heap[4])):
                sink(heap, size, 0, item)
                continue
            loops[i] -= weights[edge]
            loops[j] -= weights[edge]
            if regions[a].mass < regions[b].mass:
                a, b = b, a
            roots[b] = a
            scores[a] = union_score(regions[a], regions[b], terms)
            absorb(regions[a], regions[b])
            chosen[made, 0], chosen[made, 1] = start + i, start + j
            made += 1
        size -= 1
        item, heap[size] = heap[size], EMPTY
        sink(heap, size, 0, item)
    return made


@bare_kernel
def _number_groups(roots: np.ndarray, groups: np.ndarray) -> None:
    count = 0
    for node in range(len(roots)):
        root = find(roots, node)
        if groups[root] < 0:
            groups[root] = count
            count += 1
        groups[node] = groups[root]
