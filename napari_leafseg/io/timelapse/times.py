"""When frames were taken, and so their order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import thermogram_of
from napari_leafseg.io.imaging.rasters import open_picture
from napari_leafseg.io.timelapse.name_parts import (
    day_in,
    daytime_in,
    in_counted_order,
    name_pattern,
)
from napari_leafseg.io.timelapse.timelines import UNSET_BEFORE, if_set, timeline
from napari_leafseg.io.timelapse.written_dates import yearless_days


class Header(NamedTuple):
    """What a file says of itself, without its pixels being read."""

    name: str
    captured: datetime | None = None
    """FLIR's own time, or else EXIF's time of capture."""
    radiometric: bool | None = None
    """Whether it is a FLIR JPEG. None if it is no readable picture."""

    @property
    def time(self) -> datetime | None:
        """The camera's time, or else a date in the name. None if that would be a guess."""
        alone = timeline([self.name], [self.captured])
        return None if alone.questions else alone.times[0]


def read_header(path: Path) -> Header:
    time, radiometric = None, None
    with suppress(Exception), open_picture(path) as picture:  # damage is reported when it is read
        thermogram = thermogram_of(picture)
        radiometric = thermogram is not None
        if thermogram:
            time = thermogram.time
        elif picture.format != "PNG" or "exif" in picture.info:  # or Pillow would decode it all
            exif = picture.getexif().get_ifd(ExifTags.IFD.Exif)
            written = exif[ExifTags.Base.DateTimeOriginal]
            year, month, day, hour, minute, second = map(int, re.findall(r"\d+", written)[:6])
            time = datetime(year, month, day, hour, minute, second)
    return Header(path.name, time, radiometric)


def in_stated_order(
    names: Sequence[str], times: Sequence[datetime | None], trusted: bool
) -> list[int]:
    """Return the indices of frames by their `trusted` times, or else by the days that they name.

    Natural order is wrong for 30-04-2024 and 01-05-2024, and for b_day1 and a_day2.
    """
    indices = in_counted_order(names)
    if trusted and all(times):
        return sorted(indices, key=lambda i: times[i] or UNSET_BEFORE)
    days = [day for name in names if (day := day_in(name)) is not None]
    if len(days) == len(names):
        return sorted(indices, key=lambda i: (days[i], daytime_in(names[i])))
    return sorted(indices, key=yearless_days(names).__getitem__)


def schedule(
    names: Sequence[str],
    captured: Sequence[datetime | None],
    start: datetime | None = None,
    interval: timedelta | None = None,
) -> tuple[list[tuple[int, datetime | None]], list[str]]:
    """Return each frame's index and time in order of time, and warnings about the clock.

    `names` are in natural order. With an `interval` they stay so; a `start` alone shifts the clock.
    """
    known = [(time, name) for time, name in zip(captured, names, strict=True) if time]
    unset = [name for time, name in known if time < UNSET_BEFORE]
    if interval is not None:
        start = start or (None if unset else captured[0])
        if start is None or interval <= timedelta(0):
            raise LeafsegError("Give both the time of the first frame and an interval above 0.")
        return [(index, start + index * interval) for index in range(len(names))], _gaps(names)
    if start and not known:
        raise LeafsegError("These frames have no times. Give an interval as well as the start.")
    backwards = [(a, b) for (early, a), (late, b) in pairwise(known) if late < early]
    if unset and (not start or backwards or len(unset) < len(known)):
        warning = (
            f"The camera's clock was not set for {unset[0]}, so the frames are in order of name "
            "and such frames have no time. Give a start and an interval."
        )
        return list(enumerate(map(if_set, captured))), [warning]
    keys, latest = [], datetime.min
    for time in captured:
        keys.append(latest := time or latest)
    shift = start - min(known)[0] if start else timedelta(0)
    order = sorted(range(len(names)), key=keys.__getitem__)
    times = [(i, time + shift if (time := captured[i]) else None) for i in order]
    return times, _order_warnings(names, captured, known, backwards)


def _order_warnings(
    names: Sequence[str],
    captured: Sequence[datetime | None],
    known: Sequence[tuple[datetime, str]],
    backwards: Sequence[tuple[str, str]],
) -> list[str]:
    warnings = [
        f"The clock runs backwards from {a} to {b}. The frames are in order of time; "
        "if the clock is wrong, give a start and an interval."
        for a, b in backwards[:1]
    ]
    if known and (untimed := [name for name, t in zip(names, captured, strict=True) if not t]):
        warnings.append(f"{untimed[0]} has no time, so it is placed by its name.")
    if not known and _may_be_day_and_month(names):
        warnings.append(
            f"If {names[0]} names a day and a month, the frames are in the wrong order. "
            "Put the year into the names."
        )
    if twins := [(a, b) for (one, a), (other, b) in pairwise(known) if one == other]:
        a, b = twins[0]
        warnings.append(f"{a} and {b} have the same time. Give a start and an interval.")
    if counted := [
        name for time, name in known[:2] if re.search(f"{time:%d}[-_ ]+000[12]\\.", name)
    ]:
        warnings.append(
            f"The last number in {counted[0]} is read as a time of day. "
            "If it counts the frames, give a start and an interval."
        )
    return warnings


def _may_be_day_and_month(names: Sequence[str]) -> bool:
    found = [re.search(r"(?<![^\W_])([0-3]\d)[-_.]?(0[1-9]|1[0-2])(?![-_.]?\d)", x) for x in names]
    days, months = ({int(x[group]) for x in found if x} for group in (1, 2))
    return all(found) and len(months) > 1 and max(days) > 27 and not any(yearless_days(names))


def _gaps(names: Sequence[str]) -> list[str]:
    """Return a warning if the frames' running numbers skip, which one interval cannot follow."""
    if len({name_pattern(name) for name in names}) != 1:
        return []
    undated = timeline(names, [None] * len(names)).undated
    columns = zip(*(map(int, re.findall(r"\d+", name)) for name in undated), strict=False)
    numbers = [column for column in columns if len(set(column)) > 1]
    steps = [late - early for early, late in pairwise(numbers[0])] if len(numbers) == 1 else []
    least = min(steps, default=0)
    return [
        f"Frames seem to be missing between {names[i]} and {names[i + 1]}. The interval is counted "
        "once for each file, so later times may be too early. An empty file can stand in for each."
        for i, step in enumerate(steps)
        if step > least
    ][:1]


def time_from(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        raise LeafsegError(f"{text} is not a time such as 2024-05-01T08:00.") from None


def duration_from(text: str) -> timedelta:
    seconds = {"s": 1, "min": 60, "h": 3600, "d": 86400}
    if not (found := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?(s|min|h|d)", text)):
        raise LeafsegError(f"{text} is not a time with its unit, such as 30s, 10min, 4h or 1d.")
    return timedelta(seconds=float(found[1]) * seconds[found[2]])


def as_text(time: datetime | None) -> str | None:
    """Return ISO 8601, with milliseconds only where there are any."""
    if time is None:
        return None
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds")
