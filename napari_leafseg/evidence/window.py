"""A rectangle of an image, resampled to the scale at which it is worked on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from napari_leafseg.geometry import Box, Region, regions_of


@dataclass(frozen=True)
class Window:
    box: Box
    shape: tuple[int, int]
    """Rows and columns after resampling: even, so that half-resolution maps line up."""

    @classmethod
    def around(
        cls, points: np.ndarray, margin: float, limit: tuple[int, ...], zoom: float
    ) -> Window:
        """Return the window on `points` and a `margin`, within an image of shape `limit`."""
        low = np.clip(np.floor(points.min(0) - margin), 0, np.subtract(limit[:2], 1)).astype(int)
        high = np.clip(np.ceil(points.max(0) + margin + 1), low + 1, limit[:2]).astype(int)
        (top, left), (bottom, right) = low.tolist(), high.tolist()
        rows, columns = (2 * np.maximum(np.round((high - low) * zoom / 2), 2)).astype(int).tolist()
        return cls((slice(top, bottom), slice(left, right)), (rows, columns))

    @classmethod
    def whole(cls, shape: tuple[int, ...], zoom: float) -> Window:
        return cls.around(np.array([(0, 0), shape[:2]]), 0, shape, zoom)

    @property
    def origin(self) -> tuple[int, int]:
        return self.box[0].start, self.box[1].start

    @property
    def extent(self) -> tuple[int, int]:
        """Rows and columns in the image."""
        return self.box[0].stop - self.box[0].start, self.box[1].stop - self.box[1].start

    @property
    def zoom(self) -> np.ndarray:
        return np.divide(self.shape, self.extent)

    def to_window(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin + 0.5) * self.zoom - 0.5

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.zoom - 0.5 + self.origin

    def read(self, image: np.ndarray) -> np.ndarray:
        """Return this window of a uint8 image, or of a mask as the share of each pixel covered."""
        if image.dtype == bool:
            return resized(image[self.box].astype(np.float32), self.shape)
        return resized(image[self.box], self.shape, Image.Resampling.BICUBIC)

    def regions(
        self, labels: np.ndarray, plant: np.ndarray, mask: np.ndarray | None = None
    ) -> dict[int, Region]:
        """Return the image pixels of each id in the window's `labels`.

        Outer edges come from the `plant` probability, or from a `mask` of the whole image.
        """
        plant = np.maximum(plant, 0.51 * (labels > 0), dtype=np.float32)
        inside = resized(plant, self.extent) > 0.5 if mask is None else mask[self.box]
        spread = np.where(labels, labels, ndimage.maximum_filter(labels, 3)).astype(np.int32)
        ids = resized(spread, self.extent, Image.Resampling.NEAREST) * inside
        row, column = self.origin
        return {
            index: Region((region.origin[0] + row, region.origin[1] + column), region.mask)
            for index, region in regions_of(ids).items()
        }


def resized(
    values: np.ndarray, shape: Sequence[int], kind: Image.Resampling = Image.Resampling.BILINEAR
) -> np.ndarray:
    """Resample a float32 or int32 map, or a uint8 image, without aliasing."""
    if values.shape[:2] == tuple(shape):
        return values
    return np.asarray(Image.fromarray(values).resize((shape[1], shape[0]), kind))
