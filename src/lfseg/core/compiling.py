"""Watch the compiler, to say that it is at work or to stop it."""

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


@contextmanager
def while_compiling(notify: Callable[[float], object]) -> Iterator[None]:
    """Call ``notify(seconds)`` at each step of compiling a kernel, with the time since the first step.

    The call comes from whichever thread compiles, and may raise `Cancelled`. Loading a kernel is no step.
    """
    try:
        with event.install_listener("numba:run_pass", _Listener(notify)):
            yield
    except _Interrupt:
        raise Cancelled from None
