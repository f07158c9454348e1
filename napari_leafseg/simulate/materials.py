"""Surfaces that plants grow on or beside, as (3, H, W) rasters.

`scale` is the width of a typical pot in pixels, which sets the size of grains and patterns.
"""

import math

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.textures import (
    Shape,
    chance,
    log_uniform,
    mix,
    noise,
    random_hsv,
    sometimes,
    step,
    tint,
    turned,
)


def plastic_colour(rng: Generator) -> np.ndarray:
    palette = [
        ((8, 30), (0.5, 0.85), (0.5, 0.88)),  # terracotta
        ((0, 360), (0, 0.25), (0.04, 0.2)),  # black
        ((180, 280), (0, 0.25), (0.2, 0.6)),  # grey
        ((0, 360), (0, 0.08), (0.7, 0.97)),  # white
        ((115, 175), (0.4, 0.9), (0.2, 0.6)),  # green
        ((195, 235), (0.45, 0.95), (0.35, 0.9)),  # blue
        ((0, 360), (0.2, 0.9), (0.3, 0.9)),
    ]
    return random_hsv(rng, *palette[rng.choice(7, p=[0.2, 0.26, 0.17, 0.12, 0.06, 0.11, 0.08])])


def slight_angle(rng: Generator) -> float:
    """Things on a bench are mostly square to the camera."""
    return rng.normal(0, 0.04) if chance(rng, 0.7) else rng.uniform(0, math.pi)


def scatter(
    rng: Generator, raster: np.ndarray, colour: np.ndarray, size: float, rarity: float
) -> None:
    """Grains lit from one side. `rarity` is in standard deviations: 1 is dense and 3 sparse."""
    shape = raster.shape[1:]
    rough = noise(rng, shape, size / 2.5)
    field = noise(rng, shape, size) + 0.3 * rough
    lit = 1 + 0.12 * rough + 0.22 * (field - np.roll(field, max(1, round(size / 5)), axis=0))
    mix(raster, colour * lit, step((field - rarity) * 4))


def add_moss(rng: Generator, raster: np.ndarray, scale: float) -> None:
    """Patches and speckles of moss or algae, in the colours of leaves."""
    shape = raster.shape[1:]
    patches = noise(rng, shape, scale * log_uniform(rng, 0.08, 0.5)) - rng.uniform(-1.0, 1.0)
    colour = random_hsv(rng, (55, 105), (0.45, 0.95), (0.25, 0.7))
    fronds = noise(rng, shape, scale * log_uniform(rng, 0.006, 0.022))
    mix(raster, colour * 0.6, step(0.6 * patches + 0.15 * fronds) * rng.uniform(0.1, 0.85))
    tufts = step((fronds + np.minimum(patches, 0.8) - rng.uniform(0.7, 2.0)) * rng.uniform(0.8, 2))
    mix(raster, colour * (1 + 0.2 * noise(rng, shape, 2.5)), tufts * rng.uniform(0.5, 1))
    if chance(rng, 0.55):  # a closed carpet, as bright as leaves and dark between its shoots
        shoots = 0.8 * fronds + 0.5 * noise(rng, shape, scale * rng.uniform(0.02, 0.07))
        glow = np.exp(rng.uniform(0.15, 0.45) * shoots + 0.25 * noise(rng, shape, scale * 0.25))
        carpet = random_hsv(rng, (58, 100), (0.65, 1.0), (0.3, 0.65)) * glow
        carpet[0] *= 1 + 0.12 * shoots
        mix(raster, carpet, step(0.7 * patches + 0.3 * shoots + rng.uniform(0, 0.8)))
    if chance(rng, 0.4):  # cushions as large as a young leaf, told from one by their texture
        cushions = noise(rng, shape, scale * rng.uniform(0.03, 0.09)) + 0.4 * fronds
        mix(raster, colour * (1 + 0.25 * fronds), step((cushions - rng.uniform(1.3, 2.3)) * 2))


def soil(rng: Generator, shape: Shape, scale: float, perlite: bool = False) -> np.ndarray:
    colour = random_hsv(rng, (8, 42), (0.08, 0.5), (0.1, 0.36))
    if chance(rng, 0.1):
        colour = random_hsv(rng, (20, 45), (0.15, 0.5), (0.4, 0.7))
    grain = scale * log_uniform(rng, 0.008, 0.025)
    clods = noise(rng, shape, grain * 3.5)
    relief = 0.7 * noise(rng, shape, grain) + 0.5 * clods + 0.4 * noise(rng, shape, grain * 14)
    relief -= 0.9 * step(1 - 4 * np.abs(clods)) * rng.random()
    raster = colour * np.exp(rng.uniform(0.12, 0.42) * relief)
    raster[2] *= 1 + 0.07 * noise(rng, shape, grain * 4)
    if chance(rng, 0.7):
        bark = random_hsv(rng, (20, 48), (0.15, 0.6), (0.3, 0.7))
        scatter(rng, raster, bark, grain * rng.uniform(1, 3), rng.uniform(1.6, 2.8))
    if perlite or chance(rng, 0.3):
        pale = random_hsv(rng, (25, 60), (0, 0.4), (0.6, 0.95))
        rarity = rng.uniform(0.7, 2) if perlite else rng.uniform(2.3, 3)
        scatter(rng, raster, pale, grain * rng.uniform(1.5, 4), rarity)
    return raster


def plain(rng: Generator, shape: Shape, scale: float, colour: np.ndarray) -> np.ndarray:
    """A smooth surface with faint stains and grain."""
    stains = rng.uniform(0.005, 0.05) * noise(rng, shape, scale * rng.uniform(0.2, 1))
    grain = log_uniform(rng, 0.003, 0.04) * noise(rng, shape, scale * rng.uniform(0.005, 0.02))
    return colour * (1 + stains + grain)


def bench(rng: Generator, shape: Shape, scale: float) -> np.ndarray:
    """A tray or table with moulded ridges and spilt soil."""
    raster = plain(rng, shape, scale, plastic_colour(rng))
    frame = turned(shape, (0, 0), slight_angle(rng))
    for _ in range(rng.integers(0, 5)):
        distance = frame[rng.integers(2)] - rng.uniform(0, max(shape))
        width = scale * log_uniform(rng, 0.006, 0.08)
        if chance(rng, 0.15):
            mix(raster, plastic_colour(rng), step(width - np.abs(distance)))
        else:
            ridge = step(1 - np.abs(distance) / width) * rng.normal(0, 0.35)
            raster *= 1 + ridge + rng.normal(0, 0.12) * distance.clip(-1, 1)
    if chance(rng, 0.5):
        dirt = random_hsv(rng, (20, 45), (0.1, 0.5), (0.1, 0.6))
        scatter(rng, raster, dirt, scale * rng.uniform(0.015, 0.05), rng.uniform(2.2, 3.1))
    return raster


def mesh(rng: Generator, shape: Shape, scale: float) -> np.ndarray:
    """A plastic grid or perforated mat."""
    pitch = max(3.0, scale * log_uniform(rng, 0.025, 0.16))
    along, across = (
        np.abs(axis / pitch - np.rint(axis / pitch))
        for axis in turned(shape, (0, 0), slight_angle(rng))
    )
    distance = np.sqrt(along**2 + across**2) if chance(rng, 0.5) else np.maximum(along, across)
    raster = plain(rng, shape, scale, plastic_colour(rng) + 0.05)
    raster *= 1 + sometimes(rng, 0.6, 0.2, 0.9) * (along - 0.25)
    below = soil(rng, shape, scale) if chance(rng, 0.5) else 0.05 * tint(rng, 0.2)
    mix(raster, below, step((rng.uniform(0.22, 0.44) - distance) * pitch))
    return raster


def agar(rng: Generator, shape: Shape, scale: float) -> np.ndarray:
    """A plate of gel with droplets, pale roots and at times a printed grid."""
    raster = plain(rng, shape, scale, random_hsv(rng, (30, 230), (0, 0.22), (0.12, 0.9)))
    if chance(rng, 0.7):
        roots = step(1 - np.abs(noise(rng, shape, scale * 0.5)) * rng.uniform(18, 45))
        roots *= step(noise(rng, shape, scale * 0.5) + 0.3)
        mix(raster, random_hsv(rng, (40, 60), (0.05, 0.3), (0.6, 0.95)), roots * 0.8)
    if chance(rng, 0.4):
        pitch = scale * rng.uniform(0.25, 0.7)
        for axis in turned(shape, (0, 0), slight_angle(rng)):
            raster *= 1 - 0.25 * step(1.3 - np.abs(axis % pitch - pitch / 2))
    if chance(rng, 0.5):
        scatter(rng, raster, raster * rng.uniform(0.8, 1.25), scale * 0.04, rng.uniform(1.3, 2.6))
    return raster
