"""Opening an Excel workbook, to read its values row by row."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

type Tab = ReadOnlyWorksheet


def unpacked_bytes(path: Path) -> int:
    with ZipFile(path) as archive:
        return sum(part.file_size for part in archive.infolist())


@contextmanager
def open_tabs(path: Path) -> Iterator[list[Tab]]:
    """Yield a workbook's tabs, hidden ones too. A formula reads as its saved result."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        tabs = load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
        for tab in tabs:
            tab.reset_dimensions()  # Some programs state a wrong size, which would crop the rows.
        yield tabs


def merged_areas(tab: Tab) -> list[tuple[int, int, int, int]]:
    """Return the left, top, right and bottom of each merged cell, from 1."""
    from openpyxl.utils import range_boundaries

    with tab._get_source() as source:  # A read-only tab does not list its merged cells.
        areas = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    return [range_boundaries(area.decode()) for area in areas]


def to_nearest_second(moment: datetime) -> datetime:
    """Excel keeps a time as a fraction of a day, which may fall just short of its second."""
    return (moment + timedelta(seconds=0.5)).replace(microsecond=0)
