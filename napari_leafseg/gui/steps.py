"""One dock with all the steps in order."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from napari import Viewer
from qtpy.QtCore import QSize, QTimer
from qtpy.QtWidgets import QFrame, QLabel, QPushButton, QScrollArea, QWidget

from napari_leafseg.gui.correct_widget import CorrectWidget
from napari_leafseg.gui.export_widget import ExportWidget
from napari_leafseg.gui.images_widget import ImagesWidget
from napari_leafseg.gui.parts import column
from napari_leafseg.gui.segment_widget import SegmentWidget
from napari_leafseg.gui.train_widget import TrainWidget
from napari_leafseg.gui.workspace import workspace_of

WIDTH = 350
FOLD_STYLE = "QPushButton { background: none; font-weight: bold; text-align: left; padding: 2px; }"


class StepsWidget(QScrollArea):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace_of(napari_viewer)
        self.images = ImagesWidget(napari_viewer)
        self.segment = SegmentWidget(napari_viewer)
        self.correct = CorrectWidget(napari_viewer)
        self.train = TrainWidget(napari_viewer)
        self.export = ExportWidget(napari_viewer)
        self.train_fold = QPushButton()
        self.train_fold.setStyleSheet(FOLD_STYLE)
        self.train_fold.setToolTip("Teach the program your plants, if the leaves look poor.")
        self.train_fold.clicked.connect(lambda: self._unfold(self.train.isHidden()))
        page = QWidget()
        layout = column(page)
        layout.setContentsMargins(6, 0, 6, 4)
        for heading, step in (
            (QLabel("<b>1. Open</b>"), self.images),
            (QLabel("<b>2. Segment</b>"), self.segment),
            (QLabel("<b>3. Correct</b>"), self.correct),
            (self.train_fold, self.train),
            (QLabel("<b>5. Export</b>"), self.export),
        ):
            layout.addSpacing(6)
            layout.addWidget(heading)
            layout.addWidget(step)
        layout.addStretch()
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(WIDTH)
        self._unfold(False)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, super().sizeHint().height())

    def _unfold(self, shown: bool) -> None:
        self.train.setVisible(shown)
        self.train_fold.setText(f"4. Train (optional)  {'▾' if shown else '▸'}")
        if shown:
            QTimer.singleShot(0, self._scroll_to_train)  # Once it has been laid out.

    def _scroll_to_train(self) -> None:
        self.ensureWidgetVisible(self.train, 0, 0)
