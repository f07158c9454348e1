"""The leaves in view. Its selection is the canvas's."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from functools import lru_cache

import numpy as np
from qtpy.QtGui import QIcon, QPixmap, QShowEvent

from napari_leafseg.colours import PALETTE
from napari_leafseg.gui.drawing import colour_of
from napari_leafseg.gui.marks import DOUBTED, EXCLUDED
from napari_leafseg.gui.result import Result
from napari_leafseg.gui.table import Row, Table
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.leaves import Leaf

TEMPERATURE = 3


class LeafTable(Table):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__({"Leaf": 7, "Plant": 6, "Pixels": 7, "°C": 6, "State": 0}, 3, True)
        self._workspace = workspace
        self._shown: tuple[object, ...] = ()
        self.placeholder = "There are no leaves in this image yet."
        self.cells.swatch = lambda leaf_id: _swatch(leaf_id % len(PALETTE))
        self.chosen.connect(self._reveal)
        workspace.changed.connect(self._refresh)
        workspace.curves_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        result, film = self._workspace.result, self._workspace.film
        shown = (result.document.frame, result.marks, film and film.curves) if result else (None,)
        if shown != self._shown:
            self._shown = shown
            self.show_rows(self._leaf_rows())
        self.show_current(result.selected if result else None)

    def _leaf_rows(self) -> dict[int, Row]:
        result, film, degrees = self._workspace.result, self._workspace.film, {}
        if film and (values := film.curves.values.get("temp_mean_c")) is not None:
            here = (film.curves.frames == film.position) & np.isfinite(values)
            degrees = dict(zip(film.curves.leaves[here], values[here].round(1), strict=True))
        self.setColumnHidden(TEMPERATURE, not degrees)
        if result is None:
            return {}
        return {
            leaf.id: (
                leaf.id,
                leaf.plant,
                leaf.pixels.area,
                degrees.get(leaf.id),
                _state(leaf, result),
            )
            for leaf in result.document.frame.leaves
        }

    def _reveal(self, leaf_id: int) -> None:
        workspace = self._workspace
        workspace.attempt(lambda: workspace.open_result().reveal(leaf_id))


def _state(leaf: Leaf, result: Result) -> str | None:
    if (mark := result.marks.get(leaf.id)) == EXCLUDED:
        return f"{mark} {result.document.excluded.leaf(leaf.id, leaf.plant)}"
    if mark == DOUBTED:
        return f"{mark} doubtful"
    return (
        mark and f"{mark} {'corrected' if leaf.manual else 'accepted' if leaf.accepted else 'id'}"
    )


@lru_cache
def _swatch(leaf_id: int) -> QIcon:
    square, icon = QPixmap(10, 10), QIcon()
    square.fill(colour_of(leaf_id))
    for mode in QIcon.Mode.Normal, QIcon.Mode.Selected:  # Qt would tint the selected one.
        icon.addPixmap(square, mode)
    return icon
