"""The state that all widgets of one viewer share."""

import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari.utils.events import Event
from psygnal import Signal

from lfseg.lightfield import LightField
from lfseg.plugin.ahead import Ahead, head_start
from lfseg.plugin.canvas import layers
from lfseg.plugin.canvas.display import Display
from lfseg.plugin.canvas.orientation import AXES, Ray
from lfseg.plugin.document import LINK, Document, Link
from lfseg.plugin.jobs import Jobs
from lfseg.plugin.messages import reported, tell
from lfseg.project import Project
from lfseg.sequence.frame import Frame


class Workbench(Display):
    """Follows a viewer's layers, to open and close light fields. The widgets work on the `current` one."""

    #: A layer has joined a light field: ``(document, role)``.
    linked = Signal(object, str)
    #: A light field has been opened.
    opened = Signal(object)
    #: The corners of the box that is being dragged, on the screen, or None when it is let go.
    boxing = Signal(object)
    #: What is `unopened` can be read in more than one way.
    undecided = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.jobs = Jobs()
        self.ahead = Ahead(lambda: self.jobs.working)
        #: Whether a light field is made ready for clicks as soon as it is opened.
        self.eager = True
        #: The class that new objects take.
        self.current_class: str | None = None
        #: While set, this takes the clicks on the canvas in place of picking.
        self.on_click: Callable[[Ray], object] | None = None
        #: Whether a mouse button is down on the canvas.
        self.dragging = False
        #: The pretrained model that clicks use; False for none, and None while that is not settled.
        self.model: str | Literal[False] | None = None
        #: Asks the user a question.
        self.confirm: Callable[[str], bool] = lambda question: False
        #: What the user last tried to open, unless that has opened.
        self.unopened: Path | None = None

    def choose(self, document: Document | None) -> None:
        if document is not self.current:
            super().choose(document)
            if document is not None and self.current_class not in document.project.classes:
                self.current_class = None
            self.jobs.soon(self.arrange)  # napari may be in the middle of changing its list

    def start(self) -> None:
        """Take up the light fields that the viewer has, and those that it gets from now on."""
        for layer in list(self.viewer.layers):
            self._notice(layer)
        self.viewer.layers.events.inserted.connect(self._inserted)
        self.viewer.layers.events.removed.connect(self._removed)
        self.viewer.layers.selection.events.active.connect(self._activated)
        for layer in reversed(self.viewer.layers):
            self._offer(layer)

    def open(self, project: Project, like: Document | None = None) -> Iterator[None]:
        """Add a project's layers, one for each step. It gets the tool and the display of `like`."""
        document, self.unopened = Document(project), None
        if like is not None:
            document.take_looks(like)
        elif self.eager and self.model is not False:
            head_start(project)
        for role in layers.saved_roles(document):
            self.viewer.add_layer(Layer.create(*layers.layer_data(document, role)))
            yield

    def replace(self, old: Document, project: Project) -> Document:
        """Show a project in the place of another, with the same tool and display."""
        still = old.sequence is None and not isinstance(project, Frame)
        if still and old is self.current and old.layers["views"].rgb == (project.field.views.shape[4] > 1):
            new = self._hand_over(old, project)
        else:
            list(self.open(project, like=old))  # all at once, so that no edit falls between the two
            new = self.documents[-1]
            self.drop(old, *old.layers)
        for role, layer in new.layers.items():
            layer.name = layers.name_of(new, role)
        return new

    def _hand_over(self, old: Document, project: Project) -> Document:
        """Keep the layers, since napari takes seconds to remove and add them."""
        new = Document(project)
        new.take_looks(old)
        self.drop(old, *old.layers.keys() - layers.HANDED_OVER)
        new.layers, old.layers, self.current = old.layers, {}, new
        self.documents.append(new)
        self._close(old)
        for role, layer in new.layers.items():
            layer.metadata[LINK] = Link(new, role)
        self.show_anew(new)
        self.opened.emit(new)
        return new

    def take_up(self, layer: Image) -> None:
        """Make a 4D image layer of the user's own a light field, where it lies."""
        document = Document(Project(LightField(layer.data, name=layer.name)))
        layer.axis_labels, document.adopted = AXES, True
        layer.metadata[LINK] = Link(document, "views")
        self._notice(layer)

    def close(self) -> None:
        """Before the program ends: finish writing, and leave unsaved work where it will be found again."""
        self.jobs.abandon()
        self.ahead.forget()
        for document in self.documents:
            self._close_autosave(document, None)
        self.jobs.wait()

    def _offer(self, layer: Layer) -> None:
        """Take up a layer of the user's own, unless that would take them away from another light field."""
        if self.current is None and is_light_field(layer):
            with reported():
                self.take_up(layer)

    def _inserted(self, event: Event) -> None:
        self._notice(event.value)
        self._offer(event.value)
        self.changed.emit()

    def _notice(self, layer: Layer) -> None:
        if not isinstance(link := layer.metadata.get(LINK), Link):
            return
        document, role = link
        if document.layers.setdefault(role, layer) is not layer:  # a duplicate is the user's own
            del layer.metadata[LINK]
            return
        layers.update(document, role, layer)
        if role == "views":
            self.documents.append(document)
            self.choose(document)
            layer.events.data.connect(self._replaced)
            for name in layers.PLACEMENT:
                getattr(layer.events, name).connect(self._moved)
        elif document is not self.current and self.current is not None:
            self.jobs.soon(self.arrange)
        self.linked.emit(document, role)
        if role == "views":
            self.opened.emit(document)

    def _removed(self, event: Event) -> None:
        self.unlink(event.value)

    def unlink(self, layer: Layer) -> None:
        """Part a layer from its light field. Without its views, that closes."""
        if isinstance(link := layer.metadata.pop(LINK, None), Link):
            document, role = link
            document.layers.pop(role, None)
            document.shown.pop(role, None)
            if role == "views" and document in self.documents:
                self._close(document)
        self.changed.emit()

    def _replaced(self, event: Event) -> None:
        """Other pixels are another light field."""
        layer = event.source
        if isinstance(link := layer.metadata.get(LINK), Link) and link.role == "views":
            if layer.data is link.document.filled:
                return
            self.unlink(layer)
            self._offer(layer)

    def _moved(self, event: Event) -> None:
        """Keep the layers on the views, wherever the user puts those."""
        if isinstance(link := event.source.metadata.get(LINK), Link):
            for role in link.document.layers.keys() & layers.ROLES[1:]:
                setattr(link.document.layers[role], event.type, layers.placement(event.source)[event.type])

    def _close(self, document: Document) -> None:
        self.documents.remove(document)
        self.jobs.abandon(document)
        self.ahead.forget(document.project)
        if document is self.current:
            self.current = None

        def tidy() -> None:
            self.drop(document, *document.layers)
            if self.current is None and self.documents:
                self.choose(self.documents[-1])

        def closed(_: None) -> None:
            if document.project.unsaved:
                tell(f"The unsaved work on {document.name} will be offered when you open it again.")

        self.jobs.soon(tidy)
        self._close_autosave(document, closed)
        # Layers are full of reference cycles, and only a collection frees what they hold.
        self.jobs.run("Freeing memory", lambda _: None, lambda _: gc.collect(), quiet=True)

    def _close_autosave(self, document: Document, done: Callable[[None], None] | None) -> None:
        self.jobs.run("Closing", lambda _: document.autosave.close(), done, quiet=True, writes=True)

    def _activated(self, event: Event) -> None:
        link = None if event.value is None or self._adding else event.value.metadata.get(LINK)
        if isinstance(link, Link) and link.document in self.documents:
            self.choose(link.document)


def is_light_field(layer: Layer) -> bool:
    """Whether a layer that is not ours has the shape of a light field as it stands."""
    plain = isinstance(layer, Image) and not layer.multiscale and LINK not in layer.metadata
    return plain and layer.ndim == len(AXES) and not is_stack(layer)


def is_stack(layer: Image) -> bool:
    """Whether a layer is a flat stack of pictures. napari takes the colours of small ones for an axis."""
    shape = layer.data.shape
    return len(shape) == 3 or (len(shape) == 4 and (layer.rgb or (shape[3] in (3, 4) and shape[2] > 4)))
