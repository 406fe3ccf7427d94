"""The list of objects: a colour, a number and a name for each."""

from qtpy.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QMouseEvent, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from lfseg.core.errors import InputError
from lfseg.edits.catalogue import Catalogue
from lfseg.plugin import editing
from lfseg.plugin.messages import reported
from lfseg.plugin.workbench import Workbench

COLOUR, NUMBER, NAME = range(3)
_LINE_HEIGHT = 20


class ObjectList(QTableWidget):
    """A click selects objects, and a double click edits a cell."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(0, 3)
        self._bench = bench
        self._catalogue: Catalogue = {}
        self._filling = False
        self.setToolTip(
            "Picks and strokes go to the selected one.\nDouble-click a colour, number or name to change it."
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # letters stay the viewer's keys
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(2 * _LINE_HEIGHT + 4)
        lines, columns = self.verticalHeader(), self.horizontalHeader()
        for header in (lines, columns):
            header.hide()
            header.setMinimumSectionSize(_LINE_HEIGHT)
        lines.setDefaultSectionSize(_LINE_HEIGHT)
        columns.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(COLOUR, 24)
        self.setColumnWidth(NUMBER, 48)
        self.itemSelectionChanged.connect(self._selected)
        self.cellClicked.connect(lambda *_: self._selected())
        self.cellDoubleClicked.connect(self._recolour)
        self.itemChanged.connect(self._typed)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).isValid():
            super().mousePressEvent(event)
        elif (document := self._bench.current) is not None:  # clicks on the canvas make new objects again
            editing.choose(self._bench, document, [document.unused_number()], armed=False)

    def refresh(self) -> None:
        document = self._bench.current
        catalogue = dict(document.project.catalogue) if document else {}
        self._filling = True
        try:
            if catalogue != self._catalogue:
                self._fill(catalogue)
            if document is not None and set(document.listed) != set(self._numbers()):
                self._select(document.listed)
        finally:
            self._filling = False

    def _fill(self, catalogue: Catalogue) -> None:
        old, self._catalogue = list(self._catalogue.items()), catalogue
        self.setRowCount(len(catalogue))
        for line, (number, entry) in enumerate(catalogue.items()):
            if line < len(old) and old[line] == (number, entry):
                continue
            swatch, colour = QPixmap(12, 12), QTableWidgetItem()
            swatch.fill(QColor(entry.colour))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)  # or Qt tints it
            colour.setIcon(icon)
            colour.setFlags(colour.flags() & ~Qt.ItemFlag.ItemIsEditable)
            for column, item in enumerate(
                (colour, QTableWidgetItem(str(number)), QTableWidgetItem(entry.name))
            ):
                self.setItem(line, column, item)

    def _numbers(self) -> list[int]:
        numbers = list(self._catalogue)
        return [numbers[index.row()] for index in self.selectionModel().selectedRows()]

    def _select(self, numbers: list[int]) -> None:
        selection = QItemSelection()
        for line in map(list(self._catalogue).index, numbers):
            selection.select(self.model().index(line, COLOUR), self.model().index(line, NAME))
            self.scrollTo(self.model().index(line, COLOUR))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _selected(self) -> None:
        if not self._filling and self._bench.current is not None and (numbers := self._numbers()):
            editing.choose(self._bench, self._bench.current, numbers, armed=True)

    def _recolour(self, line: int, column: int) -> None:
        if column == COLOUR and (document := self._bench.current) is not None:
            number, entry = list(self._catalogue.items())[line]
            if (colour := QColorDialog.getColor(QColor(entry.colour), self)).isValid():
                document.project.describe(number, colour=colour.name())
                self._bench.refresh(document)

    def _typed(self, item: QTableWidgetItem) -> None:
        if self._filling or (document := self._bench.current) is None:
            return
        number, text = list(self._catalogue)[item.row()], item.text()
        with reported():
            if item.column() == NAME:
                document.project.describe(number, name=text)
            elif not text.strip().isdecimal():
                raise InputError(f"An object's number is a whole number from 1, not {text!r}.")
            else:
                document.project.renumber(number, int(text))
                number = int(text)
        self._catalogue = {}  # so that a refused text is put back too
        editing.choose(self._bench, document, [number])
