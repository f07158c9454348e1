"""Crops of one leaf over time, all of one size so that growth shows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.store.schema import unpack_leaf

_MARGIN = 1.3


class Crop(NamedTuple):
    position: int
    image: np.ndarray
    """Of the frame's own type. It is square unless the frame is too small."""
    mask: np.ndarray
    """The leaf's visible pixels in it."""
    outline: np.ndarray
    """(N, 2), in the crop's pixels."""


def leaf_strip(lapse: TimeLapse, leaf_id: int, count: int = 12) -> Iterator[Crop]:
    """Yield up to `count` crops, spread over the frames that have the leaf. It reads images."""
    if not (project := lapse.project):
        return
    frames = [f for f in project.summaries.frames(lapse.series_id) if leaf_id in f.leaves["leaf"]]
    picks = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    leaves = {
        frames[pick].position: unpack_leaf(row)
        for pick in picks
        for row in project.store.excerpt(frames[pick].id, [leaf_id]).leaves
    }
    side = _MARGIN * max(
        (np.ptp(leaf.outline, axis=0).max() for leaf in leaves.values()), default=0
    )
    for position, leaf in leaves.items():
        with suppress(LeafsegError):
            image = lapse.sequence.read(position, lapse.measuring.logger).image
            size = np.minimum(int(side) + 4, image.shape[:2])
            middle = (leaf.outline.min(0) + leaf.outline.max(0)) / 2
            low = (middle - size / 2).round().astype(int).clip(0, image.shape[:2] - size)
            box = slice(low[0], low[0] + size[0]), slice(low[1], low[1] + size[1])
            yield Crop(position, image[box].copy(), leaf.pixels.within(box), leaf.outline - low)
