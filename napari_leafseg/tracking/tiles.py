"""How far each small tile of one view has moved in another, and the map that explains most."""

from dataclasses import dataclass

import numpy as np

from napari_leafseg.compiling import compiled_finite
from napari_leafseg.geometry import projective_slopes
from napari_leafseg.tracking.views import View

_MATCHED = 0.5  # the correlation from which a tile's best place is believed
_TOLERANCE = 0.4  # pixels of the level
_AROUND = np.arange(-1, 2)


@dataclass(frozen=True, eq=False)
class Tiles:
    """The N tiles that found a match. Lengths are in pixels of the level."""

    places: np.ndarray  # (N, 2), from the level's middle, in units of `radius`
    moves: np.ndarray  # (N, 2)
    sharpness: np.ndarray  # (N, 2, 2): a straight edge says nothing of moves along it
    weights: np.ndarray  # (N,), up to 1
    radius: float
    size: float  # of a tile, in units of `radius`
    from_image: np.ndarray  # 3x3, to `places`
    likeness: float
    """The correlation of all the edges where they lie, with the middle counting most."""
    central_likeness: float
    """The same of the middle alone."""
    overlap: float
    """The share of the first view that the second shows."""

    def support(self, moves: np.ndarray | float = 0.0, within: float = _TOLERANCE) -> np.ndarray:
        """(N,) how far each tile bears out these moves."""
        misses = self.moves - moves
        squares = np.einsum("ni,nij,nj->n", misses, self.sharpness, misses)
        return self.weights / (1 + squares / within**2) ** 2

    def spread(self, support: np.ndarray) -> float:
        """How widely the supporting tiles lie: about 0.8 when they cover a square view."""
        shares = support**2 / (support @ support + 1e-12)
        return float(np.sqrt(shares @ ((self.places - shares @ self.places) ** 2).sum(1)))

    def correction(self, *kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The 3x3 map within the first image that explains the moves, and its support.

        `kinds` of map come simplest first, and each must do clearly better than those before.
        """
        best, support = np.zeros(8), self.support()
        slopes = projective_slopes(self.places, self.places)
        for basis in kinds:
            freedom = basis.shape[1]
            if len(slopes) < 1.5 * freedom:
                break
            design = slopes @ basis
            fitted = self._fit(design)
            gained = self.support(design @ fitted)
            if gained.sum() > 1.02 * support.sum() + 0.25 * freedom:
                best, support = basis @ fitted, gained
        change = np.eye(3) + np.append(best / self.radius, 0).reshape(3, 3)
        return np.linalg.inv(self.from_image) @ change @ self.from_image, support

    def _fit(self, design: np.ndarray) -> np.ndarray:
        """Least squares that listens less and less to the tiles that disagree."""
        freedom = design.shape[2]
        rows, sharp = design.reshape(-1, freedom), (self.sharpness @ design).reshape(-1, freedom)
        fitted = np.zeros(freedom)
        for within in (6, 3, 1.5, 0.8, 0.5, _TOLERANCE, _TOLERANCE):
            weighted = sharp.T * self.support(design @ fitted, within).repeat(2)
            normal = weighted @ rows + 1e-3 * np.eye(freedom)
            fitted = np.linalg.solve(normal, weighted @ self.moves.ravel())
        return fitted


def match_tiles(before: View, after: View, matrix: np.ndarray, side: int, reach: int) -> Tiles:
    """Look for each tile of `before` within `reach` pixels of where `matrix` puts it in `after`."""
    first, second = before.level(side), after.level(side)
    shape = first.edges.shape
    moved = second.seen_from(second.from_image @ matrix @ np.linalg.inv(first.from_image), shape)
    shown = np.isfinite(moved)
    ours, theirs = (first.edges, moved) if shown.all() else np.where(shown, [first.edges, moved], 0)
    tile = 8 if max(shape) <= 96 else 12 if max(shape) <= 200 else 16
    surfaces, centres = _correlate(ours.view(np.float32), theirs.view(np.float32), tile, reach + 1)
    found, moves, sharpness, heights = _peaks(surfaces)
    middle, radius = np.subtract(shape, 1) / 2, max(shape) / 2
    centring = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, radius]]) / radius
    places = (centres[found] - middle) / radius
    outward = np.minimum(0.3 + np.hypot(*places.T), 1)  # plants, which move, are mostly central
    return Tiles(
        places,
        moves,
        sharpness,
        np.minimum((heights - _MATCHED) / 0.3, 1) * outward,
        radius,
        tile / radius,
        centring @ first.from_image,
        _likeness(ours, theirs, 0.25),
        _likeness(ours, theirs, 2),
        float(shown.mean()),
    )


def _likeness(ours: np.ndarray, theirs: np.ndarray, focus: float) -> float:
    down, across = (np.hanning(n).astype(np.float32) ** focus for n in ours.shape)
    ours, theirs = (edges * (down[:, None] * across) for edges in (ours, theirs))
    energy = np.vdot(ours, ours).real * np.vdot(theirs, theirs).real
    return float(np.vdot(ours, theirs).real / (np.sqrt(energy) + 1e-6))


def _peaks(surfaces: np.ndarray) -> tuple[np.ndarray, ...]:
    """Which tiles match, and the place, shape and height of their correlation's peak."""
    count, width = surfaces.shape[:2]
    offsets = np.arange(1, width - 1) - width // 2
    inner = surfaces[:, 1:-1, 1:-1] - 0.002 * (offsets[:, None] ** 2 + offsets**2)  # ties stay put
    best = inner.reshape(count, (width - 2) ** 2).argmax(1)
    rows, columns = np.add(np.divmod(best, width - 2), 1)
    heights = surfaces[np.arange(count), rows, columns]
    found = np.flatnonzero(heights > _MATCHED)
    rows, columns = rows[found], columns[found]
    near = surfaces[
        found[:, None, None],
        rows[:, None, None] + _AROUND[:, None],
        columns[:, None, None] + _AROUND,
    ].T  # (column, row, tile)
    down, across = (near[1, 2] - near[1, 0]) / 2, (near[2, 1] - near[0, 1]) / 2
    a = np.maximum(2 * near[1, 1] - near[1, 2] - near[1, 0], 0) + 0.01
    c = np.maximum(2 * near[1, 1] - near[2, 1] - near[0, 1], 0) + 0.01
    limit = 0.95 * np.sqrt(a * c)
    b = ((near[0, 2] + near[2, 0] - near[0, 0] - near[2, 2]) / 4).clip(-limit, limit)
    steps = np.column_stack([c * down - b * across, a * across - b * down])
    steps = (steps / (a * c - b * b)[:, None]).clip(-1, 1)
    sharpness = (np.array([[a, b], [b, c]]) / np.maximum(np.maximum(a, c), 0.1)).T
    return found, np.column_stack([rows, columns]) - width // 2 + steps, sharpness, heights[found]


@compiled_finite
def _correlate(
    ours: np.ndarray, theirs: np.ndarray, tile: int, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's correlation at each move, and its centre. Rows alternate real and imaginary."""
    height, width = ours.shape[0], ours.shape[1] // 2
    down, across = max((height - 2) // tile, 0), max((width - 2) // tile, 0)
    padded = np.zeros((height + 2 * reach, 2 * (width + 2 * reach)), np.float32)
    for row in range(height):
        for column in range(2 * width):
            padded[row + reach, column + 2 * reach] = theirs[row, column]
    surfaces = np.zeros((down * across, 2 * reach + 1, 2 * reach + 1), np.float32)
    centres = np.zeros((down * across, 2))
    own = np.zeros((tile, 2 * tile), np.float32)
    floor = 0.02 * tile * tile  # keeps faint tiles from matching
    for index in range(down * across):
        top = (height - down * tile) // 2 + index // across * tile
        left = (width - across * tile) // 2 + index % across * tile
        energy = row_sum = column_sum = 0.0
        for row in range(tile):
            for column in range(2 * tile):
                value = own[row, column] = ours[top + row, 2 * left + column]
                energy += value * value
                row_sum += value * value * row
                column_sum += value * value * (column // 2)
        if energy < floor:
            continue
        centres[index, 0], centres[index, 1] = top + row_sum / energy, left + column_sum / energy
        for i in range(2 * reach + 1):
            for j in range(2 * reach + 1):
                product = other = np.float32(0)
                for row in range(tile):
                    mine, line = own[row], padded[top + i + row, 2 * (left + j) :]
                    for column in range(2 * tile):
                        product += mine[column] * line[column]
                        other += line[column] * line[column]
                surfaces[index, i, j] = product / np.sqrt((energy + floor) * (other + floor))
    return surfaces, centres
