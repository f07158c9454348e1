"""The mean colours of leaves and plants."""

from collections.abc import Sequence

import numpy as np

from napari_leafseg.leaves import Leaf
from napari_leafseg.traits.columns import Row

CHANNELS = ("red_mean", "green_mean", "blue_mean")
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_OVERSHOOT = 1.5  # Processed floats pass their white a little.


def leaf_colours(leaves: Sequence[Leaf], image: np.ndarray) -> dict[int, Row]:
    """Return, by id, the colour of each leaf's visible pixels. A grey image has none."""
    if image.ndim < 3 or image.shape[2] < 3:
        return {}
    means, is_grey = {}, True
    for leaf in leaves:
        values = image[leaf.pixels.slices][leaf.pixels.mask][:, :3]
        if image.dtype.kind == "f":
            values = values[np.isfinite(values).all(1)]
        if len(values):
            means[leaf.id] = np.array([channel.mean(dtype=float) for channel in values.T])
            is_grey = is_grey and bool((values == values[:, :1]).all())
    if is_grey:
        return {}
    gain = 255 / _white(image)
    return {leaf: colour_row(mean * gain) for leaf, mean in means.items()}


def plant_colour(leaves: Sequence[Row]) -> Row:
    """Return the colour of all visible pixels, from the rows of a plant's leaves."""
    coloured = [row for row in leaves if row.get("red_mean") is not None]
    if not coloured:
        return {}
    table = np.array([[row[name] for name in ("area_px", *CHANNELS)] for row in coloured], float)
    return colour_row(np.average(table[:, 1:], 0, table[:, 0]))


def colour_row(mean: np.ndarray) -> Row:
    red, green, blue = mean.tolist()
    total = 2 * green + red + blue
    row: Row = dict(zip(CHANNELS, (red, green, blue), strict=True))
    return row | {"greenness": (2 * green - red - blue) / total if total > 0 else None}


def _white(image: np.ndarray) -> float:
    """Files do not say that they hold 12 bits in 16, or whether floats end at 1 or at 255."""
    if image.dtype == np.uint8:
        return 255
    colours = image[..., :3]
    top = float(colours.max(initial=0, where=np.isfinite(colours)))
    slack = _OVERSHOOT if image.dtype.kind == "f" else 1
    return next((scale for scale in _FULL_SCALES if top <= scale * slack), top)
