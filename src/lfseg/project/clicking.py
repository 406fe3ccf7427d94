"""The part of a project that turns clicks into an object."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import count, filterfalse, islice

import numpy as np

from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress, span
from lfseg.edits.catalogue import including
from lfseg.edits.changes import with_model
from lfseg.edits.clicked import ADDED, REMOVED, Clicked
from lfseg.edits.edits import Edits
from lfseg.edits.prompts import Prompts
from lfseg.edits.store import Labels
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.clicks.asking import asked_again, views_to_ask
from lfseg.labelling.clicks.carrying import carry_clicks
from lfseg.labelling.clicks.clicker import Clicker
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.finding import found_in_centre
from lfseg.lightfield import View
from lfseg.project.analysis import Analysis
from lfseg.project.history import History
from lfseg.scene import Scene


class Clicking:
    """Keeps the encoded views until they change places, and all else for as long as the regions last."""

    def __init__(self, history: History, analysis: Analysis) -> None:
        self._history, self._analysis = history, analysis
        self._encoded = analysis.field, Encodings(analysis.field)
        self._clicker: Clicker | None = None
        self._shown: tuple[tuple[Scene, Clicked, Labels], Array, Array] | None = None
        self._asked: tuple[Scene, Clicked, Array] | None = None
        self._lock = threading.RLock()

    @property
    def _encodings(self) -> Encodings:
        if self._encoded[0] is not (field := self._analysis.field):
            self._encoded = field, Encodings(field)
        return self._encoded[1]

    def clicker(self, model: str | None, view: View, progress: Progress) -> Clicker:
        """For the present regions, which it computes if they are missing while the model studies `view`."""
        if model is not None:
            self._encodings.begin(model, view, span(progress, 0, 0.5))  # first, since it may be refused
        hierarchy = self._analysis.segment({}, span(progress, 0.5, 1))
        last = self._clicker
        if last is None or last.hierarchy is not hierarchy or last.model != model:
            last = self._clicker = Clicker(self._analysis.depth().scene, hierarchy, self._encodings, model)
        return last

    def study(self, view: View, model: str) -> None:
        """Load a model, and let it study a view in the background."""
        self._encodings.begin(model, view, None)

    def prepare(self, view: View, model: str | None, progress: Progress) -> None:
        """Do all that a click in a view needs, and that does not depend on where it falls."""
        with self._lock:
            self.clicker(model, view, span(progress, 0, 0.5)).outliner(view, None, span(progress, 0.5, 1))

    def click(self, prompts: Prompts, label: int, model: str | None, progress: Progress) -> Array:
        """Make prompts the present ones, and give their preview."""
        field = self._analysis.field
        with self._lock:
            clicker, edits = self.clicker(model, prompts.view, span(progress, 0, 0.5)), self._history.edits
            held = edits.objects[prompts.view] == label
            clicked = clicker.click(prompts, label, held, edits.clicked, span(progress, 0.5, 1))
        self._history.apply(
            lambda edits: with_model(edits, model)._replace(clicked=clicked, pick=None), made_on=field
        )
        return self._carried(clicker.scene, clicked, edits.objects)[1]

    def find(self, model: str, progress: Progress) -> list[int]:
        """Add the objects that are found, where there is none yet, and give their numbers."""
        field = self._analysis.field
        with self._lock:
            clicker = self.clicker(model, field.centre, span(progress, 0, 0.3))
            scene, centre = clicker.scene, clicker.scene.field.centre
            found = found_in_centre(scene, clicker.hierarchy, self._encodings, model, span(progress, 0.3, 1))
        with self._history.lock:
            self._history.check_order(field)
            edits, areas = self._history.edits, np.bincount(found.ravel())
            free = np.bincount(found[edits.objects[centre] == 0], minlength=len(areas))
            new = 1 + np.flatnonzero(2 * free[1:] > areas[1:])
            numbers = np.zeros(len(areas), np.int32)
            numbers[new] = list(islice(filterfalse(edits.numbers.__contains__, count(1)), len(new)))
            if len(new):
                labels = carry_labels(scene, numbers.take(found), centre)
                objects = edits.objects.combined(labels, lambda old, patch: np.where(old, old, patch))
                catalogue = including(edits.catalogue, numbers[new].tolist())
                self._history.apply(
                    lambda edits: with_model(edits, model)._replace(objects=objects, catalogue=catalogue)
                )
        return numbers[new].tolist()

    def step(self, by: int) -> bool:
        """Go to a larger or a smaller reading of the clicks. False if there is none."""
        with self._history.lock:
            before = self._history.edits
            self._history.apply(
                lambda edits: edits._replace(clicked=edits.clicked and edits.clicked.stepped(by))
            )
            return self._history.edits is not before

    @property
    def preview(self) -> Array | None:
        """The clicked object in all views, if there is one and there is depth."""
        edits, depth = self._history.edits, self._analysis.results.depth
        return (
            self._carried(depth.scene, edits.clicked, edits.objects)[1] if edits.clicked and depth else None
        )

    def ask_again(self, progress: Progress = None) -> None:
        """On a wide rig, have the model look at the clicked object in the outer views, before it is kept."""
        clicked, clicker = self._history.edits.clicked, self._clicker
        if not (clicked and clicker and clicker.model) or (self._asked and self._asked[1] is clicked):
            return
        scene, view = self._analysis.depth().scene, clicked.prompts.view
        if views := views_to_ask(scene, view):
            revise = partial(asked_again, scene, view, self._encodings, clicker.model, progress)
            changes = carry_clicks(scene, clicked, revise)
            view_of(changes, *views[0])  # which does the work
            self._asked, self._shown = (scene, clicked, changes), None

    def keeping(self, clicked: Clicked, progress: Progress) -> Callable[[Edits], Edits]:
        """The change that keeps a clicked object. It takes rays from another only if clicked on that one."""
        scene, label, objects = (
            self._analysis.depth(progress).scene,
            clicked.label,
            self._history.edits.objects,
        )
        changes = self._carried(scene, clicked, objects)[0]
        open_to_it = [0, *(int(objects[ray]) for ray in clicked.prompts.inside)]

        def rule(old: np.ndarray, change: np.ndarray) -> np.ndarray:
            old = np.where((change == REMOVED) & (old == label), 0, old)
            return np.where((change == ADDED) & np.isin(old, open_to_it), label, old)

        return lambda edits: edits._replace(
            objects=edits.objects.combined(changes, rule),
            catalogue=including(edits.catalogue, [label]),
            clicked=None if edits.clicked is clicked else edits.clicked,
        )

    def _carried(self, scene: Scene, clicked: Clicked, objects: Labels) -> tuple[Array, Array]:
        """What the clicks change, and the object that they leave."""
        last, sources = self._shown, (scene, clicked, objects)
        if last is None or any(a is not b for a, b in zip(last[0], sources, strict=True)):
            asked, label = self._asked, np.int32(clicked.label)
            is_asked = asked is not None and asked[0] is scene and asked[1] is clicked
            changes = asked[2] if asked and is_asked else carry_clicks(scene, clicked)

            def make(row: int, col: int) -> np.ndarray:
                change = view_of(changes, row, col)
                return label * ((change == ADDED) | ((objects[row, col] == label) & (change != REMOVED)))

            last = self._shown = sources, changes, PerView(objects.shape, np.int32, make)
        return last[1:]
