"""Leaves, plants and frames: what every other part produces or consumes.

Coordinates are (row, column), with pixel centres at whole numbers.
"""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from napari_leafseg.geometry import Region

DOUBTFUL_BELOW = 0.5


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

    @property
    def status(self) -> Status:
        doubted = self.confidence is not None and self.confidence < DOUBTFUL_BELOW
        return Status.DOUBTFUL if doubted and not self.manual else Status.OK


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

    def labels(self) -> np.ndarray:
        """Return the uint16 image of leaf ids, with 0 for background."""
        labels = np.zeros(self.shape, np.uint16)
        for leaf in self.leaves:
            labels[leaf.pixels.slices][leaf.pixels.mask] = leaf.id
        return labels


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
