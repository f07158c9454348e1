"""Pages through the images of a folder or a project in one Image layer."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image

from napari_leafseg.editing.albums import Listed, list_images

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class Album:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self.images: list[Listed] = []
        self.position = 0
        self.turning = False
        """Whether the layer's data is being replaced from here."""
        self._layer: Image | None = None

    def open(self, path: Path) -> None:
        """List the images at `path` and show the first."""
        self.images = list_images(path)
        self.go_to(0)

    def go_to(self, position: int) -> None:
        """Show an image. One that cannot be read leaves no other in its place."""
        workspace, viewer = self._workspace, self._workspace.viewer
        self.position = position
        listed = self.images[position]
        try:
            pixels, picture = listed.load(workspace.session)
        except Exception:
            self._remove_layer()
            raise
        finally:
            workspace.layers_changed.emit()

        layer = self._layer
        if layer is not None and layer in viewer.layers and _same_kind(layer.data, pixels):
            resized = layer.data.shape != pixels.shape
            workspace.expect(layer, picture)
            self.turning = True
            try:
                layer.data, layer.name = pixels, listed.name
            finally:
                self.turning = False
            if pixels.dtype != np.uint8:
                layer.reset_contrast_limits()
        else:
            self._remove_layer()
            resized = True
            self._layer = layer = Image(pixels, name=listed.name, rgb=pixels.ndim == 3)
            workspace.expect(layer, picture)
            viewer.add_layer(layer)
        workspace.choose_image(layer)
        workspace.restore(layer)
        if resized:
            viewer.reset_view()

    def _remove_layer(self) -> None:
        if self._layer in self._workspace.viewer.layers:
            self._workspace.viewer.layers.remove(self._layer)


def _same_kind(one: np.ndarray, other: np.ndarray) -> bool:
    return one.dtype == other.dtype and one.shape[2:] == other.shape[2:]
