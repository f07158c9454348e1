"""A series' leaves against its frames: where each is seen, missing, doubted or set, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from napari_leafseg.editing.curves import Curves
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.io.store.summaries import SUMMARY, FrameSummary
from napari_leafseg.leaves import DOUBTFUL_BELOW, Excluded, Exclusion, Target

AREA_JUMP = 1.5
"""An area that changes by this factor more than its plant's others halves the confidence."""
AREA_SLACK = 15
"""Pixels added to both areas, as a seed leaf doubles by chance."""
TEMPERATURE_JUMP = 1.5
"""Kelvin, likewise."""
_FEWEST_PEERS = 3


class Cell(IntEnum):
    ABSENT = 0
    GAP = 1
    """Missing between two frames that have it."""
    OK = 2
    DOUBTFUL = 3
    ACCEPTED = 4
    """Also every untouched leaf of a checked frame."""
    CORRECTED = 5
    EXCLUDED = 6


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows are leaves, by plant and then by id, and columns are frames. NaN is "not there"."""

    leaves: np.ndarray
    plants: np.ndarray
    """Each row's plant, in the last frame that has the leaf."""
    cells: np.ndarray
    """(leaves, frames) of `Cell`, as are the shapes of the rest."""
    scores: np.ndarray
    """Confidence, lowered by jumps."""
    confidences: np.ndarray
    concavities: np.ndarray
    area_jumps: np.ndarray
    """The factor since the frame that last had the leaf, beyond that of its plant's others."""
    temperature_jumps: np.ndarray
    """Likewise, in kelvin."""


def timeline_of(lapse: TimeLapse, curves: Curves | None = None) -> Timeline:
    """Return a time-lapse's timeline, on any thread. `curves` add the jumps in temperature."""
    frames = lapse.project.summaries.frames(lapse.series_id) if lapse.project else []
    return build_timeline(frames, len(lapse), lapse.exclusions, curves)


def build_timeline(
    frames: Sequence[FrameSummary],
    length: int,
    exclusions: Mapping[int, Sequence[Exclusion]],
    curves: Curves | None = None,
) -> Timeline:
    found = np.concatenate([np.empty(0, SUMMARY), *(frame.leaves for frame in frames)])
    counts = [len(frame.leaves) for frame in frames]
    columns = np.repeat(np.array([frame.position for frame in frames], int), counts)
    checked = np.repeat(np.array([frame.checked for frame in frames], bool), counts)
    ids, last, rows = np.unique(found["leaf"][::-1], return_index=True, return_inverse=True)
    plants = found["plant"][::-1][last]
    order = np.lexsort((ids, plants))
    ids, plants, rows = ids[order], plants[order], np.argsort(order)[rows[::-1]]

    def grid(values: np.ndarray) -> np.ndarray:
        spread = np.full((len(ids), length), np.nan)
        spread[rows, columns] = values
        return spread

    present = np.isfinite(areas := grid(found["area"]))
    excluded = _excluded(ids, plants, length, exclusions)
    confidences = grid(np.nan_to_num(found["confidence"], nan=1.0))
    areas[excluded] = np.nan
    growth = _jumps(np.log(areas + AREA_SLACK), plants)
    warming = _jumps(np.where(excluded, np.nan, _temperatures(ids, length, curves)), plants)
    scores = confidences * jump_factor(growth / np.log(AREA_JUMP))
    scores *= jump_factor(warming / TEMPERATURE_JUMP)

    begun, goes_on = present.cumsum(1) > 0, present[:, ::-1].cumsum(1)[:, ::-1] > 0
    states = {
        Cell.EXCLUDED: excluded & begun & goes_on,
        Cell.CORRECTED: grid(found["manual"]) == 1,
        Cell.ACCEPTED: grid(found["accepted"] | checked) == 1,
        Cell.DOUBTFUL: scores < DOUBTFUL_BELOW,
        Cell.OK: present,
        Cell.GAP: begun & goes_on,
    }
    cells = np.select(list(states.values()), list(states), Cell.ABSENT).astype(np.uint8)
    concavities = grid(found["concavity"])
    return Timeline(ids, plants, cells, scores, confidences, concavities, np.exp(growth), warming)


def jump_factor(size: np.ndarray) -> np.ndarray:
    """Return what a jump leaves of the confidence: nearly all if small, and half at `size` 1."""
    return 1 / (1 + size**4)


def _jumps(values: np.ndarray, plants: np.ndarray) -> np.ndarray:
    """Return each change since a leaf's last value, less what its plant's leaves did meanwhile.

    So growth between distant frames, a zoom, or a cloud that cools every leaf is no jump.
    """
    if values.shape[1] < 2:
        return np.zeros(values.shape)
    values, steps = values.copy(), np.diff(values, axis=1)
    for plant in np.unique(plants):
        own = np.sort(steps[plants == plant], axis=0)  # NaN sort last
        counts, at = np.isfinite(own).sum(0), np.arange(own.shape[1])
        median = (own[(counts - 1) // 2, at] + own[counts // 2, at]) / 2
        values[plants == plant, 1:] -= np.where(counts >= _FEWEST_PEERS, median, 0).cumsum()
    known = np.where(np.isfinite(values), np.arange(values.shape[1]), 0)
    before = np.take_along_axis(values, np.maximum.accumulate(known, axis=1), axis=1)
    return np.pad(np.nan_to_num(values[:, 1:] - before[:, :-1]), ((0, 0), (1, 0)))


def _temperatures(ids: np.ndarray, length: int, curves: Curves | None) -> np.ndarray:
    celsius = np.full((len(ids), length), np.nan)
    if curves and "temp_mean_c" in curves.values:
        known, order = np.isin(curves.leaves, ids) & (curves.frames < length), np.argsort(ids)
        rows = order[np.searchsorted(ids, curves.leaves[known], sorter=order)]
        celsius[rows, curves.frames[known]] = curves.values["temp_mean_c"][known]
    return celsius


def _excluded(
    ids: np.ndarray, plants: np.ndarray, length: int, exclusions: Mapping[int, Sequence[Exclusion]]
) -> np.ndarray:
    excluded = np.zeros((len(ids), length), bool)
    subjects = {Target.LEAF: ids, Target.PLANT: plants, Target.FRAME: np.zeros_like(ids)}
    changes = sorted({at + step for at in exclusions for step in (0, 1)})
    for start, stop in zip(changes, [*changes[1:], length], strict=False):
        for (target, id_), reason in Excluded.at(start, exclusions).reasons.items():
            if reason:
                excluded[subjects[target] == id_, start:stop] = True
    return excluded
