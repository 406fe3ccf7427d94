"""Jobs that open, save and recover."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from lfseg.core.errors import LightFieldError
from lfseg.core.progress import Progress
from lfseg.plugin import clicking, editing, results
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project, captures
from lfseg.project.swapping import lost_by_swap, swap_near_and_far
from lfseg.samples import sample
from lfseg.sequence.opening import in_sequence, load

_LOOKING = 6  # seconds


def open_path(bench: Workbench, path: Path) -> None:
    """Open a light field or a project. Where several readings fit, the user is asked to choose."""

    def work(progress: Progress) -> Project | None:
        try:
            return load(path, progress)
        except LightFieldError as error:
            if not error.readings:
                raise
            return None

    def show(project: Project | None) -> object:
        if project is None:
            bench.undecided.emit()
        return project and bench.open(project)

    bench.unopened = path
    if bench.eager:
        clicking.load_model(bench)
    bench.jobs.run(f"Opening {path.name}", work, show, overtakes=False)


def open_sample(bench: Workbench) -> None:
    bench.jobs.run(
        "Rendering the sample", lambda progress: Project(sample(progress=progress).field), bench.open
    )


def get_ready(bench: Workbench, document: Document) -> None:
    """Compute what the first click or pick needs."""
    if document.clicks:
        clicking.load_model(bench)
        clicking.prepare(bench, document)
    else:
        results.segment(bench, document)


def prepare_next(bench: Workbench) -> None:
    """Get the next capture ready, once the user is at work on this one or has had time to start."""
    if (document := bench.current) and not document.sequence and bench.eager and not bench.jobs.busy:
        project = document.project
        if project.hierarchy and (project.can_undo or time.monotonic() - document.opened > _LOOKING):
            bench.ahead.prepare_next(project, bench.model or None)


def swap(bench: Workbench, document: Document) -> None:
    """Swap near and far, as one step of undo, and compute again what there was of depth and regions."""

    def show(_: None) -> None:
        project = document.project
        lost, had_depth = " and ".join(lost_by_swap(project)), project.disparity is not None
        if lost and not bench.confirm(f"Swapping near and far drops {lost}. Swap anyway?"):
            return
        swap_near_and_far(project)
        if had_depth:
            get_ready(bench, document)
        editing.edited(bench, document)

    bench.jobs.run("Swapping near and far", lambda _: None, show, owner=document)  # after the jobs that edit


def when_saved(bench: Workbench, document: Document, then: Callable[[], object]) -> None:
    """Keep any preview, save a light field among its captures, and then do something."""

    def work(progress: Progress) -> None:
        captures.leave(document.project, progress)
        document.autosave.write()

    def save() -> None:
        bench.jobs.run("Saving", work, lambda _: then(), owner=document, writes=True)

    bench.jobs.overtake(clicking.PREPARING, document)
    editing.when_kept(bench, document, save)


def step(bench: Workbench, document: Document, by: int) -> None:
    """Save a light field, and put the next of its folder in its place, with the same tool and display."""
    project, skipped = document.project, list[Exception]()

    def work(progress: Progress) -> Project | None:
        following = bench.ahead.neighbour(project, by, progress, skipped.append)
        if following is not None:
            following.classes = project.classes + following.classes
        return following and in_sequence(following)

    def show(following: Project | None) -> None:
        if document not in bench.documents:
            return
        for error in skipped:
            tell(f"Passed over: {error}")
        if following is None:
            tell(f"Your work is saved. There is no {'later' if by > 0 else 'earlier'} capture.")
            bench.changed.emit()
        elif document.pending or project.unsaved:  # the user has worked on meanwhile
            step(bench, document, by)
        else:
            editing.edited(bench, bench.replace(document, following))

    when_saved(
        bench, document, partial(bench.jobs.run, "Opening another capture", work, show, owner=document)
    )


def save(bench: Workbench, document: Document, path: Path | None = None) -> None:
    """Save a project where it came from, or at a path that the user has agreed to."""

    def work(progress: Progress) -> None:
        if path is None:
            captures.save(document.project, progress)
        else:
            document.project.save(path, overwrite=True, progress=progress)
        document.autosave.write()

    def done(_: None) -> None:
        tell(f"Saved {document.project.path}")
        bench.changed.emit()

    editing.keep_click(bench, document)
    bench.jobs.run("Saving", work, done, owner=document, writes=True)


def autosave(bench: Workbench) -> None:
    """Keep a copy of all unsaved work."""
    for document in bench.documents:
        if document.autosave.is_behind:
            bench.jobs.run("Autosaving", partial(_autosave, document), owner=document, quiet=True)


def _autosave(document: Document, progress: Progress) -> None:
    """Raise an error only if it is not the one that the last try has already reported."""
    last, document.autosave_error = document.autosave_error, None
    try:
        document.autosave.write()
    except (LightFieldError, OSError) as error:
        document.autosave_error = type(error).__name__
        if document.autosave_error != last:
            raise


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
        document.offer = None
        editing.edited(bench, document)

    answer = document.autosave.restore if restore else document.autosave.decline
    bench.jobs.run("Restoring" if restore else "Discarding", lambda _: answer(), done, owner=document)
