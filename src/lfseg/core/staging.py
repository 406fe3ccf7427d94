"""Outputs that appear whole or not at all, and replace nothing unasked."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from lfseg.core.drafts import draft, is_draft
from lfseg.core.errors import FormatError, OutputError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # as Linux defines them
#: Lies in a folder while its entries are replaced one by one, and lists them.
_UNFINISHED = "UNFINISHED.lfseg.txt"


def check_output(path: str | Path, overwrite: bool = False) -> None:
    """Refuse a path that is taken or cannot be written. An empty folder counts as free."""
    place = Path(path).expanduser().resolve()
    if place.exists() and not overwrite and not (place.is_dir() and all(map(is_draft, place.iterdir()))):
        raise OutputError(f"{path} exists. Give --overwrite, or overwrite=True in Python, to replace it.")
    if not can_write(place):
        raise OutputError(
            f"Cannot write {path}: {_nearest_folder(place)} is not a folder that you can write to."
        )


def can_write(place: Path) -> bool:
    """Whether something can be made at an absolute path, or in the folder that is there."""
    with suppress(PermissionError):
        folder = _nearest_folder(place)
        return folder.is_dir() and os.access(folder, os.W_OK)
    return False


@contextmanager
def atomic(path: str | Path, overwrite: bool = False, stale: Iterable[str] = ()) -> Iterator[Path]:
    """A path at which to make a file or a folder, which moves to `path` if the block ends without an error.

    A folder that lands on an existing one replaces the entries of the same name and removes those named in
    `stale`. All others stay.
    """
    check_output(path, overwrite)
    place = Path(path).expanduser().resolve()
    try:
        with draft(_nearest_folder(place)) as scratch:
            staged = scratch / place.name
            yield staged
            for entry in (*staged.rglob("*"), staged):
                _flush(entry)
            if place.exists() and place.is_dir() != staged.is_dir():
                kind = "folder" if place.is_dir() else "file"
                raise OutputError(f"{path} is a {kind}, and the output is not. Choose another name.")
            if place.is_dir():
                replaced = {*stale, *(entry.name for entry in staged.iterdir())}
                if not _exchange(staged, place, replaced):
                    _merge(staged, place, replaced)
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


def check_finished(folder: Path) -> None:
    """Refuse to read a folder in which a write was cut short, and left some old files and some new."""
    if unfinished(folder):
        raise FormatError(
            f"A write to {folder} was cut short, so the files that {_UNFINISHED} lists are partly old and "
            "partly new. Write them again, or delete them and that list."
        )


def unfinished(folder: Path) -> set[str]:
    """The names of the entries that a write which was cut short may or may not have replaced."""
    note = folder / _UNFINISHED
    return set(note.read_text("utf-8", "surrogateescape").splitlines()) if note.is_file() else set()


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


def _exchange(staged: Path, place: Path, replaced: set[str]) -> bool:
    """Put `staged` in the place of a folder in one step, if the system can and nothing in it is to stay."""
    ours = {staged.parent.name, f"{staged.parent.name}.lock"}
    if sys.platform != "linux" or not {entry.name for entry in place.iterdir()} - ours <= replaced:
        return False
    with suppress(OSError, AttributeError):  # the parent is another disk or not ours, or the C library is old
        rename = ctypes.CDLL(None).renameat2
        if place != Path.cwd() and any(not is_draft(entry) for entry in place.iterdir()):
            with draft(place.parent) as beside:
                shutil.copymode(place, staged)
                moved = staged.rename(beside / staged.name)
                if not rename(_AT_FDCWD, bytes(moved), _AT_FDCWD, bytes(place), _RENAME_EXCHANGE):
                    return True
                moved.rename(staged)
    return False


def _merge(staged: Path, place: Path, replaced: set[str]) -> None:
    """Move each entry of `staged` over its namesake in `place`, so that no file is missing at any moment.

    Lists of files come last, and then what is stale goes. If a move fails, the earlier ones are taken back.
    """
    new = sorted(staged.iterdir(), key=lambda entry: entry.suffix == ".json")
    stale = [
        entry for entry in place.iterdir() if entry.name in replaced and not (staged / entry.name).exists()
    ]
    doubted = unfinished(place)
    with draft(place) as aside, ExitStack() as undo:
        undo.callback(_note_unfinished, place, doubted, aside)
        _note_unfinished(place, doubted | replaced, aside)
        for entry in new:
            target, kept = place / entry.name, aside / entry.name
            if target.exists() and target.is_dir() == entry.is_dir():
                try:
                    kept.hardlink_to(target)
                except OSError:  # a folder has no links, and nor has every disk
                    target.rename(kept)
                undo.callback(kept.replace, target)
            undo.callback(entry.replace(target).replace, entry)
        undo.pop_all()
        for entry in stale:
            entry.replace(aside / entry.name)
        _note_unfinished(place, doubted - replaced, aside)


def _note_unfinished(place: Path, names: set[str], scratch: Path) -> None:
    if names:
        (scratch / _UNFINISHED).write_text("\n".join(sorted(names)), "utf-8", "surrogateescape")
        _flush(scratch / _UNFINISHED)
        (scratch / _UNFINISHED).replace(place / _UNFINISHED)
    else:
        (place / _UNFINISHED).unlink(missing_ok=True)
