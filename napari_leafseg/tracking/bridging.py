"""Settle the leaves of faint frames by the clear frames before and after them."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import Box, Region, signed_distance
from napari_leafseg.tracking.patches import corners_of
from napari_leafseg.tracking.tracks import Sighted, Track

_OWN_WEIGHT = 0.3  # of what the faint frame itself shows
_MARGIN = 3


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
    spanning = [track for track in then if track in later and track.id]
    if not spanning:
        return now
    whole = _around([seen for frame in (then, now, later) for seen in frame.values()], shape)
    corner = whole[0].start, whole[1].start
    deepest = np.zeros([side.stop - side.start for side in whole])
    owners = np.zeros(deepest.shape, np.int32)
    for index, track in enumerate(spanning, start=1):
        box = _around([frame[track] for frame in (then, now, later) if track in frame], shape)
        first, last = then[track].pixels, later[track].pixels
        way = last.points.mean(0) - first.points.mean(0)
        depth = (1 - share) * _depth(first, box, share * way)
        depth += share * _depth(last, box, (share - 1) * way)
        if track in now:
            own = _depth(now[track].pixels, box, np.zeros(2)).clip(-4, 4)
            depth += _OWN_WEIGHT * (own - depth.clip(-4, 4))
        part = tuple(slice(s.start - at, s.stop - at) for s, at in zip(box, corner, strict=True))
        wins = depth > deepest[part]
        deepest[part][wins], owners[part][wins] = depth[wins], index
    settled = {}
    for index, track in enumerate(spanning, start=1):
        pixels = Region.from_mask(owners == index, corner)
        settled[track] = replace(now.get(track, Sighted(pixels, 0.0, 0.0)), pixels=pixels)
    covered = Region.from_mask(owners > 0, corner)
    rest = {t: replace(seen, pixels=seen.pixels - covered, host=None) for t, seen in now.items()}
    return {track: seen for track, seen in (rest | settled).items() if seen.pixels.area}


def _around(leaves: list[Sighted], shape: tuple[int, int]) -> Box:
    corners = np.vstack([corners_of(seen.pixels) for seen in leaves])
    return Window.around(corners, _MARGIN, shape, 1).box


def _depth(region: Region, box: Box, shift: np.ndarray) -> np.ndarray:
    """Return the signed distance within a region's edge, once it is moved by `shift`."""
    inside = region.within(box)
    depth = signed_distance(inside)
    depth -= np.sign(depth) / 2
    return ndimage.shift(depth, shift, order=1, mode="nearest") if shift.any() else depth
