"""Turns the viewer's annotated layers into examples to learn from."""

from dataclasses import replace

import numpy as np
from napari.layers import Image, Labels, Layer, Points
from scipy.spatial import KDTree

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise
from napari_leafseg.gui.planes import plane, plane_shape, points_on, polygons_on
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.annotations import annotation_of
from napari_leafseg.leaves import Annotation


def image_under(workspace: Workspace, layer: Layer) -> Image | None:
    """Return the image that a layer most likely annotates: the nearest that fits, below first."""
    if result := workspace.result_of(layer):
        return result.image
    layers = workspace.viewer.layers
    place = layers.index(layer)
    fitting = [
        image
        for image in workspace.layers(Image)
        if not isinstance(layer, Labels) or plane_shape(image) == plane_shape(layer)
    ]
    return min(
        fitting,
        key=lambda image: (layers.index(image) > place, abs(layers.index(image) - place)),
        default=None,
    )


def read_annotation(workspace: Workspace, layer: Layer, image: Image | None) -> Annotation:
    """Return the leaves that a Labels or Shapes layer marks in the slice in view."""
    viewer = workspace.viewer
    pixels = None if image is None else workspace.pixels(image)
    if result := workspace.result_of(layer):
        annotation = annotation_of(layer.name, result.document.frame, pixels)
    elif isinstance(layer, Labels):
        if image is not None and plane_shape(image) != plane_shape(layer):
            raise LeafsegError(f"{layer.name} and {image.name} are not of the same size.")
        values = plane(viewer, layer).clip(0)
        labels = np.searchsorted(np.union1d(values, [0]), values)
        annotation = Annotation(layer.name, labels.astype(np.int32), pixels)
    elif image is None or pixels is None:
        raise LeafsegError(f"Choose the image that {layer.name} was drawn on.")
    else:
        labels = np.zeros((len(pixels), pixels.shape[1]), np.int32)
        for leaf_id, polygon in enumerate(polygons_on(viewer, layer, image), 1):
            region = rasterise(polygon, labels.shape)
            labels[region.slices][region.mask] = leaf_id
        annotation = Annotation(layer.name, labels, pixels)
    if not annotation.labels.any():
        raise LeafsegError(f"{layer.name} has no leaves to learn from.")
    return annotation


def with_transitions(
    workspace: Workspace, annotation: Annotation, points: Points, grid: Image | Labels
) -> Annotation:
    """Give each point to the nearest leaf. `grid` is a layer with the annotation's pixels."""
    marks = points_on(workspace.viewer, points, grid)
    labelled = np.argwhere(annotation.labels)
    owners = annotation.labels[tuple(labelled[KDTree(labelled).query(marks)[1]].T)]
    transitions = {int(leaf_id): marks[owners == leaf_id] for leaf_id in np.unique(owners)}
    for pair in transitions.values():
        if len(pair) != 2:
            raise LeafsegError(
                f"Mark two points on a leaf in {points.name}, one on each side. The leaf at row "
                f"{pair[0, 0]:.0f}, column {pair[0, 1]:.0f} has {len(pair)}."
            )
    return replace(annotation, transitions=annotation.transitions | transitions)
