"""Alpha-expansion (Boykov, Veksler and Zabih) for a Potts energy with any number of labels."""

import numpy as np
import scipy

from lfseg.core.progress import Progress, report

STAGE = "Cutting"
_SWEEPS = 3
_UNITS = 2**30  # of capacity in a whole network, since SciPy's are int32


def minimise(
    pairs: np.ndarray, weights: np.ndarray, costs: np.ndarray, progress: Progress = None
) -> np.ndarray:
    """int32 labels for ``(labels, nodes)`` costs, where ``(m, 2)`` pairs pay their `weights` for differing.

    Each label expands in turn, for a few sweeps at most. No node takes a label whose cost is infinite.
    """
    labels, nodes = costs.argmin(axis=0).astype(np.int32), np.arange(costs.shape[1])
    (tails, heads), weights = np.concatenate([pairs, pairs[:, ::-1]]).T, np.tile(weights, 2)
    # A node that would lose more than all its edges can gain never moves.
    open_to = costs - costs.min(axis=0) <= np.bincount(tails, weights, len(nodes))
    settled = 0
    for turn in range(_SWEEPS * len(costs)):
        alpha, settled = turn % len(costs), settled + 1
        if (free := open_to[alpha] & (labels != alpha)).any():
            own, other, inner = labels.take(tails), labels.take(heads), free.take(tails) & free.take(heads)
            # Two free nodes that differ pay unless both move: half for parting, and half by each that stays.
            halves = weights * (own != other) / 2
            added = np.where(inner, -halves, weights * (other != alpha) - 2 * halves)
            price = costs[alpha] - costs[labels, nodes] + np.bincount(tails, added, len(nodes))
            place = free.cumsum() - 1
            moved = _cut(place[tails[inner]], place[heads[inner]], (weights - halves)[inner], price[free])
            labels[nodes[free][moved]] = alpha
            settled = 1 if moved.any() else settled
        report(progress, STAGE, (turn + 1) / (_SWEEPS * len(costs)))
        if settled == len(costs):
            break
    return labels


def _cut(tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """The mask of the fewest nodes for which their prices and the arcs that leave them cost least."""
    nodes, source, sink = np.arange(len(prices)), len(prices), len(prices) + 1
    tails = np.concatenate([tails, np.where(prices < 0, source, nodes)], dtype=np.int32)
    heads = np.concatenate([heads, np.where(prices < 0, nodes, sink)], dtype=np.int32)
    capacities = np.concatenate([capacities, np.abs(prices)])
    capacities = np.rint(capacities / (capacities.sum() or 1) * _UNITS).astype(np.int32)
    network = scipy.sparse.csr_array((capacities, (tails, heads)), (sink + 1, sink + 1))
    unfilled = network - scipy.sparse.csgraph.maximum_flow(network, source, sink).flow
    return np.isin(
        nodes, scipy.sparse.csgraph.breadth_first_order(unfilled > 0, source, return_predecessors=False)
    )
