"""Polygons, sets of pixels, and the ways from one to the other. Points are (row, column)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

type Box = tuple[slice, slice]

# Kinds of map. Columns combine the eight free entries of a projective matrix, read along its rows.
SHIFT = np.eye(8)[:, [2, 5]]
SIMILARITY = np.column_stack([SHIFT, [1, 0, 0, 0, 1, 0, 0, 0], [0, -1, 0, 1, 0, 0, 0, 0]])
PROJECTIVE = np.eye(8)


@dataclass(frozen=True, eq=False)
class Region:
    """A set of pixels, as a boolean crop whose first pixel lies at `origin` in the image.

    The mask is never changed in place.
    """

    origin: tuple[int, int]
    mask: np.ndarray

    @classmethod
    def empty(cls) -> Region:
        return cls((0, 0), np.zeros((0, 0), bool))

    @classmethod
    def from_mask(cls, mask: np.ndarray, origin: tuple[int, int] = (0, 0)) -> Region:
        """Crop `mask`, itself placed at `origin`, to its true pixels."""
        rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
        if not len(rows):
            return cls.empty()
        crop = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].astype(bool)
        return cls((int(origin[0] + rows[0]), int(origin[1] + columns[0])), crop)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def slices(self) -> Box:
        (row, column), (height, width) = self.origin, self.mask.shape
        return slice(row, row + height), slice(column, column + width)

    @property
    def points(self) -> np.ndarray:
        """(area, 2) image coordinates."""
        return np.argwhere(self.mask) + self.origin

    def within(self, box: Box) -> np.ndarray:
        """Return the boolean mask of these pixels in `box`, which may reach outside the image."""
        rows, columns = box
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
        if shared := self._shared((rows.start, columns.start), out.shape):
            out[shared[1]] = self.mask[shared[0]]
        return out

    def overlap(self, other: Region) -> int:
        """Return how many pixels both have."""
        if not (shared := self._shared(other.origin, other.mask.shape)):
            return 0
        return int(np.count_nonzero(self.mask[shared[0]] & other.mask[shared[1]]))

    def _shared(self, origin: tuple[int, int], shape: tuple[int, ...]) -> tuple[Box, Box] | None:
        """Return where this crop and another one meet, within each of them."""
        down, right = origin[0] - self.origin[0], origin[1] - self.origin[1]
        top, bottom = max(down, 0), min(down + shape[0], self.mask.shape[0])
        left, end = max(right, 0), min(right + shape[1], self.mask.shape[1])
        if top >= bottom or left >= end:
            return None
        theirs = slice(top - down, bottom - down), slice(left - right, end - right)
        return (slice(top, bottom), slice(left, end)), theirs

    def __and__(self, other: Region) -> Region:
        return Region.from_mask(self.mask & other.within(self.slices), self.origin)

    def __sub__(self, other: Region) -> Region:
        return Region.from_mask(self.mask & ~other.within(self.slices), self.origin)

    def __or__(self, other: Region) -> Region:
        if not (self.mask.size and other.mask.size):
            return self if self.mask.size else other
        rows, columns = (
            slice(min(a.start, b.start), max(a.stop, b.stop))
            for a, b in zip(self.slices, other.slices, strict=True)
        )
        box = rows, columns
        return Region((rows.start, columns.start), self.within(box) | other.within(box))


def regions_of(labels: np.ndarray) -> dict[int, Region]:
    """Return the pixels of each id in an integer label image."""
    return {
        index: Region((box[0].start, box[1].start), labels[box] == index)
        for index, box in enumerate(ndimage.find_objects(labels), start=1)
        if box is not None
    }


def union(parts: Iterable[Region]) -> Region:
    """Return the pixels of all. A chain of `|` would copy the result for each one."""
    if not (regions := [part for part in parts if part.area]):
        return Region.empty()
    top, left = np.min([region.origin for region in regions], 0).tolist()
    ends = np.max([np.add(region.origin, region.mask.shape) for region in regions], 0)
    mask = np.zeros(ends - (top, left), bool)
    for region in regions:
        mask[Region((region.origin[0] - top, region.origin[1] - left), region.mask).slices] |= (
            region.mask
        )
    return Region((top, left), mask)


def bounds_of(points: np.ndarray) -> np.ndarray:
    """Return (2, 2): the lowest and the highest row and column of (N, 2) points."""
    return np.array([points.min(0), points.max(0)])


def dice(a: Region, b: Region) -> float:
    return 2 * a.overlap(b) / max(a.area + b.area, 1)


def signed_distance(inside: np.ndarray) -> np.ndarray:
    """Return each pixel's distance to the other side of a mask's edge, negative outside."""
    return ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)


def rasterise(polygon: np.ndarray, shape: tuple[int, int] | None = None) -> Region:
    """Return the pixels whose centres lie in `polygon` (non-zero winding), clipped to `shape`."""
    low, high = np.ceil(polygon.min(0)).astype(int), np.floor(polygon.max(0)).astype(int) + 1
    if shape is not None:
        low, high = np.maximum(low, 0), np.minimum(high, shape)
    height, width = np.maximum(high - low, 0)
    start = np.asarray(polygon, float) - low
    end = np.roll(start, -1, 0)
    rows = np.arange(height)[:, None]
    row, edge = np.nonzero((start[:, 0] <= rows) != (end[:, 0] <= rows))
    step = (end - start)[edge]
    crossing = start[edge, 1] + (row - start[edge, 0]) * step[:, 1] / step[:, 0]
    winding = np.zeros((height, width + 1), np.int16)
    column = np.clip(np.ceil(crossing), 0, width).astype(int)
    np.add.at(winding, (row, column), np.sign(step[:, 0]).astype(np.int16))
    return Region.from_mask(winding.cumsum(1, dtype=np.int16)[:, :-1] != 0, tuple(low))


def trace(region: Region) -> np.ndarray:
    """Return the sub-pixel outer boundary of a region's largest piece, with positive area."""
    from skimage.measure import find_contours

    contours = find_contours(np.pad(region.mask, 1), 0.5, fully_connected="high")
    largest = max(contours, key=lambda contour: abs(signed_area(contour)))
    return oriented(largest[:-1] + region.origin - 1)


def signed_area(polygon: np.ndarray) -> float:
    """Return the shoelace area, with columns as x and rows as y."""
    y, x = (polygon - polygon[0]).T
    return float(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2


def oriented(polygon: np.ndarray) -> np.ndarray:
    """Return `polygon` in the order that makes its signed area positive."""
    return polygon if signed_area(polygon) >= 0 else polygon[::-1]


def arc_lengths(chain: np.ndarray) -> np.ndarray:
    """Return the distance along an open chain from its first point to each point."""
    return np.concatenate([[0.0], np.hypot(*np.diff(chain, axis=0).T).cumsum()])


def interpolate(at: np.ndarray, knots: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate (N, 2) `points`, given at increasing `knots`, linearly."""
    return np.column_stack([np.interp(at, knots, coordinate) for coordinate in points.T])


def resample(polygon: np.ndarray, count: int) -> np.ndarray:
    """Return `count` points equally spaced along a closed polygon, from its first vertex."""
    closed = np.vstack([polygon, polygon[:1]])
    along = arc_lengths(closed)
    return interpolate(np.linspace(0, along[-1], count, endpoint=False), along, closed)


def project(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return where a projective (3, 3) `matrix` on (row, column, 1) takes (N, 2) points."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def area_gain(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (N,): how many times a projective `matrix` enlarges areas at (N, 2) points."""
    return np.abs(np.linalg.det(matrix) / (points @ matrix[2, :2] + matrix[2, 2]) ** 3)


def turn_of(matrix: np.ndarray) -> float:
    """Return about how many degrees anticlockwise a projective `matrix` turns an image."""
    (a, b), (c, d) = matrix[:2, :2] / matrix[2, 2]
    return float(np.degrees(np.arctan2(c - b, a + d)))


def homography(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the projective map that takes four (4, 2) points to four others."""

    def from_basis(points: np.ndarray) -> np.ndarray:
        columns = np.vstack([points.T, np.ones(4)])
        return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])

    matrix = from_basis(targets) @ np.linalg.inv(from_basis(sources))
    return matrix / (matrix[2] @ (*sources[0], 1))


def translation(by: np.ndarray | tuple[float, float]) -> np.ndarray:
    return np.array([[1, 0, by[0]], [0, 1, by[1]], [0, 0, 1]], float)


def projective_slopes(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return (N, 2, 8): equations, linear in a map's free entries, for points to hit targets."""
    slopes = np.zeros((len(points), 2, 8))
    slopes[:, 0, :3] = slopes[:, 1, 3:6] = np.column_stack([points, np.ones(len(points))])
    slopes[:, :, 6:] = -targets[:, :, None] * points[:, None, :]
    return slopes


def warp_image(
    image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], fill: float = 0.0
) -> np.ndarray:
    """Return a float image carried into one of `shape` by a projective `matrix`."""
    from skimage.transform import warp

    backward = np.linalg.inv(matrix)[[1, 0, 2]][:, [1, 0, 2]]  # scikit-image puts columns first
    backward = np.ascontiguousarray(backward / backward[2, 2])
    return warp(image, backward, output_shape=shape[:2], order=1, cval=fill, clip=False)
