import numpy as np
import pytest

import lfseg
from lfseg import metrics
from lfseg.core.errors import Cancelled, InputError, LimitError
from lfseg.regions.hierarchy import segment_graph
from lfseg.samples import render_scene


@pytest.fixture(scope="module")
def cluttered():
    scene = render_scene(3, grid=(5, 5), size=(128, 160), objects=10, kind="cluttered")
    return scene, lfseg.estimate_disparity(scene.field)


@pytest.fixture(scope="module", params=["bundles", "rays"])
def made(request, cluttered):
    return request.param, lfseg.segment(cluttered[0].field, cluttered[1], graph=request.param)


def test_regions_follow_objects(cluttered, made):
    assert metrics.achievable_accuracy(made[1].labels(100), cluttered[0].labels) > 0.98


def test_each_level_splits_one_region_whose_larger_part_keeps_the_id(made):
    tree = made[1]
    rays = np.bincount(np.asarray(tree.index).ravel())
    for level in range(2, 120):
        coarse, fine = tree.table(level - 1), tree.table(level)
        sizes = np.bincount(fine, rays)
        assert np.array_equal(np.flatnonzero(sizes), np.arange(1, level + 1))
        assert np.array_equal(np.where(fine == level, tree.parents[level], fine), coarse)
        assert sizes[tree.parents[level]] >= sizes[level]
    assert len(np.unique(tree.labels(tree.n_leaves))) == tree.n_leaves


def test_results_do_not_depend_on_threads(cluttered, made, monkeypatch):
    for threads in "13":
        monkeypatch.setenv("LFSEG_THREADS", threads)
        again = lfseg.segment(cluttered[0].field, cluttered[1], graph=made[0])
        assert np.array_equal(again.leaves, made[1].leaves)
        assert np.array_equal(again.parents, made[1].parents)


def evenness(labels):
    sizes = np.bincount(np.asarray(labels).ravel())[1:]
    return sizes.mean() / sizes.std()


@pytest.mark.parametrize(
    ("term", "graph", "measure", "level", "gain"),
    [
        ("view_consistency", "rays", metrics.view_similarity, 1000, 1.06),  # at 200, chance hides its 3%
        ("compactness", "bundles", metrics.compactness, 200, 1.02),
        ("balance", "bundles", evenness, 200, 1.02),
    ],
)
def test_each_term_improves_its_measure(cluttered, term, graph, measure, level, gain):
    scene, disparity = cluttered
    default, without = (
        measure(lfseg.segment(scene.field, disparity, graph=graph, **weights).labels(level))
        for weights in ({}, {term: 0})
    )
    assert default > gain * without


def test_a_blank_picture_falls_into_patches_and_not_rows():
    labels = lfseg.segment(np.full((1, 1, 200, 300), 90, np.uint8), np.zeros((200, 300))).labels(100)
    assert metrics.compactness(labels) > 0.25


def test_depth_alone_separates_objects_that_look_alike():
    disparity = np.zeros((40, 60))
    disparity[10:30, 15:50] = 1
    labels = lfseg.segment(np.full((3, 3, 40, 60), 128, np.uint8), disparity).labels(6)
    assert metrics.achievable_accuracy(labels[1, 1], disparity.astype(int) + 1) == 1


@pytest.mark.parametrize("graph", ["bundles", "rays"])
@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 2, 1, 9), (1, 4, 9, 1), (3, 1, 8, 7, 3), (2, 4, 40, 33)])
@pytest.mark.parametrize("peak", [1, 256])
def test_any_grid_and_size_works_blank_or_noisy(graph, shape, peak):
    tree = lfseg.segment(np.random.default_rng(0).integers(0, peak, shape, np.uint8), graph=graph)
    for level in {1, (tree.n_leaves + 1) // 2, tree.n_leaves}:
        assert tree.labels(level).shape == shape[:4]
        assert np.array_equal(np.unique(tree.labels(level)), np.arange(1, level + 1))


@pytest.mark.parametrize("graph", ["bundles", "rays"])
def test_progress_rises_to_one_and_can_cancel(scene, graph):
    fractions = []
    lfseg.segment(scene.field, graph=graph, progress=lambda stage, done: fractions.append(done))
    assert np.diff(fractions).min() > -1e-9
    assert fractions[-1] == pytest.approx(1)

    def cancel(stage, done):
        if done > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled):
        lfseg.segment(scene.field, graph=graph, progress=cancel)


@pytest.mark.parametrize(
    "option",
    [
        {"graph": "ray"},
        {"affinity": None},
        {"balance": -1},
        {"compactness": np.nan},
        {"view_consistency": "1"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(scene, option):
    with pytest.raises(InputError, match=next(iter(option))):
        lfseg.segment(scene.field, **option)


def test_too_many_rays_are_refused_at_once():
    with pytest.raises(LimitError, match='graph="bundles"'):
        lfseg.segment(np.broadcast_to(np.uint8(0), (33, 33, 2048, 2048)), graph="rays")


def test_a_real_capture_has_no_specks(data):
    labels = lfseg.segment(lfseg.read(data / "lytro_views/general_11")).labels(150)
    assert np.bincount(np.asarray(labels).ravel())[1:].min() > 25 * 50


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_any_graph_is_cut_at_its_lightest_edges(scale):
    pairs = np.array([(0, 1), (2, 1), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3), (3, 5), (4, 4)])
    weights = scale * np.array([1, 0.9, 0.8, 0.01, 0.9, 1, 0.7, 0.7, 1])
    table = segment_graph(pairs, weights, nodes=7).table(3)
    assert {tuple(np.flatnonzero(table == region)) for region in (1, 2, 3)} == {(0, 1, 2), (3, 4, 5), (6,)}


def test_a_star_needs_few_stages():
    stages = []
    pairs = np.column_stack([np.zeros(5000, int), np.arange(1, 5001)])
    tree = segment_graph(pairs, np.ones(5000), progress=lambda stage, done: stages.append(done))
    assert tree.n_leaves == 5001
    assert len(stages) < 500


@pytest.mark.parametrize(
    ("pairs", "weights", "nodes"),
    [
        ([(0, 1)], [1, 2], None),
        ([(0, 1.5)], [1], None),
        ([(0, 1)], [-1], None),
        ([(0, -1)], [1], None),
        ([(0, 3)], [1], 3),
    ],
)
def test_a_bad_graph_is_refused(pairs, weights, nodes):
    with pytest.raises(InputError, match="graph"):
        segment_graph(pairs, weights, nodes)
