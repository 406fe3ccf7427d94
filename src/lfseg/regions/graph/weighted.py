"""Any weighted graph, in the form that the optimiser takes."""

from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.logarithms import rough_log2
from lfseg.regions.graph.regions import Graph, check_nodes

# As much of a node and of an edge as the optimiser reads.
_NODE = np.dtype([(name, np.float64) for name in ("mass", "y", "x", "yy", "xx", "v", "u", "vu")])
_EDGE = np.dtype([(name, np.float64) for name in ("length", "kin", "contrast")])

_FLOOR = 1e-3  # the distance of the heaviest edge
_LEAST_SHARE = 1e-30  # of the heaviest weight; anything lighter counts as this


def weighted_graph(pairs: Any, weights: Any, count: int | None) -> Graph:
    """Nodes that have a size but no place. An edge's `contrast` is its distance."""
    pairs, weights = np.asarray(pairs), np.asarray(weights)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,) or weights.shape != pairs.shape[:1]:
        raise InputError(
            "A graph is whole numbers of shape (edges, 2) and weights of shape (edges,), "
            f"not {pairs.dtype} {pairs.shape} and {weights.shape}."
        )
    if weights.dtype.kind not in "buif" or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("A graph's weights must be finite and not negative.")
    needed = int(pairs.max(initial=0)) + 1
    count = needed if count is None else count
    if pairs.min(initial=0) < 0 or not isinstance(count, int | np.integer) or count < needed:
        raise InputError(f"A graph's edges must join nodes from 0 to below their number, which is {count!r}.")
    check_nodes(count, f"A graph of {count:,} nodes", "Merge some of them first.")

    nodes, edges = np.zeros(count, _NODE), np.zeros(len(pairs), _EDGE)
    nodes["mass"] = nodes["yy"] = edges["length"] = 1
    shares = weights / (np.float64(weights.max(initial=0)) or 1)
    edges["contrast"] = _FLOOR - rough_log2(np.maximum(shares, _LEAST_SHARE))
    # Contraction puts each edge's ends in order, joins repeats and drops loops.
    return Graph(nodes, np.array(pairs, np.int32, order="C"), edges).contracted(
        np.arange(count, dtype=np.int32)
    )


def mean_distances(graph: Graph) -> np.ndarray:
    """The distance across a boundary is the mean of those of the edges that it is made of."""
    return graph.edges["contrast"] / graph.edges["length"]
