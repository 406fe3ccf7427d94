"""The foot of every dock: the progress of the running job, and Cancel."""

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar

from lfseg.plugin.widgets.section import Section, button, row
from lfseg.plugin.workbench import Workbench

_TICK_MS = 100  # also how long a job runs before it is shown, so that quick ones do not flicker


class StatusWidget(Section):
    needs_field = False

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.bar = QProgressBar()
        self.bar.setStyleSheet("QProgressBar { text-align: center; }")
        self.cancel = button("Cancel", "Stop. Nothing that you had is lost.", self._cancel)
        self.line = row(self.cancel)
        self.line.native.layout().insertWidget(0, self.bar, 1)
        policy = self.line.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.line.native.setSizePolicy(policy)
        self.append(self.line)
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._tick)
        self.listen(bench.jobs.started, self._watch)
        self._tick()
        self._watch()

    def _watch(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_TICK_MS)

    def _cancel(self) -> None:
        self.bench.jobs.cancel()
        self._tick()

    def _tick(self) -> None:
        job = self.bench.jobs.shown
        self.line.native.setVisible(job is not None)
        if job is None:
            self._timer.stop()
            return
        self.bar.setValue(round(100 * job.fraction))
        seconds = self.bench.jobs.compiling  # the share that is done stands still meanwhile
        text = f"{job.title}… %p%" if seconds is None else f"Compiling, this once… {seconds:.0f} s"
        self.bar.setFormat(text)
