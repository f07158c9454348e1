"""How a closed contour moves, under a flow and its own stiffness. Both snakes use it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import circulant

from napari_leafseg.compiling import compiled_unchecked

POINTS = 64
STEPS = 150
_SETTLED = 0.01  # px a step, across the contour
_SOFTENING = 1e-3  # px; keeps the bend's direction defined on a straight stretch


@dataclass(frozen=True, eq=False)
class Mechanics:
    """A contour's own forces: those of Σψ(κ), where κ is a point's bend, and of its tension."""

    slopes: np.ndarray
    """ψ' at even steps from 0 to `largest_bend`. It continues straight beyond."""
    largest_bend: float
    stiffness: float
    """A bound on −ψ'', which keeps steps stable."""
    time_step: float
    tension: float = 0.0

    @classmethod
    def classical(cls, alpha: float, beta: float) -> Mechanics:
        """Return Kass's snake, for which ψ = −βκ²/2 and a step is the usual semi-implicit one."""
        return cls(np.array([0.0, -beta]), 1.0, beta, 1.0, alpha)

    @cached_property
    def preconditioner(self) -> np.ndarray:
        """The (POINTS, POINTS) matrix that turns forces into a step."""
        second = 4 * np.sin(np.pi * np.arange(POINTS) / POINTS) ** 2
        spectrum = 1 / self.time_step + self.tension * second + self.stiffness * second**2
        return np.ascontiguousarray(circulant(np.fft.ifft(1 / spectrum).real))

    def force(self, contour: np.ndarray) -> np.ndarray:
        """Return the (POINTS, 2) force of a contour on itself."""
        return _own_force(contour, self.slopes, self.largest_bend, self.tension)

    def evolve(self, contour: np.ndarray, flow: np.ndarray, steps: int = STEPS) -> np.ndarray:
        """Return where a (POINTS, 2) contour comes to rest in a (2, H, W) flow, and within it."""
        own = self.slopes, self.largest_bend, self.tension
        return _evolve(np.array(contour, float, order="C"), flow, self.preconditioner, *own, steps)


def bends(contour: np.ndarray) -> np.ndarray:
    """Return κ, the length of the second difference at each point of a closed contour."""
    second = np.roll(contour, 1, 0) - 2 * contour + np.roll(contour, -1, 0)
    return np.sqrt((second**2).sum(1) + _SOFTENING**2)


@compiled_unchecked
def _own_force(
    points: np.ndarray, slopes: np.ndarray, largest: float, tension: float
) -> np.ndarray:
    count, force = len(points), np.zeros(points.shape)
    for j in range(count):
        after = j + 1 - count
        down = points[j - 1, 0] - 2 * points[j, 0] + points[after, 0]
        right = points[j - 1, 1] - 2 * points[j, 1] + points[after, 1]
        bend = np.sqrt(down**2 + right**2 + _SOFTENING**2)
        at = bend / largest * (len(slopes) - 1)
        below = min(int(at), len(slopes) - 2)
        gain = (slopes[below] + (at - below) * (slopes[below + 1] - slopes[below])) / bend
        for axis, second in enumerate((down, right)):
            force[j - 1, axis] += gain * second
            force[j, axis] += (tension - 2 * gain) * second
            force[after, axis] += gain * second
    return force


@compiled_unchecked
def _evolve(
    points: np.ndarray,
    flow: np.ndarray,
    preconditioner: np.ndarray,
    slopes: np.ndarray,
    largest: float,
    tension: float,
    steps: int,
) -> np.ndarray:
    count, (_, rows, columns) = len(points), flow.shape
    for _ in range(steps):
        force = _own_force(points, slopes, largest, tension)
        _add_flow(force, points, flow)
        step = preconditioner @ force
        longest = 1.0
        for j in range(count):
            longest = max(longest, step[j, 0] ** 2 + step[j, 1] ** 2)
        shortening, across = 1 / np.sqrt(longest), 0.0
        for j in range(count):
            down = points[j + 1 - count, 0] - points[j - 1, 0]
            right = points[j + 1 - count, 1] - points[j - 1, 1]
            length = np.sqrt(down**2 + right**2) + 1e-9
            across += abs(step[j, 0] * right - step[j, 1] * down) / length
        for j in range(count):
            points[j, 0] = min(max(points[j, 0] + shortening * step[j, 0], -0.5), rows - 0.5)
            points[j, 1] = min(max(points[j, 1] + shortening * step[j, 1], -0.5), columns - 0.5)
        points = _evenly_spaced(points)
        if shortening * across / count < _SETTLED:
            break
    return points


@compiled_unchecked
def _add_flow(force: np.ndarray, points: np.ndarray, flow: np.ndarray) -> None:
    _, rows, columns = flow.shape
    for j in range(len(points)):
        y, x = min(max(points[j, 0], 0.0), rows - 1.0), min(max(points[j, 1], 0.0), columns - 1.0)
        top, left = int(y), int(x)
        bottom, right = min(top + 1, rows - 1), min(left + 1, columns - 1)
        y, x = y - top, x - left
        for axis in range(2):
            upper = flow[axis, top, left] * (1 - x) + flow[axis, top, right] * x
            lower = flow[axis, bottom, left] * (1 - x) + flow[axis, bottom, right] * x
            force[j, axis] += upper * (1 - y) + lower * y


@compiled_unchecked
def _evenly_spaced(points: np.ndarray) -> np.ndarray:
    """`geometry.resample`, in a form that the compiled loop can call."""
    count = len(points)
    along, out = np.zeros(count + 1), np.empty_like(points)
    for j in range(count):
        down = points[j + 1 - count, 0] - points[j, 0]
        right = points[j + 1 - count, 1] - points[j, 1]
        along[j + 1] = along[j] + np.sqrt(down**2 + right**2) + 1e-12
    edge = 0
    for j in range(count):
        target = along[count] * j / count
        while along[edge + 1] < target:
            edge += 1
        share = (target - along[edge]) / (along[edge + 1] - along[edge])
        for axis in range(2):
            out[j, axis] = points[edge, axis] * (1 - share) + points[edge + 1 - count, axis] * share
    return out
