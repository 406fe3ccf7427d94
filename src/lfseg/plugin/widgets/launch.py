"""Ways in: a window with the panel, and the entries of the File menu."""

import napari
from qtpy.QtCore import QSize
from qtpy.QtGui import QGuiApplication

from lfseg.plugin import NAME, clicking, files
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets import saving, source
from lfseg.plugin.widgets.docks import Dock
from lfseg.plugin.widgets.running import workbench_of
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project

PANEL = "Workbench"
_ROOMY = QSize(1366, 820)  # napari's own first size leaves little canvas beside the panel
_FRAME = QSize(0, 32)


def ensure_panel(viewer: napari.Viewer) -> Workbench:
    """Open the panel, unless it is open, or a part of it."""
    if not any(isinstance(each, Dock) for each in viewer.window.dock_widgets.values()):
        viewer.window.add_plugin_dock_widget(NAME, PANEL)
    return workbench_of(viewer)


def show(project: Project | None) -> None:
    """Run napari with the panel, on a project or else on the sample, until its window is closed."""
    viewer = napari.Viewer(title="lfseg")
    bench = ensure_panel(viewer)
    clicking.load_model(bench)
    _, _, width, height = viewer.window.geometry()
    if width < _ROOMY.width() and (screen := QGuiApplication.primaryScreen()):
        size = _ROOMY.expandedTo(QSize(width, height)).boundedTo(screen.availableSize() - _FRAME)
        viewer.window.resize(size.width(), size.height())
    if project is None:
        files.open_sample(bench)
    else:
        bench.jobs.run("Opening", lambda _: project, bench.open)
    napari.run()


def open_folder(viewer: napari.Viewer) -> None:
    source.open_folder(ensure_panel(viewer))


def save_project(viewer: napari.Viewer) -> None:
    bench = ensure_panel(viewer)
    if bench.current is None:
        tell("There is no light field to save.")
    perform(bench, saving.save_project)
