"""Reads any layer as a flat picture: its last two axes, at the sliders' position."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points, Shapes

ELLIPSE_VERTICES = 32


def full_data(layer: Image | Labels) -> Any:
    """Return the layer's array at full resolution. It may be lazy."""
    return layer.data[0] if layer.multiscale else layer.data


def plane_shape(layer: Image | Labels) -> tuple[int, int]:
    height, width = full_data(layer).shape[layer.ndim - 2 : layer.ndim]
    return height, width


def slice_index(viewer: Viewer, layer: Image | Labels) -> tuple[int, ...]:
    """Return the layer's index along each slider, which is () for a flat layer."""
    if layer.ndim == 2:
        return ()
    position = np.round(layer.world_to_data(viewer.dims.point)[:-2])
    last = np.subtract(full_data(layer).shape[: layer.ndim - 2], 1)
    return tuple(int(index) for index in np.clip(position, 0, last))


def plane(viewer: Viewer, layer: Image | Labels) -> np.ndarray:
    """Return the (H, W) or (H, W, channels) pixels in view."""
    data, index = full_data(layer), slice_index(viewer, layer)
    return np.asarray(data[index] if index else data)


def mask_of(viewer: Viewer, layer: Image | Labels) -> np.ndarray:
    """Return the (H, W) pixels in view that are neither zero nor black."""
    pixels = plane(viewer, layer)
    return np.atleast_3d(pixels)[..., :3].max(2) > 0


def is_binary(viewer: Viewer, layer: Image | Labels) -> bool:
    """Return whether the slice in view has zero and one other value, as a mask has."""
    if layer.multiscale:
        return False
    pixels = plane(viewer, layer)
    step = 1 + max(pixels.shape) // 200
    values = np.unique(pixels[::step, ::step])
    return len(values) == 2 and values[0] == 0


def to_world(layer: Layer) -> np.ndarray:
    """Return the (3, 3) matrix from the layer's (row, column, 1) to the viewer's."""
    corners = np.zeros((3, layer.ndim))
    corners[:2, -2:] = np.eye(2)
    row, column, origin = (np.array(layer.data_to_world(corner))[-2:] for corner in corners)
    return np.vstack([np.column_stack([row - origin, column - origin, origin]), [0, 0, 1]])


def placement(image: Image) -> dict[str, Any]:
    """Return the layer attributes that lay a flat layer exactly over `image`."""
    scale = np.array(image.scale[-2:])
    affine = to_world(image) @ np.diag([*1 / scale, 1])
    return {"scale": scale, "affine": affine, "units": image.units[-2:]}


def add_quietly(viewer: Viewer, layer: Layer) -> None:
    """Add a layer that is not in the viewer, and leave the user with the tool that she has."""
    if layer not in viewer.layers:
        active = viewer.layers.selection.active
        mode = None if active is None else active.mode
        viewer.add_layer(layer)
        if active is not None:
            viewer.layers.selection.active, active.mode = active, mode


def polygon_of(vertices: np.ndarray, shape_type: str) -> np.ndarray:
    """Return a shape's (N, 2) boundary. napari keeps an ellipse as the box around it."""
    vertices = np.array(vertices[:, -2:], float)
    if shape_type != "ellipse":
        return vertices
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_VERTICES, endpoint=False)
    axes = (vertices[[1, 3]] - vertices[0]) / 2
    return vertices.mean(0) + np.column_stack([np.cos(angles), np.sin(angles)]) @ axes


def polygons_on(viewer: Viewer, shapes: Shapes, image: Image | Labels) -> list[np.ndarray]:
    """Return the closed shapes in view as (N, 2) polygons in the pixels of `image`."""
    return [
        _into(polygon_of(vertices, shape_type), shapes, image)
        for vertices, shape_type in zip(shapes.data, shapes.shape_type, strict=True)
        if len(vertices) >= 3 and _in_view(viewer, shapes, vertices[:1])[0]
    ]


def points_on(viewer: Viewer, points: Points, image: Image | Labels) -> np.ndarray:
    """Return the (N, 2) points in view, in the pixels of `image`."""
    return _into(points.data[_in_view(viewer, points, points.data), -2:], points, image)


def _in_view(viewer: Viewer, layer: Layer, points: np.ndarray) -> np.ndarray:
    position = np.array(layer.world_to_data(viewer.dims.point))[:-2]
    return (np.abs(points[:, :-2] - position) <= 0.5).all(1)


def _into(points: np.ndarray, source: Layer, target: Layer) -> np.ndarray:
    matrix = np.linalg.solve(to_world(target), to_world(source))
    return points @ matrix[:2, :2].T + matrix[:2, 2]
