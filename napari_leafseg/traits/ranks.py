"""The rank of each leaf on its plant: 0 for a cotyledon, then from 1 in order of emergence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from napari_leafseg.traits.courses import Course, rejoined
from napari_leafseg.traits.emergence import Birth, births_of
from napari_leafseg.traits.phyllotaxis import COTYLEDONS, MOST_LEAVES, Clues, places_of
from napari_leafseg.traits.shapes import turn

COTYLEDON = 0

_SURE = 50.0  # the cost of going against the order in which leaves were seen to emerge
_MOST = 4.0  # the most that any other clue costs, for one pair of leaves
_GROWTH_SPREAD = 0.12  # of the logarithm of the factor by which a reach grew
_STALK_SPREAD = 0.1
_STALK_WEIGHT = 0.5
_PIXELS_OFF = 3.0
_ROOM_FOR_ONE = 1.5  # times the usual time between two leaves


@dataclass(frozen=True)
class Rank:
    number: int | None
    """None for what seems to be no leaf of its own."""
    estimated: bool = False
    """Whether it comes from sizes and angles, since the leaf was not seen to emerge in turn."""
    corrected: bool = False
    """Whether a person set it."""
    emerged: int | None = None
    """The frame in which the leaf was seen to emerge."""


def rank_leaves(courses: Iterable[Course], start: int = 0) -> dict[int, Rank]:
    """Return the ranks of one plant's leaves, by id. `start` is the series' first clear frame."""
    courses = list(courses)
    ranks = {course.leaf: Rank(None, estimated=True) for course in courses}
    joined, heirs = rejoined(courses)
    births = births_of(joined)
    if len(births) > MOST_LEAVES:
        return ranks
    leaves, first = list(births), joined[0].first
    places = places_of(_clues(leaves, list(births.values())))
    germinated = first > start and sum(leaf.first == first for leaf in leaves) <= COTYLEDONS
    seen = [leaf.first for leaf in leaves if births[leaf].seen]
    previous, past_gap = -1, False
    for place, leaf in sorted(zip(places, leaves, strict=True), key=lambda pair: pair[0]):
        birth = births[leaf]
        past_gap |= np.isnan(birth.reach) and place > previous + 1
        in_turn = birth.seen and seen.count(leaf.first) == 1 and not past_gap
        emerged = leaf.first if birth.seen or (germinated and leaf.first == first) else None
        number, previous = max(place - COTYLEDONS + 1, COTYLEDON), place
        ranks[leaf.leaf] = Rank(number, not in_turn, emerged=emerged)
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


def _clues(leaves: Sequence[Course], births: Sequence[Birth]) -> Clues:
    times, doubts, seen, reaches = np.array(births, float).T
    is_old, both_seen = np.isfinite(reaches), np.outer(seen, seen) > 0
    later = np.subtract.outer(times, times)
    disorder = np.where(both_seen, _SURE * (later > 0), _cost(later, doubts))
    at_first = np.array([leaf.first == leaves[0].first for leaf in leaves]) & is_old
    disorder += _SURE * np.outer(seen, at_first)
    # An older leaf grows less, and has a longer stalk.
    stalks = np.where(is_old, [leaf.stalks[0] for leaf in leaves], np.nan)
    blur = _PIXELS_OFF / np.array([leaf.reaches[0] for leaf in leaves])
    disorder += _STALK_WEIGHT * _cost(-np.subtract.outer(stalks, stalks), _STALK_SPREAD + blur)
    disorder += _cost(_growth_differences(leaves), _GROWTH_SPREAD + blur)

    intervals = np.diff(np.unique(times[seen > 0]))
    room = _ROOM_FOR_ONE * np.median(intervals) if len(intervals) else np.inf
    crowding = _MOST * (both_seen & (-later < room))
    return Clues(np.array([leaf.bearing for leaf in leaves]), reaches, disorder, crowding)


def _growth_differences(leaves: Sequence[Course]) -> np.ndarray:
    """Return how much more the row's leaf grew than the column's, in the time that they shared."""
    firsts, lasts = np.array([leaf.times[[0, -1]] for leaf in leaves]).T
    starts, ends = np.maximum.outer(firsts, firsts), np.minimum.outer(lasts, lasts)
    spans = zip(leaves, starts, np.maximum(starts, ends), strict=True)
    grew = np.log([leaf.reach_at(end) / leaf.reach_at(start) for leaf, start, end in spans])
    return grew - grew.T


def _cost(differences: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Return the log odds that a measured (N, N) difference is truly above 0, where it seems so."""
    z = np.nan_to_num(differences / np.hypot.outer(spreads, spreads))
    return (log_ndtr(z) - log_ndtr(-z)).clip(0, _MOST)
