"""The tables as one Excel file, in which numbers are numbers, times are times and text is text."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from napari_leafseg.io.output.tables import original_text
from napari_leafseg.io.publishing.results import is_text
from napari_leafseg.io.publishing.words import printable
from napari_leafseg.progress import Progress, silent

MAX_ROWS = 1_048_575
"""Excel's limit, below the header. A longer table goes on in further sheets."""

_TIMES = ("time", "emergence_time")
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(path: Path, tables: Sequence[Path], progress: Progress = silent) -> None:
    """Copy each CSV file to a sheet of its name, a row at a time."""
    book, total, done = Workbook(write_only=True), sum(x.stat().st_size for x in tables), 0

    def lines(table: Path) -> Iterator[str]:
        nonlocal done
        with table.open(encoding="utf-8", newline="") as file:
            for number, line in enumerate(file):
                done += len(line)
                if number % 500 == 0:
                    progress(done / total)
                yield line

    with ExitStack() as on_failure:
        on_failure.callback(_discard, book)
        for table in tables:
            rows = csv.reader(lines(table))
            _add_sheets(book, table.stem, next(rows), rows)
        on_failure.pop_all()
    book.save(path)


def _discard(book: Workbook) -> None:
    for sheet in book.worksheets:
        sheet.close()


def _add_sheets(book: Workbook, name: str, columns: list[str], rows: Iterator[list[str]]) -> None:
    texts = list(map(is_text, columns))
    for part in count(1):
        first = list(islice(rows, min(100, MAX_ROWS)))
        if part > 1 and not first:
            return
        sheet, length = book.create_sheet(name if part == 1 else f"{name} {part}"), 1
        _add_header(sheet, columns, first)
        for row in islice(chain(first, rows), MAX_ROWS):
            cells = zip(columns, texts, row, strict=True)
            sheet.append(
                None if not value else _text(sheet, column, value) if text else float(value)
                for column, text, value in cells
            )
            length += 1
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{length}"


def _add_header(sheet: Any, columns: list[str], sample: list[list[str]]) -> None:
    sheet.freeze_panes = "A2"
    for index, column in enumerate(columns):
        longest = max([len(column) + 2, *(len(row[index]) for row in sample)])
        width = 20 if column in _TIMES else min(longest + 2, 45)
        sheet.column_dimensions[get_column_letter(index + 1)].width = width
    header = [_string(sheet, original_text("", column)) for column in columns]
    for cell in header:
        cell.font = Font(name="Calibri", size=11, bold=True)
    sheet.append(header)


def _text(sheet: Any, column: str, value: str) -> Any:
    if column in _TIMES:
        return datetime.fromisoformat(value).replace(tzinfo=None)
    text = original_text(column, value)
    if text[0].isalnum():
        return _escaped(text)
    cell = _string(sheet, text)
    cell.quotePrefix = True  # It stays text even when the cell is edited.
    return cell


def _string(sheet: Any, text: str) -> Any:
    """openpyxl would take "=A1" for a formula, and "#N/A" for an error."""
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "s"
    return cell


def _escaped(text: str) -> str:
    """Excel would read the "_x0001_" of a scanner's file name as one control character."""
    return _LIKE_AN_ESCAPE.sub("_x005F_", printable(text))
