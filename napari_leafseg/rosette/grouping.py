"""Group a plant's fragments into leaves, by the pixels and the Laplace evidence of their shape."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from heapq import heappop, heappush

import numpy as np
from scipy import ndimage

from napari_leafseg.rosette.fragments import Fragments
from napari_leafseg.rosette.refit import GROUND, OTHER_LEAF, OWN, RegionFit, fit_in_scene
from napari_leafseg.shape.prior import ShapePrior

Group = tuple[int, ...]
"""Fragment ids, in increasing order."""
Judge = Callable[[Group, Group], float]
"""Gives the log odds that two groups are one leaf."""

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
SHAPE_CUES = "log surprise of both", "log surprise of the larger", "log surprise of the smaller"
PAIR_CUES = PIXEL_CUES + SHAPE_CUES

SETTLED_ODDS = 2.5
"""Where the pixels alone give log odds beyond this, no leaf is fitted to judge the pair."""
_FARTHEST_TOUCHING = 2.2
_FARTHEST_APART = 1.2
_SMALLEST_SHAPE = 40


@dataclass(frozen=True)
class Moves:
    """What may change the plain watershed, whose leaves are those with a clear core."""

    merge: bool = True
    """Join leaves with different cores."""
    split: bool = True
    """Part fragments that share a core."""
    birth: bool = True
    """Make a leaf of fragments that have no core."""
    shape: bool = True
    """Let the shape model take part in judging these."""


class Regions:
    """Measurements and fitted leaves of groups of one plant's fragments."""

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
        self.fit = cache(self._fit)
        self.surprise = cache(lambda group: max(self.fit(group).surprise(), 1.0))

    def area(self, group: Group) -> int:
        return int(self.fragments.areas[list(group)].sum())

    def embedding(self, group: Group) -> np.ndarray:
        return self._embedding[list(group)].sum(0) / self._trust[list(group)].sum()

    def spread(self, group: Group) -> float:
        """Return the standard deviation of the group's embedding."""
        squares = self._squares[list(group)].sum() / self._trust[list(group)].sum()
        return float(np.sqrt(max(squares - (self.embedding(group) ** 2).sum(), 1e-6)))

    def pixel_cues(self, a: Group, b: Group) -> np.ndarray:
        between = np.ix_(a, b)
        contact = self.contact[between].sum()
        distance = float(np.linalg.norm(self.embedding(a) - self.embedding(b)))
        smaller, larger = sorted([self.area(a), self.area(b)])
        peak = min(self.peaks[list(a)].max(), self.peaks[list(b)].max())
        return np.array(
            [
                1.0,
                min(distance, 4.0),
                np.log(distance + 0.1),
                contact > 0,
                self.border[between].sum() / max(contact, 1),
                min(self.saddle[between].max() / (peak + 0.02), 1.0),
                min(contact / np.sqrt(smaller), 3.0),
                np.log(smaller / 300),
                np.log(larger / 300),
                peak,
            ]
        )

    def shape_cues(self, a: Group, b: Group) -> np.ndarray:
        """Return how badly one leaf explains both groups, and how badly one explains each."""
        groups = joined(a, b), *sorted([a, b], key=self.area, reverse=True)
        return np.log([self.surprise(group) / 100 for group in groups])

    def _fit(self, group: Group) -> RegionFit:
        kinds = np.full(self.fragments.count, OTHER_LEAF)
        kinds[0], kinds[list(group)] = GROUND, OWN
        points = self.fragments.sample(group)
        return fit_in_scene(points, self.fragments.labels, kinds, self.centre, self.prior)


def joined(a: Group, b: Group) -> Group:
    return tuple(sorted(a + b))


def agglomerate(
    regions: Regions, groups: list[Group], odds: Judge, second_look: Judge | None = None
) -> list[Group]:
    """Join the likeliest pair of groups, for as long as one is likelier one leaf than two.

    `second_look` is dearer than `odds`. It is asked only when a doubtful pair's turn has come.
    """
    embeddings = {group: regions.embedding(group) for group in groups}
    queue: list[tuple[float, bool, Group, Group]] = []

    def propose(group: Group, others: list[Group]) -> None:
        if not others:
            return
        rim = regions.contact[list(group)].sum(0)
        distances = np.linalg.norm(
            [embeddings[other] for other in others] - embeddings[group], axis=1
        )
        for index in np.flatnonzero(distances < _FARTHEST_TOUCHING):
            other = others[index]
            if distances[index] < _FARTHEST_APART or rim[list(other)].any():
                heappush(queue, (-odds(group, other), False, group, other))

    for index, group in enumerate(groups):
        propose(group, groups[:index])
    while queue and queue[0][0] < SETTLED_ODDS:
        against, final, a, b = heappop(queue)
        if a not in embeddings or b not in embeddings:
            continue
        worth_a_fit = min(regions.area(a), regions.area(b)) >= _SMALLEST_SHAPE
        if second_look and worth_a_fit and not final and against > -SETTLED_ODDS:
            heappush(queue, (-second_look(a, b), True, a, b))
        elif against < 0:
            del embeddings[a], embeddings[b]
            both, others = joined(a, b), list(embeddings)
            embeddings[both] = regions.embedding(both)
            propose(both, others)
    return list(embeddings)


def group_fragments(regions: Regions, weights: np.ndarray, moves: Moves) -> list[Group]:
    """Return groups that are each one leaf at most. `weights` is `Model.same_leaf`."""
    drawn, cores = regions.fragments.drawn, regions.cores
    starts: dict[int, Group] = {}
    for i in np.flatnonzero(regions.fragments.areas).tolist():
        key = -int(cores[i]) if cores[i] and not moves.split and i > drawn else i
        starts[key] = (*starts.get(key, ()), i)

    def odds(a: Group, b: Group) -> float:
        a, b = sorted([a, b])
        # A drawn outline may gain a petiole or a rim, but no other leaf.
        if a[0] <= drawn and (b[0] <= drawn or regions.area(b) > 0.3 * regions.area(a[:1])):
            return -np.inf
        ours, theirs = (set(cores[list(group)]) - {0} for group in (a, b))
        if not moves.merge and ours and theirs and not ours & theirs:
            return -np.inf
        return float(regions.pixel_cues(a, b) @ weights[0, : len(PIXEL_CUES)])

    def odds_with_shape(a: Group, b: Group) -> float:
        return float(np.append(regions.pixel_cues(a, b), regions.shape_cues(a, b)) @ weights[1])

    second_look = odds_with_shape if moves.shape else None
    return agglomerate(regions, list(starts.values()), odds, second_look)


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
