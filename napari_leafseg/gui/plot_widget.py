"""Each leaf's temperature or area over time. It follows the slider, and a click goes there."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from typing import Any

import numpy as np
from qtpy.QtWidgets import QGraphicsItem, QLabel, QSizePolicy, QWidget

from napari_leafseg.colours import PALETTE, leaf_colour
from napari_leafseg.editing.curves import SCALED, Curves, time_axis, titles
from napari_leafseg.gui.charts import Chart, pg
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.parts import Choice, column, row
from napari_leafseg.gui.workspace import Workspace

REACH_PX = 12
"""A click further than this from every leaf's point only goes to the frame."""


class PlotWidget(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.measure = Choice("What to plot. References add differences, CWSI and Ig.")
        self.measure.setFixedWidth(170)
        self.caption = QLabel()
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.chart = Chart()
        self.chart.setMinimumHeight(90)
        # One item for each colour, not for each leaf: a tray has hundreds.
        self.lines = [self._line(pg.mkPen(*colour.tolist())) for colour in PALETTE]
        self.picked_line = self._line(pg.mkPen(None))
        self.dots = pg.ScatterPlotItem(size=5, pen=None)
        self.now = pg.InfiniteLine(pen=pg.mkPen(128, 128, 128, width=2))
        self.chart.addItem(self.dots)
        self.chart.addItem(self.now, ignoreBounds=True)
        self.header = QWidget()
        """For the dock to place."""
        column(self.header, row(self.measure, self.caption))
        column(self, self.chart)

        self._film: Film | None = None
        self._curves, self._x = Curves(), np.zeros(1)
        self._picked = 0
        self._wanted: str | None = None
        """Until she chooses, the first that is offered is plotted."""
        self.measure.activated.connect(self._choose)
        self.chart.scene().sigMouseClicked.connect(self._on_click)
        workspace.changed.connect(self._refresh)
        workspace.curves_changed.connect(self._refresh)
        self._refresh()

    def _line(self, pen: Any) -> pg.PlotCurveItem:
        line = pg.PlotCurveItem(pen=pen, connect="finite", antialias=True)
        line.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)  # The slider moves more.
        self.chart.addItem(line)
        return line

    def _refresh(self) -> None:
        film = self.workspace.film
        if film is not self._film:
            self._film, self._picked = film, 0
            self._draw_anew()
        elif film and film.curves is not self._curves:
            self._draw()
        result = self.workspace.result
        if (picked := result.selected if result else 0) != self._picked:
            self._picked = picked
            self._draw_picked()
        self.now.setVisible(film is not None)
        if film:
            self.now.setValue(self._x[film.position])
        self._describe()

    def _choose(self) -> None:
        self._wanted = self.measure.value
        self._draw_anew()

    def _draw_anew(self) -> None:
        self._draw()
        self._describe()
        self.chart.enableAutoRange()

    def _draw(self) -> None:
        film, name = self._film, self.measure.value
        self._curves = curves = film.curves if film else Curves()
        offered = [(title, key) for key, title in (titles(film.lapse) if film else {}).items()]
        offered = [(title, key) for title, key in offered if _has(curves, key)]
        listed = [self.measure.itemText(index) for index in range(self.measure.count())]
        if [title for title, _ in offered] != listed:
            self.measure.offer(offered, self._wanted)
        if self.measure.value != name:
            self.chart.enableAutoRange()
        x_title, self._x = time_axis(film.lapse) if film else ("", np.zeros(1))
        self.chart.setLabel("bottom", x_title)
        alone, brushes = [], []
        for index, line in enumerate(self.lines):
            points = self._points((curves.leaves - 1) % len(PALETTE) == index)
            line.setData(*points.T)
            known = np.pad(np.isfinite(points[:, 1]), 1)
            alone.append(points[known[1:-1] & ~known[:-2] & ~known[2:]])  # They make no line.
            brushes += [pg.mkBrush(*PALETTE[index].tolist())] * len(alone[-1])
        self.dots.setData(pos=np.concatenate(alone), brush=brushes or None)
        self._draw_picked()

    def _draw_picked(self) -> None:
        self.picked_line.setData(*self._points(self._curves.leaves == self._picked).T)
        self.picked_line.setPen(pg.mkPen(*leaf_colour(self._picked).tolist(), width=4))

    def _points(self, chosen: np.ndarray) -> np.ndarray:
        name = self.measure.value
        if name is None or np.isnan(self._curves.values[name][chosen]).all():
            return np.empty((0, 2))
        return self._curves.lines(name, self._x, chosen)

    def _describe(self) -> None:
        film, curves, name = self._film, self._curves, self.measure.value
        if film is None or name is None or not len(curves.places):
            text = "Track a time-lapse to plot its leaves."
        elif np.isnan(curves.values[name]).all():
            text = "No values: regions are too small, or dry is too near wet."
        elif not self._picked:
            text = "Click a curve to go there."
        else:
            here = (curves.places[:, 0] == self._picked) & (curves.places[:, 1] == film.position)
            values = curves.values[name][here]
            said = f"{round(values[0], 2):g}" if np.isfinite(values).any() else "not measured"
            text = f"Leaf {self._picked}, frame {film.position}: {said}"
        self.caption.setText(text)
        self.caption.setToolTip(text)

    def _on_click(self, event: Any) -> None:
        film, view, name = self._film, self.chart.getViewBox(), self.measure.value
        if (
            film is None
            or event.isAccepted()
            or not view.sceneBoundingRect().contains(event.scenePos())
        ):
            return
        at, curves = view.mapSceneToView(event.scenePos()), self._curves
        position = int(np.abs(self._x - at.x()).argmin())
        picked = 0
        if name is not None:
            leaves, heights = curves.heights_at(name, self._x, at.x())
            misses = np.abs(heights - at.y()) / view.viewPixelSize()[1]
            if (misses <= REACH_PX).any():
                picked = int(leaves[np.nanargmin(misses)])
        self.workspace.attempt(
            lambda: film.pick(picked, position) if picked else film.go_to(position)
        )


def _has(curves: Curves, name: str) -> bool:
    values = curves.values.get(name)
    return values is not None and (name not in SCALED or bool(np.isfinite(values).any()))
