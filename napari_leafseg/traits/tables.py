"""The measurements of a frame's leaves and plants, in pixels. None means not measured."""

import math

from napari_leafseg.geometry import rasterise
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.shape.landmarks import blade_outline

Row = dict[str, str | int | float | None]

LEAF_COLUMNS = (
    "plant",
    "leaf",
    "status",
    "area_px",
    "whole_area_px",
    "blade_area_px",
    "length_px",
    "petiole_length_px",
    "centroid_row",
    "centroid_column",
    "confidence",
    "corrected",
)
PLANT_COLUMNS = ("plant", "leaf_count", "area_px", "centre_row", "centre_column", "corrected")


def leaf_rows(frame: Frame) -> list[Row]:
    """Return a row of `LEAF_COLUMNS` for each leaf, by plant and then by id."""
    return [_leaf_row(leaf) for leaf in sorted(frame.leaves, key=lambda x: (x.plant, x.id))]


def plant_rows(frame: Frame) -> list[Row]:
    """Return a row of `PLANT_COLUMNS` for each plant, or one with no leaves for an empty pot."""
    rows: list[Row] = []
    for plant in frame.plants:
        leaves = [leaf for leaf in frame.leaves if leaf.plant == plant.id]
        rows.append(
            {
                "plant": plant.id,
                "leaf_count": len(leaves),
                "area_px": sum(leaf.pixels.area for leaf in leaves),
                "centre_row": float(plant.centre[0]),
                "centre_column": float(plant.centre[1]),
                "corrected": int(plant.manual or any(leaf.manual for leaf in leaves)),
            }
        )
    empty_pot: Row = {"leaf_count": 0, "area_px": 0, "corrected": int(frame.rejected.area > 0)}
    return rows or [dict.fromkeys(PLANT_COLUMNS) | empty_pot]


def _leaf_row(leaf: Leaf) -> Row:
    base, first_transition, tip, second_transition = leaf.landmarks
    blade_base = (first_transition + second_transition) / 2
    petiole_length = math.dist(base, blade_base)
    whole = rasterise(leaf.outline) | leaf.pixels
    blade = rasterise(blade_outline(leaf.outline, leaf.landmarks)) & whole
    centroid = leaf.pixels.points.mean(0).tolist() if leaf.pixels.area else (None, None)
    return {
        "plant": leaf.plant,
        "leaf": leaf.id,
        "status": leaf.status.value,
        "area_px": leaf.pixels.area,
        "whole_area_px": whole.area,
        "blade_area_px": blade.area,
        "length_px": petiole_length + math.dist(blade_base, tip),
        "petiole_length_px": petiole_length,
        "centroid_row": centroid[0],
        "centroid_column": centroid[1],
        "confidence": None if leaf.confidence is None else float(leaf.confidence),
        "corrected": int(leaf.manual),
    }
