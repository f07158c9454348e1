"""Fill in a partly labelled plant with the leaves that the starting model finds there."""

from dataclasses import replace

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.leaves import Annotation, Frame, Status

_PARTLY_LABELLED = 0.8  # of the plant's area


def completed(annotation: Annotation, found: Frame) -> Annotation:
    """Return the annotation with the sure leaves of `found` that she has not touched.

    A few leaves alone hold no border between two, and the network would unlearn those.
    """
    labels = annotation.labels.astype(np.int32)
    touched = labels > 0
    touched[annotation.background.slices] |= annotation.background.mask
    shares = {leaf: touched[leaf.pixels.slices][leaf.pixels.mask].mean() for leaf in found.leaves}
    covered = [leaf for leaf, share in shares.items() if share > 0.8 and leaf.status is Status.OK]
    if (
        len(np.unique(labels[labels > 0])) == 1
        and len(covered) > 3
        and not annotation.background.area
    ):
        raise LeafsegError(
            f"{annotation.name} looks like a mask of the whole plant. Give each leaf its own label."
        )
    unused = int(labels.max()) + 1
    for plant in found.plants:
        leaves = [leaf for leaf in found.leaves if leaf.plant == plant.id]
        areas = [leaf.pixels.area for leaf in leaves]
        if not (
            leaves and 0.01 < np.average([shares[x] for x in leaves], 0, areas) < _PARTLY_LABELLED
        ):
            continue
        for leaf in leaves:
            if shares[leaf] < 0.2 and leaf.status is Status.OK:
                labels[leaf.pixels.slices][leaf.pixels.mask & ~touched[leaf.pixels.slices]] = unused
                unused += 1
    return replace(annotation, labels=labels)
