"""What the network sees of one image, read once for each plant, for gestures to lean on."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np
from PIL import Image

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.evidence.views import read_window
from napari_leafseg.evidence.window import Window, resized
from napari_leafseg.geometry import Box, Region, rasterise, signed_distance
from napari_leafseg.leaves import Frame, Plant
from napari_leafseg.model import Model
from napari_leafseg.rosette.closeup import VIEWS, working_zoom
from napari_leafseg.rosette.fragments import Fragments, find_fragments

_MARGIN = 0.35  # of the plant's diameter, which leaves room for a missed outer leaf


@dataclass(frozen=True, eq=False)
class PlantSight:
    window: Window
    fragments: Fragments

    def holds(self, points: np.ndarray) -> bool:
        inside = points - self.window.origin
        return bool((inside > -1).all() and (inside < self.window.extent).all())

    def mask_of(self, pixels: Region) -> np.ndarray:
        """Return some pixels of the image on the window's grid."""
        inside = pixels.within(self.window.box).astype(np.int32)
        return resized(inside, self.window.shape, Image.Resampling.NEAREST) > 0

    def depth_in(self, polygon: np.ndarray, margin: float) -> tuple[Box, np.ndarray]:
        """Return a box round a polygon on the window's grid, and the signed distance inside it."""
        box = Window.around(polygon, margin, self.window.shape, 1).box
        return box, signed_distance(rasterise(polygon, self.window.shape).within(box))

    def region_of(self, mask: np.ndarray, box: Box = np.s_[:, :]) -> Region:
        """Return the image pixels of a mask of the window's grid, or of a `box` of that."""
        whole = np.zeros(self.window.shape, np.float32)
        whole[box] = mask
        return Region.from_mask(resized(whole, self.window.extent) > 0.5, self.window.origin)


class Sight:
    """Threads may share it."""

    def __init__(self, image: np.ndarray, model: Model) -> None:
        self.model, self._image = model, image
        self._plants: dict[int, PlantSight] = {}
        self._turn = Lock()

    @cached_property
    def _rgb(self) -> np.ndarray:
        return as_rgb8(self._image)

    def prepare(self, frame: Frame) -> None:
        """Read every plant, so that no gesture has to wait for that."""
        for plant in frame.plants:
            self.of(frame, plant, np.array([plant.centre]))

    def of(self, frame: Frame, plant: Plant, points: np.ndarray) -> PlantSight:
        """Return the evidence round a plant, reaching at least to (N, 2) `points`."""
        points = points.clip(0, np.subtract(frame.shape, 1))
        with self._turn:
            if not ((known := self._plants.get(plant.id)) and known.holds(points)):
                known = self._plants[plant.id] = self._read(frame, plant, points)
            return known

    def _read(self, frame: Frame, plant: Plant, points: np.ndarray) -> PlantSight:
        leaves = [leaf for leaf in frame.leaves if leaf.plant == plant.id]
        extent = np.vstack([plant.centre, points, *(leaf.outline for leaf in leaves)])
        diameter = max(float(np.ptp(extent, axis=0).max()), 16.0)
        if areas := [leaf.pixels.area for leaf in leaves]:
            leaf_size, margin = float(np.sqrt(np.average(areas, weights=areas))), _MARGIN
        else:
            diameter = max(diameter, min(frame.shape) / 3)
            leaf_size, margin = diameter / 6, 1.0
        zoom = working_zoom(diameter, leaf_size)
        window = Window.around(extent, margin * diameter, frame.shape, zoom)
        evidence = read_window(self.model.network, self._rgb, window, VIEWS)
        return PlantSight(window, find_fragments(evidence))
