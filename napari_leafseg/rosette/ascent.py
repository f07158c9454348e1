"""Compiled Gauss-Newton ascent of one leaf's log posterior, with the other leaves held still.

A leaf's state is its shape coefficients followed by its angle. Its `pose` is the centre's x and y,
and the scale of the prior.
"""

import numpy as np

from napari_leafseg.compiling import compiled_reordered
from napari_leafseg.rosette.scanlines import edge_forces, union_integral

ANGLE_PRECISION = 1 / (2 * np.pi)
"""A hidden leaf has no curvature in its angle. With this, it adds nothing to the evidence."""

_SETTLED = 0.01
_PATIENCE = 5


@compiled_reordered
def polygon_of(
    mean: np.ndarray, basis: np.ndarray, state: np.ndarray, pose: np.ndarray
) -> np.ndarray:
    polygon = np.empty_like(mean)
    cosine, sine = pose[2] * np.cos(state[-1]), pose[2] * np.sin(state[-1])
    for vertex in range(len(mean)):
        x, y = mean[vertex, 0], mean[vertex, 1]
        for mode in range(basis.shape[2]):
            x += basis[vertex, 0, mode] * state[mode]
            y += basis[vertex, 1, mode] * state[mode]
        polygon[vertex, 0] = pose[0] + cosine * x - sine * y
        polygon[vertex, 1] = pose[1] + sine * x + cosine * y
    return polygon


@compiled_reordered
def derivatives(
    basis: np.ndarray,
    state: np.ndarray,
    pose: np.ndarray,
    polygon: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    points_per_edge: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log posterior's gradient and precision, in the state and then the centre."""
    modes = basis.shape[2]
    forces = edge_forces(polygon, others, weights, points_per_edge)
    gradient, precision = np.zeros(modes + 3), np.zeros((modes + 3, modes + 3))
    moves = np.empty((modes + 3, len(forces)))  # of each point along its normal, for each unknown
    cosine, sine = pose[2] * np.cos(state[-1]), pose[2] * np.sin(state[-1])
    for row in range(len(forces)):
        nx, ny = forces[row, 0], forces[row, 1]
        end, late = row // points_per_edge, (row % points_per_edge + 0.5) / points_per_edge
        along, across, early = cosine * nx + sine * ny, cosine * ny - sine * nx, 1 - late
        for mode in range(modes):
            x = early * basis[end - 1, 0, mode] + late * basis[end, 0, mode]
            y = early * basis[end - 1, 1, mode] + late * basis[end, 1, mode]
            moves[mode, row] = along * x + across * y
        x = early * polygon[end - 1, 0] + late * polygon[end, 0] - pose[0]
        y = early * polygon[end - 1, 1] + late * polygon[end, 1] - pose[1]
        moves[modes, row], moves[modes + 1, row], moves[modes + 2, row] = ny * x - nx * y, nx, ny
    weighted = np.empty(len(forces))
    for i in range(modes + 3):
        for row in range(len(forces)):
            gradient[i] += forces[row, 2] * moves[i, row]
            weighted[row] = forces[row, 3] * moves[i, row]
        for j in range(i + 1):
            total = 0.0
            for row in range(len(forces)):
                total += weighted[row] * moves[j, row]
            precision[i, j] = precision[j, i] = total
    for mode in range(modes):
        gradient[mode] -= state[mode]
        precision[mode, mode] += 1
    precision[modes, modes] += ANGLE_PRECISION
    return gradient, precision


@compiled_reordered
def _solve(precision: np.ndarray, gradient: np.ndarray, size: int) -> np.ndarray:
    """Solve the leading block in place. LAPACK would cost more to call and to compile."""
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = precision[row, pivot] / precision[pivot, pivot]
            gradient[row] -= factor * gradient[pivot]
            changed, fixed = precision[row, pivot:size], precision[pivot, pivot:size]
            for column in range(len(changed)):
                changed[column] -= factor * fixed[column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            gradient[row] -= precision[row, column] * gradient[column]
        gradient[row] /= precision[row, row]
    return gradient[:size]


@compiled_reordered
def ascend(
    mean: np.ndarray,
    basis: np.ndarray,
    state: np.ndarray,
    pose: np.ndarray,
    polygons: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Return the best state seen. `polygons[0]` is overwritten with the leaf; the rest stay."""
    best, best_score, stale = state, -np.inf, 0
    for _ in range(steps + 1):
        polygon = polygon_of(mean, basis, state, pose)
        for vertex in range(len(polygon)):
            polygons[0, vertex, 0], polygons[0, vertex, 1] = polygon[vertex, 0], polygon[vertex, 1]
        score = union_integral(polygons, weights, sums, 2)
        for mode in range(basis.shape[2]):
            score -= state[mode] ** 2 / 2
        stale = 0 if score > best_score + 0.05 else stale + 1
        if score > best_score:
            best, best_score = state, score
        if stale == _PATIENCE:
            break
        gradient, precision = derivatives(basis, state, pose, polygon, polygons[1:], weights, 1)
        step = _solve(precision, gradient, len(state)) / 2
        farthest = np.abs(polygon_of(mean, basis, state + step, pose) - polygon).max()
        if farthest < _SETTLED:
            break
        state = state + step / max(1.0, farthest)
    return best
