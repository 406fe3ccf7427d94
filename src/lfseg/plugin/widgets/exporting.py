"""Ask where a project or an export should go."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.plugin import files
from lfseg.plugin.document import Document
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.section import add_entry, ask_save, confirm, menu_button
from lfseg.plugin.workbench import Workbench
from lfseg.project import is_project
from lfseg.reading.inference.layout import LAYOUTS
from lfseg.writing.exports import KINDS, Request, Target, export

FOLDER = "Folder with a file for each view (*)"
ARRAYS = "NumPy (*.npy);;TIFF (*.tif);;HDF5 (*.h5)"
_FORMATS = {
    ".npy": "NumPy",
    ".tif": "TIFF",
    ".h5": "HDF5",
    ".mat": "MATLAB",
    ".pfm": "PFM of the centre view",
}


class ExportMenu:
    """The button that exports the current light field's results, for all views."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._input_order = True
        self.button = menu_button(
            "Export for all views",
            "Masks, training sets, point clouds, disparity, views and more",
            self._fill,
        )

    def _fill(self, menu: QMenu) -> None:
        document = self._bench.current
        chosen = document.names if document else ""
        for name, kind in KINDS.items():
            for title in kind.titles:
                action = partial(self._export, name=name, selected="{}" in title)
                add_entry(menu, f"{title.format(chosen)}…", partial(perform, self._bench, action))
            for layout in LAYOUTS if "layout" in kind.options else ():
                action = partial(self._export, name=name, selected=False, layout=layout)
                add_entry(
                    menu, f"{kind.titles[0]} in one {layout} image…", partial(perform, self._bench, action)
                )
        menu.addSeparator()
        order = add_entry(menu, "Keep the input's own order of views", self._switch_order)
        order.setCheckable(True)
        order.setChecked(self._input_order)

    def _switch_order(self) -> None:
        self._input_order = not self._input_order

    def _export(
        self, bench: Workbench, document: Document, name: str, selected: bool, layout: str | None = None
    ) -> None:
        kind, project, input_order = KINDS[name], document.project, self._input_order
        metres = document.metres and document.field.depth_scale is not None
        request = Request(project, document.regions, document.listed if selected else None, metres)
        if kind.needs == "objects" or selected:
            request.mask()  # refuses an empty export before the dialog
        if {"depth": project.scene, "regions": project.hierarchy}.get(kind.needs or "", project) is None:
            raise InputError(f"The export needs {kind.needs}. Press Segment first.")
        suffixes = (".png", ".tif") if layout else kind.forms
        forms = (f"{_FORMATS.get(form, form[1:].upper())} (*{form})" if form else FOLDER for form in suffixes)
        target = Target(
            Path(f"{file_stem(document)}-{layout or name}{suffixes[0] if layout else ''}"),
            None,
            input_order,
            layout=layout,
        )
        if (
            path := ask_save(f"Export the {name}", str(target.final_path(project.field)), ";;".join(forms))
        ) is None:
            return
        target = replace(target, path=path)

        def write(progress: Progress) -> Path:
            agreed = target.final_path(project.field) == path  # the dialog asked about no other name
            return export(kind, request, replace(target, overwrite=agreed, progress=progress))

        bench.jobs.run("Exporting", write, lambda path: tell(f"Exported {path}"), writes=True)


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
