"""Lattices through points. A lattice is the 3x3 map to pixels from whole-numbered places."""

import numpy as np

from napari_leafseg.geometry import SIMILARITY, project, projective_slopes, translation

_NEAREST = 20  # plants; further off, a tilt would blur the pattern
_TURNS = np.radians(np.arange(-45, 45, 1.5))
_PITCHES = np.geomspace(0.8, 1.7, 50)  # of the usual distance to a plant's neighbour
_LEAST_GAP = 0.07  # of the pitch


def rough_lattice(points: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Return a rectangular lattice near two or more (N, 2) points, best round `middle`.

    Its first axis is the one that runs more nearly down the image.
    """
    points = points[np.hypot(*(points - middle).T).argsort()[:_NEAREST]]
    distances = np.linalg.norm(points - points[:, None], axis=2)
    pitches = _PITCHES * max(np.median(np.sort(distances, 1)[:, 1]), 1.0)
    sin, cos = np.sin(_TURNS), np.cos(_TURNS)
    axes = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    along = axes @ (points - points[0]).T  # (turn, axis, point)
    waves = np.exp(2j * np.pi * along[..., None] / pitches).mean(2)
    scores = np.abs(waves) - 0.1 * np.abs(np.log(_PITCHES / 1.05))
    turn = (scores.max(2).sum(1) - 0.2 * np.abs(_TURNS)).argmax()
    chosen = scores[turn].argmax(1)
    single = np.ptp(along[turn], axis=1) < 0.6 * pitches[chosen]
    chosen = np.where(single, chosen[::-1], chosen)  # one row says nothing of the next
    phases = np.angle(waves[turn, [0, 1], chosen]) / (2 * np.pi)
    lattice = np.eye(3)
    lattice[:2, :2] = axes[turn].T * pitches[chosen]
    lattice[:2, 2] = points[0] + lattice[:2, :2] @ phases
    return lattice


def fit_lattice(places: np.ndarray, points: np.ndarray, tilted: bool) -> np.ndarray:
    """Return the lattice that takes (N, 2) `places` closest to `points`, by least squares.

    It has square corners unless it may be `tilted`. A single row is taken to have square cells.
    """
    middle, spread = points.mean(0), points.std(0).max()
    centring = np.array([[spread, 0, middle[0]], [0, spread, middle[1]], [0, 0, 1]])
    targets, is_one_row = (points - middle) / spread, not np.ptp(places, axis=0).all()
    if tilted and np.linalg.matrix_rank(projective_slopes(places, places).reshape(-1, 8)) == 8:
        design = projective_slopes(places, targets).reshape(-1, 8)
        entries = np.linalg.lstsq(design, targets.ravel())[0]
        return centring @ np.append(entries, 1).reshape(3, 3)
    lattice = _similar(places, targets, leaning=tilted and len(places) > 3 and is_one_row)
    if not is_one_row:
        along = project(np.linalg.inv(lattice), targets)
        stretch = np.eye(3)
        for axis in 0, 1:
            stretch[axis, [axis, 2]] = np.polyfit(places[:, axis], along[:, axis], 1)
        lattice = lattice @ stretch
    return centring @ lattice


def _similar(places: np.ndarray, targets: np.ndarray, leaning: bool) -> np.ndarray:
    """Fit a turn, a zoom and a shift. A single row may also be `leaning` away along its length."""
    middle, axis = places.mean(0), np.ptp(places, axis=0).argmax()
    own = places - middle
    design = projective_slopes(own, targets).reshape(-1, 8)
    basis = np.column_stack([SIMILARITY, np.eye(8)[6 + axis]]) if leaning else SIMILARITY
    entries = basis @ np.linalg.lstsq(design @ basis, targets.ravel())[0]
    return np.append(entries, 1).reshape(3, 3) @ translation(-middle)


def run_without_gaps(offsets: np.ndarray, is_row: np.ndarray, start: int) -> slice:
    """Return the rows round `start` that follow each other evenly, as those of one tray do.

    `offsets` is (rows, columns, 2): how far each pot lies from its place, in pitches, or NaN.
    """
    steps = np.diff(offsets, axis=0)
    known = np.isfinite(steps[..., 0])
    linked = is_row[:-1] & is_row[1:]
    if len(rows := np.flatnonzero(linked & known.any(1))) > 1:
        usual = np.nanmedian(steps[rows], 1)
        # Pots that stand loose scatter. A gap must stand out from that.
        scatter = np.nanmedian(np.linalg.norm(steps[rows] - usual[:, None], axis=2))
        plain = usual[usual[:, 0].argsort()[(len(rows) - 1) // 2]]
        least = np.maximum(_LEAST_GAP, 5 * scatter / np.sqrt(known[rows].sum(1)))
        linked[rows] = np.linalg.norm(usual - plain, axis=1) < least
    runs = np.append(0, ~linked).cumsum()
    own = np.flatnonzero(runs == runs[start])
    return slice(own[0], own[-1] + 1)
