"""Edits of plants and their centres. Each returns a new frame."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Plant


def place_centre(frame: Frame, plant_id: int, centre: Sequence[float]) -> Frame:
    """Move a plant's centre to (row, column), or add the plant if the id is new."""
    if not all(-0.5 <= value < size for value, size in zip(centre, frame.shape, strict=True)):
        raise LeafsegError("A plant's centre must lie inside the image.")
    plants = {plant.id: plant for plant in frame.plants}
    plants[plant_id] = Plant(plant_id, (float(centre[0]), float(centre[1])), manual=True)
    return replace(frame, plants=tuple(plants[key] for key in sorted(plants)))


def delete_plants(frame: Frame, plant_ids: Collection[int]) -> Frame:
    """Remove plants with their automatic leaves. Corrected leaves join a plant next to them.

    The plants that remain count as set by a person, so that the next run finds no others.
    """
    plants = [replace(plant, manual=True) for plant in frame.plants if plant.id not in plant_ids]
    leaves = []
    for leaf in frame.leaves:
        if leaf.plant not in plant_ids:
            leaves.append(leaf)
        elif leaf.is_fixed:
            length = np.hypot(*np.ptp(leaf.outline, axis=0))
            near = [plant for plant in plants if _distance(plant, leaf.pixels) <= length]
            if not near:
                raise LeafsegError(
                    f"Plant {leaf.plant} has leaves that you corrected, so its centre was kept. "
                    "Move the centre, or delete those leaves first."
                )
            leaves.append(replace(leaf, plant=nearest_plant(near, leaf.pixels).id))
    deleted = frame.deleted_centres + tuple(x.centre for x in frame.plants if x.id in plant_ids)
    return replace(frame, plants=tuple(plants), leaves=tuple(leaves), deleted_centres=deleted)


def with_a_plant(frame: Frame, pixels: Region, plant_id: int) -> Frame:
    """Give a frame without plants one for its first leaf, at the leaf's innermost end."""
    if frame.plants:
        return frame
    points = pixels.points
    row, column = points[np.hypot(*(points - np.divide(frame.shape, 2)).T).argmin()]
    return replace(frame, plants=(Plant(plant_id, (float(row), float(column))),))


def nearest_plant(plants: Sequence[Plant], pixels: Region) -> Plant:
    return min(plants, key=lambda plant: _distance(plant, pixels))


def _distance(plant: Plant, pixels: Region) -> float:
    return float(np.hypot(*(pixels.points - plant.centre).T).min())
