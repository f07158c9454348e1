"""Measuring one frame by itself, which any process can do once it has the frame's `Subject`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Reading, Unit
from napari_leafseg.io.store.entries import Entry, Series
from napari_leafseg.io.store.layouts import Placements
from napari_leafseg.io.store.project import ImageChanged, Project
from napari_leafseg.leaves import Excluded, Frame
from napari_leafseg.traits.colours import leaf_colours, plant_colour
from napari_leafseg.traits.columns import Row, number
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.tables import frame_marks, leaf_rows, plant_rows
from napari_leafseg.traits.temperatures import (
    compare,
    plant_temperature,
    reference_rows,
    temperatures,
)

AS_GIVEN = "measure"
"""The method of a run that took its leaves from label images."""


@dataclass(frozen=True, eq=False)
class Measures:
    """What one frame gives alone. JSON can hold it."""

    leaves: list[Row]
    plants: list[Row]
    marks: Row
    """Those of the whole frame."""
    references: list[Row] = field(default_factory=list)
    unit: str | None = None
    """Of the image's values, or None if it was not read."""
    why: str | None = None
    problem: str = ""
    """Why the image could not be read."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A frame, with all that its measures depend on but its image."""

    entry: Entry
    series: Series
    frame: Frame
    excluded: Excluded
    placement: Placement

    def measure(self, reading: Reading | LeafsegError | None) -> Measures:
        """With no reading, or the error that came in its place, there is no colour or °C."""
        if isinstance(reading, LeafsegError):
            changed = self.frame.image_changed or isinstance(reading, ImageChanged)
            unread = replace(self, frame=replace(self.frame, image_changed=changed))
            return replace(unread.measure(None), problem=str(reading))
        leaves, references = self.leaves(reading)
        plants, own = plant_rows(self.frame, self.excluded, self.placement), by_plant(leaves)
        for plant in plants:
            rows = own.get(plant.get("plant"), [])
            plant |= plant_colour(rows)
            if reading and reading.unit is not Unit.NONE:
                plant |= plant_temperature(rows)
                plant |= compared(plant, references, self.entry, self.series)
        unit, why = (reading.unit.value, reading.why) if reading else (None, None)
        marks = frame_marks(self.frame, self.excluded.frame)
        return Measures(leaves, plants, marks, references, unit, why)

    def leaves(self, reading: Reading | None) -> tuple[list[Row], list[Row]]:
        """Return the rows of the leaves, and those of the reference regions."""
        rows, references = leaf_rows(self.frame, self.excluded, self.placement), []
        if self.entry.run and self.entry.run.settings.get("method") == AS_GIVEN:
            for row in rows:
                if not row["corrected"]:  # A label image does not say what is hidden.
                    row.pop("hidden_fraction", None)
        if reading is None:
            return rows, []
        image, measuring = reading.image, self.series.measuring
        if reading.unit is Unit.NONE:
            seen = leaf_colours(self.frame.leaves, image)
        else:
            references = reference_rows(self.frame, image, self.entry.matrix, measuring)
            seen = {x.id: temperatures(x.pixels, image, measuring) for x in self.frame.leaves}
        for row in rows:
            if not row["excluded"]:
                row |= seen.get(int(row["leaf"] or 0), {})
            if reading.unit is not Unit.NONE:
                row |= compared(row, references, self.entry, self.series)
        return rows, references


def compared(row: Row, references: list[Row], entry: Entry, series: Series) -> Row:
    """Return the columns that set a row's temperature against the regions and the logger."""
    measuring = series.measuring
    values = measuring.logger.at(entry.time) if measuring.logger else {}
    values |= {
        str(region["reference"]): mean
        for region in references
        if (mean := number(region, "temp_mean_c")) is not None
    }
    return compare(number(row, "temp_mean_c"), values, measuring)


def by_plant(leaves: Iterable[Row]) -> dict[object, list[Row]]:
    plants: dict[object, list[Row]] = defaultdict(list)
    for row in leaves:
        plants[row["plant"]].append(row)
    return dict(plants)


class Subjects:
    """The frames of one series. Make a new one after leaves or settings have changed."""

    def __init__(self, project: Project, series_id: int) -> None:
        self.project, self.series = project, project.series(series_id)
        self.placements = Placements(project, series_id)
        self._exclusions = project.exclusions(series_id)

    def excluded(self, entry: Entry) -> Excluded:
        return Excluded.at(entry.position, self._exclusions)

    def of(self, entry: Entry) -> Subject:
        frame = self.project.read_frame(entry.id)
        return Subject(entry, self.series, frame, self.excluded(entry), self.placements.of(entry))

    def read(self, entry: Entry) -> Reading | LeafsegError:
        try:
            return self.project.read(entry, self.series)
        except LeafsegError as error:
            return error
