"""How a new automatic result joins a frame that a person may have corrected."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Leaf, Plant, Target

SAME_LEAF_DICE = 0.5
SAME_PLANT_RADII = 0.75
SLIVER_THICKNESS = 0.4
"""A remainder thinner than this fraction of the leaf that it was cut from is a sliver."""
RESHAPED_BELOW = 0.8
"""A leaf left with less than this fraction of its pixels is a different shape."""

type Refit = Callable[[Region, tuple[float, float]], tuple[np.ndarray, np.ndarray]]
"""From visible pixels and the plant's centre to an outline and its landmarks."""


class NextIds(NamedTuple):
    """The lowest ids that a series has never used."""

    plant: int = 1
    leaf: int = 1


def has_corrections(frame: Frame) -> bool:
    """Return whether a person set or removed anything in `frame`."""
    return (
        any(leaf.is_fixed or leaf.renumbered for leaf in frame.leaves)
        or bool(frame.checked or frame.exclusions or frame.deleted_centres)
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

    What a person set, accepted or excluded stays as it is, and so does all of a checked frame. No
    automatic leaf takes her leaves' pixels or the rejected ones, or survives as a sliver beside
    them. `refit` renews the outline of a leaf that lost much of itself. What is found again keeps
    its id, and the rest count from `next_ids`.
    """
    if current.checked:
        return current
    found = _without_deleted_plants(found, current)
    held = [leaf for leaf in current.leaves if leaf.is_fixed or _is_pinned(leaf, current)]
    automatic = _give_way(found, current, held, refit)
    plants, plant_ids = _merge_plants(current, found, held, automatic, next_ids.plant)
    same, unused = _same_leaves(current, automatic), count(next_ids.leaf)
    automatic = [
        replace(leaf, id=same.get(leaf.id) or next(unused), plant=plant_ids[leaf.plant])
        for leaf in automatic
    ]
    return _with(current, plants, held + _in_her_order(automatic, current))


def lay_over(current: Frame, given: Frame, next_ids: NextIds, keep_ids: bool = False) -> Frame:
    """Return `current` with a person's own annotation, `given`, in place of what it covers.

    A given leaf takes the id of the leaf that it replaces. Else it keeps its own if that was never
    used, or with `keep_ids` if the frame has it free.
    """
    taken, leaves = given.labels() > 0, []
    same = _same_leaves(current, list(given.leaves))
    for leaf in current.leaves:
        pixels = _remainder(leaf.pixels, taken)
        if leaf.id not in same.values() and pixels.area:
            leaves.append(leaf if pixels is leaf.pixels else replace(leaf, pixels=pixels))
    used = {leaf.id for leaf in current.leaves}
    free = [x.id for x in given.leaves if x.id >= next_ids.leaf or (keep_ids and x.id not in used)]
    leaf_ids, plant_ids = {id_: id_ for id_ in free} | same, _same_plants(current, given)
    _number(leaf_ids, [leaf.id for leaf in given.leaves], next_ids.leaf)
    new = [plant for plant in given.plants if plant.id not in plant_ids]
    _number(plant_ids, [plant.id for plant in new], next_ids.plant)
    leaves += [
        replace(leaf, id=leaf_ids[leaf.id], plant=plant_ids[leaf.plant], manual=True)
        for leaf in given.leaves
    ]
    return _with(current, [*current.plants, *(replace(p, id=plant_ids[p.id]) for p in new)], leaves)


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
        if current.checked:
            return current
        found = _without_deleted_plants(found, current)
        held, automatic = self._leaves_beside_hers(current, found)
        leaves = held + _in_her_order(automatic, current)
        leafy = {leaf.plant for leaf in leaves}
        deleted = {self._plants[leaf.plant] for leaf in found.leaves} - leafy
        plants = {p.id: p for p in current.plants if p.manual or p.id in leafy}
        for plant in found.plants:
            merged = self._plants[plant.id]
            if merged not in deleted and not (merged in plants and plants[merged].manual):
                plants[merged] = Plant(merged, plant.centre)
        return _with(current, plants.values(), leaves)

    def recall(self, saved: Frame, found: Frame) -> None:
        """Learn the series' ids from a frame that was tracked again, but stays as it is `saved`."""
        if saved.shape == found.shape:
            _adopt(self._plants, _same_plants(saved, found))
            _adopt(self._leaves, _same_leaves(saved, list(found.leaves)))

    def take_over(
        self, hers: Frame, current: Frame, found: Frame, next_ids: NextIds, before: Frame | None
    ) -> tuple[Frame, dict[int, int]]:
        """Return `current` with what a person set in `hers`: the same image, with ids of its own.

        Her leaves and plants take the ids of those in `found` or in the frame `before`, or new
        ones. Also returns each leaf's new id.
        """
        if current.shape != found.shape:
            current = Frame(found.shape)
        self._name_plants(current, found, next_ids.plant)
        self._name_leaves([current], found, next_ids.leaf)
        same_leaves = _same_leaves(hers, list(found.leaves))
        plants = {old: self._plants[new] for new, old in _same_plants(hers, found).items()}
        leaves = {old: self._leaves[new] for new, old in same_leaves.items()}
        kept = [
            leaf
            for leaf in hers.leaves
            if hers.checked or leaf.is_fixed or _is_pinned(leaf, hers) or leaf.id in leaves
        ]
        if before and before.shape == hers.shape:  # She may have drawn a missed leaf on each day.
            _adopt(plants, _same_plants(before, hers))
            tracked = {self._leaves[leaf.id] for leaf in found.leaves}
            again = _same_leaves(before, kept)
            _adopt(leaves, {own: known for own, known in again.items() if known not in tracked})
        for ids, own, given, unused in (
            (plants, [plant.id for plant in hers.plants], self._plants, next_ids.plant),
            (leaves, [leaf.id for leaf in kept], self._leaves, next_ids.leaf),
        ):
            _number(ids, own, max(unused, max(given.values(), default=0) + 1))
        return _joined(current, _renamed(_with(hers, hers.plants, kept), plants, leaves)), leaves

    def _leaves_beside_hers(self, current: Frame, found: Frame) -> tuple[list[Leaf], list[Leaf]]:
        """Return the leaves of `current` that stay, and those of `found` under the series' ids."""
        pinned = {leaf.id: leaf for leaf in current.leaves if _is_pinned(leaf, current)}
        held = {leaf.id: leaf for leaf in current.leaves if leaf.is_fixed}
        ids = {leaf.id: self._leaves[leaf.id] for leaf in found.leaves}
        hers = replace(current, leaves=tuple((pinned | held).values()))
        matches = _same_leaves(hers, list(found.leaves)) if hers.leaves else {}
        for own, her_id in matches.items():  # In this frame, her ids outrank the run's.
            ids |= {other: ids[own] for other in ids if ids[other] == her_id} | {own: her_id}
        held |= {id_: leaf for id_, leaf in pinned.items() if id_ not in matches.values()}
        while True:
            free = replace(found, leaves=tuple(x for x in found.leaves if ids[x.id] not in held))
            automatic = _give_way(free, current, held.values(), self._refit)
            if not (lost := pinned.keys() - held.keys() - {ids[x.id] for x in automatic}):
                break
            held |= {id_: pinned[id_] for id_ in lost}
        return list(held.values()), [
            replace(
                leaf,
                id=ids[leaf.id],
                plant=self._plants[leaf.plant],
                manual=False,
                accepted=False,
                renumbered=ids[leaf.id] in pinned and pinned[ids[leaf.id]].renumbered,
            )
            for leaf in automatic
        ]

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


def _renamed(frame: Frame, plants: dict[int, int], leaves: dict[int, int]) -> Frame:
    ids = {Target.FRAME: {0: 0}, Target.PLANT: plants, Target.LEAF: leaves}
    exclusions = tuple(
        each._replace(id=ids[each.target][each.id], onwards=False)
        for each in frame.exclusions
        if each.id in ids[each.target]
    )
    return _with(
        replace(frame, exclusions=exclusions),
        (replace(plant, id=plants[plant.id]) for plant in frame.plants),
        (
            replace(leaf, id=leaves[leaf.id], plant=plants[leaf.plant], renumbered=False)
            for leaf in frame.leaves
        ),
    )


def _joined(current: Frame, older: Frame) -> Frame:
    """Return the corrections of both. Where they differ, those of `current` hold."""
    if not has_corrections(current):
        return older
    if current.checked:
        return replace(current, exclusions=older.exclusions + current.exclusions)
    leaves = {x.id: x for x in current.leaves if x.is_fixed or _is_pinned(x, current)}
    taken = Frame(current.shape, leaves=tuple(leaves.values())).labels() > 0
    taken[current.rejected.slices] |= current.rejected.mask
    for leaf in older.leaves:
        if leaf.id not in leaves and (pixels := _remainder(leaf.pixels, taken)).area:
            leaves[leaf.id] = replace(leaf, pixels=pixels, accepted=leaf.accepted or older.checked)
    plants = sorted([*older.plants, *current.plants], key=lambda plant: plant.manual)
    both = replace(
        current,
        rejected=current.rejected | older.rejected,
        deleted_centres=older.deleted_centres + current.deleted_centres,
        exclusions=older.exclusions + current.exclusions,
    )
    return _with(both, {plant.id: plant for plant in plants}.values(), leaves.values())


def _adopt(ids: dict[int, int], pairs: dict[int, int]) -> None:
    for new, old in pairs.items():
        if old not in ids.values():
            ids.setdefault(new, old)


def _number(ids: dict[int, int], new: list[int], next_id: int) -> None:
    unused = count(max(next_id, max(ids.values(), default=0) + 1))
    ids |= {key: next(unused) for key in new if key not in ids}


def _with(current: Frame, plants: Iterable[Plant], leaves: Iterable[Leaf]) -> Frame:
    return replace(
        current,
        plants=tuple(sorted(plants, key=lambda plant: plant.id)),
        leaves=tuple(sorted(leaves, key=lambda leaf: leaf.id)),
    )


def _is_pinned(leaf: Leaf, frame: Frame) -> bool:
    """Return whether a person relies on this leaf having this id."""
    return leaf.renumbered or any(x[:2] == (Target.LEAF, leaf.id) for x in frame.exclusions)


def _without_deleted_plants(found: Frame, current: Frame) -> Frame:
    if not current.deleted_centres:
        return found
    deleted = (Plant(-n, centre) for n, centre in enumerate(current.deleted_centres, 1))
    # A centre that she has placed there since outranks the deletion.
    living = _same_plants(current, found)
    others = _with(
        found,
        (plant for plant in found.plants if plant.id not in living),
        (leaf for leaf in found.leaves if leaf.plant not in living),
    )
    gone = _same_plants(Frame(current.shape, tuple(deleted)), others)
    return _with(
        found,
        (plant for plant in found.plants if plant.id not in gone),
        (leaf for leaf in found.leaves if leaf.plant not in gone),
    )


def _in_her_order(automatic: list[Leaf], current: Frame) -> list[Leaf]:
    """Keep each leaf above or below those of hers that it was. A new one lies below them."""
    hers = [leaf for leaf in current.leaves if leaf.is_fixed]
    before, ordered = {leaf.id: leaf.depth for leaf in current.leaves}, []
    for leaf in automatic:
        depths = np.array([other.depth for other in hers if other.plant == leaf.plant])
        if len(depths):
            old = before.get(leaf.id, depths.min() - 1)
            if (np.sign(depths - old) != np.sign(depths - leaf.depth)).any():
                leaf = replace(leaf, depth=float(old))
        ordered.append(leaf)
    return ordered


def _give_way(
    found: Frame, current: Frame, held: Collection[Leaf], refit: Refit | None
) -> list[Leaf]:
    """Return the leaves of `found`, without the pixels that are `held` or were rejected."""
    taken = Frame(current.shape, leaves=tuple(held)).labels() > 0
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
    current: Frame, found: Frame, held: list[Leaf], automatic: list[Leaf], next_id: int
) -> tuple[list[Plant], dict[int, int]]:
    """Return the merged plants, and the id that each plant of `found` now has."""
    same = _same_plants(current, found)
    emptied = {leaf.plant for leaf in found.leaves} - {leaf.plant for leaf in automatic}
    needed = {leaf.plant for leaf in held}
    needed |= {each.id for each in current.exclusions if each.target is Target.PLANT}
    plants = {p.id: p for p in current.plants if p.manual or p.id in needed}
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
    return pair_off(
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
    return pair_off(candidates)


def pair_off(candidates: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Pair new with old ids one to one, from (cost, new, old), cheapest first."""
    pairs: dict[int, int] = {}
    for _, new, old in sorted(candidates):
        if new not in pairs and old not in pairs.values():
            pairs[new] = old
    return pairs
