"""Keep unsaved work on disk, and offer it back after a crash."""

import hashlib
import os
import secrets
import shutil
import stat
import tempfile
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from filelock import FileLock

from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.lazy import view_of
from lfseg.core.staging import can_write
from lfseg.edits.edits import Edits
from lfseg.lightfield import LightField
from lfseg.project.camera import Camera
from lfseg.project.container import Piece, commit, damage_named, read_manifest
from lfseg.project.parts import read_depth, read_edits, write_depth, write_edits
from lfseg.project.project import Project
from lfseg.project.results import Depth
from lfseg.project.reversal import reversed_field
from lfseg.project.shards import METADATA
from lfseg.project.work import Work
from lfseg.scene import Points, Scene


def autosave_folder() -> Path:
    """Where the copies are: under ``LFSEG_STATE`` if that is set, or else in the user's folder for state.

    Where that cannot be written to, as in a container, they are in a private folder among temporary files.
    """
    if chosen := os.environ.get("LFSEG_STATE"):
        return Path(chosen) / "autosave"
    usual = platformdirs.user_state_path("lfseg") / "autosave"
    if not hasattr(os, "getuid") or (usual.is_absolute() and can_write(usual)):
        return usual
    with suppress(OSError):
        private = Path(tempfile.gettempdir(), f"lfseg-{os.getuid()}")
        private.mkdir(0o700, exist_ok=True)
        status = private.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return private / "autosave"
    return usual


class _Written(NamedTuple):
    work: Work
    base: str | None
    folders: dict[str, str]


class Autosave:
    """One session's copy of a project's work, and the copies that earlier sessions left.

    A copy is filed under the light field's pixels, so it needs no project file, and follows a folder that is
    moved. A session locks its own copy while it lives, so two windows never take each other's.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._written: _Written | None = None
        self._copy: Path | None = None
        self._held: dict[Path, FileLock] = {}
        self._busy = threading.RLock()

    @property
    def is_behind(self) -> bool:
        """Whether `write` may have something to do."""
        return self._project.unsaved or self._copy is not None

    def write(self) -> None:
        """Bring the copy up to date, or drop it if nothing is unsaved. Any thread may call it."""
        with self._busy:
            with self._project.history.lock:
                work, field = self._project.work, self._project.analysis.field
            saved = self._project.file.saved
            then = saved.state.work if saved else Work(Edits.blank(field.shape))
            last, old = self._written, self._copy
            if work.revision == then.revision:
                self._copy = self._written = None
            elif last is None or last.work is not work or last.base != then.revision:
                copy = old if old and old.parent == _folder_for(field) else self._new_copy(field)
                parts = {"edits": Piece(partial(write_edits, work.edits, progress=None))}
                changed = [name for name in work.changes_from(then) if name != "swapped"]
                if work.depth is not None and "depth" in changed:
                    kept = last.folders.get("depth") if last and last.work.depth is work.depth else None
                    parts["depth"] = Piece(partial(write_depth, work.depth, progress=None), kept)
                facts = {
                    "revision": work.revision,
                    "base": then.revision,
                    "project": saved and str(saved.path),
                    "changed": changed,
                    "camera": work.camera and work.camera._asdict(),
                }
                self._written, self._copy = _Written(work, then.revision, commit(copy, parts, facts)), copy
            if old is not None and old != self._copy:
                self._drop(old)

    def offered(self) -> datetime | None:
        """When the newest copy was made that an ended session left for this project, if there is one."""
        with self._busy, closing(self._orphans()) as orphans:
            return next((datetime.fromtimestamp(_made(copy)).astimezone() for copy in orphans), None)

    def restore(self) -> None:
        """Take in the copy on offer, as one undo step. What it had not changed stays as it is now."""
        with self._busy, closing(self._orphans()) as orphans:
            copy = next(orphans, None)
            if copy is None:
                raise InputError("There is no autosaved work to restore for this light field.")
            history = self._project.history
            with history.one_step():
                if copy.parent != _folder_for(history.basis.field):
                    history.swap()
                with damage_named(copy):
                    history.adopt(history.work.changed(**_changes(copy, history.basis.field)))
            self.write()
            self._drop(copy)

    def decline(self) -> None:
        """Delete the copy on offer."""
        with self._busy, closing(self._orphans()) as orphans:
            if copy := next(orphans, None):
                self._drop(copy)

    def close(self) -> None:
        """End the session. What is still unsaved is offered to the next one."""
        with self._busy:
            self.write()
            if self._copy is not None:
                self._held.pop(self._copy).release()
            self._copy = self._written = None

    def _new_copy(self, field: LightField) -> Path:
        copy = _folder_for(field) / secrets.token_hex(8)
        try:
            copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._hold(copy)
        except OSError as error:
            raise OutputError(f"Cannot autosave in {copy.parent}: {error.strerror}.") from error
        return copy

    def _fits(self, manifest: dict[str, Any]) -> bool:
        """Whether a copy holds work that the project lacks, and is of this project or of none."""
        project, saved = self._project, self._project.file.saved
        if manifest["version"] < 3:  # it names the saved edits that it started from
            return manifest["base"] == (saved.folders.get("edits") if saved else None)
        ours = manifest["base"] in (None, project.file.revision) or manifest["project"] == str(project.path)
        return ours and manifest["revision"] != project.file.revision

    def _orphans(self) -> Generator[Path, None, None]:
        """The copies of ended sessions that fit the project, newest first, each locked while it is in use."""
        field = self._project.analysis.field
        folders = map(_folder_for, (field, reversed_field(field)))
        copies = [file.parent for folder in folders for file in folder.glob(f"[!.]*/{METADATA}")]
        for copy in sorted(set(copies) - set(self._held), key=_made, reverse=True):
            with suppress(OSError, FormatError):
                self._hold(copy)
                try:
                    if self._fits(read_manifest(copy)):
                        yield copy
                finally:
                    if copy in self._held:
                        self._held.pop(copy).release()

    def _hold(self, copy: Path) -> None:
        lock = FileLock(copy.with_suffix(".lock"), thread_local=False)
        lock.acquire(timeout=0)
        self._held[copy] = lock

    def _drop(self, copy: Path) -> None:
        (copy / METADATA).unlink(missing_ok=True)  # first, so that a half-deleted copy is never offered
        shutil.rmtree(copy, ignore_errors=True)
        self._held.pop(copy).release()
        with suppress(OSError):
            copy.with_suffix(".lock").unlink()


def _folder_for(field: LightField) -> Path:
    digest = hashlib.sha256(repr(tuple(map(int, field.views.shape))).encode())
    # The corners tell one order of views from another.
    for view in (field.centre, (0, 0), (0, field.grid[1] - 1)):
        digest.update(np.ascontiguousarray(view_of(field.views, *view)).data)
    return autosave_folder() / digest.hexdigest()[:32]


def _changes(copy: Path, field: LightField) -> dict[str, Any]:
    """The parts of `Work` in which a copy differs from what its project had saved."""
    manifest = read_manifest(copy)
    folders = manifest["parts"]
    parts: dict[str, Any] = {
        "edits": read_edits(copy / folders["edits"], field.shape),
        "depth": _in_memory(read_depth(copy / folders["depth"], field)) if "depth" in folders else None,
        "camera": manifest["camera"] and Camera(**manifest["camera"]),
    }
    if manifest["version"] < 3:  # it held depth only if corrected, and a camera only if changed
        return {name: part for name, part in parts.items() if part is not None}
    return {name: parts[name] for name in manifest["changed"]}


def _in_memory(depth: Depth) -> Depth:
    """A copy's depth, which must outlast the copy."""
    scene, given = depth.scene, None if depth.given is None else np.asarray(depth.given)
    points = Points(*map(np.asarray, scene.points))
    scene = Scene(scene.field, points, np.asarray(scene.index), scene.references, scene.outlined)
    return depth._replace(scene=scene, given=given)


def _made(copy: Path) -> float:
    with suppress(FileNotFoundError):
        return (copy / METADATA).stat().st_mtime
    return 0
