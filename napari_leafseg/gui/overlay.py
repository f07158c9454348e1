"""A clear sheet over the canvas, with outlines, ids, handles and the gesture under way.

Repainting it does not redraw napari's layers, so a drag is as smooth on a tray as on one plant.
"""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QPainter, QPaintEvent, QPixmap
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_leafseg.editing.dragging import drag_handles
from napari_leafseg.gui import drawing
from napari_leafseg.gui.drawing import BLACK, WHITE, colour_of, draw_dots, pen, polygon
from napari_leafseg.gui.gestures import Sketch
from napari_leafseg.gui.screen import Screen
from napari_leafseg.gui.tray_drawing import draw_tray

if TYPE_CHECKING:
    from napari_leafseg.gui.result import Result
    from napari_leafseg.gui.workspace import Workspace


class Overlay(QWidget):
    def __init__(self, workspace: Workspace, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._workspace = workspace
        self._sheet = QPixmap()
        self._sheet_shows: tuple[object, ...] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent;")
        layout = QVBoxLayout(canvas)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self)
        self.lower()  # napari's own messages stay on top.
        workspace.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        workspace = self._workspace
        result, screen = workspace.result, workspace.pointer.screen
        if result is None or screen is None:
            return
        painter = QPainter(self)
        try:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if result.shows(result.leaves.layer) or result.shows(result.outlines.layer):
                painter.drawPixmap(0, 0, self._still_part(result, screen))
                self._draw_chosen(painter, result, screen)
            if result.shows(result.centres.layer):
                self._draw_centres(painter, result, screen)
            draw_tray(painter, screen, workspace)
            if gesture := workspace.pointer.gesture:
                _draw_sketch(painter, screen, gesture.sketch())
        finally:
            painter.end()

    def _still_part(self, result: Result, screen: Screen) -> QPixmap:
        frame, marks, lines = result.document.frame, result.marks, result.outlines.layer.visible
        ratio, names = self.devicePixelRatioF(), self._workspace.tray.leaf_names
        shows = frame, marks, lines, names, screen.matrix.tobytes(), self.size(), ratio
        if shows != self._sheet_shows:
            self._sheet_shows, self._sheet = shows, QPixmap(self.size() * ratio)
            self._sheet.setDevicePixelRatio(ratio)
            self._sheet.fill(Qt.GlobalColor.transparent)
            painter = QPainter(self._sheet)
            try:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                drawing.draw_frame(painter, screen, frame, marks, lines, names)
            finally:
                painter.end()
        return self._sheet

    def _draw_chosen(self, painter: QPainter, result: Result, screen: Screen) -> None:
        """Draw the leaf under the mouse, and the selected one with what the tool can change."""
        pointer = self._workspace.pointer
        if self._workspace.viewer.layers.selection.active is result.outlines.layer:
            return  # It would cover napari's vertices.
        for leaf_id, width in (pointer.hovered, 2.5), (result.selected, 3):
            if leaf := result.leaf(leaf_id):
                shape = polygon(screen.to_canvas(leaf.outline))
                if leaf_id == result.selected:
                    painter.setPen(pen(WHITE, width + 2.5))
                    painter.drawPolygon(shape)
                painter.setPen(pen(colour_of(leaf_id), width))
                painter.drawPolygon(shape)
                name = self._workspace.tray.leaf_names.get(leaf_id)
                drawing.draw_id(painter, screen, leaf, result.marks.get(leaf_id, ""), name)
        leaf = result.leaf(result.selected)
        if leaf and pointer.tool == "Select" and not pointer.is_dragging:
            draw_dots(painter, screen.to_canvas(drag_handles(leaf)), 4)
        if pointer.tool == "Blade":
            for each in filter(None, [leaf, result.leaf(pointer.hovered)]):
                ends = screen.to_canvas(each.landmarks[[1, 3]])
                drawing.draw_line(painter, ends)
                draw_dots(painter, ends, 3)

    def _draw_centres(self, painter: QPainter, result: Result, screen: Screen) -> None:
        plants = result.document.frame.plants
        centres = screen.to_canvas(np.reshape([plant.centre for plant in plants], (-1, 2)))
        draw_dots(painter, centres, 4)
        for plant, centre in zip(plants, centres, strict=True):
            if plant.id == result.selected_plant:
                draw_dots(painter, centre[None], 8)
            if plant.manual:
                draw_dots(painter, centre[None], 1, BLACK)


def _draw_sketch(painter: QPainter, screen: Screen, sketch: Sketch) -> None:
    if sketch.line is not None:
        drawing.draw_line(painter, screen.to_canvas(sketch.line))
    if sketch.dot is not None:
        draw_dots(painter, screen.to_canvas(sketch.dot[None]), 5)
