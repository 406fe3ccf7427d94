"""What all calls of a project share: its work, its history, and what computes for it."""

from contextlib import AbstractContextManager

from lfseg.core.lazy import Array
from lfseg.lightfield import LightField, as_field
from lfseg.project.analysis import Analysis
from lfseg.project.camera import Camera
from lfseg.project.clicking import Clicking
from lfseg.project.editable_labels import EditableLabels
from lfseg.project.history import History
from lfseg.project.results import Results
from lfseg.project.work import Work


class Base:
    def __init__(self, field: LightField | Array | History) -> None:
        self.history = field if isinstance(field, History) else History(as_field(field))
        field = self.history.basis.field
        self.analysis = Analysis(self.history)
        self.clicking = Clicking(self.history, self.analysis)
        self.objects = EditableLabels(self.history, "objects")
        self.scribbles = EditableLabels(self.history, "scribbles")
        self._classes: tuple[str, ...] = ()
        self._fitted: tuple[LightField, Camera | None, LightField] = field, None, field

    @property
    def field(self) -> LightField:
        """The light field, with near and far as you chose them and with the camera that you described."""
        field, camera, last = self.analysis.field, self.work.camera, self._fitted
        if last[0] is not field or last[1] != camera:
            last = self._fitted = field, camera, camera.fitted(field) if camera else field
        return last[2]

    @property
    def work(self) -> Work:
        """All that you made or decided, as one value that each edit replaces whole."""
        return self.history.work

    @property
    def results(self) -> Results:
        """All that is computed, as one value that is replaced whole."""
        return self.analysis.results

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return self.history.can_undo

    @property
    def can_redo(self) -> bool:
        """Whether there is a step to make again."""
        return self.history.can_redo

    def undo(self) -> bool:
        """Take back the last edit, in all views. False if there is none."""
        return self.history.undo()

    def redo(self) -> bool:
        """Make again the edit that was last taken back. False if there is none."""
        return self.history.redo()

    def one_step(self) -> AbstractContextManager[None]:
        """Make one undo step of all edits in a ``with`` block."""
        return self.history.one_step()
