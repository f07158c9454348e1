"""The tables of leaves and plants in memory, from which every figure and total is derived."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import pandas as pd

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.output.tables import original_text
from napari_leafseg.io.publishing.choices import TableName
from napari_leafseg.io.publishing.clock import Clock, clock_of
from napari_leafseg.traits.columns import (
    FRAME_COLUMNS,
    GROUP_COLUMNS,
    LEAF_COLUMNS,
    PLANT_COLUMNS,
    TEXT_COLUMNS,
    Row,
    is_ours,
    title_of,
)

PLANT = ["series", "plant"]
FRAME = ["series", "frame"]
MOST_GROUPS = 24
EMERGENCE = "emergence_days"

_OF_FIGURES = re.compile(r"n_plants|time_(day|hour|minute|second|frame)s")
_FIRST_TRAITS = ("whole_area_mm2", "area_mm2", "whole_area_px", "area_px")
_MORE_TITLES = {EMERGENCE: "Emergence (days since the first image)", "confidence": "Confidence"}


def is_text(column: str) -> bool:
    """The sample sheet's columns are text, so that line 007 is not line 7."""
    return column in TEXT_COLUMNS or not is_ours(column)


class Results:
    """What was not measured is NaN, or "" in a column of text."""

    def __init__(self, leaves: pd.DataFrame, plants: pd.DataFrame) -> None:
        self.leaves, self.plants = _typed(leaves, LEAF_COLUMNS), _typed(plants, PLANT_COLUMNS)
        self.frames = self.plants.drop_duplicates(FRAME)
        self.each_plant = self.plants.dropna(subset="plant").drop_duplicates(PLANT)
        self._clocks: dict[str, Clock] = {}

    @classmethod
    def read(cls, out_dir: Path) -> Self:
        return cls(_read(out_dir / "leaves.csv"), _read(out_dir / "plants.csv"))

    @classmethod
    def of_rows(cls, leaves: Iterable[Row], plants: Iterable[Row]) -> Self:
        return cls(pd.DataFrame(list(leaves)), pd.DataFrame(list(plants)))

    def table(self, name: TableName) -> pd.DataFrame:
        return self.plants if name == "plants" else self.leaves

    def traits(self, name: TableName) -> dict[str, str]:
        """Return the axis title of each trait that has values, the likeliest choice first."""
        table = self.table(name)
        titles = {x: _MORE_TITLES.get(x) or title_of(x) for x in table}
        columns = [x for x in table if titles[x] != x and table[x].notna().any()]
        first = [x for x in _FIRST_TRAITS if x in columns]
        return {column: titles[column] for column in (*first, *columns)}

    @property
    def sheet_columns(self) -> list[str]:
        """Those with values, but none whose name a figure's own numbers have."""
        hers = (x for x in self.plants if not (is_ours(x) or _OF_FIGURES.fullmatch(x)))
        return [x for x in hers if self.levels(x)]

    @property
    def groupings(self) -> list[str]:
        """The columns that plants can be grouped by."""
        return [*self.sheet_columns, *(x for x in ("series", "pot") if self.levels(x))]

    @property
    def default_by(self) -> tuple[str, ...]:
        """Genotype and treatment. For one that is missing, another column that tells groups apart.

        With no sample sheet, trays are the groups.
        """
        fitting = [x for x in self.sheet_columns if self.levels(x) <= MOST_GROUPS]
        usual = [x for x in GROUP_COLUMNS if x in fitting]
        plants = len(self.each_plant)
        others = [x for x in fitting if x not in usual and 1 < self.levels(x) <= plants / 2]
        by = (*usual, *others)[:2]
        return by or (("series",) if 1 < self.levels("series") <= min(12, plants / 2) else ())

    @property
    def ranks(self) -> list[int]:
        """Those of the true leaves."""
        ranks = self.leaves["leaf_rank"]
        return sorted(map(int, ranks[ranks > 0].unique()))

    def levels(self, column: str) -> int:
        return len(self.groups(column))

    def groups(self, column: str) -> set[str]:
        return set(self.plants[column].unique()) - {""}

    def clock(self, since: str = "experiment") -> Clock:
        if since not in self._clocks:
            self._clocks[since] = clock_of(self.frames, since)
        return self._clocks[since]


def _read(path: Path) -> pd.DataFrame:
    try:
        texts = list(filter(is_text, pd.read_csv(path, nrows=0)))
        table = pd.read_csv(
            path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""]
        )
    except (OSError, ValueError) as error:
        raise LeafsegError(f"Cannot read {path}: {error}.") from error
    for column in texts:
        cells = table[column]
        table[column] = cells.map({x: original_text(column, x) for x in cells.dropna().unique()})
    return table.rename(columns=lambda name: original_text("", name))


def _typed(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    table = table.reindex(columns=list(dict.fromkeys((*FRAME_COLUMNS, *columns, *table, "note"))))
    return pd.DataFrame(
        {
            name: cells.astype(object).fillna("") if is_text(name) else cells.astype(float)
            for name, cells in table.items()
        }
    )
