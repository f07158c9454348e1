"""The first frame of a series, from a user's label image or her outlines."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, oriented, rasterise, trace
from napari_leafseg.leaves import Frame, Leaf, Plant
from napari_leafseg.model import Model
from napari_leafseg.rosette.labelled import LabelledPlant, plants_in_labels
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.shape.landmarks import find_landmarks

_LARGEST_ID = np.iinfo(np.uint16).max
_FITS_FROM = 0.8  # Dice of a fitted outline with its pixels
_SCRAP = 0.25  # of a leaf's area

_Part = tuple[int, Region]
"""A plant's index, and the pixels that one id has on it."""


def frame_from_labels(labels: np.ndarray, model: Model) -> Frame:
    """Return the leaves of an integer label image, with its ids and exactly its pixels.

    Of an id that several plants use, the largest leaf keeps it, and the others get new ones.
    """
    _check_id(int(labels.max(initial=0)))
    plants = plants_in_labels(labels)
    spare_ids = count(int(labels.max(initial=0)) + 1)
    found: dict[int, _Part] = {}
    for label, parts in sorted(_parts_by_id(plants).items()):
        found[label], *others = _without_scraps(parts)
        found |= {next(spare_ids): part for part in others}
    _check_id(max(found, default=0))
    shapes = {}
    for leaf_id, (plant, pixels) in found.items():
        siblings = [region for i, (p, region) in found.items() if p == plant and i != leaf_id]
        shapes[leaf_id] = _whole_outline(pixels, plants[plant].centre, siblings, model)
    return _frame(labels.shape, plants, found, shapes)


def frame_from_outlines(polygons: Sequence[np.ndarray], shape: tuple[int, int]) -> Frame:
    """Return a leaf for each (N, 2) polygon, with ids from 1 in their order.

    The outlines are kept as drawn. Where they overlap, the smaller lies on top.
    """
    _check_id(len(polygons))
    outlines = {}
    for leaf_id, polygon in enumerate(polygons, start=1):
        if not np.isfinite(polygon).all() or len(np.unique(polygon, axis=0)) < 3:
            raise LeafsegError(f"Outline {leaf_id} needs at least three points.")
        outlines[leaf_id] = oriented(np.array(polygon, float))
    regions = {leaf_id: rasterise(outline, shape) for leaf_id, outline in outlines.items()}
    labels = np.zeros(shape, np.uint16)
    for leaf_id, region in sorted(regions.items(), key=lambda item: -item[1].area):
        labels[region.slices][region.mask] = leaf_id
    plants = plants_in_labels(labels)
    parts = _parts_by_id(plants)
    found, shapes = {}, {}
    for leaf_id, outline in outlines.items():
        if leaf_id not in parts:
            raise LeafsegError(
                f"Outline {leaf_id} has no pixels: it lies outside the image or under others."
            )
        (plant, pixels), *others = parts[leaf_id]
        for _, region in others:
            pixels |= region
        found[leaf_id] = plant, pixels
        shapes[leaf_id] = outline, find_landmarks(outline, plants[plant].centre)
    return _frame(shape, plants, found, shapes)


def _check_id(largest: int) -> None:
    if largest > _LARGEST_ID:
        raise LeafsegError(f"Leaf ids go up to {_LARGEST_ID}, but these reach {largest}.")


def _parts_by_id(plants: list[LabelledPlant]) -> dict[int, list[_Part]]:
    """Return each id's parts, the largest first."""
    parts: dict[int, list[_Part]] = {}
    for index, plant in enumerate(plants):
        for label, region in plant.leaves.items():
            parts.setdefault(label, []).append((index, region))
    return {label: sorted(own, key=lambda part: -part[1].area) for label, own in parts.items()}


def _without_scraps(parts: list[_Part]) -> list[_Part]:
    """Rejoin a small part to a large one beside it: it is a tip that something has cut off."""
    kept = parts[:1]
    for plant, region in parts[1:]:
        for index, (owner, large) in enumerate(kept):
            is_small = region.area < _SCRAP * large.area
            if is_small and KDTree(region.points).query(large.points)[0].min() < large.area**0.5:
                kept[index] = owner, large | region
                break
        else:
            kept.append((plant, region))
    return kept


def _whole_outline(
    pixels: Region, centre: np.ndarray, siblings: list[Region], model: Model
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shape model's outline and landmarks, or the rim of what is no rosette leaf."""
    outline, landmarks = fit_outline(pixels, centre, model.prior, siblings)
    if np.isfinite(outline).all():
        shown = rasterise(outline)
        for sibling in siblings:
            shown -= sibling
        if 2 * shown.overlap(pixels) >= _FITS_FROM * (shown.area + pixels.area):
            return outline, landmarks
    rim = trace(pixels)
    return rim, find_landmarks(rim, centre)


def _frame(
    shape: tuple[int, ...],
    plants: list[LabelledPlant],
    found: dict[int, _Part],
    shapes: dict[int, tuple[np.ndarray, np.ndarray]],
) -> Frame:
    ids = {index: rank for rank, index in enumerate(sorted({p for p, _ in found.values()}), 1)}
    largest_first = sorted(found, key=lambda leaf_id: -found[leaf_id][1].area)
    depths = {leaf_id: float(depth) for depth, leaf_id in enumerate(largest_first)}
    centres = [(float(plant.centre[0]), float(plant.centre[1])) for plant in plants]
    return Frame(
        (shape[0], shape[1]),
        tuple(Plant(plant_id, centres[index]) for index, plant_id in ids.items()),
        tuple(
            Leaf(leaf_id, ids[plant], *shapes[leaf_id], pixels, depths[leaf_id])
            for leaf_id, (plant, pixels) in sorted(found.items())
        ),
    )
