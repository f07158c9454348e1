"""Step 4: a tool for each kind of mistake, the review queue and the table of leaves."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from napari import Viewer
from qtpy.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QStackedWidget, QWidget

from napari_leafseg.editing.following import Retracking
from napari_leafseg.gui.batch_run import refuse_during_batch
from napari_leafseg.gui.buttons import CommandButton
from napari_leafseg.gui.commands import COMMANDS, RETRACK
from napari_leafseg.gui.doubt_table import DoubtTable
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.leaf_table import LeafTable
from napari_leafseg.gui.parts import SPACING, Hint, column, row, tab_bar
from napari_leafseg.gui.tools import LEAF_TOOLS, TOOLS
from napari_leafseg.gui.track_widget import conclude_tracking
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.leaves import TrackMethod

GRID = (
    ("Select", "Draw round", "Add", "Delete"),
    ("Split", "Join", "On top", "Plant"),
    ("Blade", "Centre", "Id", "Points"),
    ("Paint", "Erase", "Undo", "Redo"),
    ("Accept", "Next doubt", "Exclude", "Checked"),
)
WIDTHS = 68, 97, 74, 80


class CorrectWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.buttons = {"Hide": CommandButton(workspace, "Hide")}
        self.buttons["Hide"].setFixedWidth(54)
        grid = QGridLayout()
        grid.setSpacing(SPACING - 1)
        for line, names in enumerate(GRID):
            for place, name in enumerate(names):
                self.buttons[name] = CommandButton(workspace, name)
                self.buttons[name].setSizePolicy(
                    QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed
                )
                grid.addWidget(self.buttons[name], line, place)
                grid.setColumnStretch(place, WIDTHS[place])
        for name in *LEAF_TOOLS, "Checked", "Hide":
            self.buttons[name].setCheckable(True)
        self.onwards = QCheckBox("Ids from here on")
        self.onwards.setToolTip("A change of id also holds in all later frames.")
        self.onwards.clicked.connect(self._set_onwards)
        self.retrack = JobPanel(RETRACK, f"{COMMANDS[RETRACK].tip} (Shift+R)")
        self.retrack.button.setObjectName(RETRACK)
        self.retrack.buttons.insertWidget(0, self.onwards)
        self.retrack.button.clicked.connect(lambda: self.retrack.attempt(self._retrack))
        self.hint, pages = Hint("Choose a tool."), QStackedWidget()
        self.doubts, self.leaves = DoubtTable(workspace), LeafTable(workspace)
        pages.addWidget(self.doubts)
        pages.addWidget(self.leaves)
        self.tabs = tab_bar(pages, "Doubts", "Leaves")
        self.tabs.currentChanged.connect(lambda index: self.doubts.scope.setEnabled(index == 0))
        header = row(self.tabs, self.doubts.scope, self.buttons["Hide"])
        column(self, grid, self.retrack, self.hint, header, pages).setStretch(4, 1)
        workspace.changed.connect(self._refresh)
        workspace.survey.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self.workspace
        result, in_hand = workspace.result, workspace.pointer.tool
        for name in LEAF_TOOLS:
            self.buttons[name].setChecked(name == in_hand)
        self.buttons["Checked"].setChecked(bool(result and result.document.frame.checked))
        self.buttons["Hide"].setChecked(bool(result and result.is_hidden))
        idle = "Choose a tool." if result else "Once there are leaves, correct them here."
        self.hint.setText(workspace.remark or (TOOLS[in_hand].tip if in_hand else idle))
        undo = result.document.next_undo if result else None
        redo = result.document.next_redo if result else None
        for name, edit in ("Undo", undo), ("Redo", redo):
            self.buttons[name].explain(f"{name} the {edit.name}." if edit else f"{name}.")
        if workspace.review.has_just_moved_on:
            self.buttons["Undo"].explain("Undo the acceptance.")
        if self.tabs.tabText(0) != (title := f"Doubts {self.doubts.count or ''}".strip()):
            self.tabs.setTabText(0, title)
        self.onwards.setChecked(workspace.pointer.ids_onwards)
        self.retrack.setVisible(workspace.film is not None or self.retrack.running)
        self.retrack.button.setEnabled(bool(COMMANDS[RETRACK].is_possible(workspace)))

    def _set_onwards(self, onwards: bool) -> None:
        self.workspace.pointer.ids_onwards = onwards

    def _retrack(self) -> None:
        workspace = self.workspace
        refuse_during_batch(workspace)
        if film := workspace.film:
            result = workspace.open_result()
            result.finish_gesture()
            runs = (entry.run for entry in film.lapse.entries if entry.run)
            used = (run.settings.get("method") for run in runs)
            method = TrackMethod(next((x for x in used if x in list(TrackMethod)), "full"))
            run = Retracking(film.lapse, workspace.model(), film.position, method=method)
            self.retrack.start(
                run.follow,
                lambda failures: conclude_tracking(workspace, film, run, failures),
                workspace.is_idle,
                run.stopped.set,
            )
