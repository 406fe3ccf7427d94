"""Effects: refocus, cut-outs, flattening and sketches, with a preview that follows the controls."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, FloatSlider
from qtpy.QtWidgets import QLabel

from lfseg.effects import focus_at
from lfseg.plugin import editing
from lfseg.plugin.canvas.orientation import Orientation, Ray
from lfseg.plugin.changes import same
from lfseg.plugin.document import Document
from lfseg.plugin.effect_renderer import Effect, EffectRenderer, Rendered, Settings, Subject
from lfseg.plugin.widgets.section import Section, note, row, tighten, toggle
from lfseg.plugin.widgets.tabs.effect_exports import EffectExports, Work
from lfseg.plugin.workbench import Workbench

_FLATTENING = ("by", "spatial", "angular", "segmentation")
#: Each effect's entry in the list, and its controls.
_EFFECTS: dict[Effect, tuple[str, tuple[str, ...]]] = {
    "refocus": ("Refocus", ("focus", "aperture", "blur")),
    "cut-out": ("Cut out the selected objects", ("choke", "feather")),
    "see past": ("See past the selected objects", ("focus", "aperture")),
    "flatten": ("Flatten", _FLATTENING),
    "pencil": ("Pencil sketch", (*_FLATTENING, "lines")),
    "abstraction": ("Abstraction", (*_FLATTENING, "lines")),
    "untouched": ("The untouched picture", ()),
}
_GUIDES = {
    "refocus": "Keep the selected objects sharp",
    "pencil": "Strong lines on the selected objects",
    "abstraction": "Strong lines on the selected objects",
}
#: Each slider's largest value, and what it does. All start at 1.
_SLIDERS = {
    "aperture": (1, "From the centre view alone to all views"),
    "blur": (8, "Multiplies the blur off the selected objects. Above 1 it is more than the cameras give."),
    "spatial": (4, "Evens out neighbours in a view"),
    "angular": (8, "Evens out the rays at one pixel of neighbouring views"),
    "segmentation": (4, "Draws each region towards one colour"),
    "lines": (3, "More gives more and darker lines"),
}
#: Those of a cut-out's edge, in pixels, which start at 0.
_EDGE = {"choke": "Moves the edge in, to drop a fringe", "feather": "Softens the edge"}
_UNGUIDED = "No object is selected. Pick some on the Objects tab to guide this."
_CAPTION_WIDTH = 102
_FOCUS_MARGIN = 0.5  # of disparity, past the nearest and the farthest point


class EffectsWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._renderer: EffectRenderer | None = None
        self._asked: tuple[Any, ...] = ()  # the inputs of the last preview
        self._overdue = False
        self._focus: float | None = None  # until the user sets it, the focus follows the selected objects
        self.effect = ComboBox(choices=[(text, effect) for effect, (text, _) in _EFFECTS.items()])
        self.guided = CheckBox(value=True, tooltip="Select objects in the list on the Objects tab")
        by = [("the regions of this level", "regions"), ("the objects", "objects")]
        self.controls = tighten(
            Container(
                widgets=[
                    FloatSlider(
                        name="focus", min=-2, max=2, step=0.01, tooltip="The disparity that is sharp"
                    ),
                    ComboBox(name="by", choices=by, tooltip="What is flattened, and keeps its edges"),
                    *(
                        FloatSlider(name=name, value=1, min=0, max=most, step=0.05, tooltip=tip)
                        for name, (most, tip) in _SLIDERS.items()
                    ),
                    *(
                        FloatSlider(name=name, min=0, max=8, step=0.25, tooltip=tip)
                        for name, tip in _EDGE.items()
                    ),
                    FloatSlider(
                        name="exposure", min=-4, max=4, step=0.1, tooltip="Each stop doubles the light"
                    ),
                ]
            )
        )
        for caption in self.controls.native.findChildren(QLabel):
            caption.setMinimumWidth(_CAPTION_WIDTH)
        self.aim = toggle(
            "Click to focus", "While this is down, a click on the picture sets the focus", self._aim
        )
        self.preview = self.command("Preview", "Show the effect as a layer", lambda *_: self._request())
        self.original = self.command(
            "Original", "Back to the picture", lambda b, d: b.bring_forward(d, "views")
        )
        self.exports = EffectExports(bench, self._work)
        self.export = self.exports.button
        self.hint, self.gap = note(), note()
        buttons = row(self.preview, self.original, self.export)
        self.extend(
            [
                self.effect,
                self.hint,
                self.controls,
                self.guided,
                self.aim,
                buttons,
                self.exports.film,
                self.gap,
            ]
        )
        self.effect.changed.connect(self._switch, max_args=0)
        self.controls.focus.changed.connect(self._set_focus)
        for control in (self.guided, *self.controls):
            if control.name != "focus":
                control.changed.connect(self._request, max_args=0)
        self.listen(bench.redrawn, self.refresh)
        self.listen(bench.jobs.ended, self._catch_up)
        self._arrange()

    def refresh(self) -> None:
        document = self.bench.current
        if document is None or (self._renderer and self._renderer.project is not document.project):
            self._renderer, self._asked, self._overdue, self._focus = None, (), False, None
            self.exports.start = None
            self._stop_aiming()
        if document is None:
            return
        guidance = f"Selected: {document.names}." if document.listed else _UNGUIDED
        self.hint.value = guidance * (self.effect.value not in ("flatten", "untouched"))
        layer = document.layers.get(self.effect.value)
        if (
            layer
            and layer.visible
            and self.native.isVisible()
            and not same(self._asked, self._inputs(document))
        ):
            self._request()

    def _arrange(self) -> None:
        shown = _EFFECTS[self.effect.value][1]
        for control in self.controls:
            control.visible = control.name in (*shown, "exposure")
        self.gap.visible, self.exports.film.visible = False, self.effect.value != "cut-out"
        self.guided.text = _GUIDES.get(self.effect.value, "")
        self.guided.visible, self.aim.visible = self.effect.value in _GUIDES, "focus" in shown

    def _switch(self) -> None:
        self._focus = None
        self._stop_aiming()
        self._arrange()
        if (document := self.bench.current) and self.effect.value in ("cut-out", "see past"):
            editing.when_kept(self.bench, document, self._request)
        else:
            self._request()
        self.refresh()

    def _subject(self, document: Document) -> Subject:
        chosen = document.listed if self.guided.value or self.effect.value not in _GUIDES else []
        regions = document.regions if self.controls.by.value == "regions" else None
        return Subject(document.project.objects.snapshot(), tuple(chosen), regions, document.field.centre)

    def _inputs(self, document: Document) -> tuple[Any, ...]:
        return document.project.scene, document.project.hierarchy, *self._subject(document)

    def _work(self, document: Document) -> Work:
        """The effect as the controls stand."""
        value = {control.name: control.value for control in self.controls}
        blur = value["blur"] if self.effect.value == "refocus" else 1.0
        weights = value["spatial"], value["angular"], value["segmentation"]
        settings = Settings(
            self.effect.value,
            self._focus,
            blur,
            value["aperture"],
            weights,
            value["lines"],
            *(value[name] for name in ("exposure", *_EDGE)),
        )
        self._renderer = self._renderer or EffectRenderer(document.project)
        return Work(
            settings,
            value["focus"],
            partial(self._renderer.render, self._subject(document), settings, self.bench.view),
        )

    def _request(self) -> None:
        """Render now, or when the worker is free. Overtaking would show nothing until a drag had ended."""
        if (document := self.bench.current) is None:
            return
        self._asked, self._overdue = self._inputs(document), self.bench.jobs.busy
        if not self._overdue:
            show = partial(self._show, document, self.effect.value)
            self.bench.jobs.run("Rendering the effect", self._work(document).render, show, owner=document)

    def _catch_up(self) -> None:
        if self._overdue and not self.bench.jobs.busy:
            self._request()

    def _show(self, document: Document, effect: Effect, rendered: Rendered) -> None:
        bench, centre, project = self.bench, document.field.centre, document.project
        if document is not bench.current or effect != self.effect.value or project.scene is None:
            return
        self.gap.value = text = str(rendered.gap or "")
        self.gap.visible = bool(text)
        computed = not same(self._asked[:2], results := (project.scene, project.hierarchy))
        self._asked = *results, *self._asked[2:]
        if computed:
            bench.refresh(document)
        if rendered.focus is not None:
            slider, disparity = self.controls.focus, project.scene.points.disparity
            with slider.changed.blocked():
                slider.min = round(float(disparity.min()) - _FOCUS_MARGIN, 1)
                slider.max = round(float(disparity.max()) + _FOCUS_MARGIN, 1)
                if self._focus is None:
                    slider.value = rendered.focus
            # The picture is from the centre's place, and shows nowhere else.
            views = document.layers["views"]
            if bench.turntable.orientation is not Orientation.VIEW:
                bench.turntable.turn(Orientation.VIEW, views)
            if bench.view != centre:
                bench.turntable.go_to(views, (*centre, *bench.turntable.anchor[2:]))
        bench.show_result(document, effect, rendered.preview, centre)

    def _set_focus(self, focus: float) -> None:
        self._focus = focus
        self._request()

    def _aim(self) -> None:
        self.bench.on_click = self._focus_on if self.aim.native.isChecked() else None
        if self.bench.on_click:
            self._request()

    def _stop_aiming(self) -> None:
        self.aim.native.setChecked(False)
        if self.bench.on_click == self._focus_on:
            self.bench.on_click = None

    def _focus_on(self, ray: Ray) -> None:
        document = self.bench.current
        if document is None or document.project.scene is None:
            return
        if not self.native.isVisible():  # the user has moved on to another tab, and means to pick
            self._stop_aiming()
            editing.click(self.bench, document, ray)
            return
        focus = focus_at(document.project.scene.disparity[ray[:2]], *ray[2:])
        with self.controls.focus.changed.blocked():
            self.controls.focus.value = np.clip(focus, self.controls.focus.min, self.controls.focus.max)
        self._set_focus(focus)
