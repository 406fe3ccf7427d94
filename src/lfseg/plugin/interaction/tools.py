"""The tools, which are napari's own modes on our layers, and the strokes that they make."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import Any

from napari.layers import Labels

from lfseg.plugin import clicking, editing, results
from lfseg.plugin.canvas.layers import EDITABLE
from lfseg.plugin.document import BACKGROUND, LINK, Document
from lfseg.plugin.interaction import depth_brush
from lfseg.plugin.messages import reported
from lfseg.plugin.workbench import Workbench

_SCRIBBLE_WIDTH = 1 / 80  # of a view's longer side


class Tool(Enum):
    """Each has a button, and is one of our layers in one of napari's modes."""

    CLICK = "Click", "objects", "pan_zoom", "Click on an object, or drag a box round it, to get all of it (A)"
    PICK = "Pick", "objects", "pan_zoom", "Make objects of regions, whose size a slider sets (Shift+A)"
    BRUSH = "Brush", "objects", "paint", "Paint on the selected object (P; F fills)"
    ERASER = "Erase", "objects", "erase", "Erase from the objects (E)"
    SCRIBBLE = "Scribble", "scribbles", "paint", "Draw a line on an object, and its outline is found (S)"
    BACKGROUND = "Background", "scribbles", "paint", "Scribble on what belongs to no object (Shift+S)"

    def __init__(self, text: str, role: str, mode: str, tip: str) -> None:
        self.text, self.role, self.mode, self.tip = text, role, mode, tip


def tool_in_use(bench: Workbench) -> Tool | None:
    """What the mouse does, as told by napari's active layer and its mode."""
    document, layer = bench.current, bench.viewer.layers.selection.active
    if document is None or (layer is not None and layer not in document.layers.values()):
        return None
    if layer is None or layer.mode == "pan_zoom":
        return Tool.CLICK if document.clicks else Tool.PICK
    role = layer.metadata[LINK].role
    if role == "scribbles":
        return Tool.BACKGROUND if layer.selected_label == document.background else Tool.SCRIBBLE
    if role == "objects" and layer.mode in ("paint", "erase", "fill", "polygon"):
        return Tool.ERASER if layer.mode == "erase" else Tool.BRUSH
    return None


def in_turn(action: Callable[..., object], **options: Any) -> Callable[[Workbench, Document], None]:
    """An action that builds on the last click, and so waits for its outline while Click is the tool."""

    def act(bench: Workbench, document: Document) -> None:
        if tool_in_use(bench) is Tool.CLICK:
            bench.jobs.after(partial(action, bench, document, **options), document)
        else:
            action(bench, document, **options)

    return act


def use(bench: Workbench, document: Document, tool: Tool) -> None:
    """Select the layer and the mode that make up a tool."""
    role = tool.role
    if tool is not Tool.CLICK:
        editing.keep_click(bench, document)
    if tool is Tool.BACKGROUND and document.background is None:
        document.project.describe(document.cleared, *BACKGROUND)
    if tool.mode == "pan_zoom":
        document.clicks = tool is Tool.CLICK
    bench.on_click = None
    bench.drop(document, "marks")
    bench.bring_forward(document, role)
    bench.set_visible(document, "objects", True)
    if tool is Tool.PICK and document.project.hierarchy is not None:
        bench.show_level(document)
    if role == "scribbles" or tool is Tool.CLICK:
        bench.hide_level(document)
    if role != "scribbles" and not document.pending:
        bench.drop(document, "scribbles", "preview")
        if document.background and document.background not in document.project.objects.counts():
            document.project.delete(document.background)
    elif "preview" in document.layers:
        bench.set_visible(document, "preview", document.preview is not None)
    bench.redraw(document)
    layer = bench.viewer.layers.selection.active = document.layers[role]
    layer.mode = tool.mode
    layer.selected_label = document.background if tool is Tool.BACKGROUND else document.label
    if tool is Tool.CLICK:
        clicking.begin(bench, document)
    elif tool is Tool.PICK and document.project.hierarchy is None:
        results.segment(bench, document)
    elif document.project.scene is None:
        results.with_depth(bench, document)
    bench.changed.emit()


def wire(bench: Workbench, document: Document, role: str) -> None:
    """Connect a new layer's strokes, label and undo to the project of whichever light field it then shows."""
    layer = document.layers[role]
    if not isinstance(layer, Labels):
        return

    def acting(action: Callable[[Workbench, Document], object]) -> Callable[..., object]:
        return lambda *_: LINK in layer.metadata and action(bench, layer.metadata[LINK].document)

    # napari's own history knows only the slice that was painted. Its keys call these two methods.
    layer.undo, layer.redo = acting(editing.undo), acting(editing.redo)
    layer.events.mode.connect(lambda _: bench.changed.emit())
    if role in ("marks", *EDITABLE):
        layer.events.paint.connect(acting(partial(_painted, layer=layer)))
    else:
        layer.editable = False
        # napari makes a layer editable again whenever its data or the number of axes shown changes.
        layer.events.editable.connect(lambda _: setattr(layer, "editable", LINK not in layer.metadata))
    if role not in EDITABLE:
        return
    layer.selected_label = document.label
    layer.bind_key("M", acting(in_turn(editing.new_object)))  # napari's for a new label
    layer.events.selected_label.connect(acting(_label_follower(layer)))
    if role == "scribbles":
        layer.brush_size = max(1, round(max(document.field.size) * _SCRIBBLE_WIDTH))
    if document.pending and document.preview is None:
        editing.update_preview(bench, document)


def _label_follower(layer: Labels) -> Callable[[Workbench, Document], None]:
    """An action that follows napari's own label box and colour picker."""
    known = layer.selected_label

    def announced(bench: Workbench, document: Document) -> None:
        nonlocal known
        old, known = known, int(layer.selected_label)
        # napari also announces the label, unchanged, with each new colour map.
        if known > 0 and known not in (old, document.label, document.background):
            editing.choose(bench, document, [known], armed=True)

    return announced


def _painted(bench: Workbench, document: Document, layer: Labels) -> None:
    """The brush reports after its last write, but a polygon or a scripted fill before its only one."""
    if not layer.data.wet:
        layer.data.after_write = partial(_painted, bench, document, layer)
        return
    layer.data.wet = False
    if layer is document.layers.get("marks"):
        depth_brush.fill(bench, document)
        return
    project, carry = document.project, document.carry and layer is document.layers.get("objects")

    def end() -> None:
        with editing.making(bench, document):
            project.end_stroke(carry=carry)
            # What is scribbled on is listed at once, so that the user can come back to it.
            for number in project.scribbles.counts():
                project.describe(number)
        editing.edited(bench, document)

    with reported():
        if carry and project.scene is None:
            results.with_depth(bench, document, end)
        else:
            end()
