"""The state that all widgets of one viewer share."""

import gc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari.utils.events import Event
from psygnal import Signal

from lfseg.lightfield import LightField, View
from lfseg.plugin import layers
from lfseg.plugin.document import LINK, Document, Link
from lfseg.plugin.jobs import Jobs
from lfseg.plugin.messages import reported, tell
from lfseg.plugin.orientation import AXES, Ray, Turntable
from lfseg.project import Project


class Workbench:
    """The light fields that are open in a viewer, and their layers. The widgets work on the `current` one."""

    #: The current light field, its results or its objects have changed.
    changed = Signal()
    #: A layer has been redrawn. This alone is emitted for a step of the level.
    redrawn = Signal()
    #: A layer has joined a light field: ``(document, role)``.
    linked = Signal(object, str)

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.jobs = Jobs()
        self.turntable = Turntable(viewer)
        self.documents: list[Document] = []
        self.current: Document | None = None
        #: While set, this takes the clicks on the canvas in place of picking.
        self.on_click: Callable[[Ray], object] | None = None
        self._adding = False
        self.jobs.dropped.connect(self._catch_up)

    def start(self) -> None:
        """Take up the light fields that the viewer has, and those that it gets from now on."""
        for layer in list(self.viewer.layers):
            self._notice(layer)
        self.viewer.layers.events.inserted.connect(self._inserted)
        self.viewer.layers.events.removed.connect(self._removed)
        self.viewer.layers.selection.events.active.connect(self._activated)
        if self.current is None:
            with reported():
                self.take_up(next(filter(is_light_field, reversed(self.viewer.layers)), None))

    @property
    def view(self) -> View:
        """The view that the canvas shows, or that its EPI passes through."""
        assert self.current is not None
        return self.turntable.focus(self.current.layers["views"])[:2]

    def open(self, project: Project) -> Iterator[None]:
        """Add a project's layers, one for each step."""
        document = Document(project)
        for role in layers.saved_roles(document):
            self._add(layers.layer_data(document, role))
            yield

    def take_up(self, layer: Image | None) -> None:
        """Make a 4D image layer of the user's own a light field, where it lies."""
        if layer is not None:
            document = Document(Project(LightField(layer.data, name=layer.name)))
            layer.axis_labels = AXES
            layer.metadata[LINK] = Link(document, "views")
            self._notice(layer)

    def choose(self, document: Document | None) -> None:
        """Make a light field current. They all lie in one place, so the layers of the others are hidden."""
        old, self.current = self.current, document
        if document is old:
            return
        if old is not None:
            old.put_away = [role for role, layer in old.layers.items() if layer.visible]
            for role in old.put_away:
                old.layers[role].visible = False
        if document is not None:
            for role in set(document.put_away) & document.layers.keys():
                document.layers[role].visible = True
            views = document.layers["views"]
            if self.viewer.layers.selection.active not in document.layers.values():
                self.viewer.layers.selection.active = document.layers.get("objects", views)
            self.turntable.start_at(
                views, (*document.field.centre, *(size // 2 for size in document.field.size))
            )
        self.changed.emit()

    def layer(self, document: Document, role: str) -> Layer:
        """One layer of a light field. It is added if it is not there yet, or was deleted."""
        if role not in document.layers:
            self._add(layers.layer_data(document, role), document, role)
        return document.layers[role]

    def redraw(self, document: Document) -> None:
        """Bring a light field's layers up to date with its project."""
        for role, layer in list(document.layers.items()):
            layers.update(document, role, layer)
        self.redrawn.emit()

    def refresh(self, document: Document) -> None:
        """Bring the layers and the widgets up to date."""
        self.redraw(document)
        self.changed.emit()

    def show_result(self, document: Document, role: str, data: Any, view: View | None = None) -> None:
        """Show a `LightField`, or one picture of a `view`, as a layer. It replaces the last of that role."""
        if document not in self.documents:
            return
        views = document.layers["views"]
        field = (
            data if isinstance(data, LightField) else LightField(_as_grid(data), linear=document.field.linear)
        )
        data, settings = layers.picture_data(field)
        corner = (0, 0) if field.grid == document.field.grid else document.field.check_view(view)
        settings["translate"] = views.data_to_world((*corner, 0, 0))
        layer = document.layers.get(role)
        if layer is not None and layer.rgb == settings["rgb"]:
            layer.data = data
            for name in ("translate", "contrast_limits", "gamma"):
                if not np.array_equal(getattr(layer, name), settings[name]):
                    setattr(layer, name, settings[name])
        else:
            if layer is not None:
                self.viewer.layers.remove(layer)
            self._add((data, layers.common_settings(document, role) | settings, "image"), document, role)
        self.bring_forward(document, role)

    def bring_forward(self, document: Document, role: str) -> None:
        """Show a layer. Labels go on top of the views and of each other; another picture is shown alone."""
        wanted = self.layer(document, role)
        for other, layer in document.layers.items():
            if other == "views" or layer is wanted:
                self.set_visible(document, other, True)
            elif isinstance(layer, Image) or (isinstance(wanted, Image) and role != "views"):
                self.set_visible(document, other, False)

    def set_visible(self, document: Document, role: str, visible: bool) -> None:
        """Show or hide a layer: now, or when its light field is next the current one."""
        layer = self.layer(document, role)
        if document is not self.current:
            document.put_away = [each for each in document.put_away if each != role] + [role] * visible
        elif layer.visible != visible:
            layer.visible = visible

    def close(self) -> None:
        """Stop all jobs, and leave unsaved work where it will be found again."""
        self.jobs.cancel()
        for document in self.documents:
            self.jobs.run(
                "Closing", lambda _, each=document: each.autosave.close(), owner=document, quiet=True
            )

    def _add(self, data: layers.LayerData, document: Document | None = None, role: str = "") -> None:
        """Add a layer. With a `document`, it goes to its place among the others, and the selection stays."""
        layer = Layer.create(*data)
        if document is None:
            self.viewer.add_layer(layer)
            return
        rank = {name: place for place, name in enumerate(layers.ROLES)}
        below = [each for name, each in document.layers.items() if rank.get(name, 0.5) <= rank.get(role, 0.5)]
        active = self.viewer.layers.selection.active
        if document is not self.current and layer.visible:
            layer.visible = False
            document.put_away.append(role)
        self._adding = True
        try:
            self.viewer.layers.insert(max(map(self.viewer.layers.index, below)) + 1, layer)
            self.viewer.layers.selection.active = active
        finally:
            self._adding = False

    def _catch_up(self, owner: object) -> None:
        if isinstance(owner, Document) and owner in self.documents:
            self.refresh(owner)

    def _inserted(self, event: Event) -> None:
        self._notice(event.value)
        if self.current is None and is_light_field(event.value):
            with reported():
                self.take_up(event.value)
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
        self.linked.emit(document, role)

    def _removed(self, event: Event) -> None:
        if isinstance(link := event.value.metadata.pop(LINK, None), Link):
            document, role = link
            document.layers.pop(role, None)
            document.shown.pop(role, None)
            if role == "views" and document in self.documents:
                self._close(document)
        self.changed.emit()

    def _close(self, document: Document) -> None:
        self.documents.remove(document)
        self.jobs.cancel(document)
        if document is self.current:
            self.current = None

        # napari may be in the middle of removing the other layers, so those wait their turn.
        def tidy(_: None) -> None:
            for layer in list(document.layers.values()):
                if layer in self.viewer.layers:
                    self.viewer.layers.remove(layer)
            if self.current is None and self.documents:
                self.choose(self.documents[-1])
            if document.project.modified and document.project.can_undo:
                tell(f"The unsaved work on {document.field.name} will be offered when you open it again.")

        self.jobs.run("Closing", lambda _: document.autosave.close(), tidy, owner=document, quiet=True)
        # Layers are full of reference cycles, and only a collection frees what they hold.
        self.jobs.run("Freeing memory", lambda _: None, lambda _: gc.collect(), quiet=True)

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


def _as_grid(picture: np.ndarray) -> np.ndarray:
    return np.atleast_3d(picture)[None, None]
