"""The path of each leaf's centroid through a time-lapse, in a Tracks layer."""

import numpy as np
from napari import Viewer
from napari.layers import Image, Tracks
from napari.utils import Colormap

from napari_leafseg.colours import PALETTE
from napari_leafseg.editing.curves import Curves
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.geometry import project
from napari_leafseg.gui.planes import add_quietly
from napari_leafseg.gui.result import PLACEMENT_EVENTS

COLOUR = "leaf colour"
STEADY = 0.05  # of the image's side


class TracksView:
    def __init__(self, viewer: Viewer, image: Image, lapse: TimeLapse) -> None:
        self.layer: Tracks | None = None
        """None until there is a leaf: a Tracks layer cannot be empty."""
        self._viewer, self._image, self._lapse = viewer, image, lapse
        self.is_telling = True
        """Not if the camera moved: the paths then show that, and hide the plants."""
        self._places = Curves().places
        self._wanted = True

    def show(self) -> None:
        """Have the layer put back, if the user deleted it."""
        self._wanted = True

    def draw(self, curves: Curves) -> None:
        if curves.places is not self._places:
            changed = not np.array_equal(curves.places, self._places)
            self._places = curves.places
            if changed and len(curves.places):
                self._fill(curves)
        if self.layer is None:
            return
        shown = self.layer in self._viewer.layers
        if shown and not len(curves.places):
            self._viewer.layers.remove(self.layer)
            self._wanted = True
        elif self._wanted and len(curves.places):
            self._wanted = False
            add_quietly(self._viewer, self.layer)

    def place(self) -> None:
        if self.layer is not None:
            self.layer.name = f"Tracks: {self._image.name}"
            for name in PLACEMENT_EVENTS:
                setattr(self.layer, name, getattr(self._image, name))

    def _fill(self, curves: Curves) -> None:
        if self.layer is None:
            palette = Colormap(PALETTE / 255, interpolation="zero")
            self.layer = Tracks(
                curves.places, colormaps_dict={COLOUR: palette}, blending="translucent_no_depth"
            )
            self.place()
        else:
            self.layer.color_by = "track_id"  # New data clears the features.
            self.layer.data = curves.places
        self.layer.features = {COLOUR: ((curves.leaves - 1) % len(PALETTE) + 0.5) / len(PALETTE)}
        self.layer.color_by = COLOUR
        if self.is_telling == _camera_moved(self._lapse):
            self.is_telling = not self.is_telling
            self.layer.visible = self.is_telling and self._image.visible


def _camera_moved(lapse: TimeLapse) -> bool:
    size = lapse.sequence.shape[:2]
    corners = np.array(list(np.ndindex(2, 2)), float) * size
    matrices = (matrix for entry in lapse.entries if (matrix := entry.matrix) is not None)
    return any(np.abs(project(x, corners) - corners).max() > STEADY * max(size) for x in matrices)
