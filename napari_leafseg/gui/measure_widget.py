"""Step 6: pots, scale, samples and ranks, and from there to figures and files."""

from napari import Viewer
from qtpy.QtWidgets import QWidget

from napari_leafseg.gui.export_widget import ExportWidget
from napari_leafseg.gui.parts import Fold, column
from napari_leafseg.gui.tray_widget import TrayWidget
from napari_leafseg.gui.workspace import workspace_of


class MeasureWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.tray, self.export = TrayWidget(workspace), ExportWidget(workspace)
        self.settings = QWidget()
        column(self.settings, self.tray, self.export.kinds)
        column(self, self.export, self.settings)

    def folded(self, title: str) -> Fold:
        """Fold away all but the export's buttons, and return the button that unfolds it."""
        tip = "Pots, scale, sample sheet, leaf ranks, and the files to export."
        fold = Fold(title, tip, self.settings)
        self.export.job.buttons.insertWidget(0, fold)
        return fold
