"""The open Arabidopsis sets (LeTra and Aberystwyth), one plant at a time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.rosette.labelled import plants_in_labels
from napari_leafseg.training.examples import Example

HELD_OUT_EVERY = 8


@dataclass(frozen=True, eq=False)
class OpenPlant:
    source: str
    example: Example
    """The whole image that the plant is in."""
    leaf: int
    """One of its leaves, which gives its centre and diameter."""


def read_open_data(folder: Path) -> tuple[list[OpenPlant], list[OpenPlant]]:
    """Return the plants that train the network, and those held out to calibrate on."""
    plants = []
    for source in "letra", "aberystwyth":
        for path in sorted((folder / source / "images").iterdir()):
            image = np.asarray(Image.open(path).convert("RGB"))
            labels = np.asarray(Image.open(folder / source / "labels" / f"{path.stem}.png"))
            example = _example(source, image, labels)
            firsts = np.unique(example.centres[1:], axis=0, return_index=True)[1] + 1
            plants += [OpenPlant(source, example, int(leaf)) for leaf in sorted(firsts)]
    held_out = plants[::HELD_OUT_EVERY]
    return [plant for plant in plants if plant not in held_out], held_out


def _example(source: str, image: np.ndarray, labels: np.ndarray) -> Example:
    brightness = ndimage.gaussian_filter(image.max(2).astype(np.float32), 0.6)
    if source == "letra":
        # Petioles, the youngest leaves and neighbours are mostly unlabelled: not background.
        lit = brightness > 0.7 * threshold_otsu(brightness)
        unknown = lit & (labels == 0)
    else:
        # Blacking out the background took some labelled petioles with it.
        lit = brightness > 30
        unknown = ndimage.binary_opening(lit & (labels == 0))
    return Example.from_plants(as_rgb8(image), plants_in_labels(labels * lit), unknown)
