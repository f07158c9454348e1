"""Short digests of all that an export depends on, to tell when it is out of date."""

import hashlib

from napari_leafseg.io.entries import State
from napari_leafseg.io.project import Project


def frame_stamps(project: Project) -> dict[int, str]:
    """Return a stamp for each frame that has results, or an exclusion that later ones inherit."""
    with project.transaction() as db:
        query = "SELECT id, name, thermal, measuring FROM series"
        series = {row[0]: _digest(row) for row in db.execute(query)}
        rows = db.execute(
            "SELECT frames.id, series, revision, state, position, time, name, hash FROM frames "
            "JOIN images ON image=images.id WHERE state!=? OR exclusions!='[]' ORDER BY frames.id",
            (State.NEW,),
        )
        return {row[0]: _digest((row, series[row[1]])) for row in rows}


def project_stamp(project: Project) -> str:
    return _digest(frame_stamps(project))


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
