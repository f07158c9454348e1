"""Learn the prior's mean and its 17 kernel parameters from aligned chains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from napari_leafseg.progress import Progress, silent
from napari_leafseg.shape.chains import Chain
from napari_leafseg.shape.kernel import Kernel
from napari_leafseg.shape.prior import GRID, ShapePrior, starting_prior

NOISE = 0.5
_OBSERVED = np.arange(1, len(GRID) - 1, 2)
_BLOCKS = (
    ("scale_variance", "bend_variance"),
    ("transition", "transition_slope"),
    ("blade_amplitude", "blade_length", "margin_amplitude", "margin_length"),
    ("petiole_amplitude", "petiole_length"),
)


def learn_prior(chains: Sequence[Chain], progress: Progress = silent) -> ShapePrior:
    """Return the prior of greatest marginal likelihood. Leaves are taken to have no handedness."""
    chains = [*chains, *(chain.mirrored() for chain in chains)]
    outlines = np.array([chain.on_grid() for chain in chains])
    mean = outlines.mean(0)
    t = GRID[_OBSERVED]
    seen = np.array([(chain.t[0] <= t) & (t <= chain.t[-1]) for chain in chains])
    kernels = []
    for axis, kernel in enumerate(starting_prior().kernels):
        residuals = Residuals((outlines - mean)[:, _OBSERVED, axis], seen)
        # Blocks first, against local optima. The three parameters that x lacks stay at zero.
        blocks = [[name for name in block if getattr(kernel, name)] for block in _BLOCKS]
        for done, names in enumerate([*blocks, [name for block in blocks for name in block]]):
            progress((5 * axis + done) / 10)
            kernel = _maximise(kernel, names, residuals, mean, axis)
        kernels.append(kernel)
    return ShapePrior(mean, (kernels[0], kernels[1]))


class Residuals:
    """Deviations from the mean, pooled over the leaves that were seen at the same places."""

    def __init__(self, values: np.ndarray, seen: np.ndarray) -> None:
        patterns, group, self.counts = np.unique(
            seen, axis=0, return_inverse=True, return_counts=True
        )
        self.pairs = patterns[:, :, None] & patterns[:, None]
        pooled = [values[group == index] for index in range(len(patterns))]
        self.scatter = np.array([rows.T @ rows for rows in pooled]) * self.pairs

    def log_likelihood(self, covariance: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the mean log marginal likelihood of a leaf, and its gradient in `covariance`."""
        identity = np.eye(len(covariance))
        blocks = np.where(self.pairs, covariance + NOISE**2 * identity, identity)
        inverses = np.linalg.inv(blocks) * self.pairs
        value = -(inverses * self.scatter).sum() - self.counts @ np.linalg.slogdet(blocks)[1]
        gradient = (inverses @ self.scatter @ inverses).sum(0) - inverses.T @ self.counts
        return value / (2 * self.counts.sum()), gradient / (2 * self.counts.sum())


def _maximise(
    kernel: Kernel, names: list[str], residuals: Residuals, mean: np.ndarray, axis: int
) -> Kernel:
    def with_values(logs: np.ndarray) -> Kernel:
        return replace(kernel, **dict(zip(names, np.exp(logs).tolist(), strict=True)))

    def covariance(logs: np.ndarray) -> np.ndarray:
        return ShapePrior(mean, (with_values(logs),) * 2).covariance(axis)[_OBSERVED][:, _OBSERVED]

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        here, step = covariance(logs), 1e-5
        value, slope = residuals.log_likelihood(here)
        changes = [covariance(logs + step * unit) - here for unit in np.eye(len(logs))]
        return -value, -np.tensordot(changes, slope) / step

    bounds = np.log([(0.1, 10) if name.endswith("length") else (1e-3, 3e3) for name in names])
    start = np.log([getattr(kernel, name) for name in names])
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    return with_values(best.x)
