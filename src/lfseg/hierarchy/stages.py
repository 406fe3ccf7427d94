"""The optimiser: weigh the edges, merge a share of the regions, contract the graph, and repeat."""

import math
from collections.abc import Callable

import numpy as np

from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.graph.contraction import contract
from lfseg.graph.regions import Graph
from lfseg.hierarchy.greedy import choose_edges
from lfseg.hierarchy.objective import Terms
from lfseg.hierarchy.tree import build_tree

_STAGE = "hierarchy"

#: What a weight of 1 comes to for each term.
UNITS = Terms(view_consistency=1.0, compactness=0.1, balance=0.05)
FIRST_SHARE, BLOCK_SHARE, LAST_SHARE = 0.65, 0.5, 0.2
_MOST = 0.85


def optimise(
    graph: Graph, weigh: Callable[[Graph], list[np.ndarray]], terms: Terms, progress: Progress = None
) -> tuple[np.ndarray, np.ndarray]:
    """Merge a graph down to one region, using it up. Returns the `leaves` and `parents` of a `Hierarchy`.

    ``weigh(graph)`` gives the weights of each block's edges, from 0 to 1.
    """
    total = len(graph.nodes)
    sizes = np.empty(total, np.float32)
    sizes[graph.origins] = graph.nodes["mass"]
    mass = float(sizes.sum(dtype=np.float64))
    merges = []
    while any(len(block.edges) for block in graph.blocks):
        count = len(graph.nodes)
        share = LAST_SHARE if len(graph.blocks) == 1 else FIRST_SHARE if count == total else BLOCK_SHARE
        merges.append(_stage(graph, weigh(graph), terms, mass, share))
        report(progress, _STAGE, 1 - len(graph.nodes) / total)
    # Parts that no edge joins merge last.
    merges.append(np.column_stack([graph.origins[:-1], graph.origins[1:]]))
    tree = build_tree(np.concatenate(merges), sizes)
    report(progress, _STAGE, 1)
    return tree


def _stage(graph: Graph, weights: list[np.ndarray], terms: Terms, mass: float, share: float) -> np.ndarray:
    count = len(graph.nodes)
    sums = np.array([part.sum() for part in weights], np.float64) + 1e-30
    walk = count + 2 * sums.sum()
    scaled = Terms(*(np.multiply(terms, UNITS) * walk / mass))

    def merge(i: int) -> tuple[np.ndarray, np.ndarray]:
        block = graph.blocks[i]
        quota = math.ceil(min(share * count * sums[i] / sums.sum(), _MOST * (block.stop - block.start)))
        chosen, groups = choose_edges(graph.nodes, block, weights[i], 1.0, scaled, quota)
        return graph.origins.take(chosen), groups

    merges, groups = zip(*thread_map(merge, range(len(graph.blocks))), strict=True)
    weights.clear()
    contract(graph, list(groups))
    return _interleave(merges)


def _interleave(merges: tuple[np.ndarray, ...]) -> np.ndarray:
    """The blocks' merges in one order, in which all blocks keep pace."""
    if len(merges) == 1:
        return merges[0]
    turns = np.concatenate(
        [(np.arange(len(part)) * 256 // max(len(part), 1)).astype(np.uint8) for part in merges]
    )
    return np.concatenate(merges).take(np.argsort(turns, kind="stable"), axis=0)
