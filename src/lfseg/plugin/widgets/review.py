"""The review: a contact sheet of the selected object below the canvas, and the way from doubt to doubt."""

from functools import partial

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.lightfield import View
from lfseg.plugin import editing
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.changes import same
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.section import Section, note, row
from lfseg.plugin.widgets.strips import to_qimage
from lfseg.plugin.workbench import Workbench
from lfseg.review.doubts import Doubt, doubts_in
from lfseg.review.sheet import Tile, tiles_of

TITLE = "Review"
_SIDE = 200  # pixels of a close-up, which leaves a laptop's screen room for the canvas
_ROOM = 24  # for a scroll bar
_IN_SIGHT = 0.7  # the middle share of the canvas, in which a place has its surroundings in sight


def next_doubt(bench: Workbench, document: Document) -> None:
    """Open the sheet, and go to the worst doubt that the user has not been to."""
    if document.project.objects.is_empty:
        raise InputError("There are no objects to review yet. Make one, and press Keep.")
    window = bench.viewer.window
    if TITLE not in window.dock_widgets:
        main = window.add_dock_widget(ReviewWidget(bench), name=TITLE, area="bottom").window()
        # Below the side panels too, it would push the window past the bottom of a laptop's screen.
        main.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        main.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
    sheet = window.dock_widgets[TITLE]
    sheet.native.parentWidget().show()
    sheet.advance(document)


class ReviewWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.next = self.command("Next doubt", "Go to the next place that may be wrong (R)", next_doubt)
        self.status = note()
        self.append(line := row(self.next, self.status))
        line.native.layout().setStretch(1, 1)
        self.list = QListWidget()
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setWrapping(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setToolTip(
            "The selected object in the centre, doubtful and outer views. Click to go there."
        )
        self.list.itemClicked.connect(lambda item: self._go_to(*self.tiles[self.list.row(item)][::2]))
        self.native.layout().addWidget(self.list)
        self.tiles: list[Tile] = []
        self._doubts: list[Doubt] = []
        self._visited: set[tuple[int, View]] = set()
        # What the doubts and the tiles were made from.
        self._reviewed: tuple[object, ...] = ()
        self._shown: tuple[object, ...] = ()
        self._document: Document | None = None

    def advance(self, document: Document) -> None:
        """Go to the next doubt, after finding them anew if the objects have changed."""
        self.refresh()
        objects = document.project.objects.snapshot()

        def work(progress: Progress) -> list[Doubt]:
            is_current = same(self._reviewed, (objects, document.project.scene))
            return self._doubts if is_current else document.project.review(progress)

        self.bench.jobs.run("Reviewing", work, partial(self._step, document, objects), owner=document)

    def refresh(self) -> None:
        document = self.bench.current
        if document is not self._document:
            self._document, self._doubts, self._reviewed, self._visited = document, [], (), set()
            self.status.value = ""
            self._show([])
        if document is None or not self.native.isVisible():
            return
        objects, scene, label = document.project.objects.snapshot(), document.project.scene, document.label
        if scene is None or same(self._shown, shown := (objects, scene, label, self._doubts)):
            return
        self._shown, views = shown, [doubt.view for doubt in self._doubts if doubt.label == label]
        known = self._doubts if same(self._reviewed, (objects, scene)) else None

        def work(progress: Progress) -> list[Tile]:
            """A doubt that the user has mended leaves the sheet at once."""
            doubts = known or [doubt for doubt in doubts_in(scene, objects, views, progress) if doubt.matters]
            return tiles_of(scene.field, objects, label, doubts, _SIDE)

        self.bench.jobs.run("Drawing the sheet", work, self._show, owner=self, quiet=True)

    def _step(self, document: Document, objects: object, doubts: list[Doubt]) -> None:
        if document is not self.bench.current:
            return
        self._doubts, self._reviewed = doubts, (objects, document.project.scene)
        left = [doubt for doubt in doubts if (doubt.label, doubt.view) not in self._visited]
        if not left:
            self._visited.clear()
            self.status.value = (
                "That was the last doubt. R starts again." if doubts else "Nothing is in doubt."
            )
            tell(self.status.value)
            self.refresh()
            return
        view, label, reason, _, place = left[0]
        self._visited.add((label, view))
        name = document.project.catalogue[label].name
        self.status.value = f"{name}, in view {view[0]}, {view[1]}: {reason}. Doubts left: {len(left) - 1}."
        editing.choose(self.bench, document, [label], armed=True)
        self._go_to(view, place)

    def _show(self, tiles: list[Tile]) -> None:
        self.tiles = tiles
        self.list.clear()
        for tile in tiles:
            picture = QPixmap.fromImage(to_qimage(tile.picture))
            self.list.setIconSize(QSize(picture.width(), picture.height()))
            self.list.setFixedHeight(picture.height() + _ROOM)
            QListWidgetItem(self.list).setIcon(QIcon(picture))
        if tiles:
            self._scroll_to(self.bench.view)

    def _scroll_to(self, view: View) -> None:
        for at, tile in enumerate(self.tiles):
            if tile.view == view:
                self.list.scrollToItem(self.list.item(at))

    def _go_to(self, view: View, place: tuple[int, int]) -> None:
        """Show a view, and bring a place into sight if the user has zoomed in elsewhere."""
        if (document := self.bench.current) is None:
            return
        turntable, views, ray = self.bench.turntable, document.layers["views"], (*view, *place)
        if turntable.orientation is not Orientation.VIEW:
            turntable.turn(Orientation.VIEW, views)
        turntable.go_to(views, ray)
        self._scroll_to(view)
        viewer, wanted = self.bench.viewer, views.data_to_world(ray)[-2:]
        camera = viewer.scene.camera
        spans = zip(wanted, camera.center[-2:], viewer.canvas.size, strict=True)
        if any(2 * abs(at - middle) * camera.zoom > _IN_SIGHT * length for at, middle, length in spans):
            camera.center = (0, *wanted)
