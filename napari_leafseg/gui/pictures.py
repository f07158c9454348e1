"""Tells which picture an Image layer shows, and so where its work is saved."""

from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image

from napari_leafseg.editing.places import Picture, places_for_array, places_for_file
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.planes import full_data, plane, plane_shape, slice_index
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.imaging.rasters import MAX_PIXELS, too_large


def picture_of(viewer: Viewer, layer: Image, before: Picture | None = None) -> Picture:
    """Return the picture in view. `before` is another slice of the same data, if one is known."""
    check_size(layer)
    height, width = plane_shape(layer)
    pixels, index = plane(viewer, layer), slice_index(viewer, layer)
    name = "_".join([layer.name, *map(str, index)])
    file = Path(layer.source.path or "")
    if before:
        places = before.places
    elif layer.source.path and file.exists():
        places = places_for_file(file)
        if not index and _holds(file, pixels):
            return Picture(file.name, (height, width), places, file)
    else:
        first = np.asarray(full_data(layer)[(0,) * len(index)]) if index else pixels
        places = places_for_array(first, layer.name)
    return Picture(name, (height, width), places, pixels)


def check_size(layer: Image) -> None:
    if prod(plane_shape(layer)) > MAX_PIXELS:
        raise too_large(layer.name)


def _holds(file: Path, pixels: np.ndarray) -> bool:
    """Return whether the file reads as these pixels: they may have been turned or processed."""
    with suppress(LeafsegError):
        return np.array_equal(read_image(file), pixels[..., :3] if pixels.ndim == 3 else pixels)
    return False
