"""Reading a logger's CSV: a time in each row, with reference temperatures and air conditions."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import Line, number_in, read_lines
from napari_leafseg.io.imaging.rasters import plain_errors
from napari_leafseg.io.imaging.units import Unit, to_celsius, unit_in
from napari_leafseg.io.timelapse.logger_times import TIME_HEADING, read_times
from napari_leafseg.traits.references import HUMIDITY, Logger, check_name

_ROLES = {
    "wet": "wet",
    "dry": "dry",
    "air": "air",
    "reflected": "reflected",
    HUMIDITY: "rh|humidity",
}
_FILLER = (
    "t|temp|temperature|ref|reference|rel|relative|avg|mean"
    "|deg|degrees?|[cfk]|celsius|fahrenheit|kelvin|pct|percent"
)
_NO_WORD = re.compile(r"\(lgr s/n.*|[^a-z]")  # HOBOware ends a heading with serial numbers.


def read_logger(
    path: Path, columns: Mapping[str, str] | None = None, time_format: str | None = None
) -> Logger:
    """Return a logger's readings. Times are local, as the camera's are; a zone is ignored.

    `columns` gives the heading for `wet`, `dry`, `air`, `reflected`, `humidity` or any other
    reference. Plain headings such as `T_wet (°C)` or `RH` are found without it. `time_format` is
    that of `strptime`, or such as `seconds since 2024-05-01 08:00`.
    """
    with plain_errors(path):
        return _read(path, columns or {}, time_format)


def _read(path: Path, columns: Mapping[str, str], time_format: str | None) -> Logger:
    lines = [line for line in read_lines(path) if any(cell.strip() for cell in line[1])]
    headings, rows = _table(path, lines)
    chosen = _columns(path, headings, columns)
    times = read_times(path, headings, rows, time_format)
    readings = {}
    for name, index in chosen.items():
        written = [_split_unit(cells[index], name) for _, cells in rows]
        values = [number_in(number) for number, _ in written]
        if None in values:
            line, cells = rows[values.index(None)]
            raise LeafsegError(f'{path}, line {line}: "{cells[index]}" is not a number.')
        unit = Unit.CELSIUS if name == HUMIDITY else _unit_of(headings[index])
        stated = {own for _, own in written if own}
        if len(stated) > 1:
            raise LeafsegError(f"{path} has several units in its column {headings[index]}.")
        readings[name] = to_celsius(np.array(values, float), stated.pop() if stated else unit)
        low, high, kind = (0, 105, "a humidity in %") if name == HUMIDITY else (-80, 150, "in °C")
        if (wrong := np.flatnonzero((readings[name] < low) | (readings[name] > high))).size:
            line, cells = rows[wrong[0]]
            raise LeafsegError(
                f"{path}, line {line}: {cells[index]} cannot be {kind}. Leave missing values empty."
            )
    if HUMIDITY in readings and 0 < np.nanmax(readings[HUMIDITY], initial=0) <= 1:
        raise LeafsegError(f"The humidity in {path} is a fraction. Give it in %, such as 55.")
    if (np.diff(times) < 0).any() and (np.diff(times) > 0).any():
        for time in times[np.flatnonzero(np.diff(np.sort(times), append=np.inf) == 0)[:1]]:
            same = np.column_stack(list(readings.values()))[times == time]
            if len(np.unique(np.nan_to_num(same), axis=0)) > 1:
                raise LeafsegError(f"The clock in {path} runs backwards and repeats its times.")
    order = np.argsort(times, kind="stable")
    return Logger(path.name, times[order], {k: values[order] for k, values in readings.items()})


def _table(path: Path, lines: list[Line]) -> tuple[list[str], list[Line]]:
    """Return the headings, and the rows below them, without titles and a row of units."""
    dated = [i for i, (_, cells) in enumerate(lines) if _is_record(cells)]
    if not dated:
        raise LeafsegError(f"{path} has no readings: rows with a time and a number.")
    tops = [
        i
        for i, (_, cells) in enumerate(lines[: dated[-1]])
        if sum(bool(cell.strip()) for cell in cells) > 1
        and any(TIME_HEADING.search(cell) for cell in cells)
        and not any(re.match(r"\s*\d+[-/.:]\d", cell) for cell in cells)
    ]
    if not tops:
        raise LeafsegError(f"{path} needs a column headed time, with a date and a time of day.")
    first = next(i for i in dated if i > tops[0])
    top = max(i for i in tops if i < first)
    headings = [" ".join(cell.split()) for cell in lines[top][1]]
    for _, units in lines[top + 1 : first][:1]:
        for index, unit in enumerate(units[: len(headings)]):
            headings[index] += f" ({unit})" if unit_in(f"({unit})") else ""
    rows = [line for line in lines[first : dated[-1] + 1] if line[1] != lines[top][1]]
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(headings) :]):
            raise LeafsegError(f"{path}, line {line}: it has more values than there are headings.")
        cells.extend([""] * (len(headings) - len(cells)))
    return headings, rows


def _is_record(cells: list[str]) -> bool:
    """A row of readings has a time of day, or else starts with two numbers."""
    filled = [cell for cell in cells if cell.strip()]
    counted = len(filled) > 1 and None not in map(number_in, filled[:2])
    counted = counted and any(map(str.isdigit, filled[0]))  # not a row of units, such as -,-
    return counted or bool(re.search(r"\d:\d\d", " ".join(cells)))


def _split_unit(cell: str, name: str) -> tuple[str, Unit | None]:
    """Return a cell such as `21.5 °C` or `55%` without its unit, and a temperature's unit."""
    if name == HUMIDITY:
        return re.sub(r"%\s*(rh)?\s*$", "", cell, flags=re.IGNORECASE), None
    if found := re.fullmatch(r"(.*\d)\s*([°º\ufffd]? ?[CFK]|[℃℉])\s*", cell):
        return found[1], unit_in(f"({found[2]})")
    return cell, None


def _unit_of(heading: str) -> Unit:
    """The unit may also be a last letter, as in `T_air_F` or `AirTempK`."""
    letter = re.search(r"(?:[\W_]|(?i:temp|air|wet|dry)|T)([FK])$|_([fk])$", heading)
    return unit_in(f"{heading} ({letter[1] or letter[2]})" if letter else heading) or Unit.CELSIUS


def _column(path: Path, headings: list[str], given: str) -> int:
    """A heading may be given without its unit."""
    wanted, folded = " ".join(given.split()).casefold(), [each.casefold() for each in headings]
    bare = [re.split(r" ?[,(\[]", each)[0] for each in folded]
    found = [i for i, each in enumerate(folded if wanted in folded else bare) if each == wanted]
    if len(found) != 1:
        count = "several columns" if found else "no column"
        raise LeafsegError(f"{path} has {count} {given}. It has: {'; '.join(headings)}.")
    return found[0]


def _columns(path: Path, headings: list[str], given: Mapping[str, str]) -> dict[str, int]:
    chosen = {}
    for name, heading in given.items():
        check_name(name)
        chosen[name] = _column(path, headings, heading)
    for name, word in _ROLES.items():
        pattern = f"(?:{_FILLER})*(?:{word})(?:{_FILLER})*"
        letters = [_NO_WORD.sub("", heading.lower()) for heading in headings]
        found = [i for i, text in enumerate(letters) if re.fullmatch(pattern, text)]
        if name not in given and (found := [i for i in found if i not in chosen.values()]):
            if len(found) > 1:
                raise LeafsegError(f"{path} has several columns for {name}. Say which to take.")
            chosen[name] = found[0]
    if not chosen:
        raise LeafsegError(
            f"Say which columns of {path} hold wet, dry, air or humidity. "
            f"It has: {'; '.join(headings)}."
        )
    return chosen
