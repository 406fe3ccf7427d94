"""Compile kernels ahead, from a list of them, which leaves them in numba's cache on disk.

This runs in processes of its own, at the lowest priority. A thread would gain nothing, since numba compiles
under one lock, and could not be ended at once. Nothing waits for them: a kernel that is not in the cache yet
is compiled where it is needed.
"""

import atexit
import json
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
import psutil

from lfseg.core.compiling import sparing_the_collector
from lfseg.core.kernels import can_cache

#: Each kernel's task, name and types of arguments, in the order in which a user needs them.
#: Written by ``python -m training.rehearsal``.
KERNELS = Path(__file__).with_name("kernels.jsonl")

_MOST_PROCESSES = 6  # each takes over 0.2 GB, and a second to start
_LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)


@cache
def start(cores: int, under_way: str | None = None) -> list[psutil.Popen]:
    """Share all the kernels among `cores`. The processes end with this one at the latest.

    For a task that is `under_way` here, they take only its kernels, from the last on, and so meet it halfway.
    """
    lines = [str(line) for line, (task, *_) in enumerate(_listed()) if under_way in (None, task)]
    lines, count, processes = lines[::-1] if under_way else lines, min(cores, _MOST_PROCESSES), []
    with suppress(OSError, psutil.Error):  # such as a limit on processes
        for first in range(count if can_cache() else 0):
            process = psutil.Popen(
                [sys.executable, "-P", "-m", __name__, *lines[first::count]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            processes.append(process)
            atexit.register(_end, process)
            process.nice(_LOWEST_PRIORITY)
    return processes


def _end(process: psutil.Popen) -> None:
    with suppress(psutil.Error):
        process.kill()


def _listed() -> list[Any]:
    return [json.loads(line) for line in KERNELS.read_text().splitlines()]


def type_of(described: Any) -> Any:
    """numba's type for an argument in the list."""
    if isinstance(described, str):
        return numba.from_dtype(np.dtype(described))
    if "tuple" in described:
        parts = [type_of(each) for each in described["of"]]
        return numba.types.BaseTuple.from_types(parts, resolve_name(described["tuple"]))
    number = numba.from_dtype(np.lib.format.descr_to_dtype(described["dtype"]))
    return numba.types.Array(number, described["axes"], "C", described["readonly"])


if __name__ == "__main__":
    kernels = _listed()
    with sparing_the_collector():
        for _, name, arguments in (kernels[int(line)] for line in sys.argv[1:]):
            resolve_name(name).compile(tuple(map(type_of, arguments)))
