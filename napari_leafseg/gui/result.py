"""The layers that show one Image layer's leaves, kept in step with its document."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QTimer

from napari_leafseg.editing.document import Document
from napari_leafseg.gui.planes import placement
from napari_leafseg.gui.views import CentresView, LeavesView, OutlinesView, leaf_length
from napari_leafseg.leaves import Frame

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
CROWD = 30
"""With more leaves, a time-lapse shows no numbers, and outlines only once the slider rests."""
REST_MS = 250

_NOTHING = Frame((1, 1))


class Result:
    """The layers live as long as this does, so one that the user deletes can be put back."""

    def __init__(self, workspace: "Workspace", image: Image, document: Document) -> None:
        self.image, self.document = image, document
        self._workspace, self._viewer = workspace, workspace.viewer
        self.leaves = LeavesView(document.frame.shape, self.submit, workspace.model)
        self.outlines = OutlinesView(self.submit)
        self.centres = CentresView(self.submit)
        self._views = self.leaves, self.outlines, self.centres
        self._pressed: Layer | None = None
        self._fitted = False
        self._resting = QTimer(workspace)
        self._resting.setSingleShot(True)
        self._resting.timeout.connect(self._draw_outlines)
        for layer in self.layers:
            workspace.take_over_undo(layer)
            layer.mouse_drag_callbacks.append(self._note_press)
            layer.events.mode.connect(self._tell)
        for name in PLACEMENT_EVENTS:
            getattr(image.events, name).connect(self._place)
        image.events.name.connect(self._name)
        image.events.visible.connect(self._follow_visibility)
        self._place()
        self._name()
        document.listeners.append(self.draw)
        self.draw()

    @property
    def layers(self) -> list[Layer]:
        return [view.layer for view in self._views]

    @property
    def mid_gesture(self) -> bool:
        """Whether a stroke, a drag or a polygon is under way, which a redraw would spoil."""
        active = self._viewer.layers.selection.active
        return active is not None and (
            active is self._pressed or (active is self.outlines.layer and self.outlines.drawing)
        )

    def show(self) -> None:
        """Put the layers that are not in the viewer into it."""
        for layer in self.layers:
            if layer not in self._viewer.layers:
                self._viewer.add_layer(layer)

    def use_tool(self, layer: Layer, mode: str) -> None:
        self.show()
        layer.visible = True
        self._viewer.layers.selection.active = layer
        layer.mode = mode

    def select(self, leaf_id: int) -> None:
        """Select a leaf's outline, make it the one to paint, and bring it into view."""
        self.use_tool(self.outlines.layer, "direct")
        self.leaves.layer.selected_label = leaf_id
        self._draw_outlines()
        self.outlines.select(leaf_id)
        for leaf in self.document.frame.leaves:
            if leaf.id == leaf_id:
                centre = np.array(self.leaves.layer.data_to_world(leaf.outline.mean(0)))
                camera = self._viewer.scene.camera
                reach = np.divide(self._viewer.canvas.size, 2 * camera.zoom)
                if (np.abs(centre - camera.center[-2:]) > reach).any():
                    camera.center = tuple(centre)

    def follow(self, document: Document) -> None:
        """Show another document, as the Image layer now shows another picture."""
        if document is not self.document:
            self.finish_gesture()
            self.document.listeners.remove(self.draw)
            self.document = document
            document.listeners.append(self.draw)
            if document.position is not None and len(document.frame.leaves) > CROWD:
                self._resting.start(REST_MS)
            self.draw()

    def close(self) -> None:
        self.finish_gesture()
        self._resting.stop()
        self._resting.deleteLater()
        self.document.listeners.remove(self.draw)
        self.image.events.disconnect(self)
        for layer in self.layers:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def submit(self, edit: Callable[[Document], object]) -> None:
        self._workspace.attempt(lambda: edit(self.document))
        self.draw()

    def draw(self) -> None:
        frame = self.document.frame
        self.leaves.draw(frame)
        self.outlines.draw(_NOTHING if self._resting.isActive() else frame)
        self.centres.draw(frame)
        if frame.leaves and not self._fitted:
            self.leaves.layer.brush_size = max(2, round(leaf_length(frame) / 10))
            numbered = self.document.position is not None and len(frame.leaves) <= CROWD
            self.outlines.layer.text.visible, self._fitted = numbered, True
        self._tell()

    def _draw_outlines(self) -> None:
        self._resting.stop()
        self.outlines.draw(self.document.frame)

    def _tell(self) -> None:
        self._workspace.changed.emit()

    def finish_gesture(self) -> None:
        self.leaves.read()
        if self.outlines.drawing:
            self.outlines.layer.mode = "pan_zoom"

    def _note_press(self, layer: Layer, event: object) -> Iterator[None]:
        self._pressed = layer
        try:
            yield
            while getattr(event, "type", None) == "mouse_move":
                yield
        finally:
            self._pressed = None

    def _place(self) -> None:
        for name, value in placement(self.image).items():
            for layer in self.layers:
                setattr(layer, name, value)

    def _name(self) -> None:
        for view in self._views:
            view.layer.name = f"{view.title}: {self.image.name}"

    def _follow_visibility(self) -> None:
        for layer in self.layers:
            layer.visible = self.image.visible
