"""The page on which she loads the sample sheet, and sees which pot got which row."""

from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QFileDialog, QPlainTextEdit

from napari_leafseg.editing.trays import set_sheet
from napari_leafseg.gui.asking import ask
from napari_leafseg.gui.drops import dropped_paths
from napari_leafseg.gui.jobs import in_background
from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.gui.table import Row, Table
from napari_leafseg.gui.tray import Topic
from napari_leafseg.gui.tray_page import TrayPage
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.experiments.sheets import Sheet, read_sheet
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.words import counted

if TYPE_CHECKING:
    from napari_leafseg.io.experiments.sheet_join import Join

FILES = "Sample sheets (*.csv *.tsv *.txt *.xlsx *.xlsm);;All files (*)"
ADVICE = "A sample sheet has a row for each pot: series, pot, genotype, treatment and any more."


class SamplesPage(TrayPage):
    TOPIC = Topic.SAMPLES

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.is_reading = False
        self.setAcceptDrops(True)
        self.state, self.problems = Message(), QPlainTextEdit()
        self.problems.setReadOnly(True)
        self.problems.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 10)
        self.problems.setStyleSheet("color: black; background: #f5cf87;")
        self.load_button = button(
            "Load a sheet…",
            "A CSV or Excel file, which you can also drop here. Load it again after you change it.",
            self._choose,
        )
        self.remove_button = self.edit_button(
            "No sheet", "Take its columns out of the tables.", lambda x: set_sheet(x, None)
        )
        self.table = Table({"Pot": 6, "Sample": 0}, 4)
        actions = row(self.load_button, self.remove_button)
        column(self, self.state, actions, self.problems, self.table).setStretch(3, 1)

    def refresh(self) -> None:
        overview, has_image = self.tray.overview, self.workspace.image is not None
        sheet, join = overview.sheet, overview.join
        self.load_button.setEnabled(has_image and not self.is_reading)
        self.remove_button.setEnabled(sheet is not None)
        if overview.problem:
            self.state.warn(overview.problem)
        elif sheet and join:
            matched = counted(join.matched, "pot or series has", "pots or series have")
            self.state.say(f"{sheet.name}: {matched} a row, with {', '.join(join.columns)}.")
        else:
            self.state.say(ADVICE)
        problems = (
            [x.removeprefix(f"{sheet.name}: ") for x in join.problems] if sheet and join else []
        )
        if (text := "\n".join(problems)) != self.problems.toPlainText():
            self.problems.setPlainText(text)
        self.problems.setVisible(bool(text))
        self.table.show_rows(self._rows(join) if join else {})
        self.table.setVisible(join is not None)

    def load(self, path: Path, **answers: Any) -> None:
        """Read a sheet off the UI thread. If it leaves a doubt, ask, and read it again."""
        workspace = self.workspace
        document = workspace.open_result().document

        def read() -> Sheet:
            sheet = read_sheet(path, **answers)
            document.attach()  # For a time-lapse that is new, this reads every file.
            return sheet

        def finish(sheet: Future[Sheet]) -> None:
            self.is_reading = False
            try:
                set_sheet(document, sheet.result())
            except Unanswered as doubt:
                if answer := ask(self, doubt.questions[0]):
                    self.load(path, **{**answers, **answer.changes})

        self.is_reading = True
        in_background(self, read, lambda sheet: workspace.attempt(lambda: finish(sheet)))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _file_of(event) and self.load_button.isEnabled():
            event.accept()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _file_of(event)):
            self.workspace.attempt(lambda: self.load(path))

    def _rows(self, join: Join) -> dict[str, Row]:
        in_view = self.tray.in_view
        pots: list[str | None] = (
            [*in_view.placement.grid.names] if in_view.placement.grid else [None]
        )
        values = {pot or "All": join.of(in_view.series, pot).values() for pot in pots}
        return {pot: (pot, ", ".join(filter(None, x)) or "no row") for pot, x in values.items()}

    def _choose(self) -> None:
        start = str(self.workspace.album.source or "")
        if chosen := QFileDialog.getOpenFileName(self, "Sample sheet", start, FILES)[0]:
            self.workspace.attempt(lambda: self.load(Path(chosen)))


def _file_of(event: QDropEvent) -> Path | None:
    paths = dropped_paths(event)
    return paths[0] if len(paths) == 1 and paths[0].is_file() else None
