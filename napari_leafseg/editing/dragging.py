"""Drag one point of an outline, and let the rest follow as a leaf would."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_leafseg.editing.outlines import reshape_leaf, top_depth
from napari_leafseg.geometry import arc_lengths, interpolate, resample
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.model import Model
from napari_leafseg.shape.prior import GRID, LANDMARKS, POINTS, Placement

_HANDLES = np.pi * np.array([-0.75, -0.44, -0.3, -0.15, 0, 0.15, 0.3, 0.44])
_FOLLOWING = 0.3 * np.pi
"""Vertices farther than this along the leaf stay. The blade spans π."""
_HOLD = 0.5  # how closely they stay, in units of the leaf's frame
_UNNOTICED = 0.25  # pixels


class Drag:
    """The shape prior, conditioned on the grabbed point's move and on the far side's staying.

    Only the change is taken from the prior, so the outline keeps its own detail.
    """

    def __init__(
        self, frame: Frame, leaf_id: int, grabbed: Sequence[float] | np.ndarray, model: Model
    ) -> None:
        leaf = next(leaf for leaf in frame.leaves if leaf.id == leaf_id)
        self.leaf_id, self._start = leaf_id, np.asarray(grabbed, float)
        few = len(leaf.outline) < POINTS / 2
        self._outline = resample(leaf.outline, POINTS) if few else leaf.outline
        along = _parameters(self._outline, leaf.landmarks)
        held = np.hypot(*(self._outline - grabbed).T).argmin()
        basis = model.prior.gaussian.basis
        vertex = np.abs(np.angle(np.exp(1j * (GRID - along[held])))).argmin()
        staying = np.abs(np.angle(np.exp(1j * (GRID - GRID[vertex])))) > _FOLLOWING
        covariance = np.einsum("iam,jam->aij", basis, basis) + 1e-3 * np.eye(POINTS)
        gains = []
        for axis in covariance:
            noisy = axis[np.ix_(staying, staying)] + _HOLD**2 * np.eye(staying.sum())
            free = axis[vertex] - axis[:, staying] @ np.linalg.solve(noisy, axis[staying, vertex])
            gains.append(np.interp(along, GRID, free / free[vertex], period=2 * np.pi))
        self._gains = np.column_stack(gains).clip(-0.2, 1.2)
        self._gains[held] = 1
        axes = Placement.of(leaf.outline, leaf.landmarks[0], leaf.landmarks[2]).axes
        self._axes = axes / np.hypot(*axes[0])

    def outline_at(self, point: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return the (N, 2) outline while the grabbed point is at a (row, column)."""
        moves = (self._gains * (self._axes @ (point - self._start))) @ self._axes
        return self._outline + moves * (np.hypot(*moves.T) > _UNNOTICED)[:, None]

    def dropped_at(self, frame: Frame, point: Sequence[float] | np.ndarray) -> Frame:
        """Return `frame` with the dragged leaf, which comes to lie on top of what it now covers."""
        top = top_depth(frame.leaves)
        was = next(leaf.depth for leaf in frame.leaves if leaf.id == self.leaf_id)
        before = {leaf.id: leaf.pixels.area for leaf in frame.leaves}
        lifted = reshape_leaf(frame, self.leaf_id, self.outline_at(point), over_others=True)
        covers = any(x.depth > was and x.pixels.area < before[x.id] for x in lifted.leaves)
        leaves = (
            replace(x, depth=top) if covers and x.id == self.leaf_id else x for x in lifted.leaves
        )
        return replace(lifted, leaves=tuple(leaves))


def drag_handles(leaf: Leaf) -> np.ndarray:
    """Return (8, 2) points of the outline, which invite a drag. Any other point works too."""
    along = _parameters(leaf.outline, leaf.landmarks)
    order = along.argsort()
    return interpolate(_HANDLES, along[order], leaf.outline[order])


def _parameters(outline: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return each vertex's place on the model's leaf, from -π at the base over 0 at the tip."""
    nearest = np.linalg.norm(outline - landmarks[:, None], axis=2).argmin(1)
    if len(outline) == POINTS and np.allclose(outline[LANDMARKS], landmarks):
        return GRID
    lengths = arc_lengths(np.vstack([outline, outline[:1]]))
    along = (lengths[:-1] - lengths[nearest[0]]) % lengths[-1]
    knots = [0, *np.sort(along[nearest[1:]]), lengths[-1]]
    return np.interp(along, knots, np.pi * np.linspace(-1, 1, 5))
