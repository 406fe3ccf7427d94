"""The scene in space: the camera that gives metres, and the cloud of points in napari's 3D view."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from magicgui.widgets import FloatSpinBox
from napari.layers import Layer
from qtpy.QtWidgets import QInputDialog

from lfseg.core.progress import Progress
from lfseg.edits.catalogue import Catalogue
from lfseg.io import Cloud
from lfseg.plugin import results
from lfseg.plugin.canvas.orientation import Ray
from lfseg.plugin.document import Document
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.section import Section, form, note, toggle
from lfseg.plugin.workbench import Workbench
from lfseg.writing.exports import Request

_MOST_POINTS = 300_000
_PERSPECTIVE = 40  # degrees
_FAR = 1e6  # metres
#: The caption and the tip of each argument of `Project.calibrate`. 0 stands for one that is not given.
_NUMBERS = {
    "baseline": ("Baseline, mm", "Between neighbouring cameras of a row"),
    "focal_length": ("Focal length", "In millimetres with a sensor width, or else in pixels"),
    "sensor_width": ("Sensor, mm", "Its width; 0 for a focal length in pixels"),
    "focus": ("Focus, m", "Where the views agree; 0 for parallel cameras"),
}
_METRES = "For metres, click two points whose distances you know, or describe your camera."


class _Shown(NamedTuple):
    """The cloud's layer, and what to go back to."""

    layer: Layer
    document: Document
    hidden: list[Layer]
    active: Layer | None
    ray: Ray


class SpaceWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.solid = toggle("Show in 3D", "Drag to turn the points", partial(perform, bench, self._turn))
        self.hint = note()
        self.aim = toggle("Click two points", "A near and a far one, inside their objects", self._aim)
        self.numbers = {
            name: FloatSpinBox(max=_FAR, step=0.001, tooltip=tip) for name, (_, tip) in _NUMBERS.items()
        }
        self.use = self.command("Use this camera", "The project keeps it", self._calibrate)
        numbers = form({_NUMBERS[name][0]: box for name, box in self.numbers.items()})
        self.extend([self.solid, self.hint, self.aim, numbers, self.use])
        self._points: list[tuple[Ray, float]] = []
        self._shown: _Shown | None = None
        self.listen(bench.viewer.dims.events.ndisplay, self.refresh)

    def refresh(self) -> None:
        bench, shown, aiming = self.bench, self._shown, self.bench.on_click == self._mark
        self.aim.native.setChecked(aiming)
        self.solid.native.setChecked(shown is not None)
        known = bench.current and bench.current.field.depth_scale
        self.hint.value = "The camera is known, so depth can be had in metres." if known else _METRES
        if aiming:
            self.hint.value = f"Click a {'far' if self._points else 'near'} point whose distance you know."
        if shown is not None:
            covered = any(each.visible for each in shown.document.layers.values())
            gone = shown.layer not in bench.viewer.layers or shown.document is not bench.current
            if covered or gone or bench.viewer.dims.ndisplay != 3:
                bench.jobs.soon(self._leave)

    def _aim(self) -> None:
        self._points, self.bench.on_click = [], self._mark if self.aim.native.isChecked() else None
        self._leave()
        if (document := self.bench.current) and self.bench.on_click:
            self.bench.viewer.layers.selection.active = document.layers["views"]  # which no brush paints on
        self.bench.changed.emit()

    def _mark(self, ray: Ray) -> None:
        self.bench.jobs.soon(partial(self._ask, ray))  # a dialog must not open inside a mouse event

    def _ask(self, ray: Ray) -> None:
        question = "How many metres is this point in front of the camera?"
        metres, given = QInputDialog.getDouble(self.native, "lfseg", question, 1, 1e-4, _FAR, 4)
        self._points += [(ray, metres)] * given
        if len(self._points) == 2:
            points, self._points, self.bench.on_click = self._points, [], None
            perform(self.bench, partial(self._calibrate, points=points))
        self.refresh()

    def _calibrate(self, bench: Workbench, document: Document, points: Any = ()) -> None:
        numbers = {name: box.value for name, box in self.numbers.items() if box.value and not points}
        numbers |= {"baseline": numbers["baseline"] / 1000} if "baseline" in numbers else {}

        def work(progress: Progress) -> None:
            document.project.calibrate(points, progress=progress, **numbers)

        def show() -> None:
            document.metres = True
            bench.refresh(document)
            bench.bring_forward(document, "disparity")

        self._leave()
        results.compute(bench, document, "Finding the camera", work, show)

    def _turn(self, bench: Workbench, document: Document) -> None:
        def gather() -> None:
            cloud, enter = Request(document.project).cloud, partial(self._enter, document)
            bench.jobs.run("Gathering points", lambda _: cloud(), enter, owner=document)

        if self._shown:
            self._leave()
        else:
            results.with_depth(bench, document, gather)

    def _enter(self, document: Document, cloud: Cloud) -> None:
        viewer, camera, width = self.bench.viewer, self.bench.viewer.scene.camera, document.field.size[1]
        if document is not self.bench.current or self._shown or not len(cloud.objects):
            return
        stride = len(cloud.objects) // _MOST_POINTS + 1
        points = cloud.positions[::stride, ::-1] * (1 if camera.orientation[0] == "away" else -1, 1, 1)
        low, middle, high = np.percentile(points, (5, 50, 95), axis=0)
        points = (points - middle) * width / (high - low)[2]  # napari's sizes and zoom suit pixels
        colours = _tinted(cloud, document.project.catalogue)[::stride]
        hidden, active = [each for each in viewer.layers if each.visible], viewer.layers.selection.active
        ray = self.bench.turntable.focus(document.layers["views"])
        for layer in hidden:
            layer.visible = False
        viewer.dims.order, viewer.dims.ndisplay = range(viewer.dims.ndim), 3
        looks = {"face_color": colours, "border_color": colours, "size": 2 * stride**0.5, "antialiasing": 0}
        layer = viewer.add_points(
            points, name=f"{document.field.name} in 3D", features={"object": cloud.objects[::stride]}, **looks
        )
        camera.center, camera.zoom, camera.perspective = (
            (0, 0, 0),
            0.6 * min(viewer.canvas.size) / width,
            _PERSPECTIVE,
        )
        self._shown = _Shown(layer, document, hidden, active, ray)
        tell(f"The cloud's unit: {cloud.unit}.")
        self.refresh()

    def _leave(self) -> None:
        if self._shown is None:
            return
        (cloud, document, hidden, active, ray), self._shown, viewer = self._shown, None, self.bench.viewer
        if cloud in viewer.layers:
            viewer.layers.remove(cloud)
        viewer.scene.camera.perspective, viewer.dims.ndisplay = 0, 2
        if document is self.bench.current:
            covers = [layer for role, layer in document.layers.items() if role != "views"]
            chosen = any(layer.visible for layer in covers)  # what ended the 3D view stays in front
            for layer in hidden:
                layer.visible = layer.visible or not (chosen and layer in covers)
            viewer.layers.selection.active = active if active in viewer.layers else None
            self.bench.turntable.start_at(document.layers["views"], ray)
        else:
            document.put_away |= {role for role, layer in document.layers.items() if layer in hidden}
        self.refresh()


def _tinted(cloud: Cloud, catalogue: Catalogue) -> np.ndarray:
    """The points' colours from 0 to 1, a quarter of which is their object's."""
    colours = cloud.colours / 255
    for number, entry in catalogue.items():
        own, tint = cloud.objects == number, np.array([*bytes.fromhex(entry.colour[1:])]) / 255
        colours[own] += (tint - colours[own]) / 4
    return colours
