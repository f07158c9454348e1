"""Find every plant and leaf in one image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.evidence.fringe import fringe, trimmed
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Hints, Leaf, Method, Plant
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.rosette.closeup import Closeup, look_closely
from napari_leafseg.rosette.full import find_leaves
from napari_leafseg.rosette.grouping import Moves
from napari_leafseg.rosette.mask_only import segment_mask
from napari_leafseg.rosette.masks import plants_in_mask
from napari_leafseg.rosette.plants import reading_order, survey
from napari_leafseg.rosette.presence import is_plant
from napari_leafseg.rosette.steering import outlines_by_plant, steer
from napari_leafseg.threads import one_behind


@dataclass(frozen=True, eq=False)
class _Found:
    centre: np.ndarray
    leaves: list[Leaf]


def segment(
    image: np.ndarray,
    model: Model,
    *,
    method: Method | str = Method.FULL,
    hints: Hints | None = None,
    moves: Moves | None = None,
    progress: Progress = silent,
) -> Frame:
    """Return the plants and leaves of an (H, W) or (H, W, channels) image of any type.

    Plants are numbered in reading order, or in the order of `hints.centres`, and leaves from the
    largest of each plant. `moves` switches parts of the full method off, to measure their worth.
    """
    hints = _checked(image, hints or Hints())
    fixed = hints.centres is not None
    found: list[_Found] = []
    if Method(method) is Method.MASK_ONLY and hints.mask is not None:
        plants = plants_in_mask(hints.mask, hints.centres)
        middles = np.array([p.points.mean(0) if c is None else c for p, c in plants])
        for (pixels, centre), rough in zip(
            plants, outlines_by_plant(hints.outlines, middles), strict=True
        ):
            progress(len(found) / len(plants))
            found.append(_Found(*segment_mask(pixels, model, centre, rough)))
    else:
        rgb = as_rgb8(image)

        def fit(plant: tuple[Closeup, list[np.ndarray]]) -> _Found:
            closeup, rough = plant
            if Method(method) is Method.FULL:
                return _by_evidence(closeup, rgb, model, moves or Moves(), fixed)
            pixels = closeup.to_image(closeup.fragments.labels.clip(max=1)).get(1, Region.empty())
            centre = closeup.window.to_image(closeup.centre)
            return _Found(*segment_mask(pixels, model, centre if fixed else None, rough))

        found += one_behind(fit, closeups(rgb, model, hints, progress))
    progress(1.0)
    if hints.centres is not None:
        found = [replace(plant, centre=c) for plant, c in zip(found, hints.centres, strict=True)]
    else:
        found = [plant for plant in found if plant.leaves]
        found = [found[index] for index in reading_order([plant.centre for plant in found])]
    return _frame((image.shape[0], image.shape[1]), found)


def _by_evidence(
    closeup: Closeup, rgb: np.ndarray, model: Model, moves: Moves, fixed_centre: bool
) -> _Found:
    centre, leaves = find_leaves(closeup, model, moves, fixed_centre)
    if model.trims_fringe and closeup.mask is None:
        rim = fringe(rgb, (leaf.pixels for leaf in leaves))
        leaves = [replace(leaf, pixels=trimmed(leaf.pixels, rim)) for leaf in leaves]
    return _Found(centre, leaves)


def closeups(
    rgb: np.ndarray, model: Model, hints: Hints, progress: Progress = silent
) -> Iterator[tuple[Closeup, list[np.ndarray]]]:
    """Yield each plant up close, with the rough outlines that belong to it."""
    progress(0.0)
    plants, unwanted = steer(survey(model.network, rgb, hints.mask), hints, rgb.shape)
    centres = np.array([plant.centre for plant in plants + unwanted]).reshape(-1, 2)
    outlines = outlines_by_plant(hints.outlines, centres[: len(plants)])
    fixed = hints.centres is not None
    for index, (plant, rough) in enumerate(zip(plants, outlines, strict=True)):
        progress((index + 1) / (len(plants) + 1))
        rivals = np.delete(centres, index, 0)
        closeup = look_closely(
            model.network, rgb, plant, rivals, fixed_centre=fixed, mask=hints.mask, outlines=rough
        )
        if fixed or rough or hints.mask is not None or is_plant(closeup, model.calibration):
            yield closeup, rough


def _checked(image: np.ndarray, hints: Hints) -> Hints:
    if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] <= 4)):
        raise LeafsegError(f"An array of shape {image.shape} is not one grey or colour image.")
    if hints.mask is not None and hints.mask.shape != image.shape[:2]:
        raise LeafsegError(
            f"The mask is {' x '.join(map(str, hints.mask.shape))} pixels, "
            f"but the image is {image.shape[0]} x {image.shape[1]}."
        )
    return Hints(
        None if hints.mask is None else hints.mask.astype(bool, copy=False),
        None if hints.centres is None else np.asarray(hints.centres, float).reshape(-1, 2),
        tuple(np.asarray(outline, float) for outline in hints.outlines),
    )


def _frame(shape: tuple[int, int], found: list[_Found]) -> Frame:
    """Number plants and leaves. Where touching plants claim one pixel, the first keeps it."""
    taken = np.zeros(shape, bool)
    plants, leaves = [], list[Leaf]()
    for number, plant in enumerate(found, start=1):
        plants.append(Plant(number, (float(plant.centre[0]), float(plant.centre[1]))))
        for leaf in plant.leaves:
            free = leaf.pixels.mask & ~taken[leaf.pixels.slices]
            if free.sum() > 0.5 * leaf.pixels.area:
                taken[leaf.pixels.slices] |= free
                pixels = Region.from_mask(free, leaf.pixels.origin)
                leaves.append(replace(leaf, id=len(leaves) + 1, plant=number, pixels=pixels))
    return Frame(shape, tuple(plants), tuple(leaves))
