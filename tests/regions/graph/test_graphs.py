import numpy as np
import pytest

from lfseg.geometry import Cameras
from lfseg.lightfield import LightField
from lfseg.regions.graph import bundle_graph, parting_chances, region_graph
from lfseg.regions.graph.cues import APPEARANCE, CONTEXT, DEPTH, map_cues
from lfseg.regions.graph.network import _layer
from lfseg.regions.graph.outlines import UNSEEN
from lfseg.regions.graph.rays import ray_graph
from lfseg.regions.graph.records import as_rows
from lfseg.scene import build_scene
from lfseg.scene.scene import as_bytes

Y, X = np.indices((60, 80))
RIGHT = X >= 40


def halves(grey=120, disparity=0.0, outline=None):
    """The graph of the left and right halves of one view."""
    picture = np.uint8(np.broadcast_to(grey, X.shape))[None, None]
    field = LightField(picture, cameras=Cameras.ideal((1, 1)))
    scene = build_scene(field, np.broadcast_to(np.float32(disparity), X.shape))
    if outline is not None:
        scene.outlined[0, 0] = as_bytes(np.float32([0 * X, outline * (X == 39)]))
    graph = bundle_graph(scene)
    groups = np.empty(X.size, int)
    groups[graph.views[0]] = RIGHT
    return region_graph(graph, groups)


def chance(product=True, **scene):
    return parting_chances(halves(**scene), product).item()


def test_a_slope_is_no_edge_but_a_step_of_the_same_height_is():
    assert chance(disparity=X / 40) < 0.2 * chance(disparity=2 * RIGHT)


def test_an_outline_counts_where_colour_and_depth_are_alike():
    assert chance(outline=0.9) > 5 * chance(outline=0)


@pytest.mark.parametrize("make", [bundle_graph, ray_graph])
def test_an_outline_lies_between_the_same_points_in_every_view(make):
    field = LightField(np.zeros((1, 3, 6, 8), np.uint8), cameras=Cameras.ideal((1, 3)))
    scene = build_scene(field, np.ones((6, 8)))
    scene.outlined[0, 1] = np.zeros((2, 6, 8), np.uint8)
    scene.outlined[0, 1][0, 2, 5] = scene.outlined[0, 1][1, 4, 3] = 255
    points, _, adjacency, outlines = make(scene)
    ends = points[adjacency.pairs]
    places = np.column_stack([ends["y"], ends["x"]])
    assert set(map(tuple, places[outlines > 0].tolist())) == {(2, 3, 5, 5), (4, 4, 3, 4)}
    assert (outlines[((ends["x"] < 0) | (ends["x"] > 7)).any(axis=1)] == UNSEEN).all()


def test_the_product_needs_both_cues_to_agree_and_the_sum_only_one():
    assert chance(False, disparity=3 * RIGHT) < 0.2 * chance(disparity=3 * RIGHT)


def test_colour_and_depth_edges_together_are_an_occlusion():
    assert chance(grey=60 + 120 * RIGHT, disparity=RIGHT) > 0.9 > 0.1 > chance()


def test_noise_is_less_of_an_edge_than_a_step_of_its_size():
    noisy = 120 + np.random.default_rng(0).normal(0, 15, X.shape)
    assert chance(grey=noisy) < 0.5 * chance(grey=noisy + 30 * RIGHT)


def test_contraction_equals_sums_taken_afresh(scene):
    points = bundle_graph(build_scene(scene.field, scene.disparity))
    rng = np.random.default_rng(0)
    fine, coarse = (
        rng.integers(0, 200, len(points.points)),
        rng.permutation(np.arange(200, dtype=np.int32) % 9),
    )
    twice, once = region_graph(points, fine).contracted(coarse), region_graph(points, coarse[fine])
    np.testing.assert_allclose(as_rows(twice.nodes), as_rows(once.nodes))
    assert len(once.pairs) == len(np.unique(once.pairs, axis=0)) == 36
    np.testing.assert_allclose(*(as_rows(each.edges[np.lexsort(each.pairs.T)]) for each in (twice, once)))

    part, ends = points.points[coarse[fine] == 4], np.sort(coarse[fine][points.adjacency.pairs])
    assert once.nodes[4]["xd"] == pytest.approx(
        np.sum(part["mass"] * part["x"] * part["d"], dtype=float), 1e-5
    )
    between = (ends == once.pairs[0]).all(axis=1)
    assert once.edges[0]["length"] == pytest.approx(points.adjacency.lengths[between].sum(dtype=float))


def test_a_layer_is_a_product_of_matrices():
    rng = np.random.default_rng(0)
    inputs, weights, outputs = (rng.random(shape, np.float32) for shape in ((7, 601), (5, 8), (5, 601)))
    _layer(inputs, weights, outputs)
    np.testing.assert_allclose(outputs, weights[:, :-1] @ inputs + weights[:, -1:], 1e-5)


def test_rays_are_joined_along_four_axes_and_follow_the_disparity():
    shape = (3, 4, 30, 40)
    field = LightField(np.zeros(shape, np.uint8), cameras=Cameras.ideal(shape[:2]))
    pairs = ray_graph(build_scene(field, np.full(shape[2:], 2.0))).adjacency.pairs
    assert len(pairs) == sum(np.prod(shape) // length * (length - 1) for length in shape)
    first, second = (np.array(np.unravel_index(end, shape)) for end in pairs.T)
    inside = (first[2:] >= 2).all(axis=0)
    steps = set(map(tuple, (second - first).T[inside].tolist()))
    assert steps == {(0, 0, 0, 1), (0, 0, 1, 0), (0, 1, 0, -2), (1, 0, -2, 0)}


def test_the_cues_of_two_halves_are_what_can_be_read_off_them():
    graph = halves(disparity=np.where(RIGHT, 2 + Y / 100, 0), outline=0.25)
    (cues,) = np.hstack(map_cues(np.copy, graph)).T
    left, right = graph.nodes["d"] / graph.nodes["mass"]
    rise = right - left
    np.testing.assert_allclose(cues[APPEARANCE], [300 * 0.25, 0, 0, 0, 0, 0], rtol=0.01, atol=1e-3)
    np.testing.assert_allclose(cues[DEPTH][2:], [30 * rise, 20 * rise, 400 * rise / 229.5], rtol=0.01)
    np.testing.assert_allclose(
        cues[CONTEXT], [60, 3, 3, 0, *[2400, 30, 100 * 0.25] * 2], rtol=0.01, atol=1e-3
    )
