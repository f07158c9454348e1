"""Settle the leaves of faint frames by the clear frames before and after them."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import Box, Region
from napari_leafseg.tracking.tracks import Sighted, Track

OWN_WEIGHT = 0.3
_MARGIN = 6


def bridged(
    sighted: list[Sighted],
    before: list[Sighted],
    after: list[Sighted],
    share: float,
    shape: tuple[int, int],
) -> list[Sighted]:
    """Return a plant's leaves in a faint frame that lies `share` of the way between two others.

    Each leaf that both of those have becomes a blend of its three shapes.
    """
    then, now, later = ({seen.track: seen for seen in frame} for frame in (before, sighted, after))
    spanning = [track for track in then if track in later and track.id]
    if not spanning:
        return sighted
    regions = [seen.pixels for seen in (*before, *sighted, *after)]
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
    free, settled = deepest > 0, []
    for track, depth in depths.items():
        mine = free & (depth == deepest)
        free &= ~mine
        pixels = Region.from_mask(mine, (rows.start, columns.start))
        unseen = replace(then[track], support=0.0, steadiness=0.0, faint=True)
        settled.append(replace(now.get(track, unseen), pixels=pixels))
    covered = Region.from_mask(deepest > 0, (rows.start, columns.start))
    rest = [replace(x, pixels=x.pixels - covered, host=None) for x in sighted if x.track not in depths]
    return [seen for seen in settled + rest if seen.pixels.area]


def _depth(region: Region, box: Box, shift: np.ndarray) -> np.ndarray:
    """Return the signed distance within a region's edge, once it is moved by `shift`."""
    inside = region.within(box)
    depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    return ndimage.shift(depth - np.sign(depth) / 2, shift, order=1, mode="nearest")
