"""How each leaf of a rosette grows, sways, hides and dies. Time runs from 0 to 1."""

import math
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.forms import LeafShape
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.simulate.textures import Point

_WITHERING = 0.15  # the time a leaf takes to shrivel


@dataclass(frozen=True, eq=False)
class Life:
    """One leaf's history. `shape` is the leaf as it would end, at rest."""

    plant: int
    centre: Point
    shape: LeafShape
    growth: float  # last length / first length
    sway: float  # degrees
    beats: float  # swings in the whole series
    phase: float
    born: float | None = None
    dies: float = math.inf
    shelter: Life | None = None  # the leaf under which it lies half way through

    def placing(self, time: float) -> np.ndarray | None:
        """The 3x3 map of the leaf's outline about (0, 0) into the scene; None if it is absent."""
        if time >= self.dies or (self.born is not None and time <= self.born):
            return None
        return similarity(*self._size_and_turn(time), self.centre)

    def _size_and_turn(self, time: float) -> tuple[float, float]:
        if self.born is None:
            size = self.growth ** (time - 1)
        else:
            size = 0.2 + 0.8 * (time - self.born) / (1 - self.born)
        swing = 2 * math.pi * self.beats * time + self.phase
        size *= 1 - math.radians(self.sway) / 3 * (1 + math.cos(swing))  # a raised leaf looks short
        size *= 0.5 + 0.5 * min((self.dies - time) / _WITHERING, 1)
        turn = self.sway * math.sin(swing)
        if self.shelter is not None:
            above, (its_size, its_turn) = self.shelter.shape, self.shelter._size_and_turn(time)
            hidden = min(max((0.3 - abs(time - 0.5)) / 0.22, 0), 1)
            turn += hidden * (_turn_between(self.shape, above) + its_turn - turn)
            size += hidden * (0.98 * its_size * above.length / self.shape.length - size)
        return size, turn


def _turn_between(leaf: LeafShape, other: LeafShape) -> float:
    """Degrees anticlockwise; a leaf's own angle runs clockwise."""
    return math.degrees(math.remainder(leaf.angle - other.angle, 2 * math.pi))


def _effort_to_hide(leaf: LeafShape, above: LeafShape) -> float:
    """Least for a near neighbour that is a little longer."""
    return abs(_turn_between(leaf, above)) / 90 + abs(math.log(1.1 * leaf.length / above.length))


def draw_lives(
    rng: Generator,
    plant: int,
    centre: Point,
    leaves: list[LeafShape],
    *,
    growth: float,
    sway: float,
    births: int,
    deaths: int,
    hidden: int,
) -> list[Life]:
    """The lives of one plant's `leaves`, which are given and returned lowest first."""
    oldest_first = sorted(leaves, key=lambda leaf: -leaf.age)
    first = len(leaves) - births
    lives = {}
    for rank, leaf in enumerate(oldest_first):
        lives[leaf] = Life(
            plant,
            centre,
            leaf,
            growth=growth ** (0.2 + 0.8 * rank / max(first - 1, 1)),
            sway=sway * rng.uniform(0.4, 1),
            beats=rng.uniform(0.8, 2),
            phase=rng.uniform(0, 2 * math.pi),
            born=0.1 + 0.6 * (rank - first + 0.5) / births if rank >= first else None,
            dies=0.4 + 0.5 * (rank + 0.5) / deaths if rank < deaths else math.inf,
        )
    lasting, hiding = oldest_first[deaths:first], set()
    for _ in range(hidden):
        shelters = {life.shelter.shape for life in lives.values() if life.shelter}
        pairs = [pair for pair in permutations(lasting, 2) if pair[0] not in shelters]
        leaf, above = min(pairs, key=lambda pair: _effort_to_hide(*pair))
        lasting.remove(leaf)
        hiding.add(leaf)
        # It takes its shelter's outline, so that it can vanish under it altogether.
        shape = replace(above, angle=leaf.angle, length=leaf.length)
        lives[leaf] = replace(lives[leaf], shape=shape, shelter=lives[above])
    return [lives[leaf] for leaf in sorted(leaves, key=lambda leaf: leaf not in hiding)]
