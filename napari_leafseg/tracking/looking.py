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
from napari_leafseg.tracking.tracks import Rosette

_VIEWS = View(), View(0.7, (0, 1))
_DOUBT = 0.01  # the network is never surer than this of a one-channel frame
_DENSITY = 0.5  # the weight of the frame's own densities against the network's log odds
_MEMORY = 1.0  # the log odds that a pixel gains from having been a leaf
_FAINT_MEMORY = 2.5
_FAINT = 10.0  # a frame is faint under this clarity, if that is also
_FADED = 0.6  # under this share of the plant's usual one


@dataclass(frozen=True, eq=False)
class Look:
    evidence: Evidence
    shades: np.ndarray
    """(channels, H/2, W/2), scaled so that one unit tells two leaves apart."""
    known: np.ndarray
    """(H/2, W/2): how far each pixel lay on a leaf when the plant was last seen, from 0 to 1."""
    clarity: float
    """How many times the ground's noise the leaves stand out, in a one-channel frame."""
    faint: bool
    """Whether the leaves hardly stand out from the ground."""
    rgb: np.ndarray | None
    """(H/2, W/2, 3), of a colour photo."""


def look(
    network: Network,
    image: np.ndarray,
    window: Window,
    plant: Rosette,
    references: Sequence[np.ndarray],
) -> Look:
    """Read a window of an (H, W, 3) uint8 or (H, W) float32 image."""
    # What is learned from the pixels gains nothing from their being enlarged.
    grid, zoom = min(window.shape, window.extent), min(float(window.zoom[0]), 1.0)
    places = resized(_last_places(plant, window), grid, Image.Resampling.NEAREST)
    whole, known = Window.whole(window.shape, 1), places > 0
    half = [side // 2 for side in window.shape]
    if image.ndim == 2 and known.any():
        values = resized(image[window.box], grid, Image.Resampling.BICUBIC)
        relief = relief_of(values, known, plant.leaf_size * zoom)
        grey = as_rgb8(resized(relief.values, window.shape, Image.Resampling.BICUBIC))
        evidence, doubt = read_window(network, grey, whole, _VIEWS), _DOUBT
        added_odds = _DENSITY * leaf_odds(relief, places)
        contrast = float(np.abs(relief.values[known]).mean())
        shades = resized(values, half)[None] / np.float32(4 * relief.noise + 0.15 * contrast)
        clarity = contrast / relief.noise
        faint = clarity < min(_FAINT, _FADED * plant.clarity)
    else:
        rgb = window.read(image) if image.ndim == 3 else window.read(as_rgb8(image))
        evidence, doubt = read_window(network, rgb, whole, _VIEWS), 0.001
        added_odds, clarity, faint = np.zeros(grid, np.float32), 0.0, False
        shades = np.moveaxis(rgb[::2, ::2], 2, 0) / np.float32(60)
    was_leaf = ndimage.gaussian_filter(known * np.float32(1), 3 * zoom / window.zoom[0])
    if known.any():
        added_odds += (_FAINT_MEMORY if faint else _MEMORY) * (2 * was_leaf - 1)
    leafy = expit(logit(evidence.plant.clip(doubt, 1 - doubt)) + resized(added_odds, window.shape))
    for polygon in references:
        region = rasterise(window.to_window(polygon), window.shape)
        leafy[region.slices][region.mask] = 0
    colours = rgb[::2, ::2] if image.ndim == 3 else None
    evidence = replace(evidence, plant=leafy)
    return Look(evidence, shades, resized(was_leaf, half), clarity, faint, colours)


def _last_places(plant: Rosette, window: Window) -> np.ndarray:
    """Label where its leaves were seen lately, in the window's part of the image.

    Until a plant is proven it has none: being expected, any patch of ground would pass for a leaf.
    """
    places = np.zeros(window.extent, np.int32)
    if any(track.proven for track in plant.tracks):
        for index, track in enumerate(plant.tracks, start=1):
            if track.unseen < (3 if track.proven else 1):
                places[track.pixels.within(window.box)] = index
    return places
