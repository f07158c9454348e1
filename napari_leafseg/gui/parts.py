"""Small controls and layouts that the widgets share."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker, QSize, Qt, Signal
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_leafseg.leaves import Method

type Fields = dict[str, QWidget | QLayout]
"""The rows of a form, by label."""

SPACING = 4
WARNING_STYLE = "color: black; background: #f5cf87; border-radius: 3px; padding: 3px;"


def column(parent: QWidget, *parts: QWidget | QLayout) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING)
    layout.setAlignment(Qt.AlignmentFlag.AlignTop)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(SPACING)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def form(rows: Fields) -> QFormLayout:
    layout = QFormLayout()
    layout.setSpacing(SPACING)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, field in rows.items():
        layout.addRow(label, field)
    return layout


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # Space and the arrows stay the canvas's.
    widget.clicked.connect(lambda: action())
    return widget


def tab_bar(pages: QStackedWidget, *titles: str) -> QTabBar:
    """Return tabs that can share their line with other controls."""
    tabs = QTabBar()
    tabs.setDrawBase(False)
    tabs.setUsesScrollButtons(False)
    tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    tabs.setStyleSheet("QTabBar::tab { padding: 3px 6px; }")
    for title in titles:
        tabs.addTab(title)
    tabs.currentChanged.connect(pages.setCurrentIndex)
    return tabs


class Message(QLabel):
    """A wrapped sentence that takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setMinimumWidth(1)  # A long path must not widen the dock.
        self.say(text)

    def say(self, text: str, style: str = "") -> None:
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setText(text)
        if not text or self.parent() is not None:
            self.setVisible(bool(text))

    def warn(self, text: str) -> None:
        self.say(text, WARNING_STYLE)

    def forget(self) -> None:
        """Take away news that has gone stale. A warning stays."""
        if not self.styleSheet():
            self.say("")


class Hint(Message):
    """Always two lines high, so that nothing moves when it changes."""

    def sizeHint(self) -> QSize:
        return QSize(1, 2 * self.fontMetrics().lineSpacing() + 2)

    def heightForWidth(self, width: int) -> int:
        return max(self.sizeHint().height(), super().heightForWidth(width))


class Fold(QPushButton):
    """Shows and hides a part."""

    unfolded = Signal(QWidget)

    def __init__(self, title: str, tip: str, part: QWidget) -> None:
        super().__init__()
        self._title, self._part = title, part
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(self._toggle)
        self.unfold(False)

    @property
    def is_open(self) -> bool:
        return not self._part.isHidden()

    def unfold(self, shown: bool) -> None:
        self._part.setVisible(shown)
        self.setText(f"{self._title} {'▾' if shown else '▸'}")

    def _toggle(self) -> None:
        self.unfold(not self.is_open)
        if self.is_open:
            self.unfolded.emit(self._part)


def folded(tip: str, *parts: QWidget | QLayout) -> tuple[Fold, QWidget]:
    """Return a button for settings that few need, and the widget that holds them."""
    holder = QWidget()
    column(holder, *parts)
    return Fold("Settings", tip, holder), holder


class PathLabel(QLabel):
    """One line that ends in a path, shortened to fit. The tooltip has all of it."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.show_path("", None)

    def show_path(self, lead: str, path: Path | None) -> None:
        self._lead, self.path = lead, path
        self.setToolTip(str(path or ""))
        self.setVisible(path is not None)
        self._shorten()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._shorten()

    def _shorten(self) -> None:
        metrics = self.fontMetrics()
        room = self.width() - metrics.horizontalAdvance(self._lead) - 2 * SPACING
        path = metrics.elidedText(self.toolTip(), Qt.TextElideMode.ElideLeft, room)
        self.setText(self._lead + path)


class Choice(QComboBox):
    """A drop-down list of Python objects that long names do not widen."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._values: list[Any] = []

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def select(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value))

    def offer(self, choices: Sequence[tuple[str, Any]], value: Any) -> None:
        """List (name, value) choices and select `value`, or else the first, with no signal."""
        with QSignalBlocker(self):
            self._values = [choice for _, choice in choices]
            self.clear()
            self.addItems([name for name, _ in choices])
            self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def offer_layers(self, layers: Sequence[Layer], value: Layer | None, none: str = "") -> None:
        """List layers by name, after an entry called `none` for no layer if that is given."""
        choices: list[tuple[str, Any]] = [(layer.name, layer) for layer in layers]
        self.offer([(none, None), *choices] if none else choices, value)


def method_choice(*more: StrEnum, tip: str = "") -> Choice:
    choice = Choice(
        "full: a network reads the image, and the leaf model groups what it sees into leaves.\n"
        f"mask-only: the leaf model works from the plant's silhouette alone.\n{tip}".strip()
    )
    choice.offer([(method.value, method) for method in (*Method, *more)], Method.FULL)
    return choice
