"""Cut a plant mask into plants, whose leaves may lie apart where a petiole does not show."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_leafseg.geometry import Region, regions_of

_SPECK = 0.002  # of the largest piece's area
_SMALLEST_PLANT = 6
_TURNS = np.arange(8) * np.pi / 8
_DIRECTIONS = np.array([np.sin(_TURNS), np.cos(_TURNS)])


@dataclass(frozen=True, eq=False)
class _Clump:
    pieces: list[int]
    area: int
    middle: np.ndarray
    bounds: np.ndarray
    """(2, 8): how far it reaches against and along each direction."""
    one_blade: bool

    @classmethod
    def of(cls, index: int, piece: Region) -> _Clump:
        points = piece.points
        along = points @ _DIRECTIONS
        inscribed = np.pi * ndimage.distance_transform_edt(np.pad(piece.mask, 1)).max() ** 2
        bounds = np.array([-along.min(0), along.max(0)])
        return cls([index], piece.area, points.mean(0), bounds, inscribed > 0.42 * piece.area)

    @property
    def diameter(self) -> float:
        return float(self.bounds.sum(0).max()) + 1

    def distance(self, point: np.ndarray) -> float:
        """Return it from the middle, in diameters."""
        return float(np.hypot(*(self.middle - point))) / self.diameter

    def __add__(self, other: _Clump) -> _Clump:
        area = self.area + other.area
        middle = (self.area * self.middle + other.area * other.middle) / area
        bounds = np.maximum(self.bounds, other.bounds)
        return _Clump(self.pieces + other.pieces, area, middle, bounds, False)

    def takes(self, other: _Clump) -> bool:
        if other.area < 0.5 * self.area and self.distance(other.middle) < 0.75:
            return True
        # Two plants span both their diameters. Parts of one plant lie side by side.
        span = (self + other).diameter / (self.diameter + other.diameter)
        return span < (1.5 if self.one_blade and other.one_blade else 0.85)


def plants_in_mask(
    mask: np.ndarray, centres: np.ndarray | None
) -> list[tuple[Region, np.ndarray | None]]:
    """Return one plant for each of `centres`, or else one for each clump of pieces."""
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    clumps = _clumps(regions_of(pieces))
    numbers = np.zeros(count + 1, np.int32)
    for number, clump in enumerate(clumps, start=1):
        numbers[clump.pieces] = number
    plants = list(regions_of(numbers[pieces]).values())
    if centres is None:
        return [(pixels, None) for pixels in plants]
    found = [Region.empty()] * len(centres)
    gaps = np.array([[clump.distance(centre) for clump in clumps] for centre in centres])
    for clump_index, pixels in enumerate(plants):
        mine = [i for i, row in enumerate(gaps) if row.argmin() == clump_index and row.min() < 0.75]
        for index, part in zip(mine, _shared_out(pixels, centres[mine]), strict=True):
            found[index] = part
    return list(zip(found, centres, strict=True))


def _clumps(pieces: dict[int, Region]) -> list[_Clump]:
    clumps = [_Clump.of(index, piece) for index, piece in pieces.items()]
    smallest = max([_SMALLEST_PLANT, *(_SPECK * clump.area for clump in clumps)])
    while True:
        hosts: list[_Clump] = []
        for clump in sorted(clumps, key=lambda clump: -clump.area):
            distances = [host.distance(clump.middle) for host in hosts]
            if hosts and hosts[nearest := int(np.argmin(distances))].takes(clump):
                hosts[nearest] += clump
            elif clump.area >= smallest:
                hosts.append(clump)
        if len(hosts) == len(clumps):
            return hosts
        clumps = hosts


def _shared_out(pixels: Region, centres: np.ndarray) -> list[Region]:
    """Cut touching plants apart, by the way to each centre through the mask."""
    if len(centres) < 2:
        return [pixels] * len(centres)
    points, seeds = pixels.points, np.zeros(pixels.mask.shape, np.int32)
    for index, centre in enumerate(centres, start=1):
        seeds[tuple(points[np.hypot(*(points - centre).T).argmin()] - pixels.origin)] = index
    parts = watershed(np.zeros(seeds.shape), seeds, connectivity=2, mask=pixels.mask)
    nearest = ndimage.distance_transform_edt(
        parts == 0, return_distances=False, return_indices=True
    )
    parts = parts[tuple(nearest)] * pixels.mask
    return [Region.from_mask(parts == i + 1, pixels.origin) for i in range(len(centres))]
