"""The page on which she confirms or adjusts a series' pot grid."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QLabel, QSpinBox

from napari_leafseg.editing import trays
from napari_leafseg.editing.document import Document
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import Message, column, row
from napari_leafseg.gui.screen import bring_into_view
from napari_leafseg.gui.tray import Topic
from napari_leafseg.gui.tray_gestures import BUTTONS_APART_PX
from napari_leafseg.gui.tray_page import NO_PLANTS, TrayPage
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.traits.pots import MOST_A_SIDE, Grid

if TYPE_CHECKING:
    from napari_leafseg.io.store.entries import Entry

USUAL_SIZE = 4, 5
NEW_GRID_FILLS = 0.8
FILLS_VIEW = 0.9


class PotsPage(TrayPage):
    TOPIC = Topic.POTS

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state, self.doubts = Message(), Message()
        self.rows, self.columns = (self._spin_box(usual) for usual in USUAL_SIZE)
        self.search = JobPanel("Find", "Look for the pots in the image.")
        self.search.button.clicked.connect(lambda: self.search.attempt(self._find))
        self.place_button = self.edit_button(
            "Place", "Lay a grid of this size over the image, to drag onto the pots.", self._place
        )
        self.remove_button = self.edit_button(
            "No pots", "This series has no grid, and its plants no pot names.", trays.remove_grid
        )
        self.adjust_button = self.tool_button("Pots", "Adjust")
        self.adjust_button.clicked.connect(self._show_corners)
        self.turn_button = self.edit_button("Turn", "Move A1 to the next corner.", self._turn)
        self.confirm_button = self.edit_button(
            "Confirm", "The names are right. They hold for the whole series.", self._confirm
        )
        for other in self.place_button, self.remove_button:
            self.search.buttons.addWidget(other)
        size = row(QLabel("Rows"), self.rows, QLabel("Columns"), self.columns)
        for index in 1, 3:
            size.setStretch(index, 1)
        actions = row(self.adjust_button, self.turn_button, self.confirm_button)
        column(self, self.state, size, self.search, actions, self.doubts)

    def refresh(self) -> None:
        in_view, has_plants = self.tray.in_view, self.document is not None
        grid, layout = in_view.grid, in_view.layout
        if grid:
            for box, number in (self.rows, grid.rows), (self.columns, grid.columns):
                if box.value() != number:
                    with QSignalBlocker(box):
                        box.setValue(number)
        for widget in self.search.button, self.place_button, self.rows, self.columns:
            widget.setEnabled(has_plants)
        for widget in self.adjust_button, self.turn_button:
            widget.setEnabled(grid is not None)
        self.confirm_button.setEnabled(grid is not None and not grid.confirmed)
        self.remove_button.setEnabled(has_plants and bool(layout.grid or layout.draft))
        self.state.say(f"{self._state()} {self._progress()}".strip() if has_plants else NO_PLANTS)
        self.doubts.warn(" ".join(in_view.doubts))

    def _state(self) -> str:
        in_view = self.tray.in_view
        if (grid := in_view.grid) is None:
            if in_view.layout.grid or in_view.layout.draft:
                return "The grid cannot be shown in this frame."
            return "The plants have no pot names without a grid. Press Find or Place."
        if in_view.layout.draft:
            return "Drag the grid onto the pots, then confirm it."
        if grid.confirmed:
            return f"The {len(grid.names)} pots are confirmed."
        return "Check the grid and the place of A1."

    def _progress(self) -> str:
        layouts = self.tray.overview.layouts
        done = sum(bool(layout.grid and layout.grid.confirmed) for layout in layouts)
        return f"Confirmed: {done} of {len(layouts)} series." if len(layouts) > 1 else ""

    def _spin_box(self, value: int) -> QSpinBox:
        box = QSpinBox()
        box.setRange(1, MOST_A_SIDE)
        box.setValue(value)
        box.setKeyboardTracking(False)
        box.setToolTip("The corners stay where they are.")
        box.valueChanged.connect(lambda: self.attempt(self._divide))
        return box

    def _divide(self, document: Document) -> None:
        if grid := self.tray.in_view.grid:
            divided = replace(grid, rows=self.rows.value(), columns=self.columns.value())
            trays.adjust_grid(document, divided)

    def _turn(self, document: Document) -> None:
        if grid := self.tray.in_view.grid:
            trays.adjust_grid(document, grid.turned())

    def _confirm(self, document: Document) -> None:
        trays.confirm_grid(document)
        self.search.message.say("")
        self.put_down_tool()

    def _place(self, document: Document) -> None:
        whole = Grid.over(document.frame.shape, self.rows.value(), self.columns.value())
        corners = np.array(whole.corners)
        inset = corners.mean(0) + NEW_GRID_FILLS * (corners - corners.mean(0))
        trays.draft_grid(document, Grid.at(inset, whole.rows, whole.columns))
        self.workspace.pointer.take("Pots")

    def _find(self) -> None:
        document = self.workspace.open_result().document
        store, series_id = document.attach(), trays.entry_with_plants(document).series_id

        def search(progress: object) -> tuple[Grid, Entry] | None:
            from napari_leafseg.io.store.pot_finding import propose_grid

            return propose_grid(store, series_id)

        def finish(found: tuple[Grid, Entry] | None) -> str:
            if found is None:
                return "No grid was found. Give its rows and columns, and press Place."
            if document.project is not None:
                trays.draft_grid(document, *found)
                self.tray.renew()
            return ""

        self.search.start(search, finish, self.workspace.is_idle)

    def _show_corners(self) -> None:
        """A tray that fills its photo has corners outside it."""
        workspace, grid = self.workspace, self.tray.in_view.grid
        if grid and (screen := workspace.pointer.screen):
            corners = np.array(grid.corners)
            seen = screen.to_canvas(corners)
            if (seen < BUTTONS_APART_PX).any() or (seen > screen.size - BUTTONS_APART_PX).any():
                bring_into_view(workspace.viewer, workspace.image, corners, FILLS_VIEW)
