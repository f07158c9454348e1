"""What the simulator returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class TrueLeaf:
    """One simulated leaf. Points are (row, column), with pixel centres at integers."""

    id: int
    plant: int
    outline: np.ndarray
    """(N, 2) whole outline, hidden parts included, from the plant's centre round to it."""
    transitions: np.ndarray
    """(2, 2) points where the petiole meets the blade, in the outline's order."""
    depth: int
    """Higher is on top."""
    stressed: bool


@dataclass(frozen=True, eq=False)
class Scene:
    """A simulated image with its truth."""

    image: np.ndarray
    """uint8, (H, W, 3) in colour and (H, W) otherwise."""
    labels: np.ndarray
    """uint16 (H, W) id of the leaf seen at each pixel, 0 for background."""
    leaves: tuple[TrueLeaf, ...]
    """The leaves that appear in `labels`."""
    centres: dict[int, tuple[float, float]]
    """(row, column) of each plant that has a visible leaf; it may lie outside the image."""
