"""Lay some of a plant's leaves over and under its others, since a few plants show few overlaps."""

import numpy as np
from scipy import ndimage

from napari_leafseg.training.examples import Example, random_matrix, view

_SHARE = 0.3  # of the leaves
_SMALLEST = 30  # pixels that a leaf must keep


def collage(crop: Example, source: Example, zoom: float, rng: np.random.Generator) -> Example:
    """Add turned leaves of `source` to the middle plant of a square `crop` of it at `zoom`."""
    size = len(crop.labels)
    if len(crop.centres) < 2 or len(source.centres) < 2:
        return crop
    middle = np.full(2, (size - 1) / 2)
    plant = 1 + np.hypot(*(crop.centres[1:] - middle).T).argmin()
    matrix = random_matrix(rng, zoom * rng.uniform(0.7, 1.1))
    heart = source.centres[rng.integers(1, len(source.centres))]
    turned = view(source, heart + matrix @ (middle - crop.centres[plant]), matrix, size)
    chosen = (rng.random(len(source.centres)) < _SHARE) & (source.centres == heart).all(1)
    added = (turned.labels > 0) & chosen[turned.labels]
    ids = np.where(added, turned.labels + len(crop.centres) - 1, 0)
    # The outermost pixels of a leaf are mixed with the ground, and would give the seam away.
    if rng.random() < 0.5:
        share = _soft(added) * (1 - _soft(crop.labels != 0, within=added))
        shade = rng.uniform(0.8, 1.0)
    else:
        share, shade = _soft(added, within=crop.labels > 0), rng.uniform(0.95, 1.1)
    image = crop.image + share[..., None] * (shade * turned.image.astype(np.float32) - crop.image)
    labels = np.where((share > 0.5) & added, ids, crop.labels)
    count = len(source.centres) - 1
    labels = np.where(np.bincount(labels.clip(0).ravel())[labels.clip(0)] < _SMALLEST, -1, labels)
    return Example(
        image.clip(0, 255).astype(np.uint8),
        labels.astype(crop.labels.dtype),
        np.vstack([crop.centres, np.tile(crop.centres[plant], (count, 1))]),
        np.append(crop.diameters, np.full(count, crop.diameters[plant])),
    )


def _soft(mask: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """Return a mask with a soft edge, which lies a little further in `within` another."""
    if within is not None:
        mask = np.where(within, ndimage.binary_erosion(mask, border_value=1), mask)
    return ndimage.gaussian_filter(mask.astype(np.float32), 0.7)
