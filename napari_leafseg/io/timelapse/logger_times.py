"""The times in a logger's table: dates, a spreadsheet's serial numbers, or time since a start."""

import re
import warnings
from datetime import datetime
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import Line, number_in
from napari_leafseg.io.timelapse.times import time_from

TIME_HEADING = re.compile(
    r"date|time|^(uhr)?zeit|^datum|^fecha|^hora\b|^heure|^tijd|elapsed"
    r"|^\W*(sec(ond)?s?|minutes|hours|t\W+(s|min|h))\W*$",
    re.IGNORECASE,
)

_ADVICE = "Write it as 2024-02-01 13:00:00, or give a time format such as %d/%m/%Y %H:%M."
_SINCE = re.compile(r"(?:(s|sec|second|ms|min|minute|h|hour|d|day)s? )?since (.+)", re.IGNORECASE)
_YEAR_LAST = re.compile(
    r"\d\d?([/.-])\d\d?\1(\d\d|\d{4})(,?) \d\d?:\d\d(:\d\d)?( ?[AP]M)?", re.IGNORECASE
)
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00)?|12:00(:00)? AM)$")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SERIAL_1970 = 25569
_SERIAL_DAYS = 36892, 73051  # 2001 to 2100


def read_times(path: Path, headings: list[str], rows: list[Line], given: str | None) -> np.ndarray:
    """Return seconds since 1970 on the logger's own clock. `given` is the user's time format."""
    columns = [i for i, heading in enumerate(headings) if TIME_HEADING.search(heading)]
    if given and (since := _SINCE.fullmatch(given.strip())):
        unit = (since[1] or "s").lower()
        elapsed = _elapsed(path, rows, columns[0], _SECONDS.get(unit) or _SECONDS[unit[0]])
        return (time_from(since[2]) - datetime(1970, 1, 1)).total_seconds() + elapsed
    line, cells = rows[0]
    written = [i for i in columns if number_in(cells[i]) is None]
    if given or any(not _is_duration(cells[i]) for i in written):
        return _dates(path, rows, written or columns, given)
    days = number_in(cells[columns[0]]) or 0
    if _SERIAL_DAYS[0] <= days < _SERIAL_DAYS[1]:
        return _serials(path, rows, columns)
    raise LeafsegError(
        f'{path}, line {line}: "{cells[columns[0]]}" has no date. If it counts from a start, give '
        'a time format such as "seconds since 2024-02-01 13:00", or minutes, hours or days.'
    )


def _is_duration(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*\d+(:\d\d){1,2}([.,]\d+)?\s*", cell))


def _seconds(path: Path, rows: list[Line], column: int, unit: float) -> np.ndarray:
    """Return a column of h:mm:ss, or of numbers that count `unit` seconds each."""
    seconds = []
    for line, cells in rows:
        cell = cells[column]
        if _is_duration(cell):
            parts = zip(cell.replace(",", ".").split(":"), (3600, 60, 1), strict=False)
            seconds.append(sum(float(part) * weight for part, weight in parts))
        elif (number := number_in(cell)) is not None and np.isfinite(number):
            seconds.append(number * unit)
        else:
            raise LeafsegError(f'{path}, line {line}: "{cell}" is not a time like those above it.')
    return np.array(seconds)


def _elapsed(path: Path, rows: list[Line], column: int, unit: float) -> np.ndarray:
    seconds = _seconds(path, rows, column, unit)
    for index in np.flatnonzero(np.diff(seconds) < 0)[:1]:
        raise LeafsegError(f"{path}, line {rows[index + 1][0]}: the time starts again. Add dates.")
    return seconds


def _serials(path: Path, rows: list[Line], columns: list[int]) -> np.ndarray:
    """Whole days take their time of day from the next column."""
    seconds = _seconds(path, rows, columns[0], _SECONDS["d"])
    if len(columns) > 1 and not (seconds % _SECONDS["d"]).any():
        seconds += _seconds(path, rows, columns[1], _SECONDS["d"])
    cells = [row[i].strip() for _, row in rows for i in columns[:2]]
    if not any(re.search(r"[.,]\d{3}|:", cell) for cell in cells):
        raise LeafsegError(
            f'{path}, line {rows[0][0]}: "{cells[0]}" has too few decimals to tell the time of '
            "day. Format that column as date and time, and save the file again."
        )
    return np.rint(seconds - _SERIAL_1970 * _SECONDS["d"])


def _dates(path: Path, rows: list[Line], parts: list[int], given: str | None) -> np.ndarray:
    import pandas as pd

    parts.sort(key=lambda i: not re.search(r"\d+[-/. ]+\w+[-/., ]+\d", rows[0][1][i]))
    columns = [[" ".join(cells[i].split()) for _, cells in rows] for i in parts[:2]]
    if len(columns) > 1 and all(map(_MIDNIGHT.search, columns[0])):  # a spreadsheet's plain date
        columns[0] = [_MIDNIGHT.sub("", text) for text in columns[0]]
    if ":" in columns[0][0]:
        columns = columns[:1]
    texts = [" ".join(row).strip() for row in zip(*columns, strict=True)]
    if len(set(texts)) < len(texts) and not given and not any(":" in text for text in texts):
        raise LeafsegError(f'{path} has dates, but no column headed "time" with the time of day.')
    if given:
        formats = [given]
    else:
        texts = [re.sub(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$", r"\1", t) for t in texts]
        formats = _formats(texts[0])
    try:
        parsed = [
            pd.to_datetime(texts, format=f, errors="coerce").tz_localize(None) for f in formats
        ]
    except ValueError as error:
        raise LeafsegError(f"Cannot read the times in {path}: {error}.") from error
    whole = [times for times in parsed if not times.hasnans]
    if not whole:
        bad = max(int(times.isna().argmax()) for times in parsed)
        raise LeafsegError(
            f'{path}, line {rows[bad][0]}: "{texts[bad]}" is no known time. {_ADVICE}'
        )
    if not whole[0].equals(whole[-1]):
        raise LeafsegError(
            f'{path}, line {rows[0][0]}: "{texts[0]}" may have the day or the month first. '
            + _ADVICE
        )
    return whole[0].to_numpy("datetime64[ms]").astype(float) / 1000


def _formats(text: str) -> list[str]:
    """Return the formats that a date and time may be written in."""
    from pandas.tseries.api import guess_datetime_format

    # pandas guesses neither years of two digits nor every hour with AM or PM.
    if found := _YEAR_LAST.fullmatch(text):
        mark, year, comma, seconds, half = found.groups()
        clock = f"{'%I' if half else '%H'}:%M{':%S' if seconds else ''}"
        clock += f"{half[:-2]}%p" if half else ""
        orders = ["%d.%m"] if mark == "." else [f"%d{mark}%m", f"%m{mark}%d"]
        return [f"{o}{mark}{'%Y' if len(year) == 4 else '%y'}{comma} {clock}" for o in orders]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(text, dayfirst=first) for first in (True, False)}
    formats = sorted(guess for guess in guesses if guess and not guess.startswith("%Y"))
    if re.match(r"\d\d?\.\d\d?\.\d", text):  # with dots, the day always comes first
        formats = [guess for guess in formats if guess.startswith("%d")]
    return formats or ["ISO8601"]
