"""Group a plant's fragments into leaves, by the pixels and the Laplace evidence of their shape."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from napari_leafseg.model import Calibration
from napari_leafseg.rosette.pairs import pair_cues, pixel_cues
from napari_leafseg.rosette.regions import Group, Regions, joined

Judge = Callable[[Group, Group], float]
"""Gives the log odds that two groups are one leaf."""

SETTLED_ODDS = 1.5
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


def group_fragments(regions: Regions, calibration: Calibration, moves: Moves) -> list[Group]:
    """Return groups that are each one leaf at most."""
    drawn, cores = regions.fragments.drawn, regions.cores
    starts: dict[int, Group] = {}
    for i in np.flatnonzero(regions.fragments.areas).tolist():
        key = -int(cores[i]) if cores[i] and not moves.split and i > drawn else i
        starts[key] = (*starts.get(key, ()), i)

    def odds(a: Group, b: Group) -> float:
        a, b = sorted([a, b])
        # A drawn outline may gain a petiole or a tip, but no other leaf.
        if a[0] <= drawn and (b[0] <= drawn or regions.area(b) > 0.6 * regions.area(a[:1])):
            return -np.inf
        ours, theirs = (set(cores[list(group)]) - {0} for group in (a, b))
        if not moves.merge and ours and theirs and not ours & theirs:
            return -np.inf
        return float(calibration.pair_by_pixels(pixel_cues(regions, a, b)))

    def odds_with_shape(a: Group, b: Group) -> float:
        return float(calibration.pair(pair_cues(regions, a, b)))

    second_look = odds_with_shape if moves.shape else None
    return agglomerate(regions, list(starts.values()), odds, second_look)
