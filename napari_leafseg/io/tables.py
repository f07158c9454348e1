"""Writing a table whose rows come frame by frame, and whose columns are known only at the end."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from napari_leafseg.io.files import replacing
from napari_leafseg.traits.tables import Row

FRAME_COLUMNS = ("image", "series", "frame", "time")

_FORMULA = re.compile(r"[=+\-@\s]")


class Table:
    """Rows wait in the file `spool`, so that a long series takes no memory."""

    def __init__(self, spool: IO[str], columns: Sequence[str]) -> None:
        self._spool = spool
        self._columns = dict.fromkeys((*FRAME_COLUMNS, *columns))
        self.is_empty = True

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = {key: _cell(key, value) for key, value in row.items()}
            self._columns |= dict.fromkeys(cells)
            self._spool.write(json.dumps(cells) + "\n")
            self.is_empty = False

    def write(self, path: Path) -> None:
        self._spool.seek(0)
        with (
            replacing(path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.DictWriter(file, sorted(self._columns, key=lambda name: name == "note"))
            writer.writeheader()
            writer.writerows(map(json.loads, self._spool))


def _cell(column: str, value: str | int | float | None) -> str | int | None:
    if isinstance(value, float):
        return f"{value:.4f}"
    # A spreadsheet would run text that starts like a formula. With ./ a path is still that path.
    if isinstance(value, str) and _FORMULA.match(value):
        return f"./{value}" if column == "image" else f"'{value}"
    return value
