"""How grounds, leaves and light differ between kinds of camera."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.surfaces import Light, Look, draw_light, leaf_green
from napari_leafseg.simulate.textures import chance, hsv, noise, sometimes, step

MODALITIES = {"colour": 0.74, "grey": 0.09, "fluorescence": 0.08, "thermal": 0.09}


def light_for(rng: Generator, modality: str) -> Light:
    light = draw_light(rng)
    if modality == "fluorescence":
        return replace(light, gloss=0.0, relief=rng.uniform(0.2, 0.7))
    if modality == "thermal":
        return replace(light, gloss=0.0, cast=0.3 * light.cast, contact=0.3 * light.contact)
    return light


def ground_for(rng: Generator, modality: str, raster: np.ndarray) -> np.ndarray:
    """A (3, H, W) colour ground as the modality sees it. Thermal scenes have bright plants here."""
    if modality == "fluorescence":
        algae = step(raster[1] - np.maximum(raster[0], raster[2]))
        plane = rng.uniform(0, 0.07) + sometimes(rng, 0.5, 0, 0.2) * raster[1]
        plane += algae * rng.uniform(0, 2)
    elif modality == "thermal":
        drift = noise(rng, raster.shape[1:], max(raster.shape) * rng.uniform(0.15, 0.7))
        plane = rng.uniform(0.15, 0.38) + rng.uniform(0.01, 0.06) * drift
        plane += rng.uniform(-0.5, 0.5) * (raster[1] - raster[1].mean())
    else:
        return raster
    return np.stack([plane] * 3)


def leaf_colour_for(rng: Generator, modality: str) -> np.ndarray:
    if modality in ("fluorescence", "thermal") or (modality == "grey" and chance(rng, 0.5)):
        return hsv(0, 0, rng.uniform(0.5, 0.82))  # in grey, as near infrared shows leaves
    return leaf_green(rng)


def look_for(rng: Generator, modality: str, look: Look) -> Look:
    if modality == "fluorescence":
        return replace(
            look,
            petiole=look.green * rng.uniform(0.55, 1),
            sick=look.green * rng.uniform(0.35, 0.8),
            midrib=rng.uniform(-0.6, 0.15),
            veins=rng.uniform(-0.2, 0),
            rim=rng.uniform(-0.45, 0.05),
            hairs=0.0,
        )
    if modality == "thermal":
        return replace(
            look,
            petiole=look.green * rng.uniform(0.65, 1),
            young=look.green * rng.uniform(0.7, 1.15),
            sick=look.green * rng.uniform(0.65, 0.9),
            variation=rng.uniform(0.04, 0.14),
            midrib=rng.uniform(-0.25, 0),
            veins=0.0,
            rim=rng.uniform(-0.25, 0.1),
            hairs=0.0,
            spots=0.0,
            variegation=0.0,
        )
    return look
