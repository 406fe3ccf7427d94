"""What a click, a key or a button asks of a project, and showing what came of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.edits.picking import Mode
from lfseg.labelling.tidying import Tidying
from lfseg.lightfield import View
from lfseg.plugin.canvas.arrays import Change
from lfseg.plugin.canvas.layers import EDITABLE
from lfseg.plugin.canvas.orientation import Ray
from lfseg.plugin.changes import same
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench

#: The title of the jobs that turn clicks into a preview.
OUTLINING = "Outlining"


def choose(bench: Workbench, document: Document, numbers: list[int], armed: bool | None = None) -> None:
    """Select some objects. The first becomes the one that picks and strokes go to."""
    document.chosen, document.label = numbers, numbers[0]
    document.armed = document.armed if armed is None else armed
    bench.redraw(document)
    for role in EDITABLE & document.layers.keys():
        document.layers[role].selected_label = document.label
    edited(bench, document)


def deselect(bench: Workbench, document: Document) -> None:
    """Select nothing, so that the next click makes a new object."""
    choose(bench, document, [document.unused_number()], armed=False)


def escape(bench: Workbench, document: Document) -> None:
    """Drop the preview, or else the selection."""
    (clear_scribbles if document.pending else deselect)(bench, document)


@contextmanager
def making(bench: Workbench, document: Document) -> Iterator[None]:
    """Make one undo step of a block, in which objects that are new take the current class."""
    project = document.project
    with project.one_step():
        yield
        if bench.current_class:
            new = project.catalogue.keys() - document.known - {document.background}
            project.classify(new, bench.current_class)


def keep_click(bench: Workbench, document: Document) -> None:
    """Keep the clicked object, if there is one."""
    if document.project.clicked:
        with making(bench, document):
            document.project.commit(ask_again=False)  # which takes seconds, and so is left to Keep
        document.armed = False
        edited(bench, document)


def when_kept(bench: Workbench, document: Document, then: Callable[[], object]) -> None:
    """Do something that a preview must be part of, once what the user has clicked or scribbled is kept."""

    def keep() -> None:
        if document.project.clicked and document.project.scene is not None:
            keep_click(bench, document)
        if document.pending:
            commit(bench, document, then)
        else:
            then()

    if document.pending or bench.jobs.has(OUTLINING, document):
        bench.jobs.after(keep, document)
    else:
        then()


def once_kept(action: Callable[[Workbench, Document], object]) -> Callable[[Workbench, Document], None]:
    """An action that waits as in `when_kept`."""
    return lambda bench, document: when_kept(bench, document, partial(action, bench, document))


def new_object(bench: Workbench, document: Document) -> None:
    """Start another object. One that was clicked is kept, since the next click would replace it."""
    keep_click(bench, document)
    number = document.unused_number()
    with making(bench, document):
        document.project.describe(number)
    choose(bench, document, [number], armed=True)


def click(bench: Workbench, document: Document, ray: Ray) -> None:
    """Select the object at a ray, or else give the region there to the user's chosen object or a new one."""
    project = document.project
    number = int(project.objects[ray])
    # An object that has nothing yet may begin on another.
    wanted = document.armed and (number == document.label or document.label not in project.objects[ray[:2]])
    if number and not wanted:
        choose(bench, document, [number])
        return
    if not document.armed and document.label in project.catalogue and project.hierarchy is not None:
        document.label = document.unused_number()
    pick(bench, document, [ray], "add")


def pick(bench: Workbench, document: Document, rays: list[Ray], mode: Mode, extend: bool = False) -> None:
    """Add the regions at some rays to the current object, or take them from it."""
    project = document.project
    if project.hierarchy is None:
        if not extend:
            tell("Press Segment to get regions to pick.")
        return
    if extend:
        project.extend_pick(rays)
        bench.redraw(document)
        return
    if mode == "remove":  # from whichever object lies there
        document.label = int(project.objects[rays[0]]) or document.label
    with making(bench, document):
        project.pick(rays, regions=document.regions, label=document.label, mode=mode)
    if not bench.layer(document, "objects").visible:
        bench.show_level(document)
    choose(bench, document, [document.label])


def step(bench: Workbench, document: Document, grow: bool) -> None:
    """Grow the last pick or the clicked object, or shrink it."""
    if not (document.project.grow() if grow else document.project.shrink()):
        if document.project.clicked:
            tell(f"The clicks can mean nothing {'larger. Shift' if grow else 'smaller. Ctrl'}+click instead.")
        else:
            tell(f"There is no pick that can {'grow' if grow else 'shrink'}. Click a region first.")
    edited(bench, document)


def undo(bench: Workbench, document: Document) -> None:
    _cross(bench, document, document.project.undo)


def redo(bench: Workbench, document: Document) -> None:
    _cross(bench, document, document.project.redo)


def _cross(bench: Workbench, document: Document, step: Callable[[], object]) -> None:
    swapped = document.project.work.swapped
    step()
    if document.project.work.swapped != swapped:
        bench.jobs.abandon(document)  # they work on the views as they were
    edited(bench, document)


def merge(bench: Workbench, document: Document) -> None:
    """Make one of the selected objects, under the lowest of their numbers."""
    numbers = sorted(document.listed)
    if len(numbers) < 2:
        raise InputError("Select two or more objects in the list to merge them, with Ctrl or Shift.")
    document.project.merge(numbers, into=numbers[0])
    choose(bench, document, numbers[:1])


def delete(bench: Workbench, document: Document) -> None:
    """Delete the selected objects, with their clicks and scribbles."""
    document.project.delete(*document.selected)
    choose(bench, document, [document.label], armed=False)


def tidy(bench: Workbench, document: Document, how: Tidying) -> None:
    """Tidy the selected objects in all views."""

    def show(changed: bool) -> None:
        if not changed:
            tell("There was nothing of that kind to tidy.")
        edited(bench, document)

    work = partial(document.project.tidy, document.listed, how, None)
    bench.jobs.run("Tidying", work, show, owner=document, overtakes=False)


def take_labels(
    bench: Workbench,
    document: Document,
    labels: Callable[[], Any],
    view: Any = None,
    classes: Callable[[], dict[int, str]] = dict,
) -> None:
    """Take in ``labels()``, for one view or for all, as objects with their ``classes()``."""
    project = document.project

    def work(progress: Progress) -> None:
        found, class_of = labels(), classes()
        with project.one_step():
            project.import_labels(found, view=view, carry=document.carry, progress=progress)
            for number in class_of.keys() & project.catalogue.keys():
                project.classify(number, class_of[number])

    def show(_: None) -> None:
        bench.bring_forward(document, "objects")
        edited(bench, document)

    bench.jobs.run("Taking in labels", work, show, owner=document, overtakes=False)


def edited(bench: Workbench, document: Document) -> None:
    """Show the project as it now is, and have the preview follow the clicks and scribbles."""
    project = document.project
    if project.catalogue or document.pending:
        bench.layer(document, "objects")
    if not document.pending:
        document.preview, document.previewed = None, (None, None)
        if "preview" in document.layers:
            bench.set_visible(document, "preview", False)
    elif project.preview is None or not same(
        document.previewed, (project.preview, project.objects.snapshot())
    ):
        if not project.scribbles.is_empty:
            bench.layer(document, "scribbles")
        update_preview(bench, document)
    bench.refresh(document)


def update_preview(bench: Workbench, document: Document) -> None:
    """Segment from the clicks or scribbles, and show the result as a preview."""

    def show(_: None) -> None:
        if document.pending and document.preview is not None:
            bench.refresh(document)
            bench.set_visible(document, "preview", True)

    _solve(bench, document, "Making the preview", show)


def commit(bench: Workbench, document: Document, then: Callable[[], object] = lambda: None) -> None:
    """Make objects of the preview, all but its background."""
    project = document.project
    if not document.pending and not bench.jobs.busy:
        raise InputError("There are no scribbles or clicks to keep. Choose Click or Scribble first.")

    def keep(_: None) -> None:
        if project.clicked:
            keep_click(bench, document)
        elif document.pending:
            _end_scribbles(bench, document, partial(project.commit, document.scribbled))
        then()

    if project.clicked:
        bench.jobs.run("Asking the model in outer views", project.clicking.ask_again, owner=document)
    _solve(bench, document, "Keeping the preview", keep)


def clear_scribbles(bench: Workbench, document: Document) -> None:
    _end_scribbles(bench, document, document.project.clear_scribbles)


def _end_scribbles(bench: Workbench, document: Document, end: Callable[[], object]) -> None:
    """The background is no object, so its entry goes with the scribbles, in the same step of undo."""
    project, background = document.project, document.background
    unused = [background] if background and background not in project.objects.counts() else []
    with making(bench, document):
        end()
        project.delete(*unused)
    choose(bench, document, [document.unused_number() if document.label in unused else document.label])


def _solve(bench: Workbench, document: Document, title: str, done: Callable[[None], None]) -> None:
    bench.jobs.run(title, partial(make_preview, document, shown_view(bench, document)), done, owner=document)


def shown_view(bench: Workbench, document: Document) -> View:
    """The view of a light field that is shown, or will be."""
    return bench.view if document is bench.current else document.field.centre


def make_preview(document: Document, view: View, progress: Progress) -> None:
    """The worker's part of a preview."""
    project = document.project
    preview = project.update_preview(use_depth=document.use_depth, progress=progress)
    objects, numbers = project.objects.snapshot(), document.scribbled
    if preview is None or preview is not project.preview:  # the user has drawn on, so another job follows
        return
    change = Change(project.proposed(numbers), objects, document.cleared)
    change[view]  # made here, so that the main thread finds it ready
    document.preview, document.previewed = change, (preview, objects)
