"""A leaf's direction and reach through a series: all that its rank is told from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_leafseg.traits.shapes import turn

_SAME_BEARING = 20.0  # degrees
_SAME_REACH = (0.75, 1.6)


@dataclass(frozen=True, eq=False)
class Course:
    """Each array has a value for each frame that has the leaf, free of the camera's movement."""

    leaf: int
    frames: np.ndarray
    times: np.ndarray
    """Rising, in any unit."""
    bearings: np.ndarray
    """In degrees."""
    reaches: np.ndarray
    """In pixels, from the plant's centre to the tip."""
    stalks: np.ndarray
    """The share of the reach that lies before the blade."""
    is_fixed: bool = False
    """Whether a person set or accepted it in any frame."""

    @property
    def first(self) -> int:
        return int(self.frames[0])

    @property
    def last(self) -> int:
        return int(self.frames[-1])

    @cached_property
    def growth(self) -> np.ndarray:
        """The reaches without their dips, which come from leaves rising at night or withering."""
        if len(self.reaches) < 2:
            return self.reaches
        from scipy.optimize import isotonic_regression

        return isotonic_regression(self.reaches).x

    @cached_property
    def bearing(self) -> float:
        """The median, since a tiny leaf's direction is unsure."""
        middle = self.bearings[len(self.bearings) // 2]
        return float(middle + np.median(turn(middle, self.bearings)))

    def reach_at(self, time: float | np.ndarray) -> np.ndarray:
        return np.interp(time, self.times, self.growth)

    def overlaps(self, other: Course) -> bool:
        return self.first <= other.last and other.first <= self.last

    def misses_from(self, other: Course) -> np.ndarray:
        """Return the degrees from `other`, in each of its frames, to where this one turned up.

        They are infinite where the two cannot be one leaf.
        """
        misses, ratios = (
            np.abs(turn(other.bearings, self.bearings[0])),
            self.reaches[0] / other.reaches,
        )
        alike = (misses < _SAME_BEARING) & (_SAME_REACH[0] < ratios) & (ratios < _SAME_REACH[1])
        return np.where(alike, misses, np.inf)

    def followed_by(self, later: Course) -> Course:
        return Course(
            self.leaf,
            np.append(self.frames, later.frames),
            np.append(self.times, later.times),
            np.append(self.bearings, later.bearings),
            np.append(self.reaches, later.reaches),
            np.append(self.stalks, later.stalks),
            self.is_fixed or later.is_fixed,
        )


def rejoined(courses: list[Course]) -> tuple[list[Course], dict[int, int]]:
    """Join each leaf that turns up where one was lost for good to that one.

    Returns the leaves in order of appearance, and the first id of each id that was joined on.
    """
    leaves: list[Course] = []
    heirs = {}
    for course in sorted(courses, key=lambda x: (x.first, -x.reaches[0], x.leaf)):
        misses = [course.misses_from(x)[-1] if x.last < course.first else np.inf for x in leaves]
        if np.isfinite(misses).any():
            index = int(np.argmin(misses))
            heirs[course.leaf] = leaves[index].leaf
            leaves[index] = leaves[index].followed_by(course)
        else:
            leaves.append(course)
    return leaves, heirs
