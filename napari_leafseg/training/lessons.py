"""Turn annotations into examples, without teaching that unmarked leaves are background."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.evidence.network import Network
from napari_leafseg.evidence.views import read_window
from napari_leafseg.evidence.window import Window, resized
from napari_leafseg.leaves import Annotation
from napari_leafseg.rosette.closeup import working_zoom
from napari_leafseg.rosette.labelled import LabelledPlant
from napari_leafseg.training.examples import Example

_SURROUNDINGS = 0.3  # of the plant's diameter, on each side
_COLOUR_DISTANCE = 2.5  # standard deviations


@dataclass(frozen=True, eq=False)
class Lesson:
    """One labelled plant and its surroundings."""

    example: Example
    zoom: float
    """What brings the example to the scale at which such a plant is read."""


def lessons_of(annotation: Annotation, plants: list[LabelledPlant], start: Network) -> list[Lesson]:
    assert annotation.image is not None
    whole = Example.from_plants(as_rgb8(annotation.image), plants)
    lessons = []
    for plant in plants:
        areas = np.array([leaf.area for leaf in plant.leaves.values()])
        corners = np.array(
            [[(s.start, s.stop) for s in leaf.slices] for leaf in plant.leaves.values()]
        )
        points = np.vstack([plant.centre, corners[..., 0], corners[..., 1]])
        diameter = float(np.ptp(points, axis=0).max())
        zoom = working_zoom(diameter, float(np.sqrt(np.average(areas, weights=areas))))
        kept = Window.around(
            points, _SURROUNDINGS * diameter, whole.image.shape, min(1, 1.6 * zoom)
        )
        read = Window.around(points, _SURROUNDINGS * diameter, whole.image.shape, zoom)
        labels = whole.labels[kept.box].astype(np.int32)
        unmarked = _unmarked_leaves(
            read.read(whole.image),
            resized(labels, read.shape, Image.Resampling.NEAREST) > 0,
            read_window(start, whole.image, read).plant,
        )
        unknown = resized(unmarked.astype(np.float32), labels.shape) > 0.3
        unknown &= (labels == 0) & ~annotation.background.within(kept.box)
        ids = np.unique(np.append(labels, 0))
        labels = np.where(unknown, -1, np.searchsorted(ids, labels)).astype(np.int32)
        scale = float(kept.zoom.mean())
        example = Example(
            kept.read(whole.image),
            resized(labels, kept.shape, Image.Resampling.NEAREST).astype(np.int16),
            kept.to_window(whole.centres[ids]),
            whole.diameters[ids] * scale,
        )
        lessons.append(Lesson(example, zoom / scale))
    return lessons


def _unmarked_leaves(rgb: np.ndarray, marked: np.ndarray, plant: np.ndarray) -> np.ndarray:
    """Return the blobs that the network takes for leaves, or with the marked leaves' colour."""
    colours = ndimage.gaussian_filter(rgb.astype(np.float32), 1, axes=(0, 1))
    inner = ndimage.binary_erosion(marked, iterations=2)
    samples = colours[inner if inner.sum() > 20 else marked]
    likely = plant > 0.8
    if len(samples) > 3:
        whitening = np.linalg.cholesky(np.linalg.inv(np.cov(samples.T) + 16 * np.eye(3)))
        likely |= np.linalg.norm((colours - samples.mean(0)) @ whitening, axis=2) < _COLOUR_DISTANCE
    # Thin rims along marked leaves are not leaves: they teach where she puts the edge.
    blobs = ndimage.binary_opening(likely & ~marked, iterations=3)
    apart = (likely | (plant > 0.3)) & ~ndimage.binary_dilation(marked, iterations=2)
    return ndimage.binary_dilation(ndimage.binary_propagation(blobs, mask=apart), iterations=2)
