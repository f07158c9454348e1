"""Leaves against frames, with their gaps and doubts. A click goes there."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, operator"

from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QRect, Qt
from qtpy.QtGui import QColor, QHelpEvent, QImage, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from napari_leafseg.editing.timeline import Cell, Timeline
from napari_leafseg.gui.drawing import colour_of, pen
from napari_leafseg.gui.events import as_event
from napari_leafseg.gui.themes import theme_colour
from napari_leafseg.gui.workspace import Workspace

ROW_PX = 13
MARGIN_PX = 64
# Where several frames share a pixel, the later entry shows. Each has its own height too.
LOOKS = {
    Cell.ABSENT: ("not there", "#000000", 0),
    Cell.OK: ("found", "#8f979f", 5),
    Cell.EXCLUDED: ("excluded", "#8f979f", 1),
    Cell.ACCEPTED: ("accepted", "#56b4e9", 7),
    Cell.CORRECTED: ("corrected", "#0072b2", 7),
    Cell.GAP: ("gap", "#ee3377", 3),
    Cell.DOUBTFUL: ("doubtful", "#e69f00", 11),
}
LEGEND = " &nbsp;".join(
    f"<font color='{colour}'>{'■' if height > 3 else '▬' if height > 1 else '—'}</font> {name}"
    for name, colour, height in list(LOOKS.values())[1:]
)

_RANKS = np.argsort(list(LOOKS))
_BARS = np.zeros((len(LOOKS), ROW_PX), np.uint32)
for _bar, (_, _colour, _height) in zip(_BARS, LOOKS.values(), strict=True):
    _bar[(ROW_PX - _height) // 2 : (ROW_PX + _height) // 2] = QColor(_colour).rgba()


class TimelineView(QAbstractScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._sheet: Any = self.viewport()
        self._bar: Any = self.verticalScrollBar()
        self._followed = 0
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        workspace.changed.connect(self._refresh)
        workspace.survey.changed.connect(self._refresh)

    @property
    def timeline(self) -> Timeline | None:
        film, findings = self._workspace.film, self._workspace.survey.findings
        timeline = findings.timeline if film and findings.lapse is film.lapse else None
        return timeline if timeline and len(timeline.leaves) else None

    def place_of(self, row: int, position: int) -> QPoint:
        """Return the middle of a cell."""
        frames = self.timeline.cells.shape[1] if self.timeline else 1
        x = MARGIN_PX + (position + 0.5) * self._span / frames
        return QPoint(int(x), (row - self._bar.value()) * ROW_PX + ROW_PX // 2)

    @property
    def _span(self) -> int:
        return max(self._sheet.width() - MARGIN_PX, 1)

    @property
    def _rows_in_sight(self) -> int:
        return max(self._sheet.height() // ROW_PX, 1)

    def resizeEvent(self, event: Any) -> None:
        self._refresh()

    def _refresh(self) -> None:
        timeline, result = self.timeline, self._workspace.result
        leaves = timeline.leaves.tolist() if timeline else []
        self._bar.setPageStep(self._rows_in_sight)
        self._bar.setRange(0, max(len(leaves) - self._rows_in_sight, 0))
        if result and result.selected != self._followed and result.selected in leaves:
            self._followed, row = result.selected, leaves.index(result.selected)
            if not 0 <= row - self._bar.value() < self._rows_in_sight:
                self._bar.setValue(row - self._rows_in_sight // 2)
        self._sheet.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, timeline, film = QPainter(self._sheet), self.timeline, self._workspace.film
        painter.setPen(theme_colour("text"))
        if timeline and film:
            self._paint(painter, timeline)
            x = self.place_of(0, film.position).x()
            painter.setPen(pen(theme_colour("text"), 1))
            painter.drawLine(x, 0, x, self._sheet.height())
        else:
            advice = "Track a time-lapse to see its leaves here."
            painter.drawText(self._sheet.rect(), Qt.AlignmentFlag.AlignCenter, advice)
        painter.end()

    def _paint(self, painter: QPainter, timeline: Timeline) -> None:
        rows = slice(self._bar.value(), self._bar.value() + self._rows_in_sight + 1)
        result, font, several = self._workspace.result, self.font(), np.ptp(timeline.plants) > 0
        font.setPixelSize(11)
        painter.setFont(font)
        for index, (leaf, plant) in enumerate(
            zip(timeline.leaves[rows], timeline.plants[rows], strict=True)
        ):
            box = QRect(0, index * ROW_PX, self._sheet.width(), ROW_PX)
            if result and leaf == result.selected:
                painter.fillRect(box, QColor(69, 96, 196, 110))
            painter.fillRect(MARGIN_PX - 11, box.top() + 2, 8, ROW_PX - 4, colour_of(leaf))
            if several and (index == 0 or plant != timeline.plants[rows][index - 1]):
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, f"P{plant}")
            box.setWidth(MARGIN_PX - 14)
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(box, right, str(leaf))
        firsts = np.arange(self._span) * timeline.cells.shape[1] // self._span
        ranks = np.maximum.reduceat(_RANKS[timeline.cells[rows]], firsts, axis=1)
        pixels = _BARS[ranks].transpose(0, 2, 1).tobytes()
        bars = QImage(pixels, self._span, len(ranks) * ROW_PX, QImage.Format.Format_ARGB32)
        painter.drawImage(MARGIN_PX, 0, bars)

    def _cell_at(self, timeline: Timeline, point: QPoint) -> tuple[int | None, int]:
        row, (rows, frames) = self._bar.value() + point.y() // ROW_PX, timeline.cells.shape
        position = min(max((point.x() - MARGIN_PX) * frames // self._span, 0), frames - 1)
        return row if 0 <= row < rows else None, position

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        timeline, film = self.timeline, self._workspace.film
        if timeline and film and event:
            row, position = self._cell_at(timeline, event.pos())
            position = position if event.pos().x() >= MARGIN_PX else film.position
            leaf_id = 0 if row is None else int(timeline.leaves[row])
            self._workspace.attempt(lambda: film.pick(leaf_id, position))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        timeline, film = self.timeline, self._workspace.film
        if timeline and film and event and event.buttons() & Qt.MouseButton.LeftButton:
            film.go_to(self._cell_at(timeline, event.pos())[1])

    def viewportEvent(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.ToolTip and (timeline := self.timeline):
            event = as_event(event, QHelpEvent)
            row, position = self._cell_at(timeline, event.pos())
            text = f"Frame {position}"
            if row is not None:
                state = LOOKS[Cell(timeline.cells[row, position])][0]
                text += f", leaf {timeline.leaves[row]}: {state}"
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().viewportEvent(event)
