"""One frame's share of an export: its labels, its overlay and its measures. Workers do these.

The measures are kept in the output folder with a key of all that they depend on, and written
last. So they show that the frame's pictures are whole, and an unchanged frame is not done again.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import replacing
from napari_leafseg.io.imaging.labels import write_labels
from napari_leafseg.io.imaging.units import Reading
from napari_leafseg.io.output.measures import Measures, Subject, Subjects
from napari_leafseg.io.output.output_folder import MEASURED, PROGRAM, Outputs, remove_file
from napari_leafseg.io.output.overlays import SIDE_IN_SEQUENCES, SIDE_PER_PLANT, draw_overlay
from napari_leafseg.io.output.stamps import digest
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import read_file
from napari_leafseg.io.store.settings import pack_measuring, pack_thermal
from napari_leafseg.io.timelapse.readings import Reader
from napari_leafseg.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS


@dataclass(frozen=True, eq=False)
class FrameJob:
    subject: Subject
    out_dir: Path
    outputs: Outputs
    key: str
    reading: Reading | LeafsegError | None
    """Given for a stack's frame and for an image with no file, which only the project can read."""


class SeriesJobs:
    """Makes the jobs of one series."""

    def __init__(self, subjects: Subjects, out_dir: Path) -> None:
        self._subjects, self._out_dir, series = subjects, out_dir, subjects.series
        settings = (
            series.is_sequence,
            pack_thermal(series.thermal),
            pack_measuring(series.measuring),
        )
        self._key = digest((_release(), settings))

    def job(self, entry: Entry, outputs: Outputs, only_changes: bool) -> FrameJob | None:
        """Return what is to be done for a frame, or None if the folder has it as it is now."""
        subjects = self._subjects
        with subjects.project.transaction():
            key = self._key_of(entry, outputs)
            if only_changes and self._is_done(entry, outputs, key):
                return None
            subject = subjects.of(entry)
        is_file = entry.path is not None and entry.page is None
        return FrameJob(
            subject, self._out_dir, outputs, key, None if is_file else subjects.read(entry)
        )

    def _key_of(self, entry: Entry, outputs: Outputs) -> str:
        subjects = self._subjects
        placement = subjects.placements.of(entry)
        to_mm, grid = placement.to_mm, placement.grid
        tray = (
            None if to_mm is None else to_mm.tolist(),
            grid and grid.cells.tobytes(),
            placement.pots,
        )
        image = entry.hash, entry.page, entry.time, entry.transform
        results = subjects.project.record(entry.id), subjects.excluded(entry)
        return digest((self._key, outputs, image, results, tray))

    def _is_done(self, entry: Entry, outputs: Outputs, key: str) -> bool:
        kept, state = _load(self._out_dir, outputs), _file_state(entry)
        return (
            kept.get("key") == key
            and not kept["measures"]["problem"]
            and state in (None, kept["file"])  # What a missing image once showed still holds.
            and all((self._out_dir / name).exists() for name in outputs)
        )


def export_frame(job: FrameJob) -> None:
    subject, out_dir, outputs, reading = job.subject, job.out_dir, job.outputs, job.reading
    entry, frame, path = subject.entry, subject.frame, measures_path(out_dir, outputs)
    remove_file(path)
    state = _file_state(entry)
    try:
        reading = reading or read_file(entry, subject.series, Reader())
    except LeafsegError as error:
        reading = error
    if entry.page is None:
        write_labels(out_dir / outputs.labels, [frame.labels()], frame.shape)
    if isinstance(reading, Reading):
        _write_overlay(out_dir / outputs.overlay, subject, reading)
    else:
        remove_file(out_dir / outputs.overlay)
    kept = {"key": job.key, "file": state, "measures": vars(subject.measure(reading))}
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(kept), encoding="utf-8")


def saved_measures(out_dir: Path, outputs: Outputs) -> Measures:
    """Return what `export_frame` measured."""
    if not (kept := _load(out_dir, outputs)):
        raise LeafsegError(f"{measures_path(out_dir, outputs)} went missing. Export again.")
    return Measures(**kept["measures"])


def measures_path(out_dir: Path, outputs: Outputs) -> Path:
    return out_dir / MEASURED / f"{digest(outputs.overlay)}.json"


def _load(out_dir: Path, outputs: Outputs) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(kept := json.loads(measures_path(out_dir, outputs).read_bytes()), dict):
            return kept
    return {}


def _file_state(entry: Entry) -> list[int] | None:
    with suppress(OSError):
        if entry.path:
            status = entry.path.stat()
            return [status.st_size, status.st_mtime_ns]
    return None


@cache
def _release() -> str:
    return digest((version(PROGRAM), LEAF_COLUMNS, PLANT_COLUMNS))


def _write_overlay(path: Path, subject: Subject, reading: Reading) -> None:
    transform, series = subject.entry.matrix, subject.series
    drawn = series.measuring.references
    regions = [] if transform is None else [(r.name, r.carried(transform)) for r in drawn]
    side = SIDE_IN_SEQUENCES if series.is_sequence else SIDE_PER_PLANT
    picture = draw_overlay(reading.image, subject.frame, regions, side, subject.placement.pots)
    with replacing(path) as temporary:
        picture.save(temporary, quality=90, subsampling=0)
