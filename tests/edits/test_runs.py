import numpy as np
import pytest

from lfseg.edits.runs import KEEP, Runs, cover


def blotches(rng, size, labels=4):
    return rng.integers(0, labels, size).repeat(rng.integers(1, 9, size))[:size]


def dense(runs):
    assert (runs.lengths > 0).all() and (np.diff(runs.labels) != 0).all()
    return runs.labels.repeat(runs.lengths)


@pytest.mark.parametrize("seed", range(20))
def test_runs_agree_with_dense_arrays(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40, 2)
    size = height * width
    view, other = blotches(rng, size), blotches(rng, size)
    runs = Runs.of_view(view.reshape(height, width))
    assert np.array_equal(dense(runs), view)
    assert np.array_equal(dense(runs.combined(Runs.of_view(other), np.maximum)), np.maximum(view, other))

    pixels, labels = runs.pixels()
    assert np.array_equal(pixels, np.flatnonzero(view)) and np.array_equal(labels, view[view != 0])
    patch = Runs.of_pixels(pixels, labels, size)
    assert np.array_equal(dense(Runs.of_view(other).combined(patch, cover)), np.where(view, view, other))

    chosen = rng.random(4) < 0.5
    assert np.array_equal(
        dense(Runs.of_nodes(view.astype(np.int32), chosen, 7)), np.where(chosen[view], 7, KEEP)
    )

    for _ in range(10):
        y, x = rng.integers(height), rng.integers(width)
        rows = slice(y, rng.integers(y, height) + 1, rng.integers(1, 4))
        cols = slice(x, rng.integers(x, width) + 1, rng.integers(1, 30))
        assert np.array_equal(runs.window(rows, cols, width), view.reshape(height, width)[rows, cols])


def test_a_patch_of_no_pixels_keeps_everything():
    assert dense(Runs.of_pixels(np.empty(0, int), 3, 5)).tolist() == [KEEP] * 5
