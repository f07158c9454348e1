"""Pair a plant's known leaves with those that the next frame alone shows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_leafseg.geometry import Region, dice
from napari_leafseg.tracking.patches import warped

_MATCH = 0.3  # the least Dice of a pair
_MOVE_DICE = 0.7  # the least Dice of a leaf that has to be swung or stretched to fit
_OLD_GROWTH = 1.15  # a full-grown leaf is a poor match for one this much longer
_OLD_PENALTY = 0.6


@dataclass(frozen=True, eq=False)
class Claim:
    """Where a known leaf is expected, on the coarse grid of the evidence."""

    pixels: Region
    hidden: bool
    proven: bool
    full_grown: bool


def match(
    claims: list[Claim], groups: dict[int, Region], centre: np.ndarray
) -> tuple[list[Region], list[tuple[int, float]]]:
    """Return where each leaf has moved to, and the group (or 0) that it is, with their Dice."""
    ids, fits = list(groups), np.zeros((len(claims), len(groups)))
    moved: dict[tuple[int, int], Region] = {}
    places = [_place(groups[j], centre) for j in ids]
    for row, claim in enumerate(claims):
        if not claim.pixels.area:
            continue
        middle, size, angle = _place(claim.pixels, centre)
        for column, (target, target_size, target_angle) in enumerate(places):
            distance = np.hypot(*(target - middle)) / max(size, target_size)
            if distance > 1.5:
                continue
            group = groups[ids[column]]
            fits[row, column] = dice(claim.pixels, group)
            if claim.full_grown and target_size > _OLD_GROWTH * size:
                fits[row, column] *= _OLD_PENALTY
            elif 0.75 < target_size / size < 1.8 and distance < 1.1 and fits[row, column] < 0.92:
                turn = np.angle(np.exp(1j * (target_angle - angle))).clip(-0.5, 0.5)
                zoom = max(target_size / size, 0.93)
                linear = zoom * np.array(
                    [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
                )
                matrix = np.vstack([np.column_stack([linear, target - linear @ middle]), [0, 0, 1]])
                shifted = warped(claim.pixels, matrix)
                fit = dice(shifted, group)
                likely = fit * np.exp(-0.5 * distance**2 - 0.5 * np.log(zoom) ** 2)
                if fit > _MOVE_DICE and likely > fits[row, column]:
                    fits[row, column], moved[row, column] = likely, shifted
    standing = np.array([(1 if c.proven else 0.7) * (0.8 if c.hidden else 1) for c in claims])
    expected, matches = [claim.pixels for claim in claims], [(0, 0.0)] * len(claims)
    worth = (fits - _MATCH).clip(0) * standing[:, None]
    for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
        if worth[row, column]:
            expected[row] = moved.get((row, column), expected[row])
            matches[row] = ids[column], dice(expected[row], groups[ids[column]])
    return expected, matches


def _place(region: Region, centre: np.ndarray) -> tuple[np.ndarray, float, float]:
    middle = region.points.mean(0)
    return middle, float(np.sqrt(region.area)), float(np.arctan2(*(middle - centre)))
