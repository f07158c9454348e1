"""Edits of how a leaf lies: on top of which, on which plant, and where its blade begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_leafseg.editing.outlines import top_depth, without
from napari_leafseg.editing.painting import refitted
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, oriented, rasterise, resample
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.model import Model


def bring_to_top(frame: Frame, leaf_id: int) -> Frame:
    """Let a leaf show wherever other leaves lay over its whole outline."""
    leaf = _leaf(frame, leaf_id)
    others = [other for other in frame.leaves if other is not leaf]
    whole, gained = rasterise(leaf.outline, frame.shape), Region.empty()
    for other in others:
        gained |= whole & other.pixels
    kept = without(others, gained)
    if covered := {other.id for other in others} - {other.id for other in kept}:
        raise LeafsegError(
            f"Leaf {leaf_id} would hide all of leaf {min(covered)}. Delete that first."
        )
    raised = replace(leaf, pixels=leaf.pixels | gained, depth=top_depth(others), manual=True)
    return replace(frame, leaves=tuple(sorted([*kept, raised], key=lambda leaf: leaf.id)))


def move_to_plant(frame: Frame, leaf_id: int, plant_id: int, model: Model) -> Frame:
    """Give a leaf to another plant, from whose centre its petiole then runs."""
    leaf = _leaf(frame, leaf_id)
    if plant_id == leaf.plant:
        raise LeafsegError(f"Leaf {leaf_id} is on plant {plant_id} already.")
    if all(plant.id != plant_id for plant in frame.plants):
        raise LeafsegError(f"There is no plant {plant_id} in this image.")
    return refitted(_with(frame, replace(leaf, plant=plant_id)), [leaf_id], model)


def place_transition(frame: Frame, leaf_id: int, point: Sequence[float] | np.ndarray) -> Frame:
    """Let the blade begin as far from the leaf's base as a (row, column) is."""
    leaf = _leaf(frame, leaf_id)
    base, _, tip, _ = leaf.landmarks
    points = resample(oriented(leaf.outline), 400)
    points = np.roll(points, -np.hypot(*(points - tip).T).argmin(), 0)
    reach = float(np.hypot(*(point - base)))
    if reach > 0.95 * np.hypot(*(tip - base)):
        raise LeafsegError("That would leave the leaf no blade. Click where its petiole ends.")
    radii = np.hypot(*(points - base).T)
    nearer = np.flatnonzero(radii <= max(reach, radii.min()))
    landmarks = np.array([base, points[nearer[-1]], tip, points[nearer[0]]])
    return _with(frame, replace(leaf, landmarks=landmarks, manual=True))


def _leaf(frame: Frame, leaf_id: int) -> Leaf:
    for leaf in frame.leaves:
        if leaf.id == leaf_id:
            return leaf
    raise LeafsegError(f"There is no leaf {leaf_id} in this image.")


def _with(frame: Frame, leaf: Leaf) -> Frame:
    return replace(frame, leaves=tuple(leaf if old.id == leaf.id else old for old in frame.leaves))
