"""One leaf's crops through a time-lapse. A click goes to that frame."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, operator"

from concurrent.futures import Future
from typing import Any

import numpy as np
from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from napari_leafseg.editing.strips import Crop, leaf_strip
from napari_leafseg.gui.drawing import WHITE, colour_of, draw_badge, pen, polygon
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.jobs import in_background
from napari_leafseg.gui.themes import theme_colour
from napari_leafseg.gui.workspace import Workspace

SIDE = 60
GAP = 2


class CropStrip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.crops: list[Crop] = []
        self.leaf_id = 0
        self._workspace = workspace
        self._pictures: list[QImage] = []
        self._asked: tuple[object, ...] = ()
        self._busy = False
        self.setFixedHeight(SIDE)
        self.setToolTip("The selected leaf over time. Click a picture to go to its frame.")
        workspace.changed.connect(self._refresh)
        workspace.curves_changed.connect(self._refresh)

    def resizeEvent(self, event: Any) -> None:
        self._refresh()

    def showEvent(self, event: Any) -> None:
        self._refresh()

    def _refresh(self) -> None:
        film, result = self._workspace.film, self._workspace.result
        leaf_id, count = result.selected if result else 0, max(self.width() // (SIDE + GAP), 1)
        asked = film, film and film.curves, leaf_id, count
        self.update()
        if asked == self._asked or self._busy or not self.isVisible():
            return
        self._asked = asked
        if film is None or not leaf_id:
            self.crops, self._pictures = [], []
            return

        def show(read: Future[list[Crop]]) -> None:
            self._busy, self.leaf_id = False, leaf_id
            self.crops = [] if read.exception() else read.result()  # It may have been closed.
            self._pictures = [_coloured(crop.image, film) for crop in self.crops]
            self._refresh()

        self._busy = True
        in_background(self, lambda: [*leaf_strip(film.lapse, leaf_id, count)], show)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, film = QPainter(self), self._workspace.film
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if not (self.crops and film):
            painter.setPen(theme_colour("text"))
            advice = "Select a leaf to see it over time."
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, advice)
        else:
            nearest = min(self.crops, key=lambda crop: abs(crop.position - film.position))
            for crop, picture in zip(self.crops, self._pictures, strict=True):
                size = picture.size().scaled(SIDE, SIDE, Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRect(0, 0, size.width(), size.height()), picture)
                scale = SIDE / max(crop.mask.shape)
                painter.setPen(pen(colour_of(self.leaf_id), 1.3))
                painter.drawPolygon(polygon((crop.outline[:, ::-1] + 0.5) * scale))
                text = str(crop.position)
                draw_badge(painter, (5 + 3.5 * len(text), 9), text, crop is not nearest)
                if crop is nearest:
                    painter.setPen(pen(WHITE, 2))
                    painter.drawRect(QRect(1, 1, SIDE - 2, SIDE - 2))
                painter.translate(SIDE + GAP, 0)
        painter.end()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        film, index = self._workspace.film, event.pos().x() // (SIDE + GAP) if event else 0
        if film and index < len(self.crops):
            self._workspace.attempt(lambda: film.pick(self.leaf_id, self.crops[index].position))


def _coloured(values: np.ndarray, film: Film) -> QImage:
    """Return values in the colours that the Image layer gives them."""
    step, (low, high) = 1 + max(values.shape[:2]) // (2 * SIDE), film.image.contrast_limits
    shares = np.nan_to_num((values[::step, ::step] - float(low)) / (high - low)).clip(0, 1)
    height, width = shares.shape[:2]
    if shares.ndim == 2:
        shares = film.image.colormap.map(shares.ravel()).reshape(height, width, 4)
    rgb = (255 * shares[..., :3]).astype(np.uint8).tobytes()
    return QImage(rgb, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
