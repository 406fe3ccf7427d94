"""Small pictures beside the canvas: the strips of the EPIs, and the grid of views."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QSizePolicy, QWidget

from lfseg.lightfield import View
from lfseg.plugin.canvas.epis import Epi

_MARK = QColor(255, 214, 10)
_STRIP_HEIGHT = 36
_STRIP_ZOOM = 2  # screen pixels for each pixel of a view
_GRID_SIDE = 90


def to_qimage(picture: np.ndarray) -> QImage:
    """From ``(H, W, 3)`` uint8."""
    height, width = picture.shape[:2]
    return QImage(picture.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def cell_at(widget: QWidget, event: QMouseEvent, grid: View) -> View:
    """The view under the pointer, if a grid is laid over a widget."""
    share = event.position().y() / widget.height(), event.position().x() / widget.width()
    row, col = np.clip(np.multiply(share, grid), 0, np.subtract(grid, 1)).astype(int).tolist()
    return row, col


class Strip(QWidget):
    """The part of an EPI about one ray, which is marked. ``source(length)`` gives it, or None."""

    def __init__(self, source: Callable[[int], Epi | None], caption: str, tip: str) -> None:
        super().__init__()
        self._source = source
        self._caption = caption
        self.setFixedHeight(_STRIP_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setToolTip(tip)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        epi = self._source(max(1, self.width() // _STRIP_ZOOM))
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(0, 0, 0, 70))
        if epi is not None:
            painter.drawImage(QRectF(self.rect()), to_qimage(epi.picture))
            painter.setPen(QPen(_MARK, 1.5))
            painter.drawEllipse(QPointF(epi.across * self.width(), epi.down * self.height()), 3, 3)
        label = QRectF(0, 0, 14, 15)
        painter.fillRect(label, QColor(0, 0, 0, 150))
        painter.setPen(QColor("white"))
        painter.drawText(label, Qt.AlignmentFlag.AlignCenter, self._caption)
        painter.end()


class ViewGrid(QWidget):
    """A cell for each view. ``source()`` gives those missing and the one shown; the mouse calls `choose`."""

    def __init__(
        self, source: Callable[[], tuple[np.ndarray, View]], choose: Callable[[int, int], object]
    ) -> None:
        super().__init__()
        self._source = source
        self._choose = choose
        self.setFixedSize(_GRID_SIDE, _GRID_SIDE)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("The grid of views. Click one, or drag to look around.")

    def paintEvent(self, event: QPaintEvent | None) -> None:
        missing, view = self._source()
        rows, cols = missing.shape
        height, width = self.height() / rows, self.width() / cols
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for row, col in np.ndindex(rows, cols):
            cell = QRectF(col * width, row * height, width - min(1, width / 4), height - min(1, height / 4))
            grey = QColor(128, 136, 150, 25 if missing[row, col] else 150)
            painter.fillRect(cell, _MARK if (row, col) == view else grey)
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose(*cell_at(self, event, self._source()[0].shape))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
