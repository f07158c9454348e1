"""The temperatures of soil, leaves and reference patches over a day, in °C.

The lamps warm every dry surface above the air. A leaf loses more than that by transpiring while
its stomata are open. At night they shut, and the damp soil, which still evaporates, is the cooler.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.textures import Shape, noise


def daylight(hour: float) -> float:
    """1 at noon, and 0 from 20:00 to 04:00."""
    return max(0.0, (math.cos(2 * math.pi * (hour - 12) / 24) + 0.5) / 1.5)


def air(hour: float) -> float:
    return 21 + 1.5 * math.cos(2 * math.pi * (hour - 14) / 24)


def dry_surface(hour: float) -> float:
    return air(hour) + 2 * daylight(hour)


def wet_surface(hour: float) -> float:
    return dry_surface(hour) - 1.2 - 4.8 * daylight(hour)


def draw_dampness(rng: Generator, ground: np.ndarray, scale: float) -> np.ndarray:
    """(H, W) unevenness of about unit spread: damp patches, and the (3, H, W) ground's grain."""
    grey = ground.mean(0)
    grain = (grey.mean() - grey) / (grey.std() + 0.02)
    return 0.7 * noise(rng, grey.shape, 0.5 * scale) + 0.6 * grain


def soil(dampness: np.ndarray, hour: float) -> np.ndarray:
    light = daylight(hour)
    return air(hour) - 0.8 + 2.4 * light - (0.12 + 0.2 * light) * dampness


@dataclass(frozen=True, eq=False)
class Stomata:
    """How one leaf cools itself."""

    openness: np.ndarray  # (H, W) over the leaf at noon; 1 cools as a wet surface does
    offset: float  # K, from its height and its angle to the lamps

    def temperatures(self, hour: float) -> np.ndarray:
        dry = dry_surface(hour)
        opened = self.openness * (0.15 + 0.85 * daylight(hour))
        return dry + self.offset - opened * (dry - wet_surface(hour))


def draw_stomata(rng: Generator, shape: Shape, outward: np.ndarray, length: float) -> Stomata:
    """`outward` is (H, W), 0 at the plant's centre and 1 at the tip. Petioles transpire little."""
    blade = 0.7 + 0.3 * np.clip(2 * outward, 0, 1)
    patchy = 1 + 0.025 * noise(rng, shape, 0.4 * length)
    return Stomata(rng.uniform(0.5, 0.72) * blade * patchy, rng.normal(0, 0.08))
