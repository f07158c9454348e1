"""The covariance of one coordinate of a leaf outline (Simek and Barnard 2015, Eqs. 8-14).

The outline parameter t runs from -π to π: 0 is the blade's tip, ±π/2 are the transitions to the
petiole, and ±π is the petiole's tip.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Sites(NamedTuple):
    """Places on the outline, each standing for the value (order 0) or the slope (order 1) there."""

    t: np.ndarray
    order: np.ndarray

    @classmethod
    def values(cls, t: np.ndarray) -> Sites:
        return cls(t, np.zeros(len(t), int))

    @classmethod
    def state(cls, anchor: float) -> Sites:
        """The values at -anchor and +anchor, then the slopes."""
        return cls(np.array([-anchor, anchor] * 2), np.array([0, 0, 1, 1]))


TRANSITIONS = Sites.state(np.pi / 2)
PETIOLE_ENDS = Sites.state(np.pi)


def matern(a: Sites, b: Sites, amplitude: float, length: float) -> np.ndarray:
    """Return the Matérn 3/2 covariance. Distances do not wrap: the petiole is two open arms."""
    r = np.sqrt(3) / length * (a.t[:, None] - b.t)
    derivatives = a.order[:, None] + b.order
    shape = np.choose(derivatives, [1 + abs(r), r * (b.order - a.order[:, None]), 1 - abs(r)])
    return amplitude**2 * (np.sqrt(3) / length) ** derivatives * shape * np.exp(-abs(r))


@dataclass(frozen=True)
class Kernel:
    """Amplitudes are standard deviations in pixels, and lengths are in units of t."""

    transition: float  # σ_0
    transition_slope: float  # σ_1
    petiole_amplitude: float  # λ_p
    petiole_length: float  # σ_p
    blade_amplitude: float  # λ_b1
    blade_length: float  # σ_b1
    margin_amplitude: float  # λ_b2
    margin_length: float  # σ_b2
    scale_variance: float  # λ_lm
    bend_variance: float  # λ_lc

    def blade(self, a: Sites, b: Sites) -> np.ndarray:
        smooth = matern(a, b, self.blade_amplitude, self.blade_length)
        if not self.margin_amplitude:
            return smooth
        return smooth + matern(a, b, self.margin_amplitude, self.margin_length)

    def petiole(self, a: Sites, b: Sites) -> np.ndarray:
        return matern(a, b, self.petiole_amplitude, self.petiole_length)

    def linked(self, a: Sites, b: Sites) -> np.ndarray:
        """Return k_0: blade and petiole are independent, given their state at the transitions."""
        residual = np.zeros((len(a.t), len(b.t)))
        gain_a, gain_b = np.zeros((len(a.t), 4)), np.zeros((len(b.t), 4))
        for region, is_blade in (self.blade, True), (self.petiole, False):
            in_a, in_b = ((_on_blade(sites.t) == is_blade)[:, None] for sites in (a, b))
            state = region(TRANSITIONS, TRANSITIONS)
            own_a = in_a * np.linalg.solve(state, region(TRANSITIONS, a)).T
            own_b = in_b * np.linalg.solve(state, region(TRANSITIONS, b)).T
            residual += (in_a & in_b.T) * region(a, b) - own_a @ state @ own_b.T
            gain_a += own_a
            gain_b += own_b
        shared = np.repeat([self.transition**2, self.transition_slope**2], 2)
        return residual + (gain_a * shared) @ gain_b.T

    def pinned(self, a: Sites, b: Sites) -> np.ndarray:
        """Return k_1: k_0 given that neither end of the petiole deviates in value or slope."""
        a, b = (Sites(*map(np.concatenate, zip(s, PETIOLE_ENDS, strict=True))) for s in (a, b))
        joint = self.linked(a, b)
        return joint[:-4, :-4] - joint[:-4, -4:] @ np.linalg.solve(joint[-4:, -4:], joint[-4:, :-4])

    def covariance(self, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return k_2 at `t`, where this coordinate has `mean`: k_1 with scaling and bending."""
        sites, bend = Sites.values(t), np.cos(t / 2)
        return (
            self.pinned(sites, sites)
            + self.scale_variance * np.outer(mean, mean)
            + self.bend_variance * np.outer(bend, bend)
        )


def _on_blade(t: np.ndarray) -> np.ndarray:
    return (-np.pi / 2 < t) & (t <= np.pi / 2)
