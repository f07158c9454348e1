"""What the network should answer for an example, and how much each pixel counts."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.channels import BORDER, DEPTH, FINE_CHANNELS, PLANT
from napari_leafseg.training.examples import Example

_TYPICAL_AREA = 1500
_BACKGROUND_WEIGHT = 0.7


@dataclass(frozen=True, eq=False)
class Targets:
    fine: np.ndarray
    """(3, H, W) from 0 to 1: plant, border between leaves, and depth within the leaf."""
    weights: np.ndarray
    """(3, H, W). Small leaves and borders count more, and unknown pixels not at all."""
    labels: np.ndarray
    """(H/2, W/2) leaf ids, 0 where a coarse pixel is not wholly in one leaf."""
    direction: np.ndarray
    """(2, H/2, W/2) unit vectors from each leaf pixel to its plant's centre."""
    centre: np.ndarray
    """(H/2, W/2), a Gaussian bump on each centre."""


def targets_of(example: Example) -> Targets:
    labels, known = example.labels.clip(0), example.labels >= 0
    plant = labels > 0
    border, edge = np.zeros((2, *labels.shape), bool)
    for first, second in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        differs = labels[first] != labels[second]
        between_leaves = differs & plant[first] & plant[second]
        for side in first, second:
            edge[side] |= differs
            border[side] |= between_leaves
    border = ndimage.binary_dilation(border) & plant
    inset = (ndimage.distance_transform_edt(~edge).astype(np.float32) + 0.5) * plant
    deepest = np.full(labels.max() + 1, 1.0, np.float32)
    np.maximum.at(deepest, labels[plant], inset[plant])

    by_leaf = np.sqrt(_TYPICAL_AREA / np.bincount(labels.ravel()).clip(60)).astype(np.float32)
    by_leaf[0] = _BACKGROUND_WEIGHT
    weight = ndimage.maximum_filter(by_leaf[labels], 5) * known
    fine, weights = np.empty((2, FINE_CHANNELS, *labels.shape), np.float32)
    fine[PLANT], weights[PLANT] = plant, weight
    fine[BORDER], weights[BORDER] = border, weight * (plant + border * np.float32(1))
    fine[DEPTH], weights[DEPTH] = inset / deepest[labels], weight * (plant + np.float32(0.2))

    if not known.all():  # an unmarked leaf may lie against a marked one
        weights[BORDER] *= ndimage.minimum_filter(known, 7) | border

    half = np.where(labels[::2, ::2] == labels[1::2, 1::2], labels[::2, ::2], 0)
    grid = np.indices(half.shape, np.float32) * 2 + 0.5
    towards = np.moveaxis(example.centres.astype(np.float32)[half], -1, 0) - grid
    direction = towards / np.sqrt((towards**2).sum(0) + 9)
    centre = np.zeros(half.shape, np.float32)
    plants = np.column_stack([example.centres, example.diameters])[np.unique(half[half > 0])]
    for row, column, diameter in np.unique(plants, axis=0):
        spread = 3 + 0.02 * diameter
        bump = np.exp(-((grid[0] - row) ** 2 + (grid[1] - column) ** 2) / (2 * spread**2))
        np.maximum(centre, bump, out=centre)
    return Targets(fine, weights, half, direction, centre)
