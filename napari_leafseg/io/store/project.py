"""The project: one `.leafseg` file with images, results, corrections, models and settings."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, closing
from functools import cache
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import file_hash, recent_file_hash, replacing
from napari_leafseg.io.imaging.units import Reading, Thermal, interpret
from napari_leafseg.io.store import schema, settings
from napari_leafseg.io.store.database import Database
from napari_leafseg.io.store.entries import Entry, Excerpt, Record, Run, Series, State
from napari_leafseg.io.store.schema import LeafRow
from napari_leafseg.io.timelapse.readings import Reader, Source
from napari_leafseg.leaves import Exclusion, Frame, Leaf, Plant, Tracked
from napari_leafseg.merging import NextIds, has_corrections
from napari_leafseg.traits.temperatures import Measuring

SUFFIX = ".leafseg"
MAX_LEAF_ID = 0xFFFF

_MARKS = "rejected, deleted_centres, exclusions, checked, image_changed"
_RECORDED = f"height, width, state, model, settings, inputs, transform, note, {_MARKS}"


class ImageChanged(LeafsegError):
    """A file no longer has the content that its leaves were found in."""


class Project:
    """An open project. Each method is one transaction, and may be called from any thread.

    A project has one writer, and any number of `read_only` readers. With `create`, a missing
    file is made; an existing one is never overwritten.
    """

    def __init__(self, path: Path, *, create: bool = False, read_only: bool = False) -> None:
        self.path = Path(path).resolve()
        self._folder = str(self.path.parent)
        self._database = Database(self.path, create=create, read_only=read_only)
        self._saved: dict[int, WeakSet[Leaf]] = {}
        self._rollbacks = 0
        self._reader = Reader()
        self._last_hash = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.close()
        self._database.close()

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Group several calls, so that all of them are saved or none."""
        return self._database.transaction()

    def unpacking(self) -> AbstractContextManager[sqlite3.Connection]:
        """Like `transaction`, to read and unpack rows. Those that make no sense are damage."""
        return self._database.unpacking()

    def entries(self) -> list[Entry]:
        """Return every frame's entry, by series and then by position."""
        return self.entries_where("TRUE")

    def entry(self, frame_id: int) -> Entry:
        return self.entries_where("frames.id = ?", frame_id)[0]

    def series_entries(self, series_id: int) -> list[Entry]:
        """Return the entries of one series. Each one's index is its position."""
        return self.entries_where("series = ? AND position >= 0", series_id)

    def series(self, series_id: int) -> Series:
        with self.unpacking() as db:
            query = "SELECT name, is_sequence, thermal, measuring FROM series WHERE id=?"
            name, is_sequence, thermal, measuring = db.execute(query, (series_id,)).fetchone()
            return Series(
                series_id,
                name,
                bool(is_sequence),
                settings.unpack_thermal(json.loads(thermal)),
                settings.unpack_measuring(json.loads(measuring)),
            )

    def sequence_ids(self) -> list[int]:
        """Return the series that are time-lapses."""
        with self.transaction() as db:
            return [id_ for (id_,) in db.execute("SELECT id FROM series WHERE is_sequence")]

    def segmented_series_ids(self) -> list[int]:
        """Return the series that have results, stills too."""
        with self.transaction() as db:
            query = "SELECT DISTINCT series FROM frames WHERE state=?"
            return [id_ for (id_,) in db.execute(query, (State.SEGMENTED,))]

    def update_series(
        self, series_id: int, *, thermal: Thermal | None = None, measuring: Measuring | None = None
    ) -> None:
        """Save how a series' temperatures are read, how they are measured, or both."""
        packed = (
            thermal and json.dumps(settings.pack_thermal(thermal)),
            measuring and json.dumps(settings.pack_measuring(measuring)),
        )
        with self.transaction() as db:
            db.execute(
                "UPDATE series SET thermal=coalesce(:t,thermal), measuring=coalesce(:m,measuring) "
                "WHERE id=:id AND (thermal != :t OR measuring != :m)",  # or nothing is written
                dict(zip("tm", packed, strict=True), id=series_id),
            )

    def births(self, series_id: int) -> dict[int, tuple[int, int]]:
        """Return, by leaf id, the position of the first frame that has the leaf, and its plant."""
        with self.unpacking() as db:
            rows = db.execute(
                "SELECT leaves.id, min(position), plant FROM frames JOIN leaves ON frame=frames.id "
                "WHERE series=? AND state=? GROUP BY leaves.id",
                (series_id, State.SEGMENTED),
            )
            return {leaf: (position, plant) for leaf, position, plant in rows}

    def read_image(self, frame_id: int) -> np.ndarray:
        """Return a frame's image. A file that is missing or has changed is an error."""
        return self.read(self.entry(frame_id)).image

    def read(self, entry: Entry, series: Series | None = None) -> Reading:
        """Return a frame's image and °C, by the settings of its series, which may be given."""
        series = series or self.series(entry.series_id)
        if entry.path is None:
            return interpret(self.stored_values(entry), None, series.thermal, entry.name)
        hash_of = file_hash if entry.page is None else self.hash_of
        return read_file(entry, series, self._reader, hash_of)

    def stored_values(self, entry: Entry) -> np.ndarray:
        """Return the values of an image that has no file."""
        with self.unpacking() as db:
            query = "SELECT data FROM images JOIN frames ON image=images.id WHERE frames.id=?"
            return schema.unpack_image(db.execute(query, (entry.id,)).fetchone()[0])

    def read_frame(self, frame_id: int, like: Frame | None = None) -> Frame:
        """Return a frame's plants and leaves, in order of id.

        Leaves of `like` that are still as saved are returned themselves, so views can skip them.
        """
        with self.unpacking() as db:
            height, width, rejected, deleted, exclusions, checked, image_changed = db.execute(
                f"SELECT height, width, {_MARKS} FROM frames WHERE id=?", (frame_id,)
            ).fetchone()
            saved = self._saved_leaves(frame_id)
            same = {leaf.id: leaf for leaf in like.leaves if leaf in saved} if like else {}
            rows = db.execute("SELECT * FROM leaves WHERE frame=? ORDER BY id", (frame_id,))
            leaves = [same.get(x.id) or schema.unpack_leaf(x) for x in map(LeafRow._make, rows)]
            saved.update(leaves)
            return Frame(
                (height, width),
                self.plants(frame_id),
                tuple(leaves),
                schema.unpack_region(rejected),
                tuple((row, column) for row, column in json.loads(deleted)),
                bool(checked),
                bool(image_changed),
                schema.unpack_exclusions(exclusions),
            )

    def plants(self, frame_id: int) -> tuple[Plant, ...]:
        query = "SELECT id, centre_row, centre_column, manual FROM plants WHERE frame=? ORDER BY id"
        with self.unpacking() as db:
            rows = db.execute(query, (frame_id,))
            return tuple(Plant(id_, (row, col), bool(manual)) for id_, row, col, manual in rows)

    def is_checked(self, frame_id: int) -> bool:
        with self.transaction() as db:
            return db.execute("SELECT checked FROM frames WHERE id=?", (frame_id,)).fetchone()[0]

    def leaf_count(self, frame_id: int) -> int:
        with self.transaction() as db:
            query = "SELECT count(*) FROM leaves WHERE frame=?"
            return db.execute(query, (frame_id,)).fetchone()[0]

    def exclusions(self, series_id: int) -> dict[int, tuple[Exclusion, ...]]:
        """Return a series' exclusions, by the position where they were set."""
        query = "SELECT position, exclusions FROM frames WHERE series=? AND exclusions != '[]'"
        with self.unpacking() as db:
            rows = db.execute(query, (series_id,))
            return {at: schema.unpack_exclusions(text) for at, text in rows if at >= 0}

    def write_exclusions(self, frame_id: int, exclusions: Iterable[Exclusion]) -> None:
        self._update_frame(frame_id, "exclusions", (schema.pack_exclusions(exclusions),))

    def excerpt(self, frame_id: int, leaf_ids: Collection[int]) -> Excerpt:
        """Return some leaves of a frame, still packed: a long track is changed quickly that way."""
        query = f"SELECT * FROM leaves WHERE frame=? AND id IN ({_slots(leaf_ids)})"
        with self.unpacking() as db:
            rows = tuple(map(LeafRow._make, db.execute(query, (frame_id, *leaf_ids))))
            (text,) = db.execute("SELECT exclusions FROM frames WHERE id=?", (frame_id,)).fetchone()
            return Excerpt(frame_id, rows, schema.unpack_exclusions(text))

    def replace_excerpt(self, old: Excerpt, new: Excerpt) -> None:
        ids = {row.id for row in old.leaves}
        with self.transaction() as db:
            saved = self._saved_leaves(old.frame_id)
            saved -= [leaf for leaf in saved if leaf.id in ids]
            db.executemany("DELETE FROM leaves WHERE frame=? AND id=?", [x[:2] for x in old.leaves])
            self._write_rows(new.leaves)
            self.write_exclusions(new.frame_id, new.exclusions)
            self._use_ids(new.frame_id, [], [row.id for row in new.leaves])

    def write_frame(self, frame_id: int, frame: Frame, run: Run | None = None) -> None:
        """Save a frame's plants and leaves. Give `run` when they come from an automatic run."""
        ids = {int(leaf.id) for leaf in frame.leaves}
        with self.transaction() as db:
            self.use_ids(frame_id, frame)
            saved = self._saved_leaves(frame_id)
            gone = db.execute("SELECT id FROM leaves WHERE frame=?", (frame_id,)).fetchall()
            db.executemany(
                "DELETE FROM leaves WHERE frame=? AND id=?",
                [(frame_id, leaf_id) for (leaf_id,) in gone if leaf_id not in ids],
            )
            self._write_rows(schema.pack_leaf(frame_id, x) for x in frame.leaves if x not in saved)
            self._saved[frame_id] = WeakSet(frame.leaves)
            db.execute("DELETE FROM plants WHERE frame=?", (frame_id,))
            db.executemany(
                "INSERT INTO plants VALUES (?,?,?,?,?)",
                [
                    (frame_id, int(p.id), *map(float, p.centre), bool(p.manual))
                    for p in frame.plants
                ],
            )
            marks = (
                schema.pack_region(frame.rejected),
                json.dumps(frame.deleted_centres),
                schema.pack_exclusions(frame.exclusions),
                frame.checked,
                frame.image_changed,
            )
            values = State.SEGMENTED, *map(int, frame.shape), *marks
            self._update_frame(frame_id, f"state, height, width, {_MARKS}", values)
            if run:
                db.execute(
                    "UPDATE frames SET model=?, settings=?, inputs=? WHERE id=?",
                    (run.model or None, json.dumps(run.settings), run.inputs, frame_id),
                )

    def use_ids(self, frame_id: int, frame: Frame) -> None:
        """Give no new plant or leaf of the series an id that `frame` has."""
        self._use_ids(frame_id, [x.id for x in frame.plants], [x.id for x in frame.leaves])

    def _use_ids(self, frame_id: int, plants: list[int], leaves: list[int]) -> None:
        last = [int(max(ids, default=0)) for ids in (plants, leaves)]
        if last[1] > MAX_LEAF_ID:
            raise LeafsegError(f"{self.entry(frame_id).name} has used up its {MAX_LEAF_ID} ids.")
        with self.transaction() as db:
            db.execute(
                "UPDATE series SET next_plant=max(next_plant, ?+1), next_leaf=max(next_leaf, ?+1) "
                "WHERE id = (SELECT series FROM frames WHERE id=?)",
                (*last, frame_id),
            )

    def record(self, frame_id: int) -> Record:
        """Return a frame's results, for `restore`."""
        with self.transaction() as db:
            return Record(
                db.execute(f"SELECT {_RECORDED} FROM frames WHERE id=?", (frame_id,)).fetchone(),
                db.execute("SELECT * FROM plants WHERE frame=?", (frame_id,)).fetchall(),
                db.execute("SELECT * FROM leaves WHERE frame=?", (frame_id,)).fetchall(),
            )

    def restore(self, frame_id: int, record: Record) -> None:
        with self.transaction() as db:
            self._saved_leaves(frame_id).clear()
            self._update_frame(frame_id, _RECORDED, record.frame)
            for table, rows in ("plants", record.plants), ("leaves", record.leaves):
                db.execute(f"DELETE FROM {table} WHERE frame=?", (frame_id,))
                for row in rows:
                    db.execute(f"INSERT INTO {table} VALUES ({_slots(row)})", row)

    def write_tracked(self, frame_id: int, tracked: Tracked, run: Run | None = None) -> None:
        """Save a frame's plants and leaves, with its transform and its note."""
        matrix = tracked.transform
        transform = None if matrix is None else json.dumps(matrix.ravel().tolist())
        with self.transaction() as db:
            self.write_frame(frame_id, tracked.frame, run)
            query = "UPDATE frames SET transform=?, note=? WHERE id=?"
            db.execute(query, (transform, tracked.note, frame_id))

    def retire(self, failed: Collection[Path]) -> None:
        """Mark the uncorrected results of these files as stale."""
        paths = {path.resolve() for path in failed}
        for entry in self.entries() if paths else ():
            if entry.path in paths and not has_corrections(self.read_frame(entry.id)):
                self.mark_stale(entry.id)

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

    def mark_new(self, frame_id: int) -> None:
        """Say that a frame has no results, whatever else a person has set in it."""
        with self.transaction() as db:
            db.execute("UPDATE frames SET state=? WHERE id=?", (State.NEW, frame_id))

    def next_ids(self, frame_id: int) -> NextIds:
        """Return the lowest ids that were never written in the frame's series."""
        with self.unpacking() as db:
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
        with self.unpacking() as db:
            return db.execute("SELECT data FROM models WHERE hash=?", (key,)).fetchone()[0]

    def settings(self) -> dict[str, Any]:
        with self.unpacking() as db:
            return {key: json.loads(value) for key, value in db.execute("SELECT * FROM settings")}

    def setting(self, key: str, default: Any = None) -> Any:
        with self.unpacking() as db:
            row = db.execute("SELECT value FROM settings WHERE key=?", (key,)).fetchone()
            return json.loads(row[0]) if row else default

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
                    [(stored_path(self.located(old), folder), id_) for id_, old in rows],
                )

    def located(self, stored: str) -> Path:
        """Return the file that a `stored_path` means."""
        return Path(os.path.normpath(os.path.join(self._folder, stored)))  # noqa: PTH118 (speed)

    def entries_where(self, condition: str, *values: object) -> list[Entry]:
        """Return the entries that meet an SQL condition, whose `?` stand for `values`."""
        parsed = cache(json.loads)  # Most frames have the same settings, and stills one transform.
        with self.unpacking() as db:
            rows = db.execute(
                "SELECT frames.id, images.name, series.name, position, time, height, width, path, "
                "hash, state, model, settings, series, page, transform, note, inputs, is_sequence "
                "FROM frames JOIN images ON image = images.id "
                f"JOIN series ON series = series.id WHERE {condition} ORDER BY series, position",
                values,
            ).fetchall()
            return [
                Entry(
                    *row[:5],
                    shape=row[5:7],
                    path=self.located(row[7]) if row[7] else None,
                    hash=row[8],
                    state=State(row[9]),
                    run=Run(row[10] or "", parsed(row[11]), row[16]) if row[11] else None,
                    series_id=row[12],
                    page=row[13],
                    transform=row[14] and tuple(parsed(row[14])),
                    note=row[15],
                    in_sequence=bool(row[17]),
                )  # type: ignore[misc]
                for row in rows
            ]

    def hash_of(self, path: Path) -> str:
        """Return a file's hash, which is not computed again while the same file is unchanged."""
        digest = recent_file_hash(path)
        if digest != self._last_hash:
            self._reader.close()  # It may hold the file open as it was before.
            self._last_hash = digest
        return digest

    def _update_frame(self, frame_id: int, columns: str, values: tuple) -> None:
        query = (
            f"UPDATE frames SET ({columns}) = ({_slots(values)}), revision=revision+1 WHERE id=?"
        )
        with self.transaction() as db:
            db.execute(query, (*values, frame_id))

    def _write_rows(self, rows: Iterable[LeafRow]) -> None:
        with self.transaction() as db:
            db.executemany(f"REPLACE INTO leaves VALUES ({_slots(LeafRow._fields)})", rows)

    def _saved_leaves(self, frame_id: int) -> WeakSet[Leaf]:
        """Return the leaves in memory that the file has as they are, which no edit need rewrite."""
        if self._rollbacks != self._database.rollbacks:
            self._saved, self._rollbacks = {}, self._database.rollbacks
        return self._saved.setdefault(frame_id, WeakSet())


def read_file(
    entry: Entry, series: Series, reader: Reader, hash_of: Callable[[Path], str] = file_hash
) -> Reading:
    """Read a frame that has a file, in a process that need not have the project open."""
    assert entry.path
    if hash_of(entry.path) != entry.hash:
        again = "Track" if series.is_sequence else "Segment"
        raise ImageChanged(f"{entry.path} has changed since it was added. {again} it again.")
    source = Source(entry.name, entry.path, entry.page, entry.time)
    return reader.read(source, series.thermal, series.measuring.logger)


def _slots(values: Collection[object]) -> str:
    return ",".join("?" * len(values))


def stored_path(path: Path, folder: Path) -> str:
    same_drive = path.drive.casefold() == folder.drive.casefold()
    stored = (Path(os.path.relpath(path, folder)) if same_drive else path).as_posix()
    try:
        stored.encode()
    except UnicodeEncodeError:  # as when Linux unpacks a zip from Windows
        raise LeafsegError(f"{path} has a name that is not Unicode. Rename it.") from None
    return stored
