"""Plots of what a model's snake expects of a leaf's outline."""

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QWidget

from napari_leafseg.gui.parts import column
from napari_leafseg.gui.themes import theme_colour
from napari_leafseg.snake.densities import Densities

if TYPE_CHECKING:
    from napari_leafseg.gui.charts import Chart

COLOURS = "#3fae5a", "#999999"
HEIGHT = 110


class DensityPlots(QWidget):
    """Edge strength and bending. Nothing is shown for a model that has no densities."""

    def __init__(self) -> None:
        super().__init__()
        self.charts: list[Chart] = []
        self._column = column(self)
        self.setToolTip("The densities that the probabilistic snake learned.")

    def show_densities(self, densities: Densities | None) -> None:
        self.setVisible(densities is not None)
        for index, plot in enumerate(densities.plots() if densities else ()):
            widget = self.charts[index] if index < len(self.charts) else self._add()
            widget.clear()
            widget.setLabel("bottom", plot.x_label)
            for (name, curve), colour in zip(plot.curves.items(), COLOURS, strict=False):
                pen = {"color": colour, "width": 2}
                widget.plot(plot.x, curve, name=name, pen=pen, antialias=True)

    def _add(self) -> Chart:
        from napari_leafseg.gui.charts import Chart

        widget = Chart()
        widget.setFixedHeight(HEIGHT)
        widget.setMouseEnabled(False, False)
        widget.addLegend(offset=(-1, 1), labelTextColor=theme_colour("text"), verSpacing=-6)
        self._column.addWidget(widget)
        self.charts.append(widget)
        return widget
