"""Paints the pot grid with its names, samples and handles, and the scale line."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtGui import QColor, QPainter

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.drawing import BLACK, draw_badge, draw_dots, draw_line, pen, polygon
from napari_leafseg.gui.screen import Screen
from napari_leafseg.gui.tray import Topic, Tray
from napari_leafseg.gui.tray_gestures import AdjustPots, side_buttons
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import Line

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

COLOUR = QColor(255, 221, 0)
NAMED_FROM_PX = 30
"""A pot that is smaller on the screen has no name, except A1."""
CAPTIONED_FROM_PX = 70
CAPTION_LINES, CAPTION_LETTERS = 2, 14


def draw_tray(painter: QPainter, screen: Screen, workspace: Workspace) -> None:
    tray, pointer = workspace.tray, workspace.pointer
    if (topic := tray.topic) in (None, Topic.RANKS):
        return
    grid, line = tray.in_view.grid, tray.in_view.line
    if isinstance(pointer.gesture, AdjustPots):
        with suppress(LeafsegError):
            grid = pointer.gesture.moved()
    if grid:
        _draw_grid(painter, screen, grid, _captions(tray, grid) if topic is Topic.SAMPLES else {})
    if grid and pointer.tool == "Pots":
        _draw_handles(painter, screen, grid)
    if line and topic is Topic.SCALE:
        _draw_scale_line(painter, screen, line)


def _captions(tray: Tray, grid: Grid) -> dict[str, list[str]]:
    if (join := tray.overview.join) is None:
        return {}
    rows = {name: join.of(tray.in_view.series, name) for name in grid.names}
    columns = sorted(join.columns, key=lambda x: x not in ("genotype", "treatment"))[:CAPTION_LINES]
    return {
        name: [text[:CAPTION_LETTERS] for x in columns if (text := row[x])] or ["no row"]
        for name, row in rows.items()
    }


def _draw_grid(
    painter: QPainter, screen: Screen, grid: Grid, captions: Mapping[str, Sequence[str]]
) -> None:
    """One that is not confirmed is dotted."""
    cells = screen.to_canvas(grid.cells)
    by_place = cells.reshape(grid.rows, grid.columns, 4, 2)
    across = np.stack([by_place[:, 0, 0], by_place[:, -1, 1]], 1)
    down = np.stack([by_place[0, :, 0], by_place[-1, :, 3]], 1)
    last = screen.to_canvas(np.array(grid.corners[1:]))
    for colour, width in (BLACK, 3), (COLOUR, 1.5):
        painter.setPen(pen(colour, width, dashed=colour is COLOUR and not grid.confirmed))
        for line in *across, *down, last:
            painter.drawPolyline(polygon(line))
    size = np.ptp(cells, axis=1).min()
    for name, cell in zip(grid.names, cells, strict=True):
        if size >= NAMED_FROM_PX or name == "A1":
            draw_badge(painter, cell[cell.sum(1).argmin()] + (15, 11), name, plain=False)
        lines = captions.get(name, ()) if size >= CAPTIONED_FROM_PX else ()
        for above, text in enumerate(reversed(lines)):
            bottom = cell[:, 0].mean(), np.sort(cell[:, 1])[2] - 10 - 15 * above
            draw_badge(painter, bottom, text, plain=False)


def _draw_handles(painter: QPainter, screen: Screen, grid: Grid) -> None:
    draw_dots(painter, screen.to_canvas(np.array(grid.corners)), 6, COLOUR)
    for _, by, place in side_buttons(grid, screen.zoom):
        draw_badge(painter, screen.to_canvas(place), " + " if by > 0 else " − ", plain=False)


def _draw_scale_line(painter: QPainter, screen: Screen, line: Line) -> None:
    ends = screen.to_canvas(line.ends)
    draw_line(painter, ends)
    draw_dots(painter, ends, 3)
    draw_badge(painter, ends.mean(0) - (0, 12), f"{line.mm:g} mm", plain=False)
