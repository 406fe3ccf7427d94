import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from lfseg.labelling.cuts.expansion import CutGraph, minimise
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

    return CutGraph.of(nodes, pairs, weights), costs, energy


@pytest.mark.parametrize("seed", range(10))
def test_no_move_improves_the_result(seed):
    graph, costs, energy = potts(np.random.default_rng(seed), 8, 3)
    labels = minimise(graph, costs)
    moves = itertools.product(range(3), itertools.product([False, True], repeat=8))
    assert min(energy(np.where(moved, alpha, labels)) for alpha, moved in moves) >= energy(labels) - 1e-9


def test_a_node_that_may_take_one_label_keeps_it_and_pulls_its_neighbour():
    graph = CutGraph.of(2, np.array([[0, 1]]), np.array([5.0]))
    assert minimise(graph, np.array([[np.inf, 0], [9, 4]])).tolist() == [1, 1]
