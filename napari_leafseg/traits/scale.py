"""The three ways to give millimetres, and the map from pixels that each leads to."""

import math
import re
from dataclasses import dataclass

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import area_gain, project
from napari_leafseg.traits.pots import Grid

_MM_IN = {"mm": 1, "cm": 10}
_SHORTEST_LINE = 5  # pixels
_SQUARE = 0.03  # pitches that differ by less than this share are taken to be equal
_FOCAL_LENGTH = 1.1  # in lengths of the grid's longer side, as when it nearly fills a usual photo


@dataclass(frozen=True)
class Line:
    """Two points, and how far apart they are on the tray."""

    start: tuple[float, float]
    end: tuple[float, float]
    mm: float

    def __post_init__(self) -> None:
        _check_length(self.mm, "The scale line's length")
        for name in "start", "end":
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        if not _SHORTEST_LINE <= math.dist(self.start, self.end) < math.inf:
            raise LeafsegError(f"A scale line must be at least {_SHORTEST_LINE} pixels long.")

    @property
    def ends(self) -> np.ndarray:
        return np.array([self.start, self.end])


@dataclass(frozen=True)
class Pitch:
    """From the middle of one pot to the middle of the next."""

    mm: float
    """From A1 to A2."""
    down_mm: float | None = None
    """From A1 to B1. Without it, the pots' proportions are taken from the image."""

    def __post_init__(self) -> None:
        for mm in self.mm, self.mm if self.down_mm is None else self.down_mm:
            _check_length(mm, "The pot pitch")


@dataclass(frozen=True)
class PixelSize:
    """Millimetres per pixel. In a tilted view of a grid, it holds at the grid's middle."""

    mm: float

    def __post_init__(self) -> None:
        _check_length(self.mm, "A pixel's size")


Scale = Line | Pitch | PixelSize


def millimetre_map(scale: Scale, grid: Grid | None) -> np.ndarray | None:
    """Return the 3x3 map to millimetres from the frame that `scale` and `grid` are given in.

    An exact grid undoes the frame's tilt. A pitch without one gives None.
    """
    if grid is None or not grid.is_exact:
        if isinstance(scale, Pitch):
            return None
        flat, middle = np.eye(3), np.zeros((1, 2))
    else:
        given = scale.down_mm and scale.down_mm / scale.mm if isinstance(scale, Pitch) else None
        flat = np.diag([given or pot_proportion(grid), 1, 1]) @ np.linalg.inv(grid.matrix)
        middle = grid.centres.mean(0, keepdims=True)
    match scale:
        case Line():
            factor = scale.mm / math.dist(*project(flat, scale.ends))
        case PixelSize():
            factor = scale.mm / math.sqrt(area_gain(flat, middle)[0])
        case Pitch():
            factor = scale.mm
    return np.diag([factor, factor, 1]) @ flat


def pot_proportion(grid: Grid) -> float:
    """Return the pitch from A1 to B1 over that from A1 to A2, allowing for foreshortening."""
    corners = np.array(grid.corners)
    camera = np.diag([_FOCAL_LENGTH * np.ptp(corners, axis=0).max()] * 2 + [1])
    camera[:2, 2] = corners.mean(0)
    down, across = np.linalg.norm(np.linalg.solve(camera, grid.matrix)[:, :2], axis=0)
    return 1.0 if abs(math.log(down / across)) < _SQUARE else float(down / across)


def millimetres_in(text: str) -> float:
    """
    >>> millimetres_in("2,5 cm")
    25.0
    """
    if re.match(r"\s*[1-9]\d*,\d{3}(?!\d)", text):
        raise LeafsegError(f"The comma in '{text}' may mark thousands. Write it without one.")
    plain = text.strip().lower().replace(",", ".")
    unit = plain[-2:] if plain[-2:] in _MM_IN else "mm"
    try:
        return float(plain.removesuffix(unit)) * _MM_IN[unit]
    except ValueError:
        raise LeafsegError(f"'{text}' is no length. Give millimetres, such as 12.5.") from None


def parse_pitch(text: str) -> Pitch:
    """Read one pitch in millimetres, or the one along a row and the one down a column.

    >>> parse_pitch("52,5 x 60 mm")
    Pitch(mm=52.5, down_mm=60.0)
    """
    parts = re.split("[x\u00d7]", text.lower().replace("mm", "").replace(",", "."), maxsplit=1)
    try:
        return Pitch(*map(float, parts))
    except ValueError:
        raise LeafsegError(f"'{text}' is no pot pitch. Give millimetres: 50, or 50x60.") from None


def parse_line(text: str) -> Line:
    """Read the row and column of each end, and then the length in millimetres."""
    try:
        top, left, bottom, right, mm = map(float, text.split(","))
    except ValueError:
        raise LeafsegError(f"'{text}' is no scale line. Give ROW,COLUMN,ROW,COLUMN,MM.") from None
    return Line((top, left), (bottom, right), mm)


def _check_length(mm: float, what: str) -> None:
    if not 0 < mm < math.inf:
        raise LeafsegError(f"{what} must be a number of millimetres above 0, not {mm:g}.")
