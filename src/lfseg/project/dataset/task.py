"""One light field's share of a run: whether its output is up to date, and how a new one lands."""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock

from lfseg.core.errors import Cancelled, FormatError, LightFieldError, OutputError
from lfseg.core.notes import Note
from lfseg.core.progress import Progress
from lfseg.lightfield import LightField
from lfseg.project.container import is_project, is_sequence
from lfseg.project.dataset.records import (
    Record,
    content_digest,
    read_record,
    record_path,
    stamp,
    write_record,
)
from lfseg.project.file import has_work
from lfseg.project.inputs import check_inputs_stay
from lfseg.project.project import Project
from lfseg.reading.truth import labels_beside

#: ``job(source, output, progress, **settings)`` writes a file or a folder at `output`, which does not exist.
Job = Callable[..., object]


class Outcome(NamedTuple):
    """What became of one light field."""

    source: Path
    output: Path
    #: ``"kept"`` is like ``"skipped"``, but the output has been changed since it was made.
    status: Literal["done", "skipped", "kept", "failed"]
    #: Why it failed.
    cause: str = ""
    #: What the reader found, if the job returned the light field.
    notes: Sequence[Note] = ()
    #: Whether the output still has depth that the user loaded or corrected, in place of the new one.
    keeps_depth: bool = False


class Task(NamedTuple):
    """All that a worker needs."""

    job: Job
    source: Path
    output: Path
    settings: Mapping[str, Any]
    overwrite: bool
    beside: Callable[[Path], Iterable[Path]] | None
    #: What is read: the source itself, or the files of a frame.
    files: list[Path]

    def run(self, progress: Progress = None) -> Outcome:
        """Make the output unless it is up to date. A fault in this item is reported, so that others go on."""
        try:
            record_path(self.output).parent.mkdir(parents=True, exist_ok=True)
            with FileLock(record_path(self.output).with_suffix(".lock")):  # a cluster may start a task twice
                return self._update(progress)
        except Cancelled:
            raise
        except Exception as error:
            return self.failed(error)

    def failed(self, error: BaseException) -> Outcome:
        plain = isinstance(error, LightFieldError | OSError)
        return Outcome(self.source, self.output, "failed", str(error) if plain else repr(error))

    def _update(self, progress: Progress) -> Outcome:
        path, recipe, present = record_path(self.output), self._recipe(), stamp(self.output)
        record = read_record(path) or Record(str(self.source))
        if present is not None and (record.recipe, record.made) == (recipe, present):
            return Outcome(self.source, self.output, "skipped")
        if is_sequence(self.output):
            raise OutputError(
                f"{self.output} is a saved sequence, so it is kept. Choose another output folder."
            )
        if present not in (None, record.made, record.replaced):
            if record.recipe == recipe and (not self.overwrite or has_work(self.output)):
                return Outcome(self.source, self.output, "kept")
            if not self.overwrite:
                raise OutputError(
                    f"{self.output} exists, and is not as a run left it. Give --overwrite to make it anew."
                )

        staging = path.with_name(hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12])
        staged = staging / self.output.name
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            made = self.job(self.source, staged, progress, **self.settings)
            if stamp(self.output) != present:
                raise OutputError(f"{self.output} was changed during the run, and is left as it is.")
            new, keeps_depth = Record(str(self.source), recipe, stamp(staged), present), False
            if present != record.made and has_work(self.output):
                keeps_depth = self._land_under_work(staged, new).work.depth is not None
            else:
                self._land(staged, new)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        notes = made.notes if isinstance(made, LightField) else ()
        return Outcome(self.source, self.output, "done", notes=notes, keeps_depth=keeps_depth)

    def _land(self, staged: Path, record: Record) -> None:
        """The record comes first, so that a kill leaves no output that it does not know."""
        write_record(record_path(self.output), record, staged.parent)
        for beside in staged.parent.glob(f"{glob.escape(staged.name)}.*"):
            beside.replace(self.output.with_name(beside.name))
        if record.replaced is not None and (staged.is_dir() or self.output.is_dir()):
            self.output.rename(staged.with_name(f".{staged.name}"))
        staged.replace(self.output)

    def _land_under_work(self, staged: Path, record: Record) -> Project:
        """A save in place, in which the user's work is never off the disk."""
        project = Project.open(staged)
        project.take_work(self.output)
        project.save(self.output)
        write_record(record_path(self.output), record._replace(replaced=None), staged.parent)
        return project

    def _recipe(self) -> str:
        inputs = [
            *self.files,
            *labels_beside(self.source),
            *(self.beside(self.source) if self.beside else ()),
        ]
        for path in inputs:
            if not path.exists():
                raise FormatError(f"{path} does not exist.")
            if path.resolve().is_relative_to(self.output.resolve()):
                raise OutputError(
                    f"Writing {self.output} would replace the input. Choose another output folder."
                )
        if is_project(self.source) or is_sequence(self.source):
            check_inputs_stay(self.output, self.source)
        digests = [content_digest(path, self.output.parent.resolve()) for path in inputs]
        facts = [version("napari-lfseg"), self.job.__module__, self.job.__name__, self.settings, digests]
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
