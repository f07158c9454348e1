"""What to publish, as plain values that an output folder remembers."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Self

from napari_leafseg.errors import LeafsegError

REPORT = "report.html"
WORKBOOK = "results.xlsx"
FIGURES = "figures"
MOVIES = "movies"
FORMATS = ("svg", "pdf")
MAX_RANKS = 12

type TableName = Literal["plants", "leaves"]


@dataclass(frozen=True)
class Chart:
    """One figure: a trait against time, as the mean and standard error of groups of plants."""

    trait: str
    table: TableName = "plants"
    ranks: tuple[int, ...] = ()
    """For leaves: a panel for each of these ranks, or with none, the mean of a plant's leaves."""
    by: tuple[str, ...] | None = None
    """The first column gives the colours and the rest the panels. None is `Results.default_by`."""
    since: str = "experiment"
    """Time 0: the first image of the "experiment" or of each "series", or an ISO date."""

    def __post_init__(self) -> None:
        _check_since(self.since)
        if self.ranks and self.table != "leaves":
            raise LeafsegError("Only a trait of leaves can be drawn by leaf rank.")
        object.__setattr__(self, "ranks", tuple(sorted(set(map(int, self.ranks)))))
        if len(self.ranks) > MAX_RANKS:
            raise LeafsegError(f"One figure has room for {MAX_RANKS} leaf ranks at most.")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**_with_tuples(values))


@dataclass(frozen=True)
class Publication:
    """The files to write beside the tables."""

    excel: bool = True
    report: bool = True
    movies: bool = True
    formats: tuple[str, ...] = FORMATS
    """Those of the figures. With none, the figures are only in the report."""
    charts: tuple[Chart, ...] = ()
    """These are drawn besides the usual ones, which follow `by` and `since`."""
    by: tuple[str, ...] | None = None
    since: str = "experiment"
    fps: float | None = None
    """Frames per second. None suits the length of each movie."""

    def __post_init__(self) -> None:
        _check_since(self.since)
        if unknown := set(self.formats) - set(FORMATS):
            raise LeafsegError(f"Figures are SVG or PDF, not {min(unknown)}.")
        if self.fps is not None and not 0.1 <= self.fps <= 120:
            raise LeafsegError("A movie has from 0.1 to 120 frames per second.")

    @property
    def is_empty(self) -> bool:
        return not (self.excel or self.report or self.movies or self.formats)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        charts = tuple(map(Chart.from_json, values["charts"]))
        return cls(**_with_tuples(values | {"charts": charts}))


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in values.items()}


def _check_since(since: str) -> None:
    if since not in ("experiment", "series"):
        try:
            if date.fromisoformat(since).isoformat() != since:  # as for 2024-W22
                raise ValueError
        except ValueError:
            raise LeafsegError(
                f"Time cannot count from '{since}'. "
                "Give experiment, series, or a date such as 2024-05-31."
            ) from None


NOTHING = Publication(excel=False, report=False, movies=False, formats=())
