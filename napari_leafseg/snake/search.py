"""Where a contour should start. A snake stops at the nearest edge, which may be a neighbour's."""

import numpy as np

from napari_leafseg.compiling import compiled_unchecked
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
    distance = _signed_distance(mask, WIDENING + 2)
    widenings = np.arange(-WIDENING, WIDENING + 1)
    areas = (distance < widenings[:, None, None]).sum((1, 2))
    shares = np.maximum(areas, 1) / mask.sum()
    costs = caution * np.log(shares) ** 2
    costs[(widenings < 0) & ((shares < _SMALLEST_SHARE) | (areas < _SMALLEST_AREA))] = np.inf
    shifts = np.arange(-SHIFT, SHIFT + 1)
    padded = np.pad(scores.astype(np.float32), SHIFT, mode="edge")
    gains = _rim_means(distance, padded, WIDENING, SHIFT) - costs[:, None, None]
    gains -= _SHIFT_COST * (shifts[:, None] ** 2 + shifts**2)
    widening, down, right = np.unravel_index(gains.argmax(), gains.shape)
    origin = int(down) - SHIFT, int(right) - SHIFT
    return Region.from_mask(distance < widenings[widening], origin)


@compiled_unchecked
def _signed_distance(mask: np.ndarray, reach: int) -> np.ndarray:
    """Return the distance out from a mask's rim, up to `reach`. A whole transform is slower."""
    rows, columns = mask.shape
    squares = np.full(mask.shape, reach**2, np.int32)
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            side, left, right = mask[row, column], max(column - 1, 0), min(column + 1, columns - 1)
            even = mask[above, column] == mask[below, column] == side
            if even and mask[row, left] == mask[row, right] == side:
                continue
            for r in range(max(row - reach + 1, 0), min(row + reach, rows)):
                for c in range(max(column - reach + 1, 0), min(column + reach, columns)):
                    if mask[r, c] != side:
                        squares[r, c] = min(squares[r, c], (r - row) ** 2 + (c - column) ** 2)
    return (np.sqrt(squares) - 0.5) * (1 - 2 * mask)


@compiled_unchecked
def _rim_means(distance: np.ndarray, scores: np.ndarray, widening: int, shift: int) -> np.ndarray:
    """Return the mean score on each level line of `distance`, under each shift.

    `scores` reach `shift` pixels further on every side.
    """
    (rows, columns), levels, side = distance.shape, 2 * widening + 1, 2 * shift + 1
    sums, weights = np.zeros((levels + 2, side * side), np.float32), np.full((levels + 2, 1), 1e-9)
    around = np.empty(side * side, np.float32)
    for row in range(rows):
        for column in range(columns):
            at = distance[row, column] + widening + 1
            if not 0 < at < levels + 1:
                continue
            for down in range(side):
                for right in range(side):
                    around[down * side + right] = scores[row + down, column + right]
            for level in int(at), int(at) + 1:
                weight, totals = np.float32(1 - abs(at - level)), sums[level]
                weights[level, 0] += weight
                for index in range(side * side):
                    totals[index] += weight * around[index]
    return (sums / weights)[1:-1].reshape(levels, side, side)
