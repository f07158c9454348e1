"""The dock under a time-lapse: playback, the plot, the timeline and one leaf's crops."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from typing import Any

from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import QLabel, QSizePolicy, QSpinBox, QStackedWidget, QWidget

from napari_leafseg.gui.buttons import CommandButton
from napari_leafseg.gui.crop_strip import CropStrip
from napari_leafseg.gui.parts import column, row, tab_bar
from napari_leafseg.gui.plot_widget import PlotWidget
from napari_leafseg.gui.timeline_view import LEGEND, TimelineView
from napari_leafseg.gui.workspace import Workspace

TITLE = "Leaves over time"
LAYOUT_MS = 50


def open_over_time(workspace: Workspace) -> OverTime:
    window = workspace.viewer.window
    if (widget := window.dock_widgets.get(TITLE)) is None:
        widget = OverTime(workspace)
        window.add_dock_widget(widget, name=TITLE, area="bottom")
        main: Any = widget.window()  # The docks at the sides keep their height.
        main.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        main.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        QTimer.singleShot(LAYOUT_MS, widget.fit_image)
    widget.parentWidget().show()
    return widget


class OverTime(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.plot, self.timeline = PlotWidget(workspace), TimelineView(workspace)
        self.strip = CropStrip(workspace)
        self.play_button = CommandButton(workspace, "Play")
        self.play_button.setFixedWidth(66)
        self.speed = QSpinBox()
        self.speed.setRange(1, 30)
        self.speed.setSuffix("/s")
        self.speed.setFixedWidth(84)
        self.speed.setToolTip("Frames a second.")
        self.speed.valueChanged.connect(self._set_speed)
        legend, charted, pages = QLabel(LEGEND), QWidget(), QStackedWidget()
        legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        column(charted, self.timeline, legend)
        pages.addWidget(self.plot)
        pages.addWidget(charted)
        self.tabs = tab_bar(pages, "Plot", "Timeline")
        self.tabs.currentChanged.connect(lambda index: self.plot.header.setVisible(index == 0))
        header = row(self.tabs, self.plot.header, self.play_button, self.speed)
        header.setStretch(1, 100)
        header.insertStretch(2, 1)
        column(self, header, pages, self.strip).setStretch(1, 1)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(400, 245)

    def fit_image(self) -> None:
        """Fit the image to the room that this dock has left it."""
        self.workspace.viewer.reset_view()

    def _refresh(self) -> None:
        film = self.workspace.film
        self.play_button.setText("Pause" if film and film.player.isActive() else "Play")
        self.speed.setEnabled(film is not None)
        if film and not self.speed.hasFocus():
            self.speed.setValue(film.player.speed)

    def _set_speed(self, speed: int) -> None:
        if film := self.workspace.film:
            film.player.set_speed(speed)
