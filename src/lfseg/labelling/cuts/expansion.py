"""Alpha-expansion (Boykov, Veksler and Zabih) for a Potts energy with any number of labels.

The energy is the sum of each node's cost for its label and the weights of the edges whose ends differ.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.core.progress import Progress, report
from lfseg.labelling.cuts.maxflow import Arcs, link, max_flow

STAGE = "Cutting"
_STAYS = -1


class Graph(NamedTuple):
    """Nodes, and what it costs to give two neighbours different labels."""

    arcs: Arcs
    #: float32 for each arc, the same as for its sister.
    weight: np.ndarray

    @classmethod
    def of(cls, nodes: int, pairs: np.ndarray, weights: np.ndarray) -> "Graph":
        """From ``(m, 2)`` pairs of different nodes, and their weights."""
        arcs, edge = link(nodes, np.require(pairs, np.int32, ["C", "W"]))
        return cls(arcs, weights.astype(np.float32, copy=False).take(edge))


class Offer(NamedTuple):
    """The nodes that may take a label, and the cost to each. A node in no offer keeps its label."""

    label: int
    nodes: np.ndarray
    costs: np.ndarray


def groups(labels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each label that occurs, and where."""
    order = np.argsort(labels, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
    return [(int(labels[place[0]]), place) for place in places]


def minimise(
    graph: Graph, labels: np.ndarray, offers: Sequence[Offer], sweeps: int, progress: Progress = None
) -> np.ndarray:
    """Expand each label in turn, `sweeps` times or until none gains, and give the new int32 labels.

    A node that is offered any label must also be offered the one that it starts with.
    """
    labels = labels.astype(np.int32)
    costs = np.zeros(len(labels))
    for offer in offers:
        held = labels[offer.nodes] == offer.label
        costs[offer.nodes[held]] = offer.costs[held]
    place = np.full(len(labels), _STAYS, np.int32)
    settled = 0
    for turn in range(sweeps * len(offers)):
        offer = offers[turn % len(offers)]
        movable = labels[offer.nodes] != offer.label
        nodes, offered = offer.nodes[movable].astype(np.int32), offer.costs[movable]
        terminal = offered - costs[nodes]
        pairs, capacities = _move(graph, labels, offer.label, nodes, place, terminal)
        arcs, edge = link(len(nodes), pairs)
        moved = max_flow(arcs, capacities.take(edge), terminal)[1]
        labels[nodes[moved]], costs[nodes[moved]] = offer.label, offered[moved]
        settled = 1 if moved.any() else settled + 1
        report(progress, STAGE, (turn + 1) / (sweeps * len(offers)))
        if settled == len(offers):
            break
    return labels


@kernel
def _move(
    graph: Graph, labels: np.ndarray, alpha: int, nodes: np.ndarray, place: np.ndarray, terminal: np.ndarray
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
