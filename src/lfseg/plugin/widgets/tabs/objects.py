"""Objects: the tools that make them, and their list."""

from functools import partial

from magicgui.widgets import CheckBox
from qtpy.QtCore import QPoint, QRect
from qtpy.QtWidgets import QApplication, QMenu, QRubberBand

from lfseg import io
from lfseg.labelling.tidying import Tidying
from lfseg.plugin import clicking, editing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import own_layers, tools
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.interaction.tools import Tool, in_turn
from lfseg.plugin.widgets.exporting import ExportMenu
from lfseg.plugin.widgets.section import (
    Section,
    ask_open,
    ask_save,
    menu_button,
    note,
    row,
    toggle,
)
from lfseg.plugin.widgets.tabs.object_list import ObjectList
from lfseg.plugin.workbench import Workbench

_HINTS = {
    Tool.CLICK: "Click an object, or drag a box. Shift+click adds, Ctrl+click takes away, Shift+drag pans.",
    Tool.PICK: "Click a region to make it an object. Shift+click or Shift+drag adds more; Ctrl removes.",
    Tool.BRUSH: "Paint in a view or an EPI. The keys [ and ] change the size of the brush.",
    Tool.ERASER: "Erase in a view or an EPI. The keys [ and ] change the size of the eraser.",
    Tool.SCRIBBLE: "Draw a line inside the object. Where too much is taken, use Background.",
    Tool.BACKGROUND: "Draw a line through each kind of surroundings. Keep leaves the background out.",
    None: "Choose a tool to go on with this light field's objects, or select one of its layers.",
}
_ADDING = "Each click adds a region to {}; Ctrl removes. N starts another object."
_NO_REGIONS = "Press Segment to find regions to pick, or choose Click and click on an object."
_TIDYING: dict[Tidying, str] = {
    "remove_islands": "Remove islands",
    "fill_holes": "Fill holes",
    "smooth": "Smooth the outline",
    "snap": "Snap to edges",
    "take_rest": "Give it all unlabelled rays",
}
_LABEL_FILES = "Labels (*.png *.npy *.npz *.tif *.tiff *.h5 *.mat);;All files (*)"
_LIST_FILES = "List of objects (*.json)"


class ObjectsWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.tools = {
            tool: toggle(tool.text, tool.tip, partial(perform, bench, partial(tools.use, tool=tool)))
            for tool in Tool
        }
        self.hint = note()
        self.grow = self.command(
            "Grow", "Grow the last pick or click, from part to whole (G)", in_turn(editing.step, grow=True)
        )
        self.shrink = self.command(
            "Shrink", "Shrink the last pick or click (Shift+G)", in_turn(editing.step, grow=False)
        )
        self.carry = CheckBox(
            value=True, text="Carry to all views", tooltip="Follow each stroke through depth"
        )
        self.keep = self.command("Keep", "Apply the preview to the objects (W)", in_turn(editing.commit))
        self.discard = self.command(
            "Clear", "Remove all clicks and scribbles (Shift+W)", editing.clear_scribbles
        )
        self.undo = self.command(
            "Undo", "Take back the last pick or stroke, in all views (Ctrl+Z)", editing.undo
        )
        self.redo = self.command("Redo", "Make it again (Ctrl+Shift+Z)", editing.redo)
        self.new = self.command("New", "Start another object (N)", in_turn(editing.new_object))
        self.find = self.command("Find", "Find all the objects of the scene, with the model", clicking.find)
        self.merge = self.command("Merge", "Make one of the selected objects", editing.merge)
        self.delete = self.command("Delete", "Delete the selected objects", editing.delete)
        self.tidy = menu_button("Tidy", "Clean up the selected objects, in all views", self._fill_tidy)
        self.more = menu_button("More", "Lists of objects, and labels of your own", self._fill_more)
        self.export = ExportMenu(bench)
        self.list = ObjectList(bench)
        self.extend(
            [
                row(*self.tools.values()),
                self.hint,
                row(self.grow, self.shrink, self.carry, self.keep, self.discard, self.undo, self.redo),
                row(self.new, self.find, self.tidy, self.merge, self.delete),
                row(self.export.button, self.more),
            ]
        )
        self.native.layout().insertWidget(3, self.list, 1)
        self.carry.changed.connect(
            lambda on: perform(bench, lambda _, document: setattr(document, "carry", on))
        )
        self.listen(bench.viewer.layers.selection.events.active, self.refresh)
        self._band: QRubberBand | None = None
        self.listen(bench.boxing, self._show_box)

    def _show_box(self, corners: tuple[QPoint, QPoint] | None = None) -> None:
        self._band = self._band or QRubberBand(QRubberBand.Shape.Rectangle, QApplication.activeWindow())
        if corners:
            self._band.setGeometry(QRect(*map(self._band.window().mapFromGlobal, corners)).normalized())
        self._band.setVisible(bool(corners))

    def refresh(self) -> None:
        document, tool = self.bench.current, tools.tool_in_use(self.bench)
        for each, switch in self.tools.items():
            switch.native.setChecked(each is tool)
        scribbling, painting = tool in (Tool.SCRIBBLE, Tool.BACKGROUND), tool in (Tool.BRUSH, Tool.ERASER)
        keeping = scribbling or tool is Tool.CLICK
        shown = {self.carry: painting, self.keep: keeping, self.discard: keeping}
        for widget in (self.grow, self.shrink, *shown):
            widget.native.setVisible(shown.get(widget, not (scribbling or painting)))
        self.list.refresh()
        if document is None:
            self.hint.value = ""
            return
        project = document.project
        self.hint.value = _NO_REGIONS if tool is Tool.PICK and project.hierarchy is None else _HINTS[tool]
        if tool is Tool.PICK and project.hierarchy is not None and document.armed and document.listed:
            self.hint.value = _ADDING.format(project.catalogue[document.listed[0]].name)
        self.carry.value = document.carry
        self.grow.enabled = self.shrink.enabled = project.hierarchy is not None
        self.keep.enabled = self.discard.enabled = document.pending
        self.undo.enabled, self.redo.enabled = project.can_undo, project.can_redo
        self.merge.enabled, self.delete.enabled = len(document.listed) > 1, bool(document.listed)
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
        add("Save the list of objects…", _save_list, bool(document.project.catalogue))
        add("Load a list of objects…", _load_list)
        for place, other in enumerate(bench.documents):
            if other is not document and other.project.catalogue:
                add(f"Use the list of {other.field.name}", partial(_copy_list, place=place))
        menu.addSeparator()
        add("Take in labels from a file…", _take_file)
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
    if path := ask_open("Take in labels, for the view that is shown or for all", _LABEL_FILES):
        field, view = document.field, bench.view
        photo = field.to_photo(field.views[view])
        editing.take_labels(
            bench, document, lambda: io.read_labels(path, photo, field, input_order=True), view
        )


def _take_layer(bench: Workbench, document: Document, name: str) -> None:
    own_layers.take_in(bench, document, bench.viewer.layers[name])


def _switch_depth(bench: Workbench, document: Document) -> None:
    document.use_depth = not document.use_depth
    editing.update_preview(bench, document)
