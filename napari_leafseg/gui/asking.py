"""Puts a question that only a person can answer."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDialog, QPushButton, QWidget

from napari_leafseg.gui.parts import Message, button, column
from napari_leafseg.io.questions import Answer, Question, Unanswered


class QuestionBox(QWidget):
    """A button for each answer, and none is the default."""

    answered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.text = Message()
        self.buttons: list[QPushButton] = []
        self._column = column(self, self.text)

    def put(self, question: Question | None) -> None:
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.text.warn(question.text if question else "")
        self.buttons = [
            button(answer.label.replace("&", "&&"), "", partial(self.answered.emit, answer))
            for answer in (question.answers if question else ())
        ]
        for each in self.buttons:
            each.setStyleSheet("text-align: left;")
            self._column.addWidget(each)
        self.setVisible(question is not None)


def ask(parent: QWidget, question: Question) -> Answer | None:
    """Return None if she cancels."""
    dialog, box, answers = QDialog(parent), QuestionBox(), list[Answer]()
    dialog.setWindowTitle("LeafSeg")
    dialog.setMinimumWidth(460)
    column(dialog, box, button("Cancel", "", dialog.reject)).setContentsMargins(8, 8, 8, 8)
    box.put(question)
    box.answered.connect(lambda answer: answers.append(answer))
    box.answered.connect(dialog.accept)
    dialog.exec()
    dialog.deleteLater()
    return answers[0] if answers else None


def with_answers[Value](parent: QWidget, read: Callable[..., Value]) -> Value | None:
    """Call `read` with her answers until it has no question left. Return None if she cancels."""
    answers: dict[str, Any] = {}
    while True:
        try:
            return read(**answers)
        except Unanswered as unanswered:
            if not (answer := ask(parent, unanswered.questions[0])):
                return None
            answers |= answer.changes
