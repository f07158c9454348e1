"""Opening a time-lapse's frames with the settings that were saved for it. Nothing is written."""

from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_leafseg.editing.places import existing_place, places_for_array, places_for_file
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.folders import natural_key
from napari_leafseg.io.imaging.units import Thermal, Unit
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.samples import SAMPLE_CLOCK, sample_sequence
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.intake import saved_warnings
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.readings import Reader, Source
from napari_leafseg.io.timelapse.sequences import FrameSequence, array_sequence, open_sequence
from napari_leafseg.io.timelapse.times import duration_from, time_from
from napari_leafseg.traits.temperatures import Measuring


class Clock(NamedTuple):
    """The start and the interval as they were typed. Empty ones leave the files' own times."""

    start: str = ""
    interval: str = ""
    times: Any = None
    date_order: Any = None
    """This and `times` are answers on the files' own times, as `Choices` has them."""

    @property
    def answers(self) -> dict[str, Any]:
        return {"times": self.times, "date_order": self.date_order}

    def parsed(self) -> tuple[datetime | None, timedelta | None]:
        return (
            time_from(self.start) if self.start else None,
            duration_from(self.interval) if self.interval else None,
        )


@dataclass(frozen=True, eq=False)
class Footage:
    """Frames, and the project files that may hold their leaves."""

    sequence: FrameSequence
    places: tuple[Path, ...]
    series_id: int | None = None
    """Its series in the project, if it has one already."""
    measuring: Measuring = field(default_factory=Measuring)
    clock: Clock = field(default_factory=Clock)

    def reopened(self, thermal: Thermal, clock: Clock) -> Footage:
        """Return the same frames, read and timed in another way."""
        old, (start, interval) = self.sequence, clock.parsed()
        if old.array is not None:
            name = _stem(old.sources[0].name)
            new = array_sequence(old.array, name, thermal, start=start, interval=interval)
        elif clock == self.clock:
            new = FrameSequence(old.name, old.sources, thermal)
        else:
            files = list(dict.fromkeys(source.path for source in old.sources if source.path))
            new = open_sequence(files, thermal, start=start, interval=interval, **clock.answers)
        if clock == self.clock:  # The times may have come from the command line.
            new.sources, new.warnings = old.sources, old.warnings
        return replace(self, sequence=new, clock=clock)

    def is_same(self, other: Footage) -> bool:
        """Return whether both are the same frames of the same project."""
        frames = [
            sorted((s.path.resolve(), s.page or 0) for s in each.sequence.sources if s.path)
            for each in (self, other)
        ]
        return frames[0] == frames[1] and not set(self.places).isdisjoint(other.places)

    def close(self) -> None:
        self.sequence.close()
        if isinstance(self.sequence.array, _Stored):
            self.sequence.array.project.close()


class _Stored:
    """The frames that a project holds inside, read one at a time."""

    def __init__(self, path: Path, entries: list[Entry]) -> None:
        self.project, self._entries = Project(path, read_only=True), entries

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.project.stored_values(self._entries[index])


def footage_at(path: Path, root: Path | None = None, clock: Clock | None = None) -> Footage:
    """Open a folder of frames or a stack. `root` is the folder that it was opened with."""
    clock = clock or Clock()
    try:
        sequence = open_sequence(path, **clock.answers)
    except Unanswered as unanswered:
        # Any answer finds the frames in their project, which has her own answer.
        guess = unanswered.questions[0].answers[0].changes
        with suppress(Unanswered):
            footage = footage_at(path, root, clock._replace(**guess))
            if footage.series_id is not None:
                return footage
            footage.close()
        raise
    except LeafsegError:  # She can then give the right unit.
        sequence = open_sequence(path, Thermal(Unit.NONE), **clock.answers)
    footage = footage_of(sequence, root or (path if path.is_dir() else None), clock)
    if footage.series_id is None and path.resolve() == sample_sequence().resolve():
        with sequence:
            return footage.reopened(sequence.thermal, Clock(*SAMPLE_CLOCK))
    return footage


def footage_of(sequence: FrameSequence, root: Path | None, answered: Clock) -> Footage:
    """Return an open sequence of files as footage, with what its project knows of it."""
    frames = {(s.path.resolve(), s.page) for s in sequence.sources if s.path}
    places = places_for_file(min(frames)[0], root)
    if not (place := existing_place(places)):
        return Footage(sequence, places, clock=answered)
    with Project(place, read_only=True) as project:
        names = {source.name for source in sequence.sources}  # Which outlast a move of the files.
        alike = Counter(
            entry.series_id
            for entry in project.entries()
            if (entry.path, entry.page) in frames
            or (entry.name in names and entry.path and not entry.path.exists())
        )
        known = [id_ for id_, _ in alike.most_common() if project.series(id_).is_sequence]
        if not known:
            return Footage(sequence, places, clock=answered)
        series, entries = project.series(known[0]), project.series_entries(known[0])
        clock = saved_clock(project, series.id)
    with sequence:
        footage = Footage(sequence, places, series.id, series.measuring, answered)
        footage = footage.reopened(series.thermal, clock)
    if frames == {(entry.path, entry.page) for entry in entries}:
        if [entry.time for entry in entries] != [s.time for s in footage.sequence.sources]:
            footage.sequence.warnings = []
        footage.sequence.sources = _sources(entries)
    return footage


def footage_in_project(path: Path, series_id: int, array: Any = None) -> Footage:
    """Open a project's time-lapse. `array` has its frames, if they are in memory."""
    with Project(path, read_only=True) as project:
        series, entries = project.series(series_id), project.series_entries(series_id)
        clock, warnings = saved_clock(project, series_id), saved_warnings(project, series_id)
    sources = _sources(entries)
    if entries[0].path is None:
        array = _Stored(path, entries) if array is None else array
        plain = array_sequence(array, _stem(entries[0].name), series.thermal).sources
        sources = tuple(replace(s, time=e.time) for s, e in zip(plain, entries, strict=True))
    sequence = FrameSequence(series.name, sources, series.thermal, warnings, array=array)
    return Footage(sequence, (path,), series_id, series.measuring, clock)


def footage_of_array(array: Any, name: str, origin: Path | None = None) -> Footage:
    """Return the frames of a (T, H, W) or (T, H, W, channels) array, perhaps read from `origin`."""
    if origin:
        with suppress(LeafsegError):
            footage = footage_at(origin)
            if _holds(footage.sequence, array):
                return footage
            footage.close()
    ends = np.append([np.asarray(array[0]), np.asarray(array[len(array) - 1])], len(array))
    places = places_for_array(ends, name)
    if place := existing_place(places):
        with Project(place, read_only=True) as project:
            entries = project.entries()
        if entries:
            return footage_in_project(place, entries[0].series_id, array)
    return Footage(array_sequence(array, name), places)


def saved_clock(project: Project, series_id: int) -> Clock:
    return Clock(*project.settings().get(f"clock {series_id}", ()))


def save_clock(project: Project, series_id: int, clock: Clock) -> None:
    project.update_settings(**{f"clock {series_id}": clock})


def _holds(sequence: FrameSequence, array: Any) -> bool:
    """Return whether the files read as this array: it may have been sorted or processed."""
    names = [source.name for source in sequence.sources]
    if len(names) != len(array) or names != sorted(names, key=natural_key):
        return False
    with closing(Reader()) as reader:
        return all(
            np.array_equal(
                reader.values(sequence.sources[index], Conditions())[0],
                np.asarray(array[index]),
                equal_nan=True,
            )
            for index in (0, len(names) - 1)
        )


def _sources(entries: list[Entry]) -> tuple[Source, ...]:
    return tuple(Source(entry.name, entry.path, entry.page, entry.time) for entry in entries)


def _stem(frame_name: str) -> str:
    """Return the name that an array had when its frames were stored, by which they are known."""
    return frame_name.rpartition("/")[0]
