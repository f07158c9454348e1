"""The plants in a label image: which leaves belong together, and where their centre is."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_leafseg.geometry import Region, regions_of

_RIM_SAMPLES = 48
_SPECK = 0.02  # of the median leaf's area


@dataclass(frozen=True, eq=False)
class LabelledPlant:
    centre: np.ndarray
    leaves: dict[int, Region]
    """Visible pixels by the id in the label image."""

    @property
    def radius(self) -> float:
        return max(_distances(_rim(leaf), self.centre).max() for leaf in self.leaves.values())


def plants_in_labels(labels: np.ndarray, centres: np.ndarray | None = None) -> list[LabelledPlant]:
    """Group the leaves of `labels` by plant, splitting an id that several plants use.

    Given `centres` are kept as they are. Plants that have none get an estimated one.
    """
    pieces = [(i, piece) for i, leaf in regions_of(labels).items() for piece in _pieces(leaf)]
    if not pieces:
        return []
    rims = [_rim(piece) for _, piece in pieces]
    areas = np.array([piece.area for _, piece in pieces])
    given = np.zeros((0, 2)) if centres is None else np.asarray(centres, float).reshape(-1, 2)
    hubs, radii = _hubs(rims, areas, given)
    gaps = np.array([np.linalg.norm(rim[:, None] - hubs, axis=2).min(0) for rim in rims])
    owners = (gaps / np.sqrt(radii)).argmin(1)
    plants = []
    for hub in np.unique(owners):
        parts: dict[int, list[Region]] = {}
        for index in np.flatnonzero(owners == hub):
            parts.setdefault(pieces[index][0], []).append(pieces[index][1])
        leaves = {i: reduce(or_, regions) for i, regions in parts.items()}
        centre = hubs[hub] if hub < len(given) else meeting_point(list(leaves.values()), hubs[hub])
        plants.append(LabelledPlant(centre, leaves))
    return plants


def meeting_point(leaves: list[Region], start: np.ndarray) -> np.ndarray:
    """Return the point that all `leaves` come closest to, searching from `start`."""
    rims = [_rim(leaf, 4 * _RIM_SAMPLES) for leaf in leaves]
    softness = 0.15 * np.sqrt(np.median([leaf.area for leaf in leaves]))
    centre = start
    for _ in range(30):
        nearest = np.array([rim[_distances(rim, centre).argmin()] for rim in rims])
        centre = np.average(nearest, 0, 1 / (_distances(nearest, centre) + softness))
    return centre


def _hubs(
    rims: list[np.ndarray], areas: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the places where most leaves meet, no two within one plant, and the plants' radii."""
    points = np.vstack(rims)
    starts = np.cumsum([0] + [len(rim) for rim in rims[:-1]])
    lengths = np.array([np.hypot(*np.ptp(rim, axis=0)) + 1 for rim in rims])
    tree = KDTree(points)
    crowding = np.zeros(len(points))
    for rim, length in zip(rims, lengths, strict=True):
        near = tree.query_ball_point(rim.mean(0), 2 * length)
        crowding[near] += np.exp(-0.5 * (KDTree(rim).query(points[near])[0] / (0.4 * length)) ** 2)
    best = np.array(
        [s + crowding[s : s + len(rim)].argmax() for s, rim in zip(starts, rims, strict=True)]
    )
    best = best[areas >= _SPECK * np.average(areas, weights=areas)]

    def radius(hub: np.ndarray) -> float:
        distances = _distances(points, hub)
        gaps = np.minimum.reduceat(distances, starts)
        own = (gaps < 0.7 * lengths) | (gaps == gaps.min())
        return float(np.maximum.reduceat(distances, starts)[own].max()) + 1

    hubs, radii = list(given), [radius(hub) for hub in given]
    for hub in points[best[np.argsort(-crowding[best], kind="stable")]]:
        reach = radius(hub)
        gaps = _distances(np.reshape(hubs, (-1, 2)), hub)
        if np.all(gaps > np.maximum(radii, 0.6 * (np.array(radii) + reach))):
            hubs.append(hub)
            radii.append(reach)
    return np.array(hubs), np.array(radii)


def _pieces(region: Region) -> list[Region]:
    pieces = regions_of(ndimage.label(region.mask, np.ones((3, 3)))[0])
    row, column = region.origin
    return [Region((p.origin[0] + row, p.origin[1] + column), p.mask) for p in pieces.values()]


def _rim(region: Region, count: int = _RIM_SAMPLES) -> np.ndarray:
    rim = np.argwhere(region.mask & ~ndimage.binary_erosion(region.mask)) + region.origin
    return rim[np.linspace(0, len(rim) - 1, min(count, len(rim))).astype(int)].astype(float)


def _distances(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    return np.hypot(*(points - point).T)
