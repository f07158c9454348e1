"""Outline a missed leaf from one click on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from skimage.segmentation import flood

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
    ends = np.array([pixel.origin, plant.centre], float)
    seen = sight.of(frame, plant, np.array([ends[0], ends[1] + _REACH * (ends[0] - ends[1])]))
    click, centre = seen.window.to_window(ends)
    others = [leaf.pixels for leaf in frame.leaves if leaf.plant == plant.id]
    pixels = _leaf_pixels(seen, click, centre, others, sight.model.prior) | pixel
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


def _leaf_pixels(
    seen: PlantSight, click: np.ndarray, centre: np.ndarray, others: list[Region], prior: ShapePrior
) -> Region:
    """Return the image pixels of the leaf at `click`, which is on the window's grid."""
    evidence, shape = seen.fragments.evidence, seen.window.shape
    row, column = np.round(click).astype(int).clip(0, np.subtract(shape, 1))
    way = click - centre if (click != centre).any() else np.array([0.0, 1.0])
    length = float(np.hypot(*way))
    tip = centre + way / length * max(_REACH * length, length + _SHORTEST)
    outline = LeafFit.reaching(prior.gaussian, centre, tip).outline
    plant = evidence.plant > 0.5
    if not plant[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].any():
        box, depth = seen.depth_in(outline, 1)  # She sees what the network does not.
        return seen.region_of((depth > 0) & ~plant[box], box)
    odds = _odds(seen, (row, column), others)

    def pixels_near(outline: np.ndarray) -> Region:
        box, depth = seen.depth_in(outline, 8)
        expected = np.full(shape, -1.0, np.float32)
        expected[box] = np.tanh(depth / (3 + 0.1 * np.sqrt((depth > 0).sum())))
        mask = (odds + expected > 0) & plant
        mask[row, column] = True
        piece = Region.from_mask(flood(mask, (row, column), connectivity=1))
        return replace(piece, mask=ndimage.binary_fill_holes(piece.mask))

    if (first := pixels_near(outline)).area > 8:
        outline = fit_region(first, centre, prior, [Region((0, 0), plant)]).outline
    found = pixels_near(outline)
    return seen.region_of(found.mask, found.slices)


def _odds(seen: PlantSight, at: tuple[int, int], others: list[Region]) -> np.ndarray:
    """Return the log odds, by the evidence alone, that each pixel is on the leaf at `at`."""
    embedding, labels = seen.fragments.evidence.embedding, seen.fragments.labels
    row, column = (max(index // 2 - 1, 0) for index in at)
    own = embedding[:, row : row + 3, column : column + 3].mean((1, 2))
    apart = embedding - own[:, None, None]
    unlike = np.sqrt(np.einsum("cij,cij->ij", apart, apart))
    rival = np.full(unlike.shape, 2 * _ALIKE, np.float32)
    for region in others:
        inside = np.nonzero(seen.mask_of(region)[::2, ::2])
        if (unlike[inside] < 2 * _ALIKE).any():
            values = embedding[:, inside[0], inside[1]].T
            if np.linalg.norm((typical := np.median(values, 0)) - own) > 0.25:
                rival[inside] = np.linalg.norm(values - typical, axis=1).clip(max=2 * _ALIKE)
    odds = _LIKENESS * (_ALIKE - unlike) + _RIVAL * (rival - unlike)
    return resized(odds, labels.shape) + np.float32(_FRAGMENT) * (labels == labels[at])


def _pixel(point: Sequence[float] | np.ndarray) -> Region:
    return Region((round(float(point[0])), round(float(point[1]))), np.ones((1, 1), bool))
