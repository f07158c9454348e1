"""The rows of a project's tables, derived from its present leaves and settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.entries import Entry, State
from napari_leafseg.io.project import ImageChanged, Project
from napari_leafseg.io.units import Reading, Unit
from napari_leafseg.leaves import Excluded, Frame, Status
from napari_leafseg.traits.tables import (
    LEAF_COLUMNS,
    PLANT_COLUMNS,
    Row,
    frame_marks,
    leaf_rows,
    plant_rows,
)
from napari_leafseg.traits.temperatures import (
    TEMPERATURE_COLUMNS,
    compare,
    reference_rows,
    temperatures,
)


@dataclass(frozen=True, eq=False)
class FrameRows:
    """One frame's part of `leaves.csv`, `plants.csv` and `references.csv`."""

    entry: Entry
    frame: Frame
    reading: Reading | None
    leaves: list[Row]
    plants: list[Row]
    references: list[Row]
    problem: str = ""
    """Why there is no `reading`."""


class SeriesRows:
    """Measures frames of one series. Make a new one after leaves or settings have changed."""

    def __init__(self, project: Project, series_id: int, *, with_lost: bool = True) -> None:
        self._project = project
        self.series = project.series(series_id)
        self._exclusions = project.exclusions(series_id)
        self._births = project.births(series_id) if with_lost and self.series.is_sequence else {}

    def __iter__(self) -> Iterator[FrameRows]:
        """Yield the frames that have results, in order, reading one image at a time."""
        for entry in self._project.series_entries(self.series.id):
            if entry.state is State.SEGMENTED:
                yield self.of(entry)

    def of(self, entry: Entry, reading: Reading | None = None) -> FrameRows:
        """Measure one frame. Its image is read unless its `reading` is given."""
        frame, problem = self._project.read_frame(entry.id), ""
        try:
            reading = reading or self._project.read(entry, self.series)
        except LeafsegError as error:
            problem = str(error)
            if isinstance(error, ImageChanged):
                frame = replace(frame, image_changed=True)
        excluded = Excluded.at(entry.position, self._exclusions)
        leaves, plants = leaf_rows(frame, excluded), plant_rows(frame, excluded)
        references = []
        if self.series.is_sequence:
            present = {leaf.id for leaf in frame.leaves}
            lost: Row = dict.fromkeys(LEAF_COLUMNS) | {"status": Status.LOST.value}
            leaves += [
                lost
                | {"plant": plant, "leaf": leaf}
                | frame_marks(frame, excluded.leaf(leaf, plant))
                for leaf, (position, plant) in self._births.items()
                if position < entry.position and leaf not in present
            ]
            leaves.sort(key=lambda row: (row["plant"], row["leaf"]))
            if not frame.leaves and (entry.note or entry.transform is None):
                plants = self._unseen_plants(entry, frame, excluded)
        if reading and reading.unit is not Unit.NONE:
            references = self._add_temperatures(leaves, entry, frame, reading)
        start: Row = {
            "image": entry.name,
            "series": entry.series,
            "frame": entry.position,
            "time": entry.time,
        }
        end: Row = {"note": entry.note or None} if self.series.is_sequence else {}
        tables = ([start | row | end for row in rows] for rows in (leaves, plants, references))
        return FrameRows(entry, frame, reading, next(tables), next(tables), next(tables), problem)

    def _unseen_plants(self, entry: Entry, frame: Frame, excluded: Excluded) -> list[Row]:
        """A frame that shows nothing is no empty pot: its plants were not measured."""
        plants = {plant for position, plant in self._births.values() if position < entry.position}
        blank: Row = dict.fromkeys(PLANT_COLUMNS)
        return [
            blank | {"plant": plant} | frame_marks(frame, excluded.plant(plant))
            for plant in sorted(plants)
        ] or [blank | frame_marks(frame, excluded.frame)]

    def _add_temperatures(
        self, leaves: list[Row], entry: Entry, frame: Frame, reading: Reading
    ) -> list[Row]:
        """Fill in the rows of `leaves`, and return those of the reference regions."""
        measuring, celsius = self.series.measuring, reading.image
        references = reference_rows(frame, celsius, entry.matrix, measuring)
        values = measuring.logger.at(entry.time) if measuring.logger else {}
        values |= {
            str(row["reference"]): mean
            for row in references
            if isinstance(mean := row["temp_mean_c"], float)
        }
        measured = {leaf.id: temperatures(leaf.pixels, celsius, measuring) for leaf in frame.leaves}
        lost: Row = dict.fromkeys(TEMPERATURE_COLUMNS)
        for row in leaves:
            row |= lost if row["excluded"] else measured.get(int(row["leaf"] or 0), lost)
            mean = row["temp_mean_c"]
            row |= compare(mean if isinstance(mean, float) else None, values, measuring)
        return references
