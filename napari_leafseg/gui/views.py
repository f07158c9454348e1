"""The three layers that show a frame. Each redraws what changed, and reports gestures as edits."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from napari.utils import CyclicLabelColormap
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from napari_leafseg.colours import PALETTE, leaf_colour
from napari_leafseg.editing.document import Document
from napari_leafseg.editing.handles import Handles
from napari_leafseg.geometry import Region
from napari_leafseg.gui.planes import polygon_of
from napari_leafseg.gui.rows import compare_rows
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.model import Model

type Submit = Callable[[Callable[[Document], object]], None]
"""Runs an edit on the document, and redraws every layer whether or not the edit was accepted."""

FINISHED = ("added", "changed", "removed")


def leaf_length(frame: Frame) -> float:
    """Return the size in pixels of a typical leaf, to which lines and markers are scaled."""
    lengths = [max(leaf.pixels.mask.shape) for leaf in frame.leaves]
    return float(np.percentile(lengths, 75)) if lengths else max(frame.shape) / 6


class LeavesView:
    """Visible pixels, in a Labels layer."""

    title = "Leaves"

    def __init__(self, shape: tuple[int, int], submit: Submit, model: Callable[[], Model]) -> None:
        colours = np.vstack([[0, 0, 0, 0], np.column_stack([PALETTE / 255, np.ones(len(PALETTE))])])
        self.layer = Labels(
            np.zeros(shape, np.uint16), colormap=CyclicLabelColormap(colors=colours), opacity=0.35
        )
        self._submit, self._model = submit, model
        self._drawn = np.zeros(shape, np.uint16)
        self._leaves: set[Leaf] | None = None
        self.layer.events.paint.connect(self._on_paint)
        self.layer.events.data.connect(self.read)

    def draw(self, frame: Frame) -> None:
        before, data = self._leaves, self.layer.data
        self._leaves = leaves = set(frame.leaves)
        if before is None or self._drawn.shape != frame.shape:
            self._drawn = frame.labels()
            if not (data.shape == frame.shape and data.dtype == np.uint16):
                with self.layer.events.data.blocker(self.read):
                    self.layer.data = self._drawn.copy()
                return
            if np.array_equal(data, self._drawn):
                return
            data[...] = self._drawn
        elif before == leaves:
            return
        else:  # An edit changes a few of a tray's hundreds of leaves.
            for leaf in [*(before - leaves), *(leaves - before)]:
                for labels in self._drawn, data:
                    labels[leaf.pixels.slices][leaf.pixels.mask] = leaf.id * (leaf in leaves)
        self.layer.refresh(extent=False, highlight=False, thumbnail=False)

    def read(self) -> None:
        """Submit what was painted since the last redraw."""
        if not np.array_equal(self.layer.data, self._drawn):
            self._leaves = None
            self._submit(self._paint)

    def _on_paint(self) -> None:
        self.read()
        # The brush announces its pixels after writing them, but the polygon tool before.
        QTimer.singleShot(0, self.read)

    def _paint(self, document: Document) -> None:
        data = np.asarray(self.layer.data)
        if data.shape != self._drawn.shape:
            return
        changed = Region.from_mask(data != self._drawn)
        values = data[changed.slices]
        strokes = {
            value: Region.from_mask(changed.mask & (values == value), changed.origin)
            for value in np.unique(values[changed.mask]).tolist()
        }
        if strokes:
            given = document.paint(strokes, self._model())
            brush = self.layer.selected_label
            self.layer.selected_label = given.get(brush, brush)


class OutlinesView:
    """Whole outlines, in a Shapes layer."""

    title = "Outlines"

    def __init__(self, submit: Submit) -> None:
        self.layer = Shapes(
            ndim=2,
            face_color="transparent",
            edge_color="white",
            opacity=1,
            features={"leaf": np.array([], int)},
            text={"string": "{leaf}", "color": "white", "size": 10, "visible": False},
        )
        self.layer.current_face_color = "transparent"
        self.drawing = False
        """Whether a shape has been begun and not finished."""
        self._submit = submit
        self._ids: list[int] = []
        self._rows: list[np.ndarray] = []
        self._handles: dict[int, Handles] = {}
        self._frame: Frame | None = None
        self._reading = self._exact = False
        self.layer.events.data.connect(self._read)

    def draw(self, frame: Frame) -> None:
        if frame is self._frame and self._exact:
            return
        self._frame, self._exact = frame, False
        if self._reading:  # napari is still in the middle of its gesture.
            QTimer.singleShot(0, self._redraw)
        else:
            self._redraw()

    def id_of(self, row: int) -> int:
        return self._ids[row]

    def select(self, leaf_id: int) -> None:
        self.layer.selected_data = {row for row, id_ in enumerate(self._ids) if id_ == leaf_id}

    def _redraw(self) -> None:
        if self._frame is None or self._exact or self.drawing:
            return
        leaves, layer = {leaf.id: leaf for leaf in self._frame.leaves}, self.layer
        self._handles = {leaf.id: self._handles_of(leaf) for leaf in leaves.values()}
        outdated = [
            index for index, leaf_id in enumerate(self._ids) if not self._shows(index, leaves)
        ]
        ids = np.delete(np.array(self._ids, int), outdated).tolist()
        missing = [leaves[leaf_id] for leaf_id in sorted(leaves.keys() - set(ids))]
        width = leaf_length(self._frame) / 150
        selected = {self._ids[index] for index in layer.selected_data}
        # At each data event napari works out the extent of all layers, which no leaf changes.
        with layer.events.data.blocker():
            if outdated:
                with layer.block_thumbnail_update() if missing else nullcontext():
                    layer.remove(outdated)
            if missing:
                self._add(missing, width)
            self._ids, self._rows = ids + [leaf.id for leaf in missing], self._copy_rows()
            self._exact = True
            layer.features = {
                "leaf": np.array(self._ids, int),
                "status": np.array([leaves[leaf_id].status.value for leaf_id in self._ids], str),
            }
            if outdated and selected:
                layer.selected_data = {i for i, id_ in enumerate(self._ids) if id_ in selected}
            if leaves and not layer.selected_data:
                if not np.isclose(layer.current_edge_width, width, rtol=0.3):
                    layer.current_edge_width = width
                if layer.current_edge_color != "white":
                    layer.current_edge_color = "white"

    def _handles_of(self, leaf: Leaf) -> Handles:
        """Keep the handles that are on screen while they still belong to the leaf's outline."""
        known = self._handles.get(leaf.id)
        same = known is not None and np.array_equal(known.outline, leaf.outline)
        return known if known and same else Handles.of(leaf.outline)

    def _shows(self, index: int, leaves: dict[int, Leaf]) -> bool:
        """Return whether a row is an up-to-date picture of one of `leaves`."""
        leaf, row = leaves.get(self._ids[index]), self._rows[index]
        return leaf is not None and np.array_equal(
            row, self._handles[leaf.id].points.astype(row.dtype)
        )

    def _add(self, leaves: list[Leaf], width: float, shape_type: str = "polygon") -> None:
        colours = leaf_colour(np.array([leaf.id for leaf in leaves])) / 255
        try:
            self.layer.add(
                [self._handles[leaf.id].points for leaf in leaves],
                shape_type=shape_type,
                edge_color=colours,
                face_color="transparent",
                edge_width=width,
            )
        except RuntimeError:  # Some polygons cannot be triangulated, but a path needs no face.
            if shape_type == "path":
                raise
            for leaf in leaves:
                self._add([leaf], width, "polygon" if len(leaves) > 1 else "path")

    def _copy_rows(self) -> list[np.ndarray]:
        return [row.copy() for row in self.layer.data]

    def _read(self, event: Event) -> None:
        self.drawing = event.action == "adding"
        if event.action not in FINISHED:
            return
        rows, types = self._copy_rows(), self.layer.shape_type
        changes = compare_rows(self._ids, self._rows, rows)
        self._ids, self._rows = changes.ids, rows
        if not changes:
            return

        def polygon(index: int) -> np.ndarray:
            return polygon_of(rows[index], types[index])

        for leaf_id, index in changes.changed.items():
            self._handles[leaf_id] = self._handles[leaf_id].edited(polygon(index))
        self._reading, self._exact = True, False
        try:
            self._submit(
                lambda document: document.edit_outlines(
                    {leaf_id: self._handles[leaf_id].outline for leaf_id in changes.changed},
                    [polygon(index) for index in changes.added],
                    changes.removed,
                )
            )
        finally:
            self._reading = False


class CentresView:
    """Plants' centres, in a Points layer."""

    title = "Centres"

    def __init__(self, submit: Submit) -> None:
        self.layer = Points(ndim=2, face_color="white", border_color="black", border_width=0.15)
        self.layer.canvas_size_limits = (4, 8)
        self._submit = submit
        self._ids: list[int] = []
        self._rows = np.empty((0, 2))
        self.layer.events.data.connect(self._read)

    def draw(self, frame: Frame) -> None:
        layer, size = self.layer, leaf_length(frame) / 9
        ids = [plant.id for plant in frame.plants]
        rows = np.reshape([plant.centre for plant in frame.plants], (-1, 2))
        renewed = not len(layer.data) == len(rows) == len(self._ids)
        if not np.array_equal(layer.data, rows):
            with layer.events.data.blocker():
                if layer.selected_data:
                    layer.selected_data = set()
                layer.data = rows.copy()
        if renewed or ids != self._ids:
            layer.features = {"plant": np.array(ids, int)}
        if renewed or not np.isclose(layer.current_size, size, rtol=0.3):
            layer.size = layer.current_size = size
        self._ids, self._rows = ids, rows

    def _read(self, event: Event) -> None:
        if event.action not in FINISHED:
            return
        rows: Any = np.array(self.layer.data)
        changes = compare_rows(self._ids, list(self._rows), rows)
        if changes:
            self._submit(
                lambda document: document.edit_centres(
                    {plant_id: rows[index] for plant_id, index in changes.changed.items()},
                    rows[changes.added],
                    changes.removed,
                )
            )
