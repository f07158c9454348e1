"""How likely a group of fragments is to be one whole, right leaf."""

import numpy as np
from scipy.special import expit

from napari_leafseg.model import Calibration
from napari_leafseg.rosette.regions import FIT_CUES, Group, Regions

PIXEL_CUES = (
    "constant",
    "log area",
    "log area over the plant's largest",
    "peak",
    "plant probability",
    "border inside",
    "log embedding spread",
    "embedding distance to the nearest leaf",
    "border on the contacts",
    "share of the rim in contact",
)
LEAF_CUES = (*PIXEL_CUES, *FIT_CUES, "log length over the plant's longest")


def leaf_cues(regions: Regions, groups: list[Group], shape: bool = True) -> np.ndarray:
    """Return a row of LEAF_CUES for each group, or of PIXEL_CUES without `shape`."""
    fragments = regions.fragments
    members = np.zeros((len(groups), fragments.count))
    for row, group in enumerate(groups):
        members[row, list(group)] = 1
    areas = members @ fragments.areas
    others = 1 - members
    rim = ((members @ regions.contact) * others).sum(1)
    others[:, 0] = 0
    contact, border = (((members @ m) * others).sum(1) for m in (regions.contact, regions.border))
    embeddings = np.array([regions.embedding(group) for group in groups])
    apart = np.linalg.norm(embeddings - embeddings[:, None], axis=2) + 4 * np.eye(len(groups))

    def mean(layer: np.ndarray) -> np.ndarray:
        return members @ fragments.sums(fragments.values(layer)) / areas

    cues = [
        np.ones(len(groups)),
        np.log(areas.clip(max=3000) / 300),
        np.log(areas / areas.max()),
        (members * regions.peaks).max(1),
        mean(fragments.evidence.plant),
        mean(fragments.evidence.border),
        np.log([regions.spread(group) + 0.05 for group in groups]),
        apart.min(1).clip(max=3),
        (border + 2) / (contact + 2),
        contact / rim.clip(1),
    ]
    if shape:
        lengths = np.array([regions.fit(group).frame.scale for group in groups])
        fits = np.array([regions.fit_cues(group) for group in groups])
        cues += [*fits.T, np.log(lengths / lengths.max())]
    return np.column_stack(cues)


def confidences(
    regions: Regions, groups: list[Group], calibration: Calibration, shape: bool = True
) -> np.ndarray:
    """Return each group's probability of a Dice of 0.7 or more."""
    scorer = calibration.leaf if shape else calibration.leaf_by_pixels
    return expit(scorer(leaf_cues(regions, groups, shape)))
