"""Run one job on each light field of a dataset, on this machine or on a dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lfseg.core.errors import LightFieldError
from lfseg.core.progress import Progress, span
from lfseg.project.dataset.cluster import run_on_cluster
from lfseg.project.dataset.records import (
    name_outputs,
)
from lfseg.project.dataset.task import Job, Outcome, Task
from lfseg.reading.reader import rig_frames


def run_dataset(
    job: Job,
    sources: Sequence[str | Path],
    folder: str | Path,
    suffix: str,
    settings: Mapping[str, Any] | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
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
    reading
        The options with which `job` reads a source. A folder with numbered frames of a rig becomes one source
        for each frame, ``FOLDER@NUMBER``, which `lfseg.read` opens.
    beside
        Gives the other files that `job` reads for a source, so that a change to them is noticed.
    overwrite
        Whether to replace an output that no run made, or that was changed since. The objects that were
        saved into a project are kept even so.
    scheduler
        The address of a dask.distributed scheduler. Without one, the items run here in turn.
    """
    # Links are not followed, since a dataset's links often carry the only telling names.
    paths = list(dict.fromkeys(Path(os.path.normpath(Path(source).absolute())) for source in sources))
    files: dict[Path, list[Path]] = {}
    for path in paths:
        try:
            files |= rig_frames(path, **reading or {}) or {path: [path]}
        except LightFieldError:  # which its own task will report
            files[path] = [path]
    outputs = name_outputs(list(files), Path(folder).resolve(), suffix)
    tasks = [
        Task(job, source, output, dict(settings or {}), overwrite, beside, files[source])
        for source, output in outputs.items()
    ]
    if scheduler is None:
        for turn, task in enumerate(tasks):
            yield task.run(span(progress, turn / len(tasks), (turn + 1) / len(tasks)))
    else:
        yield from run_on_cluster(tasks, scheduler, progress)
