"""The cues that tell whether two groups of fragments are one leaf."""

import numpy as np

from napari_leafseg.rosette.regions import FIT_CUES, Group, Regions, joined

PIXEL_CUES = (
    "constant",
    "embedding distance",
    "log embedding distance",
    "touching",
    "border on the contact",
    "saddle over the lower peak",
    "contact over the smaller size",
    "log smaller area",
    "log larger area",
    "lower peak",
)
PAIR_CUES = (
    *PIXEL_CUES,
    *(f"{cue} of {part}" for part in ("both", "the larger", "the smaller") for cue in FIT_CUES),
    "log Bayes factor of one leaf against two",
    "the smaller within the larger's leaf",
    "the larger within the smaller's leaf",
    "the smaller within the leaf of both",
    "angle between their leaves",
    "log ratio of their leaves' lengths",
)


def pixel_cues(regions: Regions, a: Group, b: Group) -> np.ndarray:
    between = np.ix_(a, b)
    contact = regions.contact[between].sum()
    distance = float(np.linalg.norm(regions.embedding(a) - regions.embedding(b)))
    smaller, larger = sorted([regions.area(a), regions.area(b)])
    peak = min(regions.peaks[list(a)].max(), regions.peaks[list(b)].max())
    return np.array(
        [
            1.0,
            min(distance, 4.0),
            np.log(distance + 0.1),
            contact > 0,
            regions.border[between].sum() / max(contact, 1),
            min(regions.saddle[between].max() / (peak + 0.02), 1.0),
            min(contact / np.sqrt(smaller), 3.0),
            np.log(smaller / 300),
            np.log(larger / 300),
            peak,
        ]
    )


def pair_cues(regions: Regions, a: Group, b: Group) -> np.ndarray:
    """Return PAIR_CUES, for which a leaf is fitted to each group and to both."""
    larger, smaller = sorted([a, b], key=regions.area, reverse=True)
    both = joined(a, b)
    fits = np.array([regions.fit_cues(group) for group in (both, larger, smaller)])
    first, second = regions.fit(larger).frame, regions.fit(smaller).frame
    relations = [
        np.arcsinh(100 * np.exp(fits[:, 0]) @ [-1, 1, 1] / 30),
        regions.coverage(larger, smaller),
        regions.coverage(smaller, larger),
        regions.coverage(both, smaller),
        np.arccos(np.cos(first.angle - second.angle)),
        np.log(first.scale / second.scale),
    ]
    return np.concatenate([pixel_cues(regions, a, b), fits.ravel(), relations])
