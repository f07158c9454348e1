"""A line on how some work went. It stays short, and all its problems are a click away."""

from collections.abc import Sequence
from itertools import accumulate

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDialog, QPlainTextEdit, QWidget

from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.words import counted

ROOM = 160
"""In characters, which is four lines of the dock."""


class ProblemList(QWidget):
    """It takes no room while it is empty, like a `Message`."""

    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.line = Message()
        self.problems: list[str] = []
        self._said = ""
        self.all_button = button("", "", self._show_all)
        self.hide_button = button("Hide", "", self._dismiss)
        self._buttons = QWidget()
        column(self._buttons, row(self.all_button, self.hide_button))
        column(self, self.line, self._buttons)
        self.say("")

    def text(self) -> str:
        return self.line.text()

    def say(self, text: str) -> None:
        self.line.say(text)
        self._hold([])

    def warn(self, text: str) -> None:
        self.line.warn(text)
        self._hold([])

    def forget(self) -> None:
        """Take away news that has gone stale. A warning stays."""
        self.line.forget()
        self._hold(self.problems)

    def show_problems(self, said: str, problems: Sequence[str]) -> None:
        """The first is shown however long it is, and then those for which there is room."""
        fitting = sum(length <= ROOM for length in accumulate(map(len, problems)))
        self._said, shown = said, problems[: max(fitting, 1)]
        self.line.warn(" ".join([said, *shown]).strip())
        self.all_button.setText(f"Show {counted(len(problems), 'problem', 'problems')}")
        self.all_button.setVisible(len(shown) < len(problems))
        self._hold(list(problems))

    def fold(self) -> None:
        """Leave the problems to their button, as she may have dealt with some."""
        if self.problems:
            self.line.say(self._said)
            self.all_button.show()

    def _hold(self, problems: list[str]) -> None:
        self.problems = problems
        self._buttons.setVisible(bool(problems))
        if not self.text() or self.parent() is not None:
            self.setVisible(bool(self.text()))

    def _dismiss(self) -> None:
        self.say("")
        self.dismissed.emit()

    def _show_all(self) -> None:
        dialog, page = QDialog(self), QPlainTextEdit("\n\n".join(self.problems))
        page.setReadOnly(True)
        dialog.setWindowTitle("Problems")
        layout = column(dialog, page, button("Close", "", dialog.accept))
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setStretch(0, 1)
        dialog.resize(680, 420)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
