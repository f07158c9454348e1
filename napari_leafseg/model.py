"""Everything that is learned, and that a result depends on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from napari_leafseg.evidence.network import Network
from napari_leafseg.shape.prior import ShapePrior


@dataclass(frozen=True, eq=False)
class Model:
    prior: ShapePrior
    rates: tuple[float, float]
    """How often a mask shows plant where a leaf covers the pixel, and where none does."""
    onnx: bytes
    """The evidence network."""
    same_leaf: np.ndarray
    """Logistic weights of `rosette.grouping.PAIR_CUES`: without the shape model, and with it."""
    right_leaf: np.ndarray
    """Logistic weights of `rosette.confidence.LEAF_CUES`, in the same two rows."""
    real_plant: np.ndarray
    """Logistic weights of `rosette.presence.PLANT_CUES`."""
    provenance: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def network(self) -> Network:
        return Network(self.onnx)
