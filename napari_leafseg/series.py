"""Tracking a time-lapse into a project, and from files to an output folder."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import check_size
from napari_leafseg.io.entries import Entry, Run, State
from napari_leafseg.io.exports import earlier_run, export_project
from napari_leafseg.io.images import PROJECT_NAME, read_labels
from napari_leafseg.io.intake import add_sequence
from napari_leafseg.io.labels import count_frames
from napari_leafseg.io.models import default_model, model_to_bytes
from napari_leafseg.io.project import Project
from napari_leafseg.io.report import Report
from napari_leafseg.io.sequences import FrameSequence
from napari_leafseg.io.units import Unit, flaw_of
from napari_leafseg.leaves import Frame, Tracked, TrackMethod
from napari_leafseg.merging import TrackMerger, has_corrections
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent, stage
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.tracking.starts import frame_from_labels
from napari_leafseg.tracking.track import track
from napari_leafseg.traits.temperatures import Measuring

LOOK_AHEAD = 5
"""A new leaf takes the id of an earlier run's leaf that appears within this many frames."""

_SAME_AREA = 1.1
_TRACKING = 0.8  # of the time; the rest is the export


def track_files(
    sequence: FrameSequence,
    out_dir: Path,
    *,
    model: Model | None = None,
    method: TrackMethod = TrackMethod.FULL,
    init: Path | None = None,
    first: int = 0,
    last: int | None = None,
    measuring: Measuring | None = None,
    progress: Progress = silent,
) -> Report:
    """Track frames `first` to `last` into the project of `out_dir`, and export it there.

    `init` is a label image of frame `first`. The project's corrections are kept, and so are its
    references and its logger unless `measuring` has some.
    """
    earlier_run(out_dir)
    frames = frame_range(len(sequence), first, last)
    model = model or default_model()
    start = _read_start(init, sequence, first, model) if init else None
    report = Report(out_dir / PROJECT_NAME, warnings=list(sequence.warnings), notes=[sequence.why])
    with Project(report.project, create=True) as project:
        given = {key: _options_of(project, key) for key in {e.series_id for e in project.entries()}}
        series = project.series(add_sequence(project, sequence))
        if dropped := given.get(series.id, set()) - _options_of(project, series.id):
            report.warnings.append(
                "The earlier run had settings that this one lacks, so no frame has them now: "
                f"{', '.join(sorted(dropped))}. To keep them, give them again."
            )
        measuring = (measuring or series.measuring).or_comparisons_of(series.measuring)
        project.update_series(series.id, measuring=measuring)
        if sequence.unit is not Unit.NONE:
            times = [sequence.sources[index].time for index in frames]
            report.warnings.extend(measuring.doubts(sequence.shape[:2], times))
        report.failures.extend(
            track_series(
                project,
                series.id,
                sequence,
                model,
                method=method,
                start=start,
                frames=frames,
                settings={"init": init and init.as_posix()},
                progress=stage(progress, 0, _TRACKING),
            )
        )
        report.leaf_counts[series.name] = len(project.births(series.id))
        tracked = project.series_entries(series.id)[frames.start : frames.stop]
        if noted := [entry for entry in tracked if entry.note]:
            report.warnings.append(
                f"{len(noted)} of {len(frames)} frames are in doubt; see the column note. "
                f"The first is frame {noted[0].position}: {noted[0].note}"
            )
        if not report.leaf_counts[series.name]:
            report.warnings.append(
                "No leaves were found. They must be a rosette's, seen from above. Otherwise give "
                "a label image of the first frame to start from, or measure regions that you draw."
            )
        report.warnings.extend(_zooms(tracked)[:1])
        report.warnings.extend(export_project(project, out_dir, stage(progress, _TRACKING, 1)))
    return report


def _options_of(project: Project, series_id: int) -> set[str]:
    """Return the names of a series' settings that each run replaces."""
    thermal = project.series(series_id).thermal
    times = any(entry.time for entry in project.series_entries(series_id)) or None
    values = vars(thermal.conditions) | {"unit": thermal.unit, "scale": thermal.scale}
    return {name for name, value in (values | {"times": times}).items() if value is not None}


def _zooms(entries: list[Entry]) -> list[str]:
    """Return a warning for each frame whose pixels have another size than the first one's."""
    warnings = []
    for entry in entries:
        if (matrix := entry.matrix) is not None:
            depth = (np.linalg.inv(matrix) @ (*np.divide(entry.shape, 2), 1))[2]
            area = abs(np.linalg.det(matrix) * depth**3)  # the map's Jacobian, at the middle
            if abs(np.log(area)) > np.log(_SAME_AREA):
                warnings.append(
                    f"The zoom or distance seems to change: areas in frame {entry.position} look "
                    f"{area:.2f} times as large as in the first. Sizes are not corrected for it."
                )
    return warnings


def frame_range(length: int, first: int = 0, last: int | None = None) -> range:
    """Return frames `first` to `last`, both included, of a sequence of `length`."""
    last = length - 1 if last is None else last
    if not 0 <= first <= last < length:
        raise LeafsegError(
            f"There are no frames {first} to {last}: they run from 0 to {length - 1}."
        )
    return range(first, last + 1)


def track_series(
    project: Project,
    series_id: int,
    sequence: FrameSequence,
    model: Model,
    *,
    method: TrackMethod = TrackMethod.FULL,
    start: Frame | None = None,
    frames: range | None = None,
    settings: dict[str, object] | None = None,
    on_frame: Callable[[Entry, Frame], None] = lambda entry, frame: None,
    saving: Callable[[Entry], AbstractContextManager[object]] = nullcontext,
    stopped: Callable[[], bool] = lambda: False,
    progress: Progress = silent,
) -> list[str]:
    """Track `frames` of a sequence that `add_sequence` entered, saving each as it is done.

    `start` has the leaves of the first of them, whose ids are kept. Without it the run goes on from
    the leaves that the project has there or just before, except from an uncorrected frame 0.
    `frames` may run backwards from a `start`.
    `on_frame` gets each saved frame; it and `progress` may raise `Cancelled`. Each is saved inside
    `saving(entry)`. Once `stopped()`, no more frames are read, and those that were are finished.
    `settings` are only recorded. Returns a sentence for each frame that could not be used.
    """
    entries = project.series_entries(series_id)
    frames = range(len(entries)) if frames is None else frames
    begin = frames.start
    if start is None:
        begin, start = _resume(project, entries, frames.start)
    measuring = project.series(series_id).measuring
    base = entries[begin].matrix if begin else None
    base = np.eye(3) if base is None else base
    key = project.store_model(model_to_bytes(model), model.provenance["name"])
    run = Run(key, {"method": TrackMethod(method).value} | (settings or {}))
    merger = TrackMerger(start, lambda pixels, at: fit_outline(pixels, at, model.prior))
    failures: list[str] = []
    flaws: deque[str] = deque()  # one for each image that the tracker has yet to answer

    def images() -> Iterator[np.ndarray | None]:
        for index in range(begin, frames.stop, frames.step):
            if stopped():
                return
            image = None
            try:
                image = sequence.read(index, measuring.logger).image
                flaws.append("")
            except LeafsegError as error:
                if start and index == begin:
                    raise LeafsegError(f"{error} Start from another frame.") from error
                failures.append(str(error))
                flaws.append(flaw_of(error))
            yield image

    references = [region.carried(base) for region in measuring.references]
    progress(0.0)
    results = track(images(), model, method=method, start=start, references=references)
    for index, result in zip(count(begin, frames.step), results):
        flaw, entry = flaws.popleft(), entries[index]
        if index not in frames:
            continue
        with saving(entry), project.transaction():  # no edit comes between reading and writing
            current = project.read_frame(entry.id)
            found = Frame(current.shape) if flaw else result.frame
            if found.shape != current.shape and has_corrections(current):
                failures.append(f"{entry.name} has another size than when it was corrected.")
                continue
            ahead = entries[index :: frames.step][1 : 1 + LOOK_AHEAD]
            later = (project.read_frame(each.id) for each in ahead)
            frame = merger.merge(current, found, project.next_ids(entry.id), later)
            transform = None if flaw or result.transform is None else result.transform @ base
            if frames.step < 0 and entry.state is State.SEGMENTED:
                transform = entry.matrix  # Or the references would drift off the first frame's.
            project.write_tracked(entry.id, Tracked(frame, transform, flaw or result.note), run)
        on_frame(project.entry(entry.id), frame)
        progress((frames.index(index) + 1) / len(frames))
    return failures


def _resume(project: Project, entries: list[Entry], first: int) -> tuple[int, Frame | None]:
    """Return the frame to begin at, and its leaves, that tie a run to what the project has."""
    for index in range(first, max(first - LOOK_AHEAD, 0) - 1, -1):
        if entries[index].state is State.SEGMENTED:
            frame = project.read_frame(entries[index].id)
            if frame.leaves and (first > 0 or has_corrections(frame)):
                return index, frame
    return first, None


def _read_start(init: Path, sequence: FrameSequence, first: int, model: Model) -> Frame:
    if count_frames(init) > 1:
        raise LeafsegError(f"{init} is a stack. Give the labels of frame {first} alone.")
    labels = read_labels(init)
    source = sequence.sources[first]
    check_size(init, labels, source.path or Path(source.name), sequence.read(first).image)
    if not labels.any():
        raise LeafsegError(f"{init} has no leaves to start from.")
    return frame_from_labels(labels, model)
