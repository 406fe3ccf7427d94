"""The largest light field that lfseg takes, and the check against the memory at hand."""

import math

from lfseg.core.errors import LimitError, Option

MAX_VIEWS = 10_000
MAX_PIXELS = 1 << 27  # in one view: 134 million
MAX_RAYS = 1 << 34  # 17 billion, or 14 times 17x17x2048x2048


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse a ``(rows, cols, H, W)`` that is past a limit."""
    for what, count, limit in (
        ("views", math.prod(shape[:2]), MAX_VIEWS),
        ("pixels in a view", math.prod(shape[2:4]), MAX_PIXELS),
        ("rays", math.prod(shape[:4]), MAX_RAYS),
    ):
        if count > limit:
            size = "x".join(map(str, shape[:4]))
            raise LimitError(f"A light field of {size} has {count:,} {what}; the limit is {limit:,}.")


def check_memory(needed: int, what: str, *advice: str | Option) -> None:
    """Refuse a job before it allocates more bytes than this machine has free."""
    import psutil

    free = psutil.virtual_memory().available
    if needed > free:
        raise LimitError(
            f"{what} needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. ", *advice
        )
