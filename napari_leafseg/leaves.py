"""Leaves, plants and frames: what every other part produces or consumes.

Coordinates are (row, column), with pixel centres at whole numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from napari_leafseg.geometry import Region

DOUBTFUL_BELOW = 0.5
DOUBTED_FRAME_CEILING = 0.9 * DOUBTFUL_BELOW
"""No leaf is surer than this in a frame that is itself in doubt."""


class Method(StrEnum):
    FULL = "full"
    MASK_ONLY = "mask-only"


class TrackMethod(StrEnum):
    FULL = "full"
    PROBABILISTIC_SNAKE = "probabilistic-snake"
    CLASSICAL_SNAKE = "classical-snake"


class Status(StrEnum):
    OK = "ok"
    DOUBTFUL = "doubtful"
    LOST = "lost"
    """Of a leaf that an earlier frame of its series has, and this one has not."""
    EXCLUDED = "excluded"


class Target(StrEnum):
    LEAF = "leaf"
    PLANT = "plant"
    FRAME = "frame"


class Exclusion(NamedTuple):
    """A person's word that something is left out of the measures."""

    target: Target
    id: int
    """Of the leaf or the plant, and 0 for a frame."""
    reason: str
    """Empty to include again what an earlier frame excluded."""
    onwards: bool = False


@dataclass(frozen=True, eq=False)
class Leaf:
    """One leaf in one frame."""

    id: int
    plant: int
    outline: np.ndarray
    """(N, 2) closed polygon of the whole leaf, hidden parts included."""
    landmarks: np.ndarray
    """(4, 2) in outline order: petiole base, blade/petiole transition, tip, other transition."""
    pixels: Region
    """The visible pixels. No two leaves of a frame share one."""
    depth: float = 0.0
    """Where outlines overlap, the leaf with the higher value lies on top."""
    confidence: float | None = None
    """Probability that the leaf is right (Dice of 0.7 or more), where the method gives one."""
    manual: bool = False
    """Whether a person set it."""
    accepted: bool = False
    """Whether a person found it right."""
    renumbered: bool = False
    """Whether a person set its id. Tracking may renew its pixels, but not its id."""

    @property
    def is_fixed(self) -> bool:
        """Whether no run may change it."""
        return self.manual or self.accepted

    @property
    def status(self) -> Status:
        doubted = self.confidence is not None and self.confidence < DOUBTFUL_BELOW
        return Status.DOUBTFUL if doubted and not self.is_fixed else Status.OK


@dataclass(frozen=True)
class Plant:
    id: int
    centre: tuple[float, float]
    manual: bool = False


@dataclass(frozen=True, eq=False)
class Frame:
    """The plants and leaves of one image of `shape` (rows, columns)."""

    shape: tuple[int, int]
    plants: tuple[Plant, ...] = ()
    leaves: tuple[Leaf, ...] = ()
    rejected: Region = field(default_factory=Region.empty)
    """Pixels that a person deleted or erased. No automatic leaf takes them."""
    deleted_centres: tuple[tuple[float, float], ...] = ()
    """Where a person removed a plant. No run finds one there again."""
    checked: bool = False
    """Whether a person found all of it right. No run changes it."""
    image_changed: bool = False
    """Whether the image's content changed after it was corrected, and before it was checked."""
    exclusions: tuple[Exclusion, ...] = ()
    """Those that were set in this frame. `Excluded` also knows those of earlier frames."""

    def status_of(self, leaf: Leaf) -> Status:
        return Status.OK if self.checked else leaf.status

    def labels(self) -> np.ndarray:
        """Return the uint16 image of leaf ids, with 0 for background."""
        labels = np.zeros(self.shape, np.uint16)
        for leaf in self.leaves:
            labels[leaf.pixels.slices][leaf.pixels.mask] = leaf.id
        return labels


@dataclass(frozen=True)
class Excluded:
    """What is left out in one frame. Each answer is the reason, or "" for what is included."""

    reasons: Mapping[tuple[Target, int], str] = field(default_factory=dict)

    @classmethod
    def at(cls, position: int, exclusions: Mapping[int, Sequence[Exclusion]]) -> Excluded:
        """`exclusions` are a series', by the position where they were set. The latest holds."""
        return cls(
            {
                (each.target, each.id): each.reason
                for start in sorted(exclusions)
                for each in exclusions[start]
                if start == position or (each.onwards and start < position)
            }
        )

    @property
    def frame(self) -> str:
        return self.reasons.get((Target.FRAME, 0), "")

    def plant(self, plant_id: int) -> str:
        return self.reasons.get((Target.PLANT, plant_id)) or self.frame

    def leaf(self, leaf_id: int, plant_id: int) -> str:
        return self.reasons.get((Target.LEAF, leaf_id)) or self.plant(plant_id)


@dataclass(frozen=True, eq=False)
class Tracked:
    """One frame of a series, whose ids mean the same in all of its frames."""

    frame: Frame
    transform: np.ndarray | None = field(default_factory=lambda: np.eye(3))
    """Projective, from (row, column, 1) in the first frame to this one. None if it has no match."""
    note: str = ""
    """Why the whole frame is in doubt, if it is."""


@dataclass(frozen=True, eq=False)
class Hints:
    """What the user knows about an image before it is segmented."""

    mask: np.ndarray | None = None
    """Boolean plant mask of the image's size."""
    centres: np.ndarray | None = None
    """(N, 2). Exactly these plants are segmented, and plant i + 1 has centre i."""
    outlines: tuple[np.ndarray, ...] = ()
    """Rough (N, 2) polygons, one for each leaf that must be found."""


@dataclass(frozen=True, eq=False)
class Annotation:
    """An image with some or all of its leaves labelled, to learn from."""

    name: str
    labels: np.ndarray
    image: np.ndarray | None = None
    """Needed by the full method only."""
    centres: np.ndarray | None = None
    """(N, 2) rosette centres. Those that are not given are estimated."""
    transitions: dict[int, np.ndarray] = field(default_factory=dict)
    """(2, 2) blade/petiole transitions by leaf id. Those that are not given are estimated."""
    background: Region = field(default_factory=Region.empty)
    """Pixels known to be no leaf. Other unlabelled pixels that look like leaves teach nothing."""
