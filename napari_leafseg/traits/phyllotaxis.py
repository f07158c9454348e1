"""The likeliest place of each leaf on a rosette's stem.

A beam search fills the places, oldest first: two opposite cotyledons, a pair across them, and then
a spiral of either hand, or no pattern at all. A place may stay empty, for a leaf that is hidden or
dead, and a doubtful leaf that fits nowhere is dropped. Costs are negative logarithms of
likelihoods.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_leafseg.traits.shapes import turn

COTYLEDONS = 2
GOLDEN_ANGLE = 137.5
MOST_LEAVES = 100
"""More are no rosette that a photo can order."""

_BEAM, _QUICK_BEAM = 1000, 150
_HOPELESS = 12.0  # An order that costs so much more than the best is given up.
_WAITING, _NO_LEAF = -1, -2
_SKIPS = np.arange(3)
_TAILS = 5.0  # Student's degrees of freedom

_FIRST_STEPS = (0.0, 180.0, -90.0, 168.0, 128.0)  # degrees to each place from the one before
_SPREADS = (14.0, 14.0, 16.0, 16.0, 16.0, 12.0)
_DRIFT = 0.5  # the share of a leaf's deviation from the spiral that later leaves inherit
_NO_PATTERN = 2.0  # its cost, beside that of a spiral
_ANY_ANGLE = np.log(360 / 2.6)  # the cost of one of its angles, in the terms of `_misfit`
_GAP = 3.0
_GONE = (6, 12), (4.5, 0.3)  # A missing cotyledon costs less as the first frame has more leaves.

_HALF_GROWN = np.array([0.8, 1.5, 2.5, 4.0, 6.0, 9.0])  # how many younger leaves such a leaf has
_COTYLEDON_SIZE = 0.6  # of the first true leaf, when both are grown
_LONGER = 0.24  # what each further leaf adds to that
_SIZE_MEMORY = 0.6  # as `_DRIFT`, for the deviation from the usual size
_SIZE_SPREAD = 0.1, 0.22  # of the logarithm: for a grown leaf, and what is added for a new one
_SEEDLING_SPREAD = 0.12  # what is added for the first cotyledon and the first true leaf
_SIZE_TAILS = 12.0
_ANY_SIZE = 0.3  # makes the cost 0 for a size that is as likely of no leaf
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
    trust: np.ndarray
    """(N,): the cost of calling it no leaf."""


class Place(NamedTuple):
    node: int | None
    """On the stem, from 0. None for what is likelier to be no leaf."""
    probability: float


class _Beam(NamedTuple):
    """The best partial orders. Each array has a row for each."""

    cost: np.ndarray
    hand: np.ndarray
    """1, -1, or 0 for no pattern."""
    pace: np.ndarray
    """An index of `_HALF_GROWN`."""
    phase: np.ndarray
    """The direction of the first place."""
    drift: np.ndarray
    """The last size's deviation from the usual."""
    last: np.ndarray
    """The last place that was filled, or -1."""
    latest: np.ndarray
    """The leaf that was last dealt with."""
    places: np.ndarray
    """Each leaf's, or `_WAITING`, or `_NO_LEAF`."""


def places_of(clues: Clues, quick: bool = False) -> list[Place]:
    """Return each leaf's place in the likeliest order. A `quick` search misses it more often."""
    width = _QUICK_BEAM if quick else _BEAM
    count, old = len(clues.bearings), np.isfinite(clues.reaches).sum()
    hand, pace = (x.ravel() for x in np.meshgrid([1, -1, 0], np.arange(len(_HALF_GROWN))))
    cost = np.where(hand, 0, _NO_PATTERN) + np.log(_HALF_GROWN[pace] / (old / _PACE)) ** 2
    zero, none = np.zeros(len(hand)), np.full(len(hand), -1)
    beam = _Beam(cost, hand, pace, zero, zero, none, none, np.full((len(hand), count), _WAITING))
    for _ in range(count):
        parts = zip(
            _placing_one(beam, clues, width), _dropping_one(beam, clues, width // 5), strict=True
        )
        beam = _Beam(*map(np.concatenate, parts))
    best, odds = beam.places[beam.cost.argmin()], np.exp(beam.cost.min() - beam.cost)
    shares = odds @ (beam.places == best) / odds.sum()
    return [
        Place(None if index == _NO_LEAF else index, share)
        for index, share in zip(best.tolist(), shares.tolist(), strict=True)
    ]


def _placing_one(beam: _Beam, clues: Clues, width: int) -> _Beam:
    """Costs have the axes: the beam, the places skipped, and the leaf that comes next."""
    waiting, old = beam.places == _WAITING, int(np.isfinite(clues.reaches).sum())
    hand, phase, last = (x[:, None, None] for x in (beam.hand, beam.phase, beam.last))
    place, begun = last + 1 + _SKIPS[:, None], last >= 0
    miss = turn(phase + hand * _angle_at(place), clues.bearings)
    spiral = _misfit(miss, np.take(_SPREADS, place, mode="clip"), _TAILS)
    size_cost, odd = _size_costs(beam, clues, place)
    total = (
        np.where(waiting, beam.cost[:, None] + waiting @ clues.disorder.T, np.inf)[:, None]
        + _gap_costs(beam.last, beam.hand, old)[..., None]
        + begun * _SKIPS[:, None] * clues.crowding[beam.latest][:, None]
        + np.where(begun * hand, spiral, _ANY_ANGLE)
        + size_cost
    )
    parent, skip, leaf = chosen = _cheapest(total, width)
    return _extended(beam, parent, leaf, place[parent, skip, 0])._replace(
        cost=total[chosen],
        last=place[parent, skip, 0],
        phase=beam.phase[parent] + miss[chosen] * np.where(beam.last[parent] < 0, 1, _DRIFT),
        drift=np.where(np.isnan(odd[chosen]), beam.drift[parent], odd[chosen]),
    )


def _dropping_one(beam: _Beam, clues: Clues, width: int) -> _Beam:
    """Leaves are dropped before any is placed, and in their order, so that no order comes twice."""
    may = (beam.last < 0)[:, None] & (beam.latest[:, None] < np.arange(len(clues.trust)))
    total = np.where(may, beam.cost[:, None] + _ANY_ANGLE + clues.trust, np.inf)
    parent, leaf = chosen = _cheapest(total, width)
    return _extended(beam, parent, leaf, _NO_LEAF)._replace(cost=total[chosen])


def _cheapest(costs: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    kept = np.flatnonzero(costs < costs.min() + _HOPELESS)
    if len(kept) > most:
        kept = kept[np.argpartition(costs.flat[kept], most)[:most]]
    return np.unravel_index(kept, costs.shape)


def _extended(beam: _Beam, parent: np.ndarray, leaf: np.ndarray, place: np.ndarray | int) -> _Beam:
    children = _Beam(*(values[parent] for values in beam))._replace(latest=leaf)
    children.places[np.arange(len(leaf)), leaf] = place
    return children


def _size_costs(beam: _Beam, clues: Clues, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cost of each first reach at each place, and its deviation from the usual there."""
    is_old = np.isfinite(clues.reaches)
    pace, drift, last = (x[:, None, None] for x in (beam.pace, beam.drift, beam.last))
    younger = ((beam.places == _WAITING) & is_old).sum(1)[:, None, None] - 1
    usual, youth = _usual_sizes()[:, pace, place.clip(0, MOST_LEAVES), younger]
    odd = np.log(np.maximum(clues.reaches / np.nanmax(clues.reaches), 0.03)) - usual
    is_twin = (place == last + 1) & ((place == 1) | (place == COTYLEDONS + 1))
    spread = _SIZE_SPREAD[0] + _SIZE_SPREAD[1] * youth
    spread += _SEEDLING_SPREAD * (~is_twin & (place <= COTYLEDONS))
    cost = _misfit(odd - np.where(is_twin, 1, _SIZE_MEMORY) * drift, spread, _SIZE_TAILS)
    return np.where(is_old, cost + _ANY_SIZE, 0), odd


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
