"""Where a sequence's pieces lie: in its saved folder, or until it is saved in a scratch folder.

Pieces never change. A folder's manifest names those in force, and is replaced in one step once they are all
there, so neither a kill nor a full disk can leave a mixture.
"""

import json
import re
import secrets
import shutil
import weakref
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from filelock import FileLock

from lfseg.core.drafts import is_draft
from lfseg.core.errors import FormatError, OutputError
from lfseg.core.progress import Progress, report
from lfseg.core.staging import atomic
from lfseg.project.autosave import autosave_folder
from lfseg.project.container import SEQUENCE, damage_named, plain
from lfseg.project.migrations import VERSION

_PIECE = re.compile(r"(edits|depth|memory|steady|views)-[0-9a-f]+(-\d+)?")
_INCOMING = ".incoming"


def new_name(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(8)}"


def read_manifest(folder: Path) -> dict[str, Any]:
    with damage_named(folder):
        manifest = json.loads((folder / SEQUENCE).read_bytes())
        if manifest["version"] > VERSION:
            raise FormatError(f"{folder} is in a format that is newer than this lfseg. Upgrade napari-lfseg.")
        return manifest


class Store:
    """One session's pieces. Its scratch folder is locked, and goes when it ends unless it is kept."""

    def __init__(self, key: str, saved: Path | None) -> None:
        self.saved = saved
        #: The revision that is saved, and all that this session has seen at each path.
        self.revision = read_manifest(saved)["state"]["revision"] if saved else None
        self._seen = {saved: self.revision}
        self._home = autosave_folder() / f"sequence-{key}"
        self.scratch = self._home / secrets.token_hex(8)
        self._lock = FileLock(self.scratch.with_suffix(".lock"), thread_local=False)
        self.close = weakref.finalize(self, _close, self.scratch, self._lock)
        if saved:
            with suppress(OutputError):
                self._begin()  # so that others who save there know that its pieces are in use

    def find(self, name: str) -> Path | None:
        """Where a piece is, if anywhere."""
        if not _PIECE.fullmatch(name):
            raise FormatError(f"The sequence {self.saved} is damaged: it names a piece that is not its own.")
        places = (folder / name for folder in (self.scratch, self.saved) if folder)
        return next((place for place in places if place.exists()), None)

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        with damage_named(self.saved or self.scratch):
            if (place := self.find(name)) is None:
                raise KeyError(name)
            try:
                yield place
            except (BadZipFile, EOFError) as error:
                raise ValueError(f"{name} is cut short") from error

    def write(self, name: str, write: Callable[[Path], object]) -> str:
        """Make a piece, which is a file or a folder, and give its name."""
        self._begin()
        with _landing(self.scratch, name) as staged:
            write(staged)
        return name

    def keep(self, manifest: dict[str, Any] | None) -> None:
        """Leave the scratch folder to a later session, with this manifest. For None, do not."""
        if manifest is None:
            (self.scratch / SEQUENCE).unlink(missing_ok=True)
        else:
            self._begin()
            _write_manifest(self.scratch, manifest | {"base": self.revision})

    def orphans(self) -> Generator[tuple[Path, dict[str, Any]], None, None]:
        """What ended sessions kept on top of what is saved, newest first. Each is locked while in use."""
        for file in sorted(self._home.glob("[!.]*.lock"), key=_changed, reverse=True):
            lock, folder = FileLock(file), file.with_suffix("")
            with suppress(OSError, FormatError):
                if folder != self.scratch and lock.acquire(timeout=0):
                    try:
                        if (manifest := read_manifest(folder))["base"] == self.revision:
                            yield folder, manifest
                    finally:
                        _close(folder, lock)

    def take_pieces(self, orphan: Path) -> None:
        """Link or copy an orphan's pieces here. It stays whole until it is dropped."""
        for piece in orphan.iterdir():
            if _PIECE.fullmatch(piece.name) and not self.find(piece.name):
                self._begin()
                _copy(piece, self.scratch)

    def drop(self, orphan: Path) -> None:
        (orphan / SEQUENCE).unlink()

    def save(
        self,
        path: Path,
        manifest: dict[str, Any],
        pieces: Collection[str],
        overwrite: bool,
        progress: Progress,
    ) -> None:
        """Make `path` a sequence with these pieces.

        Those that it drops move to the scratch folder. They stay too while another session may need them.
        """
        self.check(path, overwrite)
        try:
            if not (path / SEQUENCE).exists():
                with atomic(path, overwrite=True) as staged:
                    staged.mkdir()
                    self._fill(staged, manifest, pieces, progress)
            else:
                with FileLock(path / ".lock"):
                    self.check(path, overwrite)
                    self._fill(path, manifest, pieces, progress)
            for piece in _pieces_but(self.saved, pieces) if self.saved else ():
                if not (self.scratch / piece.name).exists():
                    self._begin()
                    _copy(piece, self.scratch)
            for piece in () if self._has_company() else _pieces_but(path, pieces):
                remove(piece)
        except OSError as error:
            raise OutputError(f"Cannot save {path}: {error.strerror or error}.") from error
        self.saved, self.revision = path, manifest["state"]["revision"]
        self._seen[path] = self.revision

    def check(self, path: Path, overwrite: bool) -> None:
        """Refuse to save where that would lose something."""
        if (path / SEQUENCE).exists():
            if not overwrite and read_manifest(path)["state"]["revision"] not in (None, self._seen.get(path)):
                clash = "holds work that was saved from elsewhere" if path in self._seen else "has other work"
                raise OutputError(f"{path} {clash}. Ask to overwrite it, or choose another name.")
        elif path.exists() and not (path.is_dir() and all(map(is_draft, path.iterdir()))):
            raise OutputError(f"{path} exists and is not a sequence. Choose another name.")

    def _fill(
        self, folder: Path, manifest: dict[str, Any], pieces: Collection[str], progress: Progress
    ) -> None:
        for done, name in enumerate(pieces):
            report(progress, "Saving", done / len(pieces))
            if not (folder / name).exists():
                with self.reading(name) as piece:
                    pass
                _copy(piece, folder)
        shutil.rmtree(folder / _INCOMING, ignore_errors=True)
        _write_manifest(folder, manifest)

    def _has_company(self) -> bool:
        """Whether another session has these frames open."""
        try:
            for file in set(self._home.glob("[!.]*.lock")) - {Path(self._lock.lock_file)}:
                with FileLock(file, timeout=0):
                    pass
        except OSError:
            return True
        return False

    def _begin(self) -> None:
        if not self._lock.is_locked:
            try:
                self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock.acquire()
                self.scratch.mkdir(exist_ok=True)
            except OSError as error:
                raise OutputError(
                    f"Cannot keep a sequence's work in {self._home}: {error.strerror}."
                ) from error
            for _ in self.orphans():  # which clears away what killed sessions had not meant to keep
                pass


def remove(piece: Path) -> None:
    shutil.rmtree(piece, ignore_errors=True) if piece.is_dir() else piece.unlink(missing_ok=True)


def _pieces_but(folder: Path, names: Collection[str]) -> list[Path]:
    return [piece for piece in folder.glob("*") if _PIECE.fullmatch(piece.name) and piece.name not in names]


@contextmanager
def _landing(folder: Path, name: str) -> Iterator[Path]:
    """As `atomic`, by way of an empty folder, since that would look through all pieces for dead drafts."""
    (incoming := folder / _INCOMING).mkdir(exist_ok=True)
    with atomic(whole := incoming / secrets.token_hex(8)) as staged:
        yield staged
    whole.replace(folder / name)


def _copy(piece: Path, folder: Path) -> None:
    def link(old: str | Path, new: str | Path) -> None:
        try:
            Path(new).hardlink_to(old)
        except OSError:  # another disk, or one without links
            shutil.copyfile(old, new)

    with _landing(folder, piece.name) as staged:
        shutil.copytree(piece, staged, copy_function=link) if piece.is_dir() else link(piece, staged)


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with atomic(folder / SEQUENCE, overwrite=True) as staged:
        staged.write_text(
            json.dumps({"format": "lfseg-sequence", "version": VERSION} | manifest, default=plain)
        )


def _changed(lock: Path) -> float:
    with suppress(OSError):
        return (lock.with_suffix("") / SEQUENCE).stat().st_mtime
    return 0


def _close(folder: Path, lock: FileLock) -> None:
    is_kept = (folder / SEQUENCE).exists()
    if not is_kept:
        shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    if not is_kept:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
            folder.parent.rmdir()
