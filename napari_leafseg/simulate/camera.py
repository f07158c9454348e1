"""Turns a painted raster into what a camera would record."""

import io
import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from napari_leafseg.simulate.textures import (
    chance,
    log_uniform,
    noise,
    offsets,
    step,
    tint,
    to_bytes,
)


def _expose(rng: Generator, raster: np.ndarray, modality: str) -> np.ndarray:
    """Uneven light, white balance and tone. Returns three planes in colour, otherwise one."""
    shape = raster.shape[1:]
    side = max(shape)
    rows, columns = offsets(shape, (shape[0] * rng.random(), shape[1] * rng.random()))
    gain = 1 + (rng.normal(0, 0.12) * rows + rng.normal(0, 0.12) * columns) / side
    gain *= 1 - rng.uniform(0, 0.22) * (rows**2 + columns**2) / side**2
    if chance(rng, 0.12):  # the shadow of a rack or a lamp
        shade = step(noise(rng, shape, side * 0.8) * rng.uniform(1, 6))
        gain *= 1 - rng.uniform(0.1, 0.35) * shade
    raster = raster * (gain * math.exp(rng.normal(0.04, 0.1)))
    if modality == "colour":
        grey = 0.3 * raster[0] + 0.55 * raster[1] + 0.15 * raster[2]
        raster = grey + (raster - grey) * rng.uniform(0.8, 1.2)
        raster *= tint(rng, 0.13 if chance(rng, 0.1) else 0.035)
    else:
        weights = rng.dirichlet((2, 5, 1)).astype(np.float32)
        raster = (raster * weights[:, None, None]).sum(axis=0, keepdims=True)
        if modality == "thermal" and chance(rng, 0.6):  # leaves are usually cooler than the soil
            raster = 1 - raster
    raster -= 0.55 * np.maximum(raster - 0.8, 0)  # cameras roll highlights off before they clip
    raster = step(raster) ** math.exp(rng.normal(0, 0.13))
    if modality != "fluorescence" and chance(rng, 0.3):
        haze = rng.uniform(0, 0.13)
        raster = raster * (1 - haze) + haze
    return raster


def _sensor_zoom(rng: Generator, modality: str, diameter: float) -> float:
    """Sensor pixels for each image pixel: below 1, the image is an enlargement."""
    if chance(rng, 0.85 if modality == "thermal" else 0.25):
        return min(1.0, max(log_uniform(rng, 26, 130) / diameter, 0.14))
    return rng.uniform(0.6, 1) if diameter > 120 and chance(rng, 0.3) else 1.0


def _add_noise(rng: Generator, picture: Image.Image, spread: float) -> Image.Image:
    pixels = np.asarray(picture, np.float32)
    grain = rng.standard_normal((picture.height, picture.width), np.float32) * spread
    if pixels.ndim == 3:
        blob, colourful = rng.uniform(2, 4), spread * rng.uniform(0, 1)
        for channel in range(3):
            pixels[..., channel] += grain + colourful * noise(rng, grain.shape, blob)
    else:
        pixels += grain * (0.4 + pixels / 160)
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))


def _smear_colour(picture: Image.Image, sigma: float) -> Image.Image:
    """Blur colour but not brightness, as a cheap camera's noise reduction does."""
    luma, *chroma = picture.convert("YCbCr").split()
    soft = [plane.filter(ImageFilter.GaussianBlur(sigma)) for plane in chroma]
    return Image.merge("YCbCr", [luma, *soft]).convert("RGB")


def _compress(rng: Generator, picture: Image.Image, worst: int) -> Image.Image:
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=int(rng.integers(worst, 97)), subsampling=2)
    return Image.open(stream)


def _to_picture(raster: np.ndarray) -> Image.Image:
    planes = [Image.fromarray(plane) for plane in to_bytes(raster)]
    return Image.merge("RGB", planes) if len(planes) == 3 else planes[0]


def photograph(rng: Generator, raster: np.ndarray, modality: str, diameter: float) -> np.ndarray:
    """A uint8 (H, W, 3) or (H, W) image of a (3, H, W) raster whose plants span `diameter` px."""
    picture = _to_picture(_expose(rng, raster, modality))
    size = picture.size
    zoom = _sensor_zoom(rng, modality, diameter)
    sensor = (max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom)))
    picture = picture.resize(sensor, Image.Resampling.HAMMING)
    if chance(rng, 0.75):
        softest = min(1.3, 0.45 + diameter * zoom / 280)
        picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, softest)))
    spread = log_uniform(rng, 0.6, 7 if modality == "colour" else 10) * math.sqrt(zoom)
    picture = _add_noise(rng, picture, spread)
    if chance(rng, 0.3):
        sharpen = ImageFilter.UnsharpMask(rng.uniform(0.8, 2.5), int(rng.integers(30, 130)), 0)
        picture = picture.filter(sharpen)
    elif chance(rng, 0.2):  # local tone mapping leaves broad halos
        radius = max(2.0, diameter * zoom * rng.uniform(0.01, 0.04))
        picture = picture.filter(ImageFilter.UnsharpMask(radius, int(rng.integers(15, 55)), 0))
    if modality == "colour" and chance(rng, 0.15):
        picture = _smear_colour(picture, rng.uniform(0.6, 1.6))
    if chance(rng, 0.5):
        picture = _compress(rng, picture, worst=50 if diameter * zoom > 120 else 82)
    resample = Image.Resampling.BILINEAR if chance(rng, 0.5) else Image.Resampling.BICUBIC
    return np.array(picture.resize(size, resample))


def pad_crop(rng: Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Black out margins of the image and its labels in place, as padding round a crop does."""
    for turns in range(4):
        if chance(rng, 0.55):
            margin = round(rng.uniform(0.02, 0.2) * len(labels))
            np.rot90(image, turns)[:margin] = 0
            np.rot90(labels, turns)[:margin] = 0
