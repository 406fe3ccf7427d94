"""Save a project, by a button or by the usual key."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QWidget

from lfseg.core.staging import can_write
from lfseg.plugin import files
from lfseg.plugin.document import LINK, Document
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.widgets.section import ask_save, confirm
from lfseg.plugin.workbench import Workbench
from lfseg.project import is_project, is_sequence
from lfseg.project.captures import home_of

_PROJECTS = "lfseg project (*.lfseg)"


def save_project(bench: Workbench, document: Document, ask: bool = False) -> None:
    """Save a project where it came from or beside its light field. Where neither will do, ask for a place."""
    project, home = document.project, home_of(document.project)
    beside = home and (opened := project.field.source.path) and home.parent == Path(opened).parent
    if not ask and (project.path or (home and beside and not home.exists() and can_write(home))):
        files.save(bench, document)
    elif path := ask_save("Save the project", str(home or f"{file_stem(document)}.lfseg"), _PROJECTS):
        # A project is a folder, so the dialog walks into an old one when it should ask about replacing it.
        old = next((each for each in (path, *path.parents) if is_project(each) or is_sequence(each)), None)
        if old is None or confirm(f"Replace the project {old}?"):
            files.save(bench, document, old or path)


def file_stem(document: Document) -> str:
    return Path(document.name).name.replace(".", "_")


class SaveKey(QObject):
    """Takes Ctrl+S from napari's dialog for layers, unless a layer of the user's own is selected."""

    def __init__(self, bench: Workbench, dock: QWidget) -> None:
        super().__init__(dock)
        self._bench, self._dock = bench, dock
        self._soon = QTimer(self, singleShot=True)  # Qt may announce one key twice
        self._soon.timeout.connect(partial(perform, bench, save_project))
        dock.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._dock and event.type() == QEvent.Type.Show:
            self._dock.window().installEventFilter(self)
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        ours = self._bench.current and all(
            LINK in each.metadata for each in self._bench.viewer.layers.selection
        )
        if not ours or not event.matches(QKeySequence.StandardKey.Save):
            return False
        event.accept()
        self._soon.start(0)
        return True
