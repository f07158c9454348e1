"""A plan of an experiment: which images form each series, and what is still to be asked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.grouping_rules import Grouped, group
from napari_leafseg.io.experiments.rounds import Shot, rounds_of
from napari_leafseg.io.experiments.sheets import Sheet
from napari_leafseg.io.imaging.folders import natural_key
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.questions import Answer, Question, Unanswered
from napari_leafseg.io.timelapse.choices import By, Choices
from napari_leafseg.io.timelapse.name_parts import ImageFinder, day_in, parts_of
from napari_leafseg.io.timelapse.readings import Source
from napari_leafseg.io.timelapse.sequences import FrameSequence, open_sequence
from napari_leafseg.io.timelapse.surveys import Survey, left_out_warnings
from napari_leafseg.io.timelapse.timelines import if_set
from napari_leafseg.io.timelapse.times import as_text, in_stated_order, schedule
from napari_leafseg.words import some_of

DROPPED = "Images that you took out"
NO_TIME = "No time"


class LeftOut(NamedTuple):
    shot: Shot
    why: str
    """The kind of file that it is, in the plural."""


@dataclass(frozen=True)
class PlannedSeries:
    name: str
    shots: tuple[Shot, ...]
    """In order of time. A stack is one shot."""
    warnings: tuple[str, ...] = ()
    is_stack: bool = False
    start: datetime | None = None
    """For the frames of a stack, as is `interval`."""
    interval: timedelta | None = None

    def open(self, thermal: Thermal | None = None) -> FrameSequence:
        """Return its frames. The caller closes them."""
        if not self.is_stack:
            sources = [Source(x.name, x.path, None, as_text(x.time)) for x in self.shots]
            return FrameSequence(self.name, sources, thermal or Thermal(), self.warnings)
        (shot,) = self.shots
        sequence = open_sequence(shot.path, thermal, start=self.start, interval=self.interval)
        sequence.name = self.name
        sequence.sources = tuple(replace(source, name=shot.name) for source in sequence.sources)
        return sequence


@dataclass(frozen=True, eq=False)
class Plan:
    """Files and a person's choices. All else follows from them, and no edit reads a file."""

    survey: Survey
    choices: Choices
    sheet: Sheet | None = None

    @property
    def root(self) -> Path:
        return self.survey.root

    @property
    def by(self) -> By:
        """The rule in force, which is never `AUTO`."""
        return self._grouped.by

    @property
    def order(self) -> tuple[str, ...]:
        """The series of each round, if the rule is `ORDER`."""
        return self._grouped.order

    @property
    def questions(self) -> tuple[Question, ...]:
        """While there are any, `series` is a guess. Times come first, as grouping uses them."""
        choices = self.choices
        on_times = self.survey.timeline(choices).open_questions(choices.start, choices.interval)
        return on_times or self._grouped.questions

    @cached_property
    def series(self) -> tuple[PlannedSeries, ...]:
        """In natural order of their names."""
        members = defaultdict(list)
        for index, name in enumerate(self._placed):
            if name:
                members[name].append(index)
        placed = [self._shots[index] for own in members.values() for index in own]
        earliest = min((shot.time for shot in placed if shot.time), default=None)
        series = [self._scheduled(name, own, earliest) for name, own in members.items()]
        clock = self.choices.start, self.choices.interval
        series += [
            PlannedSeries(self._shown(x.name), (Shot(x.name, x.path),), (), True, *clock)
            for x in self.survey.stacks
            if x.name not in self.choices.moved
        ]
        return tuple(sorted(series, key=lambda each: natural_key(each.name)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.series)

    @cached_property
    def left_out(self) -> tuple[LeftOut, ...]:
        moved = self.choices.moved
        unplaced = [
            LeftOut(shot, DROPPED if shot.name in moved else self._grouped.why)
            for shot, name in zip(self._shots, self._placed, strict=True)
            if not name
        ]
        others = {x: DROPPED for x in self.survey.stacks if x.name in moved} | {
            **self.survey.strays
        }
        return (*unplaced, *(LeftOut(Shot(x.name, x.path), why) for x, why in others.items()))

    @property
    def warnings(self) -> tuple[str, ...]:
        """About the whole plan. Each series has its own too."""
        warnings = left_out_warnings(
            (x.shot.name, x.why) for x in self.left_out if x.why != DROPPED
        )
        if self._day_numbers and not self.choices.start:
            warnings.append(
                "The names count days, but have no dates, so the tables have no times. "
                f"Give the date of day {min(self._day_numbers)} as the start."
            )
        if self._interval and len({len(x.shots) for x in self.series if not x.is_stack}) > 1:
            warnings.append(
                "The series differ in length, but the interval is counted once for each image. "
                "If one was skipped, the later times of its series are too early."
            )
        if self.by is By.ORDER and self._is_counted_off:
            warnings.append(
                f"No time or name tells where a round ends, so every {len(self.order)} images are "
                "taken for one. Check that none was skipped or taken twice."
            )
        return tuple(warnings)

    @property
    def name_parts(self) -> tuple[str, ...]:
        """The first image's, which `Choices.parts` counts from 1."""
        names = self.survey.timeline(self.choices).undated[:1]
        return tuple(name[slice(*part.span)] for name in names for part in parts_of(name))

    @cached_property
    def days(self) -> tuple[str, ...]:
        """The columns of a grid of series against days."""
        return tuple(sorted({day for _, day, _ in self._days}, key=natural_key))

    def cells(self) -> dict[tuple[str, int], list[Shot]]:
        """Return the shots of each series' name and index into `days`."""
        columns, cells = {day: index for index, day in enumerate(self.days)}, defaultdict(list)
        for name, day, shot in self._days:
            cells[name, columns[day]].append(shot)
        return dict(cells)

    def images_named(self, text: str) -> list[str]:
        """Return the image whose path ends in `text`, or all that were taken from FIRST..LAST."""
        files = [file.name for file in (*self.survey.files, *self.survey.stacks)]
        finder = ImageFinder(files)
        if len(found := finder.named(text)) == 1:
            return found
        if found:
            raise LeafsegError(f"{text} may be any of {some_of(found)}. Give its folder too.")
        first, dots, last = text.partition("..")
        if not (first and dots and last):
            raise LeafsegError(f"{text} is none of the frames in {self.root}.")
        taken = [shot.name for own in rounds_of(self._clocked_shots) for shot in own]
        taken += files[len(taken) :]
        ends = sorted(taken.index(name) for end in (first, last) for name in self.images_named(end))
        return taken[ends[0] : ends[-1] + 1]

    def require_answers(self) -> None:
        if self.questions:
            raise Unanswered(self.questions)
        if not self.series:
            raise LeafsegError(
                " ".join([f"No image of {self.root} is in a series.", *self.warnings])
            )

    def choose(self, **changes: Any) -> Plan:
        """Return the plan with some fields of `Choices` changed."""
        return self._with(self.choices.changed(**changes))

    def answer(self, answer: Answer) -> Plan:
        return self.choose(**answer.changes)

    def with_sheet(self, sheet: Sheet | None) -> Plan:
        return replace(self, sheet=sheet)._with(self.choices)

    def move(self, images: Iterable[str], series: str) -> Plan:
        """Put images into a series, which may be a new one."""
        images, series = self._known(images), _checked(series)
        stacks = {x.name for x in self.survey.stacks}
        if not stacks.isdisjoint(images) or series in map(self._shown, stacks):
            raise LeafsegError("A stack is a series by itself. It can be renamed or left out.")
        return self.choose(moved=dict.fromkeys(images, series))

    def drop(self, images: Iterable[str]) -> Plan:
        return self.choose(moved=dict.fromkeys(self._known(images)))

    def restore(self, images: Iterable[str]) -> Plan:
        """Let the rule place these images again."""
        names = set(self._known(images))
        moved = {name: to for name, to in self.choices.moved.items() if name not in names}
        return self._with(replace(self.choices, moved=moved))

    def rename(self, old: str, new: str) -> Plan:
        """Images that the rule gives to the series later get the new name too."""
        new, names = _checked(new), self.names
        if old not in names:
            if (old, new) in ((x or self.root.name, to) for x, to in self.choices.renamed.items()):
                return self  # the same command, run again
            raise LeafsegError(f"There is no series {old}. There are: {', '.join(names)}.")
        if new != old and new in names:
            raise LeafsegError(f"There is a series {new} already. Move the images there instead.")
        by_rule = {*self._grouped.labels, *(x.name for x in self.survey.stacks)}
        return self.choose(
            renamed={x: new for x in by_rule if x is not None and self._shown(x) == old},
            moved={image: new for image, to in self.choices.moved.items() if to == old},
        )

    def retime(self, image: str, time: datetime | None) -> Plan:
        """Say when an image was taken. None gives it its own time back."""
        (image,) = self._known([image])
        timed = {name: at for name, at in self.choices.timed.items() if name != image}
        return self._with(replace(self.choices, timed=timed | ({image: time} if time else {})))

    def _with(self, choices: Choices) -> Plan:
        plan = replace(self, choices=choices)
        _ = plan.series  # so that an impossible choice is refused at once
        return plan

    def _known(self, images: Iterable[str]) -> list[str]:
        images = [images] if isinstance(images, str) else list(images)
        names = {file.name for file in (*self.survey.files, *self.survey.stacks)}
        for name in images:
            if name not in names:
                raise LeafsegError(f"{name} is none of the frames in {self.root}.")
        return images

    def _shown(self, label: str) -> str:
        return self.choices.renamed.get(label) or label or self.root.name

    @cached_property
    def _day_numbers(self) -> list[int]:
        """Of each file, if all names count days and nothing else tells a time."""
        if any(map(if_set, self.survey.timeline(self.choices).times)):
            return []
        days = [day for file in self.survey.files if (day := day_in(file.name)) is not None]
        return days if len(days) == len(self.survey.files) else []

    @property
    def _is_counted_off(self) -> bool:
        shots = self._clocked_shots
        is_timed = any(shot.time for shot in shots)
        return not is_timed and len(rounds_of(shots, len(self.order))) > len(rounds_of(shots))

    @property
    def _interval(self) -> timedelta | None:
        """Days that the names count stay right when one was skipped, unlike an interval."""
        daily = self.choices.interval == timedelta(1) and self.choices.start
        return None if daily and len(set(self._day_numbers)) > 1 else self.choices.interval

    @cached_property
    def _times(self) -> list[datetime | None]:
        """Of each file, with those of clocks that were not set."""
        files, choices = self.survey.files, self.choices
        times = self.survey.timeline(choices).times
        if choices.start and (days := self._day_numbers):
            first = min(days)
            times = [choices.start + timedelta(days=day - first) for day in days]
        return [choices.timed.get(x.name, time) for x, time in zip(files, times, strict=True)]

    @cached_property
    def _shots(self) -> list[Shot]:
        return [
            Shot(file.name, file.path, if_set(time))
            for file, time in zip(self.survey.files, self._times, strict=True)
        ]

    @cached_property
    def _clocked_shots(self) -> list[Shot]:
        """A clock that was never set still tells the rounds apart."""
        if any(shot.time for shot in self._shots):
            return self._shots
        return [x._replace(time=time) for x, time in zip(self._shots, self._times, strict=True)]

    @cached_property
    def _grouped(self) -> Grouped:
        undated = self.survey.timeline(self.choices).undated
        return group(self._clocked_shots, undated, self.choices, self.sheet)

    @cached_property
    def _placed(self) -> list[str | None]:
        """Each file's series."""
        return [
            self.choices.moved.get(shot.name, None if label is None else self._shown(label))
            for shot, label in zip(self._shots, self._grouped.labels, strict=True)
        ]

    def _scheduled(self, name: str, own: list[int], earliest: datetime | None) -> PlannedSeries:
        choices, shots, times = self.choices, self._shots, self._times
        named = self.survey.timeline(choices).named
        fixed = any(shots[i].name in choices.moved or shots[i].name in choices.timed for i in own)
        trusted = fixed or all(named[i] for i in own)
        stated = in_stated_order([shots[i].name for i in own], [times[i] for i in own], trusted)
        own = [own[i] for i in stated]
        start = choices.start
        first = min((time for i in own if (time := shots[i].time)), default=None)
        if start and first and earliest and not self._interval:
            start += first - earliest  # one clock took them all
        names = [shots[i].name for i in own]
        order, warnings = schedule(names, [times[i] for i in own], start, self._interval)
        timed = (shots[own[i]]._replace(time=choices.timed.get(names[i], t)) for i, t in order)
        return PlannedSeries(name, tuple(timed), tuple(warnings))

    @cached_property
    def _days(self) -> list[tuple[str, str, Shot]]:
        """Each placed shot, after its series and its column."""
        shots = [(x.name, at, shot) for x in self.series for at, shot in enumerate(x.shots)]
        if any(shot.time for *_, shot in shots):
            return [(name, f"{x.time:%Y-%m-%d}" if x.time else NO_TIME, x) for name, _, x in shots]
        if all(day_in(shot.name) is not None for *_, shot in shots):
            return [(name, f"Day {day_in(shot.name)}", shot) for name, _, shot in shots]
        return [(name, f"Frame {at}", shot) for name, at, shot in shots]


def _checked(name: str) -> str:
    if not (name := " ".join(name.split())):
        raise LeafsegError("A series needs a name.")
    return name
