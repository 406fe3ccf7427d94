"""The Click tool and Find objects: getting the model ready, and turning the mouse into prompts."""

from collections.abc import Callable
from typing import Literal

from lfseg.core.errors import InputError, ModelError
from lfseg.core.progress import Progress
from lfseg.edits.prompts import Prompts, Ray
from lfseg.labelling.clicks import model
from lfseg.plugin import editing, results
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench

_UNAIDED = "Click works from regions and scribbles"
_WITHOUT_EXTRA = f"{_UNAIDED}. With the extra 'model', one click gives a whole object: {model.INSTALL}"


def begin(bench: Workbench, document: Document) -> None:
    """Get ready for a click in the view that is shown. A model that was not to be had is tried again."""
    if bench.model is False and model.is_installed():
        bench.model = None
    view = bench.view

    def ready() -> None:
        if document.clicks:
            bench.hide_level(document)

    def prepare() -> None:
        def work(progress: Progress) -> None:
            document.project.clicking.prepare(view, bench.model or None, progress)

        results.compute(bench, document, "Getting ready for clicks", work, ready)

    _with_model(bench, document, prepare)


def click(bench: Workbench, document: Document, ray: Ray, mode: Literal["new", "add", "remove"]) -> None:
    """Start an object, or add to or take from the present one. A plain click on a kept one selects it."""
    project = document.project
    under = int(project.objects[ray])
    if mode == "new" and under and not (document.armed and _is_blank(document, document.label, ray)):
        if project.clicked:
            project.commit()
        editing.choose(bench, document, [under], armed=False)
        return
    clicked = project.clicked if mode != "new" else None
    inside, outside, box = clicked.prompts if clicked else Prompts()
    inside, outside = (tuple(each for each in rays if each != ray) for rays in (inside, outside))
    if mode != "remove":
        inside, label = (*inside, ray), _new_label(document) if mode == "new" else document.label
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
    _outline(bench, document, prompts, _new_label(document))


def find(bench: Workbench, document: Document) -> None:
    """Add all the objects that the model finds."""
    found: list[int] = []

    def work(progress: Progress) -> None:
        found.extend(document.project.find_objects(progress=progress))

    def show() -> None:
        tell(f"New objects found: {len(found)}. They are model-labelled, so check them.")
        bench.hide_level(document)
        bench.bring_forward(document, "objects")
        editing.edited(bench, document)

    def start() -> None:
        if bench.model:
            results.compute(bench, document, "Finding objects", work, show)

    if not model.is_installed():
        raise ModelError(f"Finding objects needs the extra 'model': {model.INSTALL}")
    bench.model = bench.model or None
    _with_model(bench, document, start)


def _is_blank(document: Document, label: int, ray: Ray) -> bool:
    return label not in document.project.objects[ray[:2]]


def _new_label(document: Document) -> int:
    """The object that the user has chosen, or else one that has nothing yet."""
    taken = document.label in document.project.catalogue and not document.armed
    return document.unused_number() if taken else document.label


def _outline(bench: Workbench, document: Document, prompts: Prompts, label: int) -> None:
    def work(progress: Progress) -> None:
        inside, outside, box = prompts
        document.project.click(inside, label, outside, box, model=bench.model or False, progress=progress)

    def show(_: None) -> None:
        editing.choose(bench, document, [label])

    _with_model(
        bench, document, lambda: bench.jobs.run("Outlining", work, show, owner=document, overtakes=False)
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
        bench.jobs.run("Looking for the model", size, settle, owner=document, overtakes=False)
    else:
        then()
