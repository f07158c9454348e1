"""A picture of what a model expects a leaf to look like."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_leafseg.model import Model

SAMPLES = 6
MEAN_COLOUR, SAMPLE_COLOUR = "#3fae5a", "#8fb996"


class PriorPreview(QWidget):
    """The mean leaf, then samples from the prior, upright and to one scale."""

    def __init__(self) -> None:
        super().__init__()
        self.outlines = np.empty((0, 0, 2))
        self.setFixedHeight(84)
        self.setToolTip("The current model's mean leaf, and leaves drawn at random from it.")

    def show_model(self, model: Model) -> None:
        samples = model.prior.sample_outlines(np.random.default_rng(0), SAMPLES)
        self.outlines = np.concatenate([[model.prior.mean_outline()], samples])
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not len(self.outlines):
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        cell, base = self.width() / len(self.outlines), self.height() - self.fontMetrics().height()
        for text, left, width in ("mean", 0, cell), ("samples", cell, self.width() - cell):
            caption = QRectF(left, base, width, self.height() - base)
            painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, text)
        low, high = self.outlines.min(1), self.outlines.max(1)
        scale = 0.95 * np.min((cell, base) / (high - low).max(0))
        painter.setPen(Qt.PenStyle.NoPen)
        for index, outline in enumerate(self.outlines):
            x = (index + 0.5) * cell + scale * (outline[:, 0] - (low + high)[index, 0] / 2)
            y = base - scale * (outline[:, 1] - low[index, 1])
            painter.setBrush(QColor(SAMPLE_COLOUR if index else MEAN_COLOUR))
            painter.drawPolygon(QPolygonF([QPointF(*point) for point in zip(x, y, strict=True)]))
        painter.end()
