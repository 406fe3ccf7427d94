import numpy as np
import pytest

from lfseg import Hierarchy
from lfseg.core.errors import InputError
from lfseg.regions.hierarchy.tree import build_tree


def hierarchy(merges, sizes):
    index = np.arange(len(sizes)).reshape(1, 1, 1, -1)
    return Hierarchy(index, *build_tree([np.array(merges, np.int32)], np.array(sizes)))


@pytest.fixture
def small():
    return hierarchy([(0, 1), (3, 4), (1, 2), (0, 4)], [1, 2, 4, 3, 2])


def test_ids_run_in_reverse_merge_order_and_stay_with_the_larger_part(small):
    assert [small.table(n).tolist() for n in range(1, 6)] == [
        [1, 1, 1, 1, 1],
        [1, 1, 1, 2, 2],
        [3, 3, 1, 2, 2],
        [3, 3, 1, 2, 4],
        [5, 3, 1, 2, 4],
    ]
    assert small.parents.tolist() == [0, 0, 1, 1, 2, 3]


def test_growing_skips_the_levels_that_leave_a_region_alone(small):
    for node in range(5):
        for level in range(1, 6):
            sizes = [np.sum(small.table(n) == small.table(n)[node]) for n in range(1, level + 1)]
            larger = [n for n, size in enumerate(sizes, 1) if size > sizes[-1]]
            assert small.grow(node, level) == max(larger, default=1)
            assert small.region(node, level) == small.table(level)[node]


@pytest.mark.parametrize(("level", "dtype"), [(255, "u1"), (256, "u2"), (65535, "u2"), (65536, "u4")])
def test_labels_have_the_smallest_dtype(level, dtype):
    chain = np.random.default_rng(0).permutation(np.column_stack([np.arange(69999), np.arange(1, 70000)]))
    labels = hierarchy(chain, np.ones(70000)).labels(level)
    assert labels.dtype == dtype
    assert np.array_equal(np.unique(labels), np.arange(1, level + 1))


@pytest.mark.parametrize("level", [0, -1, 6, 2.5, "3", None])
def test_a_level_out_of_range_is_named(small, level):
    with pytest.raises(InputError, match="number of regions"):
        small.labels(level)
