"""Save a project and open it again, writing only the parts that changed."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, span
from lfseg.edits.edits import Edits
from lfseg.lightfield import LightField
from lfseg.project import parts
from lfseg.project.camera import Camera
from lfseg.project.container import Piece, commit, damage_named, is_project, read_manifest
from lfseg.project.results import Results
from lfseg.project.reversal import reversed_field
from lfseg.project.work import Work


class State(NamedTuple):
    """All that a project's file holds."""

    #: Without the user's camera, so that a change of that writes no views.
    field: LightField
    results: Results
    work: Work
    view_state: dict[str, Any]
    classes: tuple[str, ...] = ()


class Saved(NamedTuple):
    """What was last saved or opened, where, and the folder of each part."""

    path: Path
    state: State
    folders: dict[str, str]


class _Seen(NamedTuple):
    """What was at a path when a project last opened or saved it."""

    field: str
    revision: str | None

    @classmethod
    def of(cls, saved: Saved) -> "_Seen":
        return cls(saved.folders["field"], saved.state.work.revision)


class ProjectFile:
    """The part of a project that knows where it is saved, and what is there."""

    def __init__(self, saved: Saved | None = None) -> None:
        self.saved = saved
        self._known = {saved.path: _Seen.of(saved)} if saved else {}
        self._saving = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return ProjectFile, (self.saved,)

    @classmethod
    def open(cls, path: Path) -> "ProjectFile":
        """Read a project. Arrays over rays stay on disk."""
        return cls(_load(path))

    @property
    def revision(self) -> str | None:
        """That of the work which was last saved or opened."""
        return self.saved.state.work.revision if self.saved else None

    def take_over(self, path: Path, field: LightField) -> tuple[State, bool]:
        """The project at `path`, which this one may then replace, and whether `field` needs a swap."""
        saved = _load(path)
        for swapped in saved.state.work.swapped, False:
            if _same_views(saved.state.field, reversed_field(field) if swapped else field):
                self._known[saved.path] = _Seen.of(saved)
                return saved.state, swapped
        raise OutputError(
            f"{path} has work that was done on other views, so it is kept as it is. "
            "Move it away, or choose another output."
        )

    def save(
        self, path: str | Path | None, state: Callable[[], State], overwrite: bool, progress: Progress
    ) -> None:
        """Write the `state` as they are once any earlier save has ended."""
        with self._saving:
            if (path := path or (self.saved.path if self.saved else None)) is None:
                raise InputError("This project has not been saved yet, so give a path.")
            path = Path(path).expanduser().resolve()
            check = partial(check_target, path, overwrite, self._known.get(path))
            self.saved = _save(path, state(), self.saved, check, progress)
            self._known[path] = _Seen.of(self.saved)

    def lacks(self, now: State) -> bool:
        """Whether anything has been computed or edited that is not saved."""
        if now.work.revision != self.revision:
            return True
        if self.saved is None:
            return now.results.depth is not None
        return now.results is not self.saved.state.results or now.classes != self.saved.state.classes


def _same_views(one: LightField, other: LightField) -> bool:
    pairs = ((view_of(one.views, *view), view_of(other.views, *view)) for view in np.ndindex(one.grid))
    return one.views.shape == other.views.shape and all(starmap(np.array_equal, pairs))


def _load(path: Path) -> Saved:
    while True:
        manifest = read_manifest(path)
        try:
            with damage_named(path):
                return Saved(path.resolve(), _read(path, manifest), manifest["parts"])
        except FormatError:
            # Unless a save by another process took parts away meanwhile, the damage is real.
            if read_manifest(path)["parts"] == manifest["parts"]:
                raise


def _save(
    path: Path, state: State, last: Saved | None, check: Callable[[], None], progress: Progress
) -> Saved:
    """Write a project unless `check` refuses, keeping the parts at `path` that are unchanged since `last`."""
    field, (depth, hierarchy, settings), work, view_state, classes = state
    writers = {"field": partial(parts.write_field, field, progress=span(progress, 0, 0.45))}
    if depth is not None:
        writers["depth"] = partial(parts.write_depth, depth, progress=span(progress, 0.45, 0.9))
        if hierarchy is not None:
            writers["hierarchy"] = partial(
                parts.write_hierarchy, hierarchy, depth, progress=span(progress, 0.9, 0.95)
            )
    if not work.edits.is_empty:
        writers["edits"] = partial(parts.write_edits, work.edits, progress=span(progress, 0.95, 1))
    kept = _unchanged(state, last) if last else {}
    folders = commit(
        path,
        {name: Piece(write, kept.get(name)) for name, write in writers.items()},
        {
            "settings": settings,
            "view_state": view_state,
            "classes": classes,
            "camera": work.camera and work.camera._asdict(),
            "swapped": work.swapped,
            "revision": work.revision,
        },
        check,
    )
    return Saved(path, state, folders)


def check_target(path: Path, overwrite: bool, known: _Seen | None = None) -> None:
    """Refuse to save where that would lose something that cannot be computed again."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_project(path):
        if path.is_dir() and known and (path / known.field).is_dir():
            return  # this project's own folder, damaged
        if path.is_dir() and not (overwrite and any(path.glob("field-*"))):
            raise OutputError(
                f"{path} is a folder with other things in it, not a project. Choose another name."
            )
        if not overwrite:
            raise OutputError(
                f"{path} exists and is not a project. Ask to overwrite it, or choose another name."
            )
    elif not overwrite and read_manifest(path)["revision"] not in (None, known and known.revision):
        clash = "holds work that was saved from elsewhere" if known else "is another project, with work in it"
        raise OutputError(f"{path} {clash}. Ask to overwrite it, or choose another name.")


def has_work(path: Path) -> bool:
    """Whether a path is a project that holds anything that cannot be computed again."""
    return is_project(path) and read_manifest(path)["revision"] is not None


def _read(path: Path, manifest: dict[str, Any]) -> State:
    folders = {name: path / folder for name, folder in manifest["parts"].items()}
    camera = manifest["camera"] and Camera(**manifest["camera"])
    field = parts.read_field(folders["field"])
    depth = parts.read_depth(folders["depth"], field) if "depth" in folders else None
    hierarchy = (
        parts.read_hierarchy(folders["hierarchy"], field, depth) if depth and "hierarchy" in folders else None
    )
    edits = (
        parts.read_edits(folders["edits"], field.shape) if "edits" in folders else Edits.blank(field.shape)
    )
    results, classes = (
        Results(depth, hierarchy, dict(manifest["settings"])),
        tuple(map(str, manifest["classes"])),
    )
    work = Work(edits, depth and depth.own, camera, bool(manifest["swapped"]), manifest["revision"])
    return State(field, results, work, dict(manifest["view_state"]), classes)


def _unchanged(now: State, last: Saved) -> dict[str, str]:
    then = last.state
    same = {
        "field": now.field is then.field,
        "depth": now.results.depth is then.results.depth,
        "hierarchy": now.results.hierarchy is then.results.hierarchy,
        "edits": now.work.edits.same_as(then.work.edits),
    }
    return {name: folder for name, folder in last.folders.items() if same.get(name)}
