"""What all widgets are built from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, Label, PushButton, Widget
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox, QSizePolicy

from lfseg.plugin.interaction.controls import Action, perform
from lfseg.plugin.messages import reported
from lfseg.plugin.workbench import Workbench

SPACING = 4
_CAPTION_WIDTH = 120
_LINE_HEIGHT = 17


class Section(Container):
    """A part of the panel. It is disabled while no light field is open."""

    needs_field = True

    def __init__(self, bench: Workbench) -> None:
        super().__init__(labels=False)
        self.bench = bench
        tighten(self)
        self.listen(bench.changed, self.follow)

    def follow(self) -> None:
        """Catch up with the workbench."""
        self.enabled = self.bench.current is not None or not self.needs_field
        self.refresh()

    def refresh(self) -> None:
        """Show the state of ``bench.current``, which may be None."""

    def listen(self, signal: Any, slot: Callable[[], object]) -> None:
        """Call a method on a signal or a napari event, for as long as this widget exists."""
        signal.connect(slot)
        # Closing a dock deletes the Qt widget, and may leave this object behind.
        self.native.destroyed.connect(lambda: signal.disconnect(slot))

    def command(self, text: str, tip: str, action: Action) -> PushButton:
        """A button that does something to the current light field."""
        return button(text, tip, partial(perform, self.bench, action))

    def entry(self, menu: QMenu, text: str, action: Action, enabled: bool = True) -> Any:
        """An entry of a menu that does so."""
        return add_entry(menu, text, partial(perform, self.bench, action), enabled)


def tighten(container: Container) -> Container:
    """Take away a container's margins."""
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(SPACING)
    return container


def row(*widgets: Widget | str) -> Container:
    """Widgets side by side. A string is a caption."""
    parts = [_caption(each) if isinstance(each, str) else each for each in widgets]
    return tighten(Container(widgets=parts, layout="horizontal", labels=False))


def form(controls: dict[str, Widget]) -> Container:
    """Controls one below the other, each after its caption."""
    lines = [row(caption, control) for caption, control in controls.items()]
    for line in lines:
        line[0].native.setFixedWidth(_CAPTION_WIDTH)
    return tighten(Container(widgets=lines, labels=False))


def highlight(target: PushButton, on: bool) -> None:
    """Mark a button as the thing to press next."""
    style = "QPushButton { background: #2f7de1; color: white; }" * on
    if style != target.native.styleSheet():
        target.native.setStyleSheet(style)


def _caption(text: str) -> Label:
    caption = Label(value=text)
    caption.native.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
    return caption


def button(text: str, tip: str, action: Callable[[], object]) -> PushButton:
    """A button whose errors become notifications. It leaves the keyboard with the canvas."""
    made = PushButton(text=text, tooltip=tip)
    made.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.changed.connect(reported()(lambda: action()), max_args=0)
    return made


def menu_button(text: str, tip: str, fill: Callable[[QMenu], object]) -> PushButton:
    """A button with a menu, which is filled afresh each time that it opens."""
    made = button(text, tip, lambda: None)
    menu = QMenu(made.native)
    menu.setToolTipsVisible(True)

    def refill() -> None:
        menu.clear()
        fill(menu)

    menu.aboutToShow.connect(refill)
    made.native.setMenu(menu)
    return made


def add_entry(menu: QMenu, text: str, action: Callable[[], object], enabled: bool = True) -> Any:
    """An entry of a menu, whose errors become notifications."""
    entry = menu.addAction(text.replace("&", "&&"))
    entry.setEnabled(enabled)
    entry.triggered.connect(lambda: reported()(action)())
    return entry


def toggle(text: str, tip: str, action: Callable[[], object]) -> PushButton:
    """A button that can stay pressed."""
    made = button(text, tip, action)
    made.native.setCheckable(True)
    made.native.setStyleSheet("QPushButton { padding: 3px 2px; }")
    return made


def swatch(colour: str) -> QIcon:
    """A square of one colour."""
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # or Qt tints it
    return icon


def note(text: str = "", lines: int | None = None) -> Label:
    """Plain text that wraps. With a number of `lines` it keeps that height, and nothing below moves."""
    made = Label(value=text)
    made.native.setTextFormat(Qt.TextFormat.PlainText)
    made.native.setWordWrap(True)
    made.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    if lines:
        made.native.setFixedHeight(lines * _LINE_HEIGHT)
    return made


def ask_save(title: str, name: str, filters: str) -> Path | None:
    """Ask where to write. The dialog has already asked whether to replace a file that is there."""
    dialog = QFileDialog(QApplication.activeWindow(), title, name, filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

    def follow_filter(chosen: str) -> None:
        dialog.setDefaultSuffix(chosen.partition("*.")[2].split(")")[0].split(" ")[0])

    follow_filter(filters.split(";;")[0])
    dialog.filterSelected.connect(follow_filter)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def ask_open(title: str, filters: str = "") -> Path | None:
    """Ask for a file to read."""
    path, _ = QFileDialog.getOpenFileName(QApplication.activeWindow(), title, "", filters)
    return Path(path) if path else None


def ask_folder(title: str) -> Path | None:
    """Ask for a folder."""
    path = QFileDialog.getExistingDirectory(QApplication.activeWindow(), title)
    return Path(path) if path else None


def confirm(question: str) -> bool:
    """Ask a question whose safe answer is No."""
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    box = QMessageBox(QMessageBox.Icon.Question, "lfseg", question, yes | no, QApplication.activeWindow())
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    return box.exec() == yes
