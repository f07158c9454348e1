"""Move sets of pixels."""

import math

import numpy as np

from napari_leafseg.compiling import compiled
from napari_leafseg.geometry import Region


def warped(region: Region, matrix: np.ndarray) -> Region:
    """Return the pixels that a projective `matrix` takes `region` to. They may be off the image."""
    if not region.area:
        return region
    maps = np.array([matrix, np.linalg.inv(matrix)], float)  # numba compiles an inverse slowly
    mask, top, left = _warped_mask(np.ascontiguousarray(region.mask), *region.origin, *maps)
    return Region((top, left), mask) if mask.size else Region.empty()


def corners_of(region: Region) -> np.ndarray:
    """Return (2, 2): its lowest and its highest row and column."""
    return np.array([region.origin, np.add(region.origin, region.mask.shape) - 1])


def box_of(corners: np.ndarray) -> np.ndarray:
    """Return all four corners."""
    return np.array([(row, column) for row in corners[:, 0] for column in corners[:, 1]], float)


@compiled
def _warped_mask(
    mask: np.ndarray, top: int, left: int, matrix: np.ndarray, backward: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """Interpolate bilinearly, and crop. A moving camera needs thousands a frame."""
    height, width = mask.shape
    low_row = low_column = math.inf
    high_row = high_column = -math.inf
    for source_row in (top - 1.0, top + height + 0.0):
        for source_column in (left - 1.0, left + width + 0.0):
            r, c = _mapped(matrix, source_row, source_column)
            low_row, low_column = min(low_row, r), min(low_column, c)
            high_row, high_column = max(high_row, r), max(high_column, c)
    row0, column0 = math.floor(low_row), math.floor(low_column)
    out = np.zeros((math.ceil(high_row) - row0 + 1, math.ceil(high_column) - column0 + 1), np.bool_)
    padded = np.zeros((height + 2, width + 2))
    for row in range(height):
        for column in range(width):
            padded[row + 1, column + 1] = mask[row, column]
    first_row, first_column, last_row, last_column = out.shape[0], out.shape[1], -1, -1
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            r, c = _mapped(backward, row + row0 + 0.0, column + column0 + 0.0)
            r, c = r - top + 1, c - left + 1
            if 0 <= r < height + 1 and 0 <= c < width + 1:
                i, j = int(r), int(c)
                above = padded[i, j] + (c - j) * (padded[i, j + 1] - padded[i, j])
                below = padded[i + 1, j] + (c - j) * (padded[i + 1, j + 1] - padded[i + 1, j])
                if above + (r - i) * (below - above) >= 0.5:
                    out[row, column] = True
                    first_row, first_column = min(first_row, row), min(first_column, column)
                    last_row, last_column = row, max(last_column, column)
    crop = out[first_row : last_row + 1, first_column : last_column + 1].copy()
    return crop, row0 + first_row, column0 + first_column


@compiled
def _mapped(matrix: np.ndarray, row: float, column: float) -> tuple[float, float]:
    depth = matrix[2, 0] * row + matrix[2, 1] * column + matrix[2, 2]
    return (
        (matrix[0, 0] * row + matrix[0, 1] * column + matrix[0, 2]) / depth,
        (matrix[1, 0] * row + matrix[1, 1] * column + matrix[1, 2]) / depth,
    )
