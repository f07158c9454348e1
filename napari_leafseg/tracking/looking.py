"""The evidence round a known plant, helped by where its leaves were."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit, logit

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.evidence.network import Evidence, Network
from napari_leafseg.evidence.views import View, read_window
from napari_leafseg.evidence.window import Window, resized
from napari_leafseg.geometry import rasterise
from napari_leafseg.tracking.contrast import leaf_odds, relief_of

VIEWS = View(), View(0.7, (0, 1))
DENSITY = 0.5
"""The weight of the frame's own densities against the network's log odds."""
MEMORY = 1.0
"""The log odds that a pixel gains from having been a leaf."""
FAINT = 10.0
FAINT_MEMORY = 2.5
DOUBT = 0.01
"""The network is never surer than this of a one-channel frame."""


@dataclass(frozen=True, eq=False)
class Look:
    evidence: Evidence
    shades: np.ndarray
    """(channels, H/2, W/2), scaled so that one unit tells two leaves apart."""
    faint: bool
    """Whether the leaves hardly stand out from the ground."""


def look(
    network: Network,
    image: np.ndarray,
    window: Window,
    expected: np.ndarray,
    leaf_size: float,
    references: Sequence[np.ndarray],
) -> Look:
    """Read a window of an (H, W, 3) uint8 or (H, W) float32 image.

    `expected` labels the leaves' last places on the window's grid, where they are `leaf_size` wide.
    """
    whole, known = Window.whole(window.shape, 1), expected > 0
    if image.ndim == 2 and known.any():
        values = resized(image[window.box], window.shape, Image.Resampling.BICUBIC)
        relief = relief_of(values, known, leaf_size)
        evidence = read_window(network, as_rgb8(relief.values), whole, VIEWS)
        odds = logit(evidence.plant.clip(DOUBT, 1 - DOUBT)) + DENSITY * leaf_odds(relief, expected)
        contrast = float(np.abs(relief.values[known]).mean())
        shades = values[None, ::2, ::2] / np.float32(4 * relief.noise + 0.15 * contrast)
        faint = contrast < FAINT * relief.noise
    else:
        rgb = window.read(image) if image.ndim == 3 else window.read(as_rgb8(image))
        evidence = read_window(network, rgb, whole, VIEWS)
        odds = logit(evidence.plant.clip(0.001, 0.999))
        shades = np.moveaxis(rgb[::2, ::2], 2, 0) / np.float32(60)
        faint = False
    if known.any():
        odds += (FAINT_MEMORY if faint else MEMORY) * (2 * ndimage.gaussian_filter(known * np.float32(1), 3) - 1)
    plant = expit(odds, dtype=np.float32)
    for polygon in references:
        region = rasterise(window.to_window(polygon), window.shape)
        plant[region.slices][region.mask] = 0
    return Look(replace(evidence, plant=plant), shades, faint)
