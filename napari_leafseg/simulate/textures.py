"""Random draws, noise fields and small raster helpers.

Colour rasters are float32 (3, H, W) on a 0..1 display scale: planes first, because
broadcasting over a last axis of three is slow.
"""

import colorsys
import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from scipy import ndimage

from napari_leafseg.errors import LeafsegError

Shape = tuple[int, ...]
Point = tuple[float, float]
Range = tuple[float, float]

_BANK_SIDE = 1024


def chance(rng: Generator, probability: float) -> bool:
    return rng.random() < probability


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * math.pow(high / low, rng.random())


def sometimes(rng: Generator, probability: float, low: float, high: float) -> float:
    """A uniform draw with the given probability, otherwise 0."""
    return rng.uniform(low, high) if chance(rng, probability) else 0.0


def choose(rng: Generator, shares: Mapping[str, float], given: str | None = None) -> str:
    """The given name, checked, or else one drawn in proportion to its share."""
    if given is None:
        weights = np.array(list(shares.values()))
        return str(rng.choice(list(shares), p=weights / weights.sum()))
    if given not in shares:
        raise LeafsegError(f"The simulator has no '{given}'. Choose from {', '.join(shares)}.")
    return given


def hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    """A (3, 1, 1) colour; hue is in degrees."""
    rgb = colorsys.hsv_to_rgb(hue / 360 % 1, min(max(saturation, 0), 1), value)
    return np.array(rgb, np.float32).reshape(3, 1, 1)


def random_hsv(rng: Generator, hue: Range, saturation: Range, value: Range) -> np.ndarray:
    return hsv(rng.uniform(*hue), rng.uniform(*saturation), rng.uniform(*value))


def tint(rng: Generator, spread: float) -> np.ndarray:
    """(3, 1, 1) channel gains around 1."""
    return np.exp(rng.normal(0, spread, (3, 1, 1))).astype(np.float32)


@cache
def _bank() -> Image.Image:
    white = np.random.default_rng(0).standard_normal((_BANK_SIDE, _BANK_SIDE), np.float32)
    smooth = ndimage.gaussian_filter(white, 1.5, mode="wrap")
    return Image.fromarray(smooth / smooth.std())


def noise(rng: Generator, shape: Shape, blob: float) -> np.ndarray:
    """Smooth (H, W) noise of about unit spread, whose blobs are about `blob` pixels wide."""
    zoom = max(blob / 4.5, 0.5, max(shape) / (_BANK_SIDE - 2))
    height, width = shape[0] / zoom, shape[1] / zoom
    top, left = rng.uniform(0, _BANK_SIDE - 1 - height), rng.uniform(0, _BANK_SIDE - 1 - width)
    box = (left, top, left + width, top + height)
    resample = Image.Resampling.BICUBIC if zoom > 2 else Image.Resampling.BILINEAR
    return np.asarray(_bank().resize((shape[1], shape[0]), resample, box))


def step(values: np.ndarray) -> np.ndarray:
    """Clip to 0..1."""
    return values.clip(0.0, 1.0)


def to_bytes(values: np.ndarray) -> np.ndarray:
    return (step(values) * 255 + 0.5).astype(np.uint8)


def to_floats(picture: Image.Image | np.ndarray) -> np.ndarray:
    return np.asarray(picture, np.float32) * (1 / 255)


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur of an (H, W) plane on 0..1, at eight-bit precision."""
    return to_floats(Image.fromarray(to_bytes(plane)).filter(ImageFilter.GaussianBlur(sigma)))


def shift(plane: np.ndarray, offset: Point) -> np.ndarray:
    """Move an (H, W) plane by whole (row, column) pixels, filling with 0."""
    top, left = -round(offset[0]), -round(offset[1])
    box = (left, top, left + plane.shape[1], top + plane.shape[0])
    return np.asarray(Image.fromarray(plane).crop(box))


def offsets(shape: Shape, origin: Point) -> tuple[np.ndarray, np.ndarray]:
    """Row (H, 1) and column (1, W) distances from `origin`."""
    rows = np.arange(shape[0], dtype=np.float32)[:, None] - float(origin[0])
    columns = np.arange(shape[1], dtype=np.float32)[None] - float(origin[1])
    return rows, columns


def turned(shape: Shape, origin: Point, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) distances along and across the direction (sin, cos) of `angle`."""
    rows, columns = offsets(shape, origin)
    sin, cos = math.sin(angle), math.cos(angle)
    return rows * sin + columns * cos, rows * cos - columns * sin


def mix(raster: np.ndarray, colour: np.ndarray, amount: np.ndarray | float) -> None:
    """Paint `colour` over `raster` in place."""
    raster += (colour - raster) * amount


def window(shape: Shape, low: np.ndarray, high: np.ndarray) -> tuple[slice, slice] | None:
    """The pixels between two (row, column) corners, or None if next to none are in the image."""
    top, left = max(math.floor(low[0]), 0), max(math.floor(low[1]), 0)
    bottom, right = min(math.ceil(high[0]) + 1, shape[0]), min(math.ceil(high[1]) + 1, shape[1])
    if bottom - top < 2 or right - left < 2:
        return None
    return slice(top, bottom), slice(left, right)
