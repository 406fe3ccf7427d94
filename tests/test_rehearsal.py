import functools
import subprocess
import sys
from unittest import mock

import numba
import pytest

from lfseg import rehearsal
from lfseg.cli.terminal import progress_bar

#: Prints how many signatures each imported kernel has after some acts.
CENSUS = """
import sys
from numba.extending import is_jitted
import lfseg.writing.exports
from lfseg import rehearsal

for act in sys.argv[1:]:
    rehearsal.ACTS[act]()
for name, module in list(sys.modules.items()):
    for each in vars(module).values() if name.startswith("lfseg.") else ():
        if is_jitted(each) and each.stats.cache_path:
            print(f"{each.__module__}.{each.__name__}", len(each.signatures))
"""


def signatures(*acts):
    ran = subprocess.run([sys.executable, "-c", CENSUS, *acts], stdout=subprocess.PIPE, text=True, check=True)
    return {name: int(count) for name, count in map(str.split, ran.stdout.splitlines())}


def test_the_acts_reach_every_kernel_with_one_signature():
    counts = signatures(*rehearsal.ACTS)
    assert counts and {name: count for name, count in counts.items() if count != 1} == {}


def test_regions_are_rehearsed_without_the_kernels_that_the_command_is_compiling():
    stages = {name.split(".")[1] for name, count in signatures("regions").items() if count}
    assert stages == {"core", "scene", "regions"}


@pytest.fixture
def started(monkeypatch):
    """The acts of each process that is started."""
    acts = []
    monkeypatch.setattr(rehearsal, "start", functools.cache(rehearsal.start.__wrapped__))
    monkeypatch.setattr(rehearsal.psutil, "Popen", lambda words, **_: acts.append(words[4:]) or mock.Mock())
    return acts


def compile_something():
    def function():
        return 1

    function.__module__ = "lfseg.core.kernels"
    return numba.njit(function)()


@pytest.mark.parametrize(("threads", "expected"), [("1", []), ("2", [["regions"]]), ("8", [["regions"]])])
def test_commands_that_compile_leave_the_later_stages_to_a_spare_core(
    started, monkeypatch, threads, expected
):
    monkeypatch.setenv("LFSEG_THREADS", threads)
    with progress_bar():
        assert started == []
    for _ in range(2):
        with progress_bar():
            compile_something()
    assert started == expected


def test_each_act_goes_to_one_core(started):
    rehearsal.start(2)
    assert len(started) == 2 and sorted(started[0] + started[1]) == sorted(rehearsal.ACTS)


def test_nothing_starts_where_no_cache_can_be_written(started):
    with mock.patch("numba.core.dispatcher.Dispatcher.enable_caching", side_effect=RuntimeError):
        assert rehearsal.start(2) == started == []


def test_a_process_that_cannot_start_is_no_error(started, monkeypatch):
    monkeypatch.setattr(rehearsal.psutil, "Popen", mock.Mock(side_effect=BlockingIOError))
    assert rehearsal.start(2) == []
