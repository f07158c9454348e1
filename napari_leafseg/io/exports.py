"""Writing a project's label images, tables and overlays into an output folder."""

import csv
import json
import re
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.database import writer_lock
from napari_leafseg.io.files import file_hash, replacing
from napari_leafseg.io.images import PICTURE_FOLDERS, PROJECT_NAME
from napari_leafseg.io.matching import stem_of
from napari_leafseg.io.overlays import draw_overlay
from napari_leafseg.io.project import Entry, Project, State
from napari_leafseg.progress import Progress, silent
from napari_leafseg.traits.tables import LEAF_COLUMNS, PLANT_COLUMNS, Row, leaf_rows, plant_rows

PROGRAM = "napari-leafseg"
OUTPUTS = (*PICTURE_FOLDERS, "leaves.csv", "plants.csv", "run.json")
FRAME_COLUMNS = ("image", "series", "frame", "time")

_FORMULA = re.compile(r"[=+\-@\s]")
_UNSAFE_IN_NAMES = re.compile(r'[<>:"\\|?*\x00-\x1f]|^\.*$')


def export_project(project: Project, out_dir: Path, progress: Progress = silent) -> list[str]:
    """Write every segmented frame into `out_dir`, and remove what an earlier export left over.

    Returns a message for each frame that is stale or whose overlay could not be drawn.
    """
    earlier = earlier_run(out_dir)
    copy = out_dir / PROJECT_NAME
    is_copy = not (copy.exists() and copy.samefile(project.path))
    if is_copy and copy.exists() and file_hash(copy) != earlier.get("project_copy"):
        raise LeafsegError(
            f"{copy} may hold other work, so it was not replaced. Export to another folder."
        )
    everything = project.entries()
    entries = [entry for entry in everything if entry.state is State.SEGMENTED]
    problems = [
        f"{entry.name} is left out of the results until it is segmented again."
        for entry in everything
        if entry.state is State.STALE
    ]
    names = [(f"labels/{stem}.tif", f"overlays/{stem}.jpg") for stem in _output_stems(entries)]
    owned = {*earlier.get("files", ()), *(name for pair in names for name in pair)}
    record = _record(project, entries)
    # Files are listed before they exist, so that the next run can tidy up after a killed one.
    _write_json(out_dir, earlier | record | {"complete": False, "files": sorted(owned)})
    _remove(out_dir, owned.difference(*names))

    leaves: list[Row] = []
    plants: list[Row] = []
    written = []
    for index, (entry, (labels, overlay)) in enumerate(zip(entries, names, strict=True)):
        progress(index / len(entries))
        frame = project.read_frame(entry.id)
        leaves += [_frame_row(entry) | row for row in leaf_rows(frame)]
        plants += [_frame_row(entry) | row for row in plant_rows(frame)]
        with replacing(out_dir / labels) as path:
            tifffile.imwrite(path, frame.labels(), compression="zlib")
        written.append(labels)
        try:
            image = project.read_image(entry.id)
        except LeafsegError as error:
            problems.append(f"{entry.name} has no overlay. {error}")
            _remove(out_dir, {overlay})
            continue
        with replacing(out_dir / overlay) as path:
            draw_overlay(image, frame).save(path, quality=90, subsampling=0)
        written.append(overlay)
    _write_csv(out_dir / "leaves.csv", FRAME_COLUMNS + LEAF_COLUMNS, leaves)
    _write_csv(out_dir / "plants.csv", FRAME_COLUMNS + PLANT_COLUMNS, plants)
    if is_copy:
        with writer_lock(copy):
            project.copy_to(copy)
            record["project_copy"] = file_hash(copy)
    _write_json(out_dir, record | {"complete": True, "files": written})
    progress(1.0)
    return problems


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


def _output_stems(entries: list[Entry]) -> list[str]:
    """Return a relative path for each entry that is distinct and valid on every system."""
    uses = Counter(stem_of(entry.name).casefold() for entry in entries)
    stems: dict[str, str] = {}
    for entry in entries:
        stem = stem_of(entry.name) if uses[stem_of(entry.name).casefold()] == 1 else entry.name
        stem = "/".join(_UNSAFE_IN_NAMES.sub("_", part) for part in stem.split("/"))
        while stem.casefold() in stems:
            stem += "_"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _record(project: Project, entries: list[Entry]) -> dict[str, Any]:
    models = project.model_names()
    runs: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if run := entry.run:
            made_by = {
                "model": {"name": models[run.model], "sha256": run.model},
                "settings": run.settings,
            }
            runs.setdefault(repr(run), made_by | {"images": []})["images"].append(entry.name)
    return {"program": PROGRAM, "version": version(PROGRAM), "runs": list(runs.values())}


def _frame_row(entry: Entry) -> Row:
    # A spreadsheet would run text that starts like a formula. With ./ a path is still that path.
    return {
        "image": f"./{entry.name}" if _FORMULA.match(entry.name) else entry.name,
        "series": f"'{entry.series}" if _FORMULA.match(entry.series) else entry.series,
        "frame": entry.position,
        "time": entry.time,
    }


def _write_csv(path: Path, columns: tuple[str, ...], rows: list[Row]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(
            {key: f"{cell:.4f}" if isinstance(cell, float) else cell for key, cell in row.items()}
            for row in rows
        )


def _write_json(out_dir: Path, record: dict[str, Any]) -> None:
    with replacing(out_dir / "run.json") as path:
        path.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _remove(out_dir: Path, names: set[str]) -> None:
    folders = [(out_dir / folder).resolve() for folder in PICTURE_FOLDERS]
    for path in (out_dir / name for name in names):
        if any(path.resolve().is_relative_to(folder) for folder in folders):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise LeafsegError(f"Cannot remove the old {path}: {error.strerror}.") from error
