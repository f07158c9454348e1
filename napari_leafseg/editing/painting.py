"""Edits of visible pixels: they are kept exactly, and the outlines are refitted to them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from napari_leafseg.editing.outlines import top_depth, without
from napari_leafseg.editing.plants import nearest_plant, with_a_plant
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.model import Model
from napari_leafseg.rosette.refit import fit_outline

_NIBBLE = 0.05  # of a leaf's area


def paint(frame: Frame, stroke: Region, leaf_id: int, spare_plant_id: int, model: Model) -> Frame:
    """Give the pixels of `stroke` to a leaf, which is new if its id is. Id 0 erases them."""
    before = {leaf.id: leaf for leaf in frame.leaves}
    leaves = {leaf.id: leaf for leaf in without(frame.leaves, stroke)}
    touched = [leaf for leaf in leaves.values() if leaf is not before[leaf.id]]
    if leaf_id:
        frame = with_a_plant(frame, stroke, spare_plant_id)
        covered = [leaf for leaf in touched if leaf.id != leaf_id]
        if leaf_id in before:
            leaf = before[leaf_id]
            depth = max(leaf.depth, top_depth(covered)) if covered else leaf.depth
            leaf = replace(leaf, pixels=leaf.pixels | stroke, depth=depth)
        else:
            plant, unfitted = nearest_plant(frame.plants, stroke), np.empty((0, 2))
            leaf = Leaf(leaf_id, plant.id, unfitted, unfitted, stroke, top_depth(frame.leaves))
        leaves[leaf_id] = leaf
        touched = [*covered, leaf]

    meant = [leaf.id for leaf in touched if leaf_id in (0, leaf.id)]
    return refitted(replace(frame, leaves=tuple(leaves.values())), meant, model, before=frame)


def refitted(
    frame: Frame, leaf_ids: Collection[int], model: Model, before: Frame | None = None
) -> Frame:
    """Fit outlines to the pixels that a person gave these leaves.

    Other leaves get a new outline too if their area has changed much since `before`.
    """
    centres, leaves = {plant.id: plant.centre for plant in frame.plants}, []
    was = {leaf.id: leaf.pixels for leaf in (before or frame).leaves}
    for leaf in sorted(frame.leaves, key=lambda leaf: leaf.id):
        old = was.get(leaf.id, leaf.pixels)
        changed = old is not leaf.pixels and abs(leaf.pixels.area / old.area - 1) > _NIBBLE
        if leaf.id in leaf_ids or changed:
            siblings = [x.pixels for x in frame.leaves if x.plant == leaf.plant and x is not leaf]
            fit = fit_outline(leaf.pixels, centres[leaf.plant], model.prior, siblings)
            leaf = replace(leaf, outline=fit[0], landmarks=fit[1])
        leaves.append(replace(leaf, confidence=None, manual=True) if leaf.id in leaf_ids else leaf)
    return replace(frame, leaves=tuple(leaves))
