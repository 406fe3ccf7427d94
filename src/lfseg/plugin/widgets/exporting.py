"""Ask where a project or an export should go."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu

from lfseg.plugin import files
from lfseg.plugin.canvas.controls import perform
from lfseg.plugin.document import Document
from lfseg.plugin.exports import Export, writer
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.section import add_entry, ask_save, confirm, menu_button
from lfseg.plugin.workbench import Workbench
from lfseg.project import is_project

FOLDER = "Folder with a PNG for each view (*)"
ARRAYS = "NumPy (*.npy);;TIFF (*.tif);;HDF5 (*.h5)"
#: What can be exported: its entry in the menu, and its formats.
_EXPORTS: dict[Export, tuple[str, str]] = {
    "mask": ("Mask of {}…", f"{FOLDER};;{ARRAYS}"),
    "whole mask": ("Mask of all objects…", f"{FOLDER};;{ARRAYS}"),
    "cut-outs": ("Cut-outs of {}…", FOLDER),
    "objects": ("All objects, by number…", f"{ARRAYS};;{FOLDER}"),
    "regions": ("Regions of this level…", f"{ARRAYS};;{FOLDER}"),
    "disparity": (
        "Disparity…",
        f"{ARRAYS};;PFM of the centre view (*.pfm);;Folder with a file for each view (*)",
    ),
    "views": ("Views…", f"{FOLDER};;{ARRAYS}"),
}


class ExportMenu:
    """The button that exports the current light field's results, for all views."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._input_order = False
        self.button = menu_button(
            "Export for all views", "Masks, objects, regions, disparity or views", self._fill
        )

    def _fill(self, menu: QMenu) -> None:
        document = self._bench.current
        chosen = document.names if document else ""
        for what, (text, _) in _EXPORTS.items():
            add_entry(
                menu, text.format(chosen), partial(perform, self._bench, partial(self._export, what=what))
            )
        menu.addSeparator()
        order = add_entry(menu, "Keep the input's own order of views", self._switch_order)
        order.setCheckable(True)
        order.setChecked(self._input_order)

    def _switch_order(self) -> None:
        self._input_order = not self._input_order

    def _export(self, bench: Workbench, document: Document, what: Export) -> None:
        write = writer(document, what, self._input_order)  # refuses an empty export before the dialog
        name = what.removeprefix("whole ")
        if path := ask_save(f"Export the {name}", f"{file_stem(document)}-{name}", _EXPORTS[what][1]):
            bench.jobs.run("Exporting", partial(write, path), lambda _: tell(f"Exported {path}"), writes=True)


def save_project(bench: Workbench, document: Document, ask: bool = False) -> None:
    """Save the project, asking where if it has not been saved before."""
    if not ask and document.project.path is not None:
        files.save(bench, document)
    elif path := ask_save("Save the project", f"{file_stem(document)}.lfseg", "lfseg project (*.lfseg)"):
        # A project is a folder, so the dialog walks into an old one when it should ask about replacing it.
        old = next(filter(is_project, (path, *path.parents)), None)
        if old is None or confirm(f"Replace the project {old}?"):
            files.save(bench, document, old or path)


def file_stem(document: Document) -> str:
    return Path(document.field.name).name.replace(".", "_")
