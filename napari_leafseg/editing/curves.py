"""Each leaf's measures over time, kept up to date by measuring only the frames that changed."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Unit
from napari_leafseg.io.output.measures import Subjects
from napari_leafseg.io.store.entries import State

PLACE = ("leaf", "frame", "centroid_row", "centroid_column")
SCALED = {"area_mm2": "Area (mm²)", "whole_area_mm2": "Whole area (mm²)"}
"""These have values only once there is a scale."""
BATCH_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Curves:
    """A row for each leaf in each frame that has it, by leaf and then by frame."""

    places: np.ndarray = field(default_factory=lambda: np.empty((0, len(PLACE))))
    """(N, 4), as a Tracks layer takes them."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """(N,) by column of `leaves.csv`, with NaN for what was not measured."""

    @property
    def leaves(self) -> np.ndarray:
        return self.places[:, 0].astype(int)

    @property
    def frames(self) -> np.ndarray:
        return self.places[:, 1].astype(int)

    def lines(self, column: str, x: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return (M, 2) points of the `chosen` rows, with NaN where a leaf ends or is missing.

        `x` has the place of each frame.
        """
        leaves, frames = self.leaves[chosen], self.frames[chosen]
        breaks = np.flatnonzero((np.diff(leaves) != 0) | (np.diff(frames) != 1)) + 1
        points = np.column_stack([x[frames], self.values[column][chosen]])
        return np.insert(points, breaks, np.nan, axis=0)

    def heights_at(self, column: str, x: np.ndarray, at: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the leaves of the frame nearest to `at`, and their lines' values at `at`."""
        leaves, frames, values = self.leaves, self.frames, self.values[column]
        nearest = int(np.abs(x - at).argmin())
        step = 1 if at > x[nearest] else -1
        rows = np.flatnonzero(frames == nearest)
        others = (rows + step).clip(0, len(frames) - 1)
        joined = (leaves[others] == leaves[rows]) & (frames[others] == nearest + step)
        with np.errstate(all="ignore"):
            slopes = (values[others] - values[rows]) / (x[frames[others]] - x[nearest])
        slopes[~(joined & np.isfinite(slopes))] = 0
        return leaves[rows], values[rows] + slopes * (at - x[nearest])


def titles(lapse: TimeLapse) -> dict[str, str]:
    """Return what can be plotted: an axis title for each column."""
    areas = SCALED | {"area_px": "Area (px)", "whole_area_px": "Whole area (px)"}
    if lapse.sequence.unit is Unit.NONE:
        return areas
    measuring = lapse.measuring
    differences = {f"temp_minus_{name}_c": f"Leaf − {name} (K)" for name in measuring.kinds}
    indices = {"cwsi": "CWSI", "ig": "Ig"} if "cwsi" in measuring.columns else {}
    return {"temp_mean_c": "Temperature (°C)"} | differences | indices | areas


def time_axis(lapse: TimeLapse) -> tuple[str, np.ndarray]:
    """Return a title and each frame's place: by time if all have one, and else by number."""
    times = [datetime.fromisoformat(s.time) for s in lapse.sequence.sources if s.time]
    if len(set(times)) < len(lapse):
        return "Frame", np.arange(len(lapse), dtype=float)
    seconds = np.array([(each - times[0]).total_seconds() for each in times])
    units = ("Days", 86400), ("Hours", 3600), ("Minutes", 60)
    unit, length = next((u for u in units if seconds.max() >= 3 * u[1]), ("Seconds", 1))
    return f"{unit} since {times[0]:%Y-%m-%d %H:%M}", seconds / length


class Measurer:
    """Call `measure` off the UI thread, one call at a time, for as long as `has_work`."""

    def __init__(self, lapse: TimeLapse) -> None:
        self._lapse = lapse
        self._due: set[int] = set()
        self._revision = 0
        self._columns: tuple[str, ...] = ()
        self._rows: dict[int, np.ndarray] = {}

    def has_work(self) -> bool:
        changed, self._revision = self._lapse.changed_since(self._revision)
        self._due |= changed
        return bool(self._due)

    def measure(self) -> Curves:
        """Measure some of the frames that changed, and return all that is known."""
        lapse, end = self._lapse, time.monotonic() + BATCH_SECONDS
        due, self._due = sorted(self._due, reverse=True), set()
        if (columns := (*PLACE, *titles(lapse))) != self._columns:
            self._columns, self._rows = columns, {}
        series = Subjects(lapse.attach().store, lapse.series_id)
        while due and time.monotonic() < end and not lapse.closed:
            position = due.pop()
            self._rows[position] = self._rows_of(series, position)
        self._due = set(due)
        table = np.concatenate([np.empty((0, len(columns))), *self._rows.values()])
        table = table[np.lexsort((table[:, 1], table[:, 0]))]
        values = dict(zip(columns[len(PLACE) :], table.T[len(PLACE) :], strict=True))
        return Curves(table[:, : len(PLACE)], values)

    def _rows_of(self, series: Subjects, position: int) -> np.ndarray:
        entry, sequence, rows = self._lapse.entries[position], self._lapse.sequence, []
        if entry.state is State.SEGMENTED:
            reading = None  # Areas need no image.
            if sequence.unit is not Unit.NONE:
                with suppress(LeafsegError):
                    reading = sequence.read(position, series.series.measuring.logger)
            rows = [
                [position if column == "frame" else row.get(column) for column in self._columns]
                for row in series.of(entry).leaves(reading)[0]
                if row.get("area_px")
            ]
        return np.array(rows, float).reshape(-1, len(self._columns))
