"""What goes into the evidence network, and what its output channels mean."""

import numpy as np

STRIDE = 32
"""The network takes images whose sides are multiples of this."""

# The `fine` output has the input's resolution. All three channels are logits.
PLANT, BORDER, DEPTH = range(3)
FINE_CHANNELS = 3

# The `coarse` output has half of it.
EMBEDDING = slice(0, 6)
DIRECTION = slice(6, 8)
CENTRE = 8
COARSE_CHANNELS = 9

_PIXELS_PER_EMBEDDING_UNIT = 32
_LEVEL_SAMPLES = 60_000
_HALF = 0.501  # so that a level midway between two rounds up, whatever its number type


def embedding_grid(rows: int, columns: int) -> np.ndarray:
    """Return the (6, rows, columns) position term that is added to the raw embedding."""
    grid = np.zeros((EMBEDDING.stop, rows, columns), np.float32)
    grid[:2] = np.indices((rows, columns)) * (2 / _PIXELS_PER_EMBEDDING_UNIT)
    return grid


@np.errstate(over="ignore", invalid="ignore")  # Floats may span anything.
def as_rgb8(image: np.ndarray) -> np.ndarray:
    """Return any grey or colour image as (H, W, 3) uint8 that spans its range.

    Bit depth and exposure then make no difference. Colour keeps its zero, so hues stay true;
    one channel has none, as it may hold temperatures. Alpha is dropped and NaN becomes black.
    """
    channels = np.atleast_3d(image)
    channels = channels[..., :3] if channels.shape[2] >= 3 else channels[..., :1]
    step = max(1, int((channels[..., 0].size / _LEVEL_SAMPLES) ** 0.5))
    sample = channels[::step, ::step].astype(np.float32)
    is_grey = np.array_equal(sample[..., 1:], sample[..., :-1], equal_nan=True)
    finite = sample[np.isfinite(sample)]
    low, high = np.percentile(finite, [0.02, 99.98]) if finite.size else (0.0, 0.0)
    if low == high and finite.size:  # a seedling on a ground of one value
        low, high = finite.min(), finite.max()
    low = low if is_grey else 0.0
    gain = 255 / (high - low) if high > low else 0.0

    def stretch(values: np.ndarray) -> np.ndarray:
        scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(gain) + _HALF
        return np.nan_to_num(scaled, copy=False).clip(0, 255, out=scaled).astype(np.uint8)

    table = None
    if image.dtype in (np.uint8, np.uint16) and channels.size > 4 * np.iinfo(image.dtype).max:
        table = stretch(np.arange(np.iinfo(image.dtype).max + 1))
    out = np.empty((*channels.shape[:2], 3), np.uint8)
    for row in range(0, len(out), 256):  # in strips, to keep large photos in little memory
        strip = channels[row : row + 256]
        out[row : row + 256] = stretch(strip) if table is None else table.take(strip)
    return out


def network_input(rgb: np.ndarray) -> np.ndarray:
    """Return (N, H, W, 3) values from 0 to 255 as the network's (N, 3, H, W) float32 input."""
    return np.moveaxis(rgb, -1, 1).astype(np.float32, order="C") * np.float32(4 / 255) - 2
