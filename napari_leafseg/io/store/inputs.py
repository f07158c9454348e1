"""Digests of all that a frame's automatic result depends on, to tell whether it is up to date."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version

from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.store.entries import Entry, Series
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.settings import pack_measuring, pack_thermal
from napari_leafseg.leaves import Plant


def still_inputs(
    model: str, method: str, thermal: Thermal, plants: Iterable[Plant], hints: Iterable[object] = ()
) -> str:
    """`plants` are those that the frame has, of which a person's steer the run.

    The image is left out: its entry becomes stale when it changes.
    """
    centres = sorted([*map(float, plant.centre)] for plant in plants if plant.manual)
    return _digest(_version(), model, method, pack_thermal(thermal), centres, [*hints])


def tracked_inputs(
    model: str, method: str, series: Series, entries: Iterable[Entry], start: object = None
) -> list[str]:
    """Return a digest for each frame of a series. Its halves are its past and its hindsight."""
    from napari_leafseg.tracking.tracker import LAG  # Stills start sooner without the tracker.

    references = pack_measuring(series.measuring, with_readings=False)["references"]
    last = _digest(_version(), model, method, pack_thermal(series.thermal), references, start)
    pasts = [last := _digest(last, entry.hash, entry.page) for entry in entries]
    return [f"{past} {pasts[min(at + LAG, len(pasts) - 1)]}" for at, past in enumerate(pasts)]


def same_past(inputs: str, other: str) -> bool:
    """Return whether two of `tracked_inputs` differ at most in the frames that follow."""
    return inputs.partition(" ")[0] == other.partition(" ")[0]


def renew_inputs(project: Project, inputs: Mapping[int, str]) -> None:
    """Record that the results of these frames, by id, stand for these inputs too."""
    with project.transaction() as db:
        db.executemany("UPDATE frames SET inputs=? WHERE id=?", [x[::-1] for x in inputs.items()])


@cache
def _version() -> str:
    return version("napari-leafseg")


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]
