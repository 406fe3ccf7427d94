from collections import Counter

import numpy as np
import pytest

from lfseg.geometry import Cameras
from lfseg.graph.affinity import Scales, distances, measure_edges, scene_scales
from lfseg.graph.bundles import bundle_graph
from lfseg.graph.contraction import contract
from lfseg.graph.rays import ray_graph
from lfseg.graph.regions import NODE, Block, Graph
from lfseg.lightfield import LightField
from lfseg.scene import build_scene

SCALES = Scales(np.float32(15), np.float32(0.1))


def two_patches(disparity, lightness):
    """The left and right halves of a 10x20 picture as two regions."""
    y, x = np.indices((10, 20))
    nodes = np.zeros(200, NODE)
    nodes["mass"] = nodes["confidence"] = 1
    nodes["y"], nodes["x"] = y.ravel(), x.ravel()
    nodes["d"], nodes["lightness"] = (np.broadcast_to(f(x), x.shape).ravel() for f in (disparity, lightness))
    numbers = np.arange(200, dtype=np.int32)
    pairs = np.column_stack([numbers, numbers + 1])[x.ravel() < 19]
    edges = measure_edges(nodes, pairs, np.ones(len(pairs), np.int32), SCALES)
    graph = Graph(nodes, [Block(0, 200, edges)], numbers)
    contract(graph, [(x.ravel() >= 10).astype(np.int32)])
    return graph


def distance(disparity=lambda x: 0, lightness=lambda x: 50, product=True):
    graph = two_patches(disparity, lightness)
    return distances(graph, graph.blocks[0].edges, SCALES, product).item()


def test_a_slope_is_no_edge_but_a_step_of_the_same_height_is():
    assert distance(lambda x: 0.02 * x) < 0.2 * distance(lambda x: 0.2 * (x >= 10))


def test_the_product_needs_both_cues_to_agree_and_the_sum_only_one():
    def step(x):
        return 3.0 * (x >= 10)

    assert distance(step, product=False) < 0.05 * distance(step)


def test_colour_and_depth_edges_together_are_an_occlusion():
    def step(x):
        return 1.0 * (x >= 10)

    def colour(x):
        return 20 + 60 * step(x)

    assert distance(step, colour) > distance(step) + distance(lightness=colour) + 0.3


def test_histograms_tell_textures_of_one_mean_colour_apart():
    def stripes(x):
        return np.where(x < 8, 50 + 40 * (-1) ** x, 50)

    assert distance(lightness=stripes) > 2 * distance()


def test_contraction_equals_statistics_taken_afresh(scene):
    bundles = build_scene(scene.field, scene.disparity)
    graph = bundle_graph(bundles, scene_scales(bundles))
    assert len(graph.blocks) > 1
    old, edges = graph.nodes.copy(), np.concatenate([block.edges for block in graph.blocks])
    groups = [np.arange(block.stop - block.start, dtype=np.int32) // 500 for block in graph.blocks]
    new = np.cumsum(np.concatenate([np.diff(group, prepend=-1) for group in groups])) - 1
    contract(graph, groups)

    for i, node in enumerate(graph.nodes):
        parts = old[new == i]
        columns = np.array([parts[name] for name in "yxd"], float)
        covariance = np.cov(columns, aweights=parts["mass"], bias=True)
        assert node["mass"] == parts["mass"].sum()
        assert node["lightness"] == pytest.approx(np.average(parts["lightness"], weights=parts["mass"]), 1e-3)
        assert [node["yy"] - 1 / 12, node["yx"], node["xd"]] == pytest.approx(
            covariance[[0, 0, 1], [0, 1, 2]], 1e-3, 1e-2
        )
    np.testing.assert_allclose(graph.histograms.sum(axis=1), 3, 1e-4)
    expected = Counter()
    for low, high, length in zip(new[edges["low"]], new[edges["high"]], edges["length"], strict=True):
        if low != high:
            expected[low, high] += length
    joined = np.concatenate([block.edges for block in graph.blocks])
    assert len(joined) == len(expected)
    assert {(edge["low"], edge["high"]): edge["length"] for edge in joined} == expected


def test_rays_are_joined_along_four_axes_and_follow_the_disparity():
    shape = (3, 4, 30, 40)
    field = LightField(np.zeros(shape, np.uint8), cameras=Cameras.ideal(shape[:2]))
    graph = ray_graph(build_scene(field, np.full(shape[2:], 2.0)), SCALES)
    assert np.array_equal(np.sort(graph.origins), np.arange(np.prod(shape)))
    edges = np.concatenate([block.edges for block in graph.blocks])
    assert len(edges) == sum(np.prod(shape) // length * (length - 1) for length in shape)
    ends = np.sort(graph.origins[np.array([edges["low"], edges["high"]])], axis=0)
    first, second = (np.array(np.unravel_index(end, shape)) for end in ends)
    inside = (first[2:] >= 2).all(axis=0)
    steps = set(map(tuple, (second - first).T[inside].tolist()))
    assert steps == {(0, 0, 0, 1), (0, 0, 1, 0), (0, 1, 0, -2), (1, 0, -2, 0)}
