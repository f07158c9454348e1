"""The likeliest order of age of a rosette's leaves, from their angles and sizes.

A beam search fills the places on the stem, oldest first: two opposite cotyledons, a pair across
them, and then a spiral of either hand. A place may stay empty, for a leaf that is hidden or dead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_leafseg.traits.shapes import turn

COTYLEDONS = 2
GOLDEN_ANGLE = 137.5
MOST_LEAVES = 100
"""More are no rosette that a photo can order."""

_BEAM = 200
_FIRST_STEPS = (0.0, 180.0, -90.0, 165.0)  # degrees to each place from the one before
_FIRST_SPREADS = (16.0, 16.0, 18.0, 20.0)
_SPREAD = 15.0
_DRIFT = 0.5  # the share of a leaf's deviation from the spiral that later leaves inherit
_SKIPS = np.arange(3)
_SIZE_MEMORY = 0.6  # the same for its deviation from the usual size
_STALK_SPREAD = 0.3
_GROWTH_SPREAD = 0.08
_GAP = 5.0
_TAILS = 5.0  # Student's degrees of freedom


class Look(NamedTuple):
    """A leaf as it was when its plant was first seen."""

    bearing: float
    """In degrees."""
    reach: float
    """From the plant's centre to the tip."""
    stalk: float
    """The share of the reach that lies before the blade."""
    growth: float = np.nan
    """The logarithm of the factor by which the reach grew from then on, where that is known."""


def places_of(leaves: Sequence[Look], later: Sequence[float] = ()) -> tuple[list[int], int]:
    """Return each leaf's place on the stem, from 0, and the place of the next leaf to come.

    `later` are the bearings of the leaves that came next, in order, which show the spiral's hand.
    """
    count = len(leaves)
    bearings, reaches, stalks, growths = np.array(leaves, float).T
    sizes = np.log(np.maximum(reaches / max(reaches.max(), 1e-9), 0.02))
    stalks = stalks / max(np.median(stalks[sizes >= np.median(sizes)]), 0.1)
    # The cost of calling the row's leaf older than the column's: old leaves grow less.
    disorder = (
        np.nan_to_num(np.subtract.outer(growths, growths) / _GROWTH_SPREAD).clip(0, 3) ** 2 / 4
    )

    hand, phase, drift, cost = np.array([1.0, -1.0]), np.zeros(2), np.zeros(2), np.zeros(2)
    last, places = np.full(2, -1), np.full((2, count), -1)
    for step in range(count):
        # The axes are: the beam, the places skipped, and the leaf that comes next.
        place = (last[:, None] + 1 + _SKIPS)[..., None]
        expected = phase[:, None, None] + hand[:, None, None] * _angle_at(place)
        miss = turn(expected, bearings)
        total = cost[:, None, None] + _gap_costs(last, count)[..., None]
        total = total + (_misfit(miss, _angle_spread(place)) if step else 0)
        size, youth = _usual_size(place, count - step - 1)
        memory = np.select([place == 1, place == COTYLEDONS], [1.0, 0.0], _SIZE_MEMORY)
        spread = np.where((place == 1) & (step > 0), 0.15, 0.13 + 0.2 * np.abs(size))
        if count < 7:  # In a seedling, leaves may be smaller or larger than the cotyledons.
            spread = np.where(place == 1, spread, spread + 0.12)
        total = total + _misfit(sizes - size - memory * drift[:, None, None], spread)
        total += _misfit(stalks - (1 - 0.8 * youth), _STALK_SPREAD)
        total += ((places < 0) @ disorder.T + np.where(places < 0, 0, np.inf))[:, None]

        kept = min(_BEAM, int(np.isfinite(total).sum()))
        best = np.argpartition(total.ravel(), kept - 1)[:kept]
        parent, skip, leaf = chosen = np.unravel_index(best, total.shape)
        cost, hand, last = total[chosen], hand[parent], place[parent, skip, 0]
        phase = phase[parent] + miss[chosen] * (_DRIFT if step else 1)
        drift = sizes[leaf] - size[parent, skip, 0]
        places = places[parent]
        places[np.arange(kept), leaf] = last

    following = np.maximum(last + 1, COTYLEDONS)
    for step, bearing in enumerate(later[:4]):
        miss = turn(phase + hand * _angle_at(following + step), bearing)
        cost, phase = cost + _misfit(miss, _angle_spread(following + step)), phase + _DRIFT * miss
    winner = int(cost.argmin())
    return places[winner].tolist(), int(following[winner])


def _angle_at(place: np.ndarray) -> np.ndarray:
    first = np.cumsum(_FIRST_STEPS)
    return first.take(place, mode="clip") + GOLDEN_ANGLE * np.maximum(place - len(first) + 1, 0)


def _angle_spread(place: np.ndarray) -> np.ndarray:
    return np.take((*_FIRST_SPREADS, _SPREAD), place, mode="clip")


def _gap_costs(last: np.ndarray, count: int) -> np.ndarray:
    """Return the cost of each of `_SKIPS`. The oldest leaves of a large rosette are often gone."""
    skipped = last[:, None] + _SKIPS
    each = np.where(skipped < COTYLEDONS, np.interp(count, (6, 14), (_GAP, 1.5)), _GAP)
    return np.where(_SKIPS > 0, each, 0).cumsum(1)


def _usual_size(place: np.ndarray, younger: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the logarithm of the usual reach, over the plant's longest, and youth from 0 to 1.

    Each full-grown leaf is longer than the one before, and the youngest are still growing.
    """
    true = np.maximum(place + younger + 1 - COTYLEDONS, 1)
    rank, peak = place - COTYLEDONS, np.maximum(0.36 * true, 1)
    first = np.minimum(0.52 + 1.5 / true, 1)
    grown = first + (1 - first) * np.sin(np.clip(rank / peak, 0, 1) * np.pi / 2)
    newness = np.where(true > 2, np.clip((rank - peak) / np.maximum(true - 1 - peak, 1), 0, 1), 0)
    growing = np.where(true > 2, (0.1 + 0.5 / true) ** newness**1.5, 0.75 - 0.25 * rank.clip(0, 1))
    cotyledon = np.clip(3.4 / (place + younger + 1), 0.2, 1)
    youth = np.where(rank < 0, 0, 1 - growing)
    return np.log(np.where(rank < 0, cotyledon, grown * growing)), youth


def _misfit(miss: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """Return the negative logarithm of Student's density, but for a constant."""
    return (_TAILS + 1) / 2 * np.log1p((miss / spread) ** 2 / _TAILS) + np.log(spread)
