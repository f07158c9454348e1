"""Step 1: open an image, a folder or a project, and page through it."""

from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLabel, QWidget

from napari_leafseg.editing.stages import Stage
from napari_leafseg.gui.buttons import CommandButton
from napari_leafseg.gui.missing import MissingImages
from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.gui.read_only import ReadOnlyNotice
from napari_leafseg.gui.series_panel import SeriesPanel
from napari_leafseg.gui.table import Table
from napari_leafseg.gui.tutorials import tutorial_buttons
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.io.imaging.images import MOVIE_SUFFIXES, SUFFIXES
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES
from napari_leafseg.io.store.project import SUFFIX

SAMPLES = {"Rosette": "rosette", "Tray": "tray", "Time-lapse": "thermal"}
SIGNS = {Stage.CHECKED: "✓ ", Stage.EXCLUDED: "× ", Stage.CHANGED: "! "}


class ImagesWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.folder_button = button("Folder…", "Open all the images of a folder.", self._folder)
        self.file_button = button("File…", "Open one image, a stack or a project.", self._file)
        self.series = SeriesPanel(workspace)
        self.buttons = row(self.folder_button, self.file_button, self.series.button)
        self.samples = {
            name: button(name, "Open a simulated sample.", partial(self._sample, key))
            for name, key in SAMPLES.items()
        }
        self.tutorials = tutorial_buttons(workspace)
        self.welcome = QWidget()
        advice = Message("Drop a folder of images on this window, or try a sample:")
        column(self.welcome, advice, row(*self.samples.values()), row(*self.tutorials.values()))
        self.images = Table({"Image": 0, "Status": 12}, 4)
        self.images.setFixedHeight(self.images.sizeHint().height())
        self.images.chosen.connect(self._go_to)
        self.previous_button = CommandButton(workspace, "Previous", "‹")
        self.next_button = CommandButton(workspace, "Next", "›")
        self.place = QLabel()
        for arrow in self.previous_button, self.next_button:
            arrow.setFixedWidth(36)
        self.time_lapse = QCheckBox("Folder is a time-lapse")
        self.time_lapse.setToolTip("Take its images as frames of the same plants, to track.")
        self.time_lapse.clicked.connect(self._reopen)
        self.missing = MissingImages(workspace)
        self.read_only = ReadOnlyNotice(workspace)
        pager = row(self.previous_button, self.next_button, self.place, self.time_lapse)
        pager.insertStretch(3)
        notices = self.welcome, self.read_only, self.missing, self.series
        column(self, self.buttons, *notices, self.images, pager)
        self.series.refresh()
        self._listed: tuple[object, ...] = ()
        workspace.layers_changed.connect(self._refresh)
        workspace.survey.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        album, findings = self.workspace.album, self.workspace.survey.findings
        total = len(album.images)
        stages = findings.stages if findings.album is album.images else []
        if (listed := (album.images, stages)) != self._listed:
            self._listed = listed
            states = [SIGNS.get(stage, "") + stage for stage in stages] or [""] * total
            names = [image.name for image in album.images]
            self.images.show_rows(dict(enumerate(zip(names, states, strict=True))))
        self.images.show_current(album.position)
        self.place.setText(f"{album.position + 1} of {total}")
        for part in self.images, self.previous_button, self.next_button, self.place:
            part.setVisible(total > 1)
        is_waiting = album.opening or (album.source and not total)
        self.welcome.setVisible(self.workspace.image is None and not is_waiting and total < 2)
        self.time_lapse.setVisible(album.folder is not None and total > 0)
        self.time_lapse.setChecked(album.shows_frames)

    def _sample(self, key: str) -> None:
        self.workspace.attempt(lambda: self.workspace.viewer.open_sample("napari-leafseg", key))

    def _reopen(self, time_lapse: bool) -> None:
        album = self.workspace.album
        if folder := album.folder:
            self.workspace.attempt(lambda: album.open(folder, time_lapse))

    def _go_to(self, position: int) -> None:
        album = self.workspace.album
        if position != album.position or not album.shows(self.workspace.image):
            self.workspace.attempt(lambda: album.go_to(position))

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
