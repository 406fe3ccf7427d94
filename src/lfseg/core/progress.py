"""Progress callbacks.

A long call takes ``progress(stage, fraction)`` and calls it from the caller's own thread, with the fraction
of the whole call that is done. Whatever the callback raises, such as `Cancelled`, ends the call.
"""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], object] | None


def report(progress: Progress, stage: str, fraction: float) -> None:
    """Tell the callback, if there is one, how far the call has come."""
    if progress is not None:
        progress(stage, fraction)


def span(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that makes up the part from `start` to `stop` of a longer call."""
    if progress is None:
        return None
    return lambda stage, fraction: progress(stage, start + fraction * (stop - start))
