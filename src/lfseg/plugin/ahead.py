"""Work that nobody waits for yet: loading the model, and getting the next capture ready."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

from lfseg.core.errors import Cancelled, ModelError
from lfseg.core.progress import Progress
from lfseg.labelling.clicks import model
from lfseg.project import Project
from lfseg.project.captures import is_stale, neighbour

_MOST_RAYS = 100_000_000  # beside a larger light field, no second one is held in memory
_NAP = 0.02  # seconds


def model_at_hand() -> str | None:
    """The model for clicks, if it needs no download. Any fault is left for the first click to name."""
    with suppress(ModelError):
        return name if model.local_folder(name := model.model_name()) else None
    return None


def head_start(project: Project) -> None:
    """Let the model study the centre view while napari starts or adds layers, which takes one core."""
    if name := model_at_hand():
        with suppress(ModelError):
            project.clicking.study(project.field.centre, name)


class Ahead:
    """Runs on a thread of its own, and pauses while the user's own jobs run."""

    def __init__(self, busy: Callable[[], bool]) -> None:
        self._busy = busy
        self._worker = ThreadPoolExecutor(1, "lfseg-ahead")
        #: The project whose successor is on its way.
        self._after: Project | None = None
        #: Once it is read: that project, its successor, and the errors of what was passed over.
        self._next: tuple[Project, Project, list[Exception]] | None = None
        self._worker.submit(import_module, "pandas")  # or napari would, for its first labels layer

    def load_model(self, name: str) -> None:
        """Load a model that is on this computer. Any fault is named once a click needs it."""
        self._worker.submit(model.load, name)

    def prepare_next(self, project: Project, model_name: str | None) -> None:
        """Open the capture that follows a project's, and do all that its first click needs."""
        if project is self._after or math.prod(project.field.shape) > _MOST_RAYS:
            return
        self._after, self._next = project, None

        def give_way(*_: object) -> None:
            while project is self._after and self._busy():
                time.sleep(_NAP)
            if project is not self._after:
                raise Cancelled

        def work() -> None:
            skipped: list[Exception] = []
            if following := neighbour(project, 1, give_way, skipped.append):
                give_way()
                self._next = project, following, skipped
                following.analysis.depth(give_way)
                following.segment(progress=give_way)
                give_way()  # but not inside the model, whose lock the user's click may need
                following.clicking.prepare(following.field.centre, model_name, None)

        self._worker.submit(work)

    def neighbour(
        self, project: Project, step: int, progress: Progress, skipped: Callable[[Exception], object]
    ) -> Project | None:
        """As `captures.neighbour`, but the one that was prepared, if that is still up to date."""
        before, following, errors = self._next or (None, None, [])
        self.forget()
        if following is None or step != 1 or before is not project or is_stale(following):
            return neighbour(project, step, progress, skipped)
        for error in errors:
            skipped(error)
        return following

    def forget(self, project: Project | None = None) -> None:
        """Stop preparing what follows a project, or any, and free it."""
        if project in (None, self._after):
            self._after = self._next = None

    def wait(self) -> None:
        """Block until all that was asked for is done."""
        self._worker.submit(lambda: None).result()
