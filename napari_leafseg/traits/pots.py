"""A tray's grid of pots, and their names."""

import re
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import homography, project

MOST_A_SIDE = 52
_UNIT_SQUARE = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])


@dataclass(frozen=True)
class Grid:
    """Rows A, B, ... and columns 1, 2, ... of equal pots, as a camera sees them from any angle."""

    rows: int
    columns: int
    corners: tuple[tuple[float, float], ...]
    """The outer corners at A1, at the end of row A, at the last pot and at the start of its row."""
    confirmed: bool = False
    """Whether a person said that it is right."""
    rough: bool = False
    """Whether it is only a guess at where the pots lie: good for names, but not to measure by."""

    def __post_init__(self) -> None:
        _check_size(self.rows, self.columns)
        corners = np.asarray(self.corners, float)
        if corners.shape != (4, 2) or not np.isfinite(corners).all() or not _is_convex(corners):
            raise LeafsegError("A pot grid needs four corners, with no dent and no crossed sides.")
        object.__setattr__(self, "corners", tuple(map(tuple, corners.tolist())))

    @classmethod
    def over(cls, shape: tuple[int, ...], rows: int, columns: int) -> Grid:
        """Return the grid that fills an image."""
        return cls.at(_UNIT_SQUARE * shape[:2] - 0.5, rows, columns)

    @classmethod
    def at(cls, corners: np.ndarray, rows: int, columns: int, confirmed: bool = False) -> Grid:
        return cls(int(rows), int(columns), tuple(map(tuple, corners)), confirmed)

    @property
    def matrix(self) -> np.ndarray:
        """The 3x3 map to pixels from the tray, on which A1 reaches from (0, 0) to (1, 1)."""
        return homography(_UNIT_SQUARE * (self.rows, self.columns), np.array(self.corners))

    @property
    def is_exact(self) -> bool:
        return self.confirmed or not self.rough

    @property
    def names(self) -> list[str]:
        return [_name(row, column) for row, column in self._places]

    @property
    def centres(self) -> np.ndarray:
        """(N, 2), in the order of `names`."""
        return project(self.matrix, self._places + 0.5)

    @property
    def cells(self) -> np.ndarray:
        """(N, 4, 2) polygons, in the order of `names`."""
        corners = self._places[:, None] + _UNIT_SQUARE
        return project(self.matrix, corners.reshape(-1, 2)).reshape(-1, 4, 2)

    @property
    def _places(self) -> np.ndarray:
        return np.argwhere(np.ones((self.rows, self.columns)))

    def names_at(self, points: np.ndarray) -> list[str | None]:
        """Return the pot in which each of (N, 2) points lies, or None outside the grid."""
        places = np.floor(project(np.linalg.inv(self.matrix), np.reshape(points, (-1, 2))))
        return [
            _name(int(row), int(column))
            if 0 <= row < self.rows and 0 <= column < self.columns
            else None
            for row, column in places
        ]

    def carried(self, matrix: np.ndarray) -> Grid:
        """Return the same pots in the frame that a projective `matrix` leads to."""
        corners = project(matrix, np.array(self.corners))
        return replace(self, corners=tuple(map(tuple, corners)))

    def turned(self) -> Grid:
        """Return the same pots, named from the next corner."""
        corners = (*self.corners[1:], self.corners[0])
        return replace(self, rows=self.columns, columns=self.rows, corners=corners)

    def extended(self, top: int = 0, bottom: int = 0, left: int = 0, right: int = 0) -> Grid:
        """Add rows and columns, or drop them with negative numbers. The top is row A's side."""
        size = self.rows + top + bottom, self.columns + left + right
        _check_size(*size)
        corners = project(self.matrix, _UNIT_SQUARE * size - (top, left))
        return replace(self, rows=size[0], columns=size[1], corners=tuple(map(tuple, corners)))


def parse_grid_size(text: str) -> tuple[int, int]:
    """Return rows and columns.

    >>> parse_grid_size("4 x 5")
    (4, 5)
    """
    if not (match := re.fullmatch(r"\s*(\d{1,4})\s*[x\u00d7*]\s*(\d{1,4})\s*", text, re.I)):
        raise LeafsegError(f"'{text}' is no size of a pot grid. Give rows and columns, as in 4x5.")
    rows, columns = map(int, match.groups())
    _check_size(rows, columns)
    return rows, columns


def _check_size(rows: int, columns: int) -> None:
    if not (1 <= rows <= MOST_A_SIDE and 1 <= columns <= MOST_A_SIDE):
        raise LeafsegError(
            f"A pot grid has 1 to {MOST_A_SIDE} rows and columns, not {rows} x {columns}."
        )


def _name(row: int, column: int) -> str:
    laps, letter = divmod(row, len(ascii_uppercase))
    return f"{'A' * laps}{ascii_uppercase[letter]}{column + 1}"


def _is_convex(corners: np.ndarray) -> bool:
    sides = np.roll(corners, -1, 0) - corners
    turns = np.linalg.det(np.stack([sides, np.roll(sides, -1, 0)], 1))
    return bool((turns > 0).all() or (turns < 0).all())
