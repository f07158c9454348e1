"""What a click or a drag means, for each tool. Points are (row, column) in the image."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="assignment, return-value"

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from qtpy.QtCore import Qt

from napari_leafseg.editing.arranging import bring_to_top, move_to_plant, place_transition
from napari_leafseg.editing.clicking import add_leaf
from napari_leafseg.editing.cutting import join_leaves, split_leaves
from napari_leafseg.editing.dragging import Drag
from napari_leafseg.editing.lasso import lasso_leaf
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise, resample
from napari_leafseg.gui.drawing import boxes_of
from napari_leafseg.leaves import Leaf, Plant

if TYPE_CHECKING:
    from napari_leafseg.gui.result import Result
    from napari_leafseg.gui.workspace import Workspace

GRAB_PX = 8
"""How near on the screen the mouse must be to an outline or a centre."""
GRABBABLE_PX = 40
"""A leaf that is shorter on the screen must be selected first, or a tray could not be panned."""
ENCLOSED = 0.5
"""A line round less of a leaf than this share makes a new leaf, and leaves it the rest."""


class Sketch(NamedTuple):
    """What is drawn while the button is down."""

    line: np.ndarray | None = None
    dot: np.ndarray | None = None


class Gesture:
    """From a press to its release. One is also made where the mouse hovers, to show its aim."""

    CURSOR = Qt.CursorShape.PointingHandCursor
    NEEDS_SIGHT = False

    def __init__(
        self, workspace: Workspace, result: Result, point: np.ndarray, zoom: float
    ) -> None:
        self.workspace, self.result, self.document = workspace, result, result.document
        self.frame, self.start, self.stroke = result.document.frame, point, [point]
        self.zoom, self.reach = zoom, GRAB_PX / zoom

    @property
    def cursor(self) -> Qt.CursorShape:
        return self.CURSOR

    @property
    def pans(self) -> bool:
        """Whether a drag moves the view."""
        return True

    @cached_property
    def leaf(self) -> Leaf | None:
        """The leaf that it is aimed at."""
        return self.result.leaf_at(self.start)

    @cached_property
    def centre(self) -> Plant | None:
        """The plant whose centre is under the mouse."""
        if not self.result.shows(self.result.centres.layer):
            return None
        plant = self.nearest_plant(self.start)
        return plant if plant and np.hypot(*(self.start - plant.centre)) <= self.reach else None

    def nearest_plant(self, point: np.ndarray) -> Plant | None:
        return min(self.frame.plants, key=lambda x: np.hypot(*(point - x.centre)), default=None)

    def needed_leaf(self, advice: str = "Click on a leaf.") -> Leaf:
        if self.leaf is None:
            raise LeafsegError(advice)
        self.result.select(self.leaf.id)
        return self.leaf

    def extend(self, point: np.ndarray) -> None:
        self.stroke.append(point)

    def sketch(self) -> Sketch:
        return Sketch()

    def click(self) -> None:
        """Act on a press that did not move."""

    def drop(self) -> None:
        """Act on the release of a drag."""


class Pan(Gesture):
    CURSOR = Qt.CursorShape.OpenHandCursor


class Stroke(Gesture):
    CURSOR = Qt.CursorShape.CrossCursor
    NEEDS_SIGHT = True

    @property
    def pans(self) -> bool:
        return False

    def sketch(self) -> Sketch:
        return Sketch(np.array(self.stroke))


class Arrow(Gesture):
    """From a leaf to somewhere else."""

    @property
    def pans(self) -> bool:
        return self.leaf is None

    def sketch(self) -> Sketch:
        ends = np.array([self.start, self.stroke[-1]])
        return Sketch(ends, ends[1]) if len(self.stroke) > 1 else Sketch()


class Centre(Gesture):
    CURSOR = Qt.CursorShape.CrossCursor

    @property
    def cursor(self) -> Qt.CursorShape:
        return self.CURSOR if self.pans else Qt.CursorShape.SizeAllCursor

    @property
    def pans(self) -> bool:
        return self.centre is None

    @cached_property
    def leaf(self) -> Leaf | None:
        return None

    def sketch(self) -> Sketch:
        return Sketch(dot=self._moved(self.centre)) if self.centre else Sketch()

    def click(self) -> None:
        if self.centre:
            self.result.select_plant(self.centre.id)
        else:
            self.document.edit_centres(added=[self.start.tolist()])

    def drop(self) -> None:
        if self.centre:
            self.document.edit_centres({self.centre.id: self._moved(self.centre).tolist()})

    def _moved(self, plant: Plant) -> np.ndarray:
        return self.stroke[-1] - self.start + plant.centre


class Select(Centre):
    """Selects, and drags an outline or a centre."""

    CURSOR = Qt.CursorShape.ArrowCursor

    @property
    def pans(self) -> bool:
        return self.centre is None and self._grabbed is None

    @cached_property
    def leaf(self) -> Leaf | None:
        return None if self.centre else self._grabbed or self.result.leaf_at(self.start)

    @cached_property
    def _grabbed(self) -> Leaf | None:
        """The selected leaf if its outline is near, or else one whose visible edge is."""
        if (selected := self.result.leaf(self.result.selected)) and self._is_near(selected):
            return selected
        under, boxes = self.result.leaf_at(self.start), boxes_of(self.frame)
        around = (np.abs(boxes.mean(1) - self.start) <= np.ptp(boxes, axis=1) / 2 + self.reach).all(
            1
        )
        large = np.ptp(boxes, axis=1).max(1, initial=0) * self.zoom >= GRABBABLE_PX
        leaves = [self.frame.leaves[index] for index in np.flatnonzero(around & large)]
        near = [leaf for leaf in leaves if under in (None, leaf) and self._is_near(leaf)]
        return min(near, key=self._distance, default=None)

    @cached_property
    def _drag(self) -> Drag:
        assert self.leaf is not None
        return Drag(self.frame, self.leaf.id, self.start, self.workspace.model())

    def _distance(self, leaf: Leaf) -> float:
        return float(np.hypot(*(resample(leaf.outline, 600) - self.start).T).min())

    def _is_near(self, leaf: Leaf) -> bool:
        return self._distance(leaf) <= self.reach

    def extend(self, point: np.ndarray) -> None:
        super().extend(point)
        if self.leaf:
            self.result.select(self.leaf.id)

    def sketch(self) -> Sketch:
        if self.centre or len(self.stroke) == 1:
            return super().sketch()
        outline = self._drag.outline_at(self.stroke[-1])
        return Sketch(np.vstack([outline, outline[:1]]), self.stroke[-1])

    def click(self) -> None:
        if self.centre:
            super().click()
        else:
            leaf = self.result.leaf_at(self.start) or self.leaf
            self.result.select(leaf.id if leaf else 0)

    def drop(self) -> None:
        if self.centre:
            return super().drop()
        drag, end = self._drag, self.stroke[-1]
        self.document.apply("outline change", lambda frame, ids: drag.dropped_at(frame, end))


class DrawRound(Stroke):
    """Of the leaves that the line encloses, it redraws the one that is most like the line."""

    def click(self) -> None:
        raise LeafsegError("Hold the button down, and draw round the leaf.")

    def drop(self) -> None:
        stroke, sight = np.array(self.stroke), self.result.sight
        old, new = self._redrawn(stroke), self.document.next_ids().leaf
        self.document.apply(
            "redrawn leaf" if old else "new leaf",
            lambda frame, ids: lasso_leaf(frame, stroke, ids, sight, old),
        )
        self.result.select(old or new)

    def _redrawn(self, stroke: np.ndarray) -> int | None:
        labels, inside = self.result.leaves.layer.data, rasterise(stroke, self.frame.shape)
        shared = np.bincount(labels[inside.slices][inside.mask])
        likeness = {
            leaf.id: 2 * shared[leaf.id] / (leaf.pixels.area + inside.area)
            for leaf in self.frame.leaves
            if leaf.id < len(shared) and shared[leaf.id] >= ENCLOSED * leaf.pixels.area
        }
        return max(likeness, key=likeness.__getitem__, default=None)


class Add(Gesture):
    CURSOR = Qt.CursorShape.CrossCursor
    NEEDS_SIGHT = True

    def click(self) -> None:
        sight, new = self.result.sight, self.document.next_ids().leaf
        self.document.apply("new leaf", lambda frame, ids: add_leaf(frame, self.start, ids, sight))
        self.result.select(new)


class Split(Stroke):
    def click(self) -> None:
        raise LeafsegError("Hold the button down, and draw a line where the two leaves meet.")

    def drop(self) -> None:
        stroke, sight = np.array(self.stroke), self.result.sight
        self.document.apply("split", lambda frame, ids: split_leaves(frame, stroke, ids, sight))


class Join(Stroke):
    def click(self) -> None:
        raise LeafsegError("Hold the button down, and draw a line from one piece to the other.")

    def drop(self) -> None:
        stroke, sight = np.array(self.stroke), self.result.sight
        self.document.apply("join", lambda frame, ids: join_leaves(frame, stroke, sight))


class Delete(Gesture):
    @cached_property
    def leaf(self) -> Leaf | None:
        return None if self.centre else self.result.leaf_at(self.start)

    def click(self) -> None:
        if self.centre:
            self.document.edit_centres(deleted=[self.centre.id])
        else:
            self.document.edit_outlines(deleted=[self.needed_leaf().id])


class OnTop(Gesture):
    def click(self) -> None:
        leaf_id = self.needed_leaf("Click on the leaf that lies on top.").id
        self.document.apply("change of depth", lambda frame, ids: bring_to_top(frame, leaf_id))


class GiveToPlant(Arrow):
    def click(self) -> None:
        leaf = self.needed_leaf("Drag a leaf to the plant that it belongs to.")
        self.workspace.say(f"Leaf {leaf.id} is on plant {leaf.plant}. Drag it to another.")

    def drop(self) -> None:
        leaf, model, end = self.needed_leaf(), self.workspace.model(), self.stroke[-1]
        under, nearest = self.result.leaf_at(end), self.nearest_plant(end)
        plant_id = under.plant if under and under is not leaf else nearest.id if nearest else 0
        self.document.apply(
            "change of plant", lambda frame, ids: move_to_plant(frame, leaf.id, plant_id, model)
        )
        self.workspace.say(f"Leaf {leaf.id} is now on plant {plant_id}.")


class Blade(Gesture):
    CURSOR = Qt.CursorShape.CrossCursor

    @cached_property
    def leaf(self) -> Leaf | None:
        """A petiole is thin and often hidden, so the selected leaf's counts from nearby."""
        selected = self.result.leaf(self.result.selected)
        if selected and np.hypot(*(selected.outline - self.start).T).min() <= self.reach:
            return selected
        return self.result.leaf_at(self.start, self.reach)

    def click(self) -> None:
        leaf_id = self.needed_leaf("Click on a leaf, where its petiole meets its blade.").id
        self.document.apply(
            "change of blade", lambda frame, ids: place_transition(frame, leaf_id, self.start)
        )
