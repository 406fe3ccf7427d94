import numpy as np
import pytest

import lfseg
from lfseg import metrics
from lfseg.core.errors import InputError


def awkward(truth):
    """Objects that follow no edge, lie in several pieces, and have odd ids."""
    labels = np.where(truth > 1, truth.astype(int) * 1000, 0)
    labels[..., 5:9, 3:60:9] = -7
    return labels


@pytest.mark.parametrize("graph", ["bundles", "rays"])
@pytest.mark.parametrize("everywhere", [False, True])
def test_no_region_crosses_an_object_and_growing_arrives_at_it(scene, graph, everywhere):
    objects, centre = awkward(np.asarray(scene.labels)), scene.field.centre
    given = objects if everywhere else objects[centre]
    tree, count = lfseg.segment(scene.field, objects=given, graph=graph), len(np.unique(given))
    for level in (count, 50, 700, tree.n_leaves):
        assert metrics.achievable_accuracy(tree.labels(level), given) == 1
        assert len(np.unique(tree.labels(level))) == level
    assert metrics.achievable_accuracy(tree.labels(count), objects) > 0.95

    for value in np.unique(objects[centre]):
        mask = objects[centre] == value
        node, level = tree.index[centre][mask][0], 700
        while (tree.labels(level)[centre] == tree.region(node, level)).sum() < mask.sum():
            level = tree.grow(node, level)
        assert np.array_equal(tree.labels(level)[centre] == tree.region(node, level), mask)


def test_an_object_in_one_outer_view_is_kept_apart(scene):
    objects = np.zeros(scene.field.shape, np.uint8)
    objects[0, 1, 20:30, 20:30] = 9
    assert metrics.achievable_accuracy(lfseg.segment(scene.field, objects=objects).labels(2), objects) == 1


def test_bad_objects_are_named(scene):
    for objects in (np.zeros((3, 3), int), np.full(scene.field.size, 0.5)):
        with pytest.raises(InputError, match="objects"):
            lfseg.segment(scene.field, objects=objects)
