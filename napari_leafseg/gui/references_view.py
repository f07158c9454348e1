"""A time-lapse's named reference regions, in a Shapes layer that follows the camera's movement."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image, Shapes
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project
from napari_leafseg.gui.keys import bind_keys
from napari_leafseg.gui.planes import add_quietly, placement, polygon_of
from napari_leafseg.gui.rows import compare_rows
from napari_leafseg.gui.views import FINISHED
from napari_leafseg.traits.references import Kind, Reference, check_name

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

COLOUR = "cyan"
UNSEEN_PX = 0.2
"""A smaller movement of the camera is not worth a redraw."""


class ReferencesView:
    def __init__(self, workspace: Workspace, image: Image, lapse: TimeLapse) -> None:
        self.layer: Shapes | None = None
        """None until there is a region to show or to draw."""
        self.name = "wet"
        """Of the next region that is drawn."""
        self._workspace, self._image, self._lapse = workspace, image, lapse
        self._position = 0
        self._shown: tuple[Reference, ...] | None = ()
        self._rows: list[np.ndarray] = []
        self._drawing = False

    def begin(self, name: str) -> None:
        """Hand the user the tool to draw a region called `name`."""
        check_name(name)
        self.name, layer = name, self._show()
        layer.visible = True
        self._workspace.viewer.layers.selection.active = layer
        layer.mode = "add_rectangle"

    def place(self) -> None:
        if self.layer is not None:
            self.layer.name = f"References: {self._image.name}"
            for name, value in placement(self._image).items():
                setattr(self.layer, name, value)

    def draw(self, position: int) -> None:
        self._position, transform = position, self._lapse.transform(position)
        regions = () if transform is None else self._lapse.measuring.references
        polygons = [] if transform is None else [region.carried(transform) for region in regions]
        if self._drawing or (regions == self._shown and self._are_drawn(polygons)):
            return
        layer = self._show() if self.layer is None else self.layer
        with layer.events.data.blocker():
            layer.data = []
            if polygons:
                layer.add_polygons(polygons, edge_color=COLOUR, face_color="transparent")
            layer.features = {"name": np.array([region.name for region in regions], str)}
        self._shown, self._rows = regions, [row.copy() for row in layer.data]

    def _are_drawn(self, polygons: list[np.ndarray]) -> bool:
        return all(
            np.abs(polygon - row).max() < UNSEEN_PX
            for polygon, row in zip(polygons, self._rows, strict=True)
        )

    def _show(self) -> Shapes:
        if self.layer is None:
            self.layer = layer = Shapes(
                ndim=2,
                features={"name": np.array([], str)},
                feature_defaults={"name": ""},
                text={"string": "{name}", "color": COLOUR, "size": 10},
            )
            layer.current_face_color, layer.current_edge_color = "transparent", COLOUR
            layer.current_edge_width = max(self._lapse.sequence.shape[:2]) / 400
            layer.events.data.connect(self._read)
            bind_keys(self._workspace, layer, "Undo", "Redo")
            self.place()
        add_quietly(self._workspace.viewer, self.layer)
        return self.layer

    def _read(self, event: Event) -> None:
        self._drawing = event.action == "adding"
        if event.action in FINISHED and self._shown is not None:
            self._workspace.attempt(lambda: self._save(event.source, self._shown or ()))
            # Also if it was refused; and not at once, as napari is in the middle of its gesture.
            self._shown = None
            QTimer.singleShot(0, self._redraw)

    def _redraw(self) -> None:
        if not self._lapse.closed:
            self.draw(self._position)

    def _save(self, layer: Shapes, shown: tuple[Reference, ...]) -> None:
        rows, types = layer.data, layer.shape_type
        changes = compare_rows(range(1, len(shown) + 1), self._rows, rows)
        if not changes:
            return
        if (transform := self._lapse.transform(self._position)) is None:
            raise LeafsegError("This frame does not match the others. Draw in another frame.")

        def polygon(index: int) -> np.ndarray:
            return project(np.linalg.inv(transform), polygon_of(rows[index], types[index]))

        regions = [
            replace(region, polygon=polygon(changes.changed[key]))
            if key in changes.changed
            else region
            for key, region in enumerate(shown, 1)
            if key not in changes.removed
        ]
        regions += [Reference(self.name, polygon(i), Kind.of(self.name)) for i in changes.added]
        measuring = replace(self._lapse.measuring, references=tuple(regions))
        self._lapse.measure_with(measuring, "change of references")
