"""The tables and captioned pictures that the report's template lays out."""

from typing import NamedTuple

import pandas as pd

from napari_leafseg.io.publishing.words import heading

_MOST_ROWS = 500


class Tile(NamedTuple):
    address: str
    image: str
    title: str
    lines: tuple[str, ...] = ()


class Listing(NamedTuple):
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    more: int
    """How many rows are not shown."""


def listing(table: pd.DataFrame, *, as_headings: bool = True) -> Listing:
    """Without `as_headings`, the columns keep the names that they have in files."""
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
    rows = [list(map(_shown, row)) for row in table.head(_MOST_ROWS).itertuples(index=False)]
    headings = list(map(heading, table) if as_headings else table)
    return Listing(headings, numeric, rows, len(table) - len(rows))


def _shown(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:z.4f}".rstrip("0").rstrip(".")
    return str(value)
