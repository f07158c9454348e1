"""What a project says of its frames and series."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.store.schema import LeafRow
from napari_leafseg.leaves import Exclusion
from napari_leafseg.traits.temperatures import Measuring


class State(StrEnum):
    NEW = "new"
    SEGMENTED = "segmented"
    STALE = "stale"
    """The image changed or failed after it was segmented. Its results are kept, not exported."""


@dataclass(frozen=True)
class Run:
    """What made a frame's automatic results."""

    model: str
    """The key that `Project.store_model` returned, or "" for labels that were given."""
    settings: dict[str, Any]
    inputs: str = field(default="", repr=False, compare=False)
    """A digest of all that this frame's results depended on, from `io.store.inputs`."""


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
    series_id: int
    page: int | None
    """Its index in a stack."""
    transform: tuple[float, ...] | None
    note: str
    """Why the whole frame is in doubt, if it is."""
    in_sequence: bool = False
    """Whether it is a frame of a time-lapse, and not a still."""

    @property
    def matrix(self) -> np.ndarray | None:
        """`Tracked.transform`: (3, 3), from the series' first frame to this one."""
        return None if self.transform is None else np.reshape(self.transform, (3, 3)).astype(float)


@dataclass(frozen=True, eq=False)
class Series:
    id: int
    name: str
    is_sequence: bool
    """Whether it is a time-lapse, and not a still."""
    thermal: Thermal
    measuring: Measuring


@dataclass(frozen=True)
class Record:
    """All that a run can change of one frame, packed as the file holds it."""

    frame: tuple
    plants: list[tuple]
    leaves: list[tuple]


@dataclass(frozen=True)
class Excerpt:
    """Some leaves of one frame, packed, and the exclusions that were set in it."""

    frame_id: int
    leaves: tuple[LeafRow, ...]
    exclusions: tuple[Exclusion, ...]
