"""Layers of the user's own: image layers as light fields, and labels layers to and from a project."""

import math

import numpy as np
from napari.layers import Image, Labels, Layer

from lfseg.core.errors import InputError
from lfseg.core.lazy import PerView
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, report
from lfseg.edits.marks import is_smaller_copy
from lfseg.lightfield import LightField, View
from lfseg.plugin import editing
from lfseg.plugin.canvas.layers import common_settings
from lfseg.plugin.document import LINK, Document
from lfseg.plugin.workbench import Workbench, is_stack
from lfseg.project import Project


def may_be_views(layer: Layer) -> bool:
    """Whether another's layer is a light field, a stack of its views, or a file that may hold them."""
    if not isinstance(layer, Image) or layer.multiscale or LINK in layer.metadata:
        return False
    if layer.ndim == 2:
        return layer.source.path is not None
    return layer.ndim in (3, 4) or (
        layer.ndim == 5 and not layer.rgb and layer.data.shape[4] < min(layer.data.shape[2:4])
    )


def likely_grid(count: int) -> tuple[int, int]:
    """The squarest grid of so many views."""
    rows = max(rows for rows in range(1, math.isqrt(count) + 1) if count % rows == 0)
    return rows, count // rows


def fold(bench: Workbench, layer: Image, grid: tuple[int, int]) -> None:
    """Replace a layer of three or five axes by a light field on its pixels. A stack is cut into `grid`.

    Only a layer of four axes lines up with labels, and any other would stretch the sliders even if hidden.
    """
    views = layer.data
    if is_stack(layer):
        stack = views
        if math.prod(grid) != stack.shape[0]:
            raise InputError(
                f"A grid of {grid[0]}x{grid[1]} does not hold the {stack.shape[0]} views of the stack."
            )
        shape = (*grid, *stack.shape[1:])
        if isinstance(stack, np.ndarray):
            views = stack.reshape(shape)
        else:
            views = PerView(shape, stack.dtype, lambda row, col: np.asarray(stack[row * shape[1] + col]))
    project = Project(LightField(views, name=layer.name))
    bench.viewer.layers.remove(layer)
    list(bench.open(project))


def fits(layer: Layer, document: Document) -> bool:
    """Whether a labels layer can be taken in as objects."""
    field = document.field
    return (
        isinstance(layer, Labels)
        and LINK not in layer.metadata
        and (layer.data.shape in (field.shape, field.size) or is_smaller_copy(layer.data.shape, field.size))
    )


def take_in(bench: Workbench, document: Document, layer: Labels) -> None:
    """Make objects of a labels layer. One of two axes belongs to the view that is shown."""
    view: View | None = bench.view if layer.ndim == 2 else None
    data = layer.data
    editing.take_labels(bench, document, lambda: data, view)
    layer.visible = False


def copy_level(bench: Workbench, document: Document) -> None:
    """Add the regions that are shown as an ordinary labels layer, which belongs to no project."""
    labels, count = document.labels(), document.regions
    dtype = np.promote_types(labels.dtype, np.uint16)  # with room for more labels
    check_memory(labels.size * dtype.itemsize, "A copy of the regions", "Export them to a file instead.")

    def work(progress: Progress) -> np.ndarray:
        copy = np.empty(labels.shape, dtype)
        for row in range(len(copy)):
            copy[row] = labels[row]
            report(progress, "Copying", (row + 1) / len(copy))
        return copy

    def show(copy: np.ndarray) -> None:
        settings = common_settings(document, f"{count} regions")
        del settings["metadata"]
        bench.viewer.add_labels(copy, **settings)

    bench.jobs.run("Copying the regions", work, show, owner=document)
