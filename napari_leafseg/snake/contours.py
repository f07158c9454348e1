"""The probabilistic snake and the classical one, as two settings of one procedure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import Region, arc_lengths, resample, signed_area, trace
from napari_leafseg.snake.densities import Densities
from napari_leafseg.snake.edges import Edges
from napari_leafseg.snake.evolution import POINTS, Mechanics
from napari_leafseg.snake.flow import gradient_vector_flow
from napari_leafseg.snake.search import SHIFT, WIDENING, best_start

ROUGH, CLOSE = 0.2, 1.0
"""How far to trust the area of a start that someone drew, and of one from the frame before."""
ALPHA, BETA = 0.0, 0.1

_MARGIN = WIDENING + SHIFT + 3
_COLLAPSED = 0.8
_CLASSICAL_RANGE = 8.0
"""About the span of f. It lets the search weigh an edge map from 0 to 1 as it weighs f."""


@dataclass(frozen=True, eq=False)
class Snake:
    edge_map: Callable[[np.ndarray], np.ndarray]
    """From the edge strengths around a leaf to what attracts its contour."""
    mechanics: Mechanics
    search_gain: float = 1.0

    @classmethod
    def probabilistic(cls, densities: Densities) -> Snake:
        return cls(densities.edge_score, densities.mechanics)

    @classmethod
    def classical(cls, alpha: float = ALPHA, beta: float = BETA) -> Snake:
        return cls(_up_to_one, Mechanics.classical(alpha, beta), _CLASSICAL_RANGE)

    def fit(self, edges: Edges, start: Region, caution: float | None = ROUGH) -> np.ndarray:
        """Return the (POINTS, 2) contour of the leaf near `start`. Both are on the edges' grid.

        With a `caution` of None, as in the paper, the contour evolves from `start` as it is.
        """
        rows, columns = (
            slice(max(side.start - _MARGIN, 0), min(side.stop + _MARGIN, size))
            for side, size in zip(start.slices, edges.strength.shape, strict=True)
        )
        scores, mask = self.edge_map(edges.strength[rows, columns]), start.within((rows, columns))
        if caution is None:
            first = contour_of(Region.from_mask(mask))
        else:
            first = contour_of(best_start(mask, self.search_gain * scores, caution))
        contour = self.mechanics.evolve(first, gradient_vector_flow(scores))
        # Nothing in the objective stops both sides of a leaf from settling on its better edge.
        if caution is not None and signed_area(contour) < _COLLAPSED * signed_area(first):
            contour = first
        return contour + np.array([rows.start, columns.start])


def contour_of(region: Region) -> np.ndarray:
    """Return the (POINTS, 2) rim of a region's largest piece, without its pixels' staircase."""
    rim = trace(region)
    rim = resample(rim, max(POINTS, int(2 * arc_lengths(rim)[-1])))
    return resample(ndimage.gaussian_filter1d(rim, 2, axis=0, mode="wrap"), POINTS)


def densities_near(edges: Edges, starts: Sequence[Region]) -> Densities:
    """Learn from leaves that are marked only roughly, once a classical snake has found them."""
    snake = Snake.classical()
    return Densities.learn([(edges, [snake.fit(edges, start) for start in starts])])


def _up_to_one(strength: np.ndarray) -> np.ndarray:
    return strength / max(strength.max(), 1e-6)
