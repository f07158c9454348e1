"""Where the scene of one frame lies in another.

Matrices are 3x3 and projective, from (row, column, 1) in the earlier frame to the later one.
Plants grow and move, so the simplest map is kept unless the scene bears out another.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_leafseg.geometry import PROJECTIVE, SHIFT, SIMILARITY, project
from napari_leafseg.tracking.sweep import apart, fits_as_well_elsewhere, rough_placings
from napari_leafseg.tracking.tiles import Tiles, match_tiles
from napari_leafseg.tracking.views import FINEST, View

BLANK = "The frame is too dark or too even to show leaves."

_COARSE, _MIDDLE = 64, 128  # sides of the levels, in pixels
_TRIED, _POLISHED = 10, 3  # rough placings
_POOR = 0.35  # a likeness that unrelated scenes reach
_ZOOMED = np.diag([1.2, 1.2, 1])  # more than this, on weak evidence, is likelier to be growth
_SAME = 0.08  # maps that are `apart` by less than this are one answer


@dataclass(frozen=True, eq=False)
class _Placing:
    matrix: np.ndarray
    likeness: float  # at the coarse and middle sizes
    central_likeness: float
    pinned: float  # how many of the finest tiles lie just where the map puts them
    rigid: bool  # they are too many and too far apart to be leaves that moved alike

    @property
    def merit(self) -> float:
        return self.likeness + 0.3 * self.rigid * self.pinned / (self.pinned + 20)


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
    given: list[np.ndarray] = []
    for matrix, sure in _proposals(before, after, near):
        if _is_new(before, matrix, given):
            yield matrix, sure
            given.append(matrix)
    if near and not any(np.array_equal(matrix, np.eye(3)) for matrix in given):
        yield np.eye(3), False


def tightened(key: View, view: View, matrix: np.ndarray) -> np.ndarray | None:
    """Return a chain of maps from `key` to `view`, freed of the error that its links add up to.

    It is None if too little of the scene has stayed as it was.
    """
    direct = _refined(key, view, matrix, [FINEST, FINEST], SHIFT, SIMILARITY, PROJECTIVE)
    tiles = match_tiles(key, view, direct, FINEST, 2)
    support = tiles.support()
    is_firm = support.sum() > max(20, 0.4 * tiles.weights.sum()) and tiles.spread(support) > 0.45
    return direct if is_firm else None


def matched_near(
    before: View, after: View, matrix: np.ndarray, points: np.ndarray, radius: float
) -> float:
    """Return about what share of `before` is found again within `radius` of (N, 2) `points`."""
    tiles = match_tiles(before, after, matrix, FINEST, 3)
    reach = radius * tiles.from_image[0, 0]
    gaps = np.linalg.norm(tiles.places[:, None] - project(tiles.from_image, points), axis=2)
    return float((gaps < reach).sum() * tiles.size**2 / (len(points) * np.pi * reach**2 + 1e-12))


def _proposals(before: View, after: View, near: bool) -> Iterator[tuple[np.ndarray, bool]]:
    """The cheapest come first, and may come again."""
    settled = near and _is_unmoved(before, after)
    if settled:
        yield np.eye(3), True
    starts = [_roughly_refined(before, after, np.eye(3))] if near else []
    if starts and not settled and (bump := _plain_bump(before, after, starts[0])) is not None:
        settled = True
        yield bump, True
    placings = _search(before, after, starts, near)
    sure = not settled and _is_sure(placings)
    far_fetched = placings[0].likeness < _POOR or (
        not placings[0].rigid and _oddness(placings[0].matrix, near) > _oddness(_ZOOMED, near)
    )
    if near and far_fetched and not (settled or sure):
        yield np.eye(3), False
    for placing in placings:
        yield placing.matrix, sure and placing is placings[0]


def _plain_bump(before: View, after: View, rough: np.ndarray) -> np.ndarray | None:
    """The exact map near `rough`, if it is too good to need a search."""
    if _likeness(before, after, rough) < 0.6:
        return None
    placing = _polished(before, after, rough, True)
    if placing.rigid and not fits_as_well_elsewhere(before, after, placing.matrix, _COARSE):
        return placing.matrix
    return None


def _roughly_refined(before: View, after: View, matrix: np.ndarray) -> np.ndarray:
    sides = [_COARSE, _COARSE, _MIDDLE]
    return _refined(before, after, matrix, sides, SHIFT, SIMILARITY, PROJECTIVE)


def _is_unmoved(before: View, after: View) -> bool:
    coarse = match_tiles(before, after, np.eye(3), _COARSE, 1)
    if coarse.likeness < 0.5 or coarse.central_likeness < 0.35:
        return False
    if coarse.support().sum() < 0.2 * coarse.weights.sum():
        return False
    # A grid of pots looks much the same turned round, or moved along by one pot.
    if fits_as_well_elsewhere(before, after, np.eye(3), _COARSE):
        return False
    fine = match_tiles(before, after, np.eye(3), FINEST, 2)
    # Another tilt moves each part its own way, so that nothing stays and nothing slips together.
    if fine.weights.sum() > 10 and fine.support().sum() < 0.1 * fine.weights.sum():
        return False
    return not _has_slipped(fine) and not (
        coarse.support().sum() < 0.4 * coarse.weights.sum() and _has_slipped(coarse)
    )


def _has_slipped(tiles: Tiles) -> bool:
    """Whether the tiles moved together, and few of them stayed."""
    stayed, matched = tiles.support().sum(), tiles.weights.sum()
    if stayed > 0.45 * matched:
        return False
    return bool(tiles.correction(SIMILARITY)[1].sum() > max(1.6 * stayed + 2, 0.35 * matched))


def _search(before: View, after: View, starts: list[np.ndarray], near: bool) -> list[_Placing]:
    """Different answers, the best first."""
    swept = rough_placings(before, after, _TRIED)
    roughs = starts + [_roughly_refined(before, after, matrix) for matrix in swept]
    roughs.sort(key=lambda matrix: _oddness(matrix, near) - _likeness(before, after, matrix))
    placings: list[_Placing] = []
    tried: list[np.ndarray] = []
    for rough in roughs:
        if len(placings) < _POLISHED and _is_new(before, rough, tried):
            placing = _polished(before, after, rough, near)
            if _is_new(before, placing.matrix, [other.matrix for other in placings]):
                placings.append(placing)
            tried += [rough, placing.matrix]
    return sorted(placings, key=lambda placing: _oddness(placing.matrix, near) - placing.merit)


def _oddness(matrix: np.ndarray, near: bool) -> float:
    """What a zoom must gain in likeness: one plant, enlarged, looks much like any other."""
    return 0.1 * near * abs(float(np.linalg.slogdet(matrix[:2, :2])[1]))


def _is_new(view: View, matrix: np.ndarray, others: list[np.ndarray]) -> bool:
    return all(apart(view, matrix, other) > _SAME for other in others)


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
        if _does_as_well(simple, free):
            slight = not simple.rigid and apart(before, simpler, np.eye(3)) < 0.01
            return _judged(before, after, np.eye(3)) if slight else simple
    return free


def _does_as_well(simple: _Placing, free: _Placing) -> bool:
    if free.rigid:
        return simple.pinned > 0.85 * free.pinned
    return simple.likeness > 0.75 * free.likeness and simple.pinned > 0.3 * free.pinned - 1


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
    return _Placing(
        matrix, _likeness(before, after, matrix), tiles.central_likeness, pinned, bool(rigid)
    )


def _is_sure(placings: list[_Placing]) -> bool:
    """Whether the best is good, and well ahead: what suits two answers is only a pot or a grid."""
    best, *others = placings
    if any(other.pinned > 5 and other.central_likeness > best.central_likeness for other in others):
        return False  # the bench says one thing, and the tray on it another
    likeness = max((other.likeness for other in others), default=0)
    pinned = max((other.pinned for other in others), default=0)
    if best.rigid and best.likeness > 0.2 and best.pinned > 2 * pinned + 6:
        return True
    if best.rigid and best.pinned > 1.5 * pinned and 1 - best.likeness < 0.5 * (1 - likeness):
        return True
    return best.likeness > max(_POOR, likeness + 0.2)
