"""The sample sheet: what was grown in each pot of each series."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.sheet_files import MAX_COLUMNS, is_workbook
from napari_leafseg.io.experiments.sheet_headers import KEYS, find_table, without_filler
from napari_leafseg.io.experiments.sheet_values import tidied
from napari_leafseg.io.timelapse.choices import DateOrder

if TYPE_CHECKING:
    from napari_leafseg.io.store.project import Project

SHEET_KEY = "sheet"


class SheetRow(NamedTuple):
    line: int
    series: str
    """Empty if the sheet gives none, as are `pot` and `image`."""
    pot: str
    image: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: tuple[str, ...]
    """The headings of the rows' `values`, in lower case with underscores."""
    rows: tuple[SheetRow, ...]
    notes: tuple[str, ...] = ()
    holder: str = "series"
    """The heading of the series' column: under Tray, 3 means tray 3."""

    @property
    def names_series_of_images(self) -> bool:
        return any(row.image and row.series for row in self.rows)

    def packed(self) -> dict[str, Any]:
        """Return a value that JSON can hold."""
        return dict(vars(self))

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> Sheet:
        rows = tuple(SheetRow(a, b, c, d, tuple(values)) for a, b, c, d, values in packed["rows"])
        columns, notes = tuple(packed["columns"]), tuple(packed["notes"])
        return cls(packed["name"], columns, rows, notes, packed["holder"])


def read_sheet(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    tab: str | None = None,
    series_column: str | None = None,
    pot_column: str | None = None,
) -> Sheet:
    """Read a CSV file or an Excel workbook. The two headings are needed only if they are unusual.

    If it raises `Unanswered`, call it again with an answer's `changes` too.
    """
    named = {"series": series_column, "pot": pot_column}
    headings, keys, lines = find_table(path, {k: v for k, v in named.items() if v}, tab)
    if max(len(cells) for _, cells in lines) > MAX_COLUMNS or len(headings) > MAX_COLUMNS:
        raise LeafsegError(f"{path} has over {MAX_COLUMNS} columns, too many for a sample sheet.")
    for line, cells in lines:
        # In a text file, a separator within a cell would shift the values after it.
        if len(cells) > len(headings) and not is_workbook(path):
            raise LeafsegError(f"{path}, line {line}: it has more values than there are headings.")
    table = [[*cells, *[""] * (len(headings) - len(cells))] for _, cells in lines]
    columns, notes = {}, []
    for index, heading in enumerate(headings):
        if heading and index not in keys.values():
            if heading in columns:
                raise LeafsegError(f"{path} has two columns headed {heading}. Rename one.")
            where = f"the column {heading} of {path.name}"
            columns[heading], own = tidied(heading, [x[index] for x in table], where, date_order)
            notes += own
    rows = []
    for at, ((line, _), cells) in enumerate(zip(lines, table, strict=True)):
        series, pot, image = (_key(cells[keys[k]]) if k in keys else "" for k in KEYS)
        if "pot" not in keys and {"row", "column"} <= columns.keys():
            pot = _pot_at(columns["row"][at], columns["column"][at])
        rows.append(SheetRow(line, series, pot, image, tuple(x[at] for x in columns.values())))
    holder = without_filler(headings[keys["series"]]) if "series" in keys else "series"
    return Sheet(path.name, tuple(columns), tuple(rows), tuple(notes), holder)


def save_sheet(project: Project, sheet: Sheet | None) -> None:
    project.update_settings(**{SHEET_KEY: sheet and sheet.packed()})


def load_sheet(project: Project) -> Sheet | None:
    packed = project.setting(SHEET_KEY)
    return Sheet.unpacked(packed) if packed else None


def _key(cell: str) -> str:
    """A column of whole numbers with a gap in it is saved as 1.0, 2.0 by some programs."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def _pot_at(row: str, column: str) -> str:
    """Rows are lettered, so row 2 and column 3 is B3."""
    row, column = _key(row), _key(column)
    if re.fullmatch(r"\d\d?", row) and 1 <= int(row) <= 26:
        row = chr(ord("A") + int(row) - 1)
    return f"{row}{column}" if row.isalpha() else f"{row} {column}".strip()
