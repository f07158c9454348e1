"""The base, tip and blade/petiole transitions of any outline."""

import numpy as np

from napari_leafseg.geometry import interpolate, oriented, resample

PETIOLE_WIDTH = 0.35  # of the blade's greatest width
_SECTIONS = 80


def find_landmarks(outline: np.ndarray, centre: np.ndarray | tuple[float, float]) -> np.ndarray:
    """Return (4, 2): base, transition, tip and transition of a closed (N, 2) outline.

    From the widest section towards the centre, the blade ends where the width first falls below
    35 % of the greatest, or else at the last section.
    """
    points = resample(oriented(np.asarray(outline, float)), 400)
    radii = np.hypot(*(points - centre).T)
    points, radii = (np.roll(values, -radii.argmin(), 0) for values in (points, radii))
    tip = radii.argmax()
    # Sections are arcs about the centre, so that a bent leaf is measured across, too.
    sections = np.linspace(radii[0], radii[tip], _SECTIONS + 2)[1:-1]
    sides = []
    for from_tip in np.arange(tip, -1, -1), np.arange(tip, len(points) + 1) % len(points):
        falling = np.minimum.accumulate(radii[from_tip])
        sides.append(interpolate(-sections, -falling, points[from_tip]))
    widths = np.hypot(*(sides[0] - sides[1]).T)
    narrow = np.flatnonzero(widths[: widths.argmax()] < PETIOLE_WIDTH * widths.max())
    cut = narrow[-1] if len(narrow) else 0
    return np.array([points[0], sides[0][cut], points[tip], sides[1][cut]])


def blade_outline(outline: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the polygon that runs from one transition over the tip to the other."""
    points = resample(np.asarray(outline, float), 400)
    first, tip, second = np.linalg.norm(points - landmarks[1:, None], axis=2).argmin(1)
    if (tip - first) % len(points) > (second - first) % len(points):
        first, second = second, first
    return np.roll(points, -first, 0)[: (second - first) % len(points) + 1]
