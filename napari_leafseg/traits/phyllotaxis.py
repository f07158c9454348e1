"""The likeliest place of each leaf on a rosette's stem.

A beam search fills the places, oldest first: two opposite cotyledons, a pair across them, and then
a spiral of either hand, or no pattern at all. A place may stay empty, for a leaf that is hidden or
dead. Costs are negative logarithms of likelihoods.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_leafseg.traits.shapes import turn

COTYLEDONS = 2
GOLDEN_ANGLE = 137.5
MOST_LEAVES = 100
"""More are no rosette that a photo can order."""

_BEAM = 150
_SKIPS = np.arange(3)
_TAILS = 5.0  # Student's degrees of freedom

_FIRST_STEPS = (0.0, 180.0, -90.0, 168.0, 128.0)  # degrees to each place from the one before
_SPREADS = (16.0, 16.0, 18.0, 18.0, 18.0, 14.0)
_DRIFT = 0.5  # the share of a leaf's deviation from the spiral that later leaves inherit
_NO_PATTERN = 2.0  # its cost, beside that of a spiral
_ANY_ANGLE = np.log(360 / 2.6)  # the cost of one of its angles, in the terms of `_misfit`
_GAP = 4.5
_GONE = (6, 12), (4.5, 0.3)  # A missing cotyledon costs less as the first frame has more leaves.

_HALF_GROWN = np.array([0.8, 1.5, 2.5, 4.0, 6.0, 9.0])  # how many younger leaves such a leaf has
_COTYLEDON_SIZE = 0.6  # of the first true leaf, when both are grown
_LONGER = 0.24  # what each further leaf adds to that
_SIZE_MEMORY = 0.6  # as `_DRIFT`, for the deviation from the usual size
_SIZE_SPREAD = 0.1, 0.22  # of the logarithm: for a grown leaf, and what is added for a new one
_SEEDLING_SPREAD = 0.12  # what is added for the first cotyledon and the first true leaf
_SIZE_TAILS = 12.0
_STEEP = 2.2
_PACE = 3.5


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of N leaves."""

    bearings: np.ndarray
    """(N,) in degrees."""
    reaches: np.ndarray
    """(N,) when the plant was first seen, with NaN for leaves that came later."""
    disorder: np.ndarray
    """(N, N): the cost of calling the row's leaf older than the column's."""
    crowding: np.ndarray
    """(N, N): the further cost of each empty place between the row's leaf and the column's."""


def places_of(clues: Clues) -> list[int]:
    """Return each leaf's place on the stem, from 0."""
    count, is_old = len(clues.bearings), np.isfinite(clues.reaches)
    old = int(is_old.sum())
    sizes = np.log(np.maximum(clues.reaches / np.nanmax(clues.reaches), 0.03))
    hand, pace = (x.ravel() for x in np.meshgrid([1, -1, 0], np.arange(len(_HALF_GROWN))))
    cost = np.where(hand, 0, _NO_PATTERN) + np.log(_HALF_GROWN[pace] / (old / _PACE)) ** 2
    phase, drift = np.zeros((2, len(hand)))
    last, latest, places = (
        np.full(len(hand), -1),
        np.zeros(len(hand), int),
        np.full((len(hand), count), -1),
    )
    for step in range(count):
        # The axes are: the beam, the places skipped, and the leaf that comes next.
        waiting, place = places < 0, (last[:, None] + 1 + _SKIPS)[..., None]
        total = np.where(waiting, cost[:, None] + waiting @ clues.disorder.T, np.inf)[:, None]
        total = total + _gap_costs(last, hand, old)[..., None]
        miss = turn(phase[:, None, None] + hand[:, None, None] * _angle_at(place), clues.bearings)
        if step:
            spiral = _misfit(miss, np.take(_SPREADS, place, mode="clip"), _TAILS)
            total += np.where(hand[:, None, None], spiral, _ANY_ANGLE)
            total += _SKIPS[:, None] * clues.crowding[latest][:, None]

        younger = (waiting & is_old).sum(1)[:, None, None] - 1
        usual, youth = _usual_sizes()[:, pace[:, None, None], place.clip(0, MOST_LEAVES), younger]
        is_twin = (place == last[:, None, None] + 1) & np.isin(place, (1, COTYLEDONS + 1))
        memory = np.where(is_twin, 1, _SIZE_MEMORY)
        spread = (
            _SIZE_SPREAD[0]
            + _SIZE_SPREAD[1] * youth
            + _SEEDLING_SPREAD * (~is_twin & (place <= COTYLEDONS))
        )
        odd = sizes - usual
        total += np.where(
            is_old, _misfit(odd - memory * drift[:, None, None], spread, _SIZE_TAILS) + 1.8, 0
        )

        kept = min(_BEAM, int(np.isfinite(total).sum()))
        best = np.argpartition(total.ravel(), kept - 1)[:kept]
        parent, skip, latest = chosen = np.unravel_index(best, total.shape)
        cost, last = total[chosen], place[parent, skip, 0]
        hand, pace, places = hand[parent], pace[parent], places[parent]
        phase = phase[parent] + miss[chosen] * (_DRIFT if step else 1)
        drift = np.where(is_old[latest], odd[chosen], drift[parent])
        places[np.arange(kept), latest] = last
    return places[cost.argmin()].tolist()


def _angle_at(place: np.ndarray) -> np.ndarray:
    first = np.cumsum(_FIRST_STEPS)
    return first.take(place, mode="clip") + GOLDEN_ANGLE * np.maximum(place - len(first) + 1, 0)


def _gap_costs(last: np.ndarray, hand: np.ndarray, old: int) -> np.ndarray:
    """Return the cost of each of `_SKIPS`. Only a spiral can show that a true leaf is missing."""
    is_cotyledon = last[:, None] + _SKIPS < COTYLEDONS
    each = np.where(is_cotyledon, np.interp(old, *_GONE), np.where(hand, _GAP, np.inf)[:, None])
    return np.where(_SKIPS > 0, each, 0).cumsum(1)


@cache
def _usual_sizes() -> np.ndarray:
    """Return the logarithm of the reach over the plant's longest, and youth from 0 to 1.

    Both are by `_HALF_GROWN`, place, and number of younger leaves. Each grown leaf is longer than
    the one before, and the youngest are still growing.
    """
    half, place, younger = np.ix_(_HALF_GROWN, np.arange(MOST_LEAVES + 1), np.arange(MOST_LEAVES))

    def grown(place: np.ndarray, younger: np.ndarray) -> np.ndarray:
        # The leaves of a pair are of one age.
        behind = np.maximum(younger - (place == COTYLEDONS), 0)
        return np.where(
            place < COTYLEDONS, 1, 1 / (1 + np.exp(_STEEP * (1 - (behind + 0.4) / half)))
        )

    def size(place: np.ndarray, younger: np.ndarray) -> np.ndarray:
        final = 1 + _LONGER * np.maximum(place - COTYLEDONS - 1, 0)
        return np.where(place < COTYLEDONS, _COTYLEDON_SIZE, final) * grown(place, younger)

    behind = np.arange(2 * MOST_LEAVES)[:, None] - np.arange(2 * MOST_LEAVES)
    longest = np.where(behind >= 0, size(np.arange(2 * MOST_LEAVES), behind), 0).max(2)
    sizes = size(place, younger) / longest[:, (place + younger)[0]]
    return np.array([np.log(sizes), 1 - grown(place, younger)])


def _misfit(miss: np.ndarray, spread: np.ndarray | float, tails: float) -> np.ndarray:
    """Return the negative logarithm of Student's density, but for a constant."""
    return (tails + 1) / 2 * np.log1p((miss / spread) ** 2 / tails) + np.log(spread)
