"""The layers that show one Image layer's leaves, kept in step with its document."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QTimer

from napari_leafseg.editing.clicking import leaf_at
from napari_leafseg.editing.document import Document
from napari_leafseg.editing.sight import Sight
from napari_leafseg.gui.drawing import boxes_of
from napari_leafseg.gui.keys import bind_keys
from napari_leafseg.gui.marks import marks_of
from napari_leafseg.gui.planes import add_quietly, placement
from napari_leafseg.gui.screen import bring_into_view
from napari_leafseg.gui.views import CentresView, LeavesView, OutlinesView, leaf_length
from napari_leafseg.leaves import Frame, Leaf

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
CROWD = 60
"""With more leaves, the Outlines layer holds only the selected leaf's plant."""
REST_MS = 400
BREATH_MS = 40
"""Between two layers being added, in which the window answers."""


class Result:
    """The layers live as long as this does, so one that the user deletes can be put back.

    Outlines and Centres are slow to rewrite, and the overlay draws the same. So unless one of them
    is the selected layer, they are clear, and catch up with a change once things rest.
    """

    def __init__(self, workspace: Workspace, image: Image, document: Document) -> None:
        self.image = image
        self.document: Document = document
        self._workspace, self._viewer = workspace, workspace.viewer
        self.leaves = LeavesView(document.frame.shape, self.submit, workspace.model)
        self.outlines = OutlinesView(self.submit)
        self.centres = CentresView(self.submit)
        self.selected = self.selected_plant = 0
        """Ids, or 0. A time-lapse keeps its selected leaf from frame to frame."""
        self.marks: dict[int, str] = {}
        self._views = self.leaves, self.outlines, self.centres
        self._pressed: Layer | None = None
        self._fitted = False
        self._sight: Sight | None = None
        self._caught_up: tuple[Frame, int] | None = None
        self._opacities: dict[Layer, float] = {}
        self._to_add: list[Layer] = []
        self._resting, self._adding = self._timer(self._on_rest), self._timer(self._add_next)
        for layer in self.layers:
            layer.mouse_drag_callbacks.insert(0, self._note_press)
            layer.events.mode.connect(self._tell)
            layer.events.visible.connect(self._tell)
        for layer in image, *self.layers:
            bind_keys(workspace, layer)
        for name in PLACEMENT_EVENTS:
            getattr(image.events, name).connect(self._place)
        image.events.name.connect(self._name)
        image.events.visible.connect(self._follow_visibility)
        self.leaves.layer.events.selected_label.connect(self._on_picked)
        self._viewer.layers.selection.events.active.connect(self._draw_vectors)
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
        active, gesture = self._viewer.layers.selection.active, self._workspace.pointer.gesture
        return (gesture is not None and gesture.result is self) or (
            active is not None
            and (
                active is self._pressed or (active is self.outlines.layer and self.outlines.drawing)
            )
        )

    @property
    def is_settled(self) -> bool:
        return not (self._to_add or self._resting.isActive())

    @property
    def is_hidden(self) -> bool:
        return not any(map(self.shows, self.layers))

    @property
    def sight(self) -> Sight:
        model = self._workspace.model()
        if self._sight is None or self._sight.model is not model:
            self._sight = Sight(self._workspace.pixels(self.image), model)
        return self._sight

    def prepare_sight(self) -> None:
        """Have the network read the image now, so that no gesture waits for it."""
        sight, frame = self.sight, self.document.frame

        def prepare() -> None:
            for plant in frame.plants:
                if sight is self._sight:  # Or she has gone on to another image.
                    sight.prepare(replace(frame, plants=(plant,)))

        self._workspace.in_spare_time(prepare)

    def shows(self, layer: Layer) -> bool:
        return layer.visible and (layer in self._viewer.layers or layer in self._to_add)

    def leaf(self, leaf_id: int) -> Leaf | None:
        return next((leaf for leaf in self.document.frame.leaves if leaf.id == leaf_id), None)

    def leaf_at(self, point: np.ndarray, reach: float = 0) -> Leaf | None:
        """Return the leaf that is visible at a (row, column), or else the nearest within reach."""
        frame, boxes = self.document.frame, boxes_of(self.document.frame)
        around = ((boxes[:, 0] - reach - 1 <= point) & (point <= boxes[:, 1] + reach)).all(1)
        leaves = tuple(frame.leaves[index] for index in np.flatnonzero(around))
        if (leaf := leaf_at(replace(frame, leaves=leaves), point)) or not (reach and leaves):
            return leaf
        distances = [np.hypot(*(leaf.pixels.points - point).T).min() for leaf in leaves]
        return leaves[int(np.argmin(distances))] if min(distances) <= reach else None

    def show(self) -> None:
        """Put the layers that are not in the viewer into it."""
        self.show_soon()
        while self._to_add:
            self._add_next()

    def show_soon(self) -> None:
        """Do so one layer at a time, as each takes napari a few tenths of a second."""
        self._to_add = [layer for layer in self.layers if layer not in self._viewer.layers]
        if self._to_add:
            self._adding.start(BREATH_MS)

    def use_tool(self, layer: Layer, mode: str) -> None:
        self.show()
        if not layer.visible:
            layer.visible = True
        self._viewer.layers.selection.active = layer
        layer.mode = mode

    def select(self, leaf_id: int) -> None:
        """Select a leaf, or none for 0, and make it the one to paint."""
        if (leaf_id, 0) != (self.selected, self.selected_plant):
            self.selected, self.selected_plant = leaf_id, 0
            if leaf_id:
                self.leaves.layer.selected_label = leaf_id
            self._draw_vectors()
            self._tell()

    def select_plant(self, plant_id: int) -> None:
        self.selected, self.selected_plant = 0, plant_id
        self._tell()

    def reveal(self, leaf_id: int, share: float = 0) -> None:
        """Select a leaf and bring it into view, zoomed to a `share` of it if that is given."""
        self.select(leaf_id)
        if self._viewer.layers.selection.active is self.outlines.layer:
            self.outlines.select(leaf_id)
        if leaf := self.leaf(leaf_id):
            bring_into_view(self._viewer, self.image, leaf.outline, share)

    def follow(self, document: Document) -> None:
        """Show another document, as the Image layer now shows another picture."""
        if document is not self.document:
            self.finish_gesture()
            self.document.listeners.remove(self.draw)
            if document.subject is not self.document.subject:
                self.selected = self.selected_plant = 0
            self.document, self._sight = document, None
            document.listeners.append(self.draw)
            self.draw()

    def close(self) -> None:
        self.finish_gesture()
        self._sight = None
        for timer in self._resting, self._adding:
            timer.stop()
            timer.deleteLater()
        self.document.listeners.remove(self.draw)
        self.image.events.disconnect(self)
        self._viewer.layers.selection.events.disconnect(self)
        for layer in self.layers:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def submit(self, edit: Callable[[Document], object]) -> None:
        with self._workspace.one_change():
            self._workspace.attempt(lambda: edit(self.document))
            self._caught_up = None  # A layer may hold what was refused.
            self.draw()

    def draw(self) -> None:
        frame = self.document.frame
        self.marks = marks_of(self.document)
        self.leaves.draw(frame)
        self._draw_vectors()
        if frame.leaves and not self._fitted:
            self.leaves.layer.brush_size = max(2, round(leaf_length(frame) / 10))
            self._fitted = True
        self._tell()

    def finish_gesture(self) -> None:
        self._workspace.pointer.cancel()
        self.leaves.read()
        if self.outlines.drawing:
            self.outlines.layer.mode = "pan_zoom"

    def _timer(self, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self._workspace)
        timer.setSingleShot(True)
        timer.timeout.connect(action)
        return timer

    def _add_next(self) -> None:
        if self._to_add and self.image in self._viewer.layers:
            layer = self._to_add.pop(0)
            current, active = self._workspace.image, self._viewer.layers.selection.active
            is_free = current is self.image and (active is None or active.mode == "pan_zoom")
            if layer is self.leaves.layer and is_free and layer not in self._viewer.layers:
                self._viewer.add_layer(layer)
            else:
                add_quietly(self._viewer, layer)
                self._workspace.choose_image(current)
            self._adding.start(BREATH_MS)
        else:
            self._to_add = []

    @property
    def _wanted(self) -> tuple[Frame, int]:
        """The frame, and the one plant whose outlines the layer should hold, or 0 for all."""
        frame, leaf = self.document.frame, self.leaf(self.selected)
        return frame, 0 if len(frame.leaves) <= CROWD else leaf.plant if leaf else -1

    def _draw_vectors(self) -> None:
        outlines, centres = self.outlines.layer, self.centres.layer
        active = self._viewer.layers.selection.active
        if active in (outlines, centres):
            self._catch_up()
        elif self._wanted != self._caught_up:
            self._resting.start(REST_MS)
        for layer in outlines, centres:
            if layer is active and layer in self._opacities:
                _set_opacity(layer, self._opacities.pop(layer))
            elif layer is not active and layer not in self._opacities:
                self._opacities[layer] = layer.opacity
                _set_opacity(layer, 0)

    def _catch_up(self) -> None:
        self._caught_up = frame, plant_id = self._wanted
        held = tuple(leaf for leaf in frame.leaves if leaf.plant == plant_id)
        self.outlines.draw(replace(frame, leaves=held) if plant_id else frame)
        self.centres.draw(frame)

    def _on_rest(self) -> None:
        if self.mid_gesture or self._to_add:
            return self._resting.start(REST_MS)
        self._catch_up()
        if self.document.frame.leaves and self._workspace.pointer.may_need_sight(self):
            self._workspace.quietly(self.prepare_sight)

    def _tell(self) -> None:
        self._workspace.tell()

    def _on_picked(self) -> None:
        label = int(self.leaves.layer.selected_label)
        if label and label != self.selected:
            self.select(label)

    def _note_press(self, layer: Layer, event: Any) -> Iterator[None]:
        if layer is self.outlines.layer and layer.mode in ("direct", "select"):
            point = np.array(layer.world_to_data(event.position))
            held = layer.get_value(event.position, world=True)
            if held and held[0] is not None:
                self.select(self.outlines.id_of(held[0]))
            elif leaf := self.leaf_at(point):
                self.select(leaf.id)  # On a tray, this gives the layer that plant's outlines.
        self._pressed = layer
        try:
            yield
            while event.type == "mouse_move":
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


def _set_opacity(layer: Layer, opacity: float) -> None:
    with getattr(layer, "block_thumbnail_update", layer.events.thumbnail.blocker)():
        layer.opacity = opacity
