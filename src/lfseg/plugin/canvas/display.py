"""The layers of the open light fields: adding them in their place, showing, hiding and redrawing them."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from psygnal import Signal

from lfseg.lightfield import LightField, View
from lfseg.plugin.canvas import layers
from lfseg.plugin.canvas.orientation import Orientation, Turntable, to_world
from lfseg.plugin.document import Document

_MISSING = "Missing or black view"


class Display:
    """Light fields all lie in one place, so the others keep only their views in the list, hidden."""

    #: The current light field, its results or its objects have changed.
    changed = Signal()
    #: A layer has been redrawn. This alone is emitted for a step of the level.
    redrawn = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.turntable = Turntable(viewer)
        self.documents: list[Document] = []
        self.current: Document | None = None
        self._adding = False
        viewer.dims.events.order.connect(self._turned)
        viewer.dims.events.range.connect(self._limit_sliders)
        for signal in (viewer.dims.events.point, viewer.dims.events.order, self.changed):
            signal.connect(self._mark_missing)

    @property
    def view(self) -> View:
        """The view that the canvas shows, or that its EPI passes through."""
        assert self.current is not None
        return self.turntable.focus(self.current.layers["views"])[:2]

    def choose(self, document: Document | None) -> None:
        """Make a light field current."""
        old, self.current = self.current, document
        if document is old:
            return
        if old is not None:
            old.put_away |= {role for role, layer in old.layers.items() if layer.visible}
            for layer in old.layers.values():
                layer.visible = False
        if document is not None:
            for role in document.put_away & document.layers.keys():
                document.layers[role].visible = True
            views = document.layers["views"]
            if self.viewer.layers.selection.active not in document.layers.values():
                self.viewer.layers.selection.active = views
            self._start_at_centre(document)
        self.changed.emit()

    def show_anew(self, document: Document) -> None:
        """Fill the layers that the current light field has taken over from another."""
        for role, layer in document.layers.items():
            layers.refill(document, role, layer)
        self._start_at_centre(document)

    def _start_at_centre(self, document: Document) -> None:
        self._limit_sliders()
        height, width = document.field.size
        if document.sequence:
            self.viewer.dims.set_point(
                -5, document.layers["views"].data_to_world((document.frame, 0, 0, 0, 0))[0]
            )
        self.turntable.start_at(document.layers["views"], (*document.field.centre, height // 2, width // 2))

    def arrange(self) -> None:
        """Take out the layers of the other light fields, and bring back those of the current one."""
        for other in self.documents:
            if other is not self.current:
                self.drop(other, *other.layers.keys() - {"views"})
        if (document := self.current) is not None and (shown := document.put_away):
            document.put_away = set()
            for role in layers.ROLES:
                if role in shown or role in layers.saved_roles(document):
                    self.set_visible(document, role, role in shown)
            if self.viewer.layers.selection.active is document.layers["views"] and "objects" in shown:
                self.viewer.layers.selection.active = document.layers["objects"]

    def drop(self, document: Document, *roles: str) -> None:
        """Take layers out of the list until they are next needed."""
        if going := [layer for role, layer in document.layers.items() if role in roles]:
            with self.viewer.layers.batched_update():  # or napari collects all garbage for each
                for layer in filter(self.viewer.layers.__contains__, going):
                    self.viewer.layers.remove(layer)

    def layer(self, document: Document, role: str) -> Layer:
        """One layer of a light field. It is added if it is not there yet, or was deleted."""
        if role not in document.layers:
            self._add(layers.layer_data(document, role), document, role)
        return document.layers[role]

    def redraw(self, document: Document) -> None:
        """Bring a light field's layers up to date with its project."""
        document.drawn, document.known = document.state, set(document.project.catalogue)
        if document.pixels is not document.field.views:  # effects were made from the views as they were
            self.drop(document, *document.layers.keys() - set(layers.ROLES))
        for role, layer in list(document.layers.items()):
            layers.update(document, role, layer)
        self._show_guides(document)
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
            data if isinstance(data, LightField) else document.field.derived(np.atleast_3d(data)[None, None])
        )
        data, settings = layers.picture_data(field)
        corner = (0, 0) if field.grid == document.field.grid else document.field.check_view(view)
        settings["translate"] = to_world(views, (*corner, 0, 0))
        layer = document.layers.get(role)
        if layer is not None and layer.rgb == settings["rgb"]:
            layer.data = data
            for name in ("translate", "contrast_limits", "gamma"):
                if not np.array_equal(getattr(layer, name), settings[name]):
                    setattr(layer, name, settings[name])
        else:
            self.drop(document, role)
            self._add((data, layers.common_settings(document, role) | settings, "image"), document, role)
        self.bring_forward(document, role)

    def bring_forward(self, document: Document, role: str) -> None:
        """Show a layer. Labels go on top of the views and of each other; another picture is shown alone."""
        wanted = self.layer(document, role)
        if role != "views":  # the last effect stays only to be compared with the views
            self.drop(document, *document.layers.keys() - {role, *layers.LASTING})
        for other, layer in document.layers.items():
            if other in ("views", "marks") or layer is wanted:
                self.set_visible(document, other, True)
            elif isinstance(layer, Image) or (isinstance(wanted, Image) and role != "views"):
                self.set_visible(document, other, False)
        self._show_guides(document)

    def set_visible(self, document: Document, role: str, visible: bool) -> None:
        """Show or hide a layer: now, or when its light field is next the current one."""
        layer = self.layer(document, role)
        if document is not self.current:
            document.put_away = document.put_away | {role} if visible else document.put_away - {role}
        elif layer.visible != visible:
            layer.visible = visible

    def show_level(self, document: Document) -> None:
        """Put the regions in front, in their style, with the objects on top."""
        # A contour is a ray wide, which in an angular patch is a whole cell.
        lines = document.style == "contours" and self.turntable.orientation is not Orientation.PATCH
        self.set_visible(document, "contours", lines)
        self.set_visible(document, "regions", not lines)
        self.bring_forward(document, "objects")

    def hide_level(self, document: Document) -> None:
        """Put the regions away, where they would hide the outlines of objects."""
        for role in {"regions", "contours"} & document.layers.keys():
            self.set_visible(document, role, False)

    def set_level(self, document: Document, count: int) -> None:
        """Go to so many regions, and show them if they are hidden."""
        document.regions = count
        self.redraw(document)
        if document.project.hierarchy is not None and not document.shows_level:
            self.show_level(document)

    def _show_guides(self, document: Document) -> None:
        """They go with the objects, and cost nothing while they have nothing to show."""
        if document is self.current and "objects" in document.layers:
            wanted = document.layers["objects"].visible and bool(document.listed or document.pending)
            if wanted or "guides" in document.layers:
                self.set_visible(document, "guides", wanted)

    def _limit_sliders(self) -> None:
        """napari lets the sliders run over hidden layers too, and so past the views of a smaller grid."""
        others = [
            layer for each in self.documents if each is not self.current for layer in each.layers.values()
        ]
        shown = [layer for layer in self.viewer.layers if layer not in others]
        if shown:
            extent = self.viewer.layers.get_extent(shown)
            if len(extent.step) == self.viewer.dims.ndim:
                self.viewer.dims.range = tuple(zip(*extent.world, extent.step, strict=True))

    def _mark_missing(self) -> None:
        """Say so on the canvas, while it shows a view that holds no picture."""
        overlay, document = self.viewer.canvas.overlays.text, self.current
        shown = document and "views" in document.layers and self.turntable.orientation is Orientation.VIEW
        if document and shown and document.field.is_missing(*self.view):
            overlay.update({"text": _MISSING, "visible": True, "position": "top_center"})
        elif overlay.text == _MISSING:
            overlay.update({"text": "", "visible": False})

    def _turned(self) -> None:
        if (document := self.current) is not None and document.style == "contours" and document.shows_level:
            self.show_level(document)

    def _add(self, data: layers.LayerData, document: Document, role: str) -> None:
        """Add a layer at its place among the others. The selection stays."""
        layer = Layer.create(*data)
        rank = {name: place for place, name in enumerate(layers.ROLES)}
        below = [each for name, each in document.layers.items() if rank.get(name, 0.5) <= rank.get(role, 0.5)]
        active = self.viewer.layers.selection.active
        if document is not self.current and layer.visible:
            layer.visible = False
            document.put_away.add(role)
        self._adding = True
        try:
            self.viewer.layers.insert(max(map(self.viewer.layers.index, below)) + 1, layer)
            self.viewer.layers.selection.active = active
        finally:
            self._adding = False
