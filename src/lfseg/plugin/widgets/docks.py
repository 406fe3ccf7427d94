"""The entries of the Plugins menu: the panel, and each of its parts alone."""

from pathlib import Path
from typing import ClassVar

from magicgui.widgets import Container
from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import (
    QFrame,
    QLineEdit,
    QOpenGLWidget,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from lfseg.plugin import editing, files
from lfseg.plugin.interaction import tools
from lfseg.plugin.widgets.importing import ImportWidget
from lfseg.plugin.widgets.running import workbench_of
from lfseg.plugin.widgets.saving import SaveKey
from lfseg.plugin.widgets.section import SPACING, Section
from lfseg.plugin.widgets.source import SourceWidget
from lfseg.plugin.widgets.status import StatusWidget
from lfseg.plugin.widgets.tabs.captures import CapturesWidget
from lfseg.plugin.widgets.tabs.classes import ClassesWidget
from lfseg.plugin.widgets.tabs.depth import DepthWidget
from lfseg.plugin.widgets.tabs.effects import EffectsWidget
from lfseg.plugin.widgets.tabs.explore import ExploreWidget
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget, SegmentationWidget
from lfseg.plugin.widgets.tabs.space import SpaceWidget
from lfseg.plugin.widgets.tabs.time import TimeWidget
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget
from lfseg.plugin.workbench import Workbench

_WIDTH = 360


class Dock(Container):
    """Some sections, above the progress bar."""

    sections: ClassVar[tuple[type[Section], ...]] = ()

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        self.bench = workbench_of(napari_viewer)
        self.parts: dict[type[Section], Section] = {}
        self.margins = (SPACING, SPACING, SPACING, 0)
        self.native.layout().setSpacing(SPACING)
        self.native.setMinimumWidth(_WIDTH)
        self.extend(map(self._make, self.sections))
        self._add_more()
        self.native.layout().addWidget(self._make(StatusWidget).native)
        self.native.setAcceptDrops(True)
        self.parts[StatusWidget].listen(self.bench.viewer.layers.events.removing, self._make_canvas_current)
        self.parts[StatusWidget].listen(self.bench.viewer.events.mouse_over_canvas, self._hand_keys_back)
        self.native.installEventFilter(_Drops(self.bench, self.native))
        SaveKey(self.bench, self.native)

    def _add_more(self) -> None:
        """Add what lies between the sections and the progress bar."""

    def _make_canvas_current(self) -> None:
        """napari frees a layer's buffers in the current GL context. If that is Qt's, a later draw crashes."""
        if (canvas := self._canvas()) is not None:
            canvas.makeCurrent()

    def _hand_keys_back(self) -> None:
        """Over the canvas, keys are the viewer's, not those of the box last used. Typed text may go on."""
        holder, canvas = self.native.window().focusWidget(), self._canvas()
        ours = holder is not None and self.native.isAncestorOf(holder) and not isinstance(holder, QLineEdit)
        if ours and canvas is not None and self.bench.viewer.mouse_over_canvas:
            canvas.setFocus()

    def _canvas(self) -> QOpenGLWidget | None:
        return self.native.window().findChild(QOpenGLWidget)

    def _make(self, kind: type[Section]) -> Section:
        section = self.parts[kind] = kind(self.bench)
        section.follow()
        return section


class Panel(Dock):
    """Everything, in the height of a laptop's screen."""

    sections = (SourceWidget, ExploreWidget)

    def _add_more(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.addTab(
            self._page(
                ToolsWidget,
                SegmentationWidget,
                LevelWidget,
                ClassesWidget,
                ObjectsWidget,
                TimeWidget,
                CapturesWidget,
            ),
            "Objects",
        )
        self.tabs.addTab(self._page(DepthWidget), "Depth")
        self.tabs.addTab(self._page(EffectsWidget), "Effects")
        self.tabs.addTab(self._page(SpaceWidget), "3D")
        # The dock would otherwise open as wide as the widest row would like, at the cost of the canvas.
        self.tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.tabs.currentChanged.connect(self._switched)
        self.native.layout().addWidget(self.tabs, 1)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        for signal in self.bench.changed, self.bench.viewer.layers.selection.events.active:
            self.parts[LevelWidget].listen(signal, self._offer_regions)
        self._offer_regions()

    def _offer_regions(self) -> None:
        """The controls of the regions show only while those are in use."""
        document = self.bench.current
        picking = tools.tool_in_use(self.bench) is tools.Tool.PICK
        for kind in SegmentationWidget, LevelWidget:
            self.parts[kind].native.setVisible(picking or (document is not None and document.shows_level))

    def _switched(self, tab: int) -> None:
        """Other tabs work on kept objects. Back on the first, show those that depth or an effect hid."""
        document = self.bench.current
        if tab and document:
            editing.keep_click(self.bench, document)
        if tab == 0 and document and "objects" in document.layers and not document.layers["objects"].visible:
            tools.use(self.bench, document, tools.Tool.CLICK if document.clicks else tools.Tool.PICK)

    def _page(self, *kinds: type[Section]) -> QWidget:
        page, scroller = QWidget(), QScrollArea()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(*[SPACING] * 4)
        layout.setSpacing(SPACING)
        for kind in kinds:
            layout.addWidget(self._make(kind).native, int(kind is ObjectsWidget))
        layout.addStretch(0)
        scroller.setWidget(page)
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        return scroller


class ImportDock(Dock):
    sections = (ImportWidget,)


class ExploreDock(Dock):
    sections = (SourceWidget, ExploreWidget)


class DepthDock(Dock):
    sections = (SourceWidget, DepthWidget, SpaceWidget)


class SegmentationDock(Dock):
    sections = (SourceWidget, SegmentationWidget)


class LevelDock(Dock):
    sections = (SourceWidget, LevelWidget)


class ObjectsDock(Dock):
    sections = (SourceWidget, ToolsWidget, ClassesWidget, ObjectsWidget, TimeWidget, CapturesWidget)


class EffectsDock(Dock):
    sections = (SourceWidget, EffectsWidget)


class _Drops(QObject):
    """Opens what is dropped on a dock as a light field, with no question of which reader to use."""

    def __init__(self, bench: Workbench, parent: QWidget) -> None:
        super().__init__(parent)
        self._bench = bench

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):  # of which the events of a drag are kinds
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setAccepted(bool(paths))
        for path in paths if event.type() == QEvent.Type.Drop else ():
            files.open_path(self._bench, path)
        return True
