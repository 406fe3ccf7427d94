"""Pictures by which to judge how a light field is read, before it is opened."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QRectF, QSize, Qt
from qtpy.QtGui import QIcon, QImage, QMouseEvent, QPainter, QPaintEvent, QPixmap
from qtpy.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QWidget

from lfseg.core.errors import Reading
from lfseg.lightfield import LightField, View
from lfseg.plugin.canvas.epis import epi_picture
from lfseg.plugin.messages import reported
from lfseg.plugin.widgets.strips import cell_at, to_qimage

_HEIGHT = 160
_EPI_WIDTH = 36
_GAP = 3
_TIP = (
    "Move the pointer here to move the camera. If the order is right, near things glide against it,\n"
    "and the streaks in the EPIs below and beside the view are straight and unbroken.\n"
    "In two corners of a lenslet image, a red dot should lie in the middle of each lenslet."
)


#: A reading, and the centre view that it gives.
Offer = tuple[Reading, np.ndarray]


class Readings(QWidget):
    """The readings that fit some files, each as a picture to click."""

    def __init__(self, choose: Callable[[Reading], None]) -> None:
        super().__init__()
        self._choose, self._row = choose, QHBoxLayout(self)
        self.buttons: list[QToolButton] = []
        self._row.setContentsMargins(0, 0, 0, 0)

    def offer(self, offers: list[Offer]) -> None:
        while self.buttons:
            self.buttons.pop().deleteLater()
        for reading, picture in offers:
            button, size = QToolButton(), QSize(_HEIGHT * 5 // 4, _HEIGHT)
            button.setIcon(
                QIcon(
                    QPixmap.fromImage(to_qimage(picture)).scaled(
                        size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
                    )
                )
            )
            button.setIconSize(size)
            button.setText(reading.name.capitalize())
            button.setToolTip("One view, if the file is read in this way. Click to choose it.")
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.clicked.connect(lambda _=False, reading=reading: self._choose(reading))
            self._row.addWidget(button)
            self.buttons.append(button)


class Preview(QWidget):
    """One view, with its horizontal EPI below it and its vertical EPI beside it. Left of it, any lenslets."""

    def __init__(self) -> None:
        super().__init__()
        self._field: LightField | None = None
        self.images: list[QImage] = []
        self.lattice: QImage | None = None
        self.setMinimumHeight(_HEIGHT)
        self.setMouseTracking(True)
        self.setToolTip(_TIP)

    def show_field(self, field: LightField | None, lattice: np.ndarray | None = None) -> None:
        self._field, self.lattice = field, None if lattice is None else to_qimage(lattice)
        self._show_view(None)

    def _show_view(self, view: View | None) -> None:
        field, self.images = self._field, []
        if field is not None:
            view, (height, width) = view or field.centre, field.size
            ray = (*view, height // 2, width // 2)
            with reported():
                across, down = (epi_picture(field, ray, turned, max(field.size)) for turned in (False, True))
                self.images = list(
                    map(to_qimage, (field.picture(*view), across.picture, np.swapaxes(down.picture, 0, 1)))
                )
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._field is not None:
            self._show_view(cell_at(self, event, self._field.grid))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.images:
            return
        view, across, down = self.images
        edge = _GAP + _EPI_WIDTH
        left = 0 if self.lattice is None else self.height() // 2 + _GAP
        size = view.size().scaled(
            self.width() - left - edge, self.height() - edge, Qt.AspectRatioMode.KeepAspectRatio
        )
        width, height = size.width(), size.height()
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.translate((self.width() + left - width - edge) // 2, 0)
        if self.lattice is not None:
            painter.drawImage(QRectF(-left, 0, left - _GAP, self.height()), self.lattice)
        painter.drawImage(QRectF(0, 0, width, height), view)
        painter.drawImage(QRectF(0, height + _GAP, width, _EPI_WIDTH), across)
        painter.drawImage(QRectF(width + _GAP, 0, _EPI_WIDTH, height), down)
        painter.end()
