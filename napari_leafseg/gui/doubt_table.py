"""The review queue as a list, and its filter."""

import re
from os.path import commonprefix

from napari_leafseg.editing.review import Doubt
from napari_leafseg.gui.parts import Choice
from napari_leafseg.gui.review import EVERYWHERE, HERE, key_of
from napari_leafseg.gui.table import Table
from napari_leafseg.gui.workspace import Workspace

MOST_ROWS = 500
WHERE_CHARACTERS = 12


class DoubtTable(Table):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__({"Leaf": 8, "Where": WHERE_CHARACTERS, "Why": 0}, 3)
        self._workspace = workspace
        self._shown: tuple[object, ...] = ()
        self._plants: list[int] | None = None
        self.count = 0
        self.scope = Choice("Review the whole project, this image or time-lapse, or one plant.")
        self.scope.setMinimumContentsLength(3)  # It leaves room for a count and a scroll bar.
        self.scope.activated.connect(self._filter)
        self.chosen.connect(self._go_to)
        workspace.changed.connect(self._refresh)
        workspace.survey.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self._workspace
        review, result, findings = workspace.review, workspace.result, workspace.survey.findings
        plants = {plant.id for plant in result.document.frame.plants} if result else set()
        offered = sorted(
            (plants if len(plants) > 1 else set()) | {review.scope} - {EVERYWHERE, HERE}
        )
        if offered != self._plants or self.scope.value != review.scope:
            self._plants, each = offered, [(f"Plant {id_}", id_) for id_ in offered]
            self.scope.offer([("All", EVERYWHERE), ("This image", HERE), *each], review.scope)
        here = review.scope != EVERYWHERE and result and result.document.subject
        if (shown := (findings, review.scope, here)) != self._shown:
            self._shown, doubts = shown, review.doubts
            self.count = len(doubts)
            self.placeholder = findings.problem or (
                "No doubts are left here."
                if findings.project
                else "Doubtful leaves are listed here."
            )
            shared = _shared_start([image.name for image in findings.album])
            several = len(findings.album) > 1
            self.show_rows({key_of(x): _row(x, shared, several) for x in doubts[:MOST_ROWS]})
        self.show_current(key_of(review.current) if review.current else None)

    def _filter(self) -> None:
        self._workspace.review.scope = self.scope.value
        self._workspace.tell()

    def _go_to(self, key: tuple[int, int, int]) -> None:
        review = self._workspace.review
        if doubt := next((doubt for doubt in review.doubts if key_of(doubt) == key), None):
            self._workspace.attempt(lambda: review.go_to(doubt))


def _shared_start(names: list[str]) -> str:
    """Return the whole words and numbers that all the names start with."""
    start = commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071
    return re.sub(r"(\d+|[^\W\d_]+)$", "", start)


def _row(doubt: Doubt, shared: str, several: bool) -> tuple[str, str, str]:
    """`several` says whether the list has other images or series."""
    entry, frames = doubt.entry, doubt.frames
    span = f"{frames[0]}" + (f"–{frames[-1]}" if len(frames) > 1 else "")
    if not entry.in_sequence:
        where = entry.name
    else:
        where = f"{entry.series}, {span}" if several else f"frame {span}"
    if shared and len(where) > WHERE_CHARACTERS and where.startswith(shared):
        where = f"…{where.removeprefix(shared)}"  # Or every row would show the same.
    return f"Leaf {doubt.leaf}" if doubt.leaf else "Image", where, doubt.why
