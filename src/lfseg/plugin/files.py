"""Jobs that open, save, export and recover."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress
from lfseg.plugin import editing, results
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project, is_project
from lfseg.samples import sample


def load(path: str | Path, progress: Progress = None) -> Project:
    """A saved project, or a new one on a light field."""
    return Project.open(path) if is_project(path) else Project(io.read(path, progress=progress))


def open_path(bench: Workbench, path: Path) -> None:
    bench.jobs.run(f"Opening {path.name}", lambda progress: load(path, progress), bench.open)


def open_sample(bench: Workbench) -> None:
    """Render the sample, and segment it."""

    def show(project: Project) -> Iterator[None]:
        yield from bench.open(project)
        results.segment(bench, bench.documents[-1])

    bench.jobs.run("Rendering the sample", lambda progress: Project(sample(progress=progress).field), show)


def save(bench: Workbench, document: Document, path: Path | None = None) -> None:
    """Save a project where it came from, or at a path that the user has agreed to."""

    def work(progress: Progress) -> None:
        document.project.save(path, overwrite=True, progress=progress)
        document.autosave.write()

    def done(_: None) -> None:
        tell(f"Saved {document.project.path}")
        bench.changed.emit()

    bench.jobs.run("Saving", work, done, owner=document, overtakes=False)


def exported(document: Document, what: str) -> Array:
    """The array that an export writes, as it is now. Later edits leave it alone."""
    project = document.project
    if what == "views":
        return document.field
    if what == "objects" and not project.objects.is_empty:
        return project.objects.snapshot()
    if what in ("mask", "cut-outs") and (mask := document.mask()) is not None:
        return mask
    if what == "regions":
        return document.labels()
    if what == "disparity" and project.bundles is not None:
        return project.disparity
    advice = "Press Segment" if what == "disparity" else "Pick an object, and select it in the list,"
    raise InputError(f"There is nothing to export as {what} yet. {advice} first.")


def export(bench: Workbench, document: Document, what: str, path: Path, input_order: bool = False) -> None:
    """Write the "mask", "cut-outs", "objects", "regions", "disparity" or "views" in the path's format."""
    field, array = document.field, exported(document, what)
    if what == "mask":  # white, so that a picture of it shows something
        mask = array
        array = PerView(mask.shape, np.uint8, lambda *view: view_of(mask, *view) * np.uint8(255))
    if what == "disparity" and path.suffix.lower() == ".pfm":
        array = array[field.centre]
    elif input_order and what != "cut-outs":
        array = io.in_input_order(field.views if what == "views" else array, field)
    scale = field.depth_scale if document.metres else None
    writers: dict[str, Callable[..., Any]] = {
        "views": lambda **options: io.write_views(path, array, **options),
        "disparity": lambda **options: io.write_disparity(path, array, depth_scale=scale, **options),
        "cut-outs": lambda **options: io.write_cutouts(path, field, array, **options),
    }
    write = writers.get(what, lambda **options: io.write_labels(path, array, **options))
    bench.jobs.run(
        "Exporting",
        lambda progress: write(overwrite=True, progress=progress),
        lambda _: tell(f"Exported {path}"),
        owner=document,
        overtakes=False,
    )


def autosave(bench: Workbench) -> None:
    """Keep a copy of all unsaved work."""
    for document in bench.documents:
        if document.project.modified:
            write = document.autosave.write
            bench.jobs.run("Autosaving", lambda _, write=write: write(), owner=document, quiet=True)


def look_for_unsaved_work(bench: Workbench, document: Document) -> None:
    def found(when: datetime | None) -> None:
        if when is not None:
            document.offer = f"{when.astimezone():%d %b %Y, %H:%M}"
            bench.changed.emit()

    bench.jobs.run(
        "Looking for unsaved work", lambda _: document.autosave.offered(), found, owner=document, quiet=True
    )


def answer_offer(bench: Workbench, document: Document, restore: bool) -> None:
    """Take back the unsaved work that was found, or discard it."""

    def done(_: object) -> None:
        document.offer, document.armed = None, not document.project.catalogue
        editing.edited(bench, document)

    answer = document.autosave.restore if restore else document.autosave.decline
    bench.jobs.run("Restoring" if restore else "Discarding", lambda _: answer(), done, owner=document)
