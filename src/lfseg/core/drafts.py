"""Hidden places in which outputs are made. What a killed process left, the next writer there removes."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".lfseg-"
_LOCK = re.compile(rf"{re.escape(_PREFIX)}[0-9a-f]{{8}}\.lock")


@contextmanager
def draft(folder: Path) -> Iterator[Path]:
    """A new hidden folder, which goes when the block ends. Its lock shows others that it is in use.

    It has a short name and the permissions of its parent, which a `TemporaryDirectory` on Windows has not.
    """
    with suppress(OSError):
        for name in filter(_LOCK.fullmatch, os.listdir(folder)):  # noqa: PTH208
            with _holding(folder / name) as held:
                if held:
                    _remove(folder / name)
    lock = folder / f"{_PREFIX}{secrets.token_hex(4)}.lock"
    try:
        with _holding(lock):
            lock.with_suffix("").mkdir()
            yield lock.with_suffix("")
    finally:
        _remove(lock)


def is_draft(entry: Path) -> bool:
    """Whether an entry of a folder is a draft or its lock, and so nothing of the user's."""
    return entry.name.startswith(_PREFIX)


@contextmanager
def _holding(file: Path) -> Iterator[bool]:
    """Whether the lock could be taken. On a file system that has no locks, no draft counts as dead."""
    from filelock import FileLock

    lock = FileLock(file, timeout=0)
    with suppress(OSError, NotImplementedError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _remove(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    with suppress(OSError):
        lock.unlink()
