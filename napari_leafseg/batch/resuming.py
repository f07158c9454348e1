"""Where the tracking of a time-lapse goes on, after a kill or when it has new frames."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import FLAWS
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.inputs import renew_inputs, same_past
from napari_leafseg.io.store.layouts import is_registered
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Frame
from napari_leafseg.series import Beginning

LONGEST_REPLAY = 60
"""The tracker's memory is not saved. Going over finished frames again restores it exactly."""
LONGEST_FOR_ONE_PLANT = 400
"""Frames with few plants are quick, so more of them are gone over."""
RUN_UP = 24
"""Past those, it starts from the leaves that were saved this many frames earlier."""


class Rest(NamedTuple):
    frames: range
    """Those that are still to be saved."""
    beginning: Beginning | None
    """None to start as a run of all frames does."""
    failures: list[str]
    """Those of the finished frames that still cannot be read."""


def rest_of(
    project: Project,
    entries: Sequence[Entry],
    inputs: Sequence[str],
    frames: range,
    sequence: FrameSequence,
) -> Rest:
    """Return what is left of `frames`, whose results must have `inputs`, by position.

    The last frames of an earlier run are tracked again, since new frames settle their young
    leaves. But tracking goes on from the latest frame that a person edited, and changes none
    before it.
    """
    errors: dict[int, str] = {}

    def still_holds(entry: Entry) -> bool:
        if entry.state is not State.SEGMENTED or entry.run is None:
            return False
        if not same_past(entry.run.inputs, inputs[entry.position]):
            return False
        if entry.note in FLAWS:
            try:
                sequence.read(entry.position)
                return False
            except LeafsegError as error:
                errors[entry.position] = str(error)
        return True

    sound = list(takewhile(still_holds, entries[frames.start : frames.stop]))
    final = takewhile(lambda entry: entry.run and entry.run.inputs == inputs[entry.position], sound)
    first, beginning = frames.start + len(list(final)), None
    if first < frames.stop and (beginning := _latest_start(project, sound, first, frames.start)):
        kept = range(first, beginning.position + 1)
        renew_inputs(project, {entries[at].id: inputs[at] for at in kept})
        first = max(first, kept.stop)
    failures = [said for position, said in errors.items() if position < first]
    return Rest(range(first, frames.stop), beginning, failures)


def _latest_start(
    project: Project, sound: Sequence[Entry], first: int, earliest: int
) -> Beginning | None:
    plants = len(project.plants(sound[-1].id)) if sound else 0
    longest = max(LONGEST_REPLAY, LONGEST_FOR_ONE_PLANT // max(plants, 1))
    latest_plain = first - RUN_UP if first - earliest > longest else -1
    for entry in filter(is_registered, reversed(sound)):
        frame = project.read_frame(entry.id)
        if frame.leaves and (entry.position <= latest_plain or _is_edited(frame)):
            return Beginning(entry.position, frame)
    return None


def _is_edited(frame: Frame) -> bool:
    """Accepting a leaf tells the tracker nothing new."""
    redrawn = any(leaf.manual or leaf.renumbered for leaf in frame.leaves)
    return redrawn or frame.rejected.area > 0
