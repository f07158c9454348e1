"""Let the user's centres, rough outlines and masks decide which plants there are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_leafseg.geometry import Region, rasterise, regions_of, signed_area
from napari_leafseg.leaves import Hints
from napari_leafseg.rosette.labelled import meeting_point
from napari_leafseg.rosette.plants import Sighting

_SPECK = 0.002  # of the largest plant's area
_SMALLEST_PLANT = 12


def steer(
    sightings: list[Sighting], hints: Hints, shape: tuple[int, ...]
) -> tuple[list[Sighting], list[Sighting]]:
    """Return the plants to segment, and those that are there but are not wanted."""
    if hints.centres is None:
        if not sightings and hints.mask is not None:
            sightings = [_around([pixels]) for pixels, _ in plants_in_mask(hints.mask, None)]
        stray = [
            region
            for outline in hints.outlines
            if not any(_reaches(plant, outline.mean(0), 0.8) for plant in sightings)
            and (region := rasterise(outline, (shape[0], shape[1]))).area
        ]
        return sightings + ([_around(stray)] if stray else []), []
    plants, used = [], []
    usual = np.median([plant.diameter for plant in sightings] or [min(shape[:2]) / 2])
    for centre in hints.centres:
        near = [plant for plant in sightings if _reaches(plant, centre, 0.5)]
        if near:
            used.append(min(near, key=lambda plant: np.hypot(*(plant.centre - centre))))
            plants.append(replace(used[-1], centre=centre))
        else:
            # The survey missed it, so it is probably smaller than those that it found.
            corners = centre + 0.3 * usual * np.array([[-1], [1]])
            plants.append(Sighting(centre, corners, 0.1 * usual, 0.0))
    return plants, [plant for plant in sightings if plant not in used and plant.strength > 0.3]


def outlines_by_plant(
    outlines: Sequence[np.ndarray], centres: np.ndarray
) -> list[list[np.ndarray]]:
    """Give each outline to the plant whose centre it comes nearest to."""
    shared: list[list[np.ndarray]] = [[] for _ in centres]
    for outline in outlines:
        if len(centres) and len(outline) > 2 and signed_area(outline):
            gaps = np.linalg.norm(outline[:, None] - centres, axis=2).min(0)
            shared[gaps.argmin()].append(outline)
    return shared


def plants_in_mask(
    mask: np.ndarray, centres: np.ndarray | None
) -> list[tuple[Region, np.ndarray | None]]:
    """Cut a mask into plants: one for each of `centres`, or else one for each clump of pieces."""
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    regions = sorted(regions_of(pieces).items(), key=lambda item: -item[1].area)
    clumps, spans, areas = np.zeros(count + 1, np.int32), list[Sighting](), list[int]()
    for index, piece in regions:
        middle = piece.points.mean(0)
        hosts = [i for i, span in enumerate(spans) if _reaches(span, middle, 0.75)]
        if hosts and piece.area < 0.5 * areas[hosts[0]]:
            clumps[index] = hosts[0] + 1  # a leaf whose petiole does not show
        elif piece.area >= max(_SMALLEST_PLANT, _SPECK * regions[0][1].area):
            spans.append(_around([piece]))
            areas.append(piece.area)
            clumps[index] = len(spans)
    plants = regions_of(clumps[pieces])
    if centres is None:
        return [(pixels, None) for pixels in plants.values()]
    found = [Region.empty()] * len(centres)
    gaps = np.array([[np.hypot(*(s.centre - c)) / s.diameter for s in spans] for c in centres])
    for clump, pixels in plants.items():
        mine = [i for i, row in enumerate(gaps) if row.argmin() == clump - 1 and row.min() < 0.75]
        for index, part in zip(mine, _shared_out(pixels, centres[mine]), strict=True):
            found[index] = part
    return list(zip(found, centres, strict=True))


def _shared_out(pixels: Region, centres: np.ndarray) -> list[Region]:
    """Cut touching plants apart, by the way to each centre through the mask."""
    if len(centres) < 2:
        return [pixels] * len(centres)
    points, seeds = pixels.points, np.zeros(pixels.mask.shape, np.int32)
    for index, centre in enumerate(centres, start=1):
        seeds[tuple(points[np.hypot(*(points - centre).T).argmin()] - pixels.origin)] = index
    parts = watershed(np.zeros(seeds.shape), seeds, connectivity=2, mask=pixels.mask)
    nearest = ndimage.distance_transform_edt(
        parts == 0, return_distances=False, return_indices=True
    )
    parts = parts[tuple(nearest)] * pixels.mask
    return [Region.from_mask(parts == i + 1, pixels.origin) for i in range(len(centres))]


def _reaches(plant: Sighting, point: np.ndarray, share: float) -> bool:
    return bool(np.hypot(*(plant.centre - point)) < share * plant.diameter)


def _around(regions: list[Region]) -> Sighting:
    points = np.vstack([region.points for region in regions]).astype(float)
    centre = meeting_point(regions, points.mean(0)) if len(regions) > 1 else points.mean(0)
    corners = np.array([points.min(0), points.max(0)])
    return Sighting(centre, corners, float(np.ptp(corners, axis=0).max() + 1) / 6, 0.0)
