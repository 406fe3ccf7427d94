"""Import: open a light field with a preview, and overrule what was inferred."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, LineEdit, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QPlainTextEdit, QVBoxLayout, QWidget

from lfseg.core.errors import Cancelled, FormatError, InputError, LightFieldError, Reading
from lfseg.core.progress import Progress
from lfseg.io import read
from lfseg.lightfield import LightField
from lfseg.plugin.messages import worded
from lfseg.plugin.widgets.preview import Offer, Preview, Readings
from lfseg.plugin.widgets.section import Section, ask_folder, ask_open, button, form, row
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project
from lfseg.project.captures import capture_of
from lfseg.reading.reader import lenslets_of
from lfseg.sequence.opening import in_sequence
from lfseg.source import ViewOrder

_INFER = ("infer", None)
_YES_NO = [_INFER, ("yes", True), ("no", False)]
_ABOUT_HEIGHT = 84
_DIALOG, _DIALOG_WIDTH = "lfseg-import", 440


def size_of(field: LightField) -> str:
    """A light field's size, as a sentence."""
    rows, cols, height, width = field.shape
    return f"{rows}×{cols} views of {height}×{width}."  # noqa: RUF001


class ImportWidget(Section):
    needs_field = False

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._field: LightField | None = None
        self._asked: tuple[object, ...] = ()
        self.path = LineEdit(
            tooltip="A folder of views, one picture that holds all views, an array or a film"
        )
        self.settings: dict[str, Any] = {
            "layout": ComboBox(choices=[_INFER, *((each, each) for each in ("lenslet", "mosaic", "quilt"))]),
            "grid": _text("infer, or rows x cols"),
            "linear": ComboBox(choices=_YES_NO, tooltip="Whether the values are linear light"),
            "central": _text("all views, or n for n x n"),
            "crop": _text("top, left, height, width"),
            "shrink": SpinBox(value=1, min=1, max=64, tooltip="Divide the height and the width by this"),
            "channels": _text("all, or some such as 0, 2"),
            "frame": _text("of a rig: the first, or its number"),
            "stretch": _text("of a film: the best, or first, last"),
            "frames": _text("of a film: 17, or how many"),
            "rectify": CheckBox(value=True, tooltip="Turn hand-held views to face one way"),
            "key": _text("which array of a file"),
            "white": _text("beside the lenslets; or a path, or none"),
            "dark": _text("beside the lenslets; or a path, or none"),
        }
        self.infer = CheckBox(text="Infer the order of views", value=True)
        self.steps = [CheckBox(text=name.replace("_", " ")) for name in ViewOrder._fields]
        self.preview = Preview()
        self.readings = Readings(self._choose)
        self.about = QPlainTextEdit()
        self.about.setReadOnly(True)
        self.about.setFixedHeight(_ABOUT_HEIGHT)
        self.about.setPlaceholderText("Choose a folder or a file.")
        self.add = button("Open", "Add this light field to the viewer", self._open)
        self.add.enabled = False
        folder = button(
            "Folder…", "A folder of views", lambda: self.set_path(ask_folder("Import a folder of views"))
        )
        file = button(
            "File…", "A picture or an array file", lambda: self.set_path(ask_open("Import a light field"))
        )
        order = self.infer, row(*self.steps[2:]), row(*self.steps[:2])
        self.extend([row(self.path, folder, file), *order, form(self.settings), self.add])
        self.native.layout().insertWidget(1, self.preview, 1)
        self.native.layout().insertWidget(2, self.readings)
        self.native.layout().insertWidget(3, self.about)
        self.native.destroyed.connect(lambda: bench.jobs.abandon(self))
        for step in self.steps:
            step.changed.connect(self._overrule, max_args=0)
        controls: list[Any] = [self.path, self.infer, *self.settings.values()]
        for widget in controls:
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
        path, typed = self.path.value.strip(), {name: each.value for name, each in self.settings.items()}
        typed["order"] = None if self.infer.value else ViewOrder(*(step.value for step in self.steps))
        if not path or (path, typed) == self._asked:
            return
        self._asked, self._field, self.add.enabled = (path, typed), None, False
        self.about.setPlainText("Reading…")

        def work(progress: Progress) -> tuple[LightField | str, np.ndarray | None, list[Offer]]:
            try:
                field = read(Path(path).expanduser(), progress=progress, **_parse(typed))
                return field, lenslets_of(field.source), []
            except Cancelled:
                raise
            except LightFieldError as error:
                if not (offers := _offers(path, typed, error.readings, progress)):
                    return worded(error, directions=False), None, []
                named = (piece.name if isinstance(piece, Reading) else piece for piece in error.args)
                return f"{''.join(named)} Click a picture to choose.", None, offers

        self.bench.jobs.run("Reading", work, lambda found: self._show(*found), owner=self)

    def _choose(self, reading: Reading) -> None:
        for name, value in reading.options:
            with self.settings[name].changed.blocked():
                self.settings[name].value = value
        self._read()

    def _show(self, result: LightField | str, lattice: np.ndarray | None, offers: list[Offer]) -> None:
        """Show the light field; or why there is none, and the readings that fit."""
        self._field = field = None if isinstance(result, str) else result
        self.add.enabled = field is not None
        self.preview.show_field(field, lattice)
        self.preview.setVisible(not offers)
        self.readings.offer(offers)
        about = [size_of(field), *(each.text for each in field.notes)] if field else [str(result)]
        self.about.setPlainText(" ".join(about))
        if field is not None:
            for step, taken in zip(self.steps, field.source.order, strict=True):
                with step.changed.blocked():
                    step.value = taken

    def _open(self) -> None:
        field, self._field, self._asked, self.add.enabled = self._field, None, (), False
        self.preview.show_field(None)
        if field is not None:
            self.bench.jobs.run(
                "Opening", lambda _: in_sequence(Project(field)), self.bench.open, overtakes=False
            )


def show_import(bench: Workbench, parent: QWidget) -> None:
    """Show Import in a window of its own, on what has failed to open, or else the current light field."""
    for earlier in parent.window().findChildren(QDialog, _DIALOG):  # each open dock may ask for one
        earlier.close()
    widget, dialog = ImportWidget(bench), QDialog(parent)
    dialog.setObjectName(_DIALOG)
    dialog.setWindowTitle("Import a light field")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(_DIALOG_WIDTH)
    QVBoxLayout(dialog).addWidget(widget.native)
    widget.add.changed.connect(lambda _: dialog.accept())
    dialog.show()
    widget.set_path(bench.unopened or (capture_of(bench.current.project) if bench.current else None))


def _offers(path: str, typed: dict[str, Any], readings: list[Reading], progress: Progress) -> list[Offer]:
    """Each reading with the centre view that it gives."""
    offers = []
    for reading in readings:
        options = _parse(typed | dict(reading.options) | {"order": "as-stored", "central": "1"})
        with suppress(FormatError, InputError):
            offers.append(
                (reading, read(Path(path).expanduser(), progress=progress, **options).picture(0, 0))
            )
    return offers


def _text(placeholder: str) -> LineEdit:
    box = LineEdit()
    box.native.setPlaceholderText(placeholder)
    return box


def _parse(typed: dict[str, Any]) -> dict[str, Any]:
    """The options of `read`, from what the boxes hold."""
    options = typed | {name: typed[name].strip() or None for name in ("key", "channels", "white", "dark")}
    for name, count in (
        ("grid", 2),
        ("central", 1),
        ("frame", 1),
        ("stretch", 2),
        ("frames", 1),
        ("crop", 4),
    ):
        words = typed[name].lower().replace("x", " ").replace(",", " ").split()
        if words and (len(words) != count or not all(word.isdecimal() for word in words)):
            raise InputError(
                f"The {name} option takes {count} whole number{'s' * (count > 1)}, not {typed[name]!r}."
            )
        options[name] = None if not words else int(words[0]) if count == 1 else tuple(map(int, words))
    return options
