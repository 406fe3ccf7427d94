"""The colour bar of an image layer, with a mark at one value."""

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QWidget

_HEIGHT, _COLOURS = 12, 256


class ColourBar(QWidget):
    """It follows the layer's colour map, limits and gamma, whoever sets them."""

    def __init__(self) -> None:
        super().__init__()
        self.layer: Image | None = None
        self.value: float | None = None
        self.setFixedHeight(_HEIGHT + self.fontMetrics().height())

    def follow(self, layer: Image | None, value: float | None) -> None:
        """Show a layer's colours, or nothing, and mark a value."""
        if layer is not self.layer:
            if self.layer is not None:
                self.layer.events.disconnect(self._changed)
            if layer is not None:
                layer.events.connect(self._changed)
        self.layer, self.value = layer, value
        self.update()

    def _changed(self, event: object) -> None:
        self.update()

    def paintEvent(self, event: object) -> None:
        if self.layer is None:
            return
        (low, high), painter = self.layer.contrast_limits, QPainter(self)
        colours = self.layer.colormap.map(np.linspace(0, 1, _COLOURS) ** self.layer.gamma)
        pixels = (255 * colours).astype(np.uint8).tobytes()
        painter.drawImage(
            QRect(0, 0, self.width(), _HEIGHT), QImage(pixels, _COLOURS, 1, QImage.Format.Format_RGBA8888)
        )
        sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
        for side, value in zip(sides, np.linspace(low, high, len(sides)), strict=True):
            painter.drawText(self.rect(), side | Qt.AlignmentFlag.AlignBottom, f"{value:.2f}")
        if self.value is not None:
            at = round(np.clip((self.value - low) / (high - low), 0, 1) * (self.width() - 1))
            painter.fillRect(at - 2, 0, 5, _HEIGHT, Qt.GlobalColor.black)
            painter.fillRect(at - 1, 0, 3, _HEIGHT, Qt.GlobalColor.white)
