import itertools

import numpy as np
import pytest

from lfseg.labelling.coarse.expansion import minimise


def potts(rng, nodes, kinds):
    pairs = rng.integers(nodes, size=(3 * nodes, 2), dtype=np.int32)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    weights, costs = rng.random(len(pairs), np.float32), 3 * rng.random((kinds, nodes))

    def energy(labels):
        parted = labels[pairs[:, 0]] != labels[pairs[:, 1]]
        return costs[labels, np.arange(nodes)].sum() + weights[parted].sum(dtype=float)

    return minimise(pairs, weights, costs), energy


@pytest.mark.parametrize("seed", range(10))
def test_no_move_improves_the_result(seed):
    labels, energy = potts(np.random.default_rng(seed), 8, 3)
    moves = itertools.product(range(3), itertools.product([False, True], repeat=8))
    assert min(energy(np.where(moved, alpha, labels)) for alpha, moved in moves) >= energy(labels) - 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_two_labels_get_the_least_energy_of_all(seed):
    labels, energy = potts(np.random.default_rng(seed), 9, 2)
    every = map(np.array, itertools.product(range(2), repeat=9))
    assert energy(labels) == pytest.approx(min(map(energy, every)))


def test_a_node_that_may_take_one_label_keeps_it_and_pulls_its_neighbour():
    assert minimise(np.array([[0, 1]]), np.array([5.0]), np.array([[np.inf, 0], [9, 4]])).tolist() == [1, 1]
