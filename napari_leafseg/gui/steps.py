"""One dock with all the steps in order."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from napari import Viewer
from qtpy.QtCore import QSize, QTimer
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from napari_leafseg.gui.correct_widget import CorrectWidget
from napari_leafseg.gui.images_widget import ImagesWidget
from napari_leafseg.gui.measure_widget import MeasureWidget
from napari_leafseg.gui.parts import Fold, column
from napari_leafseg.gui.segment_widget import SegmentWidget
from napari_leafseg.gui.track_widget import TrackWidget
from napari_leafseg.gui.train_widget import TrainWidget
from napari_leafseg.gui.workspace import workspace_of

WIDTH, HEIGHT = 350, 640
FOLD_STYLE = (
    "QPushButton { background: none; font-weight: bold; text-align: left; padding: 1px 2px; }"
)


class Scroller(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event:
            event.ignore()  # The arrows and the page keys are the editor's.


class StepsWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.images = ImagesWidget(napari_viewer)
        self.segment = SegmentWidget(napari_viewer)
        self.track = TrackWidget(napari_viewer)
        self.correct = CorrectWidget(napari_viewer)
        self.train = TrainWidget(napari_viewer)
        self.measure = MeasureWidget(napari_viewer)
        self.export, self.measure_fold = self.measure.export, self.measure.folded("6. Measure")
        self.segment_fold = Fold("2. Segment", "Find the leaves of one image.", self.segment)
        self.track_fold = Fold("3. Track", "Follow leaves through a time-lapse.", self.track)
        self.train_fold = Fold(
            "5. Train (optional)",
            "Teach the program your plants, if the leaves look poor.",
            self.train,
        )
        self.correct_fold = Fold("4. Correct", "Put leaves right, and review.", self.correct)
        self.images.buttons.insertWidget(0, _heading("1. Open"))
        status, page = self.segment.status, QWidget()
        self.track.status.hide()  # Both steps share one, which stays in view when they are folded.
        layout = column(
            page,
            self.images,
            *(self.segment_fold, self.segment, self.track_fold, self.track, status),
            *(self.correct_fold, self.correct, self.train_fold, self.train),
        )
        layout.setStretchFactor(self.correct, 100)
        layout.addStretch(1)
        self.scroller = Scroller()
        self.scroller.setWidget(page)
        # What is amiss is always in view, and no button above moves when it appears.
        whole = column(self, self.scroller, self.measure, status.problem)
        whole.setContentsMargins(6, 7, 6, 0)  # napari's title bar overhangs the top.
        whole.setStretch(0, 1)
        self.setMinimumWidth(WIDTH)
        self._unfolded: QWidget = self.segment
        self._tracks: bool | None = None
        for fold in self.segment_fold, self.track_fold, self.correct_fold, self.train_fold:
            fold.setStyleSheet(FOLD_STYLE)
            fold.unfolded.connect(self._scroll_soon)
        self.measure_fold.setStyleSheet(FOLD_STYLE)
        for fold in self.correct_fold, self.train_fold, self.measure_fold:
            fold.clicked.connect(lambda _=False, fold=fold: self._make_room(fold))
        self.correct_fold.unfold(True)
        self.workspace.changed.connect(self._suit_image)
        self._suit_image()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, HEIGHT)

    def _make_room(self, clicked: Fold) -> None:
        """A laptop has room for one of these three. Correct comes back when another is folded."""
        shown = clicked if clicked.is_open or clicked is self.correct_fold else self.correct_fold
        for fold in self.correct_fold, self.train_fold, self.measure_fold:
            if fold is not clicked:
                fold.unfold(fold is shown)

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
        self.scroller.ensureWidgetVisible(self._unfolded, 0, 0)


def _heading(title: str) -> QLabel:
    label = QLabel(f"<b>{title}</b>")
    label.setFixedWidth(78)
    return label
