import functools
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numba
import pytest

from lfseg import rehearsal
from lfseg.cli.terminal import progress_bar

LINES = rehearsal.KERNELS.read_text().splitlines()
#: Prints the list as it should be, and each imported kernel that its line there does not describe alone.
CENSUS = """
import json, sys
from numba.extending import is_jitted
import lfseg.writing.exports
from lfseg.rehearsal import type_of
from training.rehearsal import listed

lines, wrong = listed(), []
types = {name: [tuple(map(type_of, arguments))] for _, name, arguments in map(json.loads, lines)}
for name, module in list(sys.modules.items()):
    for each in vars(module).values() if name.startswith("lfseg.") else ():
        if is_jitted(each) and each.stats.cache_path:
            if each.signatures != types.get(f"{each.__module__}:{each.__name__}"):
                wrong.append(each.__name__)
print(json.dumps([lines, wrong]))
"""


def test_the_list_holds_every_kernel_with_its_one_signature():
    root = Path(__file__).parents[1]
    ran = subprocess.run([sys.executable, "-c", CENSUS], cwd=root, stdout=subprocess.PIPE, check=True)
    lines, wrong = json.loads(ran.stdout)
    assert wrong == []
    assert set(map(str.strip, lines)) == set(LINES), "Run python -m training.rehearsal"


def test_a_rehearsed_kernel_is_found_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    line = next(line for line, text in enumerate(LINES) if "_fill_lab" in text)
    subprocess.run([sys.executable, "-m", "lfseg.rehearsal", str(line)], check=True)
    use = (
        "import numpy; from lfseg.core import colour; colour.to_lab(numpy.zeros((1, 3), numpy.uint8)); "
        "assert colour._fill_lab.stats.cache_hits"
    )
    subprocess.run([sys.executable, "-c", use], check=True)


@pytest.fixture
def started(monkeypatch):
    """The lines of each process that is started."""
    lines = []
    monkeypatch.setattr(rehearsal, "start", functools.cache(rehearsal.start.__wrapped__))
    monkeypatch.setattr(
        rehearsal.psutil, "Popen", lambda words, **_: lines.append(list(map(int, words[4:]))) or mock.Mock()
    )
    return lines


def compile_something():
    def function():
        return 1

    function.__module__ = "lfseg.core.kernels"
    return numba.njit(function)()


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_a_command_that_compiles_is_met_halfway_by_the_spare_cores(started, monkeypatch, threads):
    monkeypatch.setenv("LFSEG_THREADS", str(threads))
    with progress_bar():
        assert started == []
    for _ in range(2):
        with progress_bar():
            compile_something()
    backwards = [line for line, text in enumerate(LINES) if text.startswith('["segment"')][::-1]
    assert backwards and started == [backwards[first :: threads - 1] for first in range(threads - 1)]


def test_each_kernel_goes_to_one_core(started):
    rehearsal.start(2)
    assert len(started) == 2 and sorted(started[0] + started[1]) == list(range(len(LINES)))


def test_nothing_starts_where_no_cache_can_be_written(started):
    with mock.patch("numba.core.dispatcher.Dispatcher.enable_caching", side_effect=RuntimeError):
        assert rehearsal.start(2) == started == []


def test_a_process_that_cannot_start_is_no_error(started, monkeypatch):
    monkeypatch.setattr(rehearsal.psutil, "Popen", mock.Mock(side_effect=BlockingIOError))
    assert rehearsal.start(2) == []
