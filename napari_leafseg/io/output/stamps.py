"""Short digests of all that an export depends on, to tell when it is out of date."""

import hashlib

from napari_leafseg.io.experiments.sheets import SHEET_KEY
from napari_leafseg.io.store.project import Project

_FRAMES = (
    "SELECT frames.id, series, revision, state, position, time, transform, name, hash FROM frames "
    "JOIN images ON image=images.id WHERE state!='new' OR exclusions!='[]' ORDER BY frames.id"
)
_SERIES = (
    "SELECT id, name, thermal, measuring, layout, ranks FROM series "
    "WHERE id IN (SELECT series FROM frames WHERE state!='new') ORDER BY id"
)
_SHEET = f"SELECT value FROM settings WHERE key='{SHEET_KEY}' AND value!='null'"


def project_stamp(project: Project) -> str:
    """Return the digest of the project's present results, pots, scales, ranks and sheet."""
    with project.transaction() as db:
        return digest(
            [digest(row) for query in (_FRAMES, _SERIES, _SHEET) for row in db.execute(query)]
        )


def digest(values: object) -> str:
    """`values` must show all that they hold in their `repr`, which large arrays do not."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
