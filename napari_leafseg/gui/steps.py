"""One dock with all the steps in order."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from napari import Viewer
from qtpy.QtCore import QSize, QTimer, Signal
from qtpy.QtWidgets import QFrame, QLabel, QPushButton, QScrollArea, QWidget

from napari_leafseg.gui.correct_widget import CorrectWidget
from napari_leafseg.gui.export_widget import ExportWidget
from napari_leafseg.gui.images_widget import ImagesWidget
from napari_leafseg.gui.parts import column
from napari_leafseg.gui.segment_widget import SegmentWidget
from napari_leafseg.gui.track_widget import TrackWidget
from napari_leafseg.gui.train_widget import TrainWidget
from napari_leafseg.gui.workspace import workspace_of

WIDTH = 350
FOLD_STYLE = "QPushButton { background: none; font-weight: bold; text-align: left; padding: 2px; }"


class Fold(QPushButton):
    """A step's heading, which shows and hides the step."""

    unfolded = Signal(QWidget)

    def __init__(self, title: str, tip: str, step: QWidget) -> None:
        super().__init__()
        self._title, self._step = title, step
        self.setStyleSheet(FOLD_STYLE)
        self.setToolTip(tip)
        self.clicked.connect(self._toggle)

    def unfold(self, shown: bool) -> None:
        self._step.setVisible(shown)
        self.setText(f"{self._title}  {'▾' if shown else '▸'}")

    def _toggle(self) -> None:
        self.unfold(self._step.isHidden())
        if not self._step.isHidden():
            self.unfolded.emit(self._step)


class StepsWidget(QScrollArea):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.images = ImagesWidget(napari_viewer)
        self.segment = SegmentWidget(napari_viewer)
        self.track = TrackWidget(napari_viewer)
        self.correct = CorrectWidget(napari_viewer)
        self.train = TrainWidget(napari_viewer)
        self.export = ExportWidget(napari_viewer)
        self.segment_fold = Fold("2. Segment", "Find the leaves of one image.", self.segment)
        self.track_fold = Fold("3. Track", "Follow leaves through a time-lapse.", self.track)
        self.train_fold = Fold(
            "5. Train (optional)",
            "Teach the program your plants, if the leaves look poor.",
            self.train,
        )
        page = QWidget()
        layout = column(page)
        layout.setContentsMargins(6, 0, 6, 4)
        self.track.status.hide()  # Both steps share one, which stays in view when they are folded.
        for heading, *parts in (
            (QLabel("<b>1. Open</b>"), self.images),
            (self.segment_fold, self.segment),
            (self.track_fold, self.track, self.segment.status),
            (QLabel("<b>4. Correct</b>"), self.correct),
            (self.train_fold, self.train),
            (QLabel("<b>6. Export</b>"), self.export),
        ):
            layout.addSpacing(2)
            for part in heading, *parts:
                layout.addWidget(part)
        layout.addStretch()
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(WIDTH)
        self._unfolded: QWidget = self.segment
        self._tracks: bool | None = None
        for fold in self.segment_fold, self.track_fold, self.train_fold:
            fold.unfolded.connect(self._scroll_soon)
        self.train_fold.unfold(False)
        self.workspace.changed.connect(self._suit_image)
        self._suit_image()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, super().sizeHint().height())

    def _suit_image(self) -> None:
        """Show Track for a time-lapse, and Segment for anything else."""
        tracks = self.workspace.film is not None or bool(self.workspace.album.opening)
        if tracks != self._tracks:
            self._tracks = tracks
            self.segment_fold.unfold(not tracks)
            self.track_fold.unfold(tracks)

    def _scroll_soon(self, step: QWidget) -> None:
        self._unfolded = step
        QTimer.singleShot(0, self._scroll)  # Once it has been laid out.

    def _scroll(self) -> None:
        self.ensureWidgetVisible(self._unfolded, 0, 0)
