"""Let the user's centres, rough outlines and masks decide which plants there are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_leafseg.geometry import Region, bounds_of, rasterise, signed_area
from napari_leafseg.leaves import Hints
from napari_leafseg.rosette.labelled import meeting_point
from napari_leafseg.rosette.masks import plants_in_mask
from napari_leafseg.rosette.plants import Sighting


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


def _reaches(plant: Sighting, point: np.ndarray, share: float) -> bool:
    return bool(np.hypot(*(plant.centre - point)) < share * plant.diameter)


def _around(regions: list[Region]) -> Sighting:
    points = np.vstack([region.points for region in regions]).astype(float)
    centre = meeting_point(regions, points.mean(0)) if len(regions) > 1 else points.mean(0)
    corners = bounds_of(points)
    return Sighting(centre, corners, float(np.ptp(corners, axis=0).max() + 1) / 6, 0.0)
