"""Where a sample sheet's table is, and which of its columns name series, pots and images."""

import re
import shlex
import unicodedata
from pathlib import Path
from typing import NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import Line
from napari_leafseg.io.experiments.sheet_files import MAX_COLUMNS, is_workbook, read_tables
from napari_leafseg.io.questions import Answer, Question, Unanswered

KEYS = {  # the first heading that a sheet has is taken
    "series": ("series", "tray", "flat", "plate", "folder"),
    "pot": ("pot", "pot_position", "position", "pos", "well", "cell"),
    "image": ("image", "file", "photo", "picture", "path"),
}
NO_COLUMN = "none"

_FILLER = re.compile(r"(?<=.)(_?(id|name|no|nr|num|number|label|file))+$")
_USUAL = {"genotypes": "genotype", "treatments": "treatment", "col": "column"}
_TITLE_ROWS = 50
_OFFERED = 12


class Table(NamedTuple):
    headings: list[str]
    """In lower case, with underscores."""
    keys: dict[str, int]
    """The index of the column for each of series, pot and image that has one."""
    lines: list[Line]

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in self.lines]


def find_table(path: Path, named: dict[str, str], tab: str | None) -> Table:
    """`named` has the headings that a person gave for series and pot, or `NO_COLUMN`."""
    given = {key: _plain(heading) for key, heading in named.items()}
    cuts = read_tables(path)
    if tab is not None:
        if not is_workbook(path) or not (same := [x for x in cuts if _plain(x) == _plain(tab)]):
            raise LeafsegError(f"{path} has no tab {tab}.")
        cuts = {name: cuts[name] for name in ([tab] if tab in cuts else same)}
    tables = {name: table for name, lines in cuts.items() if (table := _table(lines, given))}
    tables = {name: table for name, table in tables.items() if table.keys} or tables
    if not tables:
        wanted = " and ".join(x for x in named.values() if x != NO_COLUMN) or "series and pot"
        raise LeafsegError(f"{path} needs a row of headings with {wanted}, and rows below it.")
    if len(tables) > 1 and is_workbook(path):
        answers = (Answer(x, f"--sheet-tab {shlex.quote(x)}", {"tab": x}) for x in tables)
        text = f"Which tab of {path.name} is the sample sheet?"
        raise Unanswered([Question("tab", text, tuple(answers))])
    table = max(tables.values(), key=lambda table: (len(table.keys), len(table.headings)))
    for key in "series", "pot":
        if key not in given and (columns := _candidates(table, key)):
            raise Unanswered([_column_question(path, table, key, columns)])
    if not table.keys and not _has_row_and_column(table.headings):
        raise LeafsegError(f"{path} needs a column that names series, pots or images.")
    return table


def without_filler(heading: str) -> str:
    """`tray_id` and `tray_number` are `tray`."""
    return _FILLER.sub("", heading)


def _table(lines: list[Line], given: dict[str, str]) -> Table | None:
    """The header is the row that names most keys, and is the widest of those."""
    required = {key for key, heading in given.items() if heading != NO_COLUMN}
    best, top = None, (0, 0)
    for at, (_, cells) in enumerate(lines[:_TITLE_ROWS]):
        headings = [_plain(cell) for cell in cells[: MAX_COLUMNS + 1]]
        keys = _keys(headings, given)
        score = len(keys), sum(map(bool, headings))
        if required <= keys.keys() and score[1] > 1 and score > top:
            rows = [x for x in lines[at + 1 :] if not _repeats(x[1], cells)]
            best, top = Table(headings, keys, rows), score
    return best if best and best.lines else None


def _repeats(cells: list[str], header: list[str]) -> bool:
    return [cell.casefold() for cell in cells] == [cell.casefold() for cell in header]


def _keys(headings: list[str], given: dict[str, str]) -> dict[str, int]:
    keys = {key: headings.index(name) for key, name in given.items() if name in headings}
    forms = headings, [without_filler(heading) for heading in headings]

    def take(key: str, words: tuple[str, ...]) -> None:
        found = [i for word in words for form in forms for i, own in enumerate(form) if own == word]
        if key not in given and (free := [i for i in found if i not in keys.values()]):
            keys.setdefault(key, free[0])

    for key, words in KEYS.items():
        take(key, words)
    # Plants are the series if each is photographed alone, and else they may be named like pots.
    if "pot" not in keys and not _has_row_and_column(headings):
        take("pot" if "series" in keys else "series", ("plant",))
    return keys


def _has_row_and_column(headings: list[str]) -> bool:
    return {"row", "column"} <= {*headings}


def _candidates(table: Table, key: str) -> list[int]:
    """Return the columns that may be a missing key: those with which no two rows are alike."""
    keys, headings = table.keys, table.headings
    if key in keys or "image" in keys or (key == "pot" and _has_row_and_column(headings)):
        return []
    known = [*keys.values()]
    if "pot" not in keys and _has_row_and_column(headings):
        known += [headings.index("row"), headings.index("column")]
    free = [i for i, heading in enumerate(headings) if heading and i not in known]
    if not known:
        return free

    def different(columns: list[int]) -> int:
        return len(set(zip(*map(table.column, columns), strict=True)))

    rows = len(table.lines)
    if rows < 3 or different(known) > rows / 2:  # a few rows that match twice are mistakes
        return []
    return [i for i in free if different([*known, i]) > 0.7 * rows]


def _column_question(path: Path, table: Table, key: str, columns: list[int]) -> Question:
    def answer(label: str, heading: str) -> Answer:
        return Answer(label, f"--sheet-{key} {heading}", {f"{key}_column": heading})

    answers = [
        answer(f"{table.headings[i]}, such as {table.column(i)[0]}", table.headings[i])
        for i in columns[:_OFFERED]
    ]
    what = "the series, such as trays" if key == "series" else "the pots"
    text = f"Which column of {path.name} names {what}?"
    return Question(f"{key}_column", text, (*answers, answer("None of them", NO_COLUMN)))


def _plain(heading: str) -> str:
    plain = "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", heading).lower()))
    return _USUAL.get(plain, plain)
