"""The review queue: a project's doubts, the gravest first, each with its reasons."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np

from napari_leafseg.editing.curves import Curves
from napari_leafseg.editing.document import Document, OpenProject
from napari_leafseg.editing.marks import accept, set_checked
from napari_leafseg.editing.stages import exclusions_by_series
from napari_leafseg.editing.timeline import (
    AREA_JUMP,
    TEMPERATURE_JUMP,
    Cell,
    Timeline,
    build_timeline,
)
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.summaries import FrameSummary
from napari_leafseg.leaves import DOUBTFUL_BELOW, Excluded

_REVIEW_BELOW = 0.8
"""The queue goes beyond the leaves that are marked doubtful, as many wrong ones score above 0.5."""
ODD_CONCAVITY = 0.03
"""Few right blades are as notched as this, but two leaves that were taken for one often are."""
_BRIDGED_FRAMES = 2
_NOTABLE = 0.7  # of a jump that halves the confidence


class Reason(StrEnum):
    ODD_SHAPE = "odd shape"
    WEAK_EVIDENCE = "weak evidence"
    AREA_JUMP = "jump in area"
    TEMPERATURE_JUMP = "jump in temperature"
    IMAGE_CHANGED = "the image changed after it was corrected"
    NOT_REGISTERED = "not registered to its series, so no pot names and no millimetres"


@dataclass(frozen=True)
class Doubt:
    """One leaf in a still, or in a run of frames."""

    entry: Entry
    """The frame to show: the run's worst."""
    leaf: int
    """0 where the doubt is about the whole image, as is `plant`."""
    plant: int
    frames: range
    score: float
    """From 0 to 1. Lower is more doubtful."""
    reasons: tuple[Reason, ...]
    why: str
    """The reasons in words, with the size of each jump."""


_known: WeakKeyDictionary[OpenProject, dict[int, tuple[object, list[Doubt]]]] = WeakKeyDictionary()
"""Each series' doubts, after what they rest on: an edit changes one series of perhaps thousands."""


def review_queue(
    project: OpenProject,
    curves: Mapping[int, Curves] | None = None,
    *,
    plant: int | None = None,
    series_id: int | None = None,
) -> list[Doubt]:
    """Return the doubts that are worth a look, most doubtful first. Any thread may call it.

    What a person set, accepted, checked or excluded is left out. `curves`, by series id, add the
    jumps in temperature. Plant ids count within a series, so `plant` goes well with `series_id`.
    """
    store, doubts = project.store, []
    summaries = project.summaries.frames(series_id)
    entries = {entry.id: entry for entry in store.entries()}
    excluded, known = exclusions_by_series(store), _known.setdefault(project, {})
    for series, group in groupby(summaries, lambda frame: frame.series_id):
        frames, exclusions = list(group), excluded.get(series, {})
        places, own = {x.position: entries[x.id] for x in frames}, (curves or {}).get(series)
        marks = [(x.checked, x.image_changed, x.leaves.tobytes()) for x in frames]
        basis = marks, places, exclusions, own
        if series not in known or known[series][0] != basis:
            timeline = build_timeline(frames, max(places) + 1, exclusions, own)
            whole = [
                _of_image(places[frame.position], reason)
                for frame in frames
                if (reason := _image_reason(frame, places[frame.position]))
                and not Excluded.at(frame.position, exclusions).frame
            ]
            known[series] = basis, [*whole, *_doubts(timeline, places)]
        doubts += known[series][1]
    chosen = (doubt for doubt in doubts if plant is None or doubt.plant == plant)
    return sorted(chosen, key=lambda doubt: doubt.score)


def accept_doubt(document: Document, doubt: Doubt) -> None:
    """Accept a leaf in all the frames of its doubt. `document` is that of `doubt.entry`."""
    if doubt.leaf:
        accept(document, [doubt.leaf], doubt.frames)
    else:
        set_checked(document)


def _image_reason(frame: FrameSummary, entry: Entry) -> Reason | None:
    if frame.image_changed:
        return Reason.IMAGE_CHANGED
    is_adrift = entry.transform is None and len(frame.leaves) and not frame.checked
    return Reason.NOT_REGISTERED if is_adrift else None


def _of_image(entry: Entry, reason: Reason) -> Doubt:
    frames = range(entry.position, entry.position + 1)
    return Doubt(entry, 0, 0, frames, 0.0, (reason,), reason.value)


def _doubts(timeline: Timeline, entries: Mapping[int, Entry]) -> Iterator[Doubt]:
    is_open = (timeline.cells == Cell.OK) | (timeline.cells == Cell.DOUBTFUL)
    rows, columns = np.nonzero(is_open & (timeline.scores < _REVIEW_BELOW))
    apart = (np.diff(rows) > 0) | (np.diff(columns) > _BRIDGED_FRAMES + 1)
    for run in np.split(np.arange(len(rows)), np.flatnonzero(apart) + 1) if len(rows) else ():
        row, frames = rows[run[0]], columns[run]
        worst = int(frames[timeline.scores[row, frames].argmin()])
        reasons = _reasons(timeline, row, frames, worst)
        yield Doubt(
            entries[worst],
            int(timeline.leaves[row]),
            int(timeline.plants[row]),
            range(frames[0], frames[-1] + 1),
            float(timeline.scores[row, worst]),
            tuple(reasons),
            ", ".join(reasons.values()),
        )


def _reasons(timeline: Timeline, row: int, frames: np.ndarray, worst: int) -> dict[Reason, str]:
    reasons = {}
    growth = max(np.log(timeline.area_jumps[row, frames]), key=abs)
    if abs(growth) > _NOTABLE * np.log(AREA_JUMP):
        reasons[Reason.AREA_JUMP] = f"{Reason.AREA_JUMP} ({np.expm1(growth):+.0%})"
    warming = max(timeline.temperature_jumps[row, frames], key=abs)
    if abs(warming) > _NOTABLE * TEMPERATURE_JUMP:
        reasons[Reason.TEMPERATURE_JUMP] = f"{Reason.TEMPERATURE_JUMP} ({warming:+.1f} K)"
    if not reasons or timeline.confidences[row, worst] < DOUBTFUL_BELOW:
        is_odd = timeline.concavities[row, worst] > ODD_CONCAVITY
        reason = Reason.ODD_SHAPE if is_odd else Reason.WEAK_EVIDENCE
        reasons[reason] = reason.value
    return reasons
