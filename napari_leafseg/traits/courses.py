"""A leaf's direction and reach through a series: all that its rank is told from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_leafseg.traits.shapes import turn

_SAME_BEARING = 20.0  # degrees
_SAME_REACH = (0.75, 1.6)
_STILL, _OUTGROWN, _DWARFED = 1.2, 1.35, 4.0  # ratios of reaches
_BY_FRAME = "frames", "times", "bearings", "reaches", "stalks", "confidences"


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
    confidences: np.ndarray
    """1 where the method gives none."""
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

    @property
    def gain(self) -> float:
        """How many times its first reach it grew to."""
        return float(self.growth[-1] / self.growth[0])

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
        joined: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(later, name)) for name in _BY_FRAME
        }
        return replace(self, **joined, is_fixed=self.is_fixed or later.is_fixed)

    def part(self, which: slice | np.ndarray) -> Course:
        kept: dict[str, Any] = {name: getattr(self, name)[which] for name in _BY_FRAME}
        return replace(self, **kept)


def untangled(courses: list[Course]) -> list[Course]:
    """Give an old leaf its first frames back from the id that went on with a leaf above it.

    The old leaf shows itself by turning up again where that id began, and by growing no more.
    `courses` are in order of appearance, as is the result.
    """
    leaves = list(courses)
    for at, late in enumerate(leaves):
        for other, taker in enumerate(leaves[:at]):
            if own := _frames_taken(late, taker):
                leaves[at] = replace(taker.part(slice(own)), leaf=late.leaf).followed_by(late)
                leaves[other] = taker.part(slice(own, None))
                break
    return sorted(leaves, key=lambda leaf: leaf.first)


def _frames_taken(late: Course, taker: Course) -> int:
    """Return how many of the first frames of `taker` showed the leaf that is now `late`."""
    size = late.growth[-1]
    # Every leaf was once as small as a speck in the heart, so such a one proves nothing.
    went_on = taker.last >= late.first and _OUTGROWN < taker.growth[-1] / size < _DWARFED
    if late.gain > _OUTGROWN or not went_on or taker.growth[0] * _OUTGROWN < late.growth[0]:
        return 0
    own = int(np.count_nonzero((taker.frames < late.first) & (taker.growth < _STILL * size)))
    return own if np.isfinite(late.misses_from(taker)[:own]).sum() > own / 2 else 0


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
