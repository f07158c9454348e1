"""A leaf painted once and then moved about, so that it looks the same in every frame."""

from dataclasses import dataclass

import numpy as np

from napari_leafseg.geometry import project, warp_image
from napari_leafseg.simulate.canvas import Canvas
from napari_leafseg.simulate.forms import LeafShape
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.simulate.surfaces import Light, Look
from napari_leafseg.simulate.textures import window


@dataclass(frozen=True, eq=False)
class Sprite:
    """Over a ground, it shows `ground * (1 - opacity) + paint`. Both are (H, W, channels)."""

    paint: np.ndarray
    opacity: np.ndarray
    corner: tuple[float, float]  # of the first pixel, from the plant's centre

    def lay(self, image: np.ndarray, placing: np.ndarray) -> None:
        """Paint it on an (H, W, channels) image, in place, through a 3x3 map."""
        to_image = placing @ similarity(1, 0, self.corner)
        corners = project(
            to_image, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.paint.shape[:2]
        )
        box = window(image.shape, corners.min(0), corners.max(0))
        if box is None:
            return
        part = image[box]
        to_part = similarity(1, 0, (-box[0].start, -box[1].start)) @ to_image
        part *= 1 - warp_image(self.opacity, to_part, part.shape)
        part += warp_image(self.paint, to_part, part.shape)


def paint_leaf(seed: int, leaf: LeafShape, look: Look, light: Light, diameter: float) -> Sprite:
    """Paint the leaf on black and on white: the difference is what it and its shadow let by."""
    outline, margin = leaf.outline((0, 0)), 3 + 0.12 * diameter
    low, high = np.floor(outline.min(0) - margin), np.ceil(outline.max(0) + margin)
    black, white = (np.full((3, *(high - low).astype(int)), v, np.float32) for v in (0, 1))
    for raster in black, white:
        rng = np.random.default_rng(seed)
        Canvas(raster, light).add_leaf(rng, 1, (-low[0], -low[1]), diameter, leaf, look)
    return Sprite(np.dstack(tuple(black)), np.dstack(tuple(1 - white + black)), (low[0], low[1]))
