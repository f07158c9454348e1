"""Where a contour should start. A snake stops at the nearest edge, which may be a neighbour's."""

import numpy as np
from numba import njit
from scipy import ndimage

from napari_leafseg.geometry import Region

WIDENING = 6
SHIFT = 5
"""The most pixels by which a start is grown or shrunk, and by which it is moved along each axis."""

_SHIFT_COST = 0.02
_SMALLEST_SHARE = 0.06
_SMALLEST_AREA = 12


def best_start(mask: np.ndarray, scores: np.ndarray, caution: float) -> Region:
    """Return `mask` grown or shrunk evenly, and moved, so that its rim has the best mean score.

    Changing the area by a factor k costs `caution` · (log k)².
    """
    inside, outside = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
    distance = np.where(mask, 0.5 - inside, outside - 0.5)
    widenings = np.arange(-WIDENING, WIDENING + 1)
    areas = np.searchsorted(np.sort(distance, None), widenings)
    shares = np.maximum(areas, 1) / mask.sum()
    costs = caution * np.log(shares) ** 2
    costs[(widenings < 0) & ((shares < _SMALLEST_SHARE) | (areas < _SMALLEST_AREA))] = np.inf
    shifts = np.arange(-SHIFT, SHIFT + 1)
    gains = _rim_means(distance, scores, WIDENING, SHIFT) - costs[:, None, None]
    gains -= _SHIFT_COST * (shifts[:, None] ** 2 + shifts**2)
    widening, down, right = np.unravel_index(gains.argmax(), gains.shape)
    origin = int(down) - SHIFT, int(right) - SHIFT
    return Region.from_mask(distance < widenings[widening], origin)


@njit(cache=True, nogil=True, error_model="numpy")
def _rim_means(distance: np.ndarray, scores: np.ndarray, widening: int, shift: int) -> np.ndarray:
    """Return the mean score on each level line of `distance`, under each shift."""
    (rows, columns), levels, side = distance.shape, 2 * widening + 1, 2 * shift + 1
    sums, weights = np.zeros((levels, side, side)), np.full((levels, 1, 1), 1e-9)
    for row in range(rows):
        for column in range(columns):
            at = distance[row, column] + widening
            below = int(np.floor(at))
            for level in range(max(below, 0), min(below + 2, levels)):
                weight = 1 - abs(at - level)
                weights[level, 0, 0] += weight
                for down in range(side):
                    line = scores[min(max(row + down - shift, 0), rows - 1)]
                    for right in range(side):
                        score = line[min(max(column + right - shift, 0), columns - 1)]
                        sums[level, down, right] += weight * score
    return sums / weights
