"""Moving the pot grid, drawing a scale line and giving a leaf its rank, with the mouse."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="assignment, return-value"

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QInputDialog

from napari_leafseg.editing.trays import adjust_grid, entry_with_plants, set_scale
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.gestures import Gesture, Sketch
from napari_leafseg.gui.rank_dialog import RankDialog
from napari_leafseg.leaves import Leaf
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import Line, millimetres_in

SIDES = "top", "right", "bottom", "left"
"""In the order of a grid's corners."""
BUTTONS_APART_PX = 24


def side_buttons(grid: Grid, zoom: float) -> Iterator[tuple[str, int, np.ndarray]]:
    """Yield the side, the change of size and the (row, column) of each + and − button."""
    corners = np.array(grid.corners)
    for side, start, end in zip(SIDES, corners, np.roll(corners, -1, 0), strict=True):
        step = (end - start) / np.hypot(*(end - start)) * BUTTONS_APART_PX / 2 / zoom
        middle, outwards = (start + end) / 2, step[::-1] * (1, -1)
        outwards *= np.sign(outwards @ (middle - corners.mean(0)))  # Clear of the pots' names.
        for by in -1, 1:
            yield side, by, middle + outwards + by * step


class AdjustPots(Gesture):
    """Drags a corner or the whole grid, and adds or drops a row with the buttons at its sides."""

    CURSOR = Qt.CursorShape.ArrowCursor

    @cached_property
    def leaf(self) -> Leaf | None:
        return None

    @property
    def cursor(self) -> Qt.CursorShape:
        if self._resizing:
            return Qt.CursorShape.PointingHandCursor
        return self.CURSOR if self.pans else Qt.CursorShape.SizeAllCursor

    @property
    def pans(self) -> bool:
        return not self._held.any()

    @cached_property
    def _grid(self) -> Grid | None:
        return self.workspace.tray.in_view.grid

    @cached_property
    def _held(self) -> np.ndarray:
        """Which of the four corners move."""
        if self._grid is None or self._resizing:
            return np.zeros(4, bool)
        distances = np.hypot(*(self.start - self._grid.corners).T)
        if distances.min() <= 2 * self.reach:
            return np.arange(4) == distances.argmin()
        return np.full(4, self._grid.names_at(self.start[None]) != [None])

    @cached_property
    def _resizing(self) -> dict[str, int]:
        buttons = side_buttons(self._grid, self.zoom) if self._grid else ()
        reach = BUTTONS_APART_PX / 2 / self.zoom
        return {side: by for side, by, place in buttons if np.hypot(*(self.start - place)) < reach}

    def moved(self) -> Grid | None:
        """Return the grid as it is dragged. One with crossed sides raises `LeafsegError`."""
        grid, step = self._grid, self._held[:, None] * (self.stroke[-1] - self.start)
        return grid and replace(grid, corners=tuple(grid.corners + step))

    def click(self) -> None:
        if self._grid is None:
            raise LeafsegError("There is no pot grid here. Find or place one under Pots.")
        if self._resizing:
            adjust_grid(self.document, self._grid.extended(**self._resizing))

    def drop(self) -> None:
        if grid := self.moved():
            adjust_grid(self.document, grid)


class Ruler(Gesture):
    CURSOR = Qt.CursorShape.CrossCursor

    @cached_property
    def leaf(self) -> Leaf | None:
        return None

    @property
    def pans(self) -> bool:
        return False

    def sketch(self) -> Sketch:
        return Sketch(np.array([self.start, self.stroke[-1]]))

    def click(self) -> None:
        raise LeafsegError("Drag from one end of the known length to the other.")

    def drop(self) -> None:
        line = Line(tuple(self.start), tuple(self.stroke[-1]), 1)
        entry_with_plants(self.document)  # Or she would type a length in vain.
        self._ask_length(line, "How long is this line, in millimetres?")

    def _ask_length(self, line: Line, question: str) -> None:
        workspace = self.workspace

        def save(text: str) -> None:
            try:
                measured = replace(line, mm=millimetres_in(text))
            except LeafsegError as slip:  # It must not cost her the line.
                return self._ask_length(line, str(slip))
            set_scale(self.document, measured)
            workspace.pointer.take("Select")

        dialog = QInputDialog(workspace.window)
        dialog.setWindowTitle("Scale")
        dialog.setLabelText(question)
        dialog.textValueSelected.connect(lambda text: workspace.attempt(lambda: save(text)))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class GiveRank(Gesture):
    def click(self) -> None:
        RankDialog(self.workspace, self.document, self.needed_leaf()).open()
