"""Move sets of pixels."""

import numpy as np
from skimage.transform import warp

from napari_leafseg.geometry import Region, project


def warped(region: Region, matrix: np.ndarray) -> Region:
    """Return the pixels that a projective `matrix` takes `region` to. They may be off the image."""
    if not region.area:
        return region
    corners = project(matrix, box_of(corners_of(region) + np.array([[-1], [1]])))
    low, high = np.floor(corners.min(0)).astype(int), np.ceil(corners.max(0)).astype(int)
    to_source = _shift(-np.array(region.origin)) @ np.linalg.inv(matrix) @ _shift(low)
    in_xy = np.ascontiguousarray(to_source[[1, 0, 2]][:, [1, 0, 2]] / to_source[2, 2])
    share = warp(region.mask * 1.0, in_xy, output_shape=high - low + 1, order=1, clip=False)
    return Region.from_mask(share >= 0.5, (low[0], low[1]))


def corners_of(region: Region) -> np.ndarray:
    """Return (2, 2): its lowest and its highest row and column."""
    return np.array([region.origin, np.add(region.origin, region.mask.shape) - 1])


def box_of(corners: np.ndarray) -> np.ndarray:
    """Return all four corners."""
    return np.array([(row, column) for row in corners[:, 0] for column in corners[:, 1]], float)


def _shift(by: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, by[0]], [0, 1, by[1]], [0, 0, 1]], float)
