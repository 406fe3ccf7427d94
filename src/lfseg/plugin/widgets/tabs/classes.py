"""The classes: a button and a number key for each, and a box that takes new ones."""

from functools import partial
from typing import Any, cast

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QGridLayout, QLineEdit, QMenu, QOpenGLWidget, QPushButton, QSizePolicy

from lfseg.plugin import classing
from lfseg.plugin.colours import class_colour
from lfseg.plugin.interaction.controls import CLASS_KEYS, perform
from lfseg.plugin.messages import plain
from lfseg.plugin.widgets.section import SPACING, Section, menu_button, row, swatch, toggle
from lfseg.plugin.workbench import Workbench

_IN_A_ROW = 5


class ClassesWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.box = QComboBox(insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self._typing = typing = QLineEdit()
        self.box.setLineEdit(typing)
        self.box.setCompleter(cast(Any, None))  # or "cup" would turn into "cupboard"
        self.box.setToolTip("The selected objects get this class, and so do new ones. The key 0 is for none.")
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        typing.returnPressed.connect(lambda: self._choose(typing.text().strip() or bench.current_class))
        self.box.textActivated.connect(self._choose)
        self.colour = toggle(
            "Colour by class",
            "Show each object in the colour of its class, or in grey if it has none (C)",
            partial(perform, bench, classing.colour_by_class),
        )
        self.remover = menu_button("\N{MINUS SIGN}", "Remove a class", self._fill_removal)
        self.remover.native.setFixedWidth(34)
        line = row("Class", self.remover, self.colour)
        line.native.layout().insertWidget(1, self.box, 1)
        self.append(line)
        grid = QGridLayout()
        grid.setSpacing(SPACING)
        self.native.layout().addLayout(grid)
        self.buttons = [self._button(number) for number in CLASS_KEYS[1:]]
        for place, each in enumerate(self.buttons):
            grid.addWidget(each, *divmod(place, _IN_A_ROW))
        self._shown: tuple[object, ...] = ()

    def _button(self, number: int) -> QPushButton:
        made = QPushButton(swatch(class_colour(number)), "")
        made.setCheckable(True)
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        made.setStyleSheet("QPushButton { padding: 3px; text-align: left; }")
        made.clicked.connect(lambda: self._choose(self.box.itemText(number - 1)))
        return made

    def _fill_removal(self, menu: QMenu) -> None:
        for name in self.bench.current.project.classes if self.bench.current else ():
            self.entry(menu, name, partial(classing.remove, name=name))

    def refresh(self) -> None:
        document, current = self.bench.current, self.bench.current_class
        names = document.project.classes if document else ()
        self.colour.native.setChecked(document is not None and document.by_class)
        if (names, current) == self._shown:  # what is being typed stays
            return
        self._shown = names, current
        self.remover.enabled = bool(names)
        self.box.clear()
        self.box.addItems(names)
        self.box.setCurrentIndex(-1)  # empty, or the next name would be typed onto this one
        self._typing.setPlaceholderText(current or "Type a name")
        for number, each in enumerate(self.buttons, 1):
            each.setVisible(number <= len(names))
            for name in names[number - 1 : number]:
                each.setText(f"{number} {name}".replace("&", "&&"))
                each.setToolTip(
                    plain(f"Give the class {name} to the selected objects, and to new ones ({number})")
                )
                each.setChecked(name == current)

    def _choose(self, name: str | None) -> None:
        self._shown = ()
        perform(self.bench, partial(classing.choose, name=name))
        if (canvas := self.native.window().findChild(QOpenGLWidget)) is not None:
            canvas.setFocus()  # so that the number keys work at once
