import numpy as np
import pytest

from lfseg.core.lazy import BlockCache, Lookup, PerView

WHOLE = np.random.default_rng(0).integers(0, 50, (3, 4, 5, 6), np.int32)
S = np.s_


def per_view(made=None):
    def make(row, col):
        if made is not None:
            made.append((row, col))
        return WHOLE[row, col]

    return PerView(WHOLE.shape, WHOLE.dtype, make)


@pytest.mark.parametrize(
    "key",
    [
        S[1], S[-1, -2], S[1, 2, 3, 4], S[:, 1, ::2], S[::-1, ..., 4:0:-3], S[..., None, 2], S[2:1], S[[]],
        S[[0, 2], :, [1, -1]], S[[0, 2], 1, ..., [3, 3]], S[0, ..., 0, 0, [1]], S[np.uint8(2), None],
        WHOLE > 25, S[:, :, WHOLE[0, 0] > 25], S[..., WHOLE[0, 0, 0] > 25], np.ix_([2, 0], [1, 3]), (),
    ],
)  # fmt: skip
def test_indexing_is_numpys(key):
    table = np.arange(100.0).reshape(50, 2)
    for lazy, plain in [(per_view(), WHOLE), (Lookup(per_view(), table[:, 0]), table[WHOLE, 0])]:
        np.testing.assert_array_equal(lazy[key], plain[key], strict=True)
    np.testing.assert_array_equal(Lookup(WHOLE, table)[1, ..., 1], table[WHOLE][1, ..., 1])


@pytest.mark.parametrize("key", [3, S[0, -5], S[0, 0, 0, 0, 0], 1.5, np.ones(2, bool)])
def test_bad_index_is_refused(key):
    with pytest.raises(IndexError):
        per_view()[key]


def test_only_the_views_asked_for_are_made_and_only_once():
    made = []
    lazy = per_view(made)
    lazy[1, :, 2]
    lazy[1, 2][:] = -1
    assert made == [(1, col) for col in range(4)]
    np.testing.assert_array_equal(lazy[1, 2], WHOLE[1, 2])


def test_arithmetic_and_reductions():
    np.testing.assert_array_equal(per_view() == 3, WHOLE == 3)
    assert np.abs(per_view() - 60).max() == 60 - per_view().min()


def test_cache_drops_the_block_used_longest_ago():
    cache = BlockCache(16)
    for key in "abac":
        cache.get(key, lambda: np.zeros(1))
    assert [cache.get(key, lambda: np.ones(1))[0] for key in "acb"] == [0, 0, 1]
