"""The rows of one frame's leaves and plants, with all that needs no image and no other frame.

A row has only the columns that were measured.
"""

from collections import defaultdict

import numpy as np

from napari_leafseg.geometry import project
from napari_leafseg.leaves import Excluded, Frame, Leaf, Status
from napari_leafseg.traits.columns import MARK_COLUMNS, Row
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.shapes import bearing, leaf_shape, rosette_shape


def leaf_rows(frame: Frame, excluded: Excluded, placement: Placement) -> list[Row]:
    """Return a row for each leaf, by plant and then by id.

    An excluded leaf has its reason and no measures, so that no mean takes it in by mistake.
    """
    rows, centres = [], {plant.id: plant.centre for plant in frame.plants}
    for leaf in sorted(frame.leaves, key=lambda x: (x.plant, x.id)):
        reason = excluded.leaf(leaf.id, leaf.plant)
        row: Row = {
            "plant": int(leaf.plant),
            "pot": placement.pots.get(leaf.plant),
            "leaf": int(leaf.id),
            "status": (Status.EXCLUDED if reason else frame.status_of(leaf)).value,
            "corrected": int(leaf.manual),
            "accepted": int(leaf.accepted),
            "renumbered": int(leaf.renumbered),
        }
        if not reason:
            row |= leaf_shape(leaf, frame.shape, placement.to_mm)
            row["confidence"] = None if leaf.confidence is None else float(leaf.confidence)
            if placement.to_series is not None and leaf.plant in centres:
                points = project(
                    placement.to_series, np.vstack([leaf.landmarks, centres[leaf.plant]])
                )
                row["angle_deg"] = float(bearing(points[:4], points[4]))
        rows.append(row | frame_marks(frame, reason))
    return rows


def plant_rows(frame: Frame, excluded: Excluded, placement: Placement) -> list[Row]:
    """Return a row for each plant, and then for each pot that has none.

    Totals leave out excluded leaves, and an excluded plant has none. With no grid, an image that
    shows no plant is one empty pot.
    """

    def totals(leaves: list[Leaf], reason: str) -> Row:
        measures = {} if reason else rosette_shape(leaves, frame.shape, placement.to_mm)
        return measures | frame_marks(frame, reason)

    rows: list[Row] = []
    by_plant = defaultdict(list)
    for leaf in frame.leaves:
        by_plant[leaf.plant].append(leaf)
    for plant in frame.plants:
        leaves = by_plant[plant.id]
        counted = [leaf for leaf in leaves if not excluded.leaf(leaf.id, plant.id)]
        row: Row = {
            "plant": int(plant.id),
            "pot": placement.pots.get(plant.id),
            "centre_row": float(plant.centre[0]),
            "centre_column": float(plant.centre[1]),
            "corrected": int(plant.manual or any(leaf.manual for leaf in leaves)),
            "excluded_leaves": len(leaves) - len(counted),
        }
        rows.append(row | totals(counted, excluded.plant(plant.id)))
    empty = totals([], excluded.frame) | {"excluded_leaves": 0}
    if not (grid := placement.grid):
        return rows or [
            empty | {"corrected": int(bool(frame.rejected.area or frame.deleted_centres))}
        ]
    erased = frame.rejected.points[:: frame.rejected.area // 10_000 + 1]
    emptied = set(grid.names_at(np.vstack([erased, np.reshape(frame.deleted_centres, (-1, 2))])))
    rows += [
        empty | {"pot": x, "corrected": int(x in emptied)} for x in placement.empty_pots(frame)
    ]
    return rows + [
        frame_marks(frame, excluded.frame) | {"pot": x} for x in placement.unseen_pots(frame)
    ]


def frame_marks(frame: Frame, reason: str) -> Row:
    """Return the columns that both tables have. `reason` is why the row is excluded, if it is."""
    values = int(frame.checked), int(frame.image_changed), reason or None
    return dict(zip(MARK_COLUMNS, values, strict=True))
