"""Explore: the orientation of the canvas, the grid of views, and the EPIs through the pointer."""

from functools import partial

import numpy as np
from magicgui.widgets import Container
from napari.layers import Labels

from lfseg.core.errors import LightFieldError
from lfseg.lightfield import View
from lfseg.plugin.canvas.epis import Epi, epi_picture
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction.controls import TURN_KEYS, go_to_centre
from lfseg.plugin.widgets.section import Section, row, tighten, toggle
from lfseg.plugin.widgets.strips import Strip, ViewGrid
from lfseg.plugin.workbench import Workbench

_TURNS = {
    Orientation.VIEW: ("View", "One camera's picture"),
    Orientation.PATCH: ("Angular patch", "One pixel in all views"),
    Orientation.HORIZONTAL: ("Horizontal EPI", "One line of pixels in each view of a row"),
    Orientation.VERTICAL: ("Vertical EPI", "One column of pixels in each view of a column"),
}
_STRIP_TIP = (
    "The {} EPI through the pointer: a line for each view. The nearer a point, the more its streak leans."
)


class ExploreWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.turns = {
            each: toggle(
                text,
                f"{tip}, through the last click ({TURN_KEYS[each]}: the pointer)",
                partial(self._turn, each),
            )
            for each, (text, tip) in _TURNS.items()
        }
        buttons = list(self.turns.values())
        self.centre = self.command("Centre view", "Go back to the middle camera (Home)", go_to_centre)
        self.unfold = toggle("▸ EPI strips", "Both EPIs through the pointer, beside any view", self._fold)
        lines = [row(*buttons[:2]), row(*buttons[2:]), row(self.centre, self.unfold)]
        top = row(tighten(Container(widgets=lines, labels=False)))
        self.grid = ViewGrid(self._grid_and_view, self._go_to_view)
        top.native.layout().addWidget(self.grid)
        self.append(top)
        self.strips = [
            Strip(partial(self._epi, vertical), caption, _STRIP_TIP.format(name))
            for vertical, caption, name in ((False, "↔", "horizontal"), (True, "↕", "vertical"))
        ]
        for strip in self.strips:
            self.native.layout().addWidget(strip)
        self._fold()

        viewer = bench.viewer
        self.listen(viewer.dims.events.order, self.refresh)
        moves = viewer.dims.events.point, viewer.cursor.events.position, viewer.events.mouse_over_canvas
        for signal in (*moves, bench.redrawn):
            self.listen(signal, self._repaint)

    def refresh(self) -> None:
        for orientation, turn in self.turns.items():
            turn.native.setChecked(
                self.bench.current is not None and orientation is self.bench.turntable.orientation
            )
        self._repaint()

    def _fold(self) -> None:
        unfolded = self.unfold.native.isChecked()
        self.unfold.text = f"{'▾' if unfolded else '▸'} EPI strips"
        for strip in self.strips:
            strip.setVisible(unfolded)

    def _repaint(self) -> None:
        for picture in (self.grid, *self.strips):
            picture.update()

    def _grid_and_view(self) -> tuple[np.ndarray, View]:
        if (document := self.bench.current) is None:
            return np.zeros((1, 1), bool), (-1, -1)
        field = document.field  # of a lazy one, not all views are looked at just for this
        known = "missing" in vars(field) or isinstance(field.views, np.ndarray)
        return field.missing if known else np.zeros(field.grid, bool), self.bench.view

    def _turn(self, orientation: Orientation) -> None:
        if self.bench.current is not None:
            self.bench.turntable.turn(orientation, self.bench.current.layers["views"])
        self.refresh()

    def _go_to_view(self, row: int, col: int) -> None:
        if self.bench.current is not None:
            turntable, views = self.bench.turntable, self.bench.current.layers["views"]
            turntable.go_to(views, (row, col, *turntable.focus(views)[2:]))

    def _epi(self, vertical: bool, length: int) -> Epi | None:
        if (document := self.bench.current) is None:
            return None
        ours = [layer for role, layer in document.layers.items() if role != "guides"]
        labels = [
            each
            for each in self.bench.viewer.layers
            if each in ours and isinstance(each, Labels) and each.visible
        ]
        ray = self.bench.turntable.focus(document.layers["views"])
        try:
            return epi_picture(document.field, ray, vertical, length, labels)
        except (LightFieldError, OSError):  # Qt cannot take an error while it paints; the canvas reports it
            return None
