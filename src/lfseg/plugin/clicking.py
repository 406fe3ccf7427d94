"""The Click tool and Find objects: getting the model ready, and turning the mouse into prompts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from lfseg.core.errors import InputError, ModelError
from lfseg.core.progress import Progress
from lfseg.edits.prompts import Prompts, Ray
from lfseg.labelling.clicks import model
from lfseg.plugin import editing, results
from lfseg.plugin.ahead import model_at_hand
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench

PREPARING = "Getting ready for clicks"
_ADDING = "Adding layers"
_UNAIDED = "Click works from regions and scribbles"
_WITHOUT_EXTRA = f"{_UNAIDED}. With the extra 'model', one click gives a whole object: {model.INSTALL}"


def begin(bench: Workbench, document: Document) -> None:
    """Get ready for a click in the view that is shown. A model that was not to be had is tried again."""
    if bench.model is False and model.is_installed():
        bench.model = None
    _with_model(bench, document, partial(prepare, bench, document))


def load_model(bench: Workbench) -> None:
    """Settle which model clicks use, unless that needs a question, and start to load it."""
    if bench.model is None and not model.is_installed():
        bench.model = False
    elif bench.model is None and (name := model_at_hand()):
        bench.model = name
        bench.ahead.load_model(name)


def prepare(bench: Workbench, document: Document) -> None:
    """Compute depth and regions, and have the model look at the view that is shown."""
    work = partial(
        document.project.clicking.prepare, editing.shown_view(bench, document), bench.model or None
    )

    def add_layers(_: None) -> Iterator[None]:
        """While depth is found, since adding a layer takes napari longer than a click should."""
        for role in "objects", "guides":
            bench.layer(document, role)
            yield
        bench.set_visible(document, "preview", document.preview is not None)
        if bench.viewer.layers.selection.active is document.layers["views"]:
            bench.viewer.layers.selection.active = document.layers["objects"]
        bench.redraw(document)

    def show_results(_: None) -> None:
        """A click that waits needs none of that, and so goes first."""
        rest = partial(results.compute, bench, document, PREPARING, lambda _: None, lambda: None)
        bench.jobs.after(rest, document)

    bench.jobs.run(_ADDING, lambda _: None, add_layers, owner=document, quiet=True)
    bench.jobs.run(PREPARING, work, show_results, owner=document)


def click(bench: Workbench, document: Document, ray: Ray, mode: Literal["new", "add", "remove"]) -> None:
    """Start an object, or add to or take from the present one.

    A plain click keeps the last preview, unless it falls on that. On a kept object, it selects it.
    """
    project = document.project
    if mode == "new" and not (project.clicked and (preview := project.preview) is not None and preview[ray]):
        editing.keep_click(bench, document)
    under = int(project.objects[ray])
    if (
        mode == "new"
        and under
        and not project.clicked
        and _new_label(document, ray[:2]) not in document.listed
    ):
        editing.choose(bench, document, [under], armed=False)
        return
    clicked = project.clicked if mode != "new" else None
    inside, outside, box = clicked.prompts if clicked else Prompts()
    inside, outside = (tuple(each for each in rays if each != ray) for rays in (inside, outside))
    if mode != "remove":
        inside, label = (*inside, ray), _new_label(document, ray[:2]) if mode == "new" else document.label
    elif clicked or under:
        outside, label = (*outside, ray), under
    else:
        raise InputError("There is nothing here to take away. Click on an object first.")
    _outline(bench, document, Prompts(inside, outside, box), clicked.label if clicked else label)


def box(bench: Workbench, document: Document, rays: list[Ray]) -> None:
    """Start an object from the box that holds the rays of a drag."""
    rows, cols, ys, xs = zip(*rays, strict=True)
    if len({*rows}) > 1 or len({*cols}) > 1:
        raise InputError("A box is drawn in a view. Press Q to go back to one, or click in this slice.")
    prompts = Prompts(box=(rows[0], cols[0], min(ys), min(xs), max(ys) + 1, max(xs) + 1))
    editing.keep_click(bench, document)
    _outline(bench, document, prompts, _new_label(document, (rows[0], cols[0])))


def find(bench: Workbench, document: Document) -> None:
    """Add all the objects that the model finds."""
    found: list[int] = []

    def work(progress: Progress) -> None:
        found.extend(document.project.find_objects(progress=progress))

    def show() -> None:
        tell(f"New objects found: {len(found)}. They are model-labelled, so check them.")
        bench.hide_level(document)
        bench.bring_forward(document, "objects")
        editing.deselect(bench, document)

    def start() -> None:
        if bench.model:
            results.compute(bench, document, "Finding objects", work, show)

    if not model.is_installed():
        raise ModelError(f"Finding objects needs the extra 'model': {model.INSTALL}")
    bench.model = bench.model or None
    editing.when_kept(bench, document, partial(_with_model, bench, document, start))


def _new_label(document: Document, view: tuple[int, ...]) -> int:
    """That of the preview, or of the chosen object while it is empty, or else an unused one."""
    project, label = document.project, document.label
    if project.clicked:
        return project.clicked.label
    shown = any(label in project.objects[each] for each in (view, document.field.centre))
    return (
        label
        if label not in project.catalogue or (document.armed and not shown)
        else document.unused_number()
    )


def _outline(bench: Workbench, document: Document, prompts: Prompts, label: int) -> None:
    view = editing.shown_view(bench, document)

    def work(progress: Progress) -> None:
        inside, outside, box = prompts
        document.project.click(inside, label, outside, box, model=bench.model or False, progress=progress)
        editing.make_preview(document, view, None)  # in this job, so that the window is drawn only once

    def show(_: None) -> None:
        editing.choose(bench, document, [label])
        bench.set_visible(document, "preview", document.preview is not None)

    _with_model(
        bench,
        document,
        lambda: bench.jobs.run(editing.OUTLINING, work, show, owner=document, overtakes=False),
    )


def _with_model(bench: Workbench, document: Document, then: Callable[[], object]) -> None:
    """Do something once `Workbench.model` is settled. Nothing is downloaded unless the user agrees."""
    name = model.model_name()

    def size(progress: Progress) -> str | ModelError | None:
        try:
            return None if model.local_folder(name) else model.download_size(name)
        except ModelError as error:
            return error

    def settle(found: str | ModelError | None) -> None:
        if bench.model is None:
            bench.model = False
            if isinstance(found, ModelError):
                tell(f"{found} Meanwhile, {_UNAIDED}." if model.is_installed() else _WITHOUT_EXTRA)
            elif found is None or bench.confirm(
                f"Download the model {name} ({found})? Without it, {_UNAIDED}."
            ):
                bench.model = name
        then()

    if bench.model is None:
        bench.jobs.run(editing.OUTLINING, size, settle, owner=document, overtakes=False)
    else:
        then()
