from collections import Counter

import numpy as np

from lfseg.graph import bundle_edges
from lfseg.graph.adjacency import neighbours
from lfseg.scene import build_scene


def count_slowly(views):
    counts = Counter()
    for view in views:
        for one, other in ((view[1:], view[:-1]), (view[:, 1:], view[:, :-1])):
            pairs = zip(one.ravel().tolist(), other.ravel().tolist(), strict=True)
            counts.update((min(a, b), max(a, b)) for a, b in pairs if a != b)
    return counts


def test_neighbours_are_counted_and_split_at_the_bounds():
    views = list(np.random.default_rng(0).integers(0, 30, (3, 7, 9), np.int32))
    bounds = np.array([0, 4, 4, 17, 30])
    found = {}
    for start, stop, (pairs, counts) in zip(bounds[:-1], bounds[1:], neighbours(views, bounds), strict=True):
        assert ((start <= pairs[:, 0]) & (pairs[:, 0] < stop)).all()
        found.update(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True))
    assert found == count_slowly(views)


def test_bundle_edges_are_those_of_the_reference_views(scene):
    bundles = build_scene(scene.field, scene.disparity)
    pairs, counts = bundle_edges(bundles)
    expected = count_slowly(bundles.index[row, col] for row, col in bundles.references)
    assert list(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True)) == sorted(expected.items())
    assert len(np.unique(pairs)) == len(bundles)
