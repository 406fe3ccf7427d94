"""Save a project and open it again, writing only the parts that changed."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, span
from lfseg.edits.history import Edits
from lfseg.lightfield import LightField
from lfseg.project import parts
from lfseg.project.camera import Camera
from lfseg.project.container import Piece, commit, damage_named, is_project, read_manifest
from lfseg.project.results import Results


class Contents(NamedTuple):
    """All that a project's file holds."""

    field: LightField
    results: Results
    edits: Edits
    view_state: dict[str, Any]
    classes: tuple[str, ...] = ()
    #: As the user gave it. It is kept apart from `field`, so that a change writes no views.
    camera: Camera | None = None


class Saved(NamedTuple):
    """What was last saved or opened, where, and the folder of each part."""

    path: Path
    contents: Contents
    folders: dict[str, str]


class ProjectFile:
    """The part of a project that knows where it is saved, and what is there."""

    def __init__(self, saved: Saved | None = None) -> None:
        self.saved = saved
        #: The parts at each path, as this project last opened or saved it.
        self._known: dict[Path, dict[str, str]] = {saved.path: saved.folders} if saved else {}
        self._saving = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return ProjectFile, (self.saved,)

    @classmethod
    def open(cls, path: Path) -> "ProjectFile":
        """Read a project. Arrays over rays stay on disk."""
        return cls(_load(path))

    def objects_at(self, path: Path, field: LightField) -> Contents:
        """The project at `path`, which this one may then replace, since it is to take over its objects."""
        saved = _load(path)
        old, new = saved.contents.field.views, field.views
        pairs = ((view_of(old, *view), view_of(new, *view)) for view in np.ndindex(field.grid))
        if old.shape != new.shape or not all(starmap(np.array_equal, pairs)):
            raise OutputError(
                f"{path} has objects that were made on other views, so it is kept as it is. "
                "Move it away, or choose another output."
            )
        self._known[saved.path] = saved.folders
        return saved.contents

    def save(
        self, path: str | Path | None, contents: Callable[[], Contents], overwrite: bool, progress: Progress
    ) -> None:
        """Write the `contents` as they are once any earlier save has ended."""
        with self._saving:
            if (path := path or (self.saved.path if self.saved else None)) is None:
                raise InputError("This project has not been saved yet, so give a path.")
            path = Path(path).expanduser().resolve()
            check = partial(check_target, path, overwrite, self._known.get(path))
            self.saved = _save(path, contents(), self.saved, check, progress)
            self._known[path] = self.saved.folders

    def lacks(self, now: Contents) -> bool:
        """Whether anything has been computed or edited that is not saved."""
        if self.saved is None:
            return now.results.depth is not None or not now.edits.is_empty or now.camera is not None
        then = self.saved.contents
        same = (now.classes, now.camera) == (then.classes, then.camera)
        return now.results is not then.results or not now.edits.same_as(then.edits) or not same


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
    path: Path, contents: Contents, last: Saved | None, check: Callable[[], None], progress: Progress
) -> Saved:
    """Write a project unless `check` refuses, keeping the parts at `path` that are unchanged since `last`."""
    field, (depth, hierarchy, settings), edits, view_state, classes, camera = contents
    writers = {"field": partial(parts.write_field, field, progress=span(progress, 0, 0.45))}
    if depth is not None:
        writers["depth"] = partial(parts.write_depth, depth, progress=span(progress, 0.45, 0.9))
        if hierarchy is not None:
            writers["hierarchy"] = partial(
                parts.write_hierarchy, hierarchy, depth, progress=span(progress, 0.9, 0.95)
            )
    if not edits.is_empty:
        writers["edits"] = partial(parts.write_edits, edits, progress=span(progress, 0.95, 1))
    kept = _unchanged(contents, last) if last else {}
    folders = commit(
        path,
        {name: Piece(write, kept.get(name)) for name, write in writers.items()},
        {
            "settings": settings,
            "view_state": view_state,
            "classes": classes,
            "camera": camera and camera._asdict(),
        },
        check,
    )
    return Saved(path, contents, folders)


def check_target(path: Path, overwrite: bool, known: Mapping[str, str] | None = None) -> None:
    """Refuse to save where that would lose something that cannot be computed again.

    `known` are the parts that were at `path` when this project last opened or saved it.
    """
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_project(path):
        if path.is_dir() and known and (path / known["field"]).is_dir():
            return  # this project's own folder, damaged
        if path.is_dir() and not (overwrite and any(path.glob("field-*"))):
            raise OutputError(
                f"{path} is a folder with other things in it, not a project. Choose another name."
            )
        if not overwrite:
            raise OutputError(
                f"{path} exists and is not a project. Ask to overwrite it, or choose another name."
            )
    elif not overwrite and read_manifest(path)["parts"].get("edits") not in (
        None,
        (known or {}).get("edits"),
    ):
        clash = (
            "has had objects saved into it from elsewhere"
            if known
            else "is another project, with objects in it"
        )
        raise OutputError(f"{path} {clash}. Ask to overwrite it, or choose another name.")


def has_objects(path: Path) -> bool:
    """Whether a path is a project that holds objects or scribbles."""
    return is_project(path) and "edits" in read_manifest(path)["parts"]


def _read(path: Path, manifest: dict[str, Any]) -> Contents:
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
    return Contents(field, results, edits, dict(manifest["view_state"]), classes, camera)


def _unchanged(now: Contents, last: Saved) -> dict[str, str]:
    then = last.contents
    same = {
        "field": now.field is then.field,
        "depth": now.results.depth is then.results.depth,
        "hierarchy": now.results.hierarchy is then.results.hierarchy,
        "edits": now.edits.same_as(then.edits),
    }
    return {name: folder for name, folder in last.folders.items() if same.get(name)}
