"""Measurements and fitted leaves of groups of one plant's fragments."""

import numpy as np
from scipy import ndimage
from skimage.measure import points_in_poly

from napari_leafseg.geometry import signed_area
from napari_leafseg.rosette.fragments import Fragments
from napari_leafseg.rosette.refit import GROUND, OTHER_LEAF, OWN, RegionFit, fit_in_scene
from napari_leafseg.shape.prior import ShapePrior

Group = tuple[int, ...]
"""Fragment ids, in increasing order."""

FIT_CUES = "log surprise", "log misfit", "log oddness under the prior", "log visible share"


def joined(a: Group, b: Group) -> Group:
    return tuple(sorted(a + b))


class Regions:
    def __init__(self, fragments: Fragments, centre: np.ndarray, prior: ShapePrior) -> None:
        self.fragments, self.centre, self.prior = fragments, centre, prior
        evidence = fragments.evidence
        trust = fragments.values(fragments.height) + 0.02
        embedding = fragments.values(evidence.embedding)
        self._trust, self._embedding = fragments.sums(trust), fragments.sums(embedding * trust)
        self._squares = fragments.sums((embedding**2).sum(0) * trust)
        self.peaks = fragments.maxima(fragments.height)
        cores = ndimage.label((evidence.depth > 0.6) & (evidence.border < 0.5))[0]
        self.cores = fragments.maxima(cores)
        self.contact, self.border, self.saddle = _contacts(fragments)
        # Cached bound methods would make a cycle, which keeps each plant's maps for long.
        self._fits: dict[Group, RegionFit] = {}
        self._cues: dict[Group, np.ndarray] = {}

    def area(self, group: Group) -> int:
        return int(self.fragments.areas[list(group)].sum())

    def embedding(self, group: Group) -> np.ndarray:
        return self._embedding[list(group)].sum(0) / self._trust[list(group)].sum()

    def spread(self, group: Group) -> float:
        """Return the standard deviation of the group's embedding."""
        squares = self._squares[list(group)].sum() / self._trust[list(group)].sum()
        return float(np.sqrt(max(squares - (self.embedding(group) ** 2).sum(), 1e-6)))

    def coverage(self, leaf: Group, pixels: Group) -> float:
        """Return the share of one group's pixels that lie within the leaf fitted to another."""
        points = self.fragments.sample(pixels)
        points = points[:: 1 + len(points) // 80]
        return float(points_in_poly(points, self.fit(leaf).leaf.outline).mean())

    def fit(self, group: Group) -> RegionFit:
        if group not in self._fits:
            self._fits[group] = self._fit(group)
        return self._fits[group]

    def fit_cues(self, group: Group) -> np.ndarray:
        if group not in self._cues:
            self._cues[group] = self._fit_cues(group)
        return self._cues[group]

    def _fit_cues(self, group: Group) -> np.ndarray:
        fit = self.fit(group)
        surprise, misfit = max(fit.surprise(), 1.0) / 100, max(fit.misfit(), 0) + 0.02
        visible = self.area(group) / (abs(signed_area(fit.leaf.outline)) + 1)
        return np.log([surprise, misfit, 1 - fit.local.log_prior, visible])

    def _fit(self, group: Group) -> RegionFit:
        kinds = np.full(self.fragments.count, OTHER_LEAF)
        kinds[0], kinds[list(group)] = GROUND, OWN
        points = self.fragments.sample(group)
        return fit_in_scene(points, self.fragments.labels, kinds, self.centre, self.prior)


def _contacts(fragments: Fragments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pair's shared edge: its length, its summed border, and its greatest height."""
    labels, border, height = fragments.labels, fragments.evidence.border, fragments.height
    contact, borders, saddle = np.zeros((3, fragments.count, fragments.count))
    for first, second in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        edge = np.nonzero(labels[first] != labels[second])
        pair = labels[first][edge], labels[second][edge]
        np.add.at(contact, pair, 1)
        np.add.at(borders, pair, np.maximum(border[first][edge], border[second][edge]))
        np.maximum.at(saddle, pair, np.minimum(height[first][edge], height[second][edge]))
    return contact + contact.T, borders + borders.T, np.maximum(saddle, saddle.T)
