"""Step through a folder of light fields, with a project saved beside each, and one list of classes."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lfseg.core.errors import FormatError, InputError, LimitError
from lfseg.core.progress import Progress, span
from lfseg.core.staging import atomic
from lfseg.project.container import SUFFIX, is_project
from lfseg.project.dataset.records import stem_of
from lfseg.project.project import Project
from lfseg.reading.formats.base import TAG, decoding, manifest
from lfseg.reading.inference.names import is_companion, numbers, template, visible
from lfseg.reading.reader import can_read, read

CLASSES = "classes.json"


class Captures(NamedTuple):
    """The light fields of a folder in the order of their names, where each is saved, and the present one."""

    sources: list[Path]
    projects: list[Path]
    place: int

    @classmethod
    def around(cls, project: Project) -> "Captures | None":
        """Those beside a project's light field, or else beside its file. None if it has neither."""
        if not (found := project.field.metadata.get("opened") or project.path) or not Path(found).exists():
            return None
        own = Path(found)
        entries = _candidates(own)
        # Each capture may be a folder that holds the light field under one name, such as lf.h5 or images.
        if entries == [own] and sum((each / own.name).exists() for each in _candidates(own.parent)) > 1:
            own = own.parent
            entries = _candidates(own)
        raw = [entry for entry in entries if not is_project(entry)]
        stems = Counter(stem_of(entry).casefold() for entry in raw)
        saved = {
            entry.with_name(
                (stem_of(entry) if stems[stem_of(entry).casefold()] == 1 else entry.name) + SUFFIX
            ): entry
            for entry in raw
        }
        saved = {entry: entry for entry in entries if entry not in raw} | saved
        projects = sorted(saved, key=lambda path: (template(path.stem), numbers(path), path))
        sources = [saved[path] for path in projects]
        return cls(sources, projects, (projects if own in saved else sources).index(own))


def load(path: str | Path, progress: Progress = None) -> Project:
    """A saved project, or a new one on a light field."""
    return Project.open(path) if is_project(path) else Project(read(path, progress=progress))


def next_capture(
    project: Project,
    step: int = 1,
    progress: Progress = None,
    skipped: Callable[[Exception], object] = lambda _: None,
) -> Project | None:
    """Save a project, and open the next light field of its folder, or with `step` -1 the one before.

    A new project is saved as ``NAME.lfseg`` beside its light field, and is what later steps open. Classes get
    the numbers of the folder's ``classes.json``, to which new ones are added. What is no light field is
    passed over, and its error goes to `skipped`. The result is None at the end of the folder.
    """
    if (captures := Captures.around(project)) is None:
        raise InputError(f"{project.field.name} came from no folder, so there is no other capture.")
    sources, projects, place = captures
    file = projects[place].with_name(CLASSES)
    _share_classes(project, file)
    if project.modified:
        project.save(project.path or projects[place], progress=span(progress, 0, 0.5))
    for at in range(place + step, len(sources) if step > 0 else -1, step):
        try:
            following = load(projects[at] if projects[at].exists() else sources[at], span(progress, 0.5, 1))
        except (FormatError, InputError, LimitError) as error:
            skipped(error)
        else:
            _share_classes(following, file)
            return following
    return None


def _share_classes(project: Project, file: Path) -> None:
    with decoding(file):
        known = json.loads(file.read_bytes()) if file.exists() else []
        project.classes = known + list(project.classes)
    if list(project.classes) != known:
        with atomic(file, overwrite=True) as staged:
            staged.write_text(json.dumps(project.classes, indent=2) + "\n")


def _candidates(own: Path) -> list[Path]:
    """It, and what may be a light field beside it: no export of ours, and nothing named like labels."""

    def may_be(entry: Path) -> bool:
        exported = any(entry.glob(f"*.{TAG}.json")) and not manifest(entry, "views").exists()
        return can_read(entry) and not exported and is_companion(entry.name) <= is_companion(own.name)

    with decoding(own.parent):
        return sorted({own, *filter(may_be, visible(own.parent))})
