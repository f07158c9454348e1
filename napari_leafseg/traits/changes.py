"""How leaves and plants change from one frame to the next."""

import math
from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean, stdev

from napari_leafseg.traits.columns import Row, number
from napari_leafseg.traits.ranks import divergences
from napari_leafseg.traits.shapes import turn


class Changes:
    """Compares each leaf or plant with the last frame that measured it. Give frames in order."""

    def __init__(self) -> None:
        self._areas: dict[Hashable, tuple[float, float]] = {}
        self._angles: dict[Hashable, tuple[float | None, float]] = {}

    def growth(self, key: Hashable, day: float | None, area: float | None) -> Row:
        """`area` must be in the same unit in every frame."""
        if day is None or not area:
            return {}
        (then, before), self._areas[key] = self._areas.get(key, (day, area)), (day, area)
        return {"rgr_per_day": math.log(area / before) / (day - then)} if day > then else {}

    def movement(self, key: Hashable, day: float | None, angle: float | None) -> Row:
        if angle is None:
            return {}
        last, self._angles[key] = self._angles.get(key), (day, angle)
        if last is None:
            return {}
        change = float(turn(last[1], angle))
        hours = 0.0 if day is None or last[0] is None else 24 * (day - last[0])
        speed = abs(change) / hours if hours > 0 else None
        return {"angle_change_deg": change, "angular_speed_deg_per_h": speed}


def add_divergences(plant: Row, leaves: Sequence[Row]) -> None:
    """Fill in the divergence angles of a plant and its leaves, from their ranks and angles."""
    ranked: Mapping[int, Row] = {
        int(row["leaf_rank"] or 0): row for row in leaves if row.get("angle_deg") is not None
    }
    angles = divergences({rank: number(row, "angle_deg") or 0.0 for rank, row in ranked.items()})
    for rank, angle in angles.items():
        ranked[rank]["divergence_deg"] = angle
    if angles:
        plant["divergence_mean_deg"] = fmean(angles.values())
    if len(angles) > 1:
        plant["divergence_sd_deg"] = stdev(angles.values())
