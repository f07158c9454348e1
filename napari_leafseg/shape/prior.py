"""The distribution of leaf outlines, in its reduced basis.

A leaf's own frame has the rosette's centre at the origin and the leaf along +x, with points as
(x, y). Every leaf is scaled to `LENGTH` there, so one prior serves leaves and plants of any size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_leafseg.shape.kernel import Kernel

POINTS = 100
GRID = -np.pi + 2 * np.pi * np.arange(1, POINTS + 1) / POINTS
LANDMARKS = [99, 24, 49, 74]
"""Indices into GRID: petiole base, transition, blade tip, transition."""
TIP = LANDMARKS[2]
LENGTH = 60.0
LENGTH_SLACK = 1.5
SMALLEST_VARIANCE = 0.25


@dataclass(frozen=True, eq=False)
class OutlineGaussian:
    """Outlines `mean + basis @ a`, where the coefficients a are independent standard normals."""

    mean: np.ndarray
    """(100, 2)"""
    basis: np.ndarray
    """(100, 2, modes)"""

    @property
    def modes(self) -> int:
        return self.basis.shape[2]

    def outline(self, coefficients: np.ndarray) -> np.ndarray:
        """Return (..., 100, 2) for (..., modes)."""
        return self.mean + np.tensordot(coefficients, self.basis, (-1, -1))

    def project(self, outline: np.ndarray) -> np.ndarray:
        """Return the coefficients of the nearest outline that the basis can express."""
        return np.linalg.lstsq(self.basis.reshape(-1, self.modes), (outline - self.mean).ravel())[0]

    def sample(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.outline(rng.standard_normal((count, self.modes)))

    def most_probable(self, vertices: np.ndarray, points: np.ndarray, noise: float) -> np.ndarray:
        """Return the coefficients' mean, given that `vertices` lie at `points`."""
        rows, precision = self._observed(vertices, noise)
        return np.linalg.solve(precision, rows.T @ (points - self.mean[vertices]).ravel() / noise)

    def condition(
        self, vertices: np.ndarray, points: np.ndarray, noise: float = 1e-3
    ) -> OutlineGaussian:
        """Return the distribution given that `vertices` lie at `points`, to within `noise`."""
        precisions, axes = np.linalg.eigh(self._observed(vertices, noise)[1])
        mean = self.outline(self.most_probable(vertices, points, noise))
        return OutlineGaussian(mean, self.basis @ (axes / np.sqrt(precisions)))

    def _observed(self, vertices: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the basis at `vertices` in units of `noise`, and the coefficients' precision."""
        rows = self.basis[vertices].reshape(-1, self.modes) / noise
        return rows, np.eye(self.modes) + rows.T @ rows


@dataclass(frozen=True, eq=False)
class ShapePrior:
    mean: np.ndarray
    """(100, 2), at GRID."""
    kernels: tuple[Kernel, Kernel]
    """For x and for y, which are independent."""

    def covariance(self, axis: int) -> np.ndarray:
        """Return it for x (axis 0) or y at GRID. For x it is conditioned on the leaf's length."""
        covariance = self.kernels[axis].covariance(GRID, self.mean[:, axis])
        if axis == 0:
            # Scaling and bending then leave one mode between them: the petiole's share.
            with_tip = covariance[TIP]
            return covariance - np.outer(with_tip, with_tip) / (with_tip[TIP] + LENGTH_SLACK**2)
        return covariance

    @cached_property
    def gaussian(self) -> OutlineGaussian:
        blocks = []
        for axis in 0, 1:
            variances, modes = np.linalg.eigh(self.covariance(axis))
            kept = variances >= SMALLEST_VARIANCE
            block = np.zeros((POINTS, 2, kept.sum()))
            block[:, axis] = modes[:, kept] * np.sqrt(variances[kept])
            blocks.append(block)
        return OutlineGaussian(self.mean, np.concatenate(blocks, axis=2))

    def mean_outline(self) -> np.ndarray:
        """Return the mean leaf as (row, column), pointing along the columns."""
        return self.mean[:, ::-1]

    def sample_outlines(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Return (count, 100, 2) random leaves, placed as `mean_outline` is."""
        return self.gaussian.sample(rng, count)[..., ::-1]


def starting_prior() -> ShapePrior:
    """Return a plausible untrained prior, from which learning starts."""
    from scipy.interpolate import CubicHermiteSpline

    knots = np.pi * np.array([0, 0.25, 0.5, 1])
    x = CubicHermiteSpline(knots, [1, 0.72, 0.4, 0], [0, -0.55, -0.25, -0.25])(abs(GRID))
    y = CubicHermiteSpline(knots, [0, 0.22, 0.04, 0], [0.5, 0, -0.05, -0.03])(abs(GRID))
    return ShapePrior(
        LENGTH * np.column_stack([x, np.sign(GRID) * y]),
        (
            Kernel(5, 0, 3, 1.5, 5, 1.5, 0, 0, 0.09, 25),
            Kernel(2, 5, 2, 1.5, 6, 1.5, 1, 0.4, 0.09, 9),
        ),
    )


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a leaf's own frame lies in an image."""

    centre: np.ndarray
    """(row, column)"""
    angle: float
    scale: float
    """Image pixels for each unit of the leaf's frame."""

    @classmethod
    def of(cls, points: np.ndarray, centre: np.ndarray, towards: np.ndarray) -> Placement:
        """Point along `towards`, with the farthest of a leaf's `points` at distance LENGTH."""
        length = max(np.hypot(*(points - centre).T).max(), 1.0)
        return cls(centre, float(np.arctan2(*(towards - centre))), float(length) / LENGTH)

    @property
    def axes(self) -> np.ndarray:
        """The (row, column) steps for one unit of x and of y."""
        sine, cosine = np.sin(self.angle), np.cos(self.angle)
        return self.scale * np.array([[sine, cosine], [cosine, -sine]])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return points @ self.axes + self.centre

    def to_leaf(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.axes.T / self.scale**2
