"""The largest light field that lfseg takes, and the check against the memory at hand."""

import ctypes
import math
import sys

from lfseg.core.errors import LimitError, Option

MAX_VIEWS = 10_000
MAX_PIXELS = 1 << 27  # in one view: 134 million
MAX_RAYS = 1 << 34  # 17 billion, or 14 times 17x17x2048x2048

_LARGE_RAYS = 1 << 27  # from here, the time that giving memory back takes is lost in the rest
_MALLOC_OPTIONS = {-3: 4_000_000, -1: 16_000_000}  # glibc's M_MMAP_THRESHOLD and M_TRIM_THRESHOLD, in bytes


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


def give_memory_back(shape: tuple[int, ...]) -> None:
    """For a large light field, have Linux return freed arrays at once, which saves about 100 MB.

    That holds for the whole process, so it is for the command to ask, and not the library.
    """
    if (
        sys.platform == "linux"
        and math.prod(shape) > _LARGE_RAYS
        and hasattr(libc := ctypes.CDLL(None), "mallopt")
    ):
        for option, size in _MALLOC_OPTIONS.items():
            libc.mallopt(option, size)
