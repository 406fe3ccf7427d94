"""Turn the canvas between views, EPIs and angular patches."""

import weakref
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.events import Event

Ray: TypeAlias = tuple[int, int, int, int]

AXES = ("row", "col", "y", "x")
_FILL = 0.9  # of the canvas, across the lines of an EPI
_CLOSE_UP = 1.3  # times the zoom that shows a whole view


class Orientation(Enum):
    """napari's order of ``(row, col, y, x)``: the two axes on sliders, and then the two on the canvas."""

    VIEW = (0, 1, 2, 3)
    HORIZONTAL = (0, 2, 1, 3)
    VERTICAL = (1, 3, 2, 0)
    PATCH = (2, 3, 0, 1)


def to_data(layer: Layer, position: Any) -> np.ndarray:
    """A world position as ``(row, col, y, x)`` of a layer, which may have time before those."""
    return np.array(layer.world_to_data(position))[-len(AXES) :]


def to_world(layer: Layer, ray: Any) -> tuple[float, ...]:
    return tuple(layer.data_to_world(ray))[-len(AXES) :]


def _shape(layer: Layer) -> np.ndarray:
    return np.array(layer.data.shape[: layer.ndim][-len(AXES) :])


def ray_at(layer: Layer, position: tuple[float, ...]) -> Ray | None:
    """The ray of a 4D layer at a world position, if that lies inside it."""
    return next(iter(rays_along(layer, position, position)), None) if len(position) >= len(AXES) else None


def rays_along(layer: Layer, start: tuple[float, ...], stop: tuple[float, ...]) -> list[Ray]:
    """The rays of a 4D layer on the line between two world positions."""
    first, last = np.rint(to_data(layer, start)), np.rint(to_data(layer, stop))
    rays = np.rint(np.linspace(first, last, int(np.abs(last - first).max()) + 1))
    inside = ((rays >= 0) & (rays < _shape(layer))).all(axis=1)
    return [(row, col, y, x) for row, col, y, x in rays[inside].astype(int).tolist()]


class Turntable:
    """Sets the viewer's orientation, and keeps all layers stretched alike while it shows an EPI.

    An EPI has only as many lines as the grid has views. Stretching just then leaves the sliders counting
    views and pixels, and lets layers of the user's own line up with no scale of ours.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._stretch = np.ones(len(AXES))
        self._views: weakref.ref[Layer] | None = None
        #: The zoom of the view that was last left, if it was a close-up.
        self._close_up: float | None = None
        #: The ray last clicked, or turned through.
        self.anchor: Ray = (0, 0, 0, 0)
        viewer.dims.events.order.connect(self._restretch)
        viewer.layers.events.inserted.connect(self._stretch_new)

    @property
    def orientation(self) -> Orientation | None:
        """What the canvas shows; None for an order of axes that is none of ours."""
        shown = self._shown()
        return next((each for each in Orientation if set(each.value[2:]) == set(shown)), None)

    def focus(self, layer: Layer) -> Ray:
        """The ray that the user looks at: under the pointer, or else the `anchor`, or else mid-canvas."""
        viewer, camera = self._viewer, self._viewer.scene.camera
        if viewer.mouse_over_canvas and (ray := ray_at(layer, viewer.cursor.position)):
            return ray
        position = np.array(viewer.dims.point[-len(AXES) :], float)
        if len(position) < len(AXES):  # the layer is on its way in
            return self.anchor
        anchor = to_world(layer, self.anchor)
        reaches = np.array(viewer.canvas.size) / camera.zoom / 2
        for axis, middle, reach in zip(self._shown()[-2:], camera.center[-2:], reaches, strict=True):
            if axis >= 0:
                position[axis] = anchor[axis] if abs(anchor[axis] - middle) <= reach else middle
        last = _shape(layer) - 1
        row, col, y, x = np.rint(to_data(layer, position)).clip(0, last).astype(int).tolist()
        return row, col, y, x

    def start_at(self, layer: Layer, ray: Ray) -> None:
        """Show the whole of another light field."""
        self._views, self._close_up = weakref.ref(layer), None
        self._restretch()
        self.go_to(layer, ray)
        self._viewer.fit_to_view(layers=[layer])

    def turn(self, orientation: Orientation, layer: Layer) -> None:
        """Show the slice of that orientation which holds the ray in `focus`."""
        dims, camera = self._viewer.dims, self._viewer.scene.camera
        ray = self.focus(layer)
        extra = dims.ndim - len(AXES)
        if self.orientation is Orientation.VIEW:
            whole = min(self._zooms(layer, Orientation.VIEW))
            self._close_up = camera.zoom if camera.zoom > _CLOSE_UP * whole else None
        dims.ndisplay = 2
        dims.order = (*range(extra), *(extra + axis for axis in orientation.value))
        self.go_to(layer, ray)
        self._viewer.fit_to_view(layers=[layer])
        # Come back to a close-up, if the view was one, and then about the point.
        if orientation is not Orientation.PATCH and self._close_up:
            centre = list(camera.center)
            for place, axis in enumerate(orientation.value[2:], 1):
                if axis >= 2:
                    centre[place] = to_world(layer, ray)[axis]
            camera.zoom, camera.center = self._close_up, tuple(centre)

    def go_to(self, layer: Layer, ray: Ray) -> None:
        """Move the sliders to one ray of a layer."""
        dims, self.anchor = self._viewer.dims, ray
        dims.point = (*dims.point[: -len(AXES)], *to_world(layer, ray))
        self._viewer.cursor.position = dims.point  # until the pointer moves, it counts as being there

    def _shown(self) -> list[int]:
        dims = self._viewer.dims
        return [axis - dims.ndim + len(AXES) for axis in dims.displayed]

    def _fields(self) -> list[Layer]:
        return [layer for layer in self._viewer.layers if layer.ndim >= len(AXES)]

    def _zooms(self, layer: Layer, orientation: Orientation) -> np.ndarray:
        """The zooms at which a layer, unstretched, just fits the canvas's height and its width."""
        lengths = _shape(layer) * layer.scale[-len(AXES) :] / self._stretch
        return np.divide(self._viewer.canvas.size, lengths[list(orientation.value[2:])])

    def _restretch(self) -> None:
        stretch, views, orientation = np.ones(len(AXES)), self._views and self._views(), self.orientation
        if views is not None and orientation in (Orientation.HORIZONTAL, Orientation.VERTICAL):
            zooms = dict(zip(orientation.value[2:], self._zooms(views, orientation), strict=True))
            angular, spatial = sorted(zooms)
            stretch[angular] = max(1, int(_FILL * zooms[angular] / (self._close_up or zooms[spatial])))
        old, self._stretch = self._stretch, stretch
        if (old != stretch).any() and self._fields():
            dims = self._viewer.dims
            point = _times(dims.point, old, stretch)
            # All places are worked out first, since some layers follow others.
            for layer, place in [(each, _stretched(each, old, stretch)) for each in self._fields()]:
                _put(layer, place)
            dims.point = tuple(point)
            self._viewer.fit_to_view()

    def _stretch_new(self, event: Event) -> None:
        layer = event.value
        # A layer that was made from a stretched one has its scale already.
        stretched = self._stretch != 1
        if layer.ndim >= len(AXES) and (layer.scale[-len(AXES) :][stretched] == 1).any():
            _put(layer, _stretched(layer, 1, self._stretch))


def _times(values: tuple[float, ...], old: np.ndarray | int, new: np.ndarray) -> np.ndarray:
    return np.concatenate([values[: -len(AXES)], np.divide(values[-len(AXES) :], old) * new])


def _stretched(layer: Layer, old: np.ndarray | int, new: np.ndarray) -> dict[str, np.ndarray]:
    return {name: _times(getattr(layer, name), old, new) for name in ("scale", "translate")}


def _put(layer: Layer, place: dict[str, np.ndarray]) -> None:
    for name, value in place.items():
        if not np.array_equal(getattr(layer, name), value):
            setattr(layer, name, value)
