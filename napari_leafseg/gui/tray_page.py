"""What the pages for pots, scale, samples and ranks share."""

from collections.abc import Callable

from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QPushButton, QWidget

from napari_leafseg.editing.document import Document
from napari_leafseg.gui.buttons import CommandButton
from napari_leafseg.gui.parts import button
from napari_leafseg.gui.tray import TOPIC_OF_TOOL, Topic
from napari_leafseg.gui.workspace import Workspace

NO_PLANTS = "Find the plants first: press Segment or Track."


class TrayPage(QWidget):
    """It is kept up to date only while it is in view."""

    TOPIC: Topic

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.tray = workspace, workspace.tray
        self._tools: dict[str, CommandButton] = {}
        workspace.changed.connect(self._refresh_if_shown)
        self.tray.changed.connect(self._refresh_if_shown)

    @property
    def document(self) -> Document | None:
        """The one in view, if plants were looked for in it."""
        result = self.workspace.result
        has_run = result and (result.document.snapshot.run or result.document.frame.plants)
        return result.document if result and has_run else None

    def refresh(self) -> None:
        raise NotImplementedError

    def edit_button(self, text: str, tip: str, edit: Callable[[Document], object]) -> QPushButton:
        return button(text, tip, lambda: self.attempt(edit))

    def attempt(self, edit: Callable[[Document], object]) -> None:
        self.workspace.attempt(lambda: edit(self.workspace.open_result().document))

    def tool_button(self, name: str, text: str) -> CommandButton:
        self._tools[name] = CommandButton(self.workspace, name, text)
        self._tools[name].setCheckable(True)
        return self._tools[name]

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        self.tray.show_page(self.TOPIC)
        self._refresh_if_shown()

    def hideEvent(self, event: QHideEvent | None) -> None:
        super().hideEvent(event)
        self.tray.hide_page(self.TOPIC)

    def put_down_tool(self) -> None:
        pointer = self.workspace.pointer
        if TOPIC_OF_TOOL.get(pointer.tool) is self.TOPIC:
            self.workspace.attempt(lambda: pointer.take("Select"))

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            for name, tool in self._tools.items():
                tool.setChecked(name == self.workspace.pointer.tool)
            self.refresh()
