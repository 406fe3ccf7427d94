"""Which pictures make a training set, on which side of the split, and with which classes."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

import lfseg.sequence
from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, report, span
from lfseg.core.staging import atomic, unfinished
from lfseg.core.threads import thread_map
from lfseg.edits.edits import Edits
from lfseg.effects.inputs import checked_number
from lfseg.effects.pictures import for_display
from lfseg.lightfield import LightField, View
from lfseg.project import Project, is_project, is_sequence
from lfseg.project.captures import classes_of, take_classes
from lfseg.project.container import SUFFIX
from lfseg.reading import files
from lfseg.reading.formats.base import decoding, manifest, read_note
from lfseg.reading.formats.coco import NO_CLASS
from lfseg.reading.inference.names import listed, visible
from lfseg.writing import encoders
from lfseg.writing.forms import stamped
from lfseg.writing.training.forms import FORMS, Form

_ENTRIES = ("images", "labels", "train.json", "val.json", "data.yaml")


class Split(NamedTuple):
    """The names of the captures on each side of a training set, and how many pictures it has."""

    train: list[str]
    val: list[str]
    pictures: int

    def __str__(self) -> str:
        pictures, captures = (
            f"{n:,} {what}{'s' * (n != 1)}"
            for n, what in ((self.pictures, "picture"), (len(self.train), "capture"))
        )
        return f"{pictures}, from {captures} for training and {len(self.val) or 'none'} for validation"


class TrainingSet:
    """The objects of many projects, as one set that stands alone.

    Parameters
    ----------
    captures
        By name: a project, or the frames of a sequence, which are taken one at a time.
    classes
        The names that come first in the list of classes, in this order.

    Attributes
    ----------
    captures
        Those that have objects.
    empty
        The names of the others. They are left out, since they would teach a model that nothing is there.
    classes
        One list for all. Objects without a class are in the class ``"object"``.
    unclassed
        The names of those objects, by capture.
    """

    def __init__(
        self,
        captures: Mapping[str, Project | Sequence[Project]],
        classes: Iterable[str] = (),
        progress: Progress = None,
    ) -> None:
        self.captures: dict[str, Sequence[Project]] = {}
        self.empty: list[str] = []
        self.unclassed: dict[str, list[str]] = {}
        self._unkept: dict[str, None] = {}
        self._untracked: list[str] = []
        names = dict.fromkeys(classes)
        for turn, (name, given) in enumerate(captures.items()):
            report(progress, "Reading the projects", turn / len(captures))
            frames, found = [given] if isinstance(given, Project) else given, {}
            for own, edits in _work_in(frames):
                names |= dict.fromkeys(own)
                if edits.clicked or not edits.scribbles.is_empty:
                    self._unkept[name] = None
                for number in edits.objects.counts():
                    found[number] = None if number in edits.class_of else edits.catalogue[number].name
            if isinstance(frames, lfseg.sequence.Sequence) and frames.is_due:
                self._untracked.append(name)
            if found:
                self.captures[name] = frames
            else:
                self.empty.append(name)
            if unclassed := [each for each in found.values() if each is not None]:
                self.unclassed[name] = unclassed
        self.classes = list(names | ({NO_CLASS: None} if self.unclassed else {}))

    @classmethod
    def of(cls, folder: str | Path, progress: Progress = None) -> Self:
        """The projects that are saved in a folder, with the classes of its ``classes.json`` first."""
        folder = files.existing(folder)
        with decoding(folder):
            entries = (
                [folder]
                if is_project(folder) or is_sequence(folder)
                else visible(folder)
                if folder.is_dir()
                else []
            )
            projects = [entry for entry in entries if entry.suffix.lower() == SUFFIX or is_project(entry)]
        if not projects:
            raise FormatError(
                f"{folder} holds no projects. Label its light fields in the viewer, or with lfseg find."
            )
        classes = classes_of(projects[0].parent)
        captures = {
            path.name.removesuffix(SUFFIX): lfseg.sequence.Sequence.open(path)
            if is_sequence(path)
            else _Saved(path)
            for path in projects
        }
        return cls(captures, classes, progress)

    @property
    def warnings(self) -> list[str]:
        """What a user should know before the set is written."""
        objects = [f"{each} of {name}" for name, own in self.unclassed.items() for each in own]
        found = {
            f"These have no class, and get the class '{NO_CLASS}'": objects,
            "These have no objects, and are left out": self.empty,
            "These have clicks or scribbles that were not kept, and are no objects yet": list(self._unkept),
            "These have new or corrected objects that were not tracked through their frames": self._untracked,
        }
        return [f"{what}: {listed(names)}." for what, names in found.items() if names]

    def check(self) -> None:
        """Refuse a set that would be empty."""
        if not self.captures:
            raise InputError("No project has objects yet, so there is nothing to train on.")

    def write(
        self,
        path: str | Path,
        format: str = "coco",
        views: str | int = "all",
        val: float = 0.2,
        *,
        overwrite: bool = False,
        progress: Progress = None,
    ) -> Split:
        """Write a folder with 8-bit pictures and their labels. Missing and black views are left out.

        Parameters
        ----------
        format
            ``"coco"`` for exact masks, or ``"yolo"`` for polygons.
        views
            ``"centre"``, ``"all"``, or how many views of each light field to spread over its grid.
        val
            The share of the captures that is held out for validation, with all their views and frames.
        """
        if format not in FORMS:
            raise InputError(f"The format is {' or '.join(FORMS)}, not {format!r}.")
        self.check()
        count, held = _view_count(views), _held_out(self.captures, checked_number(val, "share", 0, 1))
        sides: dict[str, list[tuple[dict[str, Any], Any]]] = {"train": [], "val": []}
        with atomic(path, overwrite, stale=_earlier(Path(path).expanduser())) as staged:
            for turn, (name, frames) in enumerate(self.captures.items()):
                side = "val" if name in held else "train"
                (staged / "images" / side).mkdir(parents=True, exist_ok=True)
                share = span(progress, turn / len(self.captures), (turn + 1) / len(self.captures))
                for at, frame in enumerate(frames):
                    facts = {"capture": name} | ({"frame": at} if len(frames) > 1 else {})
                    part = span(share, at / len(frames), (at + 1) / len(frames))
                    sides[side] += self._write_frame(staged, side, facts, frame, count, FORMS[format], part)
            images = [image for pictures in sides.values() for image, _ in pictures]
            for number, image in enumerate(images, 1):
                image["id"] = number
            FORMS[format].finish(staged, sides, self.classes)
            split = Split([name for name in self.captures if name not in held], held, len(images))
            note = {"content": "dataset", "files": sorted(entry.name for entry in staged.iterdir())}
            manifest(staged, "dataset").write_text(json.dumps(stamped(note, split._asdict()), indent=2))
        return split

    def _write_frame(
        self,
        folder: Path,
        side: str,
        facts: dict[str, Any],
        project: Project,
        count: int | None,
        form: Form,
        progress: Progress,
    ) -> list[tuple[dict[str, Any], Any]]:
        field, objects, catalogue = project.field, project.objects.snapshot(), project.catalogue
        class_of = {
            number: self.classes.index(project.class_of.get(number, NO_CLASS)) + 1
            for number in objects.counts()
        }
        stem = facts["capture"].replace("/", "_") + (f"_t{facts['frame']:04}" if "frame" in facts else "")

        def write(view: View) -> tuple[dict[str, Any], Any]:
            name = f"images/{side}/{stem}_{view[0]:02}_{view[1]:02}.png"
            encoders.write_png(folder / name, for_display(field, view_of(field.views, *view), deep=False))
            image = dict(zip(("row", "col", "height", "width"), (*view, *field.size), strict=True))
            labels = form.label(folder / name, objects[view], catalogue, class_of)
            return {"file_name": name} | image | facts, labels

        return thread_map(write, _spread(field, count), progress, "Writing") if class_of else []


class _Saved(Sequence[Project]):
    """One project that is opened each time it is needed, so that a set of any size fits in memory."""

    def __init__(self, path: Path) -> None:
        self._paths = [path]

    def __len__(self) -> int:
        return 1

    def __getitem__(self, at: Any) -> Any:
        take_classes(project := Project.open(path := self._paths[at]), path.parent)
        return project


def _work_in(frames: Sequence[Project]) -> Iterator[tuple[tuple[str, ...], Edits]]:
    """The classes and the edits of each frame. Those of a video are known without its views."""
    if not isinstance(frames, lfseg.sequence.Sequence):
        return ((frame.classes, frame.history.edits) for frame in frames)
    first = frames[0]
    shared = {"catalogue": first.catalogue, "class_of": first.class_of}
    return ((first.classes, frames.ledger.edits(at)._replace(**shared)) for at in range(len(frames)))


def _view_count(views: str | int) -> int | None:
    text = str(views).strip().lower()
    if text in ("all", "centre", "center"):
        return None if text == "all" else 1
    if not text.isdecimal() or not int(text):
        raise InputError(f"The views are centre, all, or a number from 1, not {views!r}.")
    return int(text)


def _spread(field: LightField, count: int | None) -> list[View]:
    """The centre, and then each time the view that lies farthest from those that are taken."""
    places, taken = np.argwhere(~field.missing), [field.centre]
    distances = np.full(len(places), np.inf)
    while len(taken) < min(count or len(places), len(places)):
        distances = np.minimum(distances, np.hypot(*(places - taken[-1]).T))
        taken.append(tuple(places[distances.argmax()].tolist()))
    return sorted(taken)


def _held_out(names: Iterable[str], share: float) -> list[str]:
    """Chosen by their names alone, so that few change sides as a folder grows.

    The frames of a rig, ``NAME@1`` and on, show one scene, and so count as one.
    """
    scene_of = {name: name.partition("@")[0] for name in names}
    scenes = sorted(set(scene_of.values()), key=lambda scene: hashlib.sha256(os.fsencode(scene)).digest())
    count = min(max(round(share * len(scenes)), share > 0), len(scenes) - 1)
    return [name for name, scene in scene_of.items() if scene in scenes[:count]]


def _earlier(place: Path) -> set[str]:
    """The entries of an earlier set at this place. Those of the user's own are never replaced."""
    ours = {*read_note(manifest(place, "dataset")).get("files", ()), *unfinished(place)} & {*_ENTRIES}
    if theirs := [name for name in _ENTRIES if (place / name).exists() and name not in ours]:
        raise OutputError(f"{place} has {theirs[0]}, which lfseg did not write. Choose another output.")
    return ours
