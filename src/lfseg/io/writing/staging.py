"""Outputs that appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from lfseg.core.errors import OutputError


def check_output(path: str | Path, overwrite: bool = False) -> None:
    """Refuse a path that is taken or cannot be written. An empty folder counts as free."""
    place = Path(path).expanduser().resolve()
    if place.exists() and not overwrite and not (place.is_dir() and not any(place.iterdir())):
        raise OutputError(f"{path} exists. Give --overwrite, or overwrite=True in Python, to replace it.")
    folder = _nearest_folder(place)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OutputError(f"Cannot write {path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic(path: str | Path, overwrite: bool = False, stale: Iterable[str] = ()) -> Iterator[Path]:
    """A path at which to make a file or a folder, which moves to `path` if the block ends without an error.

    A folder that lands on an existing one replaces the entries of the same name and removes those named in
    `stale`. All others stay.
    """
    check_output(path, overwrite)
    place = Path(path).expanduser().resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".lfseg-", dir=_nearest_folder(place)) as scratch:
            staged, aside = Path(scratch, "new", place.name), Path(scratch, "old")
            staged.parent.mkdir()
            aside.mkdir()
            yield staged
            for entry in (*staged.rglob("*"), staged):
                _flush(entry)
            if place.exists() and place.is_dir() != staged.is_dir():
                kind = "folder" if place.is_dir() else "file"
                raise OutputError(f"{path} is a {kind}, and the output is not. Choose another name.")
            if place.is_dir():
                _merge(staged, place, aside, stale)
            else:
                check_output(path, overwrite)  # it may have appeared during a long write
                place.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(place)
            _flush(place if place.is_dir() else place.parent)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_space(staged: Path, needed: int) -> None:
    """Refuse, before it starts, a write of more bytes than the disk has free."""
    free = shutil.disk_usage(staged.parent).free
    if needed > free:
        raise OutputError(
            f"{staged.name} needs {needed / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free."
        )


def _nearest_folder(place: Path) -> Path:
    """Where scratch files go: on the disk of `place`, and inside it if it is a folder already."""
    return place if place.is_dir() else next(parent for parent in place.parents if parent.exists())


def _flush(entry: Path) -> None:
    """Bring a file, or a folder's list of names, to the disk. Not every system can do the second."""
    folder = entry.is_dir()
    with suppress(OSError) if folder else nullcontext():
        handle = os.open(entry, os.O_RDONLY if folder else os.O_RDWR)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _merge(staged: Path, place: Path, aside: Path, stale: Iterable[str]) -> None:
    """Move the entries of `staged` into `place`, and put all back if one move fails."""
    new = {entry.name for entry in staged.iterdir()}
    old = {entry.name for entry in place.iterdir()} & {*new, *stale}
    with ExitStack() as undo:
        for names, source, target in ((old, place, aside), (new, staged, place)):
            for name in names:
                (source / name).rename(target / name)
                undo.callback((target / name).rename, source / name)
        undo.pop_all()
