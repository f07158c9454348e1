"""The rank of each leaf on its plant: 0 for a cotyledon, then from 1 in order of emergence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_leafseg.traits.phyllotaxis import COTYLEDONS, MOST_LEAVES, Look, places_of
from napari_leafseg.traits.shapes import turn

COTYLEDON = 0

_FEWEST_FRAMES = 3
_SAME_BEARING = 20.0  # degrees
_SAME_REACH = (0.75, 1.6)
_LARGER = 1.25  # A leaf that turns up this much longer than the youngest is older than that.
_GREW = 1.2


@dataclass(frozen=True)
class Rank:
    number: int | None
    """None for what seems to be no leaf of its own."""
    estimated: bool = False
    """Whether it comes from sizes and angles, since the leaf was not seen to emerge in turn."""
    corrected: bool = False
    """Whether a person set it."""
    emerged: int | None = None
    """The frame in which the leaf first showed, unless it was there before."""


@dataclass(frozen=True, eq=False)
class Course:
    """A leaf in each frame that has it, with the camera's movement taken out. See `Look`."""

    leaf: int
    frames: np.ndarray
    bearings: np.ndarray
    reaches: np.ndarray
    stalks: np.ndarray
    is_fixed: bool = False
    """Whether a person set or accepted it in any frame."""

    @property
    def first(self) -> int:
        return int(self.frames[0])

    @property
    def last(self) -> int:
        return int(self.frames[-1])

    def reach_at(self, frame: int) -> float:
        return float(np.interp(frame, self.frames, self.reaches))

    def overlaps(self, other: "Course") -> bool:
        return self.first <= other.last and other.first <= self.last

    def joined(self, later: "Course") -> "Course":
        names = ("frames", "bearings", "reaches", "stalks")
        parts = {name: np.append(getattr(self, name), getattr(later, name)) for name in names}
        return replace(self, is_fixed=self.is_fixed or later.is_fixed, **parts)  # type: ignore[arg-type]


def rank_leaves(courses: Sequence[Course], start: int = 0) -> dict[int, Rank]:
    """Return the ranks of one plant's leaves, by id. `start` is the series' first clear frame."""
    ranks = {course.leaf: Rank(None, estimated=True) for course in courses}
    frames = np.unique(np.concatenate([course.frames for course in courses]))
    leaves, heirs = _rejoined(courses)
    old = [leaf for leaf in leaves if leaf.first == frames[0]]
    late = [leaf for leaf in leaves if leaf.first > frames[0] and not _is_fleeting(leaf, frames)]
    if len(old) + len(late) > MOST_LEAVES:
        return ranks
    places, following = _places(old, [], frames)
    youngest = old[int(np.argmax(places))] if following > COTYLEDONS else None
    young, uncovered, reordered = _in_order_of_age(late, youngest)
    if late:
        old += uncovered
        places, following = _places(old, young, frames)
    germinated = frames[0] > start and len(old) <= COTYLEDONS
    for leaf, place in zip(old, places, strict=True):
        ranks[leaf.leaf] = Rank(_number(place), True, emerged=leaf.first if germinated else None)
    for place, leaf in enumerate(young, following):
        ranks[leaf.leaf] = Rank(_number(place), leaf in reordered, emerged=leaf.first)
    return ranks | {heir: replace(ranks[leaf], estimated=True) for heir, leaf in heirs.items()}


def divergences(bearings: Mapping[int, float]) -> dict[int, float]:
    """Return the degrees to each true leaf from the one before, given their bearings by rank.

    They are measured the way the spiral winds, so they lie near 137.5 for either hand.
    """
    turns = {
        rank: float(turn(bearings[rank - 1], bearing))
        for rank, bearing in bearings.items()
        if rank > 1 and rank - 1 in bearings
    }
    hand = 1 if np.sin(np.radians(list(turns.values()))).sum() >= 0 else -1
    return {rank: hand * degrees % 360 for rank, degrees in turns.items()}


def _number(place: int) -> int:
    return max(place - COTYLEDONS + 1, COTYLEDON)


def _rejoined(courses: Sequence[Course]) -> tuple[list[Course], dict[int, int]]:
    """Join each leaf that turns up where one was lost for good to that one, whose heir it is."""
    leaves: list[Course] = []
    heirs = {}
    for course in sorted(courses, key=lambda x: (x.first, -x.reaches[0], x.leaf)):
        misses = [
            (miss, index)
            for index, lost in enumerate(leaves)
            if lost.last < course.first
            and _SAME_REACH[0] * lost.reaches[-1]
            < course.reaches[0]
            < _SAME_REACH[1] * lost.reaches[-1]
            and (miss := abs(float(turn(lost.bearings[-1], course.bearings[0])))) < _SAME_BEARING
        ]
        if misses:
            index = min(misses)[1]
            heirs[course.leaf], leaves[index] = leaves[index].leaf, leaves[index].joined(course)
        else:
            leaves.append(course)
    return leaves, heirs


def _is_fleeting(leaf: Course, frames: np.ndarray) -> bool:
    """Return whether it came and went as no leaf does. It would shift the rank of all after it."""
    if leaf.is_fixed or leaf.last == frames[-1]:
        return False
    seen, since = len(leaf.frames), np.count_nonzero(frames >= leaf.first)
    grew = leaf.reaches.max() > _GREW * leaf.reaches[0]
    return seen < _FEWEST_FRAMES or (not grew and seen < since / 2)


def _in_order_of_age(
    late: Sequence[Course], youngest: Course | None
) -> tuple[list[Course], list[Course], set[Course]]:
    """Return the leaves that emerged, oldest first, and those older than the first `youngest`.

    The set has those whose turn is told by size: they came together, or were found late.
    """
    young: list[Course] = []
    uncovered, reordered = [], set()
    for leaf in late:
        at = len(young)
        while at and _outgrows(leaf, young[at - 1]):
            at -= 1
        if not at and youngest and _outgrows(leaf, youngest):
            uncovered.append(leaf)
            continue
        if at < len(young):
            reordered.update([leaf, *young[at:]])
        elif young and young[-1].first == leaf.first:
            reordered.update([leaf, young[-1]])
        young.insert(at, leaf)
    return young, uncovered, reordered


def _outgrows(leaf: Course, other: Course) -> bool:
    return bool(leaf.reaches[0] > _LARGER * other.reach_at(leaf.first))


def _places(
    old: Sequence[Course], young: Sequence[Course], frames: np.ndarray
) -> tuple[list[int], int]:
    """Order the leaves that were there from the start, whether or not they showed."""
    # Growth is compared over frames that most of them have.
    end = int(np.quantile([leaf.last for leaf in old], 0.25, method="higher"))
    looks = []
    for leaf in old:
        is_timed = leaf.first == frames[0] < end <= leaf.last
        reach = float(leaf.reaches[0])
        growth = np.log(leaf.reach_at(end) / reach) if is_timed else np.nan
        looks.append(Look(float(leaf.bearings[0]), reach, float(leaf.stalks[0]), growth))
    return places_of(looks, [float(leaf.bearings[:_FEWEST_FRAMES][-1]) for leaf in young])
