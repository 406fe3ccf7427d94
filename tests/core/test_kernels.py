import gc
import subprocess
import sys
from unittest import mock

import numba
import pytest

from lfseg.core import kernels
from lfseg.core.compiling import sparing_the_collector


def doubled(value):
    return 2 * value


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes the kernel as a new process would, on a cache of its own."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return lambda: kernels.kernel(doubled)


def test_two_processes_that_save_at_once_do_not_mix_up_their_code(fresh):
    fresh()(1)
    with mock.patch.multiple(kernels._SharedFiles, _load_index=lambda _: {}, _save_index=mock.DEFAULT):
        fresh()(1.5)  # it read the index before the other wrote it, and its own index is overwritten
    again = fresh()
    assert repr(again(1)) == "2" and again.stats.cache_hits


def test_another_release_compiles_afresh(fresh, monkeypatch):
    fresh()(1)
    monkeypatch.setattr(kernels, "_release", lambda: "99")
    upgraded = fresh()
    assert upgraded(1) == 2 and not upgraded.stats.cache_hits


def test_a_new_process_loads_a_kernel_without_setting_up_the_compiler():
    code = (
        "import sys, numpy; from lfseg.edits.runs import Runs; "
        "print(Runs.of_nodes(numpy.arange(3), numpy.array([False, True, False]), 7).ends, "
        "'numba.np.arraymath' in sys.modules)"
    )
    runs = [subprocess.run([sys.executable, "-c", code], capture_output=True, text=True) for _ in range(2)]
    assert runs[1].stdout == "[1 2 3] False\n"


def test_a_cache_that_names_a_type_which_is_gone_is_made_anew(fresh):
    fresh()(1)
    with mock.patch("pickle.loads", side_effect=AttributeError):
        assert fresh()(1) == 2


def test_a_full_disk_is_no_error(fresh):
    with mock.patch.object(kernels._SharedFiles, "_save_data", side_effect=OSError):
        assert fresh()(1) == 2


def test_the_collector_is_back_after_each_compile_even_one_that_fails():
    with sparing_the_collector():
        with pytest.raises(numba.TypingError):
            numba.njit(doubled)(None)
        assert gc.isenabled()
