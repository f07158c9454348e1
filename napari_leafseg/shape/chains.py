"""Turn labelled leaves into aligned open chains, from which the prior is learned."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from napari_leafseg.geometry import Region, arc_lengths, interpolate, oriented, resample, trace
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.shape.prior import GRID, LENGTH, Placement

_SPACING = LENGTH / 120
_OCCLUDER_POINTS = 10
_SMALLEST_AREA = 30


@dataclass(frozen=True, eq=False)
class Chain:
    t: np.ndarray
    """Strictly increasing, within (-π, π)."""
    points: np.ndarray
    """(x, y) in the leaf's own frame."""

    def on_grid(self) -> np.ndarray:
        """Return the chain at GRID, extended straight to the origin at both ends."""
        return interpolate(
            GRID, np.r_[-np.pi, self.t, np.pi], np.pad(self.points, ((1, 1), (0, 0)))
        )

    def mirrored(self) -> Chain:
        return Chain(-self.t[::-1], self.points[::-1] * [1, -1])


def is_unoccluded(leaf: Region, labels: np.ndarray, centre: np.ndarray) -> bool:
    """Tell whether a leaf's blade is wholly in view in `labels`.

    A leaf may touch others and still lie on top. One that lies below is dented where they meet.
    """
    if leaf.area < _SMALLEST_AREA or min(leaf.origin) == 0:
        return False
    if any(side.stop == size for side, size in zip(leaf.slices, labels.shape, strict=True)):
        return False
    rim = trace(leaf)
    radii = np.hypot(*(rim - centre).T)
    blade = rim[radii > np.hypot(*(find_landmarks(rim, centre)[[1, 3]] - centre).T).mean()]
    if len(blade) < 12 or radii.min() > 0.7 * radii.max():
        return False
    box = tuple(slice(side.start - 1, side.stop + 1) for side in leaf.slices)
    others = (labels[box] != 0) & ~leaf.within((box[0], box[1]))
    at = np.round(blade - leaf.origin + 1).astype(int)
    touching = ndimage.binary_dilation(others, np.ones((3, 3)))[tuple(at.T)]
    faces = ConvexHull(blade, qhull_options="QJ").equations
    dents = -(blade @ faces[:, :2].T + faces[:, 2]).max(1)
    dented = touching & (dents > 0.7 + 0.02 * np.sqrt(leaf.area))
    return bool(dented.mean() < 0.02 and touching.mean() < 0.75)


def chain_of(
    outline: np.ndarray, centre: np.ndarray, centroid: np.ndarray, transitions: np.ndarray | None
) -> Chain | None:
    """Align the visible `outline` of a leaf. Return None if it does not run out from `centre`."""
    if transitions is None:
        transitions = find_landmarks(outline, centre)[[1, 3]]
    placement = Placement.of(outline, centre, centroid)
    points = placement.to_leaf(oriented(outline))
    points = np.roll(points, -np.hypot(*points.T).argmax(), 0)
    points = resample(points, int(arc_lengths(points)[-1] / _SPACING))
    # The innermost points trace whatever hides the petiole, not the leaf.
    hidden = np.sort(np.argsort(points[:, 0])[:_OCCLUDER_POINTS])
    points = np.vstack([points[hidden[-1] + 1 :], points[: hidden[0]]])
    tip = len(points) - hidden[0]
    if not 4 < tip < len(points) - 5:
        return None
    marked = placement.to_leaf(np.asarray(transitions, float))
    along = arc_lengths(points)
    knots = [(along[tip], 0.0)]
    for sign, side in (-1, np.arange(tip)), (1, np.arange(len(points) - 1, tip, -1)):
        own = marked[np.argmax(sign * marked[:, 1])]
        transition = side[np.hypot(*(points[side] - own).T).argmin()]
        knots.append((along[transition], sign * np.pi / 2))
        if transition != side[0]:
            end = _end_parameter(points[side[0]], points[transition], points[tip])
            knots.append((along[side[0]], sign * end))
    return Chain(np.interp(along, *np.transpose(sorted(knots))), points)


def _end_parameter(end: np.ndarray, transition: np.ndarray, tip: np.ndarray) -> float:
    to_origin, to_tip = max(float(np.hypot(*end)), 1e-3), float(np.hypot(*(end - tip)))
    if to_origin < to_tip:
        return np.pi * to_tip / (to_origin + to_tip)
    # The paper's rule would put this end inside the blade.
    return np.pi - np.pi / 2 * to_origin / (to_origin + float(np.hypot(*(end - transition))))
