"""The rank of each leaf on its plant: 0 for a cotyledon, then from 1 in order of emergence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, logit

from napari_leafseg.traits.courses import Course, rejoined, untangled
from napari_leafseg.traits.emergence import Birth, births_of
from napari_leafseg.traits.phyllotaxis import COTYLEDONS, MOST_LEAVES, Clues, places_of
from napari_leafseg.traits.shapes import turn

COTYLEDON = 0

_SURE = 50.0  # the most that it costs to go against the order in which leaves were seen to emerge
_MOST = 4.0  # the most that any other clue costs, for one pair of leaves
_CROWDED = 2.0  # the cost of an unseen leaf between two that emerged with no time for it
_TRUST = 1.0  # Confidence is in a good outline, and more leaves than that are real.
_THRIVING = 4.0  # What grew to so many times its first reach is a leaf.
_FEW = 5
_CERTAIN = 0.9  # A rank that is less probable counts as estimated.
_GROWTH_SPREAD = 0.12  # of the logarithm of the factor by which a reach grew
_STALK_SPREAD = 0.1
_STALK_WEIGHT = 0.2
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
    joined = untangled(joined)
    births = births_of(joined)
    if len(births) > MOST_LEAVES:
        return ranks
    leaves, first = list(births), joined[0].first
    is_still = all(leaf.last == first for leaf in leaves)  # They come by the thousand.
    places = zip(places_of(_clues(leaves, list(births.values())), is_still), leaves, strict=True)
    stem = {at.node: (leaf, at.probability) for at, leaf in places if at.node is not None}
    germinated = first > start and sum(leaf.first == first for leaf in leaves) <= COTYLEDONS
    seen = [births[leaf].frame for leaf, _ in stem.values() if births[leaf].seen]
    # New leaves count on from the old, of which a crowded first frame may hide some.
    is_unsure = sum(np.isfinite(birth.reach) for birth in births.values()) > _FEW
    for place, (leaf, probability) in sorted(stem.items()):
        birth = births[leaf]
        is_unsure |= place > 0 and place - 1 not in stem
        in_turn = birth.seen and seen.count(birth.frame) == 1 and not is_unsure
        sprouted = first if germinated and leaf.first == first else None
        emerged = int(birth.frame) if birth.seen else sprouted
        number = max(place - COTYLEDONS + 1, COTYLEDON)
        ranks[leaf.leaf] = Rank(number, not in_turn or probability < _CERTAIN, emerged=emerged)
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
    times, doubts, seen, reaches, _ = np.array(births, float).T
    is_old, both_seen = np.isfinite(reaches), np.outer(seen, seen) > 0
    later = np.subtract.outer(times, times)
    disorder = _cost(later, doubts, np.where(both_seen, _SURE, _MOST))
    at_first = np.array([leaf.first == leaves[0].first for leaf in leaves]) & is_old
    disorder += _SURE * np.outer(seen, at_first)
    # An older leaf grows less, and has a longer stalk.
    stalks = np.where(is_old, [leaf.stalks[0] for leaf in leaves], np.nan)
    blur = _PIXELS_OFF / np.array([leaf.reaches[0] for leaf in leaves])
    disorder += _STALK_WEIGHT * _cost(-np.subtract.outer(stalks, stalks), _STALK_SPREAD + blur)
    disorder += _cost(_growth_differences(leaves), _GROWTH_SPREAD + blur)

    intervals = np.diff(np.unique(times[seen > 0]))
    room = _ROOM_FOR_ONE * np.median(intervals) if len(intervals) else np.inf
    crowding = _CROWDED * (both_seen & (-later < room))
    bearings, trust = np.array([(leaf.bearing, _trust(leaf)) for leaf in leaves]).T
    return Clues(bearings, reaches, disorder, crowding, trust)


def _trust(leaf: Course) -> float:
    """Return the log odds that it is a leaf. A real one is doubted while it is tiny or covered."""
    confidence = max(np.quantile(leaf.confidences, 0.75), 0.01)
    is_sure = leaf.is_fixed or leaf.gain > _THRIVING
    return np.inf if is_sure else _TRUST + float(logit(confidence))


def _growth_differences(leaves: Sequence[Course]) -> np.ndarray:
    """Return how much more the row's leaf grew than the column's, in the time that they shared."""
    firsts, lasts = np.array([leaf.times[[0, -1]] for leaf in leaves]).T
    starts, ends = np.maximum.outer(firsts, firsts), np.minimum.outer(lasts, lasts)
    spans = zip(leaves, starts, np.maximum(starts, ends), strict=True)
    grew = np.log([leaf.reach_at(end) / leaf.reach_at(start) for leaf, start, end in spans])
    return grew - grew.T


def _cost(
    differences: np.ndarray, spreads: np.ndarray, most: float | np.ndarray = _MOST
) -> np.ndarray:
    """Return the log odds that a measured (N, N) difference is truly above 0, where it seems so."""
    z = np.nan_to_num(differences / np.hypot.outer(spreads, spreads))
    return (log_ndtr(z) - log_ndtr(-z)).clip(0, most)
