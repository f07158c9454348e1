"""A compact, read-only table whose rows have keys."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, comparison-overlap, operator"

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QKeyEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_leafseg.gui.themes import theme_colour

type Row = tuple[Any, ...]
"""Texts or numbers, with None for an empty cell."""

ROW_PX = 19
STYLE = """
QTableView { border: none; padding: 0; background: rgba(128, 128, 128, 35); outline: none; }
QTableView::item { padding: 0 2px; border: none; }
QTableView::item:selected { background: #4560c4; color: white; }
QHeaderView { padding: 0; }
QHeaderView::section { padding: 0 4px; border: none; }
"""


class Cells(QAbstractTableModel):
    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self.titles = titles
        self.keys: list[Any] = []
        self.rows: list[Row] = []
        self.swatch: Any = lambda key: None

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.titles[section] if across and role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            cell = self.rows[index.row()][index.column()]
            return "" if cell is None else str(cell)
        if role == Qt.ItemDataRole.DecorationRole and index.column() == 0:
            return self.swatch(self.keys[index.row()])
        return None


class Table(QTableView):
    chosen = Signal(object)
    """The user went to the row with this key."""

    def __init__(self, columns: Mapping[str, int], rows_high: int, sortable: bool = False) -> None:
        """`columns` has each title's width in characters, or 0 for what is left."""
        super().__init__()
        self.cells = Cells(list(columns))
        self.placeholder = ""
        self._rows: dict[Any, Row] = {}
        self._current: Hashable = None
        self._rows_high = rows_high
        self.setModel(self.cells)
        self.setStyleSheet(STYLE)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setIconSize(QSize(10, 10))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side: Any = self.verticalHeader()
        side.hide()
        side.setMinimumSectionSize(1)
        side.setDefaultSectionSize(max(ROW_PX, self.fontMetrics().height() + 2))
        self.header = cast(QHeaderView, self.horizontalHeader())
        self.header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.header.setHighlightSections(False)
        self.header.setVisible(sortable)
        for index, width in enumerate(columns.values()):
            if width:
                self.setColumnWidth(index, width * self.fontMetrics().horizontalAdvance("0"))
            else:
                self.header.setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
        self.header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.header.setSortIndicatorShown(sortable)
        self.header.sortIndicatorChanged.connect(self._fill)
        self.clicked.connect(self._choose)

    def sizeHint(self) -> QSize:
        return QSize(200, self._rows_high * ROW_PX + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(100, min(self._rows_high, 3) * ROW_PX + 2)

    def show_rows(self, rows: dict[Any, Row]) -> None:
        if list(rows.items()) != list(self._rows.items()):
            self._rows = rows
            self._fill()

    def show_current(self, key: Hashable) -> None:
        """Select a row, or none if no row has that key, with no signal."""
        moved, self._current = key != self._current, key
        if key not in self._rows:
            return self.clearSelection()
        index = self.cells.index(self.cells.keys.index(key), 0)
        if index not in self.selectedIndexes():
            self.setAutoScroll(moved)  # Or she could not scroll while the rows are updated.
            self.setCurrentIndex(index)
            self.setAutoScroll(True)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            self._choose(self.currentIndex())
        elif event:
            event.ignore()  # The other keys are the editor's.

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self._rows and (viewport := self.viewport()):
            painter = QPainter(viewport)
            painter.setPen(theme_colour("text"))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(viewport.rect().adjusted(8, 0, -8, 0), flags, self.placeholder)
            painter.end()

    def _fill(self) -> None:
        rows, keys, by = self._rows, list(self._rows), self.header.sortIndicatorSection()
        if 0 <= by < len(self.cells.titles):
            backwards = self.header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
            keys.sort(key=lambda key: (rows[key][by] is None, rows[key][by]), reverse=backwards)
        self.cells.beginResetModel()
        self.cells.keys, self.cells.rows = keys, [rows[key] for key in keys]
        self.cells.endResetModel()
        self.show_current(self._current)

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.cells.keys[index.row()])
