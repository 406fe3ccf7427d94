"""Follow what a script, napari's console or another plugin does to a project or to the data of its layers."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.edits.catalogue import check_labels
from lfseg.plugin import editing
from lfseg.plugin.canvas import layers
from lfseg.plugin.canvas.arrays import Live
from lfseg.plugin.changes import same
from lfseg.plugin.document import LINK, Document
from lfseg.plugin.messages import reported
from lfseg.plugin.workbench import Workbench


def catch_up(bench: Workbench) -> None:
    """Show the changes that the panel did not make. Direct writes to labels become one step of undo."""
    if bench.jobs.busy or bench.dragging:
        return
    for document in bench.documents:
        if not same(document.drawn, document.state):
            document.project.end_stroke(carry=False)
            for role in layers.EDITABLE & document.layers.keys():
                document.layers[role].data.wet = False
            for role in layers.saved_roles(document):
                bench.layer(document, role)
            editing.edited(bench, document)


def watch_data(bench: Workbench, document: Document, role: str) -> None:
    """Take an array assigned to the objects or scribbles as an edit. Other layers become the user's."""
    layer = document.layers[role]

    def replaced(_: object) -> None:
        if isinstance(data := layer.data, Live) or LINK not in layer.metadata:
            return
        if role not in layers.EDITABLE:
            bench.unlink(layer)
            return
        document = layer.metadata[LINK].document
        with reported():
            try:
                _assign(document, role, data)
            finally:
                with layer.events.data.blocker():
                    layer.data = layers.layer_data(document, role)[0]
                editing.edited(bench, document)

    if role in layers.ROLES[1:]:
        layer.events.data.connect(replaced)


def _assign(document: Document, role: str, data: np.ndarray) -> None:
    project, field = document.project, document.field
    if tuple(data.shape) != field.shape:
        raise InputError(
            f"The {role} have shape {field.shape}, not {data.shape}. Add other labels as a layer, "
            "and take it in under More."
        )
    for view in np.ndindex(field.grid):  # first, so that a refusal changes nothing
        check_labels(data[view])
    for view in np.ndindex(field.grid):
        getattr(project, role)[view] = np.asarray(data[view])
    project.end_stroke(carry=False)
