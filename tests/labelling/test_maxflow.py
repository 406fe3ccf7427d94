import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from lfseg.labelling.cuts.expansion import Graph, Offer, minimise
from lfseg.labelling.cuts.maxflow import link, max_flow


def random_pairs(rng, nodes, edges):
    pairs = rng.integers(nodes, size=(edges, 2), dtype=np.int32)
    return pairs[pairs[:, 0] != pairs[:, 1]]


@pytest.mark.parametrize("seed", range(40))
def test_the_flow_is_scipys_and_fills_its_cut(seed):
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(1, 400))
    arcs, _ = link(nodes, random_pairs(rng, nodes, nodes * int(rng.integers(5))))
    capacity = rng.integers(12, size=len(arcs.head))
    terminal = rng.integers(-60, 60, nodes) * (rng.random(nodes) < rng.random())
    tail, every = arcs.head[arcs.sister].astype(int), np.arange(nodes)
    tails = np.concatenate([tail, np.full(nodes, nodes), every])
    heads = np.concatenate([arcs.head, every, np.full(nodes, nodes + 1)])
    sizes = np.concatenate([capacity, terminal.clip(0), (-terminal).clip(0)]).astype(np.int32)
    network = sparse.csr_array((sizes, (tails.astype(np.int32), heads.astype(np.int32))), (nodes + 2,) * 2)

    flow, sink_side = max_flow(arcs, capacity.astype(float), terminal.astype(float))

    side = np.append(sink_side, [False, True])
    assert flow == maximum_flow(network, nodes, nodes + 1).flow_value
    assert flow == sizes[~side[tails] & side[heads]].sum()


def potts(rng, nodes, kinds):
    pairs = random_pairs(rng, nodes, 3 * nodes)
    weights, costs = rng.random(len(pairs), np.float32), 3 * rng.random((kinds, nodes))

    def energy(labels):
        parted = labels[pairs[:, 0]] != labels[pairs[:, 1]]
        return costs[labels, np.arange(nodes)].sum() + weights[parted].sum(dtype=float)

    offers = [Offer(label, np.arange(nodes), costs[label]) for label in range(kinds)]
    return Graph.of(nodes, pairs, weights), offers, energy


@pytest.mark.parametrize("seed", range(10))
def test_no_expansion_raises_the_energy(seed):
    rng = np.random.default_rng(seed)
    graph, offers, energy = potts(rng, 200, 5)
    labels = rng.integers(5, size=200)
    energies = [energy(labels)]
    for offer in offers * 2:
        # The other labels are offered only where they already are, so this is one expansion.
        held = [Offer(o.label, o.nodes[labels == o.label], o.costs[labels == o.label]) for o in offers]
        labels = minimise(graph, labels, [*held[: offer.label], *held[offer.label + 1 :], offer], 1)
        energies.append(energy(labels))
    assert (np.diff(energies) <= 1e-9).all()
    assert energies[-1] < energies[0]


@pytest.mark.parametrize("seed", range(5))
def test_no_move_improves_the_result(seed):
    rng = np.random.default_rng(seed)
    graph, offers, energy = potts(rng, 8, 3)
    labels = minimise(graph, rng.integers(3, size=8), offers, 20)
    moves = itertools.product(range(3), itertools.product([False, True], repeat=8))
    assert min(energy(np.where(moved, alpha, labels)) for alpha, moved in moves) >= energy(labels) - 1e-9


def test_a_node_in_no_offer_keeps_its_label_and_pulls_its_neighbour():
    graph = Graph.of(2, np.array([[0, 1]]), np.array([5.0]))
    offers = [Offer(0, np.array([1]), np.array([0.0])), Offer(1, np.array([1]), np.array([4.0]))]
    assert minimise(graph, np.array([1, 0]), offers, 1).tolist() == [1, 1]
