"""How strong an edge each pixel lies on, in a unit that does not depend on the image's own."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from napari_leafseg.geometry import Region

_GREY_BLUR, _COLOUR_BLUR = 0.7, 1.5
_OPPONENTS = np.array([[-1, 2, -1], [0.5, 0, -0.5], [0.2, 0.2, 0.2]], np.float32)
"""Greenness, red against blue, and brightness, in which soil varies more than a leaf's rim does."""
_THINNING = 2
_WORKING_WIDTH = 60  # px; the root of a typical leaf's area
_CUT_OUT = 60.0
"""The step at the rim of missing data, in median gradients. It makes as clear an edge as any."""


@dataclass(frozen=True, eq=False)
class Edges:
    """An image's edges, on a grid that is `shrink` times coarser than the image."""

    strength: np.ndarray
    """Gradient magnitude, as a multiple of the image's median: mostly that of its noise."""
    shrink: int
    colour: bool
    image_shape: tuple[int, int]

    @classmethod
    def of(cls, image: np.ndarray, shrink: int = 1) -> Edges:
        """Measure a grey or colour image, in which what is not finite is background."""
        channels = np.atleast_3d(image)
        colour = channels.shape[2] >= 3 and not np.array_equal(
            channels[..., :2], channels[..., 1:3]
        )
        channels = channels[..., : 3 if colour else 1].astype(np.float32)
        known = np.isfinite(channels).all(2)
        cut_out = None
        if not known.all():
            nearest = ndimage.distance_transform_edt(
                ~known, return_distances=False, return_indices=True
            )
            channels = np.nan_to_num(channels[tuple(nearest)], posinf=0, neginf=0)
            cut_out = ndimage.binary_opening(~known)  # a dead pixel is no edge
        blur = _COLOUR_BLUR if colour else _GREY_BLUR
        strength = _gradient(channels @ _OPPONENTS.T if colour else channels, shrink, blur)
        sample = strength[known[::shrink, ::shrink] & (strength > 0)]
        if sample.size:
            # An image with no noise has a median of rounding errors.
            strength /= max(np.median(sample[:: 1 + sample.size // 20_000]), 1e-3 * sample.max())
        if cut_out is not None:
            rim = _CUT_OUT * _gradient(cut_out[..., None].astype(np.float32), shrink, blur)
            strength = np.hypot(strength * ~cut_out[::shrink, ::shrink], rim)
        # The flanks of a strong edge would pass for weak edges, and hold a contour off its crest.
        crests = np.maximum(ndimage.maximum_filter(strength, 3), 1e-6)
        return cls(strength * (strength / crests) ** _THINNING, shrink, colour, known.shape)

    def along(self, contour: np.ndarray) -> np.ndarray:
        """Return the strength at (N, 2) points of the grid."""
        return ndimage.map_coordinates(self.strength, contour.T, order=1, mode="nearest")

    def on_grid(self, region: Region) -> Region:
        """Return the cells that hold any of an image's pixels."""
        if self.shrink == 1:
            return region
        (row, column), before = np.divmod(np.array(region.origin), self.shrink)
        mask = np.pad(region.mask, [(before[0], 0), (before[1], 0)])
        return Region.from_mask(block_reduce(mask, self.shrink, np.any), (row, column))

    def from_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.shrink - 0.5

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.shrink - 0.5


def shrink_for(leaves: Iterable[Region]) -> int:
    """Return the grid spacing at which leaves as large as these are some tens of cells wide."""
    areas = [leaf.area for leaf in leaves]
    return max(1, round(float(np.median(areas or [0])) ** 0.5 / _WORKING_WIDTH))


def _gradient(channels: np.ndarray, shrink: int, blur: float) -> np.ndarray:
    if shrink > 1:
        ends = [(0, -side % shrink) for side in channels.shape[:2]]
        channels = np.pad(channels, [*ends, (0, 0)], mode="edge")
        channels = block_reduce(channels, (shrink, shrink, 1), np.mean)
    down, right = (
        ndimage.gaussian_filter(channels, blur, order, axes=(0, 1)) for order in ((1, 0), (0, 1))
    )
    return np.sqrt((down**2 + right**2).sum(2))
