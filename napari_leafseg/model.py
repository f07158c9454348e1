"""Everything that is learned, and that a result depends on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from napari_leafseg.evidence.network import Network
from napari_leafseg.shape.prior import ShapePrior
from napari_leafseg.snake.densities import Densities


@dataclass(frozen=True, eq=False)
class Scorer:
    """Log odds from cues: a weighted sum, and a small hidden layer for how they interact."""

    weights: np.ndarray
    """(cues + 1, units + 1). Column 0 is the sum's, and the last row weighs the hidden units."""

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        sums = cues @ self.weights[:-1]
        return sums[..., 0] + np.tanh(sums[..., 1:]) @ self.weights[-1, 1:]


class Calibration(NamedTuple):
    """Scorers of the cues in `rosette`. Those `by_pixels` do without the shape model."""

    plant: Scorer
    pair_by_pixels: Scorer
    pair: Scorer
    leaf_by_pixels: Scorer
    leaf: Scorer


@dataclass(frozen=True, eq=False)
class Model:
    prior: ShapePrior
    rates: tuple[float, float]
    """How often a mask shows plant where a leaf covers the pixel, and where none does."""
    onnx: bytes
    """The evidence network."""
    calibration: Calibration
    provenance: dict[str, Any] = field(default_factory=dict)
    densities: Densities | None = None
    """For the snakes. Without them, they learn from the initial contours."""
    least_birth: float = 0.2
    """A small patch with less confidence than this is no leaf of its own."""
    trims_fringe: bool = True
    """Whether the network draws edges too wide. One that learned a person's edges keeps them."""

    @cached_property
    def network(self) -> Network:
        return Network(self.onnx)
