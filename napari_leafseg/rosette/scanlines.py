"""Compiled inner loops over polygons and a weight map. Points here are (x, y) = (column, row).

A polygon covers a point under the non-zero winding rule, and the map is read bilinearly.
"""

import numpy as np
from numba import njit

from napari_leafseg.compiling import compiled_reordered

_inlined = njit(inline="always")

_NUDGE = 1e-3
_MOST_CROSSINGS = 128
_RUN = 7


@_inlined
def bilinear(values: np.ndarray, x: float, y: float) -> float:
    """Read `values` between pixels. Its border continues outwards."""
    x = min(max(x, 0.0), values.shape[1] - 1.000001)
    y = min(max(y, 0.0), values.shape[0] - 1.000001)
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = values[row, column] * (1 - right) + values[row, column + 1] * right
    lower = values[row + 1, column] * (1 - right) + values[row + 1, column + 1] * right
    return upper * (1 - down) + lower * down


@compiled_reordered
def _row_integral(weights: np.ndarray, sums: np.ndarray, x: float, y: float) -> float:
    column = min(max(np.floor(x), 0.0), weights.shape[1] - 1.0)
    ends = bilinear(weights, column, y) + bilinear(weights, x, y)
    return bilinear(sums, column, y) + (x - column) * ends / 2


@compiled_reordered
def union_integral(
    polygons: np.ndarray, weights: np.ndarray, sums: np.ndarray, lines_per_pixel: int
) -> float:
    """Integrate `weights`, whose rows' running integrals are `sums`, over the polygons' union."""
    if not len(polygons):
        return 0.0
    first = int(np.floor(polygons[:, :, 1].min() * lines_per_pixel))
    lines = int(polygons[:, :, 1].max() * lines_per_pixel) + 2 - first
    counts = np.zeros(lines, np.int64)
    places = np.empty((lines, _MOST_CROSSINGS))
    owners = np.empty((lines, _MOST_CROSSINGS), np.int64)
    for owner in range(len(polygons)):
        for edge in range(polygons.shape[1]):
            x0, x1 = polygons[owner, edge - 1, 0], polygons[owner, edge, 0]
            y0 = polygons[owner, edge - 1, 1] * lines_per_pixel - first - 0.5
            y1 = polygons[owner, edge, 1] * lines_per_pixel - first - 0.5
            for line in range(int(np.ceil(min(y0, y1))), int(np.ceil(max(y0, y1)))):
                x, slot = x0 + (line - y0) * (x1 - x0) / (y1 - y0), counts[line]
                if slot == _MOST_CROSSINGS:
                    continue
                while slot and places[line, slot - 1] > x:
                    places[line, slot] = places[line, slot - 1]
                    owners[line, slot] = owners[line, slot - 1]
                    slot -= 1
                places[line, slot], owners[line, slot] = x, 2 * owner + (y1 > y0)
                counts[line] += 1
    total, windings = 0.0, np.zeros(len(polygons), np.int64)
    for line in range(lines):
        y, covering = (first + line + 0.5) / lines_per_pixel, 0
        windings[:] = 0
        for slot in range(counts[line]):
            owner, was_covered = owners[line, slot] // 2, covering > 0
            covering -= windings[owner] != 0
            windings[owner] += 2 * (owners[line, slot] % 2) - 1
            covering += windings[owner] != 0
            if was_covered != (covering > 0):
                integral = _row_integral(weights, sums, places[line, slot], y)
                total += integral if was_covered else -integral
    return total / lines_per_pixel


@compiled_reordered
def _spans(polygon: np.ndarray) -> np.ndarray:
    """Return the least and greatest y of each run of edges, so that most runs can be passed by."""
    spans = np.empty(((len(polygon) + _RUN - 1) // _RUN, 2))
    for run in range(len(spans)):
        low = high = polygon[run * _RUN - 1, 1]
        for vertex in range(run * _RUN, min((run + 1) * _RUN, len(polygon))):
            low, high = min(low, polygon[vertex, 1]), max(high, polygon[vertex, 1])
        spans[run, 0], spans[run, 1] = low, high
    return spans


@_inlined
def _covers(polygon: np.ndarray, spans: np.ndarray, x: float, y: float) -> bool:
    winding = 0
    for start in range(0, len(polygon), _RUN):
        if not spans[start // _RUN, 0] <= y <= spans[start // _RUN, 1]:
            continue
        x0, y0 = polygon[start - 1, 0], polygon[start - 1, 1]
        for vertex in range(start, min(start + _RUN, len(polygon))):
            x1, y1 = polygon[vertex, 0], polygon[vertex, 1]
            if (y0 <= y) != (y1 <= y) and x0 + (y - y0) * (x1 - x0) / (y1 - y0) > x:
                winding += 1 if y1 > y0 else -1
            x0, y0 = x1, y1
    return winding != 0


@compiled_reordered
def edge_forces(
    polygon: np.ndarray, others: np.ndarray, weights: np.ndarray, points_per_edge: int
) -> np.ndarray:
    """Return how the union's integral changes as each quadrature point moves along its normal.

    Rows are (normal x, normal y, first derivative, Gauss-Newton curvature), edge by edge. Edge i
    ends at vertex i.
    """
    forces = np.zeros((len(polygon) * points_per_edge, 4))
    spans, their_spans = _spans(polygon), [_spans(others[other]) for other in range(len(others))]
    for edge in range(len(polygon)):
        x0, y0 = polygon[edge - 1, 0], polygon[edge - 1, 1]
        dx, dy = polygon[edge, 0] - x0, polygon[edge, 1] - y0
        length = np.sqrt(dx * dx + dy * dy) + 1e-12
        nx, ny = dy / length, -dx / length
        for point in range(points_per_edge):
            along = (point + 0.5) / points_per_edge
            x, y = x0 + along * dx, y0 + along * dy
            # The leaf's own polygon decides too: an inverted loop must not gain from background.
            inner = _covers(polygon, spans, x - _NUDGE * nx, y - _NUDGE * ny)
            exposure = int(inner) - int(_covers(polygon, spans, x + _NUDGE * nx, y + _NUDGE * ny))
            for other in range(len(others)):
                if exposure and _covers(others[other], their_spans[other], x, y):
                    exposure = 0
            outside = bilinear(weights, x + nx / 2, y + ny / 2)
            slope = outside - bilinear(weights, x - nx / 2, y - ny / 2)
            row, span = edge * points_per_edge + point, length / points_per_edge
            forces[row, 0], forces[row, 1] = nx, ny
            forces[row, 2] = exposure * bilinear(weights, x, y) * span
            forces[row, 3] = max(0.0, -exposure * slope) * span
    return forces
