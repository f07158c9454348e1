"""Where the camera stands, as a projective map from the scene to the image."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.textures import Point, Shape


@dataclass(frozen=True)
class Pose:
    """How the image differs from that of the camera at rest, about the image's middle."""

    shift: Point = (0.0, 0.0)
    """Rows and columns."""
    zoom: float = 1.0
    turn: float = 0.0
    """Degrees, anticlockwise."""
    tilt: Point = (0.0, 0.0)
    """The share by which the bottom edge, and the right edge, are further than the middle."""
    shape: tuple[int, int] | None = None
    """Another image size. It crops or widens the view; `zoom` changes the scale."""

    def matrix(self, rest: Shape) -> np.ndarray:
        """The 3x3 map of (row, column, 1) from an image of shape `rest` to this pose's image."""
        centred, placed, leaning = np.eye(3), similarity(self.zoom, self.turn), np.eye(3)
        centred[:2, 2] = -np.subtract(rest[:2], 1) / 2
        leaning[2, :2] = 2 * np.divide(self.tilt, rest[:2])
        placed[:2, 2] = np.subtract(self.shape or rest[:2], 1) / 2 + self.shift
        matrix = placed @ leaning @ centred
        return matrix / matrix[2, 2]

    def shaken(self, rng: Generator, shake: float, side: int) -> Pose:
        """This pose as a hand holds it. `shake` is the spread, as a share of the image's `side`."""
        down, right, nearer, twist, pitch, roll = rng.normal(0, shake, 6)
        return replace(
            self,
            shift=(self.shift[0] + down * side, self.shift[1] + right * side),
            zoom=self.zoom * math.exp(nearer),
            turn=self.turn + math.degrees(2 * twist),
            tilt=(self.tilt[0] + pitch / 2, self.tilt[1] + roll / 2),
        )


def similarity(zoom: float, turn: float, shift: Point = (0.0, 0.0)) -> np.ndarray:
    """The 3x3 map that zooms, turns anticlockwise by degrees about (0, 0), and then shifts."""
    sin, cos = zoom * math.sin(math.radians(turn)), zoom * math.cos(math.radians(turn))
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [0, 0, 1]])


def handheld(rng: Generator, shape: Shape, zoom: float, tilt: float) -> np.ndarray:
    """The 3x3 map into a photo from a plane whose origin a pinhole camera roughly aims at.

    The scale is within a factor 1 + `zoom` of 1, and the camera leans by up to `tilt` degrees.
    """
    focal, towards = rng.uniform(0.85, 1) * max(shape), rng.uniform(0, 360)
    lean = math.radians(tilt) * math.sqrt(rng.random())
    leaning = np.array([[math.cos(lean), 0, 0], [0, 1, 0], [math.sin(lean) / focal, 0, 1]])
    middle = np.subtract(shape[:2], 1) / 2 + rng.normal(0, 0.01 * min(shape), 2)
    placed = similarity(1, rng.normal(0, 2) - towards, tuple(middle))
    return placed @ leaning @ similarity((1 + zoom) ** rng.uniform(-1, 1), towards)
