"""A figure of a project as it is now, drawn as an export would draw it. Nothing is written."""

from dataclasses import dataclass
from pathlib import Path

from napari_leafseg.io.output.rows import project_rows
from napari_leafseg.io.output.stamps import project_stamp
from napari_leafseg.io.publishing.choices import Chart
from napari_leafseg.io.publishing.figures import figure_bytes
from napari_leafseg.io.publishing.results import Results
from napari_leafseg.io.publishing.summary import summarise
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.upkeep import tables_are_current
from napari_leafseg.progress import Progress, silent
from napari_leafseg.traits.colours import CHANNELS


@dataclass(frozen=True, eq=False)
class Measured:
    results: Results
    stamp: str
    has_colours: bool
    """Reading every photo is slow, so without this only the first of each series has them."""

    def serves(self, chart: Chart | None) -> bool:
        return self.has_colours or not _needs_colours(chart)

    def draw(self, chart: Chart) -> tuple[bytes, str]:
        """Return a PNG file and its caption."""
        summary = summarise(self.results, chart)
        return figure_bytes(summary, "png"), summary.caption


def measure(
    path: Path, chart: Chart | None, known: Measured | None, progress: Progress = silent
) -> Measured:
    """Return the tables of the project at `path`: those that are `known`, if they still hold."""
    with Project(path, read_only=True) as store:
        stamp, colours = project_stamp(store), _needs_colours(chart)
        if known and known.stamp == stamp and known.serves(chart):
            return known
        if tables_are_current(store):
            return Measured(Results.read(path.parent), stamp, True)
        frames = list(project_rows(store, progress, with_images=colours))
    leaves = (row for frame in frames for row in frame.leaves)
    plants = (row for frame in frames for row in frame.plants)
    return Measured(Results.of_rows(leaves, plants), stamp, colours)


def _needs_colours(chart: Chart | None) -> bool:
    return chart is not None and chart.trait in (*CHANNELS, "greenness")
