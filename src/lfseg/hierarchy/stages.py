"""The optimiser: weigh the edges, merge a share of the regions, contract the graph, and repeat."""

import math

import numpy as np

from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.graph.contraction import contract
from lfseg.graph.regions import STAGE, Graph
from lfseg.graph.weights import Distance, edge_weights, usual_risk
from lfseg.hierarchy.greedy import choose_edges
from lfseg.hierarchy.objective import Terms

#: What a user's weight of 1 comes to in equation 6. The paper's own weights then do well.
UNITS = Terms(view_consistency=0.1, compactness=0.5, balance=0.08, kinship=120)

# The share of regions that a stage merges away. Late stages cost little, so they weigh afresh more often.
_FIRST_SHARE, _BLOCK_SHARE, _LAST_SHARE = 0.6, 0.45, 0.15
_MOST_OF_A_BLOCK = 0.85
_TURNS = 256


def optimise(graph: Graph, distance: Distance, terms: Terms, progress: Progress = None) -> np.ndarray:
    """Merge a graph down to one region, using it up. Returns the merges in order, as pairs of nodes."""
    rays = graph.nodes["mass"].sum(dtype=np.float64)
    merges: list[np.ndarray] = []
    done = 0.0
    while any(len(block.edges) for block in graph.blocks):
        share = _LAST_SHARE if len(graph.blocks) == 1 else _BLOCK_SHARE if merges else _FIRST_SHARE
        begun, done = done, done + (1 - done) * share * 0.8
        merges.append(_stage(graph, distance, terms, rays, share, span(progress, begun, done)))
    # Parts that no edge joins merge last.
    merges.append(np.column_stack([graph.origins[:-1], graph.origins[1:]]))
    return np.concatenate(merges)


def _stage(
    graph: Graph, distance: Distance, terms: Terms, rays: float, share: float, progress: Progress
) -> np.ndarray:
    """Merge about a `share` of the nodes away. Returns the merges in order, as pairs of original nodes."""
    count, usual = len(graph.nodes), usual_risk(graph, distance)
    weights = thread_map(
        lambda block: edge_weights(graph, block.edges, distance, usual),
        graph.blocks,
        span(progress, 0, 0.2),
        STAGE,
    )
    sums = [float(part.sum()) for part in weights]
    total = sum(sums)
    # Sums over nodes and edges are shares of the whole walk, and sums over regions shares of all rays.
    for_each_ray = (count + 2 * total) / rays
    scaled = Terms(*np.multiply(terms, UNITS) * (for_each_ray, for_each_ray, for_each_ray, 1))

    def merge(i: int) -> tuple[np.ndarray, np.ndarray]:
        block = graph.blocks[i]
        # Blocks with heavier edges merge more, as they would if all shared one heap.
        quota = min(share * count * sums[i] / total, _MOST_OF_A_BLOCK * (block.stop - block.start))
        chosen, groups = choose_edges(graph.nodes, block, weights[i], scaled, math.ceil(quota))
        return graph.origins.take(chosen), groups

    merges, groups = zip(*thread_map(merge, range(len(sums)), span(progress, 0.2, 0.8), STAGE), strict=True)
    weights.clear()
    contract(graph, groups, span(progress, 0.8, 1))
    return _interleave(merges)


def _interleave(merges: tuple[np.ndarray, ...]) -> np.ndarray:
    """The blocks' merges in one order, in which all blocks keep pace."""
    turns = [(np.arange(len(part)) * _TURNS // max(len(part), 1)).astype(np.uint8) for part in merges]
    return np.concatenate(merges).take(np.argsort(np.concatenate(turns), kind="stable"), axis=0)
