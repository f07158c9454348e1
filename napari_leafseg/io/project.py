"""The project: one `.leafseg` file with images, results, corrections, models and settings."""

import hashlib
import json
import os
import sqlite3
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io import schema
from napari_leafseg.io.database import Database
from napari_leafseg.io.files import array_hash, file_hash, replacing
from napari_leafseg.io.images import read_image
from napari_leafseg.leaves import Frame, Leaf, Plant
from napari_leafseg.merging import NextIds, has_corrections

SUFFIX = ".leafseg"
MAX_LEAF_ID = 0xFFFF


class State(StrEnum):
    NEW = "new"
    SEGMENTED = "segmented"
    STALE = "stale"
    """The image changed or failed after it was segmented. Its results are kept, not exported."""


@dataclass(frozen=True)
class Run:
    """What made a frame's automatic results."""

    model: str
    """The key that `Project.store_model` returned."""
    settings: dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """Where a frame belongs, and the image that it shows. `id` is the frame's key."""

    id: int
    name: str
    series: str
    position: int
    time: str | None
    shape: tuple[int, int]
    path: Path | None
    """None for an image that is stored inside the project."""
    hash: str
    state: State
    run: Run | None


class Project:
    """An open project. Each method is one transaction, and may be called from any thread.

    A project has one writer, and any number of `read_only` readers. With `create`, a missing
    file is made; an existing one is never overwritten.
    """

    def __init__(self, path: Path, *, create: bool = False, read_only: bool = False) -> None:
        self.path = Path(path).resolve()
        self._database = Database(self.path, create=create, read_only=read_only)
        # The leaves written last, so that an edit rewrites only those that it changed.
        self._written: tuple[tuple[int, int], dict[int, Leaf]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Group several calls, so that all of them are saved or none."""
        return self._database.transaction()

    def entries(self) -> list[Entry]:
        """Return every frame's entry, by series and then by position."""
        return self._entries("TRUE")

    def entry(self, frame_id: int) -> Entry:
        return self._entries("frames.id = ?", frame_id)[0]

    def add_image(self, path: Path, shape: tuple[int, ...], name: str | None = None) -> Entry:
        """Return the entry of an image file of `shape`, adding it as a new series if need be.

        A file that moved is recognised by its content. One whose content changed becomes stale.
        """
        path, size = Path(path).resolve(), (int(shape[0]), int(shape[1]))
        stored, digest = _stored_path(path, self.path.parent), file_hash(path)
        name = name or path.name
        with self.transaction() as db:
            known = self._entries("path = ?", stored) or [
                entry
                for entry in self._entries("hash = ?", digest)
                if entry.path and (entry.name == name or not entry.path.exists())
            ]
            if not known:
                return self._add(name, stored, digest, None, size)
            entry = min(known, key=lambda entry: entry.name != name)
            if entry.shape != size:
                if has_corrections(self.read_frame(entry.id)):
                    raise LeafsegError(
                        f"{path} has another size than when it was corrected. "
                        "Put the earlier file back, or give this one another name."
                    )
                db.execute("UPDATE frames SET height=?, width=? WHERE id=?", (*size, entry.id))
                self.write_frame(entry.id, Frame(size))
            if entry.hash != digest:
                self.mark_stale(entry.id)
                db.execute("UPDATE images SET hash=? WHERE path=?", (digest, stored))
            if entry.path != path:
                name = self._free_name(name, entry.name)
                db.execute("UPDATE series SET name=? WHERE name=?", (name, entry.name))
                db.execute(
                    "UPDATE images SET name=?, path=? WHERE name=?", (name, stored, entry.name)
                )
            return self.entry(entry.id)

    def add_array(self, image: np.ndarray, name: str) -> Entry:
        """Return the entry of an image that has no file, storing it as a new series if need be."""
        digest = array_hash(image)
        with self.transaction():
            if known := self._entries("hash = ?", digest):
                return known[0]
            return self._add(name, None, digest, schema.pack_image(image), image.shape[:2])

    def read_image(self, frame_id: int) -> np.ndarray:
        """Return a frame's image. A file that is missing or has changed is an error."""
        entry = self.entry(frame_id)
        if entry.path is None:
            with self.transaction() as db:
                query = "SELECT data FROM images JOIN frames ON image=images.id WHERE frames.id=?"
                return schema.unpack_image(db.execute(query, (frame_id,)).fetchone()[0])
        if file_hash(entry.path) != entry.hash:
            raise LeafsegError(f"{entry.path} has changed since it was added. Segment it again.")
        return read_image(entry.path)

    def read_frame(self, frame_id: int) -> Frame:
        """Return a frame's plants and leaves, in order of id."""
        with self.transaction() as db:
            height, width, rejected = db.execute(
                "SELECT height, width, rejected FROM frames WHERE id=?", (frame_id,)
            ).fetchone()
            plants = db.execute(
                "SELECT id, centre_row, centre_column, manual FROM plants "
                "WHERE frame=? ORDER BY id",
                (frame_id,),
            )
            leaves = db.execute(
                f"SELECT {schema.LEAF_COLUMNS} FROM leaves WHERE frame=? ORDER BY id", (frame_id,)
            )
            return Frame(
                (height, width),
                tuple(Plant(id_, (row, col), bool(manual)) for id_, row, col, manual in plants),
                tuple(map(schema.unpack_leaf, leaves)),
                schema.unpack_region(rejected),
            )

    def write_frame(self, frame_id: int, frame: Frame, run: Run | None = None) -> None:
        """Save a frame's plants and leaves. Give `run` when they come from an automatic run."""
        leaves = {int(leaf.id): leaf for leaf in frame.leaves}
        last_plant = max((int(plant.id) for plant in frame.plants), default=0)
        if max(leaves, default=0) > MAX_LEAF_ID:
            raise LeafsegError(f"{self.entry(frame_id).name} has used up its {MAX_LEAF_ID} ids.")
        with self.transaction() as db:
            key = frame_id, self._database.rollbacks
            saved = self._written[1] if self._written and self._written[0] == key else {}
            gone = db.execute("SELECT id FROM leaves WHERE frame=?", (frame_id,)).fetchall()
            db.executemany(
                "DELETE FROM leaves WHERE frame=? AND id=?",
                [(frame_id, leaf_id) for (leaf_id,) in gone if leaf_id not in leaves],
            )
            db.executemany(
                f"REPLACE INTO leaves (frame, {schema.LEAF_COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?)",
                [
                    (frame_id, *schema.pack_leaf(leaf))
                    for leaf_id, leaf in leaves.items()
                    if saved.get(leaf_id) is not leaf
                ],
            )
            db.execute("DELETE FROM plants WHERE frame=?", (frame_id,))
            db.executemany(
                "INSERT INTO plants VALUES (?,?,?,?,?)",
                [
                    (frame_id, int(p.id), *map(float, p.centre), bool(p.manual))
                    for p in frame.plants
                ],
            )
            db.execute(
                "UPDATE frames SET rejected=?, state=? WHERE id=?",
                (schema.pack_region(frame.rejected), State.SEGMENTED, frame_id),
            )
            if run:
                db.execute(
                    "UPDATE frames SET model=?, settings=? WHERE id=?",
                    (run.model, json.dumps(run.settings), frame_id),
                )
            db.execute(
                "UPDATE series SET next_plant=max(next_plant, ?), next_leaf=max(next_leaf, ?) "
                "WHERE id = (SELECT series FROM frames WHERE id=?)",
                (last_plant + 1, max(leaves, default=0) + 1, frame_id),
            )
            self._written = key, leaves

    def corrected_frames(self) -> list[int]:
        """Return the up-to-date frames in which a person set a leaf."""
        with self.transaction() as db:
            query = (
                "SELECT DISTINCT frame FROM leaves JOIN frames ON frame = frames.id "
                "WHERE manual AND state=? ORDER BY frame"
            )
            return [frame_id for (frame_id,) in db.execute(query, (State.SEGMENTED,))]

    def mark_stale(self, frame_id: int) -> None:
        """Keep a frame's results out of the exports until it is written again."""
        with self.transaction() as db:
            db.execute(
                "UPDATE frames SET state=? WHERE id=? AND state=?",
                (State.STALE, frame_id, State.SEGMENTED),
            )

    def next_ids(self, frame_id: int) -> NextIds:
        """Return the lowest ids that were never written in the frame's series."""
        with self.transaction() as db:
            query = (
                "SELECT next_plant, next_leaf FROM series "
                "WHERE id = (SELECT series FROM frames WHERE id=?)"
            )
            return NextIds(*db.execute(query, (frame_id,)).fetchone())

    def store_model(self, data: bytes, name: str) -> str:
        """Keep the bytes of a `.leafmodel` file, once, and return their key."""
        key = hashlib.sha256(data).hexdigest()
        with self.transaction() as db:
            db.execute("INSERT OR IGNORE INTO models VALUES (?,?,?)", (key, name, data))
        return key

    def model_names(self) -> dict[str, str]:
        """Return the name of each stored model, by key."""
        with self.transaction() as db:
            return dict(db.execute("SELECT hash, name FROM models"))

    def read_model(self, key: str) -> bytes:
        with self.transaction() as db:
            return db.execute("SELECT data FROM models WHERE hash=?", (key,)).fetchone()[0]

    def settings(self) -> dict[str, Any]:
        with self.transaction() as db:
            return {key: json.loads(value) for key, value in db.execute("SELECT * FROM settings")}

    def update_settings(self, **values: object) -> None:
        """Set project-wide settings, each to a value that JSON can hold."""
        with self.transaction() as db:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            db.executemany("REPLACE INTO settings VALUES (?,?)", rows)

    def copy_to(self, path: Path) -> None:
        """Write a copy that finds the same images from its own folder."""
        folder = path.resolve().parent
        with (
            self.transaction() as db,
            replacing(path) as temporary,
            closing(sqlite3.connect(temporary)) as copy,
        ):
            rows = db.execute("SELECT id, path FROM images WHERE path NOT NULL").fetchall()
            db.backup(copy)
            with copy:
                copy.execute("UPDATE images SET path=NULL")  # paths are unique at every step
                copy.executemany(
                    "UPDATE images SET path=? WHERE id=?",
                    [(_stored_path(self._located(old), folder), id_) for id_, old in rows],
                )

    def _located(self, stored: str) -> Path:
        return Path(os.path.normpath(self.path.parent / stored))

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        with self.transaction() as db:
            rows = db.execute(
                "SELECT frames.id, images.name, series.name, position, time, height, width, path, "
                "hash, state, model, settings FROM frames JOIN images ON image = images.id "
                f"JOIN series ON series = series.id WHERE {condition} ORDER BY series, position",
                values,
            ).fetchall()
        return [
            Entry(
                *row[:5],
                shape=row[5:7],
                path=self._located(row[7]) if row[7] else None,
                hash=row[8],
                state=State(row[9]),
                run=Run(row[10], json.loads(row[11])) if row[10] else None,
            )  # type: ignore[misc]
            for row in rows
        ]

    def _add(
        self, name: str, path: str | None, digest: str, data: bytes | None, shape: tuple[int, ...]
    ) -> Entry:
        with self.transaction() as db:
            name = self._free_name(name)
            image = db.execute(
                "INSERT INTO images (name, path, hash, data) VALUES (?,?,?,?)",
                (name, path, digest, data),
            ).lastrowid
            series = db.execute("INSERT INTO series (name) VALUES (?)", (name,)).lastrowid
            frame = db.execute(
                "INSERT INTO frames (series, position, image, height, width) VALUES (?,0,?,?,?)",
                (series, image, *shape),
            ).lastrowid
            return self._entries("frames.id = ?", frame)[0]

    def _free_name(self, name: str, own: str | None = None) -> str:
        suffix = PurePosixPath(name).suffix
        free, numbers = name, count(2)
        while free != own and self._entries("images.name = ?", free):
            free = f"{name.removesuffix(suffix)} ({next(numbers)}){suffix}"
        return free


def _stored_path(path: Path, folder: Path) -> str:
    same_drive = path.drive.casefold() == folder.drive.casefold()
    return (Path(os.path.relpath(path, folder)) if same_drive else path).as_posix()
