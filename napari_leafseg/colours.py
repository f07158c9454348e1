"""The colour of each leaf id, the same in the viewer and in the overlays."""

import numpy as np

# From the colour-blind safe sets of Okabe & Ito and of Paul Tol, without their greens and dark
# colours, which vanish on leaves and soil.
PALETTE = np.array(
    [
        (230, 159, 0),
        (86, 180, 233),
        (238, 51, 119),
        (240, 228, 66),
        (0, 114, 178),
        (255, 170, 187),
        (213, 94, 0),
        (153, 221, 255),
        (170, 68, 153),
        (221, 221, 221),
        (68, 187, 153),
    ],
    np.uint8,
)
PALETTE.setflags(write=False)


def leaf_colour(leaf_id: int | np.ndarray) -> np.ndarray:
    """Return the uint8 RGB colour (3,) of a leaf id, or (..., 3) for an array of ids from 1."""
    return PALETTE[(np.asarray(leaf_id, int) - 1) % len(PALETTE)]
