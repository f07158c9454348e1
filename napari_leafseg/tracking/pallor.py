"""Tell white grains, such as perlite, from foliage that is plainly coloured.

The network also reads grey images, so it goes mostly by shape, and grains can lie like leaves.
"""

import numpy as np

_COLOURED = 0.25  # the saturation from which foliage differs from a tinted grey
_PALE = 0.45  # of the foliage's saturation
_WHITE = 140  # a darker grey is a pale stalk, or gloss


def foliage_colour(colours: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the one of (N, 3) colours that a quarter of the area is more saturated than."""
    order = _saturation(colours).argsort()
    return colours[order[np.searchsorted(areas[order].cumsum(), 0.75 * areas.sum())]]


def are_pale(colours: np.ndarray, foliage: np.ndarray) -> np.ndarray:
    """Tell which of (N, 3) colours are brighter and far greyer than the `foliage`."""
    usual = _saturation(foliage)
    is_grey = _saturation(colours) < _PALE * usual
    return is_grey & (colours.mean(1) > max(foliage.mean(), _WHITE)) & (usual > _COLOURED)


def _saturation(colours: np.ndarray) -> np.ndarray:
    return np.ptp(colours, axis=-1) / (colours.max(-1) + 20)
