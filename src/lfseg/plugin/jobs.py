"""Long work off the main thread, with progress and Cancel."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from psygnal import Signal

from lfseg.core.errors import Cancelled
from lfseg.core.kernels import on_compile
from lfseg.core.progress import Progress
from lfseg.plugin.messages import reported


@dataclass(eq=False)
class Job:
    """One piece of work. The worker writes its progress here, and the main thread reads it."""

    title: str
    done: Callable[[Any], object] | None
    owner: object
    quiet: bool
    future: Future[Any] | None = None
    fraction: float = 0.0
    compiling: bool = False
    cancelled: bool = False

    def perform(self, work: Callable[[Progress], Any]) -> Any:
        self._report(self.title, 0.0)
        with on_compile(lambda: setattr(self, "compiling", True)):
            return work(self._report)

    def _report(self, stage: str, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = fraction


class Jobs:
    """Runs jobs in turn on one worker thread, so that no two of them change a project at once.

    Results come back through `poll`, which a timer calls on the main thread while `busy`.
    """

    started = Signal()
    #: A job has ended, with a result or without.
    ended = Signal()
    #: A job was cancelled or has failed, perhaps with part of its work done: ``(owner,)``.
    dropped = Signal(object)

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "lfseg-job")
        self._queue: deque[Job] = deque()
        self._steps: Iterator[object] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._queue) or self._steps is not None

    @property
    def shown(self) -> Job | None:
        """The job whose progress the user should see."""
        return next((job for job in self._queue if not job.cancelled and not job.quiet), None)

    def run(
        self,
        title: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None = None,
        *,
        owner: object = None,
        overtakes: bool = True,
        quiet: bool = False,
    ) -> None:
        """Call ``work(progress)`` on the worker, and then ``done(result)`` on the main thread.

        The job `overtakes` those of the same title and owner: they are cancelled, and their results dropped.
        If `done` is a generator, the window gets its turn at each ``yield``. A `quiet` job shows no progress.
        """
        for job in self._queue:
            job.cancelled |= overtakes and job.title == title and job.owner is owner
        job = Job(title, done, owner, quiet)
        job.future = self._worker.submit(job.perform, work)
        self._queue.append(job)
        self.started.emit()

    def cancel(self, owner: object = None) -> None:
        """Stop the jobs of one owner, or else those that the user can see."""
        for job in self._queue:
            job.cancelled |= not job.quiet if owner is None else job.owner is owner

    def poll(self) -> None:
        """Hand over one result, if there is one."""
        if self._steps is not None:
            steps, self._steps = self._steps, None
            self._advance(steps)
        elif self._queue and (future := self._queue[0].future) and future.done():
            self._advance(self._finish(self._queue.popleft(), future))

    def wait(self) -> None:
        """Block until the worker has nothing to do. The results still come through `poll`."""
        wait([job.future for job in self._queue if job.future])

    def _advance(self, steps: Iterator[object]) -> None:
        try:
            with reported():
                for _ in steps:
                    self._steps = steps
                    break
        finally:
            if self._steps is None:
                self.ended.emit()

    def _finish(self, job: Job, future: Future[Any]) -> Iterator[object]:
        if job.cancelled or future.exception() is not None:
            self.dropped.emit(job.owner)
        if job.cancelled:
            return
        result = future.result()
        if job.done is not None and inspect.isgenerator(steps := job.done(result)):
            yield from steps
