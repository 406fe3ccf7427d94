"""Run serial kernels over blocks of work on all cores.

numba's own ``parallel=True`` can abort the process beside napari's kernels, so this is the one source of
parallelism. Blocks never depend on the number of threads, and so neither do results.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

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
    results: list[Any] = [None] * len(items)
    waiting = deque(range(len(items)))
    counts = iter(range(1, len(items) + 1))

    def tell(done: int) -> None:
        """Report each count up to `done`, so that the reports do not depend on which thread did what."""
        for count in counts:
            report(progress, stage, count / len(items))
            if count == done:
                break

    def drain(caller: bool) -> None:
        try:
            for i in _taken(waiting):
                results[i] = work(items[i])
                if caller:
                    tell(i + 1)
        finally:
            waiting.clear()  # so that after an error the other threads stop too

    helpers = 0 if getattr(_worker, "busy", False) else min(thread_count(), len(items)) - 1
    if helpers < 1:
        drain(True)
        return results
    # The caller works too: woken only to collect results, it would fight the others for cores and the GIL.
    with ThreadPoolExecutor(helpers, "lfseg", _mark_busy) as pool:
        helping = [pool.submit(drain, False) for _ in range(helpers)]
        _mark_busy()
        try:
            drain(True)
        finally:
            _worker.busy = False
    for each in helping:
        each.result()
    tell(len(items))
    return results


def together(*calls: Callable[[], Any]) -> list[Any]:
    """The results of calls that do not depend on each other, each on a core of its own."""
    return thread_map(lambda call: call(), calls)


@contextmanager
def meanwhile(work: Callable[[Item], object], items: Iterable[Item]) -> Iterator[None]:
    """Get ahead with `items` on one more thread for as long as a block runs, to fill its serial stretches.

    Not every item is reached, so `work` should only warm a cache.
    """
    waiting = deque(items if thread_count() > 1 and not getattr(_worker, "busy", False) else ())

    def drain() -> None:
        for item in _taken(waiting):
            work(item)

    with ThreadPoolExecutor(1, "lfseg", _mark_busy) as pool:
        ahead = pool.submit(drain)
        try:
            yield
        finally:
            waiting.clear()
    ahead.result()


def _mark_busy() -> None:
    _worker.busy = True


def _taken(waiting: deque[Item]) -> Iterator[Item]:
    """Take items from a queue that other threads take from too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def bands(length: int, size: int) -> list[tuple[int, int]]:
    """Cut ``range(length)`` into ``(start, stop)`` pairs of `size`; the last may be shorter."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]
