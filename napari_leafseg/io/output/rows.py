"""The rows of a project's tables: each frame's measures, joined to its series and the sheet."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np

from napari_leafseg.geometry import area_gain
from napari_leafseg.io.experiments.sheet_join import join_project
from napari_leafseg.io.imaging.units import Unit
from napari_leafseg.io.output.measures import Measures, Subjects, by_plant, compared
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import series_ranks
from napari_leafseg.leaves import Status
from napari_leafseg.progress import Progress, silent
from napari_leafseg.traits.changes import Changes, add_divergences
from napari_leafseg.traits.columns import (
    FRAME_COLUMNS,
    LEAF_COLUMNS,
    PLACE_COLUMNS,
    PLANT_COLUMNS,
    Row,
    number,
)
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.ranks import COTYLEDON
from napari_leafseg.traits.temperatures import TEMPERATURE_COLUMNS


@dataclass(frozen=True, eq=False)
class FrameRows:
    """One frame's part of `leaves.csv`, `plants.csv` and `references.csv`."""

    entry: Entry
    leaves: list[Row]
    plants: list[Row]
    references: list[Row]


class Experiment:
    """What the rows of all series share: the sample sheet, the columns, and day 0."""

    def __init__(self, project: Project) -> None:
        self.sheet = join_project(project)
        first = (*FRAME_COLUMNS, *PLACE_COLUMNS, *self.sheet.columns)
        self.leaf_columns, self.plant_columns = (
            tuple(dict.fromkeys((*first, *columns))) for columns in (LEAF_COLUMNS, PLANT_COLUMNS)
        )
        with project.transaction() as db:
            (self._start,) = db.execute(
                "SELECT min(time) FROM frames WHERE position >= 0 AND state != 'new'"
            ).fetchone()

    def day_of(self, time: str | None) -> float | None:
        if not (time and self._start):
            return None
        return (datetime.fromisoformat(time) - datetime.fromisoformat(self._start)) / timedelta(1)


class SeriesRows:
    """The rows of one series. Make a new one after leaves or settings have changed."""

    def __init__(
        self, project: Project, series_id: int, experiment: Experiment | None = None
    ) -> None:
        self.subjects = Subjects(project, series_id)
        self.series = self.subjects.series
        self._experiment = experiment or Experiment(project)
        self._entries = project.series_entries(series_id)
        self._births = project.births(series_id) if self.series.is_sequence else {}
        self._ranks = series_ranks(project, series_id)
        self._leaf_changes, self._plant_changes = Changes(), Changes()

    def __iter__(self) -> Iterator[FrameRows]:
        """Yield the frames that have results, in order, reading one image at a time."""
        for entry in self._entries:
            if entry.state is State.SEGMENTED:
                yield self.joined(entry, self.subjects.of(entry).measure(self.subjects.read(entry)))

    def joined(self, entry: Entry, measures: Measures) -> FrameRows:
        """Complete a frame's measures. Give the frames in order, as rates need the one before."""
        experiment, placement = self._experiment, self.subjects.placements.of(entry)
        day = experiment.day_of(entry.time)
        leaves = [*measures.leaves, *self._lost_leaves(entry, measures, placement)]
        leaves.sort(key=lambda row: (row["plant"], row["leaf"]))
        is_blank = not measures.leaves and (entry.note or entry.transform is None)
        plants = self._unseen_plants(entry, measures, placement) if is_blank else measures.plants
        for row in leaves:
            row |= self._rank_and_age(row, day)
        own = by_plant(leaves)
        for row in plants:
            add_divergences(row, own.get(row.get("plant"), []))
            if self.series.is_sequence:
                self._add_changes(row, own.get(row.get("plant"), []), day, placement)

        values = entry.name, entry.series, entry.position, entry.time, day
        start: Row = dict(zip(FRAME_COLUMNS, values, strict=True))
        end: Row = {"note": entry.note or None} if self.series.is_sequence else {}

        def completed(rows: list[Row], columns: tuple[str, ...]) -> list[Row]:
            blank = dict.fromkeys(columns) | start
            return [blank | self._sheet_row(row) | row | end for row in rows]

        thermal = TEMPERATURE_COLUMNS if _is_thermal(measures) else ()
        return FrameRows(
            entry,
            completed(leaves, experiment.leaf_columns + thermal),
            completed(plants, experiment.plant_columns),
            [start | row | end for row in measures.references],
        )

    def _sheet_row(self, row: Row) -> Row:
        pot = row.get("pot")
        return {**self._experiment.sheet.of(self.series.name, None if pot is None else str(pot))}

    def _lost_leaves(self, entry: Entry, measures: Measures, placement: Placement) -> Iterator[Row]:
        present, excluded = {row["leaf"] for row in measures.leaves}, self.subjects.excluded(entry)
        lost: Row = measures.marks | {"status": Status.LOST.value}
        if _is_thermal(measures):
            lost |= compared({}, measures.references, entry, self.series)
        for leaf, plant in self._earlier_leaves(entry).items():
            if leaf not in present:
                reason, pot = excluded.leaf(leaf, plant) or None, placement.pots.get(plant)
                yield lost | {"plant": plant, "pot": pot, "leaf": leaf, "excluded": reason}

    def _unseen_plants(self, entry: Entry, measures: Measures, placement: Placement) -> list[Row]:
        """A frame that shows nothing is no empty pot: its plants were not measured."""
        plants, excluded = {*self._earlier_leaves(entry).values()}, self.subjects.excluded(entry)
        return [
            measures.marks
            | {"plant": x, "pot": placement.pots.get(x), "excluded": excluded.plant(x) or None}
            for x in sorted(plants)
        ] or [dict(measures.marks)]

    def _earlier_leaves(self, entry: Entry) -> dict[int, int]:
        """Return their plants by leaf id. What a stray photo showed is not missed in the others."""
        return {
            leaf: plant
            for leaf, (position, plant) in self._births.items()
            if position < entry.position and self._entries[position].transform is not None
        }

    def _rank_and_age(self, leaf: Row, day: float | None) -> Row:
        rank = self._ranks.get(int(leaf["leaf"] or 0))
        if rank is None:
            return {"leaf_rank": None}
        row: Row = {"leaf_rank": rank.number, "rank_corrected": int(rank.corrected)}
        if rank.number is not None:
            row |= {
                "cotyledon": int(rank.number == COTYLEDON),
                "rank_estimated": int(rank.estimated),
            }
        if rank.emerged is not None and not leaf["excluded"]:
            time = self._entries[rank.emerged].time
            born = self._experiment.day_of(time)
            row |= {"emergence_frame": rank.emerged, "emergence_time": time, "emergence_days": born}
            if (
                day is not None
                and born is not None
                and day >= born
                and leaf["status"] != Status.LOST
            ):
                row["age_days"] = day - born
        return row

    def _add_changes(
        self, plant: Row, leaves: list[Row], day: float | None, placement: Placement
    ) -> None:
        """Areas are compared as in the first frame, so that a nearer camera is no growth."""
        if placement.to_series is None or plant.get("centre_row") is None:
            return
        centre = np.array([plant["centre_row"], plant["centre_column"]], float)
        gain = float(area_gain(placement.to_series, centre))

        def area(row: Row, name: str) -> float | None:
            if row.get("cut_by_edge") or not (pixels := number(row, f"{name}_px")):
                return None
            return gain * pixels if placement.to_mm is None else number(row, f"{name}_mm2")

        # To exclude a leaf is no loss of area, so only totals that lack the same ones are compared.
        total = plant["plant"], *(row["leaf"] for row in leaves if row["excluded"])
        plant |= self._plant_changes.growth(total, day, area(plant, "area"))
        for row in leaves:
            row |= self._leaf_changes.growth(row["leaf"], day, area(row, "whole_area"))
            row |= self._leaf_changes.movement(row["leaf"], day, number(row, "angle_deg"))


def project_rows(
    project: Project, progress: Progress = silent, *, with_images: bool = False
) -> Iterator[FrameRows]:
    """Yield the rows of every frame that has results.

    Unless `with_images`, only the first photo of each series is read, and so has colours.
    Thermal frames are always read.
    """
    experiment, entries, done = Experiment(project), measured_entries(project), 0
    for series_id, frames in groupby(entries, lambda entry: entry.series_id):
        rows, is_read = SeriesRows(project, series_id, experiment), True
        for entry in frames:
            progress(done / len(entries))
            reading = rows.subjects.read(entry) if is_read else None
            measures = rows.subjects.of(entry).measure(reading)
            is_read, done = is_read and (with_images or measures.unit != Unit.NONE), done + 1
            yield rows.joined(entry, measures)


def measured_entries(project: Project) -> list[Entry]:
    """Return the frames that the tables have, by series and then in order."""
    return project.entries_where("state = ?", State.SEGMENTED)


def _is_thermal(measures: Measures) -> bool:
    return measures.unit not in (None, Unit.NONE)
