"""Turns the mouse on the canvas into gestures of the tool in hand."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, comparison-overlap"

from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtGui import QKeyEvent, QMouseEvent
from qtpy.QtWidgets import QWidget

from napari_leafseg.gui.events import as_event
from napari_leafseg.gui.gestures import Gesture, Pan
from napari_leafseg.gui.overlay import Overlay
from napari_leafseg.gui.screen import Screen, pan
from napari_leafseg.gui.tools import TOOLS, OwnTool

if TYPE_CHECKING:
    from napari_leafseg.gui.result import Result
    from napari_leafseg.gui.workspace import Workspace

CLICK_PX = 4
"""A press that moves no further than this is a click."""
PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick
LEFT = Qt.MouseButton.LeftButton
MOUSE = *PRESSES, QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease
KEYS = QEvent.Type.KeyPress, QEvent.Type.KeyRelease


class Pointer(QObject):
    """It has the left button while one of the result's layers is in napari's pan and zoom mode."""

    changed = Signal()
    """The gesture, the leaf under the mouse or the view changed."""

    def __init__(self, workspace: Workspace, canvas: QWidget) -> None:
        super().__init__(workspace)
        self.gesture: Gesture | None = None
        self.hovered = 0
        """The id of the leaf under the mouse."""
        self.is_dragging = False
        self.ids_onwards = True
        """Whether a change of id also holds in the later frames of a time-lapse."""
        self._workspace, self._canvas = workspace, canvas
        self._own_tool = "Select"
        self._pressed_at = self._last_at = np.zeros(2)
        self._space = self._holds_button = False
        self.overlay = Overlay(workspace, canvas)
        self.changed.connect(self.overlay.update)
        canvas.installEventFilter(self)
        viewer = workspace.viewer
        for events in viewer.scene.camera.events, viewer.dims.events, viewer.canvas.grid.events:
            events.connect(self._on_view)

    @property
    def screen(self) -> Screen | None:
        result = self._workspace.result
        if result is None or result.image not in self._workspace.viewer.layers:
            return None
        return Screen.of(self._workspace.viewer, result.image)

    @property
    def tool(self) -> str:
        """The name of the tool in hand, or "" if it is none of the plugin's."""
        result, active = self._workspace.result, self._workspace.viewer.layers.selection.active
        if result is None or not (active is result.image or active in result.layers):
            return ""
        if active.mode == "pan_zoom":
            return self._own_tool
        for name, tool in TOOLS.items():
            if not isinstance(tool, OwnTool) and tool.is_in_hand(result, active):
                return name
        return ""

    def take(self, name: str) -> None:
        result, tool = self._workspace.open_result(), TOOLS[name]
        self.cancel()
        if isinstance(tool, OwnTool):
            self._own_tool = name
            result.use_tool(result.leaves.layer, "pan_zoom")
            self._canvas.setCursor(tool.gesture.CURSOR)
            if tool.gesture.NEEDS_SIGHT:
                result.prepare_sight()
        else:
            self._own_tool = "Select"
            result.use_tool(getattr(result, tool.view).layer, tool.mode)
        self._canvas.setFocus()

    def may_need_sight(self, result: Result) -> bool:
        """Return whether to read the image ahead. Most frames of a time-lapse need no edit."""
        tool = TOOLS.get(self.tool)
        needed = isinstance(tool, OwnTool) and tool.gesture.NEEDS_SIGHT
        return result is self._workspace.result and (needed or result.document.position is None)

    def cancel(self) -> None:
        self.gesture, self.is_dragging = None, False
        self.changed.emit()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None:
            return False
        kind = event.type()
        if kind in MOUSE:
            return self._on_mouse(as_event(event, QMouseEvent))
        key = as_event(event, QKeyEvent).key() if kind in KEYS else None
        if key == Qt.Key.Key_Space:
            self._space = kind == QEvent.Type.KeyPress
        elif key == Qt.Key.Key_Escape and kind == QEvent.Type.KeyPress:
            self._escape()
        elif kind == QEvent.Type.FocusOut:
            self._space = False  # Its release will go elsewhere.
        elif kind == QEvent.Type.Leave:
            self._show_hovered(0)
        return False

    def _on_view(self) -> None:
        self.changed.emit()

    def _escape(self) -> None:
        """Take back one thing at a time: the gesture, then the tool, then the selection."""
        result = self._workspace.result
        if self.gesture:
            self.cancel()
        elif result and self.tool == "Select":
            result.select(0)
        elif result and self.tool and not result.mid_gesture:
            self._workspace.attempt(lambda: self.take("Select"))

    def _on_mouse(self, event: QMouseEvent) -> bool:
        kind, at = event.type(), np.array([event.pos().x(), event.pos().y()]) + 0.5
        if kind in PRESSES and event.button() == LEFT:
            plain = event.modifiers() == Qt.KeyboardModifier.NoModifier
            self._holds_button = plain and self._press(at)
        elif not self._holds_button:
            if kind == QEvent.Type.MouseMove and event.buttons() == Qt.MouseButton.NoButton:
                self._hover(at)
        elif kind == QEvent.Type.MouseMove and event.buttons() == Qt.MouseButton.NoButton:
            self._holds_button = False  # The release went to another window.
            self.cancel()
        elif kind == QEvent.Type.MouseMove:
            self._move(at)
        elif kind == QEvent.Type.MouseButtonRelease and event.button() == LEFT:
            self._holds_button = False
            self._release(at)
            return True
        return self._holds_button

    def _begin(self, at: np.ndarray) -> Gesture | None:
        tool, result, screen = TOOLS.get(self.tool), self._workspace.result, self.screen
        if not (isinstance(tool, OwnTool) and result and screen):
            return None
        kind = Pan if self._space or result.is_hidden else tool.gesture
        return kind(self._workspace, result, screen.to_image(at), screen.zoom)

    def _hover(self, at: np.ndarray) -> None:
        gesture = self._begin(at)
        self._show_hovered(gesture.leaf.id if gesture and gesture.leaf else 0)
        if gesture and self._canvas.cursor().shape() != gesture.cursor:
            self._canvas.setCursor(gesture.cursor)

    def _show_hovered(self, leaf_id: int) -> None:
        if leaf_id != self.hovered:
            self.hovered = leaf_id
            self.changed.emit()

    def _press(self, at: np.ndarray) -> bool:
        self.gesture, self.is_dragging = self._begin(at), False
        self._pressed_at = self._last_at = at
        if self.gesture and not isinstance(self.gesture, Pan) and (film := self._workspace.film):
            film.player.pause()
        return self.gesture is not None

    def _move(self, at: np.ndarray) -> None:
        gesture, screen = self.gesture, self.screen
        self.is_dragging |= bool(np.hypot(*(at - self._pressed_at)) > CLICK_PX)
        if gesture and screen and self.is_dragging:
            if gesture.pans:
                pan(self._workspace.viewer, at - self._last_at)
            else:
                gesture.extend(screen.to_image(at))
            self._last_at = at
            self.changed.emit()

    def _release(self, at: np.ndarray) -> None:
        self._move(at)
        gesture, dragged = self.gesture, self.is_dragging
        self.cancel()
        if gesture and not (dragged and gesture.pans):
            self._workspace.attempt(gesture.drop if dragged else gesture.click)
