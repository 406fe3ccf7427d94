"""The menu of exports, which asks where each should go."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.plugin import editing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.saving import file_stem
from lfseg.plugin.widgets.section import add_entry, ask_save, menu_button
from lfseg.plugin.workbench import Workbench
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

#: The menu, by purpose. Each entry is a kind of export, and takes the selected objects if it has ``{}``.
_MENU = {
    "For editing pictures": {
        "Cut-outs of {}": "cutouts",
        "Mask of {}": "mask",
        "Mask of all objects": "mask",
    },
    "For training and measuring": {
        "All objects, by number": "objects",
        "All objects, by class": "classes",
        "COCO annotations": "coco",
        "Table of measurements": "table",
        "Regions of this level": "labels",
    },
    "Depth and 3D": {
        "Disparity": "disparity",
        "Point cloud of {}": "cloud",
        "Point cloud of the scene": "cloud",
    },
    "To show": {
        "Colour and depth, for Looking Glass": "rgbd",
        "Overview picture": "overview",
        "Review sheet": "review",
    },
    "The light field itself": {
        "Views": "views",
        "Views in one lenslet image": "views lenslet",
        "Views in one mosaic image": "views mosaic",
        "Views in one quilt image": "views quilt",
    },
}


class ExportMenu:
    """The button that exports the current light field's results, for all views."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.button = menu_button(
            "Export", "Cut-outs, masks, labels, depth, point clouds and views, for all views", self._fill
        )

    def _fill(self, menu: QMenu) -> None:
        chosen = self._bench.current.names if self._bench.current else ""
        for purpose, entries in _MENU.items():
            menu.addSeparator()
            heading, font = add_entry(menu, purpose, lambda: None, enabled=False), menu.font()
            font.setBold(True)
            heading.setFont(font)
            for title, words in entries.items():
                name, _, layout = words.partition(" ")
                action = partial(self._export, name=name, selected="{}" in title, layout=layout or None)
                add_entry(
                    menu, f"{title.format(chosen)}…", partial(perform, self._bench, editing.once_kept(action))
                )

    def _export(
        self, bench: Workbench, document: Document, name: str, selected: bool, layout: str | None = None
    ) -> None:
        kind, project = KINDS[name], document.project
        metres = document.metres and document.field.depth_scale is not None
        request = Request(project, document.regions, document.listed if selected else None, metres)
        if kind.needs == "objects" or selected:
            request.mask()  # refuses an empty export before the dialog
        if {"depth": project.scene, "regions": project.hierarchy}.get(kind.needs or "", project) is None:
            raise InputError(f"The export needs {kind.needs}. Choose Pick first, which finds them.")
        suffixes = (".png", ".tif") if layout else kind.forms
        forms = (f"{_FORMATS.get(form, form[1:].upper())} (*{form})" if form else FOLDER for form in suffixes)
        target = Target(
            Path(f"{file_stem(document)}-{layout or name}{suffixes[0] if layout else ''}"), layout=layout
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
