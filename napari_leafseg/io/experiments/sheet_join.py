"""Which row of a sample sheet belongs to which pot. Where that is in doubt, none does."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from napari_leafseg.io.experiments.name_labels import spelled_alike
from napari_leafseg.io.experiments.sheets import Sheet, SheetRow, load_sheet
from napari_leafseg.io.imaging.images import SUFFIXES
from napari_leafseg.io.store.layouts import read_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.name_parts import TRAYS, ImageFinder, name_key, parts_of
from napari_leafseg.io.timelapse.timelines import timeline
from napari_leafseg.traits.columns import GROUP_COLUMNS, is_ours
from napari_leafseg.words import some_of

type Place = tuple[str, str | None]
"""A series, and a pot's name. None stands for all of a series that has no grid."""


@dataclass(frozen=True)
class Join:
    columns: tuple[str, ...] = ()
    values: Mapping[Place, Sequence[str]] = field(default_factory=dict)
    problems: tuple[str, ...] = ()

    @property
    def matched(self) -> int:
        return len(self.values)

    def of(self, series: str, pot: str | None) -> dict[str, str | None]:
        """Return every column's value for a plant in this pot, or in none."""
        values = self.values.get((series, pot or None)) or [""] * len(self.columns)
        return {column: value or None for column, value in zip(self.columns, values, strict=True)}


def join_project(project: Project) -> Join:
    """Join a project's sheet to its series and their pots, as they are now."""
    with project.transaction() as db:
        if not (sheet := load_sheet(project)):
            return Join()
        used = "SELECT series FROM frames WHERE position >= 0"
        query = f"SELECT id, name FROM series WHERE id IN ({used})"
        grids = {name: read_layout(project, key).grid for key, name in db.execute(query).fetchall()}
    return join_sheet(sheet, {name: x.names if x else () for name, x in grids.items()})


def foreseen_problems(sheet: Sheet, series: Sequence[str]) -> tuple[str, ...]:
    """Return what is amiss with a sheet before any grid is known, if its pots are right."""
    pots = sorted({_pot_key(x.pot): x.pot for x in reversed(sheet.rows) if x.pot}.values())
    joins = (join_sheet(sheet, dict.fromkeys(series, own), each_pot=False) for own in (pots, ()))
    return max(joins, key=lambda join: join.matched).problems


def join_sheet(sheet: Sheet, pots: Mapping[str, Sequence[str]], *, each_pot: bool = True) -> Join:
    """`pots` has the pots' names for every series: none for a series that has no grid.

    A column that is named like one of the results gets `sheet_` before it. A series with no row
    at all is a problem, and with `each_pot` so is a pot with none.
    """
    finder = _Finder(sheet, pots)
    claims, faults = defaultdict(list), defaultdict(list)
    for row in sheet.rows:
        places, fault = finder.places(row)
        for place in places:
            claims[place].append(row)
        if fault:
            faults[fault].append(row.line)
    values, doubles = {}, []
    for place, rows in claims.items():
        if (shared := _shared(sheet, rows)) is not None:
            values[place] = shared
        else:
            doubles.append(f"{_text(place)} (lines {some_of([row.line for row in rows])})")
    problems = [f"{_lines(lines)}: {fault}." for fault, lines in faults.items()]
    if doubles:
        problems.append(f"These match several rows, so they get none: {some_of(doubles, 20)}.")
    claimed, missing = {series for series, _ in claims}, []
    for series, own in pots.items():
        if series not in claimed:
            missing.append(series)
        elif each_pot:
            missing += [_text((series, pot)) for pot in own if (series, pot) not in claims]
    if missing:
        problems.append(f"No row matches {some_of(missing, 20)}.")
    columns: list[str] = []
    for column in sheet.columns:
        while is_ours(column) or column in columns:
            column = f"sheet_{column}"
        columns.append(column)
    return Join(
        tuple(columns), values, tuple(f"{sheet.name}: {x}" for x in (*problems, *sheet.notes))
    )


def series_of_images(sheet: Sheet, names: Sequence[str]) -> list[str | None]:
    """Return the series that the sheet gives each image, or None if it gives none or several."""
    images, claims = ImageFinder(names), defaultdict(set)
    rows = [row for row in sheet.rows if row.image and row.series]
    for row, series in zip(rows, spelled_alike([row.series for row in rows]), strict=True):
        if len(found := images.named(row.image)) == 1:
            claims[found[0]].add(series)
    return [next(iter(claims[name])) if len(claims[name]) == 1 else None for name in names]


class _Finder:
    """Finds the places that a row names."""

    def __init__(self, sheet: Sheet, pots: Mapping[str, Sequence[str]]) -> None:
        self._pots, self._holder = pots, name_key(sheet.holder)
        self._by_pot = any(row.pot for row in sheet.rows)
        self._by_series = any(row.series or row.image for row in sheet.rows)
        stills = [name for name in pots if PurePosixPath(name).suffix.lower() in SUFFIXES]
        self._images = ImageFinder(stills)
        # Stills of one tray on several days differ only in their dates.
        undated = timeline(stills, [None] * len(stills)).undated
        self._core = {name: name for name in pots} | dict(zip(stills, undated, strict=True))
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for name, core in self._core.items():
            self._exact[name_key(name)].append(name)
            for key in _keys_within(core):
                self._loose[key].append(name)
        self._named = {name_key(row.series) for row in sheet.rows}
        self._pot_keys: dict[str, dict[tuple[str, ...], list[str]]] = {}

    def places(self, row: SheetRow) -> tuple[list[Place], str]:
        """Return a row's places, and what is wrong if some or all are not found."""
        if not self._by_series and not any(self._pots.values()):  # each pot is photographed alone
            series, fault = self._series(row.pot, ("pot",))
            return [(name, None) for name in series], fault
        if row.series and row.pot and (alone := self._pot_alone(row)):
            return [(name, None) for name in alone], ""
        if row.image and len(stills := self._images.named(row.image)) == 1:
            series, fault = stills, ""
        elif row.series:
            series, fault = self._series(row.series, self._holder)
        elif row.image:
            series, fault = [], f"{'several' if stills else 'no'} still images are {row.image}"
        elif self._by_series or len(self._pots) > 1:
            series, fault = [], "no series is given"
        else:
            series, fault = list(self._pots), ""
        places: list[Place] = []
        for name in series:
            own, missed = self._pots_of(name, row.pot)
            places += [(name, pot) for pot in own]
            fault = fault or missed
        return places, fault

    def _pot_alone(self, row: SheetRow) -> list[str]:
        """Return the series that shows just this pot, such as tray1_A2."""
        tray = f"{' '.join(self._holder)} {row.series}" if row.series.isdecimal() else row.series
        key = name_key(f"{tray} {row.pot}")
        found = self._exact.get(key) or self._loose.get(key, [])
        if len({name_key(self._core[name]) for name in found}) > 1:
            return []
        return [name for name in found if not self._pots[name]]

    def _series(self, text: str, holder: tuple[str, ...]) -> tuple[list[str], str]:
        if text in self._pots:
            return [text], ""
        key = name_key(text)
        found = self._exact.get(key) or self._images.named(text)
        if not found and key:
            if len(key) == 1 and key[0].isdecimal():  # 3 is tray 3, but neither day 3 nor IMG_3
                words = TRAYS | {"plant"} if holder == ("series",) else {"".join(holder)}
                near = [
                    name for word in sorted(words) for name in self._loose.get((word, *key), ())
                ]
            else:
                near = self._loose.get(key, [])
                if len(key) == 2 and key[0] in TRAYS and key[1].isdecimal():
                    near = [*near, *self._exact.get(key[1:], ())]
            # A series that the sheet names in full is not meant by a part of its name.
            found = [name for name in dict.fromkeys(near) if name_key(name) not in self._named]
            if len({name_key(self._core[name]) for name in found}) == 1:
                return found, ""
        if len(found) > 1:
            return [], f"{text} may be any of {some_of(found)}"
        return found, "" if found else f"no series is called {text or 'nothing'}"

    def _pots_of(self, series: str, pot: str) -> tuple[Sequence[str | None], str]:
        own = self._pots[series]
        if not pot:
            return ([], "no pot is given") if own and self._by_pot else (own or [None], "")
        if not own:
            return [], f"{series} has no pot grid yet"
        if series not in self._pot_keys:
            self._pot_keys[series] = defaultdict(list)
            for name in own:
                self._pot_keys[series][_pot_key(name)].append(name)
        found = [pot] if pot in own else self._pot_keys[series].get(_pot_key(pot), [])
        if len(found) == 1:
            return found, ""
        return [], f"{series} has no such pot; its pots are {own[0]} to {own[-1]}"


def _pot_key(name: str) -> tuple[str, ...]:
    key = name_key(name)
    return key[1:] if key[:1] == ("pot",) else key


def _keys_within(name: str) -> set[tuple[str, ...]]:
    """Return the keys of all runs of a name's parts, except those that are only numbers."""
    parts = parts_of(name)
    return {
        name_key(name[first.span[0] : last.span[1]])
        for at, first in enumerate(parts)
        for last in parts[at:]
        # `Col` is not `Col-0`, and `tray1` is not `tray1-2`.
        if first.word and not _number_follows(name, last.span[1])
    }


def _number_follows(name: str, at: int) -> bool:
    return name[at : at + 1] in ("-", ".") and name[at + 1 : at + 2].isdecimal()


def _shared(sheet: Sheet, rows: list[SheetRow]) -> list[str] | None:
    """Return a place's values. It may have a row for each image, if those agree on its group."""
    if len(rows) > 1 and len({row.image for row in rows if row.image}) < len(rows):
        return None
    columns = [set(values) - {""} for values in zip(*(row.values for row in rows), strict=True)]
    if any(
        len(x) > 1 for name, x in zip(sheet.columns, columns, strict=True) if name in GROUP_COLUMNS
    ):
        return None
    return [min(values) if len(values) == 1 else "" for values in columns]


def _text(place: Place) -> str:
    return " ".join(filter(None, place))


def _lines(lines: list[int]) -> str:
    return f"line {lines[0]}" if len(lines) == 1 else f"lines {some_of(lines)}"
