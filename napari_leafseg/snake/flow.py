"""Gradient vector flow: the slope of an edge map, spread to where the map is flat."""

import numpy as np

from napari_leafseg.compiling import compiled_unchecked

SMOOTHNESS = 0.1
ITERATIONS = 30


def gradient_vector_flow(edges: np.ndarray, iterations: int = ITERATIONS) -> np.ndarray:
    """Return the (2, H, W) flow of an (H, W) edge map, along rows and along columns."""
    padded = np.pad(edges.astype(np.float32), 1, mode="edge")
    slope = np.stack([padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]])
    slope /= 2
    grip = (0.2 / SMOOTHNESS) * (slope**2).sum(0)
    freedom = 1 / (1 + grip)
    return np.stack([_spread(part, grip * part * freedom, freedom, iterations) for part in slope])


@compiled_unchecked
def _spread(start: np.ndarray, held: np.ndarray, freedom: np.ndarray, steps: int) -> np.ndarray:
    """With Δt = 0.2/μ, a step mixes five neighbours' mean with the slope, so it cannot diverge."""
    rows, columns = start.shape
    old = np.zeros((rows + 2, columns + 2), np.float32)
    new = old.copy()
    old[1:-1, 1:-1] = start
    fifth = np.float32(0.2)
    for _ in range(steps):
        for column in range(columns + 2):
            old[0, column], old[rows + 1, column] = old[1, column], old[rows, column]
        for row in range(rows):
            above, here, below, out = old[row], old[row + 1], old[row + 2], new[row + 1]
            here[0], here[columns + 1] = here[1], here[columns]
            for c in range(columns):
                total = here[c] + here[c + 1] + here[c + 2] + above[c + 1] + below[c + 1]
                out[c + 1] = fifth * total * freedom[row, c] + held[row, c]
        old, new = new, old
    return old[1:-1, 1:-1]
