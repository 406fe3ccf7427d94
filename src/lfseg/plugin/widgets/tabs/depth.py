"""Depth: estimate it, load it, refine it and look at it."""

from typing import get_args

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox

from lfseg import io
from lfseg.core.progress import Progress
from lfseg.depth.single_view import DEFAULT_CUE, Cue
from lfseg.plugin import results
from lfseg.plugin.canvas.controls import Action, perform
from lfseg.plugin.document import Document
from lfseg.plugin.widgets.section import Section, ask_open, note, row
from lfseg.plugin.workbench import Workbench

_LIMIT = 1000  # pixels for each step between views
_MAPS = "Disparity (*.pfm *.npy *.npz *.tif *.tiff *.h5 *.mat);;All files (*)"


class DepthWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.automatic = CheckBox(value=True, text="Find the range of disparity automatically")
        tip = "Pixels that a point moves between neighbouring views. Larger is nearer."
        self.low, self.high = (
            FloatSpinBox(value=value, min=-_LIMIT, max=_LIMIT, step=0.1, tooltip=tip, enabled=False)
            for value in (-2, 2)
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
        self.metres = CheckBox(
            text="Show and export metres", tooltip="For light fields that came with their camera"
        )
        self.summary = note()
        self.extend(
            [
                self.automatic,
                row("From", self.low, "to", self.high),
                row("Cue", self.cue),
                self.estimate,
                row(self.load, self.refine),
                row("Show", self.show_disparity, self.show_confidence, self.show_views),
                self.metres,
                self.summary,
            ]
        )
        self.automatic.changed.connect(self.refresh, max_args=0)
        self.metres.changed.connect(lambda _: perform(bench, self._set_unit))

    def refresh(self) -> None:
        document = self.bench.current
        scene = document.project.scene if document else None
        self.low.enabled = self.high.enabled = not self.automatic.value
        self.show_disparity.enabled = self.show_confidence.enabled = scene is not None
        self.metres.enabled = document is not None and document.field.depth_scale is not None
        with self.metres.changed.blocked():
            self.metres.value = document is not None and document.metres
        if document is None or scene is None:
            self.summary.value = "There is no depth yet. Segment estimates it too."
            return
        low, high = scene.points.disparity.min(), scene.points.disparity.max()
        text = f"Disparity runs from {low:.2f} (far) to {high:.2f} (near) pixels between neighbouring views."
        if scale := document.field.depth_scale:
            text += f" That is {scale.metres(low):.2f} to {scale.metres(high):.2f} m away."
        self.summary.value = text
        if self.automatic.value:
            self.low.value, self.high.value = round(float(low), 2), round(float(high), 2)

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
            document.project.use_disparity(
                io.read_disparity(path, document.field, input_order=True), progress=progress
            )

        results.change_depth(bench, document, "Loading depth", load)

    def _set_unit(self, bench: Workbench, document: Document) -> None:
        document.metres = self.metres.value
        bench.redraw(document)

    @staticmethod
    def _show_views(bench: Workbench, document: Document) -> None:
        if document.project.hierarchy is None:
            bench.bring_forward(document, "views")
        else:
            bench.show_level(document)

    @staticmethod
    def _show(role: str) -> Action:
        return lambda bench, document: bench.bring_forward(document, role)
