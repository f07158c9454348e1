"""Settle the leaves of faint frames by the clear frames before and after them."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import Box, Region
from napari_leafseg.tracking.tracks import Sighted, Track

OWN_WEIGHT = 0.3
_MARGIN = 6


def bridged(
    now: dict[Track, Sighted],
    then: dict[Track, Sighted],
    later: dict[Track, Sighted],
    share: float,
    shape: tuple[int, int],
) -> dict[Track, Sighted]:
    """Return a plant's leaves in a faint frame that lies `share` of the way between two others.

    Each leaf that both of those have becomes a blend of its three shapes.
    """
    spanning = [track for track in then if track in later and track.proven]
    if not spanning:
        return now
    regions = [seen.pixels for frame in (then, now, later) for seen in frame.values()]
    rows, columns = (
        slice(
            max(min(region.slices[axis].start for region in regions) - _MARGIN, 0),
            min(max(region.slices[axis].stop for region in regions) + _MARGIN, shape[axis]),
        )
        for axis in (0, 1)
    )
    box, depths = (rows, columns), dict[Track, np.ndarray]()
    for track in spanning:
        first, last = then[track].pixels, later[track].pixels
        way = last.points.mean(0) - first.points.mean(0)
        depths[track] = (1 - share) * _depth(first, box, share * way)
        depths[track] += share * _depth(last, box, (share - 1) * way)
        if track in now:
            own = _depth(now[track].pixels, box, np.zeros(2)).clip(-4, 4)
            depths[track] += OWN_WEIGHT * (own - depths[track].clip(-4, 4))
    deepest = np.max(list(depths.values()), 0)
    free, settled = deepest > 0, {}
    for track, depth in depths.items():
        mine = free & (depth == deepest)
        free &= ~mine
        pixels = Region.from_mask(mine, (rows.start, columns.start))
        settled[track] = replace(now.get(track, Sighted(pixels, 0.0, 0.0)), pixels=pixels)
    covered = Region.from_mask(deepest > 0, (rows.start, columns.start))
    rest = {t: replace(seen, pixels=seen.pixels - covered, host=None) for t, seen in now.items()}
    return {track: seen for track, seen in (rest | settled).items() if seen.pixels.area}


def _depth(region: Region, box: Box, shift: np.ndarray) -> np.ndarray:
    """Return the signed distance within a region's edge, once it is moved by `shift`."""
    inside = region.within(box)
    depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    depth -= np.sign(depth) / 2
    return ndimage.shift(depth, shift, order=1, mode="nearest") if shift.any() else depth
