"""Keep unsaved edits, corrections of depth and the camera on disk, and offer them back after a crash."""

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
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from filelock import FileLock

from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.lazy import view_of
from lfseg.core.staging import can_write
from lfseg.edits.history import Edits
from lfseg.project.camera import Camera
from lfseg.project.container import Piece, commit, damage_named, read_manifest
from lfseg.project.parts import read_depth, read_edits, write_depth, write_edits
from lfseg.project.project import Project
from lfseg.project.results import Depth
from lfseg.project.shards import METADATA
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
    edits: Edits
    base: str | None
    depth: Depth | None
    camera: Camera | None
    folders: dict[str, str]


class Autosave:
    """One session's copy of a project's edits, and the copies that earlier sessions left.

    A copy is filed under the light field's pixels, so it needs no project file, and follows a folder that is
    moved. A session locks its own copy while it lives, so two windows never take each other's.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._written: _Written | None = None
        self._copy: Path | None = None
        self._held: dict[Path, FileLock] = {}
        self._busy = threading.RLock()

    def write(self) -> None:
        """Bring the copy up to date, or drop it if nothing is unsaved. Any thread may call it."""
        with self._busy:
            edits, saved, base = self._project.history.edits, self._project.file.saved, self._base()
            depth, last = self._project.analysis.results.depth, self._written
            if depth and (not depth.is_corrected or (saved and depth is saved.contents.results.depth)):
                depth = None
            camera = (
                None if saved and self._project._camera == saved.contents.camera else self._project._camera
            )
            same_edits = edits.same_as(saved.contents.edits) if saved else edits.is_empty
            if depth is None and camera is None and same_edits:
                if self._copy is not None:
                    self._drop(self._copy)
                self._copy = self._written = None
            elif (
                last is None
                or not edits.same_as(last.edits)
                or (base, camera) != (last.base, last.camera)
                or depth is not last.depth
            ):
                self._copy = self._copy or self._new_copy()
                parts = {"edits": Piece(partial(write_edits, edits, progress=None))}
                if depth is not None:
                    kept = last.folders["depth"] if last and last.depth is depth else None
                    parts["depth"] = Piece(partial(write_depth, depth, progress=None), kept)
                folders = commit(self._copy, parts, {"base": base, "camera": camera and camera._asdict()})
                self._written = _Written(edits, base, depth, camera, folders)

    def offered(self) -> datetime | None:
        """When the newest copy was made that an ended session left for this project, if there is one."""
        with self._busy, closing(self._orphans()) as orphans:
            return next((datetime.fromtimestamp(_made(copy)).astimezone() for copy in orphans), None)

    def restore(self) -> None:
        """Take in the copy on offer, as one undo step, and one more each for corrected depth and a camera."""
        with self._busy, closing(self._orphans()) as orphans:
            copy = next(orphans, None)
            if copy is None:
                raise InputError("There is no autosaved work to restore for this light field.")
            with damage_named(copy):
                manifest, field = read_manifest(copy), self._project.field
                folders, camera = manifest["parts"], manifest["camera"] and Camera(**manifest["camera"])
                edits = read_edits(copy / folders["edits"], field.shape)
                depth = _in_memory(read_depth(copy / folders["depth"], field)) if "depth" in folders else None
            if depth is not None:
                self._project.analysis.replace_depth(lambda: depth)
            if camera is not None:
                self._project._replace_camera(camera)
            self._project.history.apply(lambda _: edits)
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

    @cached_property
    def _folder(self) -> Path:
        field = self._project.field
        digest = hashlib.sha256(repr(tuple(map(int, field.views.shape))).encode())
        # The corners tell one order of views from another.
        for view in (field.centre, (0, 0), (0, field.grid[1] - 1)):
            digest.update(np.ascontiguousarray(view_of(field.views, *view)).data)
        return autosave_folder() / digest.hexdigest()[:32]

    def _base(self) -> str | None:
        """The saved edits that the present ones started from. A later save makes a copy out of date."""
        saved = self._project.file.saved
        return saved.folders.get("edits") if saved else None

    def _new_copy(self) -> Path:
        copy = self._folder / secrets.token_hex(8)
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._hold(copy)
        except OSError as error:
            raise OutputError(f"Cannot autosave in {self._folder}: {error.strerror}.") from error
        return copy

    def _orphans(self) -> Generator[Path, None, None]:
        """The copies of ended sessions that fit the project, newest first, each locked while it is in use."""
        copies = [file.parent for file in self._folder.glob(f"[!.]*/{METADATA}")]
        for copy in sorted(set(copies) - set(self._held), key=_made, reverse=True):
            with suppress(OSError, FormatError):
                self._hold(copy)
                try:
                    if read_manifest(copy).get("base") == self._base():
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


def _in_memory(depth: Depth) -> Depth:
    """A copy's depth, which must outlast the copy."""
    scene, given = depth.scene, None if depth.given is None else np.asarray(depth.given)
    points = Points(*map(np.asarray, scene.points))
    scene = Scene(scene.field, points, np.asarray(scene.index), scene.references)
    return Depth(scene, depth.settings, given, is_corrected=True)


def _made(copy: Path) -> float:
    with suppress(FileNotFoundError):
        return (copy / METADATA).stat().st_mtime
    return 0
