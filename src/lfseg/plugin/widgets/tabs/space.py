"""The scene in space: the camera that gives metres, and the cloud of points in napari's 3D view."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import FloatSpinBox
from napari.layers import Layer
from qtpy.QtWidgets import QInputDialog

from lfseg.exports import Request
from lfseg.io import Cloud
from lfseg.plugin import results
from lfseg.plugin.canvas.controls import perform
from lfseg.plugin.canvas.orientation import Ray
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.section import Section, form, note, row, toggle
from lfseg.plugin.workbench import Workbench

_MOST_POINTS = 300_000
_FAR = 1e6  # metres
#: The caption and the tip of each argument of `Project.calibrate`. 0 stands for one that is not given.
_NUMBERS = {
    "baseline": ("Baseline, mm", "Between neighbouring cameras of a row"),
    "focal_length": ("Focal length", "In millimetres with a sensor width, or else in pixels"),
    "sensor_width": ("Sensor width, mm", "Leave it at 0 for a focal length in pixels"),
    "focus": ("Views agree at, m", "Leave it at 0 for cameras that look straight ahead"),
}


class SpaceWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.numbers = {
            name: FloatSpinBox(max=_FAR, step=0.001, tooltip=tip) for name, (_, tip) in _NUMBERS.items()
        }
        self.form = form({_NUMBERS[name][0]: box for name, box in self.numbers.items()})
        self.use = self.command("Use this camera", "The project keeps it", self._calibrate)
        self.camera = toggle("Your camera", "Give its baseline and its focal length", self.refresh)
        self.aim = toggle("Two points", "Click a near and a far point, and give their distances", self._aim)
        self.solid = toggle(
            "Show in 3D", "Drag to turn the scene's points", partial(perform, bench, self._turn)
        )
        self.hint = note()
        self.extend([row("Metres from", self.aim, self.camera), self.hint, self.form, self.use, self.solid])
        self._points: list[tuple[Ray, float]] = []
        #: While the cloud is shown: its layer and light field, the layers that it hid, and the ray in view.
        self._shown: tuple[Layer, Document, list[Layer], Ray] | None = None
        self.listen(bench.viewer.dims.events.ndisplay, self.refresh)

    def refresh(self) -> None:
        bench, aiming = self.bench, self.bench.on_click == self._mark
        self.aim.native.setChecked(aiming)
        self.hint.value = f"Click a {'far' if self._points else 'near'} point whose distance you know."
        self.hint.native.setVisible(aiming)
        for widget in (self.form, self.use):
            widget.native.setVisible(self.camera.native.isChecked())
        self.solid.native.setChecked(self._shown is not None)
        if self._shown is not None:
            cloud, document, *_ = self._shown
            alone = cloud in bench.viewer.layers and not any(
                each.visible for each in document.layers.values()
            )
            if document is not bench.current or bench.viewer.dims.ndisplay != 3 or not alone:
                bench.jobs.soon(self._leave)

    def _aim(self) -> None:
        self._leave()
        self._points, self.bench.on_click = [], self._mark if self.aim.native.isChecked() else None
        if (document := self.bench.current) and self.bench.on_click:
            self.bench.viewer.layers.selection.active = document.layers["views"]  # which no brush paints on
        self.bench.changed.emit()

    def _mark(self, ray: Ray) -> None:
        self.bench.jobs.soon(partial(self._ask, ray))  # a dialog must not open inside a mouse event

    def _ask(self, ray: Ray) -> None:
        question = "How many metres is this point in front of the camera?"
        metres, given = QInputDialog.getDouble(self.native, "lfseg", question, 1, 1e-6, _FAR, 4)
        self._points += [(ray, metres)] * given
        if len(self._points) == 2:
            points, self._points, self.bench.on_click = self._points, [], None
            perform(self.bench, partial(self._calibrate, points=points))
        self.refresh()

    def _calibrate(self, bench: Workbench, document: Document, points: Any = ()) -> None:
        shown = self.camera.native.isChecked()
        numbers = {name: box.value for name, box in self.numbers.items() if box.value and shown}
        numbers |= {"baseline": numbers["baseline"] / 1000} if "baseline" in numbers else {}

        def show() -> None:
            document.metres = True
            bench.refresh(document)
            bench.bring_forward(document, "disparity")

        results.compute(
            bench,
            document,
            "Finding the camera",
            lambda p: document.project.calibrate(points, progress=p, **numbers),
            show,
        )

    def _turn(self, bench: Workbench, document: Document) -> None:
        def find() -> None:
            cloud = Request(document.project).cloud
            bench.jobs.run(
                "Gathering points", lambda _: cloud(), partial(self._enter, document), owner=document
            )

        self._leave() if self._shown else results.with_depth(bench, document, find)

    def _enter(self, document: Document, cloud: Cloud) -> None:
        viewer, some = self.bench.viewer, np.s_[:: len(cloud.objects) // _MOST_POINTS + 1]
        if document is not self.bench.current or self._shown or not len(cloud.objects):
            return
        colours, objects = cloud.colours[some] / 255, cloud.objects[some]
        for number, entry in document.project.catalogue.items():
            colours[objects == number] += (
                np.array([*bytes.fromhex(entry.colour[1:])]) / 255 - colours[objects == number]
            ) / 3
        # napari's sliders and zoom suit pixels, and what lies nearly at the horizon would dwarf the rest.
        points = cloud.positions[some, ::-1] * (
            1 if viewer.scene.camera.orientation[0] == "away" else -1,
            1,
            1,
        )
        low, high = np.percentile(points, (2, 98), axis=0)
        near = (np.abs(points - (low + high) / 2) <= 2 * (high - low).max()).all(axis=1)
        points = (points[near] - low) * (document.field.size[1] / (high - low)[2])
        hidden, ray = (
            [each for each in viewer.layers if each.visible],
            self.bench.turntable.focus(document.layers["views"]),
        )
        for layer in hidden:
            layer.visible = False
        viewer.dims.order, viewer.dims.ndisplay = range(viewer.dims.ndim), 3
        layer = viewer.add_points(
            points,
            name=f"{document.field.name} in 3D",
            size=2 * some.step**0.5,
            face_color=colours[near],
            border_width=0,
            antialiasing=0,
            features={"object": objects[near]},
        )
        viewer.fit_to_view()
        self._shown = layer, document, hidden, ray
        tell(f"The cloud's unit: {cloud.unit}.")
        self.refresh()

    def _leave(self) -> None:
        if self._shown is None:
            return
        (cloud, document, hidden, ray), self._shown, viewer = self._shown, None, self.bench.viewer
        if cloud in viewer.layers:
            viewer.layers.remove(cloud)
        viewer.dims.ndisplay = 2
        if document is self.bench.current:
            for layer in hidden:
                layer.visible = True
            self.bench.turntable.start_at(document.layers["views"], ray)
        else:
            document.put_away |= {role for role, layer in document.layers.items() if layer in hidden}
        self.refresh()
