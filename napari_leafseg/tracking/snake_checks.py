"""Whether a contour that a snake found can be believed."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_leafseg.geometry import regions_of

_RING = 4
_GROUND_LIKE = 0.35  # of the leaves' usual contrast with the ground
_CLEAR = 2.0  # times the ground's own spread
_SURE_AREA = 100


def confidence_of(
    outline: np.ndarray, support: float, area: int, growth: float, share: float
) -> float:
    """Weigh the flags: a low mean f, a jump in area, and crossing another contour or itself.

    `support` is the mean f, and `share` what other leaves left of the outline's pixels.
    """
    odds = 0.8 + min(support, 2.0) - 3 * abs(np.log(growth)) - 6 * (1 - share)
    odds += 2 * min(np.log(area / _SURE_AREA), 0.0) - _crosses_itself(outline)
    return float(expit(odds))


def on_ground(labels: np.ndarray, image: np.ndarray) -> set[int]:
    """Return the ids that look like the ground around the leaves, when most leaves do not.

    A gap between leaves has edges all round, so edges alone cannot tell it from a leaf.
    """
    channels, leaves = np.atleast_3d(image)[..., :3], labels > 0
    ring = channels[ndimage.maximum_filter(leaves, 2 * _RING + 1) & ~leaves].astype(float)
    ring = ring[np.isfinite(ring).all(1)]
    if not len(ring):
        return set()
    ground = np.median(ring, 0)

    def contrast(values: np.ndarray) -> float:
        distances = np.linalg.norm(values - ground, axis=1)
        return float(np.median(np.nan_to_num(distances)))

    usual = contrast(channels[leaves])
    if usual <= _CLEAR * contrast(ring):
        return set()
    return {
        leaf_id
        for leaf_id, pixels in regions_of(labels).items()
        if contrast(channels[pixels.slices][pixels.mask]) < _GROUND_LIKE * usual
    }


def _crosses_itself(outline: np.ndarray) -> bool:
    starts = outline @ [1, 1j]
    sides = np.roll(starts, -1) - starts
    turns = (sides.conj()[:, None] * (starts - starts[:, None])).imag
    straddles = turns * np.roll(turns, -1, 1) < -1e-9
    return bool((straddles & straddles.T).any())
