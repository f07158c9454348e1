"""Writing a project's label images, tables and overlays into an output folder."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.database import lock_file, writer_lock
from napari_leafseg.io.entries import Entry, Series, State
from napari_leafseg.io.files import file_hash, replacing
from napari_leafseg.io.images import (
    MOVIE_SUFFIXES,
    PICTURE_FOLDERS,
    PROJECT_NAME,
    TABLES,
    ImageFile,
    find_images,
    list_files,
    movie_refusal,
)
from napari_leafseg.io.labels import write_labels
from napari_leafseg.io.matching import stem_of
from napari_leafseg.io.overlays import SIDE_IN_SEQUENCES, SIDE_PER_PLANT, draw_overlay
from napari_leafseg.io.project import Project
from napari_leafseg.io.rows import FrameRows, SeriesRows
from napari_leafseg.io.settings import pack_measuring, pack_thermal
from napari_leafseg.io.stamps import frame_stamps, project_stamp
from napari_leafseg.io.tables import Table
from napari_leafseg.io.units import FLAWS, Reading, Unit
from napari_leafseg.merging import has_corrections
from napari_leafseg.progress import Progress, silent
from napari_leafseg.traits.tables import LEAF_COLUMNS, PLANT_COLUMNS

PROGRAM = "napari-leafseg"
OUTPUTS = (*PICTURE_FOLDERS, *TABLES, "run.json")

_UNSAFE_IN_NAMES = re.compile(r'[<>:"\\|?*\x00-\x1f]|^\.*$')


def export_project(
    project: Project, out_dir: Path, progress: Progress = silent, *, only_changes: bool = False
) -> list[str]:
    """Write every segmented frame into `out_dir`, and remove what an earlier export left over.

    With `only_changes`, the labels and overlays of frames that did not change since the last export
    are left as they are. Returns a message for each image that is stale or can no longer be read.
    """
    earlier = earlier_run(out_dir)
    copy = out_dir / PROJECT_NAME
    is_copy = not (copy.exists() and copy.samefile(project.path))
    if is_copy and copy.exists() and file_hash(copy) != earlier.get("project_copy"):
        raise LeafsegError(
            f"{copy} may hold other work, so it was not replaced. Export to another folder."
        )
    with project.transaction():  # An edit that is made from here on leaves the export out of date.
        everything, stamps, stamp = project.entries(), frame_stamps(project), project_stamp(project)
    entries = _exported(project, everything)
    stale = dict.fromkeys(entry.name for entry in everything if entry.state is State.STALE)
    problems = [f"{name} is left out of the results until it is segmented again." for name in stale]
    names = _output_names(entries)
    listed = {name for pair in names.values() for name in pair}
    owned = listed.union(earlier.get("files", ()))
    record, thermal = _record(project, entries), had_temperatures(earlier)
    drawn = {names[entry.id][1]: stamps[entry.id] for entry in entries}
    same = dict(drawn.items() & earlier.get("stamps", {}).items()) if only_changes else {}
    # Files are listed before they exist, so that the next run can tidy up after a killed one.
    _write_json(
        out_dir, earlier | record | {"complete": False, "files": sorted(owned), "stamps": same}
    )
    _remove(out_dir, owned - listed)

    record["series"], done = [], 0
    known = {series["name"]: series for series in earlier.get("series", ()) if only_changes}
    with ExitStack() as spools:
        tables = [
            Table(spools.enter_context(TemporaryFile("w+", encoding="utf-8", dir=out_dir)), columns)
            for columns in (LEAF_COLUMNS, PLANT_COLUMNS, ())
        ]
        for series_id, group in groupby(entries, lambda entry: entry.series_id):
            measured, frames, sample = SeriesRows(project, series_id), list(group), None
            for entry in frames:
                progress(done / len(entries))
                labels, overlay = names[entry.id]
                is_done = overlay in same and all((out_dir / x).exists() for x in (labels, overlay))
                unread = is_done and entry.series not in thermal  # Areas need no image.
                rows = measured.of(entry, Reading(np.empty(0), Unit.NONE, "") if unread else None)
                for table, part in zip(
                    tables, (rows.leaves, rows.plants, rows.references), strict=True
                ):
                    table.add(part)
                sample, done = sample or (None if unread else rows.reading), done + 1
                if is_done:
                    continue
                if entry.page is None:
                    write_labels(out_dir / labels, [rows.frame.labels()], rows.frame.shape)
                if rows.reading:
                    _write_overlay(out_dir / overlay, rows, rows.reading, measured.series)
                else:
                    _remove(out_dir, {overlay})
                    listed.remove(overlay)
                    if entry.note not in FLAWS:  # or else the run has reported it
                        problems.append(
                            f"{entry.name} has no overlay or temperatures. {rows.problem}"
                        )
            if frames[0].page is not None:
                every, shape = project.series_entries(series_id), frames[0].shape
                pages = _label_pages(project, every, shape)
                write_labels(out_dir / names[frames[0].id][0], pages, (len(every), *shape))
            series = _series_record(measured.series, sample)
            record["series"].append(series if sample else known.get(series["name"], series))
        for name, table in zip(TABLES, tables, strict=True):
            if name == "references.csv" and table.is_empty:
                _unlink(out_dir / name)
            else:
                table.write(out_dir / name)
    if is_copy:
        with writer_lock(copy):
            project.copy_to(copy)
            record["project_copy"] = file_hash(copy)
    record |= {"complete": True, "files": sorted(listed), "stamp": stamp, "stamps": drawn}
    _write_json(out_dir, record)
    progress(1.0)
    return list(dict.fromkeys(problems))


def earlier_run(out_dir: Path) -> dict[str, Any]:
    """Return the folder's `run.json`, or {}. Other people's files in the way are an error."""
    if out_dir.is_file():
        raise LeafsegError(f"{out_dir} is a file. Give a folder for the results.")
    with suppress(OSError, ValueError):
        record = json.loads((out_dir / "run.json").read_bytes())
        if isinstance(record, dict) and record.get("program") == PROGRAM:
            return record
    for path in (out_dir / name for name in OUTPUTS):
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise LeafsegError(
                f"{path} is not a result of LeafSeg, and would be overwritten. "
                "Choose another folder for the results."
            )
    return {}


def had_temperatures(record: dict[str, Any]) -> set[str]:
    """Return the series of a `run.json` that have temperatures, or that could not be read."""
    return {series["name"] for series in record.get("series", ()) if series["unit"] != Unit.NONE}


def find_inputs(paths: list[Path], out_dir: Path, others: list[Path]) -> list[ImageFile]:
    """Return the images at `paths`, without the results in `out_dir` or the `others`."""
    outputs = [(out_dir / name).resolve() for name in (*OUTPUTS, PROJECT_NAME)]
    outputs += [lock_file(outputs[-1]), *(path.resolve() for path in others if path.is_file())]
    images = [
        image
        for image in find_images(paths, exclude=others)
        if not any(image.path.resolve().is_relative_to(output) for output in outputs)
    ]
    if not images:
        for folder in filter(Path.is_dir, paths):
            for movie in list_files(folder, MOVIE_SUFFIXES):
                raise movie_refusal(movie)
        given = ", ".join(map(str, paths))
        raise LeafsegError(
            f"There are no PNG, JPEG, BMP or TIFF images or text matrices in {given}."
        )
    return images


def _exported(project: Project, everything: list[Entry]) -> list[Entry]:
    """Return the segmented frames. An uncorrected still gives way to the same image, tracked."""
    entries = [entry for entry in everything if entry.state is State.SEGMENTED]
    uses = Counter(entry.name for entry in entries if entry.page is None)
    return [
        entry
        for entry in entries
        if uses[entry.name] < 2
        or entry.series != entry.name
        or has_corrections(project.read_frame(entry.id))
    ]


def _output_names(entries: list[Entry]) -> dict[int, tuple[str, str]]:
    """Return, by frame, the paths of its labels and overlay: distinct, and valid everywhere."""
    files = dict.fromkeys((entry.series_id, entry.name) for entry in entries)
    uses = Counter(stem_of(name).casefold() for _, name in files)
    stems, taken = {}, set()
    for series, name in files:
        stem = stem_of(name) if uses[stem_of(name).casefold()] == 1 else name
        stem = "/".join(_UNSAFE_IN_NAMES.sub("_", part) for part in stem.split("/"))
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        stems[series, name] = stem
    return {
        entry.id: (f"labels/{stem}.tif", f"overlays/{stem}{page}.jpg")
        for entry in entries
        for stem in [stems[entry.series_id, entry.name]]
        for page in ["" if entry.page is None else f"/{entry.page:04}"]
    }


def _label_pages(
    project: Project, entries: list[Entry], shape: tuple[int, int]
) -> Iterator[np.ndarray]:
    """Yield every frame of a stack, so that labels and images line up. One not tracked is 0."""
    for entry in entries:
        done = entry.state is State.SEGMENTED
        yield project.read_frame(entry.id).labels() if done else np.zeros(shape, np.uint16)


def _write_overlay(path: Path, rows: FrameRows, reading: Reading, series: Series) -> None:
    transform, drawn = rows.entry.matrix, series.measuring.references
    regions = [] if transform is None else [(r.name, r.carried(transform)) for r in drawn]
    side = SIDE_IN_SEQUENCES if series.is_sequence else SIDE_PER_PLANT
    with replacing(path) as temporary:
        draw_overlay(reading.image, rows.frame, regions, side).save(
            temporary, quality=90, subsampling=0
        )


def _series_record(series: Series, sample: Reading | None) -> dict[str, Any]:
    return {
        "name": series.name,
        "unit": sample and sample.unit,
        "why": sample and sample.why,
        "thermal": pack_thermal(series.thermal),
        "measuring": pack_measuring(series.measuring, with_readings=False),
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


def _write_json(out_dir: Path, record: dict[str, Any]) -> None:
    with replacing(out_dir / "run.json") as path:
        path.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _remove(out_dir: Path, names: set[str]) -> None:
    folders = [(out_dir / folder).resolve() for folder in PICTURE_FOLDERS]
    for path in (out_dir / name for name in names):
        if any(path.resolve().is_relative_to(folder) for folder in folders):
            _unlink(path)


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise LeafsegError(f"Cannot remove the old {path}: {error.strerror}.") from error
