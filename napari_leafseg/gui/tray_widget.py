"""Pots, scale, samples and ranks: what turns pixels and ids into an experiment's measures."""

from qtpy.QtWidgets import QStackedWidget, QWidget

from napari_leafseg.gui.parts import column, tab_bar
from napari_leafseg.gui.tray import TOPIC_OF_TOOL
from napari_leafseg.gui.tray_page import TrayPage
from napari_leafseg.gui.tray_pots import PotsPage
from napari_leafseg.gui.tray_ranks import RanksPage
from napari_leafseg.gui.tray_samples import SamplesPage
from napari_leafseg.gui.tray_scale import ScalePage
from napari_leafseg.gui.workspace import Workspace


class TrayWidget(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.pots, self.scale = PotsPage(workspace), ScalePage(workspace)
        self.samples, self.ranks = SamplesPage(workspace), RanksPage(workspace)
        self._pages: list[TrayPage] = [self.pots, self.scale, self.samples, self.ranks]
        stack = QStackedWidget()
        for page in self._pages:
            stack.addWidget(page)
        self.tabs = tab_bar(stack, *(page.TOPIC for page in self._pages))
        self.tabs.tabBarClicked.connect(self._leave_page)
        column(self, self.tabs, stack).setStretch(1, 1)
        workspace.changed.connect(self._follow_tool)

    def _leave_page(self, index: int) -> None:
        if index != self.tabs.currentIndex():
            self._pages[self.tabs.currentIndex()].put_down_tool()

    def _follow_tool(self) -> None:
        if topic := TOPIC_OF_TOOL.get(self._workspace.pointer.tool):
            self.tabs.setCurrentIndex([page.TOPIC for page in self._pages].index(topic))
