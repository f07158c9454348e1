"""Thumbnails of a plan, series against days, and the images of the cells that are selected."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, comparison-overlap, operator"

from html import escape
from typing import Any

from qtpy.QtCore import (
    QAbstractListModel,
    QAbstractTableModel,
    QModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPen, QPixmap, QResizeEvent
from qtpy.QtWidgets import QAbstractItemView, QListView, QStyle, QStyledItemDelegate, QTableView

from napari_leafseg.editing.planning import LEFT_OUT, Board
from napari_leafseg.gui.table import STYLE
from napari_leafseg.gui.themes import theme_colour
from napari_leafseg.gui.thumbnails import SIDE, Thumbnails
from napari_leafseg.io.experiments.rounds import Shot
from napari_leafseg.words import some_of

ROLE, CENTRE = Qt.ItemDataRole, Qt.AlignmentFlag.AlignCenter
SHOTS = int(ROLE.UserRole)
CELL = QSize(84, 66)
MARGIN = 24
SELECTED, NOTABLE = "#6f8bff", "#f5cf87"


class Days(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.board = Board()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.board.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.board.days)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:
        titles = self.board.days if orientation == Qt.Orientation.Horizontal else self.board.rows
        shown = role == ROLE.DisplayRole and section < len(titles)
        return (titles[section] or "Left out") if shown else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        shots = self.board.shots(index.row(), index.column())
        if role == ROLE.ToolTipRole and shots:
            return f"<nobr>{escape(some_of([shot.name for shot in shots]))}</nobr>"
        return (lambda: shots) if role == SHOTS else None  # Qt would copy a list.


class Selected(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.shots: list[Shot] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.shots)

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        shot = self.shots[index.row()]
        if role == ROLE.DisplayRole:
            return f"{shot.name}\n{shot.time or 'no time'}"
        return (lambda: [shot]) if role == SHOTS else None


class Tile(QStyledItemDelegate):
    """The first image of a cell, their number if there are several, and any caption."""

    def __init__(self, view: QAbstractItemView, thumbnails: Thumbnails, size: QSize) -> None:
        super().__init__(view)
        self._thumbnails, self._size = thumbnails, size
        view.setItemDelegate(self)
        view.setStyleSheet(STYLE)
        view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        if viewport := view.viewport():
            thumbnails.arrived.connect(viewport.update)

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return self._size

    def paint(self, painter: Any, option: Any, index: QModelIndex) -> None:
        shots, metrics = index.data(SHOTS)(), option.fontMetrics
        room = option.rect.adjusted(2, 2, -2, -2)
        painter.save()
        painter.setPen(theme_colour("text"))
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(SELECTED), 3))
            painter.drawRect(option.rect.adjusted(1, 1, -2, -2))
            painter.setPen(theme_colour("text"))
        for line in reversed((index.data(ROLE.DisplayRole) or "").splitlines()):
            text = metrics.elidedText(line, Qt.TextElideMode.ElideLeft, room.width() - 4)
            painter.drawText(
                room, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, text
            )
            room.adjust(0, 0, 0, -metrics.lineSpacing())
        if shots:
            _draw_picture(painter, room, self._thumbnails.of(shots[0].path))
        if len(shots) > 1:
            count = f"×{len(shots)}"
            badge = QRect(room.topLeft(), metrics.size(0, count) + QSize(6, 0))
            painter.fillRect(badge, QColor(NOTABLE))
            painter.setPen(QColor("black"))
            painter.drawText(badge, CENTRE, count)
        painter.restore()


def _draw_picture(painter: QPainter, room: QRect, picture: QPixmap | None) -> None:
    if picture is None or picture.isNull():
        return painter.drawText(room, CENTRE, "…" if picture is None else "unreadable")
    place = QRect(
        room.topLeft(), picture.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
    )
    place.moveCenter(room.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawPixmap(place, picture)


class PlanGrid(QTableView):
    """Dragging a thumbnail to another row moves the selected images there."""

    dragged_to = Signal(str)
    """The name of a series, or `LEFT_OUT`."""
    rename_asked = Signal(str)

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.days = Days()
        self.setModel(self.days)
        Tile(self, thumbnails, CELL)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        side: Any = self.verticalHeader()
        side.setMaximumWidth(220)
        side.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        side.sectionDoubleClicked.connect(self._ask_to_rename)
        self._held: QModelIndex | None = None

    @property
    def selected_shots(self) -> list[Shot]:
        cells = sorted((index.row(), index.column()) for index in self.selectedIndexes())
        return [shot for cell in cells for shot in self.days.board.shots(*cell)]

    @property
    def selected_series(self) -> list[str]:
        rows = {self.days.board.rows[index.row()] for index in self.selectedIndexes()}
        return sorted(rows - {LEFT_OUT})

    def show_board(self, board: Board) -> None:
        self.days.beginResetModel()
        self.days.board = board
        self.days.endResetModel()
        self._fit_cells()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_cells()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._held = None
        if event and event.modifiers() == Qt.KeyboardModifier.NoModifier:
            index = self.indexAt(event.pos())
            if index.isValid() and index.data(SHOTS)():
                self._held = index
        if self._held is None or self._held not in self.selectedIndexes():
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self._held is None:
            return super().mouseMoveEvent(event)
        self.setCursor(Qt.CursorShape.DragMoveCursor)
        self.scrollTo(self.indexAt(event.pos()))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        held, self._held = self._held, None
        self.unsetCursor()
        if event is None or held is None:
            return super().mouseReleaseEvent(event)
        target = self.indexAt(event.pos())
        if target.isValid() and target.row() != held.row():
            self.dragged_to.emit(self.days.board.rows[target.row()])
        elif target == held:
            self.setCurrentIndex(held)

    def _fit_cells(self) -> None:
        """A small experiment gets large thumbnails."""
        top: Any = self.horizontalHeader()
        side: Any = self.verticalHeader()
        across = (self.width() - side.sizeHint().width() - MARGIN) / max(top.count(), 1)
        down = (self.height() - top.sizeHint().height() - MARGIN) / max(side.count(), 1)
        cell = CELL * max(min(min(across, SIDE) / CELL.width(), down / CELL.height()), 1)
        top.setDefaultSectionSize(max(cell.width(), top.fontMetrics().horizontalAdvance("0" * 11)))
        side.setDefaultSectionSize(cell.height())

    def _ask_to_rename(self, row: int) -> None:
        if (name := self.days.board.rows[row]) != LEFT_OUT:
            self.rename_asked.emit(name)


class ShotList(QListView):
    """Narrows a selection of cells to single images."""

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.listed = Selected()
        self.setModel(self.listed)
        Tile(self, thumbnails, QSize(SIDE, SIDE))
        self.setUniformItemSizes(True)
        self.setToolTip("The images of the cells that you select. Click one to fix it alone.")
        self.setFixedWidth(SIDE + 26)

    @property
    def selected_shots(self) -> list[Shot]:
        """All of them, unless she has picked some."""
        shots = self.listed.shots
        return [shots[index.row()] for index in self.selectedIndexes()] or shots

    def show_shots(self, shots: list[Shot]) -> None:
        self.listed.beginResetModel()
        self.listed.shots = shots
        self.listed.endResetModel()
