"""How a new automatic result joins a frame that a person may have corrected."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Leaf, Plant

SAME_LEAF_DICE = 0.5
SAME_PLANT_RADII = 0.75
SLIVER_THICKNESS = 0.4
"""A remainder thinner than this fraction of the leaf that it was cut from is a sliver."""
RESHAPED_BELOW = 0.8
"""A leaf left with less than this fraction of its pixels is a different shape."""

Refit = Callable[[Region, tuple[float, float]], tuple[np.ndarray, np.ndarray]]
"""From visible pixels and the plant's centre to an outline and its landmarks."""


class NextIds(NamedTuple):
    """The lowest ids that a series has never used."""

    plant: int = 1
    leaf: int = 1


def has_corrections(frame: Frame) -> bool:
    """Return whether a person set or removed anything in `frame`."""
    return (
        any(leaf.manual for leaf in frame.leaves)
        or any(plant.manual for plant in frame.plants)
        or frame.rejected.area > 0
    )


def steering_centres(frame: Frame) -> np.ndarray | None:
    """Return all (N, 2) centres of `frame` if a person set any, as hints for the next run."""
    if any(plant.manual for plant in frame.plants):
        return np.array([plant.centre for plant in frame.plants])
    return None


def merge(current: Frame, found: Frame, next_ids: NextIds, refit: Refit | None = None) -> Frame:
    """Return `current` with its automatic plants and leaves replaced by those of `found`.

    Manual leaves and centres stay as they are. No automatic leaf takes their pixels or the
    rejected ones, or survives as a sliver beside them. `refit` renews the outline of a leaf that
    lost much of itself. What is found again keeps its id, and the rest count from `next_ids`.
    """
    manual = [leaf for leaf in current.leaves if leaf.manual]
    automatic = _give_way(found, current, refit)
    plants, plant_ids = _merge_plants(current, found, automatic, next_ids.plant)
    same, unused = _same_leaves(current, automatic), count(next_ids.leaf)
    leaves = manual + [
        replace(leaf, id=same.get(leaf.id) or next(unused), plant=plant_ids[leaf.plant])
        for leaf in automatic
    ]
    return replace(
        current,
        plants=tuple(sorted(plants, key=lambda plant: plant.id)),
        leaves=tuple(sorted(leaves, key=lambda leaf: leaf.id)),
    )


class TrackMerger:
    """Merges the frames of one tracking run, in order, into a series that may have leaves.

    Each of the run's ids gets one id of the series, when it first appears: its own if `start`
    has it, or that of the leaf or plant that was there before, or an unused one.
    """

    def __init__(self, start: Frame | None = None, refit: Refit | None = None) -> None:
        self._leaves = {leaf.id: leaf.id for leaf in start.leaves} if start else {}
        self._plants = {plant.id: plant.id for plant in start.plants} if start else {}
        self._refit = refit

    def merge(
        self, current: Frame, found: Frame, next_ids: NextIds, later: Iterable[Frame] = ()
    ) -> Frame:
        """Like `merge`. `later` are the series' next frames, where a new leaf may be known."""
        if current.shape != found.shape:
            current = Frame(found.shape)
        self._name_plants(current, found, next_ids.plant)
        self._name_leaves(chain([current], later), found, next_ids.leaf)
        manual = {leaf.id: leaf for leaf in current.leaves if leaf.manual}
        free = tuple(leaf for leaf in found.leaves if self._leaves[leaf.id] not in manual)
        leaves = list(manual.values()) + [
            replace(leaf, id=self._leaves[leaf.id], plant=self._plants[leaf.plant], manual=False)
            for leaf in _give_way(replace(found, leaves=free), current, self._refit)
        ]
        leafy = {leaf.plant for leaf in leaves}
        deleted = {self._plants[leaf.plant] for leaf in found.leaves} - leafy
        plants = {p.id: p for p in current.plants if p.manual or p.id in leafy}
        for plant in found.plants:
            merged = self._plants[plant.id]
            if merged not in deleted and not (merged in plants and plants[merged].manual):
                plants[merged] = Plant(merged, plant.centre)
        return replace(
            current,
            plants=tuple(plants[key] for key in sorted(plants)),
            leaves=tuple(sorted(leaves, key=lambda leaf: leaf.id)),
        )

    def _name_plants(self, current: Frame, found: Frame, next_id: int) -> None:
        if new := [plant.id for plant in found.plants if plant.id not in self._plants]:
            _adopt(self._plants, _same_plants(current, found))
            _number(self._plants, new, next_id)

    def _name_leaves(self, frames: Iterable[Frame], found: Frame, next_id: int) -> None:
        if new := [leaf for leaf in found.leaves if leaf.id not in self._leaves]:
            for frame in frames:
                if frame.leaves and frame.shape == found.shape:
                    _adopt(self._leaves, _same_leaves(frame, new))
            _number(self._leaves, [leaf.id for leaf in new], next_id)


def _adopt(ids: dict[int, int], pairs: dict[int, int]) -> None:
    for new, old in pairs.items():
        if old not in ids.values():
            ids.setdefault(new, old)


def _number(ids: dict[int, int], new: list[int], next_id: int) -> None:
    unused = count(max(next_id, max(ids.values(), default=0) + 1))
    ids |= {key: next(unused) for key in new if key not in ids}


def _give_way(found: Frame, current: Frame, refit: Refit | None) -> list[Leaf]:
    """Return the leaves of `found`, without the pixels that a person set or rejected."""
    manual = tuple(leaf for leaf in current.leaves if leaf.manual)
    taken = Frame(current.shape, leaves=manual).labels() > 0
    taken[current.rejected.slices] |= current.rejected.mask
    centres = {plant.id: plant.centre for plant in found.plants}
    automatic = []
    for leaf in found.leaves:
        pixels = _remainder(leaf.pixels, taken)
        if not pixels.area:
            continue
        if refit and pixels.area < RESHAPED_BELOW * leaf.pixels.area:
            outline, landmarks = refit(pixels, centres[leaf.plant])
            leaf = replace(leaf, outline=outline, landmarks=landmarks)
        automatic.append(replace(leaf, pixels=pixels))
    return automatic


def _remainder(pixels: Region, taken: np.ndarray) -> Region:
    """Return what is left of a leaf outside `taken`, without slivers."""
    if not (taken[pixels.slices] & pixels.mask).any():
        return pixels
    whole = np.pad(pixels.mask, 1)
    left = whole & ~np.pad(taken[pixels.slices], 1)
    thin = SLIVER_THICKNESS * ndimage.distance_transform_edt(whole).max()
    reshaped = left.sum() < RESHAPED_BELOW * whole.sum()
    if reshaped:
        core = ndimage.distance_transform_edt(left) > max(thin, 1)
        if not core.any():
            return Region.from_mask(core)
        beyond_body = ndimage.distance_transform_edt(~core) > thin + 1
        left &= ~(beyond_body & (ndimage.distance_transform_edt(left | ~whole) <= 2 * thin))
    return Region.from_mask(left[1:-1, 1:-1], pixels.origin)


def _merge_plants(
    current: Frame, found: Frame, automatic: list[Leaf], next_id: int
) -> tuple[list[Plant], dict[int, int]]:
    """Return the merged plants, and the id that each plant of `found` now has."""
    same = _same_plants(current, found)
    emptied = {leaf.plant for leaf in found.leaves} - {leaf.plant for leaf in automatic}
    with_manual_leaves = {leaf.plant for leaf in current.leaves if leaf.manual}
    plants = {p.id: p for p in current.plants if p.manual or p.id in with_manual_leaves}
    ids, unused = {}, count(next_id)
    for plant in found.plants:
        if plant.id in emptied and plant.id not in same:
            continue  # a person deleted it
        ids[plant.id] = merged = same.get(plant.id) or next(unused)
        if not (merged in plants and plants[merged].manual):
            plants[merged] = replace(plant, id=merged)
    return list(plants.values()), ids


def _same_plants(current: Frame, found: Frame) -> dict[int, int]:
    """Return, for each plant of `found` that was there before, its id in `current`."""
    old_radii, new_radii = _radii(current), _radii(found)
    return _pair_off(
        (distance, new.id, old.id)
        for new in found.plants
        for old in current.plants
        if (distance := float(np.hypot(*np.subtract(new.centre, old.centre))))
        <= SAME_PLANT_RADII * max(old_radii[old.id], new_radii[new.id])
    )


def _radii(frame: Frame) -> dict[int, float]:
    centres = {plant.id: plant.centre for plant in frame.plants}
    radii = dict.fromkeys(centres, 1.0)
    for leaf in frame.leaves:
        reach = np.hypot(*(leaf.outline - centres[leaf.plant]).T).max()
        radii[leaf.plant] = max(radii[leaf.plant], float(reach))
    return radii


def _same_leaves(current: Frame, automatic: list[Leaf]) -> dict[int, int]:
    """Return, for each new leaf that was there before, its id in `current`."""
    labels = current.labels()
    areas = {leaf.id: leaf.pixels.area for leaf in current.leaves}
    candidates = []
    for leaf in automatic:
        under = labels[leaf.pixels.slices][leaf.pixels.mask]
        ids, overlaps = np.unique(under[under > 0], return_counts=True)
        for old, overlap in zip(ids.tolist(), overlaps.tolist(), strict=True):
            if (dice := 2 * overlap / (areas[old] + len(under))) >= SAME_LEAF_DICE:
                candidates.append((-dice, leaf.id, old))
    return _pair_off(candidates)


def _pair_off(candidates: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Pair new with old ids one to one, from (cost, new, old), cheapest first."""
    pairs: dict[int, int] = {}
    for _, new, old in sorted(candidates):
        if new not in pairs and old not in pairs.values():
            pairs[new] = old
    return pairs
