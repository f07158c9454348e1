"""Writes the current project's tables, pictures, workbook, figures, movies and report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QCheckBox, QFileDialog, QWidget

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.batch_run import refuse_while_running
from napari_leafseg.gui.jobs import JobPanel, with_problems
from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.publishing.choices import FORMATS, REPORT, Chart, Publication
from napari_leafseg.io.publishing.ledger import Ledger
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.upkeep import update_tables
from napari_leafseg.progress import Progress
from napari_leafseg.words import counted

if TYPE_CHECKING:
    from napari_leafseg.gui.figure_dialog import FigureDialog

UNTRACKED = "is_sequence AND position >= 0 AND state = ?"
KINDS = {
    "excel": ("Excel", "The tables as one workbook."),
    "svg": ("SVG", "Figures to edit, each with its numbers."),
    "pdf": ("PDF", "Figures to print, each with its numbers."),
    "movies": ("Movies", "One for each tracked series."),
    "report": ("Report", "One web page with pictures, curves, doubts and settings."),
}


class Kinds(QWidget):
    """What is written besides the tables, label images and overlays."""

    def __init__(self) -> None:
        super().__init__()
        self.boxes = {key: QCheckBox(title) for key, (title, _) in KINDS.items()}
        for key, box in self.boxes.items():
            box.setToolTip(KINDS[key][1])
            box.setChecked(True)
            box.setStyleSheet("QCheckBox { spacing: 2px; }")
        column(self, row(*self.boxes.values()))

    @property
    def publication(self) -> Publication:
        ticked = {key for key, box in self.boxes.items() if box.isChecked()}
        formats = tuple(each for each in FORMATS if each in ticked)
        return Publication("excel" in ticked, "report" in ticked, "movies" in ticked, formats)


class ExportWidget(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.kinds = Kinds()
        self.job = JobPanel(
            "Export…",
            "Write the whole project's tables, label images and overlays,\n"
            "with a workbook, figures, movies and a report.",
        )
        self.job.button.clicked.connect(lambda: self.job.attempt(self._export))
        self.figure_button = button(
            "Figure…",
            "Plot a trait against time, by genotype and treatment.",
            lambda: self.job.attempt(self._show_figure),
        )
        self.job.buttons.insertWidget(0, self.figure_button)
        self.figure: FigureDialog | None = None
        self.lag = Message()
        self.update_button = button(
            "Update", "Rewrite them now. Closing the window does so too.", self._update
        )
        self.update_button.setFixedWidth(64)
        self.report_button = button("Open report", "", lambda: self._open(REPORT))
        self.folder_button = button("Open folder", "", self._open)
        # As bare layouts, these two rows would narrow the whole widget while they are empty.
        self._results, self._lagging = QWidget(), QWidget()
        column(self._results, row(self.report_button, self.folder_button))
        column(self._lagging, row(self.lag, self.update_button))
        column(self, self.job, self._results, self._lagging)
        self._exported: Path | None = None
        self._folders: dict[Path, Path] = {}
        """Where each project was last exported to."""
        workspace.layers_changed.connect(self._forget_news)
        workspace.survey.changed.connect(self._refresh)
        self.job.running_changed.connect(workspace.survey.renew)
        self.job.running_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self.workspace
        busy = self.job.running or workspace.experiment.batch
        folder = None if busy else workspace.survey.findings.lagging
        self.lag.warn("The tables are out of date." if folder else "")
        self.lag.setToolTip(f"Those in {folder} lack your last corrections.")
        self._lagging.setVisible(folder is not None)
        self.figure_button.setVisible(not self.job.running)
        if folder and workspace.survey.is_fresh:
            self.job.message.forget()
            self._exported = None
        exported = None if self.job.running else self._exported
        self._results.setVisible(exported is not None)
        self.report_button.setVisible(exported is not None and (exported / REPORT).exists())

    def _forget_news(self) -> None:
        self.job.message.say("")
        if self._exported:
            self._exported = None
            self._refresh()

    def _open(self, name: str = "") -> None:
        if self._exported:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._exported / name)))

    def _show_figure(self) -> None:
        from napari_leafseg.gui.figure_dialog import FigureDialog

        if (project := self.workspace.project) is None:
            raise LeafsegError("There is nothing to plot yet. Segment or track first.")
        if self.figure is None or self.figure.path != project.store.path:
            if self.figure:
                self.figure.deleteLater()
            self.figure = FigureDialog(self.workspace, project.store.path)
            self.figure.accepted.connect(lambda: self.job.attempt(self._export))
        self.figure.show()
        self.figure.raise_()

    def _update(self) -> None:
        if project := self.workspace.survey.findings.project:
            path = project.store.path

            def update(progress: Progress) -> list[str]:
                with Project(path, read_only=True) as store:
                    return update_tables(store, progress)

            def finish(problems: list[str]) -> str:
                return with_problems("The tables were rewritten.", problems)

            self.job.start(update, finish)

    def _export(self) -> None:
        project, album = self.workspace.project, self.workspace.album
        refuse_while_running(self.workspace)
        count = len(project.store.entries_where("state = ?", State.SEGMENTED)) if project else 0
        if project is None or not count:
            raise LeafsegError("There is nothing to export yet. Segment or track first.")
        untracked = project.store.entries_where(UNTRACKED, State.NEW)
        path, missing = project.store.path, len(untracked) or len(album.images) - count
        # Tables beside the project are kept up to date, unless it is hidden in her data folder.
        beside = album.source and path.parent in (album.source, album.source.parent)
        start = str(self._folders.get(path) or (path.parent if beside else ""))
        if not (chosen := QFileDialog.getExistingDirectory(self, "Export to this folder", start)):
            return
        folder = self._folders[path] = Path(chosen)
        chart = self.figure.chart if self.figure and self.figure.path == path else None
        publication = _with_chart(self.kinds.publication, chart, folder)

        def export(progress: Progress) -> list[str]:
            from napari_leafseg.editing.exporting import export_all

            return export_all(path, folder, publication, progress)

        def finish(problems: list[str]) -> str:
            self._exported = folder
            self._refresh()
            done = f"Exported {counted(count, 'image', 'images')} to {folder}."
            if missing > 0:
                verb = "tracked" if untracked else "segmented"
                done += f" {counted(missing, 'image is', 'images are')} not {verb} yet."
            return with_problems(done, problems)

        self.job.start(export, finish)


def _with_chart(publication: Publication, chart: Chart | None, folder: Path) -> Publication:
    """Every figure takes its groups and its day 0 from hers, or else keeps the folder's."""
    if chart:
        return replace(publication, charts=(chart,), by=chart.by, since=chart.since)
    earlier = Ledger(folder).publication
    return replace(publication, by=earlier.by, since=earlier.since, fps=earlier.fps)
