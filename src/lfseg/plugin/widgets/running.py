"""The one workbench of each viewer, and the timers that drive it."""

import inspect
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from lfseg import rehearsal
from lfseg.core.threads import thread_count
from lfseg.plugin import check_napari, files, outside_changes, timing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import controls
from lfseg.plugin.results import prepare
from lfseg.plugin.widgets.section import confirm
from lfseg.plugin.workbench import Workbench

_POLL_MS = 10
_WATCH_MS = 200
_AUTOSAVE_MS = 5000

_benches: WeakValueDictionary[int, "_Running"] = WeakValueDictionary()


def workbench_of(viewer: ViewerModel) -> Workbench:
    """A viewer's workbench, which is made on first use."""
    check_napari()
    viewer = inspect.unwrap(viewer)  # plugins are handed a proxy, whose layers are not the real ones
    return _benches.get(id(viewer)) or _benches.setdefault(id(viewer), _Running(viewer))


class _Running(Workbench):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.confirm = confirm
        self._polling = self._timer(_POLL_MS, self._poll)
        self._always = self._timer(_WATCH_MS, self._watch), self._timer(_AUTOSAVE_MS, self._autosave)
        self.jobs.started.connect(self._wake)
        self.opened.connect(self._welcome)
        if (application := QApplication.instance()) is not None:
            application.aboutToQuit.connect(self.close)
        controls.bind(self)
        rehearsal.start(thread_count())
        self.start()

    @staticmethod
    def _timer(interval: int, tick: Callable[[], None]) -> QTimer:
        timer = QTimer()
        timer.timeout.connect(tick)
        timer.start(interval)
        return timer

    def _welcome(self, document: Document) -> None:
        files.look_for_unsaved_work(self, document)
        quiet = document.project.scene is None
        self.jobs.run("Preparing", partial(prepare, document), owner=document, quiet=quiet)
        if self.eager and not document.adopted:
            files.get_ready(self, document)

    def _wake(self) -> None:
        if not self._polling.isActive():
            self._polling.start()

    def _poll(self) -> None:
        self.jobs.poll()
        if not self.jobs.busy:
            self._polling.stop()

    def _watch(self) -> None:
        outside_changes.catch_up(self)
        files.prepare_next(self)
        timing.watch(self)

    def _autosave(self) -> None:
        files.autosave(self)
