"""Give the settled leaves of a frame their whole outlines, by the shape model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.leaves import Frame, Leaf, Plant
from napari_leafseg.rosette.full import depth_order
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.shape.prior import ShapePrior


@dataclass(frozen=True, eq=False)
class Settled:
    """A plant in one frame, with the visible pixels and the confidence of its leaves by id."""

    plant: Plant
    pixels: dict[int, Region]
    confidences: dict[int, float]
    faint: bool
    """Whether neither its own frame nor a clear one nearby shows its edges."""


def outlined(plants: Sequence[Settled], shape: tuple[int, int], prior: ShapePrior) -> Frame:
    leaves = [leaf for plant in plants for leaf in _leaves(plant, shape, prior)]
    leaves.sort(key=lambda leaf: leaf.id)
    return Frame(shape, tuple(settled.plant for settled in plants), tuple(leaves))


def _leaves(settled: Settled, shape: tuple[int, int], prior: ShapePrior) -> list[Leaf]:
    plant, regions = settled.plant, list(settled.pixels.values())
    fits = [fit_outline(pixels, plant.centre, prior, regions) for pixels in regions]
    depths = _depths([outline for outline, _ in fits], regions)
    leaves = []
    for (leaf_id, pixels), fit, depth in zip(settled.pixels.items(), fits, depths, strict=True):
        if settled.faint:
            # Where edges vanish, what strays from the likeliest leaf is more often ground.
            held = pixels & rasterise(fit[0], shape)
            pixels = held if held.area > pixels.area / 2 else pixels
        confidence = settled.confidences[leaf_id]
        leaves.append(Leaf(leaf_id, plant.id, *fit, pixels, float(depth), confidence))
    return leaves


def _depths(outlines: list[np.ndarray], regions: list[Region]) -> np.ndarray:
    plant = reduce(or_, regions)
    labels = np.zeros(plant.mask.shape, np.int32)
    for index, region in enumerate(regions, start=1):
        labels[region.within(plant.slices)] = index
    return depth_order([outline - plant.origin for outline in outlines], labels)
