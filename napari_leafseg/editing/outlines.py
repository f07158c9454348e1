"""Edits of outlines, and what they do to the visible pixels. Each returns a new frame."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_leafseg.editing.plants import nearest_plant, with_a_plant
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, arc_lengths, interpolate, oriented, rasterise
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.shape.landmarks import find_landmarks

SAME_POINT = 0.01
"""Pixels. Layers keep vertices as float32, so those that were not moved come back rounded."""


def draw_leaf(frame: Frame, polygon: np.ndarray, leaf_id: int, spare_plant_id: int) -> Frame:
    """Add a leaf with the (N, 2) outline `polygon`, on top of the others."""
    outline = _outline(polygon)
    pixels = _some(rasterise(outline, frame.shape))
    frame = with_a_plant(frame, pixels, spare_plant_id)
    plant = nearest_plant(frame.plants, pixels)
    leaf = Leaf(
        leaf_id,
        plant.id,
        outline,
        find_landmarks(outline, plant.centre),
        pixels,
        depth=top_depth(frame.leaves),
        manual=True,
    )
    return replace(frame, leaves=(*without(frame.leaves, pixels), leaf))


def reshape_leaf(
    frame: Frame, leaf_id: int, polygon: np.ndarray, over_others: bool = False
) -> Frame:
    """Give a leaf a new outline. Its pixels change only along the edges that moved.

    Where it widens, it passes under higher leaves. With `over_others` it does so only under those
    that a person set.
    """
    leaf = next(leaf for leaf in frame.leaves if leaf.id == leaf_id)
    others = [other for other in frame.leaves if other is not leaf]
    outline = _outline(polygon)
    old, new = rasterise(leaf.outline, frame.shape), rasterise(outline, frame.shape)

    # A smooth outline never matches its pixels exactly. Where it moved, the outline wins.
    spilt = _by_moved_edges(leaf.pixels - old, leaf.outline, outline)
    unfilled = _by_moved_edges(old - leaf.pixels, leaf.outline, outline) & new
    gained = new - old
    reach = old | new
    for other in (other for other in others if _near(other.pixels, reach)):
        unfilled -= other.pixels
        if other.depth > leaf.depth and (other.manual or not over_others):
            gained -= other.pixels
    lost = ((leaf.pixels & old) | spilt) - new
    pixels = _some((leaf.pixels - lost) | gained | unfilled)

    anchors = leaf.outline[KDTree(leaf.outline).query(leaf.landmarks)[1]]
    stayed = KDTree(outline).query(anchors)[0] < SAME_POINT
    centre = next(plant.centre for plant in frame.plants if plant.id == leaf.plant)
    landmarks = np.where(stayed[:, None], leaf.landmarks, find_landmarks(outline, centre))
    edited = replace(
        leaf, outline=outline, landmarks=landmarks, pixels=pixels, confidence=None, manual=True
    )
    others = _uncover(without(others, gained), lost, leaf.depth)
    return replace(frame, leaves=tuple(sorted([*others, edited], key=lambda leaf: leaf.id)))


def delete_leaves(frame: Frame, leaf_ids: Collection[int]) -> Frame:
    """Remove leaves. What they hid of the leaves below them becomes visible."""
    kept = [leaf for leaf in frame.leaves if leaf.id not in leaf_ids]
    for leaf in frame.leaves:
        if leaf.id in leaf_ids:
            kept = _uncover(kept, leaf.pixels, leaf.depth)
    return replace(frame, leaves=tuple(kept))


def top_depth(leaves: Iterable[Leaf]) -> float:
    """Return a depth that lies above all of `leaves`."""
    return max((leaf.depth for leaf in leaves), default=0.0) + 1


def without(leaves: Iterable[Leaf], pixels: Region) -> list[Leaf]:
    """Take `pixels` away from the leaves, and drop those that have none left."""
    kept = []
    for leaf in leaves:
        if not (_near(leaf.pixels, pixels) and (leaf.pixels & pixels).area):
            kept.append(leaf)
        elif (rest := leaf.pixels - pixels).area:
            kept.append(replace(leaf, pixels=rest))
    return kept


def _near(one: Region, other: Region) -> bool:
    """Return whether the boxes overlap, which spares most of a tray's leaves a closer look."""
    return all(
        a.start < b.stop and b.start < a.stop for a, b in zip(one.slices, other.slices, strict=True)
    )


def _uncover(leaves: list[Leaf], freed: Region, depth: float) -> list[Leaf]:
    """Give each freed pixel to the highest leaf at or below `depth` whose outline holds it."""
    grown = {}
    start, stop = np.array(freed.origin), np.add(freed.origin, freed.mask.shape)
    for leaf in sorted(leaves if freed.area else [], key=lambda leaf: -leaf.depth):
        in_reach = (leaf.outline.min(0) < stop).all() and (leaf.outline.max(0) >= start).all()
        if in_reach and leaf.depth <= depth and (shown := freed & rasterise(leaf.outline)).area:
            grown[leaf.id] = replace(leaf, pixels=leaf.pixels | shown)
            freed -= shown
    return [grown.get(leaf.id, leaf) for leaf in leaves]


def _by_moved_edges(region: Region, old: np.ndarray, new: np.ndarray) -> Region:
    """Return the pixels of `region` whose nearest edge of `old` is not an edge of `new`."""
    moved = KDTree(_edges(new)).query(_edges(old))[0] > SAME_POINT
    closed = np.vstack([old, old[:1]])
    along = arc_lengths(closed)
    at = np.arange(0, along[-1], 0.5)
    nearest = KDTree(interpolate(at, along, closed)).query(region.points)[1]
    mask = region.mask.copy()
    mask[region.mask] = moved[np.searchsorted(along, at[nearest], side="right") - 1]
    return Region.from_mask(mask, region.origin)


def _edges(polygon: np.ndarray) -> np.ndarray:
    """Return (N, 4) descriptions of the edges that do not depend on their direction."""
    ends = np.roll(polygon, -1, 0)
    return np.hstack([np.minimum(polygon, ends), np.maximum(polygon, ends)])


def _outline(polygon: np.ndarray) -> np.ndarray:
    if not np.isfinite(polygon).all() or len(np.unique(polygon, axis=0)) < 3:
        raise LeafsegError("An outline needs at least three points. Draw a polygon or an ellipse.")
    return oriented(np.array(polygon, float))


def _some(pixels: Region) -> Region:
    if not pixels.area:
        raise LeafsegError("That outline would leave the leaf with no visible pixels in the image.")
    return pixels
