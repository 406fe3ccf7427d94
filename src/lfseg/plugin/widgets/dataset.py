"""Ask how a folder of projects should become a training set, and write it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSpinBox,
)

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.plugin.messages import plain, tell
from lfseg.plugin.widgets.section import ask_folder
from lfseg.plugin.workbench import Workbench
from lfseg.project.captures import Captures
from lfseg.reading.formats.base import manifest
from lfseg.reading.inference.names import listed
from lfseg.writing.training.sets import TrainingSet

_FORMATS = {"COCO, with exact masks": "coco", "YOLO, with polygons": "yolo"}
_VIEWS = {"All": "all", "The centre": "centre"} | {f"{n}, spread over the grid": n for n in (3, 5, 9, 25)}


def open_dataset_dialog(bench: Workbench) -> None:
    """For the folder of the current light field, whose project has been saved."""
    if bench.current is None or (captures := Captures.around(bench.current.project)) is None:
        raise InputError("A training set is made from a folder of projects. Save this one first.")

    def ask(found: TrainingSet) -> None:
        found.check()
        dialog = DatasetDialog(found, captures.folder)
        dialog.accepted.connect(lambda: write(found, dialog))
        dialog.open()

    def write(found: TrainingSet, dialog: DatasetDialog) -> None:
        path, choices = dialog.path, (dialog.format.currentData(), dialog.views.currentData())
        share = dialog.held_out.value() / 100

        def work(progress: Progress) -> object:
            return found.write(path, *choices, share, overwrite=True, progress=progress)

        bench.jobs.run(
            "Writing the training set", work, lambda split: tell(f"Saved {path}: {split}."), writes=True
        )

    bench.jobs.run("Reading the projects", partial(TrainingSet.of, captures.folder), ask)


class DatasetDialog(QDialog):
    """Says what the set will hold, and has the choices of ``lfseg dataset``."""

    def __init__(self, found: TrainingSet, folder: Path) -> None:
        super().__init__(QApplication.activeWindow())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Training set")
        self.setMinimumWidth(480)
        self._folder, count = folder, len(found.captures)
        summary = f"{count} labelled capture{'s' * (count > 1)}. Classes: {listed(found.classes)}."
        self.summary = QLabel("\n\n".join([summary, *found.warnings]))
        self.summary.setTextFormat(Qt.TextFormat.PlainText)
        self.summary.setWordWrap(True)
        self.format, self.views = _choice(_FORMATS), _choice(_VIEWS)
        self.held_out = QSpinBox(minimum=0, maximum=90, value=20, singleStep=5, suffix="% of the captures")
        self.held_out.setToolTip("All views of a capture stay on one side")
        self.output = QLineEdit("training-set")
        self.output.setToolTip(plain(f"Inside {folder}, unless it is a whole path"))
        browse, place = QPushButton("Choose…", autoDefault=False), QHBoxLayout()
        browse.clicked.connect(self._browse)
        place.addWidget(self.output)
        place.addWidget(browse)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = buttons.addButton("", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QFormLayout(self)
        layout.addRow(self.summary)
        layout.addRow("Format", self.format)
        layout.addRow("Views", self.views)
        layout.addRow("For validation", self.held_out)
        layout.addRow("Folder", place)
        layout.addRow(buttons)
        self.confirm.setDefault(True)
        self.output.textChanged.connect(self._name_button)
        self._name_button()

    @property
    def path(self) -> Path:
        return self._folder / Path(self.output.text().strip()).expanduser()

    def _browse(self) -> None:
        if folder := ask_folder("Where to write the training set"):
            self.output.setText(str(folder))

    def _name_button(self) -> None:
        self.confirm.setEnabled(bool(self.output.text().strip()))
        self.confirm.setText(
            "Replace the earlier set" if manifest(self.path, "dataset").exists() else "Write"
        )


def _choice(entries: Mapping[str, object]) -> QComboBox:
    box = QComboBox()
    for text, value in entries.items():
        box.addItem(text, value)
    return box
