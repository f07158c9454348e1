"""A few numbers for every leaf of a project, read without unpacking any."""

from typing import NamedTuple

import numpy as np

from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.project import Project

SUMMARY = np.dtype(
    [
        ("leaf", int),
        ("plant", int),
        ("confidence", float),
        ("manual", bool),
        ("accepted", bool),
        ("area", float),
        ("concavity", float),
    ]
)


class FrameSummary(NamedTuple):
    id: int
    series_id: int
    position: int
    checked: bool
    image_changed: bool
    leaves: np.ndarray
    """Of dtype `SUMMARY`, with NaN for no confidence."""


class Summaries:
    """Reads again only the frames that were written since. Threads may share it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[int, tuple[int, np.ndarray]] = {}

    def frames(self, series_id: int | None = None) -> list[FrameSummary]:
        """Return the frames with results, by series and position."""
        query = (
            "SELECT id, series, position, checked, image_changed, revision FROM frames "
            "WHERE position >= 0 AND (state=? OR image_changed) AND series=coalesce(?, series) "
            "ORDER BY series, position"
        )
        with self._project.transaction() as db:
            rows = db.execute(query, (State.SEGMENTED, series_id)).fetchall()
        return [
            FrameSummary(id_, series, at, bool(checked), bool(changed), self._leaves(id_, revision))
            for id_, series, at, checked, changed, revision in rows
        ]

    def _leaves(self, frame_id: int, revision: int) -> np.ndarray:
        known = self._known.get(frame_id)
        if known is None or known[0] != revision:
            query = (
                "SELECT id, plant, confidence, manual, accepted, area, concavity FROM leaves "
                "INDEXED BY leaf_summaries WHERE frame=? ORDER BY id"
            )
            with self._project.unpacking() as db:  # One frame at a time, so that no edit waits.
                rows = db.execute(query, (frame_id,)).fetchall()
                known = self._known[frame_id] = revision, np.array(rows, SUMMARY)
        return known[1]
