"""Step 4: pick the layer and napari tool for each kind of correction, and undo."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from functools import partial
from typing import NamedTuple

from napari import Viewer
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_leafseg.gui.parts import Message, button, column, row
from napari_leafseg.gui.workspace import workspace_of


class Tool(NamedTuple):
    view: str
    mode: str
    tip: str


TOOLS = {
    "Outline": Tool(
        "outlines",
        "direct",
        "Click a leaf, then drag the points of its outline. Delete removes it.",
    ),
    "New leaf": Tool("outlines", "add_polygon_lasso", "Draw around a leaf that was missed."),
    "Centre": Tool("centres", "select", "Drag a plant's centre, or click it and press Delete."),
    "Pick": Tool("leaves", "pick", "Click the leaf that Paint should add to."),
    "Paint": Tool("leaves", "paint", "Add pixels to the picked leaf. M starts a new leaf."),
    "Erase": Tool("leaves", "erase", "Take pixels off any leaf."),
}


class CorrectWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.tools = {
            name: button(name, tool.tip, partial(self._use, tool)) for name, tool in TOOLS.items()
        }
        self.undo_button = button("Undo", "", workspace.undo)
        self.redo_button = button("Redo", "", workspace.redo)
        tools = list(self.tools.values())
        for tool in tools:
            tool.setCheckable(True)
        for widget in *tools, self.undo_button, self.redo_button:
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.hint = Message()
        rows = row(*tools[:3], self.undo_button), row(*tools[3:], self.redo_button)
        column(self, *rows, self.hint)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _use(self, tool: Tool) -> None:
        def start() -> None:
            result = self.workspace.open_result()
            result.use_tool(getattr(result, tool.view).layer, tool.mode)

        self.workspace.attempt(start)

    def _refresh(self) -> None:
        result, active = self.workspace.result, self.workspace.viewer.layers.selection.active
        for name, tool in TOOLS.items():
            layer = getattr(result, tool.view).layer if result else None
            self.tools[name].setEnabled(self.workspace.image is not None)
            self.tools[name].setChecked(
                layer is not None and layer is active and layer.mode == tool.mode
            )
        tips = [tool.tip for name, tool in TOOLS.items() if self.tools[name].isChecked()]
        self.hint.say("".join(tips))
        undo = result.document.next_undo if result else None
        redo = result.document.next_redo if result else None
        for widget, edit in (self.undo_button, undo), (self.redo_button, redo):
            widget.setEnabled(edit is not None)
            widget.setToolTip(f"{widget.text()} the {edit.name}" if edit else "")
