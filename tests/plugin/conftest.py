"""A real napari window with the panel, driven by real mouse and key events."""

import gc
import os
import sys

import numpy as np
import pytest

import lfseg


class Window:
    SIZE = (1366, 700)  # a laptop's screen, less its title bar and task bar

    def __init__(self):
        import napari
        from qtpy.QtWidgets import QOpenGLWidget

        self.viewer = napari.Viewer()
        self.viewer.window.resize(*self.SIZE)
        self.add_panel()
        self.bench = self.panel.bench
        self.bench.eager = False  # most tests need neither the model nor depth
        self.main = self.dock.window()
        self.canvas = self.main.findChild(QOpenGLWidget)
        self.messages = []
        self.main.activateWindow()
        self.settle()

    def add_panel(self):
        self.dock, self.panel = self.viewer.window.add_plugin_dock_widget("napari-lfseg", "Workbench")

    @property
    def document(self):
        return self.bench.current

    @property
    def project(self):
        return self.document.project

    def part(self, kind):
        return self.panel.parts[kind]

    def settle(self):
        """Let the window run until all jobs have ended."""
        from qtpy.QtCore import QEventLoop, QTimer

        while True:
            loop = QEventLoop()  # unlike qWait, this also deletes the widgets that napari is done with
            QTimer.singleShot(11, loop.quit)
            loop.exec()
            if not self.bench.jobs.busy:
                return
            self.bench.jobs.wait()

    def open(self, field, segment=True):
        list(self.bench.open(lfseg.Project(field)))
        if segment:
            from lfseg.plugin import results

            results.segment(self.bench, self.document)
        self.settle()

    def press(self, button):
        """Click a button of the panel."""
        from qtpy.QtCore import Qt
        from qtpy.QtTest import QTest

        assert button.native.isVisible() and button.native.isEnabled()
        QTest.mouseClick(button.native, Qt.MouseButton.LeftButton)
        self.settle()

    def choose(self, button, text):
        """Pick the entry of a button's menu that starts with some text."""
        menu = button.native.menu()
        menu.aboutToShow.emit()
        next(entry for entry in menu.actions() if entry.text().startswith(text)).trigger()
        self.settle()

    def key(self, keys):
        from qtpy.QtGui import QKeySequence
        from qtpy.QtTest import QTest

        self.canvas.setFocus()
        QTest.keySequence(self.canvas, QKeySequence(keys))
        self.settle()

    def point(self, ray):
        """Where a ray of the slice that is shown lies on the canvas."""
        from qtpy.QtCore import QPoint

        camera = self.viewer.scene.camera
        world = np.array(self.document.layers["views"].data_to_world(ray))[list(self.viewer.dims.displayed)]
        y, x = (world - camera.center[1:]) * camera.zoom + np.array(self.viewer.canvas.size) / 2
        return QPoint(round(x), round(y))

    def hover(self, ray):
        from qtpy.QtTest import QTest

        QTest.mouseMove(self.main.windowHandle(), self.canvas.mapTo(self.main, self.point(ray)))
        self.settle()

    def drag(self, rays, modifier="No"):
        """Press at the first ray, move through the others, and release."""
        from qtpy.QtCore import QEvent, QPointF, Qt
        from qtpy.QtGui import QMouseEvent
        from qtpy.QtTest import QTest
        from qtpy.QtWidgets import QApplication

        left, keys = Qt.MouseButton.LeftButton, getattr(Qt.KeyboardModifier, f"{modifier}Modifier")
        points = [self.point(ray) for ray in rays]
        QTest.mousePress(self.canvas, left, keys, points[0])
        for point in map(QPointF, points[1:]):
            move = QMouseEvent(
                QEvent.Type.MouseMove,
                point,
                self.canvas.mapToGlobal(point),
                Qt.MouseButton.NoButton,
                left,
                keys,
            )
            QApplication.sendEvent(self.canvas, move)
            QTest.qWait(15)  # napari drops moves that come faster
        QTest.mouseRelease(self.canvas, left, keys, points[-1])
        self.settle()

    def click(self, ray, modifier="No"):
        self.drag([ray], modifier)


@pytest.fixture(scope="session")
def _shared_window(tmp_path_factory):
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        pytest.skip("there is no display; run under xvfb-run")
    pytest.importorskip("napari")
    from napari.settings import get_settings

    get_settings(tmp_path_factory.mktemp("napari") / "settings.yaml")
    window = Window()
    yield window
    gc.unfreeze()
    window.viewer.close()


@pytest.fixture
def window(_shared_window):
    """The window, with no layers. ``window.messages`` collects its notifications."""
    from napari.utils.notifications import notification_manager

    window = _shared_window
    window.messages.clear()
    gc.freeze()  # napari collects all garbage for each layer that is removed

    def collect(notification):
        window.messages.append(notification.message)

    notification_manager.notification_ready.connect(collect)
    yield window
    window.bench.on_click = window.bench.current_class = None
    window.bench.eager = False
    window.viewer.layers.clear()
    window.settle()
    window.panel.tabs.setCurrentIndex(0)
    notification_manager.notification_ready.disconnect(collect)
