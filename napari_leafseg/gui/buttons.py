"""The button of a command, which shows its key."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, operator"

from qtpy.QtCore import Qt
from qtpy.QtGui import QPainter, QPaintEvent
from qtpy.QtWidgets import QPushButton

from napari_leafseg.gui.commands import COMMANDS
from napari_leafseg.gui.themes import theme_colour
from napari_leafseg.gui.workspace import Workspace

STYLE = """
QPushButton { text-align: left; padding: 3px 4px; }
QPushButton:checked { background: #4560c4; color: white; }
"""


class CommandButton(QPushButton):
    def __init__(self, workspace: Workspace, name: str, text: str = "") -> None:
        super().__init__(text or name)
        self._workspace, self._command = workspace, COMMANDS[name]
        self.key = self._command.keys[0].replace("-", "+")
        self.explain(self._command.tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # Space and the arrows stay the canvas's.
        if len(self.key) == 1:
            self.setStyleSheet(STYLE)
        self.clicked.connect(self._run)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def explain(self, tip: str) -> None:
        self.setToolTip(f"{tip} ({self.key})")

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        metrics = self.fontMetrics()
        if len(self.key) == 1 and metrics.horizontalAdvance(self.text()) + 15 <= self.width():
            painter, font = QPainter(self), self.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(Qt.GlobalColor.white if self.isChecked() else theme_colour("text"))
            painter.setOpacity(0.7 if self.isEnabled() else 0.25)
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(self.rect().adjusted(0, 0, -3, 0), right, self.key)
            painter.end()

    def _run(self) -> None:
        self._command.attempt(self._workspace)

    def _refresh(self) -> None:
        self.setEnabled(bool(self._command.is_possible(self._workspace)))
