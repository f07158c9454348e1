"""The page on which she says how large a pixel is."""

from collections.abc import Callable

import numpy as np
from qtpy.QtWidgets import QLineEdit

from napari_leafseg.editing.document import Document
from napari_leafseg.editing.trays import set_every_scale, set_scale
from napari_leafseg.gui.parts import Choice, Message, column, row
from napari_leafseg.gui.tray import Topic
from napari_leafseg.gui.tray_page import NO_PLANTS, TrayPage
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.traits.scale import Line, Pitch, PixelSize, Scale, millimetres_in, parse_pitch
from napari_leafseg.words import counted

KINDS: dict[str, Callable[[str], Pitch | PixelSize]] = {
    "Pot pitch, mm": parse_pitch,
    "mm per pixel": lambda text: PixelSize(millimetres_in(text)),
}


class ScalePage(TrayPage):
    TOPIC = Topic.SCALE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state, self.doubts = Message(), Message()
        self.line_button = self.tool_button("Ruler", "Draw a line of known length")
        self.kind = Choice(
            "The pitch is from the middle of one pot to the middle of the next: 50, or 50x60."
        )
        self.kind.offer(list(KINDS.items()), parse_pitch)
        self.value = QLineEdit()
        self.value.setPlaceholderText("number")
        self.value.setMaximumWidth(110)
        self.value.returnPressed.connect(lambda: self.attempt(self._set))
        self.set_button = self.edit_button("Set", "For this series.", self._set)
        self.all_button = self.edit_button(
            "Set for all series",
            "For every series that has results. Give mm per pixel only if the camera was fixed.",
            self._set_all,
        )
        self.remove_button = self.edit_button(
            "No scale", "Measure this series in pixels only.", lambda x: set_scale(x, None)
        )
        actions = row(self.set_button, self.all_button, self.remove_button)
        given = row(self.kind, self.value)
        column(self, self.state, self.line_button, given, actions, self.doubts)

    def refresh(self) -> None:
        document, in_view = self.document, self.tray.in_view
        for widget in self.line_button, self.set_button, self.all_button, self.value:
            widget.setEnabled(document is not None)
        self.remove_button.setEnabled(document is not None and in_view.layout.scale is not None)
        self.state.say(
            f"{self._state(document)} {self._others()}".strip() if document else NO_PLANTS
        )
        self.doubts.warn(" ".join(in_view.doubts) if in_view.layout.scale else "")

    def _state(self, document: Document) -> str:
        in_view = self.tray.in_view
        if (scale := in_view.layout.scale) is None:
            return "There is no scale, so sizes are in pixels."
        height, width = document.frame.shape
        if (size := in_view.placement.mm_per_px((height / 2, width / 2))) is None:
            return f"The scale is {_described(scale)}, but this frame has no millimetres."
        across = in_view.placement.mm(np.array([(height / 2, 0), (height / 2, width)]))
        assert across is not None
        wide = np.hypot(*np.diff(across, axis=0)[0])
        return f"From {_described(scale)}: {size:.4g} mm per pixel, and {wide:.0f} mm across."

    def _others(self) -> str:
        layouts = self.tray.overview.layouts
        done = sum(layout.scale is not None for layout in layouts)
        return f"With a scale: {done} of {len(layouts)} series." if len(layouts) > 1 else ""

    def _set(self, document: Document) -> None:
        set_scale(document, self.kind.value(self.value.text()))
        self.value.clearFocus()  # Or undo would be the text field's.

    def _set_all(self, document: Document) -> None:
        count = set_every_scale(document, self.kind.value(self.value.text()))
        self.value.clearFocus()
        self.workspace.say(f"{counted(count, 'series has', 'series have')} this scale.")


def _described(scale: Scale) -> str:
    match scale:
        case Line():
            return f"a line of {scale.mm:g} mm"
        case Pitch():
            down = f" x {scale.down_mm:g}" if scale.down_mm else ""
            return f"a pitch of {scale.mm:g}{down} mm"
        case PixelSize():
            return "the size you gave"
