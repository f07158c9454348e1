"""The ranks of a series' leaves: derived from its present leaves, but for what a person set."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from napari_leafseg.geometry import project as mapped
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Excluded
from napari_leafseg.traits.courses import Course
from napari_leafseg.traits.rank_edits import with_saved
from napari_leafseg.traits.ranks import Rank, rank_leaves
from napari_leafseg.traits.shapes import bearing, blade_base


def series_ranks(project: Project, series_id: int) -> dict[int, Rank]:
    """Return the rank of each leaf of a series, by id. No image is read."""
    with project.transaction():
        (plants, start), saved = read_courses(project, series_id), saved_ranks(project, series_id)
    ranks: dict[int, Rank] = {}
    for courses in plants.values():
        ranks |= plant_ranks(courses, start, saved)
    return ranks


def plant_ranks(
    courses: Mapping[int, Course], start: int, saved: Mapping[int, Rank]
) -> dict[int, Rank]:
    return with_saved(rank_leaves(courses.values(), start), saved)


def saved_ranks(project: Project, series_id: int) -> dict[int, Rank]:
    """Return the ranks of the plants on which a person set any."""
    with project.transaction() as db:
        (text,) = db.execute("SELECT ranks FROM series WHERE id=?", (series_id,)).fetchone()
    return {int(leaf): Rank(*values) for leaf, values in json.loads(text).items()}


def save_ranks(project: Project, series_id: int, ranks: Mapping[int, Rank]) -> None:
    packed = {leaf: (x.number, x.estimated, x.corrected) for leaf, x in sorted(ranks.items())}
    with project.transaction() as db:
        db.execute("UPDATE series SET ranks=? WHERE id=?", (json.dumps(packed), series_id))


def read_courses(project: Project, series_id: int) -> tuple[dict[int, dict[int, Course]], int]:
    """Return the leaves' courses by plant and id, and the series' first clear frame."""
    exclusions, tables, clear = project.exclusions(series_id), [], []
    entries = project.series_entries(series_id)
    registered = np.array([entry.transform is not None for entry in entries], bool)
    for entry in entries:
        if entry.state is State.SEGMENTED and not Excluded.at(entry.position, exclusions).frame:
            tables.append(_sightings(project, entry.id, entry.position, entry.matrix))
            if entry.transform is not None and not entry.note:
                clear.append(entry.position)
    table = np.concatenate([np.empty((0, 8)), *tables])
    table = table[np.argsort(table[:, 1], kind="stable")]
    times = _times(entries)
    plants: dict[int, dict[int, Course]] = defaultdict(dict)
    for part in np.split(table, np.flatnonzero(np.diff(table[:, 1])) + 1) if len(table) else ():
        # Sizes and angles in a frame that is not registered cannot be set beside the others.
        placed = registered[part[:, 0].astype(int)]
        frames, ids, owners, fixed, *clues = part[placed if placed.any() else ~placed].T
        leaf, plant = int(ids[0]), int(owners[-1])
        course = Course(leaf, frames, times[frames.astype(int)], *clues)
        plants[plant][leaf] = replace(course, is_fixed=bool(fixed.any()))
    return dict(plants), min(clear, default=np.iinfo(int).max)


def _times(entries: Sequence[Entry]) -> np.ndarray:
    """Return seconds if each frame is known to be later than the one before, or else positions."""
    clock = np.array([entry.time or "NaT" for entry in entries], "datetime64[ms]")
    seconds = (clock - clock[:1]) / np.timedelta64(1, "s")
    is_known = np.isfinite(seconds).all() and (np.diff(seconds) > 0).all()
    return seconds if is_known else np.arange(len(entries), dtype=float)


def _sightings(
    project: Project, frame_id: int, position: int, transform: np.ndarray | None
) -> np.ndarray:
    """Return a row for each leaf: frame, id, plant, whether fixed, and the clues of a `Course`."""
    with project.transaction() as db:
        rows = db.execute(
            "SELECT leaves.id, plant, leaves.manual OR accepted, centre_row, centre_column, "
            "coalesce(confidence, 1), landmarks FROM leaves JOIN plants "
            "ON plants.frame = leaves.frame AND plants.id = plant WHERE leaves.frame=?",
            (frame_id,),
        ).fetchall()
    numbers = np.array([row[:6] for row in rows], float).reshape(-1, 6)
    points = np.frombuffer(b"".join(row[6] for row in rows), "<f8").reshape(-1, 2)
    back = np.eye(3) if transform is None else np.linalg.inv(transform)
    landmarks, centres = mapped(back, points).reshape(-1, 4, 2), mapped(back, numbers[:, 3:5])
    reach = np.maximum(np.hypot(*(landmarks[:, 2] - centres).T), 1)
    stalk = np.hypot(*(blade_base(landmarks) - centres).T) / reach
    clues = bearing(landmarks, centres), reach, stalk, numbers[:, 5]
    return np.column_stack([np.full(len(rows), position), numbers[:, :3], *clues])
