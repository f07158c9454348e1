"""The tables of a `.leafseg` file, and how arrays are stored in them."""

import io
import json
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Exclusion, Leaf, Target
from napari_leafseg.traits.shapes import concavity

APPLICATION_ID = int.from_bytes(b"LSEG")
VERSION = 1

_FARTHEST = 1e9  # pixels

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
BEGIN;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE models (hash TEXT PRIMARY KEY, name TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    path TEXT UNIQUE,  -- relative to the project's folder; NULL where data holds the pixels
    hash TEXT NOT NULL,
    data BLOB
);
CREATE INDEX images_by_hash ON images (hash);
CREATE TABLE series (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    is_sequence INTEGER NOT NULL DEFAULT 0,  -- or else a still
    thermal TEXT NOT NULL DEFAULT '{{}}',  -- JSON, as are the next three
    measuring TEXT NOT NULL DEFAULT '{{}}',
    layout TEXT NOT NULL DEFAULT '{{}}',  -- pots and scale
    ranks TEXT NOT NULL DEFAULT '{{}}',  -- those that a person set, by leaf id
    next_plant INTEGER NOT NULL DEFAULT 1,
    next_leaf INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    series INTEGER NOT NULL REFERENCES series,
    position INTEGER NOT NULL,  -- negative for a corrected frame that left its sequence
    time TEXT,  -- ISO 8601
    image INTEGER NOT NULL REFERENCES images,
    page INTEGER,  -- within a stack
    height INTEGER NOT NULL,
    width INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'new',
    model TEXT REFERENCES models,
    settings TEXT,  -- JSON, of the last automatic run
    inputs TEXT NOT NULL DEFAULT '',  -- a digest of all that it depended on
    rejected BLOB,
    deleted_centres TEXT NOT NULL DEFAULT '[]',  -- JSON, as is the next
    exclusions TEXT NOT NULL DEFAULT '[]',
    checked INTEGER NOT NULL DEFAULT 0,
    image_changed INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,  -- rises whenever the frame is written
    transform TEXT DEFAULT '[1,0,0,0,1,0,0,0,1]',  -- JSON, from the first frame; NULL for no match
    note TEXT NOT NULL DEFAULT '',
    UNIQUE (series, position)
);
CREATE INDEX frames_by_image ON frames (image);
CREATE TABLE plants (
    frame INTEGER NOT NULL REFERENCES frames,
    id INTEGER NOT NULL,
    centre_row REAL NOT NULL,
    centre_column REAL NOT NULL,
    manual INTEGER NOT NULL,
    PRIMARY KEY (frame, id)
);
CREATE TABLE leaves (
    frame INTEGER NOT NULL REFERENCES frames,
    id INTEGER NOT NULL,
    plant INTEGER NOT NULL,
    outline BLOB NOT NULL,
    landmarks BLOB NOT NULL,
    pixels BLOB NOT NULL,
    depth REAL NOT NULL,
    confidence REAL,
    manual INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    renumbered INTEGER NOT NULL,
    area INTEGER NOT NULL,  -- derived, as is the next, so that a review need unpack no leaf
    concavity REAL NOT NULL,
    PRIMARY KEY (frame, id)
);
CREATE INDEX leaf_summaries
    ON leaves (frame, id, plant, confidence, manual, accepted, area, concavity);
CREATE INDEX corrected_leaves ON leaves (frame) WHERE manual;
COMMIT;
"""


class LeafRow(NamedTuple):
    """A row of the table `leaves`."""

    frame: int
    id: int
    plant: int
    outline: bytes
    landmarks: bytes
    pixels: bytes
    depth: float
    confidence: float | None
    manual: bool
    accepted: bool
    renumbered: bool
    area: int
    concavity: float


def pack_leaf(frame_id: int, leaf: Leaf) -> LeafRow:
    return LeafRow(
        frame_id,
        int(leaf.id),
        int(leaf.plant),
        np.asarray(leaf.outline, "<f8").tobytes(),
        np.asarray(leaf.landmarks, "<f8").tobytes(),
        pack_region(leaf.pixels),
        float(leaf.depth),
        None if leaf.confidence is None else float(leaf.confidence),
        bool(leaf.manual),
        bool(leaf.accepted),
        bool(leaf.renumbered),
        leaf.pixels.area,
        concavity(leaf),
    )


def unpack_leaf(row: LeafRow) -> Leaf:
    outline, landmarks = (
        np.frombuffer(blob, "<f8").reshape(-1, 2).copy() for blob in (row.outline, row.landmarks)
    )
    if len(landmarks) != 4 or (np.abs(outline) > _FARTHEST).any():
        raise ValueError("the outline is damaged")
    marks = bool(row.manual), bool(row.accepted), bool(row.renumbered)
    pixels = unpack_region(row.pixels)
    return Leaf(row.id, row.plant, outline, landmarks, pixels, row.depth, row.confidence, *marks)


def pack_exclusions(exclusions: Iterable[Exclusion]) -> str:
    return json.dumps([each._asdict() for each in exclusions])


def unpack_exclusions(text: str) -> tuple[Exclusion, ...]:
    return tuple(Exclusion(**(x | {"target": Target(x["target"])})) for x in json.loads(text))


def pack_region(region: Region) -> bytes:
    """Return row, column, height and width as int32, then the mask's bits, deflated."""
    box = np.array([*region.origin, *region.mask.shape], "<i4")
    return box.tobytes() + zlib.compress(np.packbits(region.mask).tobytes())


def unpack_region(blob: bytes | None) -> Region:
    if blob is None:
        return Region((0, 0), np.zeros((0, 0), bool))
    row, column, height, width = np.frombuffer(blob[:16], "<i4").tolist()
    bits = np.unpackbits(np.frombuffer(zlib.decompress(blob[16:]), np.uint8))
    if not 0 <= len(bits) - height * width < 8 or max(abs(row), abs(column)) > _FARTHEST:
        raise ValueError("the box does not fit its pixels")
    return Region((row, column), bits[: height * width].reshape(height, width).astype(bool))


def pack_image(image: np.ndarray) -> bytes:
    """Return the image as a deflated `.npy` file."""
    buffer = io.BytesIO()
    np.save(buffer, image, allow_pickle=False)
    return zlib.compress(buffer.getbuffer(), 1)


def unpack_image(blob: bytes) -> np.ndarray:
    return np.load(io.BytesIO(zlib.decompress(blob)), allow_pickle=False)
