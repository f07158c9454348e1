"""Tracking one time-lapse into a project: any process follows the leaves, and one saves them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import flaw_of
from napari_leafseg.io.models import model_to_bytes
from napari_leafseg.io.store.entries import Entry, Run, State
from napari_leafseg.io.store.inputs import tracked_inputs
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.takeover import take_over
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Frame, Tracked, TrackMethod
from napari_leafseg.merging import TrackMerger, has_corrections
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.tracking.track import track
from napari_leafseg.traits.references import Logger

LOOK_AHEAD = 5
"""A new leaf takes the id of an earlier run's leaf that appears within this many frames."""

_FOLLOWING = 0.8  # of a frame's time is spent when it is read, and the rest when it is settled


class Beginning(NamedTuple):
    """The frame that the tracker reads first."""

    position: int
    leaves: Frame | None
    """Their ids are kept. With None, it finds them."""


class Followed(NamedTuple):
    position: int
    tracked: Tracked
    flaw: str
    """The note of a frame that could not be used, and `failure` says why."""
    failure: str


@dataclass(frozen=True, eq=False)
class Following:
    """The task of following a sequence's leaves through `frames`."""

    sequence: FrameSequence
    frames: range
    method: TrackMethod
    start: Frame | None
    references: Sequence[np.ndarray]
    logger: Logger | None

    def __call__(
        self, model: Model, progress: Progress, stopped: Callable[[], bool] = lambda: False
    ) -> Iterator[Followed]:
        unanswered: deque[tuple[int, str, str]] = deque()
        answered = 0

        def advance() -> None:
            progress((answered + _FOLLOWING * len(unanswered)) / len(self.frames))

        def images() -> Iterator[np.ndarray | None]:
            for position in self.frames:
                if stopped():
                    return
                advance()
                image = None
                try:
                    image = self.sequence.read(position, self.logger).image
                    unanswered.append((position, "", ""))
                except LeafsegError as error:
                    if self.start and position == self.frames.start:
                        raise LeafsegError(f"{error} Start from another frame.") from error
                    unanswered.append((position, flaw_of(error), str(error)))
                yield image

        for tracked in track(
            images(), model, method=self.method, start=self.start, references=self.references
        ):
            position, flaw, failure = unanswered.popleft()
            yield Followed(position, tracked, flaw, failure)
            answered += 1
            advance()


class SeriesRun:
    """Saves the `frames` that its `task` yields. Earlier ones only tell it the series' ids."""

    def __init__(
        self,
        project: Project,
        entries: Sequence[Entry],
        sequence: FrameSequence,
        model: Model,
        run: Run,
        inputs: Sequence[str],
        frames: range,
        beginning: Beginning,
        saving: Callable[[Entry], AbstractContextManager[object]],
        on_frame: Callable[[Entry, Frame], None],
    ) -> None:
        self._project, self._entries, self._run, self._inputs = project, entries, run, inputs
        self._frames, self._saving, self._on_frame = frames, saving, on_frame
        self._unsaved = set(frames)
        self.failures: list[str] = []
        """A sentence for each frame that could not be used."""
        begin, start = beginning
        self._base = entries[begin].matrix if begin else np.eye(3)
        self._merger = TrackMerger(start, lambda pixels, at: fit_outline(pixels, at, model.prior))
        measuring = project.series(entries[0].series_id).measuring
        base = np.eye(3) if self._base is None else self._base
        self.task = Following(
            sequence,
            range(begin, frames.stop, frames.step),
            TrackMethod(run.settings["method"]),
            start,
            [region.carried(base) for region in measuring.references],
            measuring.logger,
        )

    def save(self, followed: Followed) -> None:
        project, (position, tracked, flaw, failure) = self._project, followed
        entry = self._entries[position]
        if position not in self._frames:
            self._merger.recall(project.read_frame(entry.id), tracked.frame)
            return
        if failure:
            self.failures.append(failure)
        with self._saving(entry), project.transaction():  # no edit between reading and writing
            take_over(project, entry, None if flaw else tracked.frame, self._merger)
            current = project.read_frame(entry.id)
            found = Frame(current.shape) if flaw else tracked.frame
            if found.shape != current.shape and has_corrections(current):
                self.failures.append(f"{entry.name} has another size than when it was corrected.")
                return
            ahead = self._entries[position :: self._frames.step][1 : 1 + LOOK_AHEAD]
            later = (project.read_frame(each.id) for each in ahead)
            frame = self._merger.merge(current, found, project.next_ids(entry.id), later)
            result = Tracked(frame, self._transform(entry, followed), flaw or tracked.note)
            run = replace(self._run, inputs=self._inputs[position])
            project.write_tracked(entry.id, result, run)
        self._unsaved.remove(position)
        self._on_frame(project.entry(entry.id), frame)

    def retire_unsaved(self) -> None:
        """Keep out of the tables what an earlier run left in frames that this one did not reach."""
        with self._project.transaction():
            for position in self._unsaved:
                if not self._project.is_checked(self._entries[position].id):
                    self._project.mark_stale(self._entries[position].id)

    def _transform(self, entry: Entry, followed: Followed) -> np.ndarray | None:
        known = entry.state is State.SEGMENTED
        # Backwards, the references would drift off the first frame's. And a run from a frame that
        # is not registered knows nothing of the first.
        if self._base is None or (known and self._frames.step < 0):
            return entry.matrix if known else None
        step = followed.tracked.transform
        return None if followed.flaw or step is None else step @ self._base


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
    Returns a sentence for each frame that could not be used.
    """
    entries, name = project.series_entries(series_id), TrackMethod(method).value
    frames = range(len(entries)) if frames is None else frames
    key = project.store_model(model_to_bytes(model), model.provenance["name"])
    seen = entries[: frames.stop] if frames.step > 0 else entries
    inputs = tracked_inputs(key, name, project.series(series_id), seen)
    beginning = (
        Beginning(frames.start, start) if start else saved_beginning(project, entries, frames.start)
    )
    made_by = Run(key, {"method": name})
    run = SeriesRun(
        project, entries, sequence, model, made_by, inputs, frames, beginning, saving, on_frame
    )
    for followed in run.task(model, progress, stopped):
        run.save(followed)
    return run.failures


def saved_beginning(project: Project, entries: Sequence[Entry], first: int) -> Beginning:
    """Return the beginning that ties a run from frame `first` to what the project has."""
    for index in range(first, max(first - LOOK_AHEAD, 0) - 1, -1):
        if entries[index].state is State.SEGMENTED:
            frame = project.read_frame(entries[index].id)
            if frame.leaves and (first > 0 or has_corrections(frame)):
                return Beginning(index, frame)
    return Beginning(first, None)
