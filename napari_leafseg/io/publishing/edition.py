"""Writing all the files of a publication. One that cannot be made does not stop the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.imaging.folders import TABLES
from napari_leafseg.io.output.stamps import digest
from napari_leafseg.io.publishing.charts import chart_files, name_of, usual_charts
from napari_leafseg.io.publishing.choices import FIGURES, MOVIES, REPORT, WORKBOOK, Chart
from napari_leafseg.io.publishing.figures import figure_files
from napari_leafseg.io.publishing.ledger import Ledger
from napari_leafseg.io.publishing.movies import movie_digest, write_movie
from napari_leafseg.io.publishing.pictures import Picture, time_lapses
from napari_leafseg.io.publishing.report import report_page
from napari_leafseg.io.publishing.results import Results
from napari_leafseg.io.publishing.summary import Summary, grouping, summarise
from napari_leafseg.io.publishing.words import FileNames
from napari_leafseg.io.publishing.workbook import write_workbook
from napari_leafseg.io.store.project import Project
from napari_leafseg.progress import Progress, stage


def write_edition(
    ledger: Ledger,
    project: Project,
    pictures: Sequence[Picture],
    record: Mapping[str, Any],
    problems: Sequence[str],
    progress: Progress,
) -> list[str]:
    """Write `ledger.publication`, the quickest files first, and return what failed."""
    edition, wanted = _Edition(ledger), ledger.publication
    if wanted.formats or wanted.report:
        results = Results.read(ledger.folder)
        figures = edition.draw(results, stage(progress, 0, 0.1))
    if wanted.report:
        warnings = [*problems, *edition.failures, *record["warnings"]]
        paging = stage(progress, 0.1, 0.25)
        page = report_page(project, results, figures, pictures, record, warnings, paging)
        with edition.trying():
            ledger.write(REPORT, page.encode())
    if wanted.excel:
        tables = [path for name in TABLES if (path := ledger.folder / name).is_file()]
        write = partial(write_workbook, tables=tables, progress=stage(progress, 0.25, 0.7))
        edition.renew(WORKBOOK, digest([file_hash(table) for table in tables]), write)
    if wanted.movies:
        edition.film(pictures, stage(progress, 0.7, 1))
    return edition.failures


class _Edition:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.failures: list[str] = []

    @contextmanager
    def trying(self) -> Iterator[None]:
        try:
            yield
        except LeafsegError as error:
            self.failures.append(str(error))

    def renew(self, name: str, source: str, write: Callable[[Path], None]) -> None:
        """Write a file, unless the withdrawn one was made from the same `source`."""
        if not self._ledger.restore(name, source):
            with self.trying(), self._ledger.writing(name, source) as path:
                write(path)

    def draw(self, results: Results, progress: Progress) -> list[tuple[Summary, bytes]]:
        """Write each figure with its numbers, and return it with its SVG."""
        ledger, names, figures = self._ledger, FileNames(), []
        summaries, formats = self._summaries(results), ledger.publication.formats
        for done, (summary, charts) in enumerate(summaries):
            progress(done / len(summaries))
            drawn = figure_files(summary, list(dict.fromkeys(("svg", *formats))))
            figures.append((summary, drawn["svg"]))
            if formats:
                stem = f"{FIGURES}/{names.free(name_of(summary))}"
                files = chart_files(summary) | {f".{kind}": drawn[kind] for kind in formats}
                for ending, content in files.items():
                    with self.trying():
                        ledger.write(stem + ending, content)
                ledger.drawn |= dict.fromkeys(charts, tuple(f"{stem}.{x}" for x in formats))
        return figures

    def _summaries(self, results: Results) -> list[tuple[Summary, list[Chart]]]:
        """Return each figure's numbers, and the requests for it. A wrong request is forgotten."""
        wanted, by = self._ledger.publication, None
        with self.trying():
            by = wanted.by and grouping(results, wanted.by)
        found: dict[Chart, tuple[Summary, list[Chart]]] = {}
        for chart in wanted.charts:
            with self.trying():
                summary = summarise(results, chart)
                found.setdefault(summary.chart, (summary, []))[1].append(chart)
        kept = tuple(chart for _, charts in found.values() for chart in charts)
        self._ledger.publication = replace(wanted, charts=kept, by=by)
        for summary in usual_charts(results, by, wanted.since, self.failures.append):
            found.setdefault(summary.chart, (summary, []))
        self.failures = list(dict.fromkeys(self.failures))
        return list(found.values())

    def film(self, pictures: Sequence[Picture], progress: Progress) -> None:
        names, fps, series = FileNames(), self._ledger.publication.fps, time_lapses(pictures)
        for done, (name, frames) in enumerate(series.items()):
            part = stage(progress, done / len(series), (done + 1) / len(series))
            part(0.0)
            if any(frame.overlay.is_file() for frame in frames):
                write = partial(write_movie, frames=frames, fps=fps, progress=part)
                self.renew(f"{MOVIES}/{names.free(name)}.mp4", movie_digest(frames, fps), write)
