"""The optimiser and its gains, against the objective computed afresh from its definition."""

import functools

import numba
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from lfseg.regions.graph.records import as_rows
from lfseg.regions.graph.regions import EDGE, NODE, PIXEL_VARIANCE, Graph
from lfseg.regions.hierarchy.greedy import choose_edges
from lfseg.regions.hierarchy.objective import Terms, entropy_gain, kinship_gain, score

COUNT = 14


@functools.cache
def compiled(function):
    return numba.njit(lambda *arguments: function(*arguments))


def call(function, *arguments):
    """Call a function that only kernels can."""
    return compiled(function)(*arguments)


def as_nodes(mass, y, x, v, u):
    nodes = np.zeros(len(mass), NODE)
    sums = {"y": y, "x": x, "yy": y * y + PIXEL_VARIANCE, "xx": x * x + PIXEL_VARIANCE, "v": v, "u": u}
    for name, values in (sums | {"mass": 1, "vu": v * v + u * u}).items():
        nodes[name] = mass * values
    return nodes


def union(nodes):
    return as_rows(nodes).sum(axis=0).view(NODE)[0]


def random_graph(seed):
    rng = np.random.default_rng(seed)
    nodes = as_nodes(rng.uniform(1, 4, COUNT), *rng.uniform(0, 5, (4, COUNT)))
    pairs = np.argwhere(np.triu(rng.random((COUNT, COUNT)) < 0.3, 1) | np.eye(COUNT, k=1, dtype=bool))
    edges = np.zeros(len(pairs), EDGE)
    edges["length"], edges["kin"] = 2, rng.integers(0, 3, len(pairs))
    return Graph(nodes, np.array(pairs, np.int32, order="C"), edges), rng.random(len(pairs))


def choose(graph, weights, terms, quota, **options):
    return choose_edges(graph, weights, np.zeros(len(graph.nodes), np.int32), terms, quota, **options).merges[
        0
    ]


def regions_of(graph, chosen):
    return connected_components(coo_array((np.ones(len(chosen)), graph.pairs[chosen].T), (COUNT, COUNT)))[1]


def moments(parts):
    def variance(names):
        places = [parts[name] / parts["mass"] for name in names]
        return np.trace(np.cov(places, aweights=parts["mass"], bias=True))

    return parts["mass"].sum(), variance("yx") + 2 * PIXEL_VARIANCE, variance("vu")


def objective(graph, weights, chosen, terms):
    """Equation 6, before its terms are divided by the weight of the walk or the number of rays."""
    (nodes, pairs, edges), walk = graph, np.eye(COUNT)
    for i, (ends, weight) in enumerate(zip(pairs, weights, strict=True)):
        walk[ends, ends[::-1] if i in chosen else ends] += weight
    value = -xlogy(walk, walk / walk.sum(axis=1, keepdims=True)).sum()
    value += terms.kinship * (weights * edges["kin"] / edges["length"])[chosen].sum()
    regions = regions_of(graph, chosen)
    for region in np.unique(regions):
        mass, variance, spread = moments(nodes[regions == region])
        value += terms.view_consistency * mass * np.log(1 + 6 * spread)
        value += terms.compactness * mass * np.log(mass / variance)
        value -= terms.balance * mass * np.log(mass / nodes["mass"].sum())
    return value


def free_edges(graph, chosen):
    return np.flatnonzero(np.not_equal(*regions_of(graph, chosen)[graph.pairs.T]))


@pytest.mark.parametrize(
    "terms", [Terms(0, 0, 0, 0), Terms(0, 0, 0.1, 0), Terms(0, 0, 2, 0), Terms(0, 0, 0.1, 2)]
)
@pytest.mark.parametrize("seed", range(3))
def test_lazy_search_equals_plain_greedy_search(seed, terms):
    (graph, weights), chosen = random_graph(seed), []
    while len(chosen) < COUNT - 1:
        chosen.append(
            max(free_edges(graph, chosen), key=lambda i: objective(graph, weights, [*chosen, i], terms))
        )
    assert np.array_equal(choose(graph, weights, terms, COUNT, growth=np.inf), graph.pairs[chosen])


@pytest.mark.parametrize("terms", [Terms(*row) for row in np.eye(5, 4)])
def test_each_gain_equals_the_change_in_the_objective(terms):
    graph, weights = random_graph(7)
    chosen = [graph.pairs.tolist().index(pair) for pair in choose(graph, weights, terms, 8).tolist()]
    regions, before = regions_of(graph, chosen), objective(graph, weights, chosen, terms)
    waiting = np.delete(np.arange(len(weights)), chosen)
    loops = 1 + np.bincount(graph.pairs[waiting].ravel(), weights[waiting].repeat(2), COUNT)
    assert len(free_edges(graph, chosen))
    for i in free_edges(graph, chosen):
        a, b = (union(graph.nodes[regions == regions[end]]) for end in graph.pairs[i])
        gain = call(score, a, b, terms) + call(kinship_gain, graph.edges[i], weights[i], terms)
        gain += sum(call(entropy_gain, loops[end], weights[i]) for end in graph.pairs[i])
        gain -= sum(call(score, part, union(graph.nodes[:0]), terms) for part in (a, b))
        assert gain == pytest.approx(objective(graph, weights, [*chosen, i], terms) - before, abs=1e-5)


def test_compactness_prefers_a_square_to_a_bar_at_any_angle():
    def compactness(y, x):
        nodes = as_nodes(np.ones(len(y)), y, x, 0, 0)
        return call(score, union(nodes), union(nodes[:0]), Terms(0.0, 1.0, 0.0, 0.0))

    line = np.arange(16)
    assert compactness(line // 4, line % 4) > compactness(0 * line, line) > compactness(line, line)


def test_a_speck_is_no_bridge_between_large_regions():
    edges = np.zeros(2, EDGE)
    edges["length"] = 1
    graph = Graph(as_nodes(np.array([1000, 1, 1000]), 0, 0, 0, 0), np.int32([(0, 1), (1, 2)]), edges)
    assert choose(graph, np.array([0.8, 0.9]), Terms(0, 0, 0, 0), 2).tolist() == [[1, 2]]
