"""The measurements of a frame's leaves and plants, in pixels. None means not measured."""

import math

from scipy.spatial import ConvexHull, QhullError

from napari_leafseg.geometry import rasterise, signed_area
from napari_leafseg.leaves import Excluded, Frame, Leaf, Status
from napari_leafseg.shape.landmarks import blade_outline

Row = dict[str, str | int | float | None]

_FRAME_MARKS = ("checked", "image_changed", "excluded")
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
    "accepted",
    "renumbered",
    *_FRAME_MARKS,
)
PLANT_COLUMNS = (
    "plant",
    "leaf_count",
    "area_px",
    "centre_row",
    "centre_column",
    "corrected",
    "excluded_leaves",
    *_FRAME_MARKS,
)


def leaf_rows(frame: Frame, excluded: Excluded | None = None) -> list[Row]:
    """Return a row of `LEAF_COLUMNS` for each leaf, by plant and then by id.

    An excluded leaf has its reason and no measures, so that no mean takes it in by mistake.
    """
    rows = []
    for leaf in sorted(frame.leaves, key=lambda x: (x.plant, x.id)):
        reason = excluded.leaf(leaf.id, leaf.plant) if excluded else ""
        row: Row = {
            "plant": leaf.plant,
            "leaf": leaf.id,
            "status": (Status.EXCLUDED if reason else frame.status_of(leaf)).value,
            "corrected": int(leaf.manual),
            "accepted": int(leaf.accepted),
            "renumbered": int(leaf.renumbered),
        }
        measures = {} if reason else _measures(leaf)
        rows.append(dict.fromkeys(LEAF_COLUMNS) | row | measures | frame_marks(frame, reason))
    return rows


def plant_rows(frame: Frame, excluded: Excluded | None = None) -> list[Row]:
    """Return a row of `PLANT_COLUMNS` for each plant, or one with no leaves for an empty pot.

    Totals leave out excluded leaves, and an excluded plant has none.
    """
    excluded = excluded or Excluded()
    rows: list[Row] = []
    for plant in frame.plants:
        leaves = [leaf for leaf in frame.leaves if leaf.plant == plant.id]
        counted = [leaf for leaf in leaves if not excluded.leaf(leaf.id, plant.id)]
        row: Row = {
            "plant": plant.id,
            "centre_row": float(plant.centre[0]),
            "centre_column": float(plant.centre[1]),
            "corrected": int(plant.manual or any(leaf.manual for leaf in leaves)),
            "excluded_leaves": len(leaves) - len(counted),
        }
        rows.append(_totals(frame, counted, excluded.plant(plant.id)) | row)
    emptied = bool(frame.rejected.area or frame.deleted_centres)
    empty_pot: Row = {"corrected": int(emptied), "excluded_leaves": 0}
    return rows or [_totals(frame, [], excluded.frame) | empty_pot]


def frame_marks(frame: Frame, reason: str) -> Row:
    """Return the columns that both tables have. `reason` is why the row is excluded, if it is."""
    values = int(frame.checked), int(frame.image_changed), reason or None
    return dict(zip(_FRAME_MARKS, values, strict=True))


def concavity(leaf: Leaf) -> float:
    """Return the share of the blade's convex hull that the blade leaves empty."""
    blade = blade_outline(leaf.outline, leaf.landmarks)[::4]
    try:
        return max(0.0, 1 - abs(signed_area(blade)) / ConvexHull(blade).volume)
    except QhullError:  # It is a line.
        return 0.0


def _totals(frame: Frame, leaves: list[Leaf], reason: str) -> Row:
    totals: Row = {"leaf_count": len(leaves), "area_px": sum(leaf.pixels.area for leaf in leaves)}
    return dict.fromkeys(PLANT_COLUMNS) | ({} if reason else totals) | frame_marks(frame, reason)


def _measures(leaf: Leaf) -> Row:
    base, first_transition, tip, second_transition = leaf.landmarks
    blade_base = (first_transition + second_transition) / 2
    petiole_length = math.dist(base, blade_base)
    whole = rasterise(leaf.outline) | leaf.pixels
    blade = rasterise(blade_outline(leaf.outline, leaf.landmarks)) & whole
    centroid = leaf.pixels.points.mean(0).tolist() if leaf.pixels.area else (None, None)
    return {
        "area_px": leaf.pixels.area,
        "whole_area_px": whole.area,
        "blade_area_px": blade.area,
        "length_px": petiole_length + math.dist(blade_base, tip),
        "petiole_length_px": petiole_length,
        "centroid_row": centroid[0],
        "centroid_column": centroid[1],
        "confidence": None if leaf.confidence is None else float(leaf.confidence),
    }
