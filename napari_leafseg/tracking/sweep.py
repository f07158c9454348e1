"""Rough placings of one view on another, from trying every turn, zoom and shift on thumbnails."""

import math

import numpy as np
from scipy import fft

from napari_leafseg.geometry import project
from napari_leafseg.tracking.views import View

_SIDE = 56
_GRID = 96  # of the transforms, with room for shifts of about a third of the view
_ZOOMS = 1.1 ** np.arange(-6, 7)
_TURNS = np.radians(np.arange(0, 90, 6))  # the other quarters need no resampling
_QUARTER = np.array([[0, 1, 0], [-1, 0, _GRID - 1], [0, 0, 1]])


def rough_placings(before: View, after: View, count: int) -> list[np.ndarray]:
    """Up to `count` different 3x3 similarities from `before` to `after`, the best first."""
    first = before.level(_SIDE)
    ours = first.edges - first.edges.mean()
    middle = np.subtract(ours.shape, 1) / 2
    spectrum = fft.fft2(ours, (_GRID, _GRID)).conj()
    ours_energy = float(np.vdot(ours, ours).real)
    found = []
    for zoom in _ZOOMS:
        second = after.level(round(max(ours.shape) / zoom))
        for turn in _TURNS:
            sin, cos = math.sin(turn), math.cos(turn)
            placing = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            centre = np.subtract(second.edges.shape, 1) / 2
            placing[:2, 2] = centre - placing[:2, :2].sum(1) * (_GRID - 1) / 2
            theirs = second.seen_from(placing, (_GRID, _GRID))
            shown = np.isfinite(theirs)
            theirs = np.where(shown, theirs - theirs[shown].sum() / max(shown.sum(), 1), 0)
            theirs = theirs.astype(np.complex64)
            energy = math.sqrt(ours_energy * np.vdot(theirs, theirs).real) + 1e-6
            for quarter, score in enumerate(_correlations(spectrum, theirs)):
                peak = np.array(divmod(score.argmax(), _GRID))
                shifting = np.eye(3)
                shifting[:2, 2] = (peak + middle) % _GRID - middle
                on_level = placing @ np.linalg.matrix_power(_QUARTER, quarter) @ shifting
                matrix = np.linalg.inv(second.from_image) @ on_level @ first.from_image
                found.append((score[*peak] / energy, matrix))
    kept: list[np.ndarray] = []
    for _, matrix in sorted(found, key=lambda pair: -pair[0]):
        if all(apart(before, matrix, other) > 0.1 for other in kept):
            kept.append(matrix)
            if len(kept) == count:
                break
    return kept


def fits_as_well_elsewhere(before: View, after: View, matrix: np.ndarray, side: int) -> bool:
    """Whether a long shift or some quarter turns suit two views nearly as well as `matrix`."""
    first, second = before.level(side), after.level(side)
    ours, between = first.edges, second.from_image @ matrix @ np.linalg.inv(first.from_image)
    theirs = np.nan_to_num(second.seen_from(between, ours.shape))
    scores = _correlations(fft.fft2(ours, (_GRID, _GRID)).conj(), theirs)
    scores /= math.sqrt(np.vdot(ours, ours).real * np.vdot(theirs, theirs).real) + 1e-6
    here, near = scores[0, 0, 0], np.arange(-5, 6)
    scores[0][np.ix_(near, near)] = 0
    if 1 - here > 0.75 * (1 - scores.max()) + 0.002:
        return True
    if here > 0.9:
        return False
    # The middle may be a tray that was turned, while the bench round it stayed.
    middle = ours * np.outer(*(np.hanning(n).astype(np.float32) ** 2 for n in ours.shape))
    scores = _correlations(fft.fft2(middle, (_GRID, _GRID)).conj(), theirs)
    return bool(scores[1:].max() > scores[0][np.ix_(near, near)].max())


def _correlations(spectrum: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(4, GRID, GRID) scores of each quarter turn of `edges`, at each shift."""
    quarters = np.zeros((4, _GRID, _GRID), np.complex64)
    for quarter, grid in enumerate(quarters):
        turned = np.rot90(edges, quarter) * (-1) ** quarter  # the angles are doubled
        grid[: turned.shape[0], : turned.shape[1]] = turned
    return fft.ifft2(fft.fft2(quarters, overwrite_x=True) * spectrum, overwrite_x=True).real


def apart(view: View, one: np.ndarray, other: np.ndarray) -> float:
    """How far two maps from a view differ near its corners, as a share of its longer side."""
    shape = view.planes.shape[1:]
    corners = np.array([[0.1, 0.1], [0.1, 0.9], [0.9, 0.1], [0.9, 0.9]]) * shape
    difference = view.from_image @ np.linalg.solve(one, other) @ np.linalg.inv(view.from_image)
    return float(np.hypot(*(project(difference, corners) - corners).T).max() / max(shape))
