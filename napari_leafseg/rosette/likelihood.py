"""The log-likelihood of a set of outlines: the integral of a weight map over their union."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_leafseg.rosette.scanlines import union_integral


@dataclass(frozen=True, eq=False)
class WeightMap:
    weights: np.ndarray
    """What covering each pixel adds to the log-likelihood."""

    @classmethod
    def from_share(cls, share: np.ndarray, gain: float, cost: float | np.ndarray) -> WeightMap:
        """Weigh a blurred mask, so that the weight is zero exactly on the mask's edge.

        Blurring the weights instead would move the zero outwards, and inflate every leaf.
        """
        return cls(np.ascontiguousarray((2 * share - 1) * np.where(share > 0.5, gain, cost), float))

    @cached_property
    def sums(self) -> np.ndarray:
        return self.weights.cumsum(1) - (self.weights + self.weights[:, :1]) / 2

    def log_likelihood(self, polygons: np.ndarray, lines_per_pixel: int = 2) -> float:
        """Return it for (leaves, vertices, 2) polygons as (x, y), taking no leaf as zero."""
        return union_integral(polygons, self.weights, self.sums, lines_per_pixel)


def mask_weights(mask: np.ndarray, rates: tuple[float, float]) -> WeightMap:
    """Return the paper's likelihood: a pixel is plant at one rate if covered, another if not."""
    covered, bare = rates
    share = ndimage.gaussian_filter(mask.astype(float), 1.0)
    return WeightMap.from_share(share, np.log(covered / bare), np.log((1 - bare) / (1 - covered)))


def learn_rates(masks: list[np.ndarray]) -> tuple[float, float]:
    """Return the two Bernoulli rates that tolerate an outline 2 pixels off either way."""
    disc = np.hypot(*np.ogrid[-2:3, -2:3]) <= 2
    plant = sum(mask.sum() for mask in masks)
    dilated = sum(ndimage.binary_dilation(mask, disc).sum() for mask in masks)
    eroded = sum(ndimage.binary_erosion(mask, disc).sum() for mask in masks)
    pixels = sum(mask.size for mask in masks)
    covered, bare = np.clip([plant / dilated, (plant - eroded) / (pixels - eroded)], 0.001, 0.999)
    return float(covered), float(bare)
