"""The window in which she checks and fixes a folder's series before they are tracked."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QDialog, QInputDialog, QWidget

from napari_leafseg.editing.planning import LEFT_OUT, Board, Planning
from napari_leafseg.gui.asking import QuestionBox
from napari_leafseg.gui.jobs import explain
from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.gui.plan_grid import PlanGrid, ShotList
from napari_leafseg.gui.plan_rules import Change, PlanRules
from napari_leafseg.gui.problem_list import ProblemList
from napari_leafseg.gui.thumbnails import Thumbnails
from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.experiments.sheet_join import foreseen_problems
from napari_leafseg.io.timelapse.times import time_from
from napari_leafseg.words import counted


class PlanDialog(QDialog):
    changed = Signal()
    run_asked = Signal()

    def __init__(self, planning: Planning, window: QWidget) -> None:
        super().__init__(window)
        self.planning = planning
        self.setWindowTitle(f"Series in {planning.folder.name}")
        self.thumbnails = Thumbnails(self)
        self.rules, self.question = PlanRules(self._change, planning.sheet_files), QuestionBox()
        self.grid, self.shots = PlanGrid(self.thumbnails), ShotList(self.thumbnails)
        self.summary, self.warnings, self.problem = Message(), ProblemList(), Message()
        self.fixes = {
            "move": button("Move to…", "Put them in another series, or a new one.", self._move),
            "drop": button("Leave out", "They get no leaves and no rows. (Delete)", self._drop),
            "restore": button("Put back", "Let the rule place them again.", self._restore),
            "retime": button("Time…", "Say when one image was taken.", self._retime),
            "rename": button("Rename series…", "Name it as the sample sheet does.", self._rename),
        }
        self.undo_button = button("Undo", "", lambda: self._attempt(planning.undo))
        self.redo_button = button("Redo", "", lambda: self._attempt(planning.redo))
        self.close_button = button("Close", "Work on single images instead.", self.close)
        self.run_button = button(
            "Track all series",
            "Find and follow the leaves of each series. What is done already is kept.",
            self.run_asked.emit,
        )
        self.run_button.setStyleSheet("QPushButton { font-weight: bold; }")
        foot = row(*self.fixes.values(), self.undo_button, self.redo_button)
        foot.addStretch(1)
        foot.addWidget(self.close_button)
        foot.addWidget(self.run_button)
        said = self.summary, self.warnings, self.problem
        layout = column(self, self.rules, self.question, row(self.grid, self.shots), *said, foot)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setStretch(2, 1)
        self.resize(max(900, round(0.85 * window.width())), max(520, round(0.85 * window.height())))

        self.question.answered.connect(lambda answer: self._change(lambda x: x.answer(answer)))
        self.grid.dragged_to.connect(self._move_to)
        self.grid.rename_asked.connect(self._rename)
        cells: Any = self.grid.selectionModel()
        images: Any = self.shots.selectionModel()
        cells.selectionChanged.connect(self._list_selected)
        images.selectionChanged.connect(self._offer_fixes)
        self.refresh()

    def refresh(self) -> None:
        planning, plan = self.planning, self.planning.plan
        self.rules.show_plan(plan)
        self.question.put(next(iter(plan.questions), None))
        self.grid.show_board(Board.of(plan))
        self._list_selected()
        self.summary.say(_summary(plan))
        warnings = [*planning.other_projects, *plan.warnings]
        warnings += [f"{series.name}: {x}" for series in plan.series for x in series.warnings]
        warnings += foreseen_problems(plan.sheet, plan.names) if plan.sheet else ()
        self.warnings.show_problems("", warnings)
        self.undo_button.setEnabled(planning.can_undo)
        self.redo_button.setEnabled(planning.can_redo)
        self.run_button.setEnabled(bool(plan.series) and not plan.questions)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.matches(QKeySequence.StandardKey.Undo):
            self.undo_button.click()
        elif event and event.matches(QKeySequence.StandardKey.Redo):
            self.redo_button.click()
        elif event and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.fixes["drop"].click()
        else:
            super().keyPressEvent(event)

    @property
    def _selected(self) -> list[str]:
        return [shot.name for shot in self.shots.selected_shots]

    def _list_selected(self) -> None:
        self.shots.show_shots(self.grid.selected_shots)
        self._offer_fixes()

    def _offer_fixes(self) -> None:
        names, moved = self._selected, self.planning.plan.choices.moved
        for key in "move", "drop":
            self.fixes[key].setEnabled(bool(names))
        self.fixes["restore"].setEnabled(any(name in moved for name in names))
        self.fixes["retime"].setEnabled(len(names) == 1)
        self.fixes["rename"].setEnabled(len(self.grid.selected_series) == 1)

    def _attempt(self, action: Callable[[], object]) -> None:
        self.problem.say("")
        try:
            action()
        except Exception as error:
            self.problem.warn(explain(error))
        self.refresh()
        self.changed.emit()

    def _change(self, change: Change) -> None:
        def apply() -> None:
            if plan := change(self.planning.plan):
                self.planning.change(plan)

        self._attempt(apply)

    def _move_to(self, series: str) -> None:
        names = self._selected
        self._change(lambda x: x.drop(names) if series == LEFT_OUT else x.move(names, series))

    def _move(self) -> None:
        names = [series.name for series in self.planning.plan.series]
        name, given = QInputDialog.getItem(self, "Move", "To this series, or a new one:", names)
        if given and name:
            self._move_to(name)

    def _drop(self) -> None:
        self._move_to(LEFT_OUT)

    def _restore(self) -> None:
        self._change(lambda plan: plan.restore(self._selected))

    def _retime(self) -> None:
        (shot,) = self.shots.selected_shots
        label = "Taken at, such as 2024-05-01 08:00. Leave it empty for the file's own time."
        text, given = QInputDialog.getText(self, shot.name, label, text=str(shot.time or ""))
        if given:
            self._change(lambda x: x.retime(shot.name, time_from(text) if text.strip() else None))

    def _rename(self, old: str = "") -> None:
        old = old or self.grid.selected_series[0]
        new, given = QInputDialog.getText(self, "Rename", "The name of the series:", text=old)
        if given and new != old:
            self._change(lambda plan: plan.rename(old, new))


def _summary(plan: Plan) -> str:
    images = counted(sum(len(series.shots) for series in plan.series), "image", "images")
    left_out = f", {len(plan.left_out)} left out" if plan.left_out else ""
    advice = (
        "This is a guess until you answer above."
        if plan.questions
        else "Each row must show the same plants. Drag a wrong image to its row."
    )
    return f"{counted(len(plan.series), 'series', 'series')}, {images}{left_out}. {advice}"
