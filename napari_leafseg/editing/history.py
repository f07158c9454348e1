"""The one list of edits that undo and redo walk through."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from threading import Lock


@dataclass(frozen=True, eq=False)
class Edit:
    name: str
    subject: Hashable
    """What it changed. Edits of different subjects do not depend on each other."""
    apply: Callable[[], None]
    revert: Callable[[], None]
    position: int | None = None
    """The frame that it changed, if that is a single one of a time-lapse."""


class History:
    """Edits in order. An edit that raises, as on a full disk, leaves the history as it was.

    Undo and redo take a subject, so that they never change an image that is out of sight.
    """

    def __init__(self) -> None:
        self._done: list[Edit] = []
        self._undone: list[Edit] = []
        self._lists = Lock()  # A batch records its edits of other subjects meanwhile.

    def do(self, edit: Edit) -> None:
        edit.apply()
        self.record(edit)

    def record(self, edit: Edit, before: Sequence[Edit] = ()) -> None:
        """Enter an edit that has been made, ahead of those that have built on it since."""
        with self._lists:
            self._done = [*(other for other in self._done if other not in before), edit, *before]
            self._undone = [other for other in self._undone if other.subject != edit.subject]

    def next_undo(self, subject: Hashable) -> Edit | None:
        return _last(self._done, subject)

    def next_redo(self, subject: Hashable) -> Edit | None:
        return _last(self._undone, subject)

    def undo(self, subject: Hashable) -> None:
        if edit := self.next_undo(subject):
            edit.revert()
            with self._lists:
                self._done.remove(edit)
                self._undone.append(edit)

    def redo(self, subject: Hashable) -> None:
        if edit := self.next_redo(subject):
            edit.apply()
            with self._lists:
                self._undone.remove(edit)
                self._done.append(edit)


def _last(edits: list[Edit], subject: Hashable) -> Edit | None:
    return next((edit for edit in reversed(edits) if edit.subject == subject), None)
