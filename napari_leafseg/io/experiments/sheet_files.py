"""The cells of a sample sheet's file, as text.

A sheet holds names, so unlike in `cells` no character is replaced, and the digits cannot tell which
separator is meant: the headings do that later.
"""

import csv
import io
import json
import re
from datetime import datetime, time
from pathlib import Path

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import Line
from napari_leafseg.io.imaging.rasters import plain_errors
from napari_leafseg.io.workbooks import (
    Tab,
    merged_areas,
    open_tabs,
    to_nearest_second,
    unpacked_bytes,
)

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 200
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm"

_MAX_UNPACKED = 10 * MAX_BYTES
_EXCEL_ROWS = 2**20
_OTHER_SUFFIXES = ".xls", ".xlsb", ".ods", ".numbers"
_INVISIBLE = re.compile("[\0\u00ad\u200b\u2060\ufeff]")  # or Col-0 could be two genotypes


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_tables(path: Path) -> dict[str, list[Line]]:
    """Return the rows that are not empty: for each visible tab, or as each separator cuts them."""
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise LeafsegError(f"{path} cannot be read in this format. Save it as .xlsx or CSV.")
    with plain_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path, f"{MAX_BYTES // 10**6} MB")
        return _tabs(path) if is_workbook(path) else _separated(path)


def _too_large(path: Path, limit: str) -> LeafsegError:
    return LeafsegError(f"{path} has over {limit}, which is too much for a sample sheet.")


def _add(path: Path, lines: list[Line], number: int, cells: list[str]) -> None:
    cells = [" ".join(_INVISIBLE.sub("", cell).split()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    if len(lines) > MAX_ROWS:
        raise _too_large(path, f"{MAX_ROWS:,} rows")
    if cells:
        lines.append((number, cells))


def _separated(path: Path) -> dict[str, list[Line]]:
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise LeafsegError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or .xlsx.") from None
    tables: dict[str, list[Line]] = {}
    broken = 0
    for mark in [mark for mark in ",;\t|" if mark in text] or [","]:
        reader = csv.reader(
            io.StringIO(text, None), delimiter=mark, skipinitialspace=True, strict=True
        )
        lines: list[Line] = []
        try:
            for cells in reader:
                _add(path, lines, reader.line_num, cells)
            tables[mark] = lines
        except csv.Error:  # as it must where another separator follows a quoted cell
            broken = lines[-1][0] + 1 if lines else 1
    if broken and not any(sum(len(x) > 1 for _, x in lines) > 1 for lines in tables.values()):
        raise LeafsegError(f"{path}, line {broken}: a quotation mark is out of place.")
    return tables


def _tabs(path: Path) -> dict[str, list[Line]]:
    if unpacked_bytes(path) > _MAX_UNPACKED:
        raise _too_large(path, f"{_MAX_UNPACKED // 10**6} MB when unpacked")
    with open_tabs(path) as tabs:
        return {tab.title: _rows(path, tab) for tab in tabs if tab.sheet_state == "visible"}


def _rows(path: Path, tab: Tab) -> list[Line]:
    rows: dict[int, list[str]] = {}
    for number, values in enumerate(tab.iter_rows(values_only=True), 1):
        if number > _EXCEL_ROWS or len(rows) > MAX_ROWS:
            raise _too_large(path, f"{MAX_ROWS:,} rows")
        if any(value is not None for value in values):
            rows[number] = [_text(value) for value in values[: MAX_COLUMNS + 1]]
    _fill_merged(tab, rows)
    lines: list[Line] = []
    for number, cells in rows.items():
        _add(path, lines, number, cells)
    return lines


def _fill_merged(tab: Tab, rows: dict[int, list[str]]) -> None:
    """A cell that is merged downwards, such as a tray's name, stands for each of its rows."""
    last = max(rows, default=0)
    for column, top, _, bottom in merged_areas(tab):
        for value in rows.get(top, [])[column - 1 : column]:
            for cells in filter(None, map(rows.get, range(top + 1, min(bottom, last) + 1))):
                cells.extend([""] * (column - len(cells)))
                cells[column - 1] = value


def _text(value: object) -> str:
    if isinstance(value, datetime):
        moment = to_nearest_second(value)
        return (moment.date() if moment.time() == time() else moment).isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)
