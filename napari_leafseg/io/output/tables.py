"""Writing a table whose rows come frame by frame, and whose columns are known only at the end."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from napari_leafseg.io.files import replacing
from napari_leafseg.traits.columns import Row

_FORMULA = re.compile(r"'*[=+\-@\s]")  # Text that looks guarded is guarded too, so none is lost.
_NEGATIVE = re.compile(r"-\d*\.?\d+")


class Table:
    """Rows wait in the file `spool`, so that a long series takes no memory."""

    def __init__(self, spool: IO[str], columns: Sequence[str]) -> None:
        self._spool = spool
        self._columns = dict.fromkeys(columns)
        self.is_empty = True

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = {key: cell(key, value) for key, value in row.items() if value is not None}
            self._columns |= dict.fromkeys(row)
            self._spool.write(json.dumps(cells) + "\n")
            self.is_empty = False

    def write(self, path: Path) -> None:
        self._spool.seek(0)
        with (
            replacing(path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.DictWriter(file, sorted(self._columns, key=lambda name: name == "note"))
            writer.writerow({name: cell("", name) for name in self._columns})
            writer.writerows(map(json.loads, self._spool))


def original_text(column: str, guarded: str) -> str:
    """Return the text of a table's cell as it was, without its guard against formulas."""
    bare = guarded.removeprefix(_guard(column))
    return bare if _needs_guard(column, bare) else guarded


def cell(column: str, value: str | int | float) -> str | int:
    """Return a value as a CSV file has it."""
    if isinstance(value, float):
        return f"{value:z.4f}"
    if isinstance(value, str) and _needs_guard(column, value):
        return _guard(column) + value
    return value


def _needs_guard(column: str, text: str) -> bool:
    """A spreadsheet would run text that starts like a formula. A negative number is none."""
    return bool(_FORMULA.match(text)) and (column == "image" or not _NEGATIVE.fullmatch(text))


def _guard(column: str) -> str:
    return "./" if column == "image" else "'"  # With ./ a path is still that path.
