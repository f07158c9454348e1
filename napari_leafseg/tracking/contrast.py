"""Keep a plant visible in one-channel frames whose contrast fades or reverses."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.window import resized

_STEPS = 8  # the ground is estimated on a grid with this many steps across a leaf
_CLEAR = 0.08  # of a leaf's size: ground nearer to a leaf is mixed with it
_GROUND_SIGMA = 0.12  # of a leaf's size
_LEVEL = 1.15  # a leaf's contrast over its mean, which its blurred rim lowers


@dataclass(frozen=True, eq=False)
class Relief:
    """A window of the frame, less the smooth ground that is thought to lie under the plant."""

    values: np.ndarray
    noise: float
    """The ground's own spread in it."""


def relief_of(values: np.ndarray, expected: np.ndarray, leaf_size: float) -> Relief:
    """`expected` marks where the plant was, on the grid of the float32 `values`."""
    step = max(1, int(leaf_size / _STEPS))
    small = [max(1, side // step) for side in values.shape]
    coarse = resized(values, small)
    away = ndimage.distance_transform_edt(resized(expected * np.float32(1), small) < 0.3)
    weights = clear = (away > _CLEAR * leaf_size / step + 0.5) * np.float32(1)
    sigma = _GROUND_SIGMA * leaf_size / step
    for scale in 3, 1, 1:
        ground = _filled(coarse, weights, scale * sigma)
        noise = (
            1.48 * float(np.median(abs(coarse - ground)[clear > 0])) + 1e-9 if clear.any() else 1.0
        )
        # A leaf that has grown or moved into the clear is no ground.
        weights = clear / (1 + ((coarse - ground) / (4 * noise)) ** 4)
    relief = values - resized(ground.astype(np.float32), values.shape)
    outside = relief[~expected]
    return Relief(relief, 1.48 * float(np.median(abs(outside))) + 1e-9 if outside.size else 1.0)


def _filled(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth the weighted values, reaching farther where there are none near."""
    both = np.stack([values * weights, weights])
    blurs = [
        ndimage.gaussian_filter(both, k * sigma, axes=(1, 2), mode="nearest") for k in (1, 3, 9)
    ]
    total, weight = np.tensordot([1.0, 0.03, 0.001], blurs, 1)
    return (total + 1e-9 * values.mean()) / (weight + 1e-9)


def leaf_odds(relief: Relief, expected: np.ndarray) -> np.ndarray:
    """Return the log ratio of each pixel's density on a leaf to that on the ground.

    Both are learned in this frame, from where the leaves were. A leaf's level is local, since
    one leaf may be warmer than the ground and the next one cooler.
    """
    ids = expected.ravel()
    levels = np.bincount(ids, relief.values.ravel()) / np.bincount(ids).clip(1)
    nearest = ndimage.distance_transform_edt(
        expected == 0, return_distances=False, return_indices=True
    )
    level = _LEVEL * levels[expected[tuple(nearest)]].astype(np.float32)
    spread = relief.noise**2 + (0.25 * level) ** 2
    return ((relief.values - level / 2) * level / spread).clip(-6, 6)
