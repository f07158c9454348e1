"""The cells of a table of numbers, however a spreadsheet or an instrument saved it."""

import csv
import json
import re
from collections.abc import Generator
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.workbooks import Tab, open_tabs, to_nearest_second, unpacked_bytes

MAX_TEXT_BYTES = 100_000_000
MAX_CELLS = 20_000_000

type Line = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""

_NO_DATA = frozenset({"", "na", "n/a", "#n/a", "#nv", "null", "none", "-", "--", "---"})
_SEPARATORS = "\t;|,"
_SPACED_DECIMAL_COMMAS = re.compile(r" *(-?\d+(,\d+)? +)+-?\d+(,\d+)? *")
# Read as a fraction, a camera's count of "29,633" would pass for a temperature.
_QUOTED_THOUSANDS = re.compile(r'"([1-9]\d?),(\d{3})"')
_QUOTED_DECIMAL_COMMA = re.compile(r'"-?(\d+,(\d\d?|\d{4,})|0,\d+)"')
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_GLANCE_BYTES, _GLANCE_ROWS = 65_536, 100


def read_lines(path: Path, *, glance: bool = False) -> list[Line]:
    """Return the cells of each line that is not blank, or with `glance` of the first few.

    Tabs, `;`, `|`, `,` or spaces separate them. An Excel workbook gives its first visible sheet
    that holds a table, and not only notes.
    """
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise _too_large(path)
    with path.open("rb") as file:
        data = file.read(_GLANCE_BYTES if glance else -1)
    if data.startswith(b"PK\3\4"):
        with closing(_workbook_lines(path)) as rows:
            found = [row for row in islice(rows, _GLANCE_ROWS if glance else None) if row[1]]
        width = max((len(cells) for _, cells in found), default=0)
        if width * len(found) > MAX_CELLS:
            raise _too_large(path)
        return [(number, cells + [""] * (width - len(cells))) for number, cells in found]
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text or data.startswith(_OLD_WORKBOOK):
        raise LeafsegError(f"{path} is not text, or it is damaged. Save it as CSV or as .xlsx.")
    numbered = enumerate(re.split(r"\r\n?|\n", text.rstrip("\x1a")), 1)
    lines = [(number, line) for number, line in numbered if line.strip(" ")]
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?[\s,;]*', lines[0][1], re.IGNORECASE)):
        separator, lines = stated[1], lines[1:]
    else:
        separator = _separator([line for _, line in lines])
    if text.count(separator) > MAX_CELLS and separator != " ":
        raise _too_large(path)
    if separator == "," and not _QUOTED_DECIMAL_COMMA.search(text):
        lines = [(number, _QUOTED_THOUSANDS.sub(r"\1\2", line)) for number, line in lines]
    # A quoted cell may run over several lines.
    texts = (f"{line.strip() if separator == ' ' else line}\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    return [(lines[reader.line_num - 1][0], cells) for cells in reader]


def number_in(cell: str) -> float | None:
    """Return a cell's number, with either decimal mark: NaN for no data, and None for text."""
    try:
        return float(normalize("NFKC", cell).replace(",", ".").replace("−", "-").lstrip("'"))
    except ValueError:
        return float("nan") if cell.strip().lower() in _NO_DATA else None


def _too_large(path: Path) -> LeafsegError:
    return LeafsegError(
        f"{path} has over {MAX_TEXT_BYTES // 10**6} MB or {MAX_CELLS // 10**6} million cells. "
        "Split it."
    )


def _separator(lines: list[str]) -> str:
    # Titles and footers have few digits, so the line with the most is one of data.
    middle = lines[max(len(lines) // 2 - 10, 0) :][:20]
    typical = max(middle, key=lambda line: sum(map(str.isdigit, line)), default="")
    if _SPACED_DECIMAL_COMMAS.fullmatch(typical):
        return " "
    unquoted = re.sub('"[^"]*"', "", typical).strip(" ")
    return next((mark for mark in _SEPARATORS if mark in unquoted), " ")


def _workbook_lines(path: Path) -> Generator[Line]:
    # A cell takes about five times the bytes that it does in a CSV.
    if unpacked_bytes(path) > 5 * MAX_TEXT_BYTES:
        raise _too_large(path)
    with open_tabs(path) as tabs:
        rows = next(filter(_holds_table, tabs), tabs[0]).iter_rows(values_only=True)
        cells = 0
        for number, row in enumerate(rows, 1):
            if (cells := cells + len(row) + 1) > MAX_CELLS:
                raise _too_large(path)
            yield number, [_as_text(value) for value in row]


def _holds_table(tab: Tab) -> bool:
    rows = islice(tab.iter_rows(values_only=True), _GLANCE_ROWS)
    numbered = sum(sum(bool(re.search(r"\d", str(cell))) for cell in row) > 1 for row in rows)
    return tab.sheet_state == "visible" and numbered > 1


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return to_nearest_second(value).isoformat(" ")
    return "" if value is None else str(value)
