"""Entering images and time-lapses in a project, and knowing them again after a move or change."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import array_hash, file_hash
from napari_leafseg.io.store import schema
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.lineup import Lineup, Slot, line_up
from napari_leafseg.io.store.project import Project, stored_path
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Frame
from napari_leafseg.merging import has_corrections
from napari_leafseg.progress import Progress, silent

_TWINS = 8
"""Of many files with one content, such as a dead camera's, only so many are looked for."""


def add_sequence(project: Project, sequence: FrameSequence) -> int:
    """Like `add_sequences` for one, whose series keeps the name that it has."""
    return add_sequences(project, [sequence], rename=False)[0]


def add_sequences(
    project: Project,
    sequences: Sequence[FrameSequence],
    left_out: Iterable[Path] = (),
    *,
    rename: bool = True,
    progress: Progress = silent,
) -> list[int]:
    """Return the id of each sequence's series, adding it or bringing its frames up to date.

    Frames that a series has keep their leaves, also if their files moved; those whose content
    changed become stale. The sequences' times and thermal settings replace the stored ones.
    The files that are `left_out` leave whatever series has them.
    """
    digests = {source.path: "" for each in sequences for source in each.sources if source.path}
    for index, path in enumerate(digests):
        progress(index / len(digests))
        with suppress(LeafsegError):  # a missing file is a frame with no leaves
            digests[path] = project.hash_of(path)
    with project.transaction() as db:
        images: dict[Path, int] = {}
        lineups = []
        for sequence in sequences:
            slots = []
            for index, source in enumerate(sequence.sources):
                if source.path is None:
                    image = _array_row(project, np.asarray(sequence.array[index]), source.name)
                elif not (image := images.get(source.path, 0)):
                    image = _file_row(project, source.path, source.name, digests[source.path])
                    images[source.path] = image
                slots.append(Slot(image, source.page, source.time))
            lineups.append(Lineup(sequence.name, slots, sequence.shape))
        stored = (stored_path(path.resolve(), project.path.parent) for path in left_out)
        query = "SELECT id FROM images WHERE path=?"
        unwanted = {image for path in stored for (image,) in db.execute(query, (path,))}
        ids = line_up(project, lineups, unwanted, rename)
        for series, sequence in zip(ids, sequences, strict=True):
            project.update_series(series, thermal=sequence.thermal)
            project.update_settings(**{f"warnings {series}": sequence.warnings})
        return ids


def saved_warnings(project: Project, series_id: int) -> list[str]:
    """Return what was amiss with a sequence's clock or files when it was last entered."""
    return project.setting(f"warnings {series_id}", [])


def known_image(project: Project, path: Path, name: str, digest: str) -> Entry | None:
    """Return the entry of the file at `path`, or of one with its content that has moved there."""
    stored = stored_path(path.resolve(), project.path.parent)
    known = project.entries_where("path = ?", stored)
    if not known and (moved := _moved_file(project, name, digest, or_copied=True)):
        known = project.entries_where("image = ?", moved[0])
    return min(known, key=lambda entry: entry.position < 0, default=None)


def _moved_file(
    project: Project, name: str, digest: str, *, or_copied: bool = False
) -> tuple[int, str] | None:
    """Return the id and name of a file with this content that is gone, at best one of this name.

    With `or_copied`, the one of this name need not be gone.
    """
    query = "SELECT id, name, path FROM images WHERE hash=? AND path NOT NULL"
    with project.transaction() as db:
        twins = db.execute(f"{query} AND name=?", (digest, name)).fetchall()
        twins += db.execute(f"{query} ORDER BY id LIMIT {_TWINS}", (digest,))
    for image, own, stored in twins:
        if (or_copied and own == name) or not project.located(stored).exists():
            return image, own
    return None


def add_image(
    project: Project,
    path: Path,
    shape: tuple[int, ...],
    name: str | None = None,
    time: str | None = None,
    *,
    retime: bool = False,
    digest: str = "",
) -> Entry:
    """Return the entry of an image file of `shape`, adding it as a new series if need be.

    A file that moved is recognised by its content. One whose content changed becomes stale.
    A time that it has is kept, unless `retime`. `digest` is its hash, if that is known.
    """
    path, size = Path(path).resolve(), (int(shape[0]), int(shape[1]))
    stored, digest = stored_path(path, project.path.parent), digest or file_hash(path)
    name = name or path.name
    with project.transaction() as db:
        if not (entry := known_image(project, path, name, digest)):
            return _add(project, _new_image(project, name, stored, digest, None), size, time)
        if entry.shape != size:
            if has_corrections(project.read_frame(entry.id)):
                raise LeafsegError(
                    f"{path} has another size than when it was corrected. "
                    "Put the earlier file back, or give this one another name."
                )
            project.write_frame(entry.id, Frame(size))
            if entry.state is State.NEW:
                project.mark_new(entry.id)
        if entry.hash != digest:
            _file_row(project, path, name, digest)
        if time and time != entry.time and (retime or not entry.time):
            db.execute("UPDATE frames SET time=? WHERE id=?", (time, entry.id))
        if entry.path != path:
            name = _free_name(project, name, entry.name)
            query = "UPDATE series SET name=? WHERE id=? AND name=?"
            db.execute(query, (name, entry.series_id, entry.name))
            db.execute("UPDATE images SET name=?, path=? WHERE name=?", (name, stored, entry.name))
        return project.entry(entry.id)


def add_array(project: Project, image: np.ndarray, name: str) -> Entry:
    """Return the entry of an image that has no file, storing it as a new series if need be."""
    digest = array_hash(image)
    with project.transaction():
        if known := project.entries_where("hash = ?", digest):
            return known[0]
        row = _new_image(project, name, None, digest, schema.pack_image(image))
        return _add(project, row, image.shape[:2])


def _add(project: Project, image: int, shape: tuple[int, ...], time: str | None = None) -> Entry:
    """Add a still."""
    with project.transaction() as db:
        query = "INSERT INTO series (name) SELECT name FROM images WHERE id=?"
        series = db.execute(query, (image,)).lastrowid
        frame = db.execute(
            "INSERT INTO frames (series, position, time, image, height, width) "
            "VALUES (?,0,?,?,?,?)",
            (series, time, image, *shape),
        ).lastrowid
        return project.entries_where("frames.id = ?", frame)[0]


def _new_image(
    project: Project, name: str, path: str | None, digest: str, data: bytes | None
) -> int:
    with project.transaction() as db:
        query = "INSERT INTO images (name, path, hash, data) VALUES (?,?,?,?)"
        return db.execute(query, (_free_name(project, name), path, digest, data)).lastrowid or 0


def _file_row(project: Project, path: Path, name: str, digest: str) -> int:
    """Return the id of a file in `images`, and bring its path and hash there up to date."""
    stored = stored_path(path.resolve(), project.path.parent)
    with project.transaction() as db:
        if row := db.execute("SELECT id, hash FROM images WHERE path=?", (stored,)).fetchone():
            if digest and row[1] != digest:
                db.execute("UPDATE images SET hash=? WHERE id=?", (digest, row[0]))
                for entry in project.entries_where("image=? AND state!=?", row[0], State.NEW):
                    _flag_change(project, entry.id)
            return row[0]
        if digest and (moved := _moved_file(project, name, digest)):
            image, own = moved
            query = "UPDATE images SET path=?, name=? WHERE id=?"
            db.execute(query, (stored, _free_name(project, name, own), image))
            return image
        return _new_image(project, name, stored, digest, None)


def _flag_change(project: Project, frame_id: int) -> None:
    """Keep all that a person set in an image whose content changed, but ask for a new check."""
    frame = project.read_frame(frame_id)
    if has_corrections(frame):
        leaves = tuple(replace(x, accepted=True) if frame.checked else x for x in frame.leaves)
        flagged = replace(frame, leaves=leaves, checked=False, image_changed=True)
        project.write_frame(frame_id, flagged)
    project.mark_stale(frame_id)


def _array_row(project: Project, image: np.ndarray, name: str) -> int:
    """The hash includes the name, because two frames of a sequence may be alike."""
    digest = hashlib.sha256(f"{name}{array_hash(image)}".encode()).hexdigest()
    with project.transaction() as db:
        row = db.execute("SELECT id FROM images WHERE hash=?", (digest,)).fetchone()
        return row[0] if row else _new_image(project, name, None, digest, schema.pack_image(image))


def _free_name(project: Project, name: str, own: str | None = None) -> str:
    suffix = PurePosixPath(name).suffix
    free, numbers = name, count(2)
    with project.transaction() as db:
        query = "SELECT 1 FROM images WHERE name=?"
        while free != own and db.execute(query, (free,)).fetchone():
            free = f"{name.removesuffix(suffix)} ({next(numbers)}){suffix}"
    return free
