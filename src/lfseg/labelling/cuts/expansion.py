"""Alpha-expansion (Boykov, Veksler and Zabih) for a Potts energy with any number of labels.

The energy is the sum of each node's cost for its label and the weights of the edges whose ends differ.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.core.progress import Progress, report
from lfseg.labelling.cuts.maxflow import Arcs, link, max_flow

STAGE = "Cutting"
_STAYS = -1
_SWEEPS = 3


class CutGraph(NamedTuple):
    """Nodes, and what it costs to give two neighbours different labels."""

    arcs: Arcs
    #: float32 for each arc, the same as for its sister.
    weight: np.ndarray

    @classmethod
    def of(cls, nodes: int, pairs: np.ndarray, weights: np.ndarray) -> "CutGraph":
        """From ``(m, 2)`` pairs of different nodes, and their weights."""
        arcs, edge = link(nodes, np.require(pairs, np.int32, ["C", "W"]))
        return cls(arcs, weights.astype(np.float32, copy=False).take(edge))


def minimise(graph: CutGraph, costs: np.ndarray, progress: Progress = None) -> np.ndarray:
    """int32 labels for ``(labels, nodes)`` costs. Each label expands in turn, for a few sweeps at most.

    No node takes a label whose cost is infinite.
    """
    labels = costs.argmin(axis=0).astype(np.int32)
    # A node that would lose more than all its edges can gain never moves.
    at_stake = np.bincount(graph.arcs.head, graph.weight, len(labels))
    open_to = costs - costs.min(axis=0) <= at_stake
    place, settled = np.full(len(labels), _STAYS, np.int32), 0
    for turn in range(_SWEEPS * len(costs)):
        alpha = turn % len(costs)
        nodes = np.flatnonzero(open_to[alpha] & (labels != alpha)).astype(np.int32)
        terminal = costs[alpha, nodes] - costs[labels[nodes], nodes]
        pairs, capacities = _move(graph, labels, alpha, nodes, place, terminal)
        arcs, edge = link(len(nodes), pairs)
        moved = max_flow(arcs, capacities.take(edge), terminal)[1]
        labels[nodes[moved]] = alpha
        settled = 1 if moved.any() else settled + 1
        report(progress, STAGE, (turn + 1) / (_SWEEPS * len(costs)))
        if settled == len(costs):
            break
    return labels


@kernel
def _move(
    graph: CutGraph,
    labels: np.ndarray,
    alpha: int,
    nodes: np.ndarray,
    place: np.ndarray,
    terminal: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The network in which the sink's side of a cut takes `alpha`, and the cut costs what the energy does.

    `terminal` gains what each node's edges add for moving over staying. `place` is scratch, left as it came.
    """
    first, head = graph.arcs.first, graph.arcs.head
    degrees = np.int64(0)
    for i in range(len(nodes)):
        place[nodes[i]] = i
        degrees += np.int64(first[nodes[i] + 1]) - np.int64(first[nodes[i]])
    pairs, capacities = np.empty((degrees // 2, 2), np.int32), np.empty(degrees // 2)
    count = 0
    for i in range(len(nodes)):
        label = labels[nodes[i]]
        for arc in range(first[nodes[i]], first[nodes[i] + 1]):
            other, weight = head[arc], np.float64(graph.weight[arc])
            if place[other] == _STAYS:
                terminal[i] += weight * (int(labels[other] != alpha) - int(labels[other] != label))
                continue
            if labels[other] != label:  # paid unless both move: half for parting, and half by each that stays
                weight /= 2
                terminal[i] -= weight
            if place[other] > i:
                pairs[count, 0], pairs[count, 1], capacities[count] = i, place[other], weight
                count += 1
    for node in nodes:
        place[node] = _STAYS
    return pairs[:count], capacities[:count]
