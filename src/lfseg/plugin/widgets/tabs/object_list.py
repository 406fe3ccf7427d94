"""The list of objects: a colour, a number, a name and a class for each."""

from typing import Any, TypeAlias

from qtpy.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt
from qtpy.QtGui import QColor, QMouseEvent
from qtpy.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from lfseg.core.errors import InputError
from lfseg.edits.catalogue import Entry
from lfseg.plugin import editing
from lfseg.plugin.messages import reported
from lfseg.plugin.widgets.section import swatch
from lfseg.plugin.workbench import Workbench

COLOUR, NUMBER, NAME, CLASS = range(4)
_LINE_HEIGHT = 20
_NO_CLASS = "no class"
#: The entry and the class of each object.
_Lines: TypeAlias = dict[int, tuple[Entry, str]]


class _ClassEditor(QStyledItemDelegate):
    """Offers the project's classes, and takes the name of a new one."""

    def __init__(self, bench: Workbench, parent: QWidget) -> None:
        super().__init__(parent)
        self._bench = bench

    def createEditor(self, parent: QWidget | None, option: Any, index: Any) -> QComboBox:
        box = QComboBox(parent, editable=True)
        box.addItems([_NO_CLASS, *(self._bench.current.project.classes if self._bench.current else ())])
        box.activated.connect(lambda: self.commitData.emit(box))
        return box

    def setEditorData(self, editor: Any, index: Any) -> None:
        editor.setCurrentText(index.data())
        editor.lineEdit().selectAll()


class ObjectList(QTableWidget):
    """A click selects objects, and a double click edits a cell."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(0, 4)
        self._bench = bench
        self._catalogue: _Lines = {}
        self._filling = False
        self.setToolTip(
            "Picks and strokes go to the selected one.\nDouble-click a cell, such as the class, to change it."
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
        for column in (NAME, CLASS):
            columns.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.setItemDelegateForColumn(CLASS, _ClassEditor(bench, self))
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
            editing.deselect(self._bench, document)

    def refresh(self) -> None:
        document = self._bench.current
        entries, class_of = (document.project.catalogue, document.project.class_of) if document else ({}, {})
        catalogue = {number: (entry, class_of.get(number, "")) for number, entry in entries.items()}
        self._filling = True
        try:
            if catalogue != self._catalogue:
                self._fill(catalogue)
            if document is not None and set(document.listed) != set(self._numbers()):
                self._select(document.listed)
        finally:
            self._filling = False

    def _fill(self, catalogue: _Lines) -> None:
        old, self._catalogue = list(self._catalogue.items()), catalogue
        self.setRowCount(len(catalogue))
        for line, (number, (entry, kind)) in enumerate(catalogue.items()):
            if line < len(old) and old[line] == (number, (entry, kind)):
                continue
            colour = QTableWidgetItem(swatch(entry.colour), "")
            colour.setFlags(colour.flags() & ~Qt.ItemFlag.ItemIsEditable)
            items = [colour, *map(QTableWidgetItem, (str(number), entry.name, kind or _NO_CLASS))]
            if not kind:
                items[CLASS].setForeground(QColor("gray"))
            for column, item in enumerate(items):
                self.setItem(line, column, item)

    def _numbers(self) -> list[int]:
        numbers = list(self._catalogue)
        return [numbers[index.row()] for index in self.selectionModel().selectedRows()]

    def _select(self, numbers: list[int]) -> None:
        selection = QItemSelection()
        for line in map(list(self._catalogue).index, numbers):
            selection.select(self.model().index(line, COLOUR), self.model().index(line, CLASS))
            self.scrollTo(self.model().index(line, COLOUR))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _selected(self) -> None:
        if not self._filling and self._bench.current is not None and (numbers := self._numbers()):
            editing.choose(self._bench, self._bench.current, numbers, armed=True)

    def _recolour(self, line: int, column: int) -> None:
        if column == COLOUR and (document := self._bench.current) is not None:
            number, (entry, _) = list(self._catalogue.items())[line]
            if (colour := QColorDialog.getColor(QColor(entry.colour), self)).isValid():
                document.project.describe(number, colour=colour.name())
                self._bench.refresh(document)

    def _typed(self, item: QTableWidgetItem) -> None:
        if self._filling or (document := self._bench.current) is None:
            return
        number, text = list(self._catalogue)[item.row()], item.text()
        selection = document.listed if item.column() == CLASS and number in document.listed else [number]
        with reported():
            if item.column() == NAME:
                document.project.describe(number, name=text)
            elif item.column() == CLASS:
                document.project.classify(selection, None if text == _NO_CLASS else text)
            elif not text.strip().isdecimal():
                raise InputError(f"An object's number is a whole number from 1, not {text!r}.")
            else:
                document.project.renumber(number, int(text))
                selection = [int(text)]
        self._catalogue = {}  # so that a refused text is put back too
        editing.choose(self._bench, document, selection, armed=document.armed and item.column() != CLASS)
