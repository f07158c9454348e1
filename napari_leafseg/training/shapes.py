"""Learn the shape prior and the mask likelihood's rates from label images."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import trace
from napari_leafseg.leaves import Annotation
from napari_leafseg.progress import Progress, silent
from napari_leafseg.rosette.labelled import LabelledPlant
from napari_leafseg.rosette.likelihood import learn_rates
from napari_leafseg.rosette.mask_only import working_mask
from napari_leafseg.shape.chains import Chain, chain_of, is_unoccluded
from napari_leafseg.shape.learning import learn_prior
from napari_leafseg.shape.prior import GRID, ShapePrior

ENOUGH_LEAVES = 24
"""With fewer, leaves drawn from the starting model's prior make up the number."""
_YOUNGEST = 0.3
"""A leaf shorter than this share of its plant's radius shows the centre's error, not its shape."""


def chains_of(annotation: Annotation, plants: Sequence[LabelledPlant]) -> list[Chain]:
    """Return the aligned outlines of the leaves whose blades are wholly in view."""
    chains = []
    for plant in plants:
        shortest = _YOUNGEST * plant.radius
        for leaf_id, leaf in plant.leaves.items():
            too_short = np.hypot(*(leaf.points - plant.centre).T).max() < shortest
            if too_short or not is_unoccluded(leaf, annotation.labels, plant.centre):
                continue
            outline, marked = trace(leaf), annotation.transitions.get(leaf_id)
            if marked is not None:
                gap = np.linalg.norm(outline - marked[:, None], axis=2).min(1).max()
                marked = (
                    marked if gap < np.sqrt(leaf.area) else None
                )  # the id is another plant's too
            chains.append(chain_of(outline, plant.centre, leaf.points.mean(0), marked))
    return [chain for chain in chains if chain is not None]


def learn_shapes(chains: list[Chain], start: ShapePrior, progress: Progress = silent) -> ShapePrior:
    if not chains:
        raise LeafsegError(
            "No labelled leaf is wholly in view. Label at least one leaf that no other leaf and "
            "no edge of the image hides."
        )
    drawn = start.gaussian.sample(np.random.default_rng(0), max(0, ENOUGH_LEAVES - len(chains)))
    return learn_prior(chains + [Chain(GRID[:-1], outline[:-1]) for outline in drawn], progress)


def rates_of(plants: Sequence[LabelledPlant]) -> tuple[float, float]:
    return learn_rates([working_mask(reduce(or_, plant.leaves.values()))[0] for plant in plants])
