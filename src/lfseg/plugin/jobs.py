"""Long work off the main thread, with progress and Cancel."""

import inspect
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from psygnal import Signal

from lfseg.core.compiling import while_compiling
from lfseg.core.errors import Cancelled
from lfseg.core.progress import Progress
from lfseg.plugin.messages import reported


@dataclass(eq=False)
class Job:
    """One piece of work. The worker writes its progress here, and the main thread reads it."""

    title: str
    owner: object
    quiet: bool
    writes: bool
    future: Future[Any] = field(init=False)
    #: The handing over of the result, on the main thread.
    steps: Iterator[object] = field(init=False)
    fraction: float = 0.0
    #: When it began to compile kernels, if it had to.
    compiling: float | None = None
    cancelled: bool = False
    #: Whether it was cancelled for a newer one of its kind, which will need the same kernels.
    overtaken: bool = False

    def perform(self, work: Callable[[Progress], Any]) -> Any:
        self._report(self.title, 0.0)
        with while_compiling(self._compile):
            return work(self._report)

    def _compile(self, seconds: float) -> None:
        if threading.current_thread() is not threading.main_thread():
            self.compiling = time.monotonic() - seconds
            if self.cancelled and not self.overtaken:
                raise Cancelled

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

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "lfseg-job")
        self._queue: deque[Job] = deque()
        self._soon: deque[Callable[[], object]] = deque()
        self._waiting: deque[tuple[Callable[[], object], object]] = deque()
        self._polling = False

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._soon or self._waiting)

    @property
    def working(self) -> bool:
        """Whether the worker has something to do. Any thread may ask."""
        return not all(job.future.done() for job in list(self._queue))

    @property
    def shown(self) -> Job | None:
        """The job whose progress the user should see."""
        return next(self._visible(), None)

    @property
    def compiling(self) -> float | None:
        """For how many seconds the running job has compiled, if it has. All others wait on it."""
        began = next((job.compiling for job in self._queue if not job.future.done()), None)
        return None if began is None else time.monotonic() - began

    def run(
        self,
        title: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None = None,
        *,
        owner: object = None,
        overtakes: bool = True,
        quiet: bool = False,
        writes: bool = False,
    ) -> None:
        """Call ``work(progress)`` on the worker, and then ``done(result)`` on the main thread.

        If `done` is a generator, the window gets its turn at each ``yield``. The job `overtakes` those of the
        same title and owner, whose results are dropped. A `quiet` job shows no progress. One that `writes` a
        file for the user is stopped by nothing but `cancel`.
        """
        if overtakes and not writes:
            self.overtake(title, owner)
        job = Job(title, owner, quiet, writes)
        job.future, job.steps = self._worker.submit(job.perform, work), self._hand_over(job, done)
        self._queue.append(job)
        self.started.emit()

    def has(self, title: str, owner: object) -> bool:
        """Whether a job of some kind is still to give its result."""
        return any(self._of_kind(title, owner))

    def has_other(self, title: str, writes: bool = True) -> bool:
        """Whether the user waits for anything but jobs of some kind, or, unless `writes`, a file."""
        shown = (
            job for job in tuple(self._queue) if not (job.quiet or job.cancelled) and job.writes <= writes
        )
        return bool(self._waiting) or any(job.title != title for job in shown)

    def overtake(self, title: str, owner: object) -> None:
        """Stop the jobs of some kind, and drop their results."""
        for job in self._of_kind(title, owner):
            job.overtaken = job.cancelled = True

    def _of_kind(self, title: str, owner: object) -> Iterator[Job]:
        return (job for job in self._queue if job.title == title and job.owner is owner and not job.cancelled)

    def soon(self, action: Callable[[], object]) -> None:
        """Call something on the main thread once napari has finished with the present event."""
        self._soon.append(action)
        self.started.emit()

    def after(self, action: Callable[[], object], owner: object) -> None:
        """Call something on the main thread once all that was asked for before has ended."""
        if self.busy:
            self._waiting.append((action, owner))
        else:
            action()

    def cancel(self) -> None:
        """Stop the jobs that the user can see, and drop what waits for them."""
        self._waiting.clear()
        for job in self._queue:
            job.overtaken = False
        for job in self._visible():
            job.cancelled = True

    def abandon(self, owner: object = None) -> None:
        """Stop the jobs of an owner that is going away, or of all."""
        self._waiting = deque(each for each in self._waiting if owner is not None and each[1] is not owner)
        for job in self._queue:
            if not job.writes and (owner is None or job.owner is owner):
                job.cancelled, job.overtaken = True, False

    def poll(self) -> None:
        """Take one step of handing over the next result, if that is there."""
        if self._polling:
            return
        if self._soon:
            self._soon.popleft()()
            self.ended.emit()
        elif self._queue and self._queue[0].future.done():
            self._step()
        elif not self._queue and self._waiting:
            with reported():
                self._waiting.popleft()[0]()
            self.ended.emit()

    def _step(self) -> None:
        self._polling, more = True, False
        try:
            with reported():
                more = next(self._queue[0].steps, False) is None
        finally:
            self._polling = False
            if not more:
                self._queue.popleft()
                self.ended.emit()

    def wait(self) -> None:
        """Block until the worker has nothing to do. The results still come through `poll`."""
        wait([job.future for job in self._queue])

    def _visible(self) -> Iterator[Job]:
        return (job for job in self._queue if not (job.cancelled or job.quiet or job.future.done()))

    def _hand_over(self, job: Job, done: Callable[[Any], object] | None) -> Iterator[None]:
        if job.cancelled:
            return
        result = job.future.result()
        if done is not None and inspect.isgenerator(steps := done(result)):
            for _ in steps:
                yield
                if job.cancelled:
                    return
