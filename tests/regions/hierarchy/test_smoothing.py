import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.regions.hierarchy import smoothing
from lfseg.regions.hierarchy.tree import Hierarchy, build_tree


def outline_length(labels):
    return np.count_nonzero(labels[1:] != labels[:-1]) + np.count_nonzero(labels[:, 1:] != labels[:, :-1])


def test_a_blurred_noisy_outline_comes_out_smooth_and_in_place(monkeypatch):
    disc = np.hypot(*np.indices((360, 360)) - 180.3) < 110
    grey = ndimage.gaussian_filter(70.0 + 90 * disc, 1.2) + np.random.default_rng(0).normal(0, 8, disc.shape)

    def found():
        labels = lfseg.segment(np.uint8(grey)[None, None], disc * 0.0).labels(12)[0, 0]
        return (ndimage.mean(disc, labels, range(13)) > 0.5)[labels]

    smooth = found()
    monkeypatch.setattr(smoothing, "_SWEEPS", 0)
    assert outline_length(smooth) < 1.05 * outline_length(disc) < outline_length(found())
    assert np.count_nonzero(smooth != disc) < 0.3 * outline_length(disc)


@pytest.mark.parametrize("seed", range(5))
def test_a_moved_node_is_wherever_its_new_place_is(seed):
    rng, count = np.random.default_rng(seed), 30
    merges = rng.permutation([(node, rng.integers(node)) for node in range(1, count)])
    places = np.where(rng.random(count) < 0.4, rng.integers(0, count, count), np.arange(count))
    moves = np.column_stack([np.arange(count), places])[places != np.arange(count)]
    before, after = (Hierarchy(None, *build_tree([merges], np.ones(count), *more)) for more in ([], [moves]))
    for level in range(1, count + 1):
        expected = before.table(level)[places]
        table = after.table(len(set(expected)))
        assert np.array_equal(table[:, None] == table, expected[:, None] == expected)
        assert set(after.table(level)) == set(range(1, level + 1))
