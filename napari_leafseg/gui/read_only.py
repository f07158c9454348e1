"""Offers a copy to work on, if the open project cannot be written."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import Message, column
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.store.relocating import editable_copy, read_only_project


class ReadOnlyNotice(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._album: object = None
        self._project: Path | None = None
        self.notice = Message()
        self.job = JobPanel(
            "Work on a copy…", "Choose a folder for the copy. The images stay where they are."
        )
        self.job.button.clicked.connect(lambda: self.job.attempt(self._copy))
        column(self, self.notice, self.job)
        workspace.layers_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        album = self._workspace.album
        if album.images is not self._album:
            self._album = album.images
            self._project = read_only_project(album.source) if album.source else None
            if self._project:
                self.notice.warn("This project is read-only. To see and change it, make a copy.")
            self.setHidden(self._project is None)

    def _copy(self) -> None:
        workspace, project = self._workspace, self._project
        folder = QFileDialog.getExistingDirectory(self, "Where shall the copy go?")
        if not (folder and project):
            return

        def finish(copy: Path) -> str:
            workspace.attempt(lambda: workspace.album.open(copy))
            workspace.say(f"You are working on the copy {copy}. Open that one from now on.")
            return ""

        self.job.start(lambda _: editable_copy(project, Path(folder)), finish)
