"""Watch the compiler, to say that it is at work, to stop it, or to speed it up."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from lfseg.core.errors import Cancelled


class _Interrupt(BaseException):
    """Passes through the compiler, which would take an `Exception` for a fault of the kernel."""


class _Listener(event.Listener):
    def __init__(self, notify: Callable[[float], object]) -> None:
        self._notify = notify
        self._began: float | None = None

    def on_start(self, started: event.Event) -> None:
        if started.data["module"].startswith("lfseg."):
            self._began = self._began or time.monotonic()
            try:
                self._notify(time.monotonic() - self._began)
            except Cancelled:
                raise _Interrupt from None

    def on_end(self, ended: event.Event) -> None:
        pass


class _Pause(event.Listener):
    #: How many compiles are under way, each inside the last.
    depth = 0

    def on_start(self, started: event.Event) -> None:
        self.depth += 1
        gc.disable()

    def on_end(self, ended: event.Event) -> None:
        self.depth = max(self.depth - 1, 0)
        if not self.depth:
            gc.enable()


@contextmanager
def sparing_the_collector() -> Iterator[None]:
    """Collect garbage only between compiles. Going through the compiler's objects is a tenth of its time."""
    if not gc.isenabled():
        yield
        return
    try:
        with event.install_listener("numba:compile", _Pause()):
            yield
    finally:
        gc.enable()


@contextmanager
def while_compiling(notify: Callable[[float], object]) -> Iterator[None]:
    """Call ``notify(seconds)`` at each step of compiling a kernel, with the time since the first step.

    The call comes from whichever thread compiles, and may raise `Cancelled`. Loading a kernel is no step.
    """
    try:
        with event.install_listener("numba:run_pass", _Listener(notify)), sparing_the_collector():
            yield
    except _Interrupt:
        raise Cancelled from None
