"""The brush that marks depth as wrong. It paints on a layer of its own, which each fill clears."""

from functools import partial

from lfseg.plugin import results
from lfseg.plugin.document import Document
from lfseg.plugin.workbench import Workbench

_WIDTH = 1 / 20  # of a view's longer side


def in_use(bench: Workbench) -> bool:
    """Whether the mouse now marks depth."""
    layer = bench.current.layers.get("marks") if bench.current else None
    return layer is not None and layer is bench.viewer.layers.selection.active and layer.mode == "paint"


def toggle(bench: Workbench, document: Document) -> None:
    """Take up the brush, over the disparity, or put it down."""
    if in_use(bench):
        bench.drop(document, "marks")
        bench.viewer.layers.selection.active = document.layers["views"]
    else:
        bench.bring_forward(document, "disparity")
        is_new = "marks" not in document.layers
        layer = bench.viewer.layers.selection.active = bench.layer(document, "marks")
        layer.mode, layer.selected_label, bench.on_click = "paint", 1, None
        if is_new:
            layer.brush_size = max(1, round(max(document.field.size) * _WIDTH))
    bench.changed.emit()


def fill(bench: Workbench, document: Document) -> None:
    """Fill the stroke that has just ended. It waits for those before it."""
    work = partial(document.project.refill_depth, document.marks.snapshot(), None)
    document.marking.undo()
    document.layers["marks"].refresh(extent=False)
    results.change_depth(bench, document, "Filling depth", work, overtakes=False)
