"""Step through a folder of light fields, with a project saved beside each, and one list of classes."""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from lfseg.core.errors import FormatError, InputError, LightFieldError, LimitError, OutputError
from lfseg.core.progress import Progress, report, span
from lfseg.core.staging import atomic
from lfseg.project.container import SUFFIX, is_project, is_sequence, read_manifest
from lfseg.project.dataset.records import stem_of
from lfseg.project.inputs import saved_field
from lfseg.project.project import Project
from lfseg.reading.formats import pictures
from lfseg.reading.formats.base import TAG, decoding, manifest
from lfseg.reading.inference.names import is_companion, listed, numbers, template, visible
from lfseg.reading.reader import can_read, read
from lfseg.source import Source

CLASSES = "classes.json"
_TRAINING_SETS = {"train.json", "data.yaml"}  # a folder with one of these is no capture
_THUMBNAIL = 4  # a picture with so many times fewer bytes than a capture's is likely no capture


class Captures(NamedTuple):
    """The light fields of a folder in the order of their names, where each is saved, and the present one."""

    sources: list[Path]
    projects: list[Path]
    place: int

    @classmethod
    def within(cls, folder: Path) -> "Captures":
        """All that may be a light field in a folder, and its projects."""
        return cls(*_paired(_candidates(folder)), 0)

    @classmethod
    def beside(cls, own: Path) -> "Captures":
        """A light field or a project, and all that may be another beside it."""
        entries = _candidates(own.parent, own)
        # Each capture may be a folder that holds the light field under one name, such as lf.h5 or images.
        alone = [entry for entry in entries if not _is_picture(entry) or entry == own] == [own]
        if (
            alone
            and own.parent.name
            and sum((each / own.name).exists() for each in _candidates(own.parents[1])) > 1
        ):
            own = own.parent
            entries = _candidates(own.parent, own)
        sources, projects = _paired(entries)
        return cls(sources, projects, (projects if own in projects else sources).index(own))

    @classmethod
    def around(cls, project: Project, strays: bool = False) -> "Captures | None":
        """Those beside a project's light field, or else beside its file. None if it has neither.

        Pictures that are unlike its light field are left out, unless `strays` is set or they have a project.
        """
        if not (found := project.field.source.path or project.path) or not Path(found).exists():
            return None
        sources, projects, place = cls.beside(Path(found))
        kept = [
            at
            for at, source in enumerate(sources)
            if strays or not _is_stray(source, sources[place]) or projects[at].exists()
        ]
        return cls([sources[at] for at in kept], [projects[at] for at in kept], kept.index(place))

    @property
    def folder(self) -> Path:
        return self.projects[0].parent


def load(path: str | Path, progress: Progress = None) -> Project:
    """A project, or the one that lies beside a light field, or else a new one; with the folder's classes."""
    return project_of(*located(path), progress)


def located(path: str | Path) -> tuple[Path, Path]:
    """A light field's path in full, and the place of its project."""
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100, since a link's name and folder count
    try:
        _, projects, place = Captures.beside(path)
    except FormatError:  # a file may be readable in a folder that cannot be listed
        return path, path
    return path, projects[place]


def home_of(project: Project) -> Path | None:
    """Where a project came from, or else its place beside its light field, if that came from a file."""
    if project.path is None and (captures := Captures.around(project)) is not None:
        return captures.projects[captures.place]
    return project.path


def capture_of(project: Project) -> Path | None:
    """Where the files of a project's light field are: as they were read, or else beside the project."""
    source = project.field.source
    if source.path and source.path.exists():
        return source.path
    with suppress(FormatError, OSError):
        return next(filter(source.lies_at, _candidates(project.path.parent)), None) if project.path else None
    return None


def is_stale(project: Project) -> bool:
    """Whether other work has been saved at a project's home since it was opened."""
    home = home_of(project)
    return home is not None and is_project(home) and read_manifest(home)["revision"] != project.file.revision


def save(project: Project, progress: Progress = None) -> None:
    """Save a project at its home. If that is among its captures, the folder takes its new classes."""
    if folder := _shared_folder(project):
        project.classes = (known := classes_of(folder)) + list(project.classes)
        if list(project.classes) != known:
            _write_classes(folder, list(project.classes))
    project.save(home_of(project), progress=progress)


def next_capture(
    project: Project,
    step: int = 1,
    progress: Progress = None,
    skipped: Callable[[Exception], object] = lambda _: None,
) -> Project | None:
    """Keep a clicked object, save the project, and open the next light field of its folder.

    With `step` -1 it is the one before. A new project is saved as ``NAME.lfseg`` beside its light field.
    `skipped` and the result are as for `neighbour`.
    """
    leave(project, span(progress, 0, 0.5))
    return neighbour(project, step, span(progress, 0.5, 1), skipped)


def leave(project: Project, progress: Progress = None) -> None:
    """Keep a clicked object, and save. Where only depth and regions are new, a failure to save is no loss."""
    if project.clicked:
        project.commit()
    if project.unsaved:
        save(project, progress)
    elif project.modified:
        with suppress(OutputError):
            save(project, progress)


def neighbour(
    project: Project,
    step: int,
    progress: Progress = None,
    skipped: Callable[[Exception], object] = lambda _: None,
) -> Project | None:
    """Open the next light field of a project's folder, or with `step` -1 the one before. None at the end.

    What is no light field is passed over. Its error goes to `skipped`, unless it is a stray picture.
    """
    if (captures := Captures.around(project, strays=True)) is None:
        raise InputError(f"{project.field.name} came from no folder, so there is no other capture.")
    sources, projects, place = captures
    for at in range(place + step, len(sources) if step > 0 else -1, step):
        try:
            return project_of(sources[at], projects[at], progress)
        except (FormatError, InputError, LimitError) as error:
            if not _is_stray(sources[at], sources[place]):
                skipped(error)
    return None


def classes_of(folder: Path) -> list[str]:
    """The names in a folder's ``classes.json``, whose order numbers the classes of all its projects."""
    with decoding(file := _classes_file(folder)):
        names = json.loads(file.read_bytes()) if file.exists() else []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise FormatError(f'{file} must hold a list of names, such as ["cup", "plate"].')
    return names


def take_classes(project: Project, folder: Path) -> None:
    """Give a project a folder's classes, and after those any others that its objects have.

    A list that cannot be read is named when the project is saved.
    """
    with suppress(LightFieldError):
        if _classes_file(folder).exists():
            used = project.class_of.values()
            project.classes = classes_of(folder) + [name for name in project.classes if name in used]


def remove_class(project: Project, name: str, progress: Progress = None) -> None:
    """Take a class from a project's objects, its list and its folder's, unless another capture uses it."""
    home, folder = home_of(project), _shared_folder(project)
    if home and folder and name in (known := classes_of(folder)):
        others = [each for each in visible(folder) if is_project(each) and each.name != home.name]
        users = []
        for turn, other in enumerate(others):
            report(progress, "Reading the projects", turn / len(others))
            users += [other.stem] * (name in Project.open(other).class_of.values())
        if users:
            raise InputError(
                f"Objects of {listed(users)} have the class {name}. Give them another one first."
            )
        _write_classes(folder, [each for each in known if each != name])
    project.classify([number for number, each in project.class_of.items() if each == name], None)
    project.classes = [each for each in project.classes if each != name]


def project_of(capture: Path, saved: Path, progress: Progress = None, **reading: Any) -> Project:
    """As `load`, given the place of the project. A new one is read with the options of `lfseg.read`."""
    found = next(filter(is_project, (capture, saved)), None)
    project = Project.open(found) if found else None
    source = project.field.source if project and found != capture and capture.exists() else Source()
    if project and source.prints and not _holds_files(capture, source):
        if project.work.revision is not None:
            raise InputError(
                f"{saved} holds work on other pictures than {capture.name} has now. "
                "Open that project itself, or move it away to start afresh."
            )
        project = None
    project = project or Project(read(capture, progress=progress, **reading))
    take_classes(project, saved.parent)
    return project


def _classes_file(folder: Path) -> Path:
    """In the letter case that it has."""
    found = (file for file in folder.glob("[cC]*") if file.name.lower() == CLASSES)
    return max(found, default=folder / CLASSES)


def _holds_files(capture: Path, source: Source) -> bool:
    """Whether a capture is a source's file or holds any of its files, under whatever name."""
    named = replace(source, path=capture).paths  # first, since a search is slower and follows no links
    return any(map(source.has_read, chain(named, capture.rglob("*"))))


def _maker_of(saved: Path, namesakes: list[Path]) -> Path | None:
    """Which of some captures a project was made from, if it knows."""
    with suppress(OSError):
        if field := saved_field(saved):
            return next((each for each in namesakes if _holds_files(each, field.source)), None)
    return None


def _shared_folder(project: Project) -> Path | None:
    """The folder of a project's captures, if its home is there."""
    home, captures = home_of(project), Captures.around(project)
    return (
        captures.folder if home and captures and home.parent.resolve() == captures.folder.resolve() else None
    )


def _write_classes(folder: Path, names: list[str]) -> None:
    with atomic(_classes_file(folder), overwrite=True) as staged:
        staged.write_text(json.dumps(names, indent=2) + "\n")


def _paired(entries: list[Path]) -> tuple[list[Path], list[Path]]:
    """Each light field and the place of its project, in order. A project that has none stands for itself."""
    saved, namesakes = {}, defaultdict(list)
    for entry in entries:
        if is_project(entry) or is_sequence(entry):
            saved[entry] = entry
        else:
            namesakes[stem_of(entry).casefold()].append(entry)
    for group in namesakes.values():
        shorts = {entry: entry.with_name(stem_of(entry) + SUFFIX) for entry in group}
        # A project stays with its capture when a namesake, such as an export, comes to lie beside it.
        makers = {_maker_of(short, group) for short in {*shorts.values()} if len(group) > 1} - {None}
        for entry, short in shorts.items():
            full = entry.with_name(entry.name + SUFFIX)
            alone = all(other == entry or _is_stray(other, entry) for other in group)
            alone &= not any(_is_stray(entry, other) and not _is_picture(other) for other in group)
            saved[short if (entry in makers if makers else alone) and full not in saved else full] = entry
    projects = sorted(saved, key=lambda path: (template(path.stem), numbers(path), path))
    return [saved[path] for path in projects], projects


def _is_picture(entry: Path) -> bool:
    return entry.suffix.lower() in pictures.SUFFIXES and entry.is_file()


def _is_stray(entry: Path, capture: Path) -> bool:
    """Whether something is a picture that lies beside a capture of another kind, or a much larger one."""
    if not _is_picture(entry):
        return False
    return not _is_picture(capture) or _THUMBNAIL * entry.stat().st_size < capture.stat().st_size


def _candidates(folder: Path, own: Path | None = None) -> list[Path]:
    """`own`, and what else may be a light field: no export of ours, and nothing named like labels."""
    like_labels = own is not None and is_companion(own.name)

    def may_be(entry: Path) -> bool:
        if not can_read(entry) or is_companion(entry.name) > like_labels:
            return False
        try:
            names = os.listdir(entry)  # noqa: PTH208, which is several times as quick as a path for each
        except OSError as error:
            return isinstance(error, NotADirectoryError | FileNotFoundError)
        lists = [name for name in names if name.endswith(f".{TAG}.json")]
        return _TRAINING_SETS.isdisjoint(names) and (not lists or manifest(entry, "views").name in lists)

    with decoding(folder):
        return sorted({*filter(may_be, visible(folder)), *([own] if own else [])}, key=str)
