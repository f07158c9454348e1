"""Where the scene of one frame lies in another.

Matrices are 3x3 and projective, from (row, column, 1) in the earlier frame to the later one.
Plants grow and move, so the simplest map is kept unless the scene bears out another.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_leafseg.tracking.sweep import apart, fits_better_elsewhere, rough_placings
from napari_leafseg.tracking.tiles import PROJECTIVE, SHIFT, SIMILARITY, Tiles, match_tiles
from napari_leafseg.tracking.views import FINEST, View, is_blank, landmarks_of

__all__ = ["View", "candidates", "is_blank", "landmarks_of", "register"]

_COARSE, _MIDDLE = 64, 128  # sides of the levels, in pixels
_TRIED, _POLISHED = 10, 3  # rough placings
_SAME = 0.08  # maps that are `apart` by less than this are one answer


@dataclass(frozen=True, eq=False)
class _Placing:
    matrix: np.ndarray
    likeness: float  # at the coarse and middle sizes
    pinned: float  # how many of the finest tiles lie just where the map puts them
    rigid: bool  # they are too many and too far apart to be leaves that moved alike


def register(before: View, after: View) -> np.ndarray | None:
    """Return the map from `before` to `after`, or None unless they surely show one scene."""
    matrix, sure = next(candidates(before, after), (None, False))
    return matrix if sure else None


def candidates(before: View, after: View) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield possible maps, the likeliest first, each with whether the images alone are sure of it.

    Only the first can be sure. A fixed camera gives exactly the identity, without a search. The
    identity is always among them if the sizes are within a tenth of each other.
    """
    near = bool(np.allclose(before.shape, after.shape, rtol=0.1))
    unmoved = near and _is_unmoved(before, after)
    if unmoved:
        yield np.eye(3), True
    placings = _search(before, after, near)
    sure = not unmoved and _is_sure(placings)
    identity_given = unmoved
    for placing in placings:
        is_identity = np.array_equal(placing.matrix, np.eye(3))
        if not (is_identity and identity_given):
            yield placing.matrix, sure
        identity_given, sure = identity_given or is_identity, False
    if near and not identity_given:
        yield np.eye(3), False


def _is_unmoved(before: View, after: View) -> bool:
    coarse = match_tiles(before, after, np.eye(3), _COARSE, 1)
    if min(coarse.likeness, coarse.central_likeness) < 0.5:
        return False
    if coarse.support().sum() < 0.2 * coarse.weights.sum():
        return False
    # A grid of pots looks much the same turned round, or moved along by one pot.
    if coarse.likeness < 0.95 and fits_better_elsewhere(before, after, _COARSE):
        return False
    return not _has_slipped(match_tiles(before, after, np.eye(3), FINEST, 2)) and not (
        coarse.support().sum() < 0.4 * coarse.weights.sum() and _has_slipped(coarse)
    )


def _has_slipped(tiles: Tiles) -> bool:
    """Whether the tiles moved together, and few of them stayed."""
    stayed, matched = tiles.support().sum(), tiles.weights.sum()
    if stayed > 0.45 * matched:
        return False
    return bool(tiles.correction(SIMILARITY)[1].sum() > max(1.6 * stayed + 2, 0.35 * matched))


def _search(before: View, after: View, near: bool) -> list[_Placing]:
    """Different answers, the best first."""
    roughs = [
        _refined(before, after, matrix, [_COARSE, _COARSE, _MIDDLE], SHIFT, SIMILARITY, PROJECTIVE)
        for matrix in [np.eye(3)] * near + rough_placings(before, after, _TRIED)
    ]
    roughs.sort(key=lambda matrix: -_likeness(before, after, matrix))
    distinct: list[np.ndarray] = []
    for matrix in roughs:
        if all(apart(before, matrix, other) > _SAME for other in distinct):
            distinct.append(matrix)
    placings = [_polished(before, after, matrix, near) for matrix in distinct[:_POLISHED]]
    return sorted(placings, key=lambda placing: -placing.likeness)


def _polished(before: View, after: View, rough: np.ndarray, near: bool) -> _Placing:
    """The exact map near a rough one, or a simpler one that does as well."""
    matrix = _refined(before, after, rough, [_MIDDLE, FINEST, FINEST], SIMILARITY, PROJECTIVE)
    free = _judged(before, after, matrix)
    if not near:
        return free
    middle = np.append(np.subtract(before.planes.shape[1:], 1) / 2, 1)
    point = np.linalg.solve(before.from_image, middle)
    shift = np.eye(3)
    shift[:2, 2] = (matrix @ point)[:2] / (matrix @ point)[2] - point[:2]
    if apart(before, matrix, shift) > 0.2:
        return free
    for simpler in np.eye(3), _refined(before, after, shift, [_COARSE, _MIDDLE, FINEST], SHIFT):
        simple = _judged(before, after, simpler)
        if free.rigid:
            if simple.pinned > 0.85 * free.pinned:
                return simple
        elif simple.likeness > 0.75 * free.likeness and simple.pinned > 0.3 * free.pinned - 1:
            return simple
    return free


def _refined(
    before: View, after: View, matrix: np.ndarray, sides: list[int], *kinds: np.ndarray
) -> np.ndarray:
    for side in sides:
        better = matrix @ match_tiles(before, after, matrix, side, 3).correction(*kinds)[0]
        if apart(before, matrix, better) < 0.2:  # a fit to a few tiles in a corner can run wild
            matrix = better / better[2, 2]
    return matrix


def _likeness(before: View, after: View, matrix: np.ndarray) -> float:
    levels = [match_tiles(before, after, matrix, side, 0) for side in (_COARSE, _MIDDLE)]
    likeness = np.mean([[tiles.likeness, tiles.central_likeness] for tiles in levels])
    return float(likeness * min(1, levels[0].overlap / 0.5) ** 0.5)


def _judged(before: View, after: View, matrix: np.ndarray) -> _Placing:
    tiles = match_tiles(before, after, matrix, FINEST, 2)
    support = tiles.support()
    pinned = float(support.sum())
    rigid = pinned > max(5, 0.3 * tiles.weights.sum()) and (
        tiles.spread(support) > 0.45 or pinned > 0.6 * tiles.weights.sum()
    )
    return _Placing(matrix, _likeness(before, after, matrix), pinned, bool(rigid))


def _is_sure(placings: list[_Placing]) -> bool:
    """Whether the best is good, and well ahead: what suits two answers is only a pot or a grid."""
    best, *others = placings
    likeness = max((other.likeness for other in others), default=0)
    pinned = max((other.pinned for other in others), default=0)
    if best.rigid and best.likeness > 0.2 and best.pinned > 2 * pinned + 10:
        return True
    return best.likeness > max(0.35, likeness + 0.15)
