"""Step 1: open an image, a folder or a project, and page through it."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QCheckBox, QFileDialog, QWidget

from napari_leafseg.gui.parts import Choice, button, column, row
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.io.images import MOVIE_SUFFIXES, SUFFIXES
from napari_leafseg.io.matrices import TEXT_SUFFIXES
from napari_leafseg.io.project import SUFFIX


class ImagesWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.file_button = button(
            "Image or project…", "Open one image, a stack or a project.", self._file
        )
        self.folder_button = button("Folder…", "Open all the images of a folder.", self._folder)
        self.images = Choice("The images of the open folder or project.")
        self.images.activated.connect(self._go_to)
        self.previous_button = button("‹", "Previous image", lambda: self._step(-1))
        self.next_button = button("›", "Next image", lambda: self._step(1))
        self._pager = QWidget()
        for arrow in self.previous_button, self.next_button:
            arrow.setFixedWidth(32)
        column(self._pager, row(self.previous_button, self.images, self.next_button))
        self.time_lapse = QCheckBox("This folder is a time-lapse")
        self.time_lapse.setToolTip("Take its images as frames of the same plants, to track.")
        self.time_lapse.clicked.connect(self._reopen)
        column(self, row(self.file_button, self.folder_button), self._pager, self.time_lapse)
        self._listed: object = None
        self.workspace.layers_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        album = self.workspace.album
        total = len(album.images)
        if album.images is not self._listed:
            self._listed = album.images
            names = [f"{n}/{total}  {image.name}" for n, image in enumerate(album.images, 1)]
            self.images.offer([(name, name) for name in names], None)
        self.images.setCurrentIndex(album.position)
        self.previous_button.setEnabled(album.position > 0)
        self.next_button.setEnabled(album.position < total - 1)
        self._pager.setVisible(total > 1)
        self.time_lapse.setVisible(album.folder is not None)
        self.time_lapse.setChecked(album.shows_frames)

    def _reopen(self, time_lapse: bool) -> None:
        album = self.workspace.album
        if folder := album.folder:
            self.workspace.attempt(lambda: album.open(folder, time_lapse))

    def _step(self, step: int) -> None:
        self._go_to(self.workspace.album.position + step)

    def _go_to(self, position: int) -> None:
        self.workspace.attempt(lambda: self.workspace.album.go_to(position))

    def _file(self) -> None:
        patterns = " ".join(
            f"*{suffix}" for suffix in sorted({*SUFFIXES, *TEXT_SUFFIXES, *MOVIE_SUFFIXES, SUFFIX})
        )
        kinds = f"Images and projects ({patterns})"
        self._open(QFileDialog.getOpenFileName(self, "Open an image or a project", "", kinds)[0])

    def _folder(self) -> None:
        self._open(QFileDialog.getExistingDirectory(self, "Open a folder of images"))

    def _open(self, path: str) -> None:
        if path:
            self.workspace.attempt(lambda: self.workspace.album.open(Path(path)))
