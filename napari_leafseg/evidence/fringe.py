"""The rim pixels of a plant that are more ground than leaf.

The network draws thin stalks and small leaves a little too wide, which adds several per cent to a
seedling's area. In a colour photo, each rim pixel is a mix of the leaf and the ground near it.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from napari_leafseg.geometry import Region, union

_REACH = 6  # pixels
_LEAF_SPREAD, _GROUND_SPREAD = 2.5, 1.5
_SHADOW = 0.7  # how far a darker ground still counts as the same ground
_LEAST_CONTRAST = 15  # grey levels


def fringe(rgb: np.ndarray, leaves: Iterable[Region]) -> Region:
    """Return those of a plant's outermost pixels that it covers less than half of."""
    plant = union(leaves)
    if not plant.area:
        return plant
    rows, columns = (slice(side.start - _REACH, side.stop + _REACH) for side in plant.slices)
    inside = plant.within((rows, columns))
    seen = np.ix_(
        *(np.r_[x].clip(0, n - 1) for x, n in zip((rows, columns), rgb.shape, strict=False))
    )
    colours, core = rgb[seen], ndimage.binary_erosion(inside)
    if np.array_equal(colours[..., 1:], colours[..., :-1]):  # Grey cannot tell shadow from leaf.
        return Region.empty()
    rim = np.nonzero(inside & ~core)
    # A stalk has no pure pixels, so its colour comes from a blade nearby if there is one.
    purity = ndimage.binary_erosion(core) + np.float32(0.02) * core + np.float32(1e-4) * inside
    around = _around(colours, rim).astype(np.float32)
    leaf = _mean(around, _around(purity, rim), _LEAF_SPREAD)
    is_ground = _around(~ndimage.binary_dilation(inside), rim)
    ground = _mean(around, is_ground, _GROUND_SPREAD)
    way = leaf - ground
    darker = np.vecdot(way, ground) / (np.vecdot(ground, ground) + 1)
    axis = way - _SHADOW * darker[:, None] * ground
    contrast = np.vecdot(way, axis)
    is_clear = (contrast > _LEAST_CONTRAST**2) & is_ground.any(1)
    found = np.zeros_like(inside)
    found[rim] = is_clear & (np.vecdot(colours[rim] - ground, axis) < contrast / 2)
    return Region.from_mask(found, (rows.start, columns.start))


def trimmed(leaf: Region, fringe: Region) -> Region:
    rest = leaf - fringe
    return rest if rest.area > leaf.area / 2 else leaf


def _around(values: np.ndarray, at: tuple[np.ndarray, ...]) -> np.ndarray:
    """Return (N, ..., K): the square of values round each of N pixels."""
    squares = sliding_window_view(values, (2 * _REACH + 1,) * 2, (0, 1))
    squares = squares[at[0] - _REACH, at[1] - _REACH]
    return squares.reshape(*squares.shape[:-2], -1)


def _mean(colours: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """Return (N, 3) from (N, 3, K) colours and (N, K) weights, the nearest counting most."""
    bell = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1, dtype=np.float32) / spread) ** 2)
    weights = weights * np.outer(bell, bell).ravel()
    return np.matvec(colours, weights) / (weights.sum(1, keepdims=True) + 1e-20)
