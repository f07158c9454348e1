"""Shows an outline by a few of its vertices, which can be grabbed, without losing the others."""

from dataclasses import dataclass

import numpy as np

from napari_leafseg.geometry import oriented

HANDLES = 25
TOLERANCE = 0.5
"""Pixels by which the polygon of the handles may miss a vertex."""


@dataclass(frozen=True, eq=False)
class Handles:
    outline: np.ndarray
    """(N, 2)."""
    indices: np.ndarray
    """The vertices of `outline` that are handles, in order and from 0."""

    @classmethod
    def of(cls, outline: np.ndarray) -> Handles:
        count = len(outline)
        closed, indices = np.vstack([outline, outline[:1]]), np.arange(count)
        kept = indices % max(1, count // HANDLES) == 0
        while True:
            knots, edge = np.append(indices[kept], count), kept.cumsum() - 1
            start = closed[knots[edge]]
            chord = closed[knots[edge + 1]] - start
            along = ((outline - start) * chord).sum(1) / (chord**2).sum(1).clip(1e-12)
            miss = np.hypot(*(outline - start - along.clip(0, 1)[:, None] * chord).T)
            worst = (miss > TOLERANCE) & (miss == np.maximum.reduceat(miss, knots[:-1])[edge])
            if not worst.any():
                return cls(outline, indices[kept])
            kept |= worst

    @property
    def points(self) -> np.ndarray:
        return self.outline[self.indices]

    def edited(self, points: np.ndarray) -> Handles:
        """Return the outline through `points`, with its old detail along the edges that stayed."""
        pieces = np.split(self.outline, self.indices[1:])
        detail = dict(zip(_edge_keys(self.points), pieces, strict=True))
        pieces = [
            detail.get(key, point[None])
            for key, point in zip(_edge_keys(points), points, strict=True)
        ]
        outline = np.vstack(pieces).astype(float)
        if oriented(outline) is not outline:
            return Handles.of(oriented(outline))
        return Handles(outline, np.cumsum([0, *map(len, pieces[:-1])]))


def _edge_keys(points: np.ndarray) -> list[bytes]:
    # As float32, which is how a layer keeps them.
    edges = np.hstack([points, np.roll(points, -1, 0)]).astype(np.float32)
    return [edge.tobytes() for edge in edges]
