"""pyqtgraph plots in the colours of napari's theme."""

# qtpy comes first, so that pyqtgraph takes the Qt binding that napari uses.
from qtpy.QtGui import QColor  # isort: skip
import pyqtgraph as pg
from napari.settings import get_settings
from napari.utils.theme import get_theme


def ink() -> QColor:
    return QColor(get_theme(get_settings().appearance.theme).text.as_hex())


def chart() -> pg.PlotWidget:
    """Return an empty plot whose axes show values as they are, with no prefix such as milli."""
    paper = get_theme(get_settings().appearance.theme).canvas.as_hex()
    widget = pg.PlotWidget(background=paper, enableMenu=False)
    widget.setStyleSheet("padding: 0; border: none;")
    for side in "left", "bottom":
        axis = widget.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setPen(ink())
        axis.setTextPen(ink())
    return widget
