"""Fit leaves to a weight map, singly and jointly, and weigh them by their Laplace evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_leafseg.rosette import ascent
from napari_leafseg.rosette.likelihood import WeightMap
from napari_leafseg.shape.prior import POINTS, TIP, OutlineGaussian, Placement


@dataclass(frozen=True, eq=False)
class LeafFit:
    """One outline of the shape model, placed on a weight map."""

    shapes: OutlineGaussian
    coefficients: np.ndarray
    placement: Placement

    @classmethod
    def reaching(cls, shapes: OutlineGaussian, centre: np.ndarray, tip: np.ndarray) -> LeafFit:
        """Return the most probable leaf that runs from `centre` to `tip`."""
        placement = Placement.of(tip[None], centre, tip)
        coefficients = shapes.most_probable(np.array([TIP]), placement.to_leaf(tip[None]), 1e-3)
        return cls(shapes, coefficients, placement)

    @cached_property
    def polygon(self) -> np.ndarray:
        """(100, 2) as (x, y)."""
        return ascent.polygon_of(self.shapes.mean, self.shapes.basis, self._state, self._pose)

    @property
    def outline(self) -> np.ndarray:
        """(100, 2) as (row, column)."""
        return self.polygon[:, ::-1]

    @property
    def log_prior(self) -> float:
        return -float(self.coefficients @ self.coefficients) / 2

    @cached_property
    def _bounds(self) -> tuple[float, ...]:
        return (*(self.polygon.min(0) - 2).tolist(), *(self.polygon.max(0) + 2).tolist())

    @cached_property
    def _state(self) -> np.ndarray:
        return np.concatenate((self.coefficients, [self.placement.angle]))

    @cached_property
    def _pose(self) -> np.ndarray:
        row, column = self.placement.centre
        return np.array([column, row, self.placement.scale], float)

    def is_near(self, other: LeafFit) -> bool:
        a, b = self._bounds, other._bounds
        return other is not self and a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def fitted(
        self, weights: WeightMap, others: Iterable[LeafFit] = (), steps: int = 120
    ) -> LeafFit:
        """Return this leaf at the nearest peak of the posterior, with `others` held still."""
        polygons = polygons_of([self, *filter(self.is_near, others)])
        mean, basis = self.shapes.mean, self.shapes.basis
        state = ascent.ascend(
            mean, basis, self._state, self._pose, polygons, weights.weights, weights.sums, steps
        )
        return LeafFit(self.shapes, state[:-1], replace(self.placement, angle=state[-1]))

    def derivatives(
        self, weights: WeightMap, others: Iterable[LeafFit] = (), points_per_edge: int = 2
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and precision in (coefficients, angle, centre x, centre y)."""
        near = polygons_of(list(filter(self.is_near, others)))
        basis, values = self.shapes.basis, weights.weights
        return ascent.derivatives(
            basis, self._state, self._pose, self.polygon, near, values, points_per_edge
        )


def polygons_of(leaves: Sequence[LeafFit]) -> np.ndarray:
    return np.array([leaf.polygon for leaf in leaves]).reshape(-1, POINTS, 2)


def fit_jointly(
    leaves: Sequence[LeafFit], weights: WeightMap, moving: Iterable[int], sweeps: int, steps: int
) -> list[LeafFit]:
    """Climb the joint posterior in the `moving` leaves, a few steps of each in turn.

    The precision has one block for each leaf, so taking turns loses nothing against joint steps.
    """
    leaves = list(leaves)
    for index in list(moving) * sweeps:
        leaves[index] = leaves[index].fitted(weights, leaves, steps)
    return leaves


def log_posterior(leaves: Sequence[LeafFit], weights: WeightMap) -> float:
    return weights.log_likelihood(polygons_of(leaves)) + sum(leaf.log_prior for leaf in leaves)


def log_occam_factor(precision: np.ndarray) -> float:
    """Return what integrating out standard normal unknowns adds to the log posterior's peak."""
    return -float(np.linalg.slogdet(precision)[1]) / 2


def log_evidence(leaves: Sequence[LeafFit], weights: WeightMap) -> float:
    """Return the Laplace approximation, which can be compared between numbers of leaves."""
    blocks = (leaf.derivatives(weights, leaves, 1)[1][:-2, :-2] for leaf in leaves)
    angles = len(leaves) * np.log(2 * np.pi) / 2
    return log_posterior(leaves, weights) - angles + sum(map(log_occam_factor, blocks))
