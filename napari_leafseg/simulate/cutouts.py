"""Puts real plants, cut out of their photos, on simulated grounds."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.simulate.camera import photograph
from napari_leafseg.simulate.grounds import GROUNDS, draw_ground
from napari_leafseg.simulate.modalities import MODALITIES, ground_for, leaf_colour_for, light_for
from napari_leafseg.simulate.surfaces import stress_colour
from napari_leafseg.simulate.textures import (
    blur,
    chance,
    choose,
    log_uniform,
    mix,
    noise,
    shift,
    sometimes,
    step,
    to_floats,
)


def _extend(planes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Spread the plant's colours outwards, over the edge pixels that its old ground darkened."""
    core = ndimage.binary_erosion(mask)
    thin = mask & ~ndimage.binary_dilation(core, iterations=2)
    rows, columns = ndimage.distance_transform_edt(
        ~(core | thin), return_distances=False, return_indices=True
    )
    return planes[:, rows, columns]


def _recolour(
    rng: Generator, planes: np.ndarray, mask: np.ndarray, modality: str, diameter: float
) -> np.ndarray:
    """Keep the plant's shading, with another contrast, and give it a new colour."""
    grey = planes.mean(axis=0) + 0.01
    level = float(grey[mask].mean())
    hues = (planes + 0.01) / grey
    hues /= hues[:, mask].mean(axis=1)[:, None, None]
    detail = grey - blur(grey, max(1.0, diameter * log_uniform(rng, 0.005, 0.04)))
    shading = np.maximum(grey + detail * sometimes(rng, 0.6, -0.3, 1.3), 0.01) / level
    # Fluorescence has far more contrast than a photo, so strong shading is evened out.
    spread = max(float(shading[mask].std()), 0.01)
    shading **= min(max(log_uniform(rng, 0.09, 0.26) / spread, 0.45), 1.7)
    colour = leaf_colour_for(rng, modality) * np.ones_like(grey)
    if modality == "colour" and chance(rng, 0.15):
        patches = step(noise(rng, mask.shape, diameter * 0.35) * 0.4 + rng.uniform(0.1, 1))
        mix(colour, stress_colour(rng), patches)
    colour *= shading * hues ** rng.uniform(0.3, 1.2)
    colour += step(shading - 1) * sometimes(rng, 0.5, 0, 0.25)  # highlights are whiter
    return colour


def transplant(
    seed: int, image: np.ndarray, mask: np.ndarray, *, modality: str | None = None
) -> np.ndarray:
    """Recolour a real plant and photograph it on a simulated ground. No pixel moves.

    `image` is uint8 (H, W, 3) or (H, W), and `mask` (H, W) marks the plant. The result is uint8,
    (H, W, 3) in colour and otherwise (H, W).
    """
    mask = np.asarray(mask, bool)
    if image.dtype != np.uint8 or image.shape not in (mask.shape, (*mask.shape, 3)):
        raise LeafsegError("A cut-out must be an 8-bit RGB or grey image of its mask's size.")
    if not mask.any():
        raise LeafsegError("The cut-out's mask is empty.")
    rng = np.random.default_rng(seed)
    modality = choose(rng, MODALITIES, modality)
    rows, columns = np.nonzero(mask)
    diameter = float(np.max([np.ptp(rows), np.ptp(columns), 8]))
    centre = (float(rows.mean()), float(columns.mean()))
    ground = draw_ground(rng, choose(rng, GROUNDS), mask.shape, centre, diameter)
    raster, light = ground_for(rng, modality, ground), light_for(rng, modality)

    cover = mask.astype(np.float32)
    cast = shift(blur(cover, light.softness * diameter), light.shadow_offset(diameter))
    raster *= (1 - light.cast * cast) * (1 - light.contact * blur(cover, 0.006 * diameter))
    planes = _extend(to_floats(np.atleast_3d(image)).transpose(2, 0, 1), mask)
    soft = step((blur(cover, 0.7) - 0.5) * 1.5 + 0.5)
    mix(raster, _recolour(rng, planes, mask, modality, diameter), np.maximum(soft, 0.6 * cover))
    return photograph(rng, raster, modality, diameter)
