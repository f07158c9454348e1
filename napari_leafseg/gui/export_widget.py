"""Step 6: write the tables, label images and overlays of the current image's project."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import JobPanel, with_problems
from napari_leafseg.gui.parts import Message, button, column, counted, row
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.io.entries import State
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.project import Project
from napari_leafseg.io.upkeep import update_tables
from napari_leafseg.progress import Progress


class ExportWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.job = JobPanel(
            "Export tables and labels…",
            "Write leaves.csv, plants.csv, label images and overlays for the whole project.",
        )
        self.job.button.clicked.connect(lambda: self.job.attempt(self._export))
        self.lag = Message()
        self.update_button = button(
            "Update", "Rewrite them now. Closing the window does so too.", self._update
        )
        self.update_button.setFixedWidth(64)
        column(self, self.job, row(self.lag, self.update_button))
        self.workspace.layers_changed.connect(lambda: self.job.message.say(""))
        self.workspace.survey.changed.connect(self._show_lag)
        self.job.running_changed.connect(self.workspace.survey.renew)
        self.job.running_changed.connect(self._show_lag)
        self._show_lag()

    def _show_lag(self) -> None:
        folder = None if self.job.running else self.workspace.survey.findings.lagging
        self.lag.warn("The tables are out of date." if folder else "")
        self.lag.setToolTip(f"Those in {folder} lack your last corrections.")
        self.update_button.setVisible(folder is not None)
        if folder and self.workspace.survey.is_fresh:
            self.job.message.forget()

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
        entries = project.store.entries() if project else []
        count = sum(entry.state is State.SEGMENTED for entry in entries)
        if project is None or not count:
            raise LeafsegError("There is nothing to export yet. Segment or track first.")
        path, missing = project.store.path, len(album.images) - count
        # Tables beside the project are kept up to date, unless it is hidden in her data folder.
        beside = album.source and path.parent in (album.source, album.source.parent)
        start = str(path.parent) if beside else ""
        folder = QFileDialog.getExistingDirectory(self, "Export to this folder", start)
        if not folder:
            return

        def export(progress: Progress) -> list[str]:
            with Project(path, read_only=True) as copy:  # She may close hers meanwhile.
                return export_project(copy, Path(folder), progress)

        def finish(problems: list[str]) -> str:
            done = f"Exported {counted(count, 'image', 'images')} to {Path(folder)}."
            if missing > 0:
                done += f" {counted(missing, 'image is', 'images are')} not segmented yet."
            return with_problems(done, problems)

        self.job.start(export, finish)
