"""Run serial kernels over blocks of work on all cores.

numba's own ``parallel=True`` can abort the process beside napari's kernels, so this is the one source of
parallelism. Blocks never depend on the number of threads, and so neither do results.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, report

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def thread_count() -> int:
    """``LFSEG_THREADS`` if it is set, or else the number of cores that this process may use."""
    asked = os.environ.get("LFSEG_THREADS", "").strip()
    if not asked:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"LFSEG_THREADS must be a whole number of at least 1, not {asked!r}.")
    return int(asked)


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], progress: Progress = None, stage: str = ""
) -> list[Result]:
    """``[work(item) for item in items]`` on all cores, reporting after each item.

    A call from inside `work` runs serially, since the cores are already busy.
    """
    items = list(items)

    def collect(results: Iterable[Result]) -> list[Result]:
        done = []
        for result in results:
            done.append(result)
            report(progress, stage, len(done) / len(items))
        return done

    threads = min(thread_count(), len(items))
    if threads < 2 or getattr(_worker, "busy", False):
        return collect(map(work, items))
    pool = ThreadPoolExecutor(threads, "lfseg", setattr, (_worker, "busy", True))
    try:
        return collect(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def bands(length: int, size: int) -> list[tuple[int, int]]:
    """Cut ``range(length)`` into ``(start, stop)`` pairs of `size`; the last may be shorter."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]
