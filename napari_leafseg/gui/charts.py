"""pyqtgraph plots in the colours of napari's theme."""

# qtpy comes first, so that pyqtgraph takes the Qt binding that napari uses.
from qtpy.QtCore import QEvent  # isort: skip
import pyqtgraph as pg

from napari_leafseg.gui.themes import theme_colour


class Chart(pg.PlotWidget):
    """An empty plot whose axes show values as they are, with no prefix such as milli."""

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setStyleSheet("padding: 0; border: none;")
        for side in "left", "bottom":
            self.getAxis(side).enableAutoSIPrefix(False)
        self._follow_theme()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and "plotItem" in vars(self) and self.plotItem:
            self._follow_theme()

    def _follow_theme(self) -> None:
        self.setBackground(theme_colour("canvas"))
        for side in "left", "bottom":
            self.getAxis(side).setPen(theme_colour("text"))
            self.getAxis(side).setTextPen(theme_colour("text"))
