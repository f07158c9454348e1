"""A series' pot grid and scale: how they are stored, and where they lie in each of its frames.

Each is kept in the pixels of the image that it was set on, and is carried from there by the
frames' registration. So it stays true when earlier days are added, or the series is tracked again.
"""

import json
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project as carry
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.project import Project
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import (
    Line,
    Pitch,
    PixelSize,
    Scale,
    millimetre_map,
    pot_proportion,
)
from napari_leafseg.words import some_of

NOT_REGISTERED = "The frame is not registered, so it has no pot names and no millimetres."

_ROUGH = (
    "The pots' rims were not found, so the pitch gives no millimetres. Confirm the grid in the "
    "Measure widget, or give a scale line or a pixel's size."
)
_SCALES = {"line": Line, "pitch": Pitch, "pixel": PixelSize}
_SAME_PROPORTION = 0.08


@dataclass(frozen=True)
class Layout:
    grid: Grid | None = None
    scale: Scale | None = None
    grid_image: str = ""
    """The image that the grid is in. With no grid, it says that the series has none."""
    scale_image: str = ""
    draft: Grid | None = None
    """In place of `grid`, one that she is still placing. It gives no names and no millimetres."""

    def with_grid(self, grid: Grid | None, entry: Entry) -> Layout:
        """Return the layout with a grid that is given in the pixels of `entry`."""
        return replace(self, grid=grid, draft=None, grid_image=_anchor(entry, grid))

    def with_scale(self, scale: Scale | None, entry: Entry) -> Layout:
        """Return the layout with a scale that is given in the pixels of `entry`."""
        in_pixels = isinstance(scale, Line | PixelSize)
        return replace(self, scale=scale, scale_image=_anchor(entry, scale) if in_pixels else "")


def read_layout(project: Project, series_id: int) -> Layout:
    with project.transaction() as db:
        (text,) = db.execute("SELECT layout FROM series WHERE id=?", (series_id,)).fetchone()
    data = json.loads(text)
    grid, scale = data.pop("grid", None), data.pop("scale", None)
    data["draft"] = Grid(**data["draft"]) if "draft" in data else None
    return Layout(grid and Grid(**grid), scale and _SCALES[scale.pop("kind")](**scale), **data)


def write_layout(project: Project, series_id: int, layout: Layout) -> None:
    data = asdict(layout)
    for kind, form in _SCALES.items():
        if isinstance(layout.scale, form):
            data["scale"]["kind"] = kind
    text = json.dumps({key: value for key, value in data.items() if value})
    with project.transaction() as db:
        db.execute("UPDATE series SET layout=? WHERE id=?", (text, series_id))


def is_registered(entry: Entry) -> bool:
    """A frame that was never tracked has the identity, which says nothing."""
    return entry.state is State.SEGMENTED and entry.transform is not None


def plant_centres(project: Project, series_id: int) -> dict[int, np.ndarray]:
    """Return where each plant of a series stands, in the pixels of its first frame."""
    with project.transaction() as db:
        entries = {e.id: e for e in project.series_entries(series_id) if is_registered(e)}
        rows = db.execute(
            "SELECT frame, plants.id, centre_row, centre_column FROM frames "
            "JOIN plants ON frame=frames.id WHERE series=?",
            (series_id,),
        ).fetchall()
    backward = {key: np.linalg.inv(e.matrix) for key, e in entries.items() if e.matrix is not None}
    seen = defaultdict(list)
    for frame, plant, *centre in rows:
        if frame in backward:
            seen[plant].append(carry(backward[frame], np.array([centre]))[0])
    return {plant: np.median(centres, 0) for plant, centres in sorted(seen.items())}


class Placements:
    """The pots and millimetres of a series' frames. Make a new one after any change."""

    def __init__(self, project: Project, series_id: int) -> None:
        self.layout = layout = read_layout(project, series_id)
        is_set = layout.grid or layout.scale or layout.draft
        self._entries = project.series_entries(series_id) if is_set else []
        # What follows is in the pixels of the series' first frame.
        self._grid: Grid | None = None
        self._to_mm: np.ndarray | None = None
        self._pots: dict[int, str | None] = {}
        if layout.grid and (to_grid := self._matrix_of(layout.grid_image)) is not None:
            self._grid = _carried(layout.grid, np.linalg.inv(to_grid))
        if self._grid:
            centres = plant_centres(project, series_id)
            names = self._grid.names_at(np.array(list(centres.values())))
            self._pots = dict(zip(centres, names, strict=True))
        self._to_scale = self._matrix_of(layout.scale_image or layout.grid_image)
        if layout.scale and self._to_scale is not None:
            to_mm = millimetre_map(layout.scale, _carried(self._grid, self._to_scale))
            self._to_mm = None if to_mm is None else to_mm @ self._to_scale

    @property
    def pot_names(self) -> list[str]:
        return self._grid.names if self._grid else []

    def of(self, entry: Entry) -> Placement:
        matrix = entry.matrix
        if matrix is None or not is_registered(entry):
            return Placement(note=NOT_REGISTERED if self._entries else "")
        backward = np.linalg.inv(matrix)
        return Placement(
            backward,
            None if self._to_mm is None else self._to_mm @ backward,
            _carried(self._grid, matrix),
            {plant: pot for plant, pot in self._pots.items() if pot},
            " ".join(self._losses()),
        )

    def draft_in(self, entry: Entry) -> Grid | None:
        """Return the draft of a grid, if there is one, in the pixels of `entry`."""
        to_draft, matrix = self._matrix_of(self.layout.grid_image), entry.matrix
        if to_draft is None or matrix is None or not is_registered(entry):
            return None
        return _carried(self.layout.draft, matrix @ np.linalg.inv(to_draft))

    def line_in(self, entry: Entry) -> Line | None:
        """Return the scale line, if there is one, in the pixels of `entry`."""
        line, matrix = self.layout.scale, entry.matrix
        if not isinstance(line, Line) or self._to_scale is None or matrix is None:
            return None
        start, end = carry(matrix @ np.linalg.inv(self._to_scale), line.ends).tolist()
        return Line(start, end, line.mm)

    def doubts(self) -> list[str]:
        """Return a sentence for each thing about the pots and the scale that she should know."""
        doubts, grid, scale = self._losses(), self._grid, self.layout.scale
        if self.layout.draft:
            doubts.append("Its pot grid gives no names until it is confirmed in the window.")
        if grid and not grid.confirmed:
            doubts.append(
                f"The grid of {grid.rows} x {grid.columns} pots was found automatically, with A1 "
                "at the top left, and has not been confirmed."
            )
        if outside := [str(plant) for plant, pot in self._pots.items() if not pot]:
            doubts.append(f"Plants outside the grid have no pot name: {', '.join(outside)}.")
        if shared := [pot for pot, n in Counter(self._pots.values()).items() if pot and n > 1]:
            doubts.append(f"More than one plant was found in: {', '.join(shared)}.")
        if grid and grid.is_exact and isinstance(scale, Pitch):
            seen, given = scale.mm * pot_proportion(grid), scale.down_mm or scale.mm
            if abs(np.log(seen / given)) > _SAME_PROPORTION:
                doubts.append(
                    f"At {scale.mm:g} mm from A1 to A2, it looks {seen:.3g} mm from A1 to B1. "
                    "Check the pitch and the grid."
                )
        tracked = [entry for entry in self._entries if entry.state is State.SEGMENTED]
        if lost := [entry.position for entry in tracked if not is_registered(entry)]:
            doubts.append(
                "Frames that are not registered have no pot names and no millimetres: "
                f"{some_of(lost, 10)}."
            )
        return [f"{self._entries[0].series}: {doubt}" for doubt in doubts]

    def _losses(self) -> list[str]:
        """Say why a grid or a scale that was set cannot be used in any frame."""
        if not self._entries:
            return []
        gone = "was set on an image that has changed or is no longer registered. Set it again."
        losses = [f"The pot grid {gone}"] if self.layout.grid and not self._grid else []
        if self.layout.scale and self._to_mm is None:
            no_grid = (
                _ROUGH if self._grid else "A pot pitch gives no millimetres without a pot grid."
            )
            losses.append(no_grid if isinstance(self.layout.scale, Pitch) else f"The scale {gone}")
        return losses

    def _matrix_of(self, image: str) -> np.ndarray | None:
        anchors = (e for e in self._entries if is_registered(e) and _image_key(e) == image)
        return next((entry.matrix for entry in anchors), None)


def _carried(grid: Grid | None, matrix: np.ndarray) -> Grid | None:
    try:
        return grid and grid.carried(matrix)
    except LeafsegError:  # part of it would lie beyond the horizon
        return None


def _image_key(entry: Entry) -> str:
    return f"{entry.hash}:{entry.page or 0}"


def _anchor(entry: Entry, value: object) -> str:
    if value is not None and entry.transform is None:
        raise LeafsegError(
            f"{entry.name} is not registered to its series. Set pots and scale on another frame."
        )
    return _image_key(entry)
