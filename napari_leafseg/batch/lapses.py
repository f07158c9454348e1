"""A batch of time-lapses, each of which is tracked by itself."""

from collections.abc import Iterator
from contextlib import closing
from math import prod
from pathlib import Path

from napari_leafseg.batch.jobs import (
    BYTES_FOR_A_PIXEL,
    Batch,
    Job,
    Piece,
    dropped_settings,
    given_settings,
    on_failure,
)
from napari_leafseg.batch.resuming import rest_of
from napari_leafseg.batch.work import TimeLapses
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import check_size
from napari_leafseg.io.experiments.grouping import save_plan
from napari_leafseg.io.experiments.plans import Plan, PlannedSeries
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.imaging.images import read_labels
from napari_leafseg.io.imaging.labels import count_frames
from napari_leafseg.io.imaging.units import Thermal, Unit
from napari_leafseg.io.store.entries import Entry, Run
from napari_leafseg.io.store.inputs import tracked_inputs
from napari_leafseg.io.store.intake import add_sequences
from napari_leafseg.io.store.project import Project, stored_path
from napari_leafseg.io.store.zooms import zoom_warnings
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress
from napari_leafseg.series import Beginning, Followed, SeriesRun, frame_range, saved_beginning
from napari_leafseg.tracking.starts import frame_from_labels

_LEAST_BYTES = 1_000_000_000  # The tracker keeps a close view of every plant for a dozen frames.


class LapsesJob(Job):
    def __init__(
        self, work: TimeLapses, thermal: Thermal | None, model: Model, project: Project | None
    ) -> None:
        super().__init__()
        self._work, self._method = work, TrackMethod(work.method)
        self._plan = work.frames if isinstance(work.frames, Plan) else None
        self._unopened: list[LeafsegError] = []
        if isinstance(work.frames, Plan):
            work.frames.require_answers()
            self.root = work.frames.root
            self._sequences = list(self._opened(work.frames, thermal, project))
            if not self._sequences:
                raise self._unopened[0]
        else:
            self._sequences = [work.frames]
        self._ranges = [self._range_of(sequence) for sequence in self._sequences]
        self._start = self._read_start(work.init, model) if work.init else None
        self._runs: list[SeriesRun] = []
        self._broken: dict[int, Exception] = {}

    def memory(self) -> int:
        return _LEAST_BYTES + BYTES_FOR_A_PIXEL * max(prod(x.shape[:2]) for x in self._sequences)

    def enter(self, batch: Batch, progress: Progress) -> list[Piece]:
        self._batch, project, report, plan = batch, batch.project, batch.report, self._plan
        given = {key: _options_of(project, key) for key in project.sequence_ids()}
        left_out = [each.shot.path for each in plan.left_out] if plan else []
        self.series_ids = add_sequences(
            project, self._sequences, left_out, rename=bool(plan), progress=progress
        )
        if plan:
            save_plan(project, plan)
            report.warn(plan.warnings)
        report.failures += map(str, self._unopened)
        for key, sequence, frames in self._each():
            progress(1.0)
            batch.settle_measuring(key)
            self._warn(
                sequence, *dropped_settings(given.get(key, set()), _options_of(project, key))
            )
            with closing(sequence):
                self._enter(key, sequence, frames)
        self._runs.sort(key=lambda run: -len(run.task.frames))  # so that all end together
        return [Piece(run.task, len(run.task.frames)) for run in self._runs]

    def take(self, index: int, result: Followed) -> None:
        if index not in self._broken:
            with on_failure(lambda error: self._broken.update({index: error})):
                self._runs[index].save(result)

    def end(self, index: int, error: LeafsegError | None) -> None:
        run, report = self._runs[index], self._batch.report
        run.task.sequence.close()
        report.failures += run.failures
        if cause := self._broken.get(index, error):
            report.fail(run.task.sequence.name, cause)
            run.retire_unsaved()

    def conclude(self) -> None:
        project, report = self._batch.project, self._batch.report
        for key, sequence, frames in self._each():
            series = project.series(key)
            tracked = project.series_entries(key)[frames.start : frames.stop]
            report.note(sequence.why)
            report.frames += len(frames)
            report.leaf_counts[series.name] = leaves = len(project.births(key))
            doubts = list(sequence.warnings)
            if sequence.unit is not Unit.NONE:
                times = [entry.time for entry in tracked]
                doubts += series.measuring.doubts(sequence.shape[:2], times)
            if noted := [entry for entry in tracked if entry.note]:
                doubts.append(
                    f"{len(noted)} of {len(frames)} frames are in doubt; see the column note. "
                    f"The first is frame {noted[0].position}: {noted[0].note}"
                )
            if not leaves:
                doubts.append(
                    "No leaves were found. They must be a rosette's, seen from above. Otherwise "
                    "give a label image of the first frame to start from, or measure regions that "
                    "you draw."
                )
            doubts += zoom_warnings(project, key, tracked)
            self._warn(sequence, *doubts)

    def _each(self) -> Iterator[tuple[int, FrameSequence, range]]:
        return zip(self.series_ids, self._sequences, self._ranges, strict=True)

    def _enter(self, series_id: int, sequence: FrameSequence, frames: range) -> None:
        batch, project, init = self._batch, self._batch.project, self._work.init
        entries, method = project.series_entries(series_id), self._method.value
        origin = (init and file_hash(init), frames.start) if init or frames.start else None
        series = project.series(series_id)
        inputs = tracked_inputs(batch.model_key, method, series, entries[: frames.stop], origin)
        rest = rest_of(project, entries, inputs, frames, sequence)
        batch.report.failures += rest.failures
        batch.report.kept += len(frames) - len(rest.frames)
        if rest.frames:
            batch.note_other_model(entries[rest.frames.start])
            self._runs.append(
                SeriesRun(
                    project,
                    entries,
                    sequence,
                    batch.model,
                    Run(batch.model_key, {"method": method, "init": init and init.as_posix()}),
                    inputs,
                    rest.frames,
                    rest.beginning or self._beginning(entries, frames.start),
                    batch.saving,
                    batch.on_frame,
                )
            )

    def _beginning(self, entries: list[Entry], first: int) -> Beginning:
        if self._start:
            return Beginning(first, self._start)
        run = entries[0].run
        if not first and run and run.model not in ("", self._batch.model_key):
            return Beginning(0, None)  # Or the other model's leaves would stay beside hers.
        return saved_beginning(self._batch.project, entries, first)

    def _opened(
        self, plan: Plan, thermal: Thermal | None, project: Project | None
    ) -> Iterator[FrameSequence]:
        for series in plan.series:
            try:
                # A closed sequence opens its stack again when it is read.
                with series.open(thermal or _saved_thermal(project, series)) as sequence:
                    yield sequence
            except LeafsegError as error:
                self._unopened.append(error)
                self.failed |= {shot.path for shot in series.shots}

    def _range_of(self, sequence: FrameSequence) -> range:
        try:
            return frame_range(len(sequence), self._work.first, self._work.last)
        except LeafsegError as error:
            raise LeafsegError(f"{sequence.name}: {error}") from error

    def _read_start(self, init: Path, model: Model) -> Frame:
        first, (sequence, *others) = self._work.first, self._sequences
        if others or self._unopened:
            raise LeafsegError(f"{init} can start only one series, and there are several.")
        if count_frames(init) > 1:
            raise LeafsegError(f"{init} is a stack. Give the labels of frame {first} alone.")
        labels, source = read_labels(init), sequence.sources[first]
        with closing(sequence):
            check_size(init, labels, source.path or Path(source.name), sequence.read(first).image)
        if not labels.any():
            raise LeafsegError(f"{init} has no leaves to start from.")
        return frame_from_labels(labels, model)

    def _warn(self, sequence: FrameSequence, *texts: str) -> None:
        named = f"{sequence.name}: " if len(self._sequences) > 1 else ""
        self._batch.report.warn(named + text for text in texts)


def _saved_thermal(project: Project | None, series: PlannedSeries) -> Thermal | None:
    if project:
        for shot in series.shots:
            stored = stored_path(shot.path.resolve(), project.path.parent)
            for entry in project.entries_where("path = ? AND is_sequence", stored):
                return project.series(entry.series_id).thermal
    return None


def _options_of(project: Project, series_id: int) -> set[str]:
    """Return the names of a series' settings that each run replaces."""
    times = {"times" for entry in project.series_entries(series_id) if entry.time}
    return given_settings(project.series(series_id).thermal) | times
