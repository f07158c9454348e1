"""Step 6: write the tables, label images and overlays of the current image's project."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import column, counted
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.io.entries import State
from napari_leafseg.io.project import Project
from napari_leafseg.progress import Progress

SHOWN = 3


class ExportWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.job = JobPanel(
            "Export tables and labels…",
            "Write leaves.csv, plants.csv, label images and overlays for the whole project.",
        )
        self.job.button.clicked.connect(lambda: self.job.attempt(self._export))
        column(self, self.job)
        self.workspace.layers_changed.connect(lambda: self.job.message.say(""))

    def _export(self) -> None:
        result = self.workspace.result
        if result is None or result.document.project is None:
            raise LeafsegError("There is nothing to export yet. Segment or track first.")
        store = result.document.project.store
        path, count = store.path, sum(entry.state is State.SEGMENTED for entry in store.entries())
        missing = len(self.workspace.album.images) - count
        folder = QFileDialog.getExistingDirectory(self, "Export to this folder")
        if not folder:
            return

        def export(progress: Progress) -> list[str]:
            from napari_leafseg.io.exports import export_project

            with Project(path, read_only=True) as project:  # She may close hers meanwhile.
                return export_project(project, Path(folder), progress)

        def finish(problems: list[str]) -> str:
            done = f"Exported {counted(count, 'image', 'images')} to {Path(folder)}."
            if missing > 0:
                done += f" {counted(missing, 'image is', 'images are')} not segmented yet."
            if problems:
                more = [f"And {len(problems) - SHOWN} more."] if len(problems) > SHOWN else []
                raise LeafsegError(" ".join([done, *problems[:SHOWN], *more]))
            return done

        self.job.start(export, finish)
