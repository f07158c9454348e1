"""When a plant's leaves emerged, which is not always when they were first found.

A leaf may be found late, from under another, and a speck in the heart may pass for a leaf.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_leafseg.traits.courses import Course

_FEWEST_FRAMES = 3
_GREW = 1.2  # times its first reach
_LARGER = 1.3  # A leaf that turns up so much longer than the youngest is not new,
_TINY = 0.3  # unless it is shorter than this share of the longest.
_SPECK, _OUT_OF_THE_HEART = 0.7, 1.5  # times the usual reach of a new leaf
_WINDOW = 1 / 6  # of the series: the time over which a speed is measured
_DELAY = 0.3  # Leaves are found at reaches that vary by this share, so not quite in turn.
_IDLE = 0.3  # of the speed of the plant's fastest leaves
_LINGERING = 2.0  # times as long in the heart as other leaves


class Birth(NamedTuple):
    time: float
    """The plant's first time, for a leaf that was there by then."""
    doubt: float
    """The standard deviation of `time`."""
    seen: bool
    """Whether it was seen to emerge then."""
    reach: float = np.nan
    """At the plant's first time, if it was there."""
    frame: float = np.nan
    """In which it was seen to emerge."""


def births_of(leaves: Sequence[Course]) -> dict[Course, Birth]:
    """Return the births of one plant's leaves. What seems to be no leaf is left out."""
    times = np.unique(np.concatenate([leaf.times for leaf in leaves]))
    if len(times) == 1:
        return {leaf: Birth(times[0], 1.0, False, leaf.reaches[0]) for leaf in leaves}
    plant = _Plant([leaf for leaf in leaves if not _is_fleeting(leaf, times)], times)
    return {leaf: birth for leaf in plant.leaves if (birth := plant.birth_of(leaf))}


def _is_fleeting(leaf: Course, times: np.ndarray) -> bool:
    """Return whether it came and went as no leaf does. It would shift the rank of all after it."""
    if leaf.is_fixed or leaf.times[0] == times[0] or leaf.times[-1] == times[-1]:
        return False
    seen, since = len(leaf.times), int(np.count_nonzero(times >= leaf.times[0]))
    return seen < _FEWEST_FRAMES or (not _grew(leaf) and seen < since / 2)


def _grew(leaf: Course) -> bool:
    return leaf.gain > _GREW


class _Plant:
    """What is usual for the leaves of one plant."""

    def __init__(self, leaves: list[Course], times: np.ndarray) -> None:
        self.leaves, self._start = leaves, times[0]
        self._step = float(np.median(np.diff(times)))
        self._window = max(_WINDOW * np.ptp(times), self._step)
        rises = [(x.reach_at(x.times + self._window) - x.growth).max() for x in leaves if _grew(x)]
        self._pace = float(np.quantile(rises, 0.75)) / self._window if rises else 0.0
        self._longest = max(x.reaches[0] for x in leaves if x.times[0] == self._start)
        self._smallest = {leaf for leaf in leaves if self._turns_up_smallest(leaf)}
        new = [x.reaches[0] for x in self._smallest if _grew(x) or not self._pace]
        self._new = float(np.median(new)) if new else self._longest / 5
        self._delay = _DELAY * self._new / self._pace if self._pace else 0.0
        self._heart = _OUT_OF_THE_HEART * self._new
        self._exits = {
            leaf: leaf.times[np.argmax(leaf.growth > self._heart)]
            for leaf in leaves
            if leaf.growth[0] <= self._heart < leaf.growth[-1]
        }

    def birth_of(self, leaf: Course) -> Birth | None:
        time, reach, is_given = leaf.times[0], leaf.reaches[0], leaf.confidences[0] == 1
        least = max(self._step / 3, 0 if is_given else self._delay)
        if stay := self._usual_stay_if_overtaken(leaf):
            if leaf not in self._exits:
                return None
            return Birth(self._exits[leaf] - stay, least + stay, False)
        if time == self._start:
            return Birth(time, least, False, reach)
        speed = self._first_speed(leaf)
        is_small = leaf in self._smallest or reach <= _LARGER * self._new
        if is_small and (reach <= self._heart or speed >= _IDLE * self._pace):
            # A speck in the heart may have had its id for days.
            at = np.argmax(leaf.growth >= min(_SPECK * self._new, leaf.growth[-1]))
            doubt = least + (leaf.times[at] - time) / 3
            return Birth(leaf.times[at], doubt, True, frame=leaf.frames[at])
        if speed < _IDLE * self._pace and not leaf.is_fixed and self._is_left_behind(leaf):
            return None
        then = leaf.growth[0] - speed * (time - self._start)
        if then >= self._new or not speed:
            return Birth(self._start, least + (time - self._start) / 6, False, then)
        age = max(leaf.growth[0] - self._new, 0) / speed
        return Birth(time - age, least + age / 3, False)

    def _turns_up_smallest(self, leaf: Course) -> bool:
        time = leaf.times[0]
        others = [x.reach_at(time) for x in self.leaves if x.times[0] < time <= x.times[-1]]
        limit = max(_LARGER * np.min(others), _TINY * np.max(others)) if others else 0
        return bool(leaf.reaches[0] <= limit)

    def _is_left_behind(self, leaf: Course) -> bool:
        """Return whether another id had this place and size. It went on with a leaf above."""
        return any(
            np.isfinite(leaf.misses_from(other)[other.frames < leaf.first]).any()
            for other in self.leaves
        )

    def _first_speed(self, leaf: Course) -> float:
        """A leaf that was seen too briefly to tell is drawn towards half the plant's pace."""
        seen = min(np.ptp(leaf.times), self._window)
        rise, unseen = leaf.reach_at(leaf.times[0] + seen) - leaf.growth[0], self._window - seen
        return float(rise + self._pace * unseen / 4) / (seen + unseen / 2)

    def _usual_stay_if_overtaken(self, leaf: Course) -> float:
        """Return how long leaves stay in the heart if this one stayed while others passed, or 0."""
        time, exits = leaf.times[0], self._exits
        if leaf.is_fixed or (time == self._start and leaf.reaches[0] > self._longest / 2):
            return 0.0
        end = exits.get(leaf, leaf.times[-1])
        passing = [at - x.times[0] for x, at in exits.items() if time < x.times[0] and at < end]
        if leaf.growth[0] > self._heart or not passing:
            return 0.0
        stay = float(np.median(passing))
        return stay if end - time > _LINGERING * stay else 0.0
