"""Segmentation, which makes the hierarchy of regions, and Level, which slides through it."""

import inspect
import math
from typing import get_args

from magicgui.widgets import ComboBox, FloatSpinBox, Slider, SpinBox
from qtpy.QtWidgets import QSizePolicy

from lfseg.plugin import results
from lfseg.plugin.document import Document, Style
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.widgets.section import Section, form, highlight, row, toggle
from lfseg.plugin.workbench import Workbench
from lfseg.project.calls.painting import DEFAULT_REGIONS
from lfseg.regions.hierarchy import segment

_WEIGHTS = {
    "view_consistency": "Prefer regions that have the same size in all views",
    "compactness": "Prefer round regions to long ones",
    "balance": "Prefer regions of equal size",
}
_TICKS = 1000


class SegmentationWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.run = self.command(
            "Segment", "Find depth and regions in all views. Objects are kept.", self._segment
        )
        self.run.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.unfold = toggle("▸ Weights", "The weights of the terms that shape the regions", self._fold)
        self.unfold.min_width = 80
        self._defaults = {name: inspect.signature(segment).parameters[name].default for name in _WEIGHTS}
        self.weights = {
            name: FloatSpinBox(value=self._defaults[name], max=100, step=0.05, tooltip=tip)
            for name, tip in _WEIGHTS.items()
        }
        self._folded = form({name.replace("_", " "): box for name, box in self.weights.items()})
        self._folded.visible = False
        self._known: dict[str, float] = self._defaults
        self.extend([row(self.run, self.unfold), self._folded])

    def refresh(self) -> None:
        project = self.bench.current.project if self.bench.current else None
        highlight(self.run, project is not None and project.hierarchy is None)
        used = self._defaults | (project.settings.get("regions", {}) if project else {})
        if used != self._known:
            self._known = used
            for name, box in self.weights.items():
                box.value = used[name]

    def _fold(self) -> None:
        unfolded = self.unfold.native.isChecked()
        self._folded.visible = unfolded
        self.unfold.text = "▾ Weights" if unfolded else "▸ Weights"

    def _segment(self, bench: Workbench, document: Document) -> None:
        results.segment(bench, document, **{name: box.value for name, box in self.weights.items()})


class LevelWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        tip = "How many regions to show (, and . step). Your objects stay as they are."
        self.slider = Slider(min=0, max=_TICKS, readout=False, tooltip=tip)
        self.number = SpinBox(value=DEFAULT_REGIONS, min=1, max=DEFAULT_REGIONS, tooltip=tip)
        self.number.native.setKeyboardTracking(False)
        self.number.native.setFixedWidth(92)
        self.style = ComboBox(choices=get_args(Style), tooltip="How to draw the regions")
        self.style.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.extend([row(self.number, "regions as", self.style), self.slider])
        self.slider.changed.connect(lambda tick: self._set(round(self.number.max ** (tick / _TICKS))))
        self.number.changed.connect(self._set)
        self.style.changed.connect(lambda _: perform(bench, self._restyle))
        self.listen(bench.redrawn, self.refresh)

    def follow(self) -> None:
        self.enabled = self.bench.current is not None and self.bench.current.project.hierarchy is not None
        self.refresh()

    def refresh(self) -> None:
        if (document := self.bench.current) is None or (hierarchy := document.project.hierarchy) is None:
            return
        with self.number.changed.blocked(), self.slider.changed.blocked(), self.style.changed.blocked():
            self.number.max, self.style.value = hierarchy.n_leaves, document.style
            self.number.value = document.regions
            if round(hierarchy.n_leaves ** (self.slider.value / _TICKS)) != document.regions:
                self.slider.value = round(_TICKS * math.log(document.regions, max(hierarchy.n_leaves, 2)))

    def _set(self, count: int) -> None:
        document = self.bench.current
        if document is None or document.project.hierarchy is None or count == document.regions:
            return
        self.bench.set_level(document, count)

    def _restyle(self, bench: Workbench, document: Document) -> None:
        document.style = self.style.value
        bench.redraw(document)
        bench.show_level(document)
