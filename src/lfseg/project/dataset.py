"""Run one job on each light field of a dataset, on this machine or on a dask cluster."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock

from lfseg.core.errors import Cancelled, FormatError, LightFieldError, OutputError
from lfseg.core.progress import Progress, span
from lfseg.io.truth import labels_beside
from lfseg.project.records import (
    Record,
    content_digest,
    name_outputs,
    read_record,
    record_path,
    stamp,
    write_record,
)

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


class Task(NamedTuple):
    """One light field's share of a run: all that a worker needs."""

    job: Job
    source: Path
    output: Path
    settings: Mapping[str, Any]
    overwrite: bool
    beside: Callable[[Path], Iterable[Path]] | None

    def run(self, progress: Progress = None) -> Outcome:
        """Make the output unless it is up to date. A fault in this item is reported, so that others go on."""
        try:
            record_path(self.output).parent.mkdir(parents=True, exist_ok=True)
            with FileLock(record_path(self.output).with_suffix(".lock")):  # a cluster may start a task twice
                return Outcome(self.source, self.output, self._update(progress))
        except Cancelled:
            raise
        except Exception as error:
            return self.failed(error)

    def failed(self, error: BaseException) -> Outcome:
        plain = isinstance(error, LightFieldError | OSError)
        return Outcome(self.source, self.output, "failed", str(error) if plain else repr(error))

    def _update(self, progress: Progress) -> Literal["done", "skipped", "kept"]:
        path, recipe, present = record_path(self.output), self._recipe(), stamp(self.output)
        record = read_record(path) or Record(str(self.source))
        if present is not None and (record.recipe, record.made) == (recipe, present):
            return "skipped"
        if present not in (None, record.made, record.replaced) and not self.overwrite:
            if record.recipe == recipe:
                return "kept"
            raise OutputError(
                f"{self.output} exists, and is not as a run left it. Give --overwrite to replace it."
            )

        # The record is written before the move, so that a kill leaves no output that it does not know.
        staging = path.with_suffix(".staging")
        staged = staging / "new" / self.output.name
        shutil.rmtree(staging, ignore_errors=True)
        staged.parent.mkdir(parents=True)
        try:
            self.job(self.source, staged, progress, **self.settings)
            if stamp(self.output) != present:
                raise OutputError(f"{self.output} was changed during the run, and is left as it is.")
            write_record(path, Record(str(self.source), recipe, stamp(staged), present))
            if present is not None and (staged.is_dir() or self.output.is_dir()):
                self.output.rename(staging / "old")
            staged.replace(self.output)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return "done"

    def _recipe(self) -> str:
        inputs = [
            self.source,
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
        digests = [content_digest(path, self.output.parent.resolve()) for path in inputs]
        facts = [version("napari-lfseg"), self.job.__module__, self.job.__name__, self.settings, digests]
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


def run_dataset(
    job: Job,
    sources: Sequence[str | Path],
    folder: str | Path,
    suffix: str,
    settings: Mapping[str, Any] | None = None,
    *,
    beside: Callable[[Path], Iterable[Path]] | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Iterator[Outcome]:
    """Make one output in `folder` for each source, and yield what became of each as it ends.

    Parameters
    ----------
    job
        A function at the top level of a module, called as ``job(source, output, progress, **settings)``.
    suffix
        That of each output, such as ``".npy"``.
    beside
        Gives the other files that `job` reads for a source, so that a change to them is noticed.
    overwrite
        Whether to replace an output that no run made, or that was changed since.
    scheduler
        The address of a dask.distributed scheduler. Without one, the items run here in turn.
    """
    # Links are not followed, since a dataset's links often carry the only telling names.
    paths = list(dict.fromkeys(Path(os.path.normpath(Path(source).absolute())) for source in sources))
    outputs = name_outputs(paths, Path(folder).resolve(), suffix)
    tasks = [
        Task(job, source, output, dict(settings or {}), overwrite, beside)
        for source, output in outputs.items()
    ]
    if scheduler is None:
        for turn, task in enumerate(tasks):
            yield task.run(span(progress, turn / len(tasks), (turn + 1) / len(tasks)))
    else:
        from lfseg.project.cluster import run_on_cluster

        yield from run_on_cluster(tasks, scheduler, progress)
