"""The list of objects, and what can be done to those that are selected in it."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu

from lfseg import io
from lfseg.labelling.tidying import Tidying
from lfseg.plugin import classing, editing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import own_layers
from lfseg.plugin.interaction.tools import in_turn
from lfseg.plugin.widgets.section import (
    Section,
    ask_folder,
    ask_open,
    ask_save,
    menu_button,
    row,
)
from lfseg.plugin.widgets.tabs.object_list import ObjectList
from lfseg.plugin.workbench import Workbench
from lfseg.reading.objects import classes_in

_TIDYING: dict[Tidying, str] = {
    "remove_islands": "Remove islands",
    "fill_holes": "Fill holes",
    "smooth": "Smooth the outline",
    "snap": "Snap to edges",
    "take_rest": "Give it all unlabelled rays",
}
_LABEL_FILES = "Labels (*.png *.npy *.npz *.tif *.tiff *.h5 *.mat *.json);;All files (*)"
_LIST_FILES = "List of objects (*.json)"


class ObjectsWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.new = self.command("New", "Start another object (N)", in_turn(editing.new_object))
        self.merge = self.command("Merge", "Make one of the selected objects", editing.merge)
        self.delete = self.command("Delete", "Delete the selected objects (Delete)", editing.delete)
        self.tidy = menu_button("Tidy", "Clean up the selected objects, in all views", self._fill_tidy)
        self.more = menu_button("More", "Lists of objects, and labels of your own", self._fill_more)
        self.list = ObjectList(bench)
        self.append(row(self.new, self.tidy, self.merge, self.delete, self.more))
        self.native.layout().insertWidget(0, self.list, 1)

    def refresh(self) -> None:
        self.list.refresh()
        if (document := self.bench.current) is not None:
            self.merge.enabled, self.delete.enabled = len(document.listed) > 1, bool(document.selected)
            self.tidy.enabled = bool(document.listed)

    def _fill_tidy(self, menu: QMenu) -> None:
        several = self.bench.current is not None and len(self.bench.current.listed) > 1
        for how, text in _TIDYING.items():
            self.entry(menu, text, partial(editing.tidy, how=how), not (several and how == "take_rest"))

    def _fill_more(self, menu: QMenu) -> None:
        bench, document = self.bench, self.bench.current
        if document is None:
            return
        add = partial(self.entry, menu)
        add("Select all without a class\tU", classing.select_unclassed)
        menu.addSeparator()
        add("Save the list of objects…", _save_list, bool(document.project.catalogue))
        add("Load a list of objects…", _load_list)
        for place, other in enumerate(bench.documents):
            if other is not document and other.project.catalogue:
                add(f"Use the list of {other.field.name}", partial(_copy_list, place=place))
        menu.addSeparator()
        add("Take in labels from a file…", _take_file)
        add("Take in labels from a folder…", _take_folder)
        for layer in bench.viewer.layers:
            if own_layers.fits(layer, document):
                add(f"Take in the layer {layer.name}", partial(_take_layer, name=layer.name))
        add(
            "Copy the regions to a labels layer",
            own_layers.copy_level,
            document.project.hierarchy is not None,
        )
        menu.addSeparator()
        depth = add("Scribbles use depth", _switch_depth)
        depth.setCheckable(True)
        depth.setChecked(document.use_depth)


def _save_list(bench: Workbench, document: Document) -> None:
    if path := ask_save("Save the list of objects", "objects.json", _LIST_FILES):
        document.project.save_catalogue(path, overwrite=True)


def _load_list(bench: Workbench, document: Document) -> None:
    if path := ask_open("Load a list of objects", _LIST_FILES):
        document.project.load_catalogue(path)
        editing.edited(bench, document)


def _copy_list(bench: Workbench, document: Document, place: int) -> None:
    document.project.copy_catalogue(bench.documents[place].project)
    editing.edited(bench, document)


def _take_file(bench: Workbench, document: Document) -> None:
    _take(bench, document, ask_open("Take in labels, for the view that is shown or for all", _LABEL_FILES))


def _take_folder(bench: Workbench, document: Document) -> None:
    _take(bench, document, ask_folder("Take in a folder with a file for each view, or for each object"))


def _take(bench: Workbench, document: Document, path: Path | None) -> None:
    if path is not None:
        field, view = document.field, bench.view
        labels = partial(io.read_labels, path, view, field, input_order=True)
        editing.take_labels(bench, document, labels, view, partial(classes_in, path, field, view))


def _take_layer(bench: Workbench, document: Document, name: str) -> None:
    own_layers.take_in(bench, document, bench.viewer.layers[name])


def _switch_depth(bench: Workbench, document: Document) -> None:
    document.use_depth = not document.use_depth
    editing.update_preview(bench, document)
