"""The optimiser and its gains, against the objective computed afresh from its definition."""

import functools

import numba
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from lfseg.graph.regions import EDGE, NODE, PIXEL_VARIANCE, Block
from lfseg.hierarchy.greedy import choose_edges
from lfseg.hierarchy.objective import Terms, entropy_gain, kinship_gain, score, union_score

COUNT = 14


@functools.cache
def compiled(function):
    return numba.njit(lambda *arguments: function(*arguments))


def call(function, *arguments):
    """Call a function that only kernels can."""
    return compiled(function)(*arguments)


def random_graph(seed):
    rng = np.random.default_rng(seed)
    nodes = np.zeros(COUNT, NODE)
    nodes["mass"] = rng.uniform(1, 4, COUNT)
    nodes["yy"] = nodes["xx"] = PIXEL_VARIANCE
    for name in "yxvu":
        nodes[name] = rng.uniform(0, 5, COUNT)
    low, high = np.nonzero(np.triu(rng.random((COUNT, COUNT)) < 0.3, 1) | np.eye(COUNT, k=1, dtype=bool))
    edges = np.zeros(len(low), EDGE)
    edges["low"], edges["high"], edges["length"], edges["kin"] = low, high, 2, rng.integers(0, 3, len(low))
    return nodes, edges, rng.random(len(low), np.float32)


def regions_of(edges, chosen):
    ends = edges["low"][chosen], edges["high"][chosen]
    return connected_components(coo_array((np.ones(len(chosen)), ends), (COUNT, COUNT)))[1]


def moments(parts):
    def variance(names):
        return np.trace(np.cov([parts[name] for name in names], aweights=parts["mass"], bias=True))

    return parts["mass"].sum(dtype=float), variance("yx") + 2 * PIXEL_VARIANCE, variance("vu")


def objective(nodes, edges, weights, chosen, terms):
    """Equation 6, before its terms are divided by the weight of the walk or the number of rays."""
    walk = np.eye(COUNT)
    for i, (edge, weight) in enumerate(zip(edges, weights, strict=True)):
        ends = [edge["low"], edge["high"]]
        walk[ends, ends[::-1] if i in chosen else ends] += weight
    value = -xlogy(walk, walk / walk.sum(axis=1, keepdims=True)).sum()
    value += terms.kinship * (weights * edges["kin"] / edges["length"])[chosen].sum()
    regions = regions_of(edges, chosen)
    for region in np.unique(regions):
        mass, variance, spread = moments(nodes[regions == region])
        value += terms.view_consistency * mass * np.log(1 + 6 * spread)
        value += terms.compactness * mass * np.log(mass / variance)
        value -= terms.balance * mass * np.log(mass / nodes["mass"].sum())
    return value


def plain_greedy(nodes, edges, weights, terms):
    chosen = []
    while len(chosen) < COUNT - 1:
        regions = regions_of(edges, chosen)
        free = np.flatnonzero(regions[edges["low"]] != regions[edges["high"]])
        chosen.append(max(free, key=lambda edge: objective(nodes, edges, weights, [*chosen, edge], terms)))
    return np.column_stack([edges["low"][chosen], edges["high"][chosen]])


@pytest.mark.parametrize(
    "terms", [Terms(0, 0, 0, 0), Terms(0, 0, 0.1, 0), Terms(0, 0, 2, 0), Terms(0, 0, 0.1, 2)]
)
@pytest.mark.parametrize("seed", range(3))
def test_lazy_search_equals_plain_greedy_search(seed, terms):
    nodes, edges, weights = random_graph(seed)
    chosen, groups = choose_edges(nodes, Block(0, COUNT, edges), weights, terms, COUNT, growth=np.inf)
    assert np.array_equal(chosen, plain_greedy(nodes, edges, weights, terms))
    assert not groups.any()


@pytest.mark.parametrize("terms", [Terms(*row) for row in np.eye(5, 4)])
def test_each_gain_equals_the_change_in_the_objective(terms):
    nodes, edges, weights = random_graph(7)
    chosen, _ = choose_edges(nodes, Block(0, COUNT, edges), weights, terms, 8)
    chosen = [edges[["low", "high"]].tolist().index(tuple(pair)) for pair in chosen.tolist()]
    regions, before = regions_of(edges, chosen), objective(nodes, edges, weights, chosen, terms)
    waiting = np.delete(np.arange(len(edges)), chosen)
    loops = 1 + sum(np.bincount(edges[end][waiting], weights[waiting], COUNT) for end in ("low", "high"))

    def summary(node):
        parts, region = nodes[regions == regions[node]], np.zeros(1, NODE)[0]
        region["mass"], region["yy"], region["spread"] = moments(parts)
        for name in "yxvu":
            region[name] = np.average(parts[name], weights=parts["mass"])
        return region

    free = np.flatnonzero(regions[edges["low"]] != regions[edges["high"]])
    assert len(free)
    for i in free:
        ends = edges[i]["low"], edges[i]["high"]
        a, b = (summary(end) for end in ends)
        gain = call(union_score, a, b, terms) + call(kinship_gain, edges[i], weights[i], terms)
        gain += sum(call(entropy_gain, loops[end], weights[i]) for end in ends)
        gain -= sum(call(score, part["mass"], part["yy"], part["spread"], terms) for part in (a, b))
        assert gain == pytest.approx(objective(nodes, edges, weights, [*chosen, i], terms) - before, abs=1e-3)


def test_compactness_prefers_a_square_to_a_bar_at_any_angle():
    def compactness(y, x):
        return call(score, len(y), np.var(y) + np.var(x) + 2 * PIXEL_VARIANCE, 0.0, Terms(0.0, 1.0, 0.0, 0.0))

    line = np.arange(16)
    assert compactness(line // 4, line % 4) > compactness(0 * line, line) > compactness(line, line)


def test_a_speck_is_no_bridge_between_large_regions():
    nodes, edges = np.zeros(3, NODE), np.zeros(2, EDGE)
    nodes["mass"], nodes["yy"] = (1000, 1, 1000), 1
    edges["low"], edges["high"], edges["length"] = (0, 1), (1, 2), 1
    chosen, groups = choose_edges(nodes, Block(0, 3, edges), np.float32([0.8, 0.9]), Terms(0, 0, 0, 0), 2)
    assert chosen.tolist() == [[1, 2]]
    assert groups.tolist() == [0, 1, 1]
