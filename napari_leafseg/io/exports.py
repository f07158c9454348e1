"""Writing a project's label images, tables and overlays into an output folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.imaging.folders import PROJECT_NAME, TABLES
from napari_leafseg.io.imaging.labels import write_labels
from napari_leafseg.io.imaging.units import FLAWS
from napari_leafseg.io.output.frame_exports import (
    FrameJob,
    SeriesJobs,
    export_frame,
    measures_path,
    saved_measures,
)
from napari_leafseg.io.output.measures import Measures, Subjects
from napari_leafseg.io.output.output_folder import (
    MEASURED,
    PROGRAM,
    Outputs,
    earlier_run,
    output_names,
    remove_file,
    remove_pictures,
    write_run,
)
from napari_leafseg.io.output.rows import Experiment, SeriesRows, measured_entries
from napari_leafseg.io.output.stamps import project_stamp
from napari_leafseg.io.output.tables import Table
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.publishing.publisher import Publisher
from napari_leafseg.io.store.database import writer_lock
from napari_leafseg.io.store.entries import Entry, Series, State
from napari_leafseg.io.store.layouts import Layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.settings import pack_measuring, pack_thermal
from napari_leafseg.progress import Progress, silent, stage
from napari_leafseg.traits.columns import FRAME_COLUMNS

Spread = Callable[[Callable[[FrameJob], None], Iterable[FrameJob]], Iterable[None]]

_FRAMES = 0.9  # of the time; the rest is the tables
_BEFORE_PUBLISHING = 0.6


def export_project(
    project: Project,
    out_dir: Path,
    progress: Progress = silent,
    *,
    only_changes: bool = False,
    spread: Spread = map,
    publication: Publication | None = None,
) -> list[str]:
    """Write every segmented frame into `out_dir`, and remove what an earlier export left over.

    With `only_changes`, frames that did not change since the last export are neither read nor
    drawn again. `spread` is a lazy `map`, which may run the frames in other processes. Without a
    `publication`, the files that the folder was given before are brought up to date. Returns a
    message for each image that is stale or can no longer be read, and each file that was not made.
    """
    earlier = earlier_run(out_dir)
    copy = out_dir / PROJECT_NAME
    is_copy = not (copy.exists() and copy.samefile(project.path))
    if is_copy and copy.exists() and file_hash(copy) != earlier.get("project_copy"):
        raise LeafsegError(
            f"{copy} may hold other work, so it was not replaced. Export to another folder."
        )
    with project.transaction():  # An edit that is made from here on leaves the export out of date.
        entries, stamp = measured_entries(project), project_stamp(project)
        stale = dict.fromkeys(x.name for x in project.entries_where("state = ?", State.STALE))
    problems = [f"{name} is left out of the results until it is segmented again." for name in stale]
    names, record = output_names(entries), _record(project, entries)
    listed = {name for pair in names.values() for name in pair}
    owned = listed.union(earlier.get("files", ()))
    publisher = Publisher(out_dir, publication)
    # Files are listed before they exist, so that the next run can tidy up after a killed one.
    write_run(out_dir, earlier | record | {"complete": False, "files": sorted(owned)})
    publisher.withdraw()
    remove_pictures(out_dir, owned - listed)
    wanted = {measures_path(out_dir, outputs).name for outputs in names.values()}
    for path in (out_dir / MEASURED).glob("*.json"):
        if path.name not in wanted:
            remove_file(path)

    end = _BEFORE_PUBLISHING if publisher.has_work else 1
    _write_frames(
        project,
        entries,
        names,
        out_dir.resolve(),
        stage(progress, 0, _FRAMES * end),
        only_changes,
        spread,
    )
    tabling = stage(progress, _FRAMES * end, end)
    told, unread = _write_tables(project, entries, names, out_dir, tabling)
    record |= told
    for entry in entries:
        if entry.id in unread:
            listed.remove(names[entry.id].overlay)
            if entry.note not in FLAWS:  # or else the run has reported it
                problems.append(
                    f"{entry.name} has no overlay, colours or temperatures. {unread[entry.id]}"
                )
    publishing = stage(progress, end, 1)
    problems += publisher.publish(project, entries, names, record, problems, publishing)
    if is_copy:
        with writer_lock(copy):
            project.copy_to(copy)
            record["project_copy"] = file_hash(copy)
    write_run(out_dir, record | {"complete": True, "files": sorted(listed), "stamp": stamp})
    progress(1.0)
    return list(dict.fromkeys(problems))


def _write_frames(
    project: Project,
    entries: Sequence[Entry],
    names: Mapping[int, Outputs],
    out_dir: Path,
    progress: Progress,
    only_changes: bool,
    spread: Spread,
) -> None:
    """Write the labels and overlays, and measure each frame."""
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        progress(done / len(entries))

    def jobs() -> Iterator[FrameJob]:
        for series_id, frames in _by_series(entries):
            series = SeriesJobs(Subjects(project, series_id), out_dir)
            for entry in frames:
                if job := series.job(entry, names[entry.id], only_changes):
                    yield job
                else:
                    advance()

    progress(0.0)
    for _ in spread(export_frame, jobs()):
        advance()
    for series_id, (first, *_) in _by_series(entries):
        if first.page is not None:
            every = project.series_entries(series_id)
            pages = _label_pages(project, every, first.shape)
            write_labels(out_dir / names[first.id].labels, pages, (len(every), *first.shape))


def _write_tables(
    project: Project,
    entries: Sequence[Entry],
    names: Mapping[int, Outputs],
    out_dir: Path,
    progress: Progress,
) -> tuple[dict[str, Any], dict[int, str]]:
    """Return what `run.json` says of the tables, and why images were not read, by frame id."""
    experiment, series, unread, done = Experiment(project), [], {}, 0
    warnings = list(experiment.sheet.problems)
    with ExitStack() as spools:
        tables = [
            Table(spools.enter_context(TemporaryFile("w+", encoding="utf-8", dir=out_dir)), columns)
            for columns in (experiment.leaf_columns, experiment.plant_columns, FRAME_COLUMNS)
        ]
        for series_id, frames in _by_series(entries):
            joiner, sample = SeriesRows(project, series_id, experiment), None
            for entry in frames:
                progress(done / len(entries))
                measures, done = saved_measures(out_dir, names[entry.id]), done + 1
                if measures.problem:
                    unread[entry.id] = measures.problem
                else:
                    sample = sample or measures
                rows = joiner.joined(entry, measures)
                for table, part in zip(
                    tables, (rows.leaves, rows.plants, rows.references), strict=True
                ):
                    table.add(part)
            series.append(_series_record(joiner.series, sample, joiner.subjects.placements.layout))
            warnings += joiner.subjects.placements.doubts()
        for name, table in zip(TABLES, tables, strict=True):
            if name == "references.csv" and table.is_empty:
                remove_file(out_dir / name)
            else:
                table.write(out_dir / name)
    told = {"series": series, "sheet_columns": list(experiment.sheet.columns), "warnings": warnings}
    return told, unread


def _by_series(entries: Sequence[Entry]) -> Iterator[tuple[int, list[Entry]]]:
    return ((key, list(frames)) for key, frames in groupby(entries, lambda entry: entry.series_id))


def _label_pages(
    project: Project, entries: list[Entry], shape: tuple[int, int]
) -> Iterator[np.ndarray]:
    """Yield every frame of a stack, so that labels and images line up. One not tracked is 0."""
    for entry in entries:
        done = entry.state is State.SEGMENTED
        yield project.read_frame(entry.id).labels() if done else np.zeros(shape, np.uint16)


def _series_record(series: Series, sample: Measures | None, layout: Layout) -> dict[str, Any]:
    return {
        "name": series.name,
        "unit": sample and sample.unit,
        "why": sample and sample.why,
        "thermal": pack_thermal(series.thermal),
        "measuring": pack_measuring(series.measuring, with_readings=False),
        "pots": layout.grid and asdict(layout.grid),
        "scale": layout.scale and {"kind": type(layout.scale).__name__} | asdict(layout.scale),
    }


def _record(project: Project, entries: list[Entry]) -> dict[str, Any]:
    models = project.model_names()
    runs: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if run := entry.run:
            made_by = {
                "model": {"name": models[run.model], "sha256": run.model} if run.model else None,
                "settings": run.settings,
            }
            images = runs.setdefault(repr(run), made_by | {"images": []})["images"]
            if entry.name not in images[-1:]:  # a stack is named once
                images.append(entry.name)
    return {"program": PROGRAM, "version": version(PROGRAM), "runs": list(runs.values())}
