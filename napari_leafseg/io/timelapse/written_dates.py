"""Dates as people write them in names and tables, and the orders in which they can be read."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from napari_leafseg.io.questions import Answer, Question
from napari_leafseg.io.timelapse.choices import DateOrder

ORDERS: dict[DateOrder, str] = {"ymd": "Year first", "dmy": "Day first", "mdy": "Month first"}

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_YEAR = 12 * 31
_SHORT_YEARS = range(10, 50)
_FIELDS = {
    "Y": r"(?P<year>20\d\d)",
    "y": r"(?P<year>\d\d)",
    "M": r"(?P<month>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "D": r"(?P<day>\d\d)",
    "d": r"(?P<day>\d\d?)",
    "o": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "b": rf"(?<![a-z])(?P<month>{'|'.join(f'{x[:3]}(?:{x[3:]})?' for x in _MONTHS)}|sept)(?![a-z])",
    "-": r"(?P<mark>[-_./ ])",
    "=": r"(?P=mark)",
    "c": r"[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    "~": r"[-_./, ]{0,2}",
    "+": r"[-_./, ]{1,2}",
}
_CLOCK = re.compile(
    r"(?:,? at |[-_ T,]*)(?P<hour>\d\d|\d(?=[:h]|\.\d\d\.))(?P<mark>[-_.:h]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|(?<!\d{4})m|[-_](?<=h\d\d.))(?P<second>\d\d)s?(?:[-_.]?\d{3})?)?"
    r"(?:\s?(?P<half>[ap])m(?![a-z]))?(?!\d)",
    re.IGNORECASE,
)


def _patterns(forms: str) -> list[re.Pattern[str]]:
    """Digits may follow a date only if they are a time of day."""
    bodies = ("".join(_FIELDS[field] for field in form) for form in forms.split())
    after = r"(?=\D|$|\d{4}(?!\d)|\d{6}(?!\d))"
    return [
        re.compile(rf"(?<!\d){body}" + (after if "Y" in form else r"(?!\d)"), re.IGNORECASE)
        for form, body in zip(forms.split(), bodies, strict=True)
    ]


_PLAIN = "Y-m=d YMD Yc Y~b~d o~b~Y b~o+Y"
_FULL = {
    "ymd": _patterns(_PLAIN),
    "dmy": _patterns(f"d-m=Y DMY {_PLAIN}"),
    "mdy": _patterns(f"m-d=Y MDY {_PLAIN}"),
}
_SHORT = {
    "ymd": _patterns("y-M=D yMD"),
    "dmy": _patterns("d-m=y DMy o~b~y"),
    "mdy": _patterns("m-d=y MDy b~o+y"),
}
_YEARLESS = _patterns("b~o o~b")
_DAY, _MONTH = r"(?P<day>0[1-9]|[12]\d|3[01])", r"(?P<month>0[1-9]|1[0-2])"
_YEARLESS_DIGITS = [
    re.compile(rf"^{skipped}(?<!\d){first}[-_.]?{second}(?!\d)")
    for skipped in (".*?", ".*")  # the first in a name, and the last
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_LONGEST_PAUSE = 14


class Written(NamedTuple):
    """A date in a text, perhaps with a time of day."""

    time: datetime
    span: tuple[int, int]
    clock: str = ""
    """The time of day as it is written."""


type Reading = list[list[Written]]
"""The dates in each of some texts."""


def dates_in(
    text: str, order: DateOrder = "ymd", *, short: bool = False, counted: bool = False
) -> list[Written]:
    """Return a text's dates, from left to right.

    With `short`, years have two digits. With `counted`, four digits after a date are no time.
    """
    found: list[Written] = []
    for pattern in (_SHORT if short else _FULL)[order]:
        at = 0
        while match := pattern.search(text, at):
            written = _written(match, counted)
            if written and not any(_overlap(written.span, other.span) for other in found):
                found.append(written)
            at = written.span[1] if written else match.start() + 1
    return sorted(found, key=lambda written: written.span)


def readings(texts: Sequence[str], *, short: bool = False) -> dict[DateOrder, Reading]:
    """Return each different way to read the dates of texts that were written alike.

    One 13-05-2024 rules out that the month comes first. Where no order fits all, all are returned.
    """
    every = {order: _reading(texts, order, short) for order in ORDERS}
    dated = {order: [bool(dates) for dates in reading] for order, reading in every.items()}
    any_order = [any(column) for column in zip(*dated.values(), strict=True)]
    fitting = [order for order in ORDERS if dated[order] == any_order] or list(ORDERS)
    different: dict[DateOrder, Reading] = {}
    for order in fitting:
        if any(dated[order]) and every[order] not in different.values():
            different[order] = every[order]
    return different


def reading_in(order: DateOrder, texts: Sequence[str], *, short: bool = False) -> Reading:
    """Return the dates in the order that a person gave, unless they can be read in only one."""
    possible = readings(texts, short=short)
    if len(possible) == 1:
        return next(iter(possible.values()))
    return _reading(texts, order, short)


def yearless_days(texts: Sequence[str]) -> list[int]:
    """Return numbers that put May30 before Jun01, and Dec30 before Jan02. Zeros for other texts.

    Digits such as 30-05 may count other things, so they must give close days within a month.
    """
    options = [[0] * len(texts)]
    for pattern in (*_YEARLESS, *_YEARLESS_DIGITS):
        found = [match for text in texts if (match := pattern.search(text))]
        if found and len(found) == len(texts):
            days = [31 * _month(match["month"]) + int(match["day"]) for match in found]
            first = max(set(days), key=lambda day: min((day - x - 1) % _YEAR for x in set(days)))
            days = [(day - first) % _YEAR for day in days]
            close = all(late - early <= _LONGEST_PAUSE for early, late in pairwise(sorted(days)))
            if pattern in _YEARLESS or (close and max(days) < 31):
                options.append(days)
    return max(options, key=lambda days: len(set(days)))


def order_question(
    texts: Sequence[str],
    possible: dict[DateOrder, Reading],
    where: str = "",
    option: str = "--date-order",
    *,
    or_none: bool = False,
) -> Question:
    """Ask which of the `possible` readings is meant, with a text that shows how they differ."""

    def differ(index: int) -> tuple[int, bool]:
        dates = [reading[index] for reading in possible.values()]
        return len({found[-1].time for found in dates if found}), any(dates)

    shown = max(range(len(texts)), key=differ)
    answers = []
    for order, reading in possible.items():
        time = reading[shown][-1].time if reading[shown] else None
        means = f"{time.day} {_MONTHS[time.month - 1].title()} {time.year}" if time else "no date"
        answers.append(
            Answer(f"{ORDERS[order]}: {means}", f"{option} {order}", {"date_order": order})
        )
    if or_none:
        answers.append(Answer("It is no date", f"{option} none", {"date_order": "none"}))
    return Question("date_order", f'Which date is "{texts[shown]}"{where}?', tuple(answers))


def _reading(texts: Sequence[str], order: DateOrder, short: bool) -> Reading:
    reading = [dates_in(text, order, short=short) for text in texts]
    # If one of the numbers after the dates can be no time of day, they all count something.
    for text, dates in zip(texts, reading, strict=True):
        if any(not x.clock and re.match(r"[-_ ]\d{4}(?!\d)", text[x.span[1] :]) for x in dates):
            return [dates_in(text, order, short=short, counted=True) for text in texts]
    return reading


def _written(match: re.Match[str], counted: bool) -> Written | None:
    year = int(match["year"])
    if year < 100 and year not in _SHORT_YEARS:
        return None
    try:
        day = datetime(2000 + year % 100, _month(match["month"]), int(match["day"]))
    except ValueError:
        return None
    clock = _CLOCK.match(match.string, match.end())
    if clock and not (counted and is_bare(clock[0])):
        hour, minute, second = (int(clock[key] or 0) for key in ("hour", "minute", "second"))
        if clock["half"] and hour <= 12:
            hour = hour % 12 + 12 * (clock["half"] in "pP")
        if hour < 24 and minute < 60 and second < 60:
            time = day.replace(hour=hour, minute=minute, second=second)
            return Written(time, (match.start(), clock.end()), clock[0])
    return None if match.string[match.end() :][:1].isdecimal() else Written(day, match.span())


def _month(text: str) -> int:
    return (
        int(text) if text.isdecimal() else [x[:3] for x in _MONTHS].index(text[:3].casefold()) + 1
    )


def is_bare(clock: str) -> bool:
    """Whether a time of day is four digits, which may as well count images."""
    return bool(re.fullmatch(r"[-_ ]+\d{4}", clock))


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]
