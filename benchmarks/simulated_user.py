"""A simulated user, who fixes the worst error that she sees with one gesture at a time.

She knows the true leaves, as a person does who looks at the photo, but her hand is unsteady. She
chooses a gesture by the kind of the mistake. If it makes things worse she undoes it, which counts
as the same gesture, and next tries another way.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage
from skimage.measure import approximate_polygon

from napari_leafseg.editing.clicking import add_leaf
from napari_leafseg.editing.cutting import join_leaves, split_leaves
from napari_leafseg.editing.dragging import Drag
from napari_leafseg.editing.lasso import lasso_leaf
from napari_leafseg.editing.outlines import delete_leaves
from napari_leafseg.editing.sight import Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, arc_lengths, regions_of, resample, trace
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.merging import NextIds
from napari_leafseg.traits.scores import dice_table

JITTER = 2.0
"""The root mean square distance, in pixels, by which each click or point of a stroke misses."""
_STRIDE = 4  # pixels between the points of a line drawn round a leaf
_REDRAW_BELOW = 0.92

Gesture = tuple[str, Callable[[], Frame]]


class User:
    def __init__(
        self, frame: Frame, truth: np.ndarray, sight: Sight, seed: int, draws: bool = True
    ) -> None:
        self.frame, self._truth, self._sight = frame, truth, sight
        self._draws = draws
        self._true = list(regions_of(truth).values())
        self._rng = np.random.default_rng(seed)
        self._tried: set[tuple[str, int]] = set()
        self._next_id = max((leaf.id for leaf in frame.leaves), default=0) + 1

    def fix_one(self) -> tuple[str, bool]:
        """Make one gesture. Return its name, and whether she kept it."""
        for key, (name, gesture) in self._options():
            if (name, key) not in self._tried:
                self._tried.add((name, key))
                try:
                    after = gesture()
                except LeafsegError:
                    return name, False
                kept = self._agreement(after) > self._agreement(self.frame)
                self.frame, self._next_id = after if kept else self.frame, self._next_id + 1
                return name, kept
        return "none", False

    def _agreement(self, frame: Frame) -> float:
        table = dice_table(frame.labels(), self._truth)
        return table.max(0).mean() + table.max(1).mean() if table.size else 0.0

    def _options(self) -> Iterator[tuple[int, Gesture]]:
        """Yield gestures for each true or found leaf, from the one with the lowest Dice."""
        leaves = self.frame.leaves
        table = dice_table(self.frame.labels(), self._truth)
        errors = [(table[:, j].max(initial=0), -1 - j) for j in range(len(self._true))]
        for i, row in enumerate(table):
            if table[:, row.argmax()].argmax() != i or not row.any():
                errors.append((row.max(), i))
        for _, index in sorted(errors):
            if index < 0:
                yield from ((index, x) for x in self._for_true(-1 - index, table))
            else:
                yield leaves[index].id, self._for_surplus(index, table)

    def _for_surplus(self, index: int, table: np.ndarray) -> Gesture:
        leaf, j = self.frame.leaves[index], table[index].argmax()
        main = self.frame.leaves[table[:, j].argmax()]
        if main is not leaf and (leaf.pixels & self._true[j]).area > leaf.pixels.area / 2:
            stroke = np.array([_middle(leaf.pixels), _middle(main.pixels)])
            return "join", lambda: join_leaves(self.frame, self._unsteady(stroke), self._sight)
        return "delete", lambda: delete_leaves(self.frame, [leaf.id])

    def _for_true(self, j: int, table: np.ndarray) -> Iterator[Gesture]:
        frame, sight, true = self.frame, self._sight, self._true[j]
        ids, edge = NextIds(1000, self._next_id), trace(true)
        outline = resample(edge, max(8, round(arc_lengths(edge)[-1] / _STRIDE)))
        found = frame.leaves[table[:, j].argmax()] if table[:, j].any() else None
        if found and table[table[:, j].argmax()].argmax() == j:
            if self._draws and found.manual:  # It is as good as her hand makes it.
                return
            if self._draws and table[:, j].max() < _REDRAW_BELOW:
                yield (
                    "redraw",
                    lambda: lasso_leaf(frame, self._unsteady(outline), ids, sight, found.id),
                )
            else:
                yield "drag", lambda: self._dragged(found, true)
            return
        shared = (found.pixels & true).area / true.area if found else 0
        if found and shared > 0.8 and len(cut := _shared_edge(true, found.pixels - true)) > 1:
            yield "split", lambda: split_leaves(frame, self._unsteady(cut), ids, sight)
        if shared < 0.25 or not self._draws:
            yield "click", lambda: add_leaf(frame, self._unsteady(_middle(true)), ids, sight)
        if self._draws:
            yield "draw", lambda: lasso_leaf(frame, self._unsteady(outline), ids, sight)

    def _dragged(self, leaf: Leaf, true: Region) -> Frame:
        """Pull the outline to the true edge, where the thickest wrong patch is."""
        patches = [true - leaf.pixels, leaf.pixels - true]
        wrong = max((x for x in patches if x.area), key=_thickness)
        middle, edge = _middle(wrong), trace(true)
        start, end = (x[np.hypot(*(x - middle).T).argmin()] for x in (leaf.outline, edge))
        drag = Drag(self.frame, leaf.id, self._unsteady(start), self._sight.model)
        return drag.dropped_at(self.frame, self._unsteady(end))

    def _unsteady(self, points: np.ndarray) -> np.ndarray:
        return points + self._rng.normal(0, JITTER / 2**0.5, points.shape)


def _inset(region: Region) -> np.ndarray:
    return ndimage.distance_transform_edt(np.pad(region.mask, 1))[1:-1, 1:-1]


def _thickness(region: Region) -> float:
    return float(_inset(region).max())


def _middle(region: Region) -> np.ndarray:
    inset = _inset(region)
    return np.argwhere(inset == inset.max())[0] + np.array(region.origin, float)


def _shared_edge(leaf: Region, rest: Region) -> np.ndarray:
    """Return the edge between a leaf and `rest` by a few points, if one plain line does."""
    edge = trace(leaf)
    if not rest.area:
        return edge[:0]
    touching = np.linalg.norm(edge[:, None] - rest.points, axis=2).min(1) < 1.2
    shift = touching.argmin()
    runs = ndimage.label(np.roll(touching, -shift))[0]
    if (
        not runs.any()
        or touching.mean() > 0.55
        or np.bincount(runs)[1:].max() < 0.9 * touching.sum()
    ):
        return edge[:0]
    stretch = np.roll(edge, -shift, 0)[runs == np.bincount(runs)[1:].argmax() + 1]
    return approximate_polygon(stretch, 1.5)
