"""Follow leaves through the frames of one series."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import or_

import numpy as np

from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.leaves import Frame, Tracked, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.rosette.segment import segment
from napari_leafseg.tracking.snakes import track_snakes
from napari_leafseg.tracking.tracker import Tracker


def track(
    images: Iterable[np.ndarray | None],
    model: Model,
    *,
    method: TrackMethod | str = TrackMethod.FULL,
    start: Frame | None = None,
    references: Sequence[np.ndarray] = (),
) -> Iterator[Tracked]:
    """Yield one result for each image, in order, a few frames behind the images that were read.

    An image is None where it is missing, corrupt or impossible; its result has no leaves and the
    shape (0, 0). `start` has the leaves of the first image, and their ids are kept. `references`
    are (N, 2) polygons in the first image, which are never taken for leaves.
    """
    if TrackMethod(method) is TrackMethod.FULL:
        yield from Tracker(model, start, references).run(images)
        return
    images = iter(images)
    for image in images:
        if image is None:
            yield Tracked(Frame((0, 0)), None)
            continue
        start = _outside(start or segment(image, model), references)
        for tracked in track_snakes(chain([image], images), model, TrackMethod(method), start):
            yield replace(tracked, frame=_outside(tracked.frame, references))


def _outside(frame: Frame, references: Sequence[np.ndarray]) -> Frame:
    """Take the references' pixels off the leaves, and drop a leaf that lies mostly on them."""
    covered = reduce(or_, map(rasterise, references), Region.empty())
    trimmed = [(leaf, leaf.pixels - covered) for leaf in frame.leaves]
    kept = (replace(x, pixels=rest) for x, rest in trimmed if rest.area > x.pixels.area / 2)
    return replace(frame, leaves=tuple(kept)) if covered.area else frame
