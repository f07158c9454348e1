"""The plants of a simulated trial: leaves that emerge in turn and grow, on a tray's own plane."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from napari_leafseg.simulate.forms import LeafShape, draw_rosette
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.simulate.sprites import Sprite, paint_leaf
from napari_leafseg.simulate.surfaces import Light, Look
from napari_leafseg.simulate.textures import Point

_LONGEST = 0.46  # of the pitch
_COTYLEDON = 0.36  # of the longest leaf, as are the next
_LENGTHS = 0.52, 0.52, 0.68, 0.8, 0.9, 0.96, 1.0, 1.0, 1.0
_PLASTOCHRON = 3.0  # days from one leaf to the next
_HALF_GROWN = 4.5  # days after it emerges
_RATE = 0.36  # relative growth in length, per day, of a young leaf
_SWAY = 2.5  # degrees


@dataclass(frozen=True, eq=False)
class Stock:
    """What all plants of a trial have in common."""

    habit: int
    look: Look
    light: Light


@dataclass(frozen=True, eq=False)
class TrialLeaf:
    """Ages are the plant's, in days since the treatment began."""

    id: int
    rank: int
    """0 for a cotyledon. True leaves count from 1."""
    emerges: float
    shape: LeafShape
    """As it would end with no stress."""
    vigour: float
    """The share of its unstressed growth in length that it makes."""
    centre: Point
    _phase: float
    _paint: tuple[int, Look, Light]

    @cached_property
    def sprite(self) -> Sprite:
        seed, look, light = self._paint
        return paint_leaf(seed, self.shape, look, light, 2 * self.shape.length)

    def placing(self, age: float) -> np.ndarray | None:
        """The 3x3 map of its outline about (0, 0) onto the tray; None before it emerges."""
        if age < self.emerges:
            return None
        ages = np.array([max(self.emerges, 0), age])
        before, now = expit(_RATE * (ages - self.emerges - _HALF_GROWN))
        size = before + self.vigour * (now - before)
        return similarity(size, _SWAY * math.sin(0.9 * age + self._phase), self.centre)


@dataclass(frozen=True, eq=False)
class TrialPlant:
    genotype: str
    treatment: str
    centre: Point
    leaves: list[TrialLeaf]
    """Lowest first."""


def draw_leaves(
    rng: Generator,
    centre: Point,
    pitch: float,
    vigour: float,
    first_id: int,
    stock: Stock,
) -> list[TrialLeaf]:
    """Two cotyledons and a first pair that are there from the start, and then a spiral."""
    count, longest = 2 + len(_LENGTHS), _LONGEST * pitch * math.exp(rng.normal(0, 0.03))
    # The older half of a large rosette has grown shapes.
    shapes = draw_rosette(rng, "arabidopsis", pitch, 2 * count, 0.0, stock.habit)
    shapes.sort(key=lambda shape: -shape.age)
    delay, leaves = rng.uniform(-0.4, 0.4), []
    for index, shape in enumerate(shapes[:count]):
        rank = max(index - 1, 0)
        length = longest * (_LENGTHS[rank - 1] if rank else _COTYLEDON)
        emerges = -12.0 if not rank else -5.0 if rank < 3 else _PLASTOCHRON * (rank - 3.5) + delay
        shape = replace(shape, length=length)
        paint = int(rng.integers(2**32)), stock.look, stock.light
        phase = rng.uniform(0, 2 * math.pi)
        leaves.append(
            TrialLeaf(first_id + index, rank, emerges, shape, vigour, centre, phase, paint)
        )
    return leaves
