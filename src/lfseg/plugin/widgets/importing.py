"""Import: open a light field with a preview, and overrule what was inferred."""

from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDialog, QLabel, QSizePolicy, QVBoxLayout, QWidget

from lfseg.core.errors import Cancelled, InputError, LightFieldError
from lfseg.core.progress import Progress
from lfseg.io import read
from lfseg.io.view_order import ViewOrder
from lfseg.lightfield import LightField
from lfseg.plugin.epis import epi_picture
from lfseg.plugin.widgets.section import Section, ask_folder, ask_open, button, note, row, tighten
from lfseg.plugin.widgets.strips import to_qimage
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project

_INFER = ("infer", None)
_YES_NO = [_INFER, ("yes", True), ("no", False)]
_PREVIEW = (300, 210)  # width and height
_ADVICE = "If the order is right, the EPIs below and beside the view show straight streaks that lean alike."


def describe(field: LightField) -> str:
    """A light field's size, and what the reader found, with doubts and inferences first."""
    rows, cols, height, width = field.shape
    doubt = field.metadata.get("doubt")
    notes = sorted(field.metadata.get("notes", ()), key=lambda note: (note != doubt, "inferred" not in note))
    return " ".join([f"{rows}×{cols} views of {height}×{width}.", *notes])  # noqa: RUF001


class ImportWidget(Section):
    needs_field = False

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._field: LightField | None = None
        self._asked: tuple[object, ...] = ()
        self.path = LineEdit(tooltip="A folder of views, one picture that holds all views, or an array file")
        self.settings = tighten(
            Container(
                widgets=[
                    ComboBox(
                        name="layout",
                        choices=[_INFER, *((each, each) for each in ("lenslet", "mosaic", "quilt"))],
                    ),
                    _text("grid", "infer, or rows x cols"),
                    ComboBox(name="linear", label="linear light", choices=_YES_NO),
                    _text("central", "all, or n for n x n", "central views"),
                    _text("crop", "top, left, height, width"),
                    SpinBox(name="shrink", label="shrink by", value=1, min=1, max=64),
                    _text("key", "in a file of several", "array"),
                ]
            )
        )
        self.infer = CheckBox(text="Infer the order of views", value=True)
        self.steps = [CheckBox(text=name.replace("_", " ")) for name in ViewOrder._fields]
        self.preview = QLabel()
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedHeight(_PREVIEW[1])
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.about = note("Choose a folder or a file.")
        self.add = button("Open", "Add this light field to the viewer", self._open)
        self.add.enabled = False
        folder = button(
            "Folder…", "A folder of views", lambda: self.set_path(ask_folder("Import a folder of views"))
        )
        file = button(
            "File…", "A picture or an array file", lambda: self.set_path(ask_open("Import a light field"))
        )
        self.extend([row(self.path, folder, file), self.about])
        self.extend([self.infer, row(*self.steps[2:]), row(*self.steps[:2]), self.settings, self.add])
        for step in self.steps:
            step.changed.connect(self._overrule, max_args=0)
        self.native.destroyed.connect(lambda: bench.jobs.cancel(self))
        self.native.layout().insertWidget(1, self.preview)
        for widget in (self.path, self.infer, *self.settings):
            signal = widget.native.editingFinished if isinstance(widget, LineEdit) else widget.changed
            signal.connect(lambda *_: self._read())

    def set_path(self, path: Path | str | None) -> None:
        if path is not None:
            self.path.value = str(path)
            self._read()

    def _overrule(self) -> None:
        self.infer.value = False
        self._read()

    def _read(self) -> None:
        path, typed = self.path.value.strip(), {each.name: each.value for each in self.settings}
        typed["order"] = None if self.infer.value else ViewOrder(*(step.value for step in self.steps))
        if not path or (path, typed) == self._asked:
            return
        self._asked, self._field, self.add.enabled, self.about.value = (path, typed), None, False, "Reading…"

        def work(progress: Progress) -> tuple[LightField | None, str, np.ndarray | None]:
            try:
                field = read(Path(path).expanduser(), progress=progress, **_parse(typed))
                return field, f"{describe(field)} {_ADVICE}", _preview(field)
            except Cancelled:
                raise
            except LightFieldError as error:
                return None, str(error), None

        self.bench.jobs.run("Reading", work, self._show, owner=self)

    def _show(self, result: tuple[LightField | None, str, np.ndarray | None]) -> None:
        self._field, self.about.value, picture = result
        self.add.enabled = self._field is not None
        self.preview.clear()
        if self._field is not None:
            for step, taken in zip(self.steps, ViewOrder.parse(self._field.metadata["order"]), strict=True):
                with step.changed.blocked():
                    step.value = taken
        if picture is not None:
            modes = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            width = min(max(self.preview.width(), 100), _PREVIEW[0])
            self.preview.setPixmap(QPixmap.fromImage(to_qimage(picture)).scaled(width, _PREVIEW[1], *modes))

    def _open(self) -> None:
        field, self._field, self._asked, self.add.enabled = self._field, None, (), False
        if field is not None:
            self.bench.jobs.run("Opening", lambda _: Project(field), self.bench.open, overtakes=False)


def show_import(bench: Workbench, parent: QWidget) -> None:
    """Show Import in a window of its own, on the source of the current light field if it has one."""
    widget, dialog = ImportWidget(bench), QDialog(parent)
    dialog.setWindowTitle("Import a light field")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(_PREVIEW[0] + 120)
    QVBoxLayout(dialog).addWidget(widget.native)
    widget.add.changed.connect(lambda _: dialog.accept())
    dialog.show()
    widget.set_path(bench.current.field.metadata.get("source") if bench.current else None)


def _text(name: str, placeholder: str, label: str | None = None) -> LineEdit:
    box = LineEdit(name=name, label=label)
    box.native.setPlaceholderText(placeholder)
    return box


def _parse(typed: dict[str, Any]) -> dict[str, Any]:
    """The options of `read`, from what the boxes hold."""
    options = {**typed, "key": typed["key"].strip() or None}
    for name, count in (("grid", 2), ("central", 1), ("crop", 4)):
        words = typed[name].lower().replace("x", " ").replace(",", " ").split()
        if words and (len(words) != count or not all(word.isdecimal() for word in words)):
            raise InputError(
                f"The {name} option takes {count} whole number{'s' * (count > 1)}, not {typed[name]!r}."
            )
        options[name] = None if not words else int(words[0]) if count == 1 else tuple(map(int, words))
    return options


def _preview(field: LightField) -> np.ndarray:
    """The centre view, with its horizontal EPI below it and its vertical EPI beside it."""
    height, width = field.size
    ray, thick = (*field.centre, height // 2, width // 2), max(height, width) // 6 + 1
    gap = thick // 10 + 1
    picture = np.zeros((height + gap + thick, width + gap + thick, 3), np.uint8)
    picture[:height, :width] = field.picture(*field.centre)
    for vertical, length, place in ((False, width, picture), (True, height, picture.swapaxes(0, 1))):
        epi = epi_picture(field, ray, vertical, length).picture
        place[-thick:, :length] = epi[np.arange(thick) * len(epi) // thick]
    return picture
