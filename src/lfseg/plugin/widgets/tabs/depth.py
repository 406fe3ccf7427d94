"""Depth: estimate it, load it, correct it and look at it."""

from functools import partial
from typing import get_args

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox

from lfseg import io
from lfseg.core.progress import Progress
from lfseg.depth.single_view import DEFAULT_CUE, Cue
from lfseg.plugin import editing, results
from lfseg.plugin.canvas.orientation import ray_at
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import depth_brush
from lfseg.plugin.interaction.controls import Action, perform
from lfseg.plugin.widgets.colour_bar import ColourBar
from lfseg.plugin.widgets.section import Section, ask_open, note, row, toggle
from lfseg.plugin.workbench import Workbench
from lfseg.scene.corrections import Shape

_LIMIT = 1000  # pixels for each step between views
_RANGE = (-2, 2)  # until there is depth
_MAPS = "Disparity (*.pfm *.npy *.npz *.tif *.tiff *.h5 *.mat);;All files (*)"


class DepthWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.automatic = CheckBox(value=True, text="Find the range of disparity automatically")
        tip = "Pixels that a point moves between neighbouring views. Larger is nearer."
        self.low, self.high = (
            FloatSpinBox(value=value, min=-_LIMIT, max=_LIMIT, step=0.1, tooltip=tip, enabled=False)
            for value in _RANGE
        )
        self.cue = ComboBox(
            value=DEFAULT_CUE,
            choices=get_args(Cue),
            tooltip="Correspondence: the views agree in colour. Defocus: the refocused picture is sharp.",
        )
        self.estimate = self.command("Estimate depth", "Objects and scribbles are kept", self._estimate)
        self.load = self.command(
            "Load a map…", "Your own disparity, for the centre view or for all", self._load_map
        )
        self.refine = self.command(
            "Refine by regions", "Smooth within each region of the level", results.refine_depth
        )
        self.show_disparity = self.command("Disparity", "Brighter is nearer", self._show("disparity"))
        self.show_confidence = self.command("Confidence", "Brighter is surer", self._show("confidence"))
        self.show_views = self.command("Views", "Back to the picture", self._show_views)
        self.metres = CheckBox(text="Show and export metres", tooltip="Once the camera is known")
        self.plane = self.command("Plane", "Make each selected object flat", partial(self._fit, "plane"))
        self.smooth = self.command(
            "Smooth", "Make each selected object one smooth surface", partial(self._fit, "smooth")
        )
        self.brush = toggle(
            "Mark as wrong",
            "Paint over wrong depth, and it is filled from around. [ and ] change the size of the brush.",
            partial(perform, bench, depth_brush.toggle),
        )
        self.undo = self.command("Undo", "Take back the last change of depth, or edit", editing.undo)
        self.redo = self.command("Redo", "Make it again", editing.redo)
        self.bar, self.reading, self.selected, self.summary = ColourBar(), note(), note(), note()
        self.extend(
            [
                self.automatic,
                row("From", self.low, "to", self.high),
                row("Cue", self.cue),
                self.estimate,
                row(self.load, self.refine),
                self.selected,
                row(self.plane, self.smooth),
                row(self.brush, self.undo, self.redo),
                row("Show", self.show_disparity, self.show_confidence, self.show_views),
                self.reading,
                self.metres,
                self.summary,
            ]
        )
        self.native.layout().insertWidget(self.index(self.reading), self.bar)
        self._settings: tuple[object, ...] = ()
        viewer = bench.viewer
        moves = viewer.dims.events.point, viewer.cursor.events.position, viewer.events.mouse_over_canvas
        for signal in (*moves, bench.redrawn):
            self.listen(signal, self._read_pointer)
        self.automatic.changed.connect(self.refresh, max_args=0)
        self.metres.changed.connect(lambda _: perform(bench, self._set_unit))

    def refresh(self) -> None:
        document = self.bench.current
        scene = document.project.scene if document else None
        self._follow_settings(document)
        self.low.enabled = self.high.enabled = not self.automatic.value
        self.show_disparity.enabled = self.show_confidence.enabled = scene is not None
        self.brush.enabled = scene is not None
        self.brush.native.setChecked(depth_brush.in_use(self.bench))
        self.undo.enabled = document is not None and document.project.can_undo
        self.redo.enabled = document is not None and document.project.can_redo
        self.plane.enabled = self.smooth.enabled = bool(document and document.listed)
        self.selected.value = (
            f"Correct the depth of {document.names}:"
            if document and document.listed
            else "To correct an object's depth, select it first."
        )
        self._read_pointer()
        self.metres.enabled = document is not None and document.field.depth_scale is not None
        with self.metres.changed.blocked():
            self.metres.value = document is not None and document.metres
        if document is None or scene is None:
            self.summary.value = "There is no depth yet."
            return
        low, high = scene.points.disparity.min(), scene.points.disparity.max()
        text = f"Disparity runs from {low:.2f} (far) to {high:.2f} (near) pixels between neighbouring views."
        if scale := document.field.depth_scale:
            text += f" That is {scale.metres(low):.2f} to {scale.metres(high):.2f} m away."
        self.summary.value = text
        if self.automatic.value:
            self.low.value, self.high.value = round(float(low), 2), round(float(high), 2)

    def _follow_settings(self, document: Document | None) -> None:
        """Show the range and the cue of this light field's own depth, and not those typed for another."""
        settings = document.project.settings["depth"] if document else {}
        if self._settings != (of := (document and document.opened, settings)):
            self._settings, given = of, settings.get("disparity_range")
            with self.automatic.changed.blocked():
                self.automatic.value = given is None
            self.low.value, self.high.value = given or _RANGE
            self.cue.value = settings.get("cue", DEFAULT_CUE)

    def _read_pointer(self) -> None:
        document, viewer = self.bench.current, self.bench.viewer
        disparity = document.project.disparity if document else None
        if document is None or disparity is None or not {"views", "disparity"} <= document.layers.keys():
            self.bar.follow(None, None)
            self.reading.value = ""
            return
        layer = document.layers.get("confidence", document.layers["disparity"])
        ray = ray_at(document.layers["views"], viewer.cursor.position) if viewer.mouse_over_canvas else None
        if ray is None or not self.native.isVisible():
            self.bar.follow(layer, None)
            self.reading.value = "Point at the picture to read its depth."
            return
        scene, scale = document.project.scene, document.field.depth_scale
        assert scene is not None
        distance = f", {scale.metres(disparity[ray]):.3f} m" if scale else ""
        self.reading.value = (
            f"Disparity {disparity[ray]:.3f}{distance}, confidence {scene.confidence[ray]:.0%}"
        )
        self.bar.follow(layer, float(layer.data[ray]))

    @staticmethod
    def _fit(shape: Shape, bench: Workbench, document: Document) -> None:
        work = partial(document.project.fit_depth, document.listed, shape)
        results.change_depth(bench, document, "Fitting depth", work, overtakes=False)

    def _estimate(self, bench: Workbench, document: Document) -> None:
        options = {"cue": self.cue.value}
        if not self.automatic.value:
            options["disparity_range"] = (self.low.value, self.high.value)
        project = document.project
        results.change_depth(
            bench,
            document,
            "Estimating depth",
            lambda progress: project.estimate_depth(progress=progress, **options),
        )

    def _load_map(self, bench: Workbench, document: Document) -> None:
        if (path := ask_open("Load a disparity map", _MAPS)) is None:
            return

        def load(progress: Progress) -> None:
            disparity = io.read_disparity(path, document.field, input_order=True)
            document.project.use_disparity(disparity, progress=progress)

        results.change_depth(bench, document, "Loading depth", load)

    def _set_unit(self, bench: Workbench, document: Document) -> None:
        document.metres = self.metres.value
        bench.redraw(document)

    @staticmethod
    def _show_views(bench: Workbench, document: Document) -> None:
        if document.project.hierarchy is None or document.clicks:
            bench.bring_forward(document, "objects" if "objects" in document.layers else "views")
        else:
            bench.show_level(document)

    @staticmethod
    def _show(role: str) -> Action:
        def show(bench: Workbench, document: Document) -> None:
            bench.bring_forward(document, role)
            bench.changed.emit()

        return show
