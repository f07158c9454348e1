"""Part one leaf in two along a stroke, and join the leaves that a stroke crosses."""

from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.segmentation import watershed

from napari_leafseg.editing.painting import refitted
from napari_leafseg.editing.sight import Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.window import resized
from napari_leafseg.geometry import Region, arc_lengths, bounds_of, interpolate
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.merging import NextIds

_SNAP = 2.5
"""Pixels by which a cut may move to a border that the network sees."""
_PULL = 0.05  # what each such pixel costs, in border probability
_GRAZING = 0.1  # of a stroke's length


def split_leaves(frame: Frame, stroke: np.ndarray, ids: NextIds, sight: Sight) -> Frame:
    """Cut the leaf that most of an (N, 2) stroke lies on. The larger part keeps its id."""
    line = _dense(stroke)
    leaf = max(_near(frame, line), key=lambda leaf: _on(leaf, line).sum(), default=None)
    if leaf is None or len(line) < 3 or not _on(leaf, line).any():
        raise LeafsegError("Draw the line through the leaf, where it should be parted.")
    pixels, points = leaf.pixels, leaf.pixels.points
    distances, nearest = KDTree(line).query(points)
    heading = ndimage.gaussian_filter1d(np.gradient(line, axis=0), 3, axis=0)[nearest]
    away = points - line[nearest]
    sides, gaps = np.zeros(pixels.mask.shape, np.int32), np.zeros(pixels.mask.shape)
    sides[pixels.mask] = 1 + (heading[:, 0] * away[:, 1] > heading[:, 1] * away[:, 0])
    gaps[pixels.mask] = distances
    if np.bincount(sides[pixels.mask], minlength=3)[1:].min() < 3:
        raise LeafsegError(f"That line parts nothing from leaf {leaf.id}. Draw it further in.")
    plant = next(plant for plant in frame.plants if plant.id == leaf.plant)
    seen = sight.of(frame, plant, bounds_of(points))
    border = resized(seen.fragments.evidence.border, seen.window.extent)
    surface = -_PULL * gaps
    surface[pixels.mask] += border[tuple((points - seen.window.origin).T)]
    sure = np.minimum(_SNAP, 0.7 * ndimage.maximum(gaps, sides, [0, 1, 2]))[sides] < gaps
    snapped = watershed(surface, sides * sure, mask=pixels.mask)
    sides = np.where(snapped, snapped, sides)
    parts = (Region.from_mask(sides == side, pixels.origin) for side in (1, 2))
    smaller, larger = sorted(parts, key=lambda part: part.area)
    # The smaller of two leaves is mostly the younger one, which lies on top.
    halves = (
        replace(leaf, pixels=larger),
        replace(leaf, id=ids.leaf, pixels=smaller, depth=leaf.depth + 0.5),
    )
    leaves = (*(other for other in frame.leaves if other is not leaf), *halves)
    return refitted(replace(frame, leaves=leaves), [leaf.id, ids.leaf], sight.model)


def join_leaves(frame: Frame, stroke: np.ndarray, sight: Sight) -> Frame:
    """Make one leaf of those that an (N, 2) stroke crosses. The largest keeps its id."""
    line = _dense(stroke)
    touches = {leaf: _on(leaf, line) for leaf in _near(frame, line)}
    pieces = [leaf for leaf, on in touches.items() if on[0] or on[-1] or on.mean() > _GRAZING]
    if len(pieces) < 2:
        raise LeafsegError("Draw the line from one piece of the leaf to the other.")
    largest = max(pieces, key=lambda leaf: leaf.pixels.area)
    whole = replace(largest, pixels=reduce(or_, (leaf.pixels for leaf in pieces)))
    leaves = (*(leaf for leaf in frame.leaves if leaf not in pieces), whole)
    return refitted(replace(frame, leaves=leaves), [whole.id], sight.model)


def _dense(stroke: np.ndarray) -> np.ndarray:
    """Return points along a stroke, about a pixel apart."""
    points = np.asarray(stroke, float).reshape(-1, 2)
    along = arc_lengths(points)
    return interpolate(np.linspace(0, along[-1], int(along[-1]) + 1), along, points)


def _near(frame: Frame, line: np.ndarray) -> list[Leaf]:
    """Return the leaves whose boxes the line's box meets, which on a tray are few."""
    (top, left), (bottom, right) = (line.min(0) - 1).tolist(), (line.max(0) + 1).tolist()
    return [
        leaf
        for leaf in frame.leaves
        for rows, columns in [leaf.pixels.slices]
        if rows.start < bottom and top < rows.stop and columns.start < right and left < columns.stop
    ]


def _on(leaf: Leaf, line: np.ndarray) -> np.ndarray:
    at = np.round(line).astype(int) - leaf.pixels.origin
    on = ((at >= 0) & (at < leaf.pixels.mask.shape)).all(1)
    on[on] = leaf.pixels.mask[tuple(at[on].T)]
    return on
