"""Follow leaves through the frames of one series."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from napari_leafseg.leaves import Frame, Tracked, TrackMethod
from napari_leafseg.model import Model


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
    from dataclasses import replace

    from napari_leafseg.rosette.segment import segment

    for image in images:  # INTERIM: replaced by the real tracker
        if image is None:
            yield Tracked(Frame((0, 0)), None)
            continue
        start = start or segment(image, model)
        yield Tracked(replace(start, shape=image.shape[:2]))
