"""The sample sheet: what was grown in each pot of each series."""

import re
import shlex
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.choices import DateOrder
from napari_leafseg.io.cells import Line
from napari_leafseg.io.questions import Answer, Question, Unanswered
from napari_leafseg.io.sheet_files import MAX_COLUMNS, is_workbook, read_tables
from napari_leafseg.io.sheet_values import tidied

if TYPE_CHECKING:
    from napari_leafseg.io.project import Project

SHEET_KEY = "sheet"

_HEADINGS = {  # the first that a sheet has is taken
    "series": ("series", "tray", "flat", "plate", "folder"),
    "pot": ("pot", "position", "pos", "well", "cell"),
    "image": ("image", "file", "filename", "photo", "picture", "path"),
}
_FILLER = re.compile(r"_?(id|name|no|nr|num|number|label|position|file)$")
_USUAL = {"genotypes": "genotype", "treatments": "treatment"}
_TITLE_ROWS = 50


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
    def unpacked(cls, packed: dict[str, Any]) -> "Sheet":
        rows = tuple(SheetRow(a, b, c, d, tuple(values)) for a, b, c, d, values in packed["rows"])
        columns, notes = tuple(packed["columns"]), tuple(packed["notes"])
        return cls(packed["name"], columns, rows, notes, packed["holder"])


class _Table(NamedTuple):
    headings: list[str]
    keys: dict[str, int]
    """The index of the column for each of series, pot and image that has one."""
    lines: list[Line]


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
    given = {k: _plain(v) for k, v in (("series", series_column), ("pot", pot_column)) if v}
    headings, keys, lines = _chosen(path, read_tables(path), given, tab)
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
        series, pot, image = (_key(cells[keys[k]]) if k in keys else "" for k in _HEADINGS)
        if "pot" not in keys and {"row", "column"} <= columns.keys():
            pot = _pot_at(columns["row"][at], columns["column"][at])
        rows.append(SheetRow(line, series, pot, image, tuple(x[at] for x in columns.values())))
    holder = _FILLER.sub("", headings[keys["series"]]) if "series" in keys else "series"
    return Sheet(path.name, tuple(columns), tuple(rows), tuple(notes), holder)


def save_sheet(project: "Project", sheet: Sheet | None) -> None:
    project.update_settings(**{SHEET_KEY: sheet and sheet.packed()})


def load_sheet(project: "Project") -> Sheet | None:
    packed = project.setting(SHEET_KEY)
    return Sheet.unpacked(packed) if packed else None


def _chosen(
    path: Path, cuts: dict[str, list[Line]], given: dict[str, str], tab: str | None
) -> _Table:
    if tab is not None:
        if not is_workbook(path) or not (same := [x for x in cuts if _plain(x) == _plain(tab)]):
            raise LeafsegError(f"{path} has no tab {tab}.")
        cuts = {name: cuts[name] for name in ([tab] if tab in cuts else same)}
    tables = {name: table for name, lines in cuts.items() if (table := _table(lines, given))}
    if not tables:
        wanted = " and ".join(given.values()) or "series (or tray), pot or image"
        raise LeafsegError(
            f"{path} needs a row of headings with {wanted}, and rows below it. "
            "Other headings can be named with --sheet-series and --sheet-pot."
        )
    if len(tables) > 1 and is_workbook(path):
        answers = (Answer(x, f"--sheet-tab {shlex.quote(x)}", {"tab": x}) for x in tables)
        text = f"Which tab of {path.name} is the sample sheet?"
        raise Unanswered([Question("tab", text, tuple(answers))])
    return max(tables.values(), key=lambda table: (len(table.keys), len(table.headings)))


def _table(lines: list[Line], given: dict[str, str]) -> _Table | None:
    """The header is the row that names most keys, and is the widest of those."""
    best, top = None, (0, 0)
    for at, (_, cells) in enumerate(lines[:_TITLE_ROWS]):
        headings = [_plain(cell) for cell in cells[: MAX_COLUMNS + 1]]
        keys = _keys(headings, given)
        score = len(keys), sum(map(bool, headings))
        if keys and given.keys() <= keys.keys() and score[1] > 1 and score > top:
            rows = [x for x in lines[at + 1 :] if not _repeats(x[1], cells)]
            best, top = _Table(headings, keys, rows), score
    return best if best and best.lines else None


def _repeats(cells: list[str], header: list[str]) -> bool:
    return [cell.casefold() for cell in cells] == [cell.casefold() for cell in header]


def _keys(headings: list[str], given: dict[str, str]) -> dict[str, int]:
    keys = {role: headings.index(name) for role, name in given.items() if name in headings}
    short = [_FILLER.sub("", heading) or heading for heading in headings]

    def take(role: str, words: tuple[str, ...]) -> None:
        found = [i for word in words for i, own in enumerate(short) if own == word]
        if role not in given and (free := [i for i in found if i not in keys.values()]):
            keys.setdefault(role, free[0])

    for role, words in _HEADINGS.items():
        take(role, words)
    # Plants are the series if each is photographed alone, and else they may be named like pots.
    if "pot" not in keys and not {"row", "column"} <= {*headings}:
        take("pot" if "series" in keys else "series", ("plant",))
    return keys


def _plain(heading: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", heading).lower())
    plain = "_".join(words)
    return _USUAL.get(plain, "column" if plain == "col" else plain)


def _key(cell: str) -> str:
    """A column of whole numbers with a gap in it is saved as 1.0, 2.0 by some programs."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def _pot_at(row: str, column: str) -> str:
    """Rows are lettered, so row 2 and column 3 is B3."""
    row, column = _key(row), _key(column)
    if re.fullmatch(r"\d\d?", row) and 1 <= int(row) <= 26:
        row = chr(ord("A") + int(row) - 1)
    return f"{row}{column}" if row.isalpha() else f"{row} {column}".strip()
