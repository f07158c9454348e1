"""Where an image's pixels lie on the canvas, and moving the camera to some of them."""

from dataclasses import dataclass

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from napari_leafseg.gui.planes import plane_shape, to_world

FILLED = 0.97
FEWEST_PIXELS = 28
"""A smaller thing is zoomed to as if it were this long, or she would see only blocks."""


@dataclass(frozen=True, eq=False)
class Screen:
    matrix: np.ndarray
    """(3, 3), from (row, column, 1) in the image to (x, y, 1) on the canvas."""
    size: np.ndarray
    """The canvas's (width, height)."""

    @classmethod
    def of(cls, viewer: Viewer, layer: Layer) -> Screen | None:
        """Return None unless the canvas shows the layer's plane flat, and once."""
        dims, camera = viewer.dims, viewer.scene.camera
        plane = {dims.ndim - 2, dims.ndim - 1}
        if set(dims.displayed) != plane or viewer.canvas.grid.enabled:
            return None
        down, right = (axis - dims.ndim + 2 for axis in dims.displayed)
        vertical, horizontal = camera.orientation2d
        zoom = camera.zoom * np.where([horizontal == "right", vertical == "down"], 1, -1)
        size = np.array(viewer.canvas.size[::-1], float)
        matrix = np.eye(3)
        matrix[:2] = to_world(layer)[[right, down]] * zoom[:, None]
        matrix[:2, 2] += size / 2 - zoom * camera.center[:-3:-1]
        return cls(matrix, size)

    @property
    def zoom(self) -> float:
        """Canvas pixels for each image pixel."""
        return float(np.sqrt(abs(np.linalg.det(self.matrix))))

    def to_canvas(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points) @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def to_image(self, point: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.matrix[:2, :2], point - self.matrix[:2, 2])


def pan(viewer: Viewer, by: np.ndarray) -> None:
    """Move the picture by (x, y) canvas pixels."""
    camera = viewer.scene.camera
    vertical, horizontal = camera.orientation2d
    signs = np.where([vertical == "down", horizontal == "right"], 1, -1)
    camera.center = tuple(camera.center[-2:] - signs * by[::-1] / camera.zoom)


def fit(viewer: Viewer, image: Image) -> None:
    """Show all of an image. napari's own reset would also make room for layers that lag."""
    height, width = plane_shape(image)
    corners = np.array([(0, 0), (0, width), (height, 0), (height, width)]) - 0.5
    if not (screen := Screen.of(viewer, image)):
        return viewer.reset_view()
    seen = screen.to_canvas(corners)
    _move(
        viewer, screen.size / 2 - seen.mean(0), FILLED * (screen.size / np.ptp(seen, axis=0)).min()
    )


def bring_into_view(viewer: Viewer, layer: Layer, points: np.ndarray, share: float = 0) -> None:
    """Centre on (N, 2) points if some are out of sight, or zoom until they fill a `share`."""
    if not (screen := Screen.of(viewer, layer)):
        return
    seen = screen.to_canvas(points)
    low, high = seen.min(0), seen.max(0)
    if share or (low < 0).any() or (high > screen.size).any():
        larger = (
            share * screen.size.min() / max((high - low).max(), FEWEST_PIXELS * screen.zoom)
            if share
            else 1
        )
        _move(viewer, (screen.size - low - high) / 2, larger)


def _move(viewer: Viewer, by: np.ndarray, larger: float) -> None:
    # Each change of the camera costs napari some milliseconds, even one by nothing.
    if np.abs(by).max() > 0.01:
        pan(viewer, by)
    if abs(larger - 1) > 1e-4:
        viewer.scene.camera.zoom *= larger
