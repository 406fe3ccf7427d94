import itertools
import subprocess
import sys

import numba
import numpy as np
import pytest

from lfseg.core.kernels import NEWEST_TESTED, bare_kernel, formula, inline


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def loops(start, stop, step, out):
    for i in range(start, stop, step):
        out[0] = 10 * out[0] + i + 5
    for place, i in enumerate(range(start, stop)):
        out[20 + place] = i
    for i in range(stop):
        out[40 + i] += 1


def indexing(cube, y, x, out):
    plane, row = cube[y], cube[y, x]
    out[0], out[1], out[2] = cube[y, x, -1], plane[x, np.uint32(1)], row[np.uint8(2)]
    out[3], out[4], out[5] = len(plane), plane.shape[1], plane.size
    out[6] = plane[:, x][1] + row[1:][0] + plane.T[0, x]
    plane[x, y] = 2.5


def numbers(a, b, out):
    out[0], out[1], out[2], out[3] = min(a, b), max(a, b), min(b, a, 1), max(0.5, a, b)
    out[4], out[5], out[6] = a**2 / 3, b**3, int(a < b) - int(min(7.5, a))


def agree(function, cases):
    """The same bits as from numba's own compiler, in each array that a case holds."""
    ours, plain = bare_kernel(function), numba.njit(function, error_model="numpy")
    for case in cases:
        mine, theirs = (
            [each.copy() if isinstance(each, np.ndarray) else each for each in case] for _ in "12"
        )
        ours(*mine), plain(*theirs)
        np.testing.assert_equal(mine, theirs)


def test_ranges_count_as_in_numba():
    ends = range(-4, 6, 3)
    agree(loops, itertools.product(ends, ends, (-3, -1, 1, 2), [np.zeros(60)]))


def test_indices_reach_the_same_items_as_in_numba():
    cube = np.arange(60, dtype=np.int16).reshape(3, 4, 5)
    agree(indexing, itertools.product([cube], (-3, 0, 2), (-1, 3), [np.zeros(7)]))


def test_numbers_have_the_same_types_and_nans_as_in_numba():
    floats = np.float32([0.1, -3.7, np.nan])
    agree(numbers, itertools.product(floats, floats, [np.zeros(7)]))
    agree(numbers, itertools.product(np.uint8([3, 200]), np.int32([-2, 70]), [np.zeros(7)]))


@inline
def shifted(values, by):
    return values[by]


@formula
def halved(value):
    return value / 2


def calls(values):
    return halved(shifted(values, 0) + shifted(values, 1))


def test_an_inline_function_is_compiled_once_and_serves_every_kind_of_kernel():
    assert bare_kernel(calls)(np.array([3.0, 5.0])) == 4
    assert len(shifted.signatures) == 1 or numba.version_info.short > NEWEST_TESTED
    assert bare_kernel(calls)(np.array([1.0, 5.0])) == 3  # from the cache
    assert numba.njit(lambda values: shifted(values + 1, len(values) - 1))(np.array([3.0, 5.0])) == 6


def test_bounds_are_checked_where_numba_is_set_to(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        bare_kernel(loops)(0, 3, 1, np.zeros(30))


def test_a_newer_numba_gives_the_same_without_the_shorter_way(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = (
        "import numba, numpy, sys; numba.version_info = numba.version_info._replace(short=(99, 0)); "
        "from lfseg.core.disjoint import numbered; "
        "print(numbered(numpy.int32([0, 0, 1, 4, 4]))[0], 'lfseg.core.bare' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[0 0 0 1 1] False\n"
