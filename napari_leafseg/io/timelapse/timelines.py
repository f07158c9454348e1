"""Each image's time, from its camera and its name, with a question where they leave a doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from napari_leafseg.io.questions import Answer, Question
from napari_leafseg.io.timelapse.choices import Clock, DateOrder
from napari_leafseg.io.timelapse.written_dates import (
    Reading,
    Written,
    is_bare,
    order_question,
    reading_in,
    readings,
)

UNSET_BEFORE = datetime(2001, 1, 1)
"""Clocks that were never set count from 1970, 1980 or 2000."""

_SAME_TIME = timedelta(minutes=5)
_CLOCK_AS_NAME = re.compile(r"/([01]\d|2[0-3])[-.:h]([0-5]\d)(?:[-.:m]([0-5]\d))?$")


@dataclass(frozen=True)
class Timeline:
    """Each field but `questions` has a value for each image."""

    times: list[datetime | None]
    """A time before `UNSET_BEFORE` is all that is known of its image."""
    named: list[bool]
    """Whether its name has a date."""
    undated: list[str]
    """Its name without dates and suffix. It has as many folders as the name."""
    questions: tuple[Question, ...]

    def open_questions(
        self, start: datetime | None, interval: timedelta | None
    ) -> tuple[Question, ...]:
        """Typed times replace the files' own, but the names' dates still give their order."""
        return tuple(x for x in self.questions if x.key != "times" or not (start and interval))


def if_set(time: datetime | None) -> datetime | None:
    """Return a camera's time, unless its clock was never set."""
    return time if time and time >= UNSET_BEFORE else None


def timeline(
    names: Sequence[str],
    captured: Sequence[datetime | None],
    clock: Clock | None = None,
    order: DateOrder | None = None,
) -> Timeline:
    """`names` are relative paths, and `captured` is what the camera recorded."""
    texts = [name.removesuffix(PurePosixPath(name).suffix) for name in names]
    camera = [if_set(time) for time in captured]
    reading, questions = _dates(texts, camera, order)
    written = [None] * len(names) if questions else _taken(texts, reading)
    differing = [i for i, pair in enumerate(zip(camera, written, strict=True)) if _differ(*pair)]
    if differing and not clock:
        questions += (_clock_question(names, camera, written, differing),)
    times = []
    for raw, time, date in zip(captured, camera, written, strict=True):
        by_name = date and (not time or (clock == "name" and _differ(time, date)))
        times.append(date.time if date and by_name else raw)
    undated = [_undated(text, dates) for text, dates in zip(texts, reading, strict=True)]
    return Timeline(times, [bool(date) for date in written], undated, questions)


def _dates(
    texts: list[str], camera: list[datetime | None], order: DateOrder | None
) -> tuple[Reading, tuple[Question, ...]]:
    """Return the names' dates. With a question, they only show where in the names these are."""
    none: Reading = [[] for _ in texts]
    if order == "none":
        return none, ()
    possible = readings(texts)
    if short := not possible:
        # Any six digits may look like a date, so nearly all names must have one.
        possible = {
            each: reading
            for each, reading in readings(texts, short=True).items()
            if sum(map(bool, reading)) >= 0.9 * len(texts)
        }
    if not possible:
        return none, ()
    if order:
        return reading_in(order, texts, short=short), ()
    if len(possible) == 1 and not short:
        return next(iter(possible.values())), ()
    confirmed = [each for each in possible.values() if _confirmed(_taken(texts, each), camera)]
    if len(confirmed) == 1:
        return confirmed[0], ()
    if short and all(camera):
        return none, ()
    return next(iter(possible.values())), (order_question(texts, possible, or_none=short),)


def _taken(texts: list[str], reading: Reading) -> list[Written | None]:
    """Of two dates in a name, such as those of sowing and of the photo, the one that varies."""
    end = max((-1, 0), key=lambda end: len({dates[end].time for dates in reading if dates}))
    taken = [dates[end] if dates else None for dates in reading]
    for index, (text, date) in enumerate(zip(texts, taken, strict=True)):
        if date and not date.clock and (found := _CLOCK_AS_NAME.search(text, date.span[1])):
            hour, minute, second = (int(part or 0) for part in found.groups())
            time = date.time.replace(hour=hour, minute=minute, second=second)
            taken[index] = date._replace(time=time, clock=found[0])
    return taken


def _undated(text: str, dates: list[Written]) -> str:
    """A date may run through folders, as in 2024/05/01."""
    for date in reversed(dates):
        start, stop = date.span
        text = text[:start] + "_" + "/_" * text.count("/", start, stop) + text[stop:]
    return _CLOCK_AS_NAME.sub("/_", text) if dates else text


def _differ(camera: datetime | None, written: Written | None) -> bool:
    if not (camera and written):
        return False
    if written.clock and not is_bare(written.clock):
        return abs(camera - written.time) > _SAME_TIME
    return camera.date() != written.time.date()


def _confirmed(written: list[Written | None], camera: list[datetime | None]) -> bool:
    pairs = [(time, date) for time, date in zip(camera, written, strict=True) if time and date]
    return sum(time.date() == date.time.date() for time, date in pairs) > 0.9 * len(pairs)


def _clock_question(
    names: Sequence[str],
    camera: list[datetime | None],
    written: Sequence[Written | None],
    differing: list[int],
) -> Question:
    first = differing[0]
    date = written[first]
    assert date
    in_name = f"{date.time:%Y-%m-%d %H:%M}" if date.clock else f"{date.time:%Y-%m-%d}"
    return Question(
        "times",
        f"The camera's clock and the name disagree for {len(differing)} of {len(names)} images. "
        f"When was {names[first]} taken?",
        (
            Answer(
                f"The camera's {camera[first]:%Y-%m-%d %H:%M}", "--times exif", {"times": "exif"}
            ),
            Answer(f"The name's {in_name}", "--times name", {"times": "name"}),
        ),
    )
