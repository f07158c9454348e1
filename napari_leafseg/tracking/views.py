"""A frame reduced to what registration compares: the directions of its edges, at a few sizes.

A direction is kept as a complex number of twice its angle. It is then the same for an edge of
either polarity, and hardly changes with exposure or contrast.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from scipy import ndimage

from napari_leafseg.geometry import warp_image

FINEST = 384  # pixels along the longer side
_PADDING = 4  # the grey level up to which a photo's border is padding
_FAINTEST = 0.05  # the share of the strong edges' slope under which an edge hardly counts


@dataclass(frozen=True, eq=False)
class Level:
    """A view at one size."""

    planes: np.ndarray  # float32 (channels, H, W), smoothed
    edges: np.ndarray  # complex64 (H, W), of length under 1
    faint: float  # the squared slope at which an edge counts half
    from_image: np.ndarray  # 3x3

    def seen_from(self, to_level: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The edges on another grid, whose pixels `to_level` maps here; NaN outside this one."""
        if shape == self.edges.shape and np.allclose(to_level, np.eye(3), atol=1e-9):
            return self.edges
        forward = np.linalg.inv(to_level)
        planes = [warp_image(plane, forward, shape, fill=np.nan) for plane in self.planes]
        directions, energy = _slopes(np.array(planes))
        return directions * (1 / (energy + self.faint))


@dataclass(frozen=True, eq=False)
class View:
    """What registration keeps of a frame: about a megabyte, whatever its size."""

    shape: tuple[int, int]
    planes: np.ndarray  # float32 (channels, H, W): brightness, and greenness if there is colour
    from_image: np.ndarray  # 3x3
    _levels: dict[int, Level] = field(default_factory=dict)

    def level(self, side: int) -> Level:
        """The view with at most `side` pixels along its longer side."""
        if side not in self._levels:
            planes, shrinking = _shrunk(self.planes, side)
            planes = ndimage.gaussian_filter(planes, 0.8, radius=2, axes=(1, 2))
            directions, energy = _slopes(planes)
            usual, strong = _quantiles(energy, 0.5, 0.99)
            faint = max(usual, _FAINTEST**2 * strong, 1e-12)
            edges = directions * (1 / (energy + faint))
            self._levels[side] = Level(planes, edges, faint, shrinking @ self.from_image)
        return self._levels[side]


def landmarks_of(image: np.ndarray) -> View:
    """Prepare an (H, W) or (H, W, 3) image of any type for registration. It may hold NaN."""
    box = _content(image)
    stride = max(1, max(image[box].shape[:2]) // (2 * FINEST))
    planes, shrinking = _shrunk(_planes(image[box][::stride, ::stride]), FINEST)
    cropping = np.array([[1, 0, -box[0].start], [0, 1, -box[1].start], [0, 0, stride]]) / stride
    return View((image.shape[0], image.shape[1]), planes, shrinking @ cropping)


def is_blank(image: np.ndarray) -> bool:
    """Whether an image shows nothing: one value, or a photo of darkness with its sensor's noise."""
    stride = max(1, max(image.shape[:2]) // FINEST)
    sample = image[::stride, ::stride]
    plane, finite = _planes(sample)[0], sample[np.isfinite(sample)]
    if not np.ptp(plane) or not np.ptp(finite.astype(np.float32)):
        return True
    if min(plane.shape) < 3:
        return True
    noise = np.abs(np.diff(plane)).mean()
    # The median of three drops hot pixels. Means of blocks then drop noise, and leave a scene.
    above, below = plane[:-2], plane[2:]
    plane = plane[1:-1].clip(np.minimum(above, below), np.maximum(above, below))
    blocks = _shrunk(plane[None], max(max(plane.shape) // 6, 8))[0][0]
    detail = blocks - ndimage.gaussian_filter(blocks, 3, mode="nearest")
    fourth_strongest = np.sort(np.abs(detail), None)[-4:][0]
    if image.dtype == np.uint8 and plane.mean() < 32:
        noise = max(noise, 3.0)  # compression leaves dark noise as blotches of a level or two
    return bool(fourth_strongest < noise)


def _content(image: np.ndarray) -> tuple[slice, slice]:
    """The box that is worth comparing in an image padded with black or NaN."""
    stride = max(1, max(image.shape[:2]) // 256)
    sample = np.atleast_3d(image[::stride, ::stride])[..., :3]
    shown = sample > _PADDING if image.dtype == np.uint8 else np.isfinite(sample)
    whole = slice(0, image.shape[0]), slice(0, image.shape[1])
    if all(side.any() for side in (shown[0], shown[-1], shown[:, 0], shown[:, -1])):
        return whole
    shown = np.asarray(shown.any(2))
    counts = shown.sum(1), shown.sum(0)
    rows, columns = (np.flatnonzero(count > 0.6 * count.max()) for count in counts)
    if min(len(rows), len(columns)) < 12:
        return whole
    block = shown[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if block.mean() > 0.95 and block.sum() > 0.7 * shown.sum() and block[[0, -1]].mean() > 0.9:
        margin = -2  # a padded crop, whose own border is no part of the scene
    else:  # plants cut out of their background
        rows, columns = (np.flatnonzero(count) for count in counts)
        if (span := max(np.ptp(rows), np.ptp(columns))) > 0.6 * max(shown.shape):
            return whole
        margin = int(span) // 6 + 4
    down, across = (
        slice(max(at[0] - margin, 0) * stride, (at[-1] + 1 + margin) * stride)
        for at in (rows, columns)
    )
    return down, across


def _planes(image: np.ndarray) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] >= 3:
        red, green, blue = (image[..., channel].astype(np.float32) for channel in range(3))
        others = red + blue
        planes = np.stack([(green + others) * (1 / 3), green - 0.5 * others])
    else:
        planes = np.atleast_3d(image)[None, ..., 0].astype(np.float32)
    if image.dtype.kind == "f" and not (known := np.isfinite(planes)).all():
        # What was cut out keeps an outline, which may be all there is to see.
        low, high = _quantiles(planes[known], 0.02, 0.98) if known.any() else (0, 0)
        planes[~known] = low - 0.5 * (high - low)
    return planes


def _shrunk(planes: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(channels, H, W) planes no longer than `side`, and the 3x3 map into them."""
    shape = planes.shape[1:]
    height, width = (max(3, round(n * min(side / max(shape), 1))) for n in shape)
    if (height, width) != shape:
        pictures = (Image.fromarray(plane) for plane in planes)
        planes = np.array([p.resize((width, height), Image.Resampling.BILINEAR) for p in pictures])
    down, across = height / shape[0], width / shape[1]
    return planes, np.array([[down, 0, (down - 1) / 2], [0, across, (across - 1) / 2], [0, 0, 1]])


def _slopes(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's gradient squared as a complex number, and its squared length."""
    down, across = np.zeros_like(planes), np.zeros_like(planes)
    down[:, 1:-1, 1:-1] = planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1]
    across[:, 1:-1, 1:-1] = planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2]
    vertical, horizontal = (down * down).sum(0), (across * across).sum(0)
    directions = np.empty(vertical.shape, np.complex64)
    directions.real, directions.imag = vertical - horizontal, 2 * (down * across).sum(0)
    return directions, vertical + horizontal


def _quantiles(values: np.ndarray, *shares: float) -> list[float]:
    ordered = np.sort(values.ravel()[:: max(1, values.size // 4000) | 1])
    return [float(ordered[math.floor(share * (len(ordered) - 1))]) for share in shares]
