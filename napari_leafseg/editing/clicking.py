"""Outline a missed leaf from one click on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_leafseg.editing.painting import paint
from napari_leafseg.editing.plants import nearest_plant, with_a_plant
from napari_leafseg.editing.sight import PlantSight, Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.window import resized
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.merging import NextIds
from napari_leafseg.rosette.fitting import LeafFit
from napari_leafseg.rosette.refit import fit_region
from napari_leafseg.shape.prior import ShapePrior
from napari_leafseg.tracking.patches import signed_distance

_REACH = 1.5  # a leaf's tip lies about this many times as far from the centre as a click on it
_SHORTEST = 10  # from the click to the tip, on the window's grid
_ALIKE = 0.9  # the embedding distance up to which a pixel is more likely on the clicked leaf
# Log odds, against 1 for lying within the outline that the shape model expects:
_LIKENESS = 0.7  # for each unit of that distance
_RIVAL = 3.0  # for each unit by which the pixel is more like the click than like its present leaf
_FRAGMENT = 0.5  # for lying in the clicked fragment


def leaf_at(frame: Frame, point: Sequence[float] | np.ndarray) -> Leaf | None:
    """Return the leaf that is visible at a (row, column)."""
    pixel = _pixel(point)
    return next((leaf for leaf in frame.leaves if leaf.pixels.within(pixel.slices).any()), None)


def add_leaf(
    frame: Frame, point: Sequence[float] | np.ndarray, ids: NextIds, sight: Sight
) -> Frame:
    """Add the leaf that the shape model and the evidence find most likely at a (row, column).

    It may take pixels from automatic leaves, and from the leaf that was clicked.
    """
    pixel = _pixel(point)
    if not all(0 <= at < side for at, side in zip(pixel.origin, frame.shape, strict=True)):
        raise LeafsegError("Click on a leaf inside the image.")
    host, had_plants = leaf_at(frame, point), bool(frame.plants)
    frame = with_a_plant(frame, pixel, ids.plant)
    plant = next((p for p in frame.plants if host and p.id == host.plant), None)
    plant = plant or nearest_plant(frame.plants, pixel)
    seen = sight.of(frame, plant, pixel.points)
    click, centre = seen.window.to_window(np.array([pixel.origin, plant.centre], float))
    others = [leaf.pixels for leaf in frame.leaves if leaf.plant == plant.id]
    pixels = seen.region_of(_leaf_mask(seen, click, centre, others, sight.model.prior)) | pixel
    for leaf in frame.leaves:
        if leaf.manual and leaf is not host:
            pixels -= leaf.pixels
    if host and (host.pixels - pixels).area < 0.15 * host.pixels.area:
        raise LeafsegError(
            f"That is leaf {host.id}. If it is two leaves, draw a line between them."
        )
    if not had_plants:
        frame = with_a_plant(replace(frame, plants=()), pixels, ids.plant)
    return paint(frame, pixels, ids.leaf, ids.plant, sight.model)


def _leaf_mask(
    seen: PlantSight, click: np.ndarray, centre: np.ndarray, others: list[Region], prior: ShapePrior
) -> np.ndarray:
    """Return the pixels of the clicked leaf, with everything on the window's grid."""
    evidence, shape = seen.fragments.evidence, seen.window.shape
    at = tuple(np.round(click).astype(int).clip(0, np.subtract(shape, 1)))
    way = click - centre if (click != centre).any() else np.array([0.0, 1.0])
    length = float(np.hypot(*way))
    tip = centre + way / length * max(_REACH * length, length + _SHORTEST)
    outline = LeafFit.reaching(prior.gaussian, centre, tip).outline
    plant = evidence.plant > 0.5
    if not ndimage.maximum_filter(plant, 5)[at]:  # She sees what the network does not.
        return seen.within(outline) & ~plant
    odds = _odds(seen, at, others)

    def pixels_near(outline: np.ndarray) -> np.ndarray:
        inside = seen.within(outline)
        expected = np.tanh(signed_distance(inside) / (3 + 0.1 * np.sqrt(inside.sum())))
        mask = (odds + expected > 0) & plant
        mask[at] = True
        pieces = ndimage.label(mask)[0]
        return ndimage.binary_fill_holes(pieces == pieces[at])

    first = Region.from_mask(pixels_near(outline))
    if first.area > 8:
        outline = fit_region(first, centre, prior, [Region.from_mask(plant)]).outline
    return pixels_near(outline)


def _odds(seen: PlantSight, at: tuple[int, ...], others: list[Region]) -> np.ndarray:
    """Return the log odds, by the evidence alone, that each pixel is on the leaf at `at`."""
    evidence, labels = seen.fragments.evidence, seen.fragments.labels
    embedding = evidence.embedding
    row, column = (max(index // 2 - 1, 0) for index in at)
    own = embedding[:, row : row + 3, column : column + 3].mean((1, 2))
    unlike = np.linalg.norm(embedding - own[:, None, None], axis=0)
    rival = np.full(unlike.shape, 2 * _ALIKE, np.float32)
    for region in others:
        inside = seen.mask_of(region)[::2, ::2]
        if inside.any():
            typical = np.median(embedding[:, inside], 1)
            if np.linalg.norm(typical - own) > 0.25:
                distance = np.linalg.norm(embedding[:, inside].T - typical, axis=1)
                rival[inside] = np.minimum(distance, 2 * _ALIKE)
    odds = _LIKENESS * (_ALIKE - unlike) + _RIVAL * (rival - unlike)
    return resized(odds, labels.shape) + _FRAGMENT * (labels == labels[at])


def _pixel(point: Sequence[float] | np.ndarray) -> Region:
    return Region((round(float(point[0])), round(float(point[1]))), np.ones((1, 1), bool))
