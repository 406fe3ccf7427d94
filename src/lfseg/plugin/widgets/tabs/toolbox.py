"""The tools that make objects, with a hint and the buttons that the one in use needs."""

from functools import partial

from magicgui.widgets import CheckBox
from qtpy.QtCore import QPoint, QRect
from qtpy.QtWidgets import QApplication, QRubberBand

from lfseg.labelling.clicks import model
from lfseg.plugin import clicking, editing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import tools
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.interaction.tools import Tool, in_turn
from lfseg.plugin.widgets.section import Section, note, row, toggle
from lfseg.plugin.workbench import Workbench

_HINTS = {
    Tool.CLICK: "Click an object, or drag a box round it, to get it in all views. Shift+drag pans.",
    Tool.PICK: "Click a region to make it an object. Shift+click or Shift+drag adds more; Ctrl removes.",
    Tool.BRUSH: "Paint in a view or an EPI. The keys [ and ] change the size of the brush.",
    Tool.ERASER: "Erase in a view or an EPI. The keys [ and ] change the size of the eraser.",
    Tool.SCRIBBLE: "Draw a line inside the object. Where too much is taken, use Background.",
    Tool.BACKGROUND: "Draw a line through each kind of surroundings. Keep leaves the background out.",
    None: "Choose a tool to go on with this light field's objects, or select one of its layers.",
}
_PREVIEW = (
    "Stripes are a preview. Shift+click adds, Ctrl+click takes away. A class or the next click keeps it."
)
_SELECTED = "A number key sets the class. Shift+click adds to the selected object, Ctrl+click takes away."
_UNAIDED = "Click an object, and Shift+click its other parts. With the model, one click would give all of it."
_ADDING = "Each click adds a region to {}; Ctrl removes. N starts another object."
_NO_REGIONS = "Press Segment to find regions to pick."


class ToolsWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.tools = {
            tool: toggle(tool.text, tool.tip, partial(perform, bench, partial(tools.use, tool=tool)))
            for tool in Tool
        }
        self.find = self.command("Find", "Find all the objects of the scene, with the model", clicking.find)
        self.hint = note(lines=2)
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
        self.discard = self.command("Clear", "Drop the preview (Esc)", editing.clear_scribbles)
        self.undo = self.command("Undo", "Take back the last step, in all views (Ctrl+Z)", editing.undo)
        self.redo = self.command("Redo", "Make it again (Ctrl+Shift+Z)", editing.redo)
        click, *others, background = self.tools.values()
        actions = background, self.grow, self.shrink, self.carry, self.keep, self.discard
        self.extend([row(click, self.find, *others), self.hint, row(*actions, self.undo, self.redo)])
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
        shown = {self.tools[Tool.BACKGROUND]: scribbling, self.carry: painting}
        shown |= dict.fromkeys((self.keep, self.discard), not painting and tool is not Tool.PICK)
        shown |= dict.fromkeys((self.grow, self.shrink), not (scribbling or painting))
        for widget, visible in shown.items():
            widget.native.setVisible(visible)
        self.hint.value = self._hint(document, tool) if document else ""
        self.hint.tooltip = f"To get the model: {model.INSTALL}" * (self.hint.value == _UNAIDED)
        if document is not None:
            project, self.carry.value = document.project, document.carry
            self.grow.enabled = self.shrink.enabled = bool(project.clicked or project.work.edits.pick)
            self.keep.enabled = self.discard.enabled = document.pending
            self.undo.enabled, self.redo.enabled = project.can_undo, project.can_redo

    def _hint(self, document: Document, tool: Tool | None) -> str:
        project = document.project
        if tool is Tool.PICK and project.hierarchy is None:
            return _NO_REGIONS
        if tool is Tool.PICK and document.armed and document.listed:
            return _ADDING.format(project.catalogue[document.listed[0]].name)
        if tool is Tool.CLICK and project.clicked:
            return _PREVIEW
        if tool is Tool.CLICK and document.listed and not document.armed:
            return _SELECTED
        return _UNAIDED if tool is Tool.CLICK and self.bench.model is False else _HINTS[tool]
