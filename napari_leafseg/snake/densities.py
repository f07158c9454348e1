"""What leaf outlines look like: how strong their edges are, and how sharply they bend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from napari_leafseg.snake.edges import Edges
from napari_leafseg.snake.evolution import Mechanics, bends

_TABLE = 512
_MOST_SAMPLES = 2000
_FLOOR = 0.01
_NARROWEST_EDGE_KERNEL = 0.25
_NARROWEST_BEND_KERNEL = 0.1  # px
_TIME_STEP = 0.25
_ALIKE_WITHIN = 4.0


class Plot(NamedTuple):
    """Named probability densities over one axis."""

    x_label: str
    x: np.ndarray
    curves: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Densities:
    """Kernel density estimates, held as the samples that they are made of."""

    on_outlines: np.ndarray
    """Edge strengths on leaf outlines."""
    everywhere: np.ndarray
    """Edge strengths of all pixels."""
    bends: np.ndarray
    """κ on leaf outlines, in pixels."""
    colour: bool
    """Whether the images were in colour."""

    def __post_init__(self) -> None:
        for samples in self.on_outlines, self.everywhere, self.bends:
            shaped = samples.ndim == 1 and 0 < len(samples) <= _MOST_SAMPLES
            if not (shaped and np.isfinite(samples).all() and samples.min() >= 0):
                raise ValueError("A density needs a short row of finite samples, none negative.")

    @classmethod
    def learn(cls, examples: Sequence[tuple[Edges, Sequence[np.ndarray]]]) -> Densities:
        """Learn from images' edges, each with (POINTS, 2) leaf contours on its grid."""
        return cls(
            _few([edges.along(contour) for edges, contours in examples for contour in contours]),
            _few([_few([edges.strength.ravel()]) for edges, _ in examples]),
            _few([bends(contour) for _, contours in examples for contour in contours]),
            any(edges.colour for edges, _ in examples),
        )

    def resembles(self, other: Densities) -> bool:
        """Tell whether both come from one kind of image, with outlines about as clear."""
        low, high = sorted([self.on_outlines.mean(), other.on_outlines.mean()])
        return bool(self.colour == other.colour and high <= _ALIKE_WITHIN * low)

    def edge_score(self, strength: np.ndarray) -> np.ndarray:
        """Return f, the log of how much likelier an edge strength is on an outline."""
        grid, on, everywhere = self._edge_table
        return np.interp(strength, grid, np.log(on / everywhere))

    def bend_score(self, bend: np.ndarray) -> np.ndarray:
        """Return ψ, the log density of κ."""
        return logsumexp(self._bend_terms(bend)[0], -1)

    @cached_property
    def mechanics(self) -> Mechanics:
        """The forces of ψ, with its slope tabulated out to where only the tail is left."""
        grid = np.linspace(0, self.bends.max() + 10 * self._bend_kernel, 2 * _TABLE)
        logs, slopes = self._bend_terms(grid)
        table = (softmax(logs, -1) * slopes).sum(-1)
        return Mechanics(table, float(grid[-1]), self._bend_kernel**-2, _TIME_STEP)

    def plots(self) -> tuple[Plot, Plot]:
        """Return the curves to show: of edge strength, and of bending."""
        strengths, on, everywhere = self._edge_table
        edges = {"On outlines": on, "All pixels": everywhere}
        grid = np.linspace(0, np.percentile(self.bends, 99) + 3 * self._bend_kernel, _TABLE)
        return (
            Plot("Edge strength (times the image's median)", strengths, edges),
            Plot("Bend (px)", grid, {"On outlines": np.exp(self.bend_score(grid))}),
        )

    @cached_property
    def _edge_table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        kernel = _bandwidth(self.on_outlines, _NARROWEST_EDGE_KERNEL)
        grid = np.linspace(0, max(np.percentile(self.on_outlines, 99), kernel), _TABLE)
        on, everywhere = (
            np.exp(_kernels(grid, samples, kernel)[0]).sum(-1) + _FLOOR / grid[-1]
            for samples in (self.on_outlines, self.everywhere)
        )
        return grid, on, everywhere

    @cached_property
    def _bend_kernel(self) -> float:
        return _bandwidth(self.bends, _NARROWEST_BEND_KERNEL)

    def _bend_terms(self, bend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add a sloping tail to the kernels: a flat floor would exert no force on a kink."""
        logs, slopes = _kernels(bend, self.bends, self._bend_kernel)
        scale = max(float(self.bends.max()), self._bend_kernel)
        tail, tail_slopes = _kernels(bend, np.zeros(1), scale, _FLOOR)
        return np.concatenate([logs, tail], -1), np.concatenate([slopes, tail_slopes], -1)


def _kernels(
    at: np.ndarray, samples: np.ndarray, width: float, weight: float = 1 - _FLOOR
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log of each sample's Gaussian and of its mirror image, and those logs' slopes."""
    scores = (at[..., None] - np.r_[samples, -samples]) / width
    height = weight / (len(samples) * width * np.sqrt(2 * np.pi))
    return np.log(height) - scores**2 / 2, -scores / width


def _bandwidth(samples: np.ndarray, least: float) -> float:
    """Silverman's rule."""
    low, high = np.percentile(samples, [25, 75])
    return max(float(0.9 * min(samples.std(), (high - low) / 1.34) * len(samples) ** -0.2), least)


def _few(parts: list[np.ndarray]) -> np.ndarray:
    """Pool samples, and keep evenly spaced quantiles of too many."""
    samples = np.sort(np.concatenate(parts))
    count = min(len(samples), _MOST_SAMPLES)
    return samples[((np.arange(count) + 0.5) * len(samples) / count).astype(int)].astype(float)
