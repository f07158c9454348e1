"""Asks where a project's images are, if they are not where it expects them."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_leafseg.editing.albums import ListedEntry, ListedSeries
from napari_leafseg.gui.jobs import JobPanel, in_background
from napari_leafseg.gui.parts import Message, column
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.relocating import Relocation, missing_images, relocate
from napari_leafseg.words import counted


class MissingImages(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._album: object = None
        self._project: Path | None = None
        self.question = Message()
        self.job = JobPanel(
            "Find them…", "Choose a folder. Images in or below it are known by their content."
        )
        self.job.button.clicked.connect(lambda: self.job.attempt(self._find))
        column(self, self.question, self.job)
        self.hide()
        workspace.layers_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if (album := self._workspace.album.images) is not self._album:
            self._album = album
            saved = (x.project for x in album if isinstance(x, ListedEntry | ListedSeries))
            self._project = next(saved, None)
            self.hide()
            if project := self._project:
                in_background(self, lambda: _missing(project), partial(self._ask, album))

    def _ask(self, album: object, found: Future[list[Entry]]) -> None:
        """A project that cannot be read is reported when its image is shown."""
        if album is self._album and not found.exception() and (missing := found.result()):
            count = counted(len(missing), "image is", "images are")
            self.question.warn(f"{count} missing, such as {missing[0].name}. Where are they now?")
            self.show()

    def _find(self) -> None:
        workspace, album = self._workspace, self._workspace.album
        folder = QFileDialog.getExistingDirectory(self, "Where are the images now?")
        if not (folder and self._project and (source := album.source)):
            return
        store = workspace.session.project(self._project).store

        def finish(relocation: Relocation) -> str:
            if relocation.found:
                workspace.attempt(lambda: album.open(source))
            workspace.say(str(relocation))
            return str(relocation)

        self.job.start(lambda progress: relocate(store, Path(folder), progress), finish)


def _missing(project: Path) -> list[Entry]:
    with Project(project, read_only=True) as store:
        return missing_images(store)
