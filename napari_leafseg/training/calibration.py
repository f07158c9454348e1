"""Learn how far to trust each cue, by grouping fragments whose true leaves are known."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image
from scipy.special import expit

from napari_leafseg.evidence.window import resized
from napari_leafseg.leaves import Hints
from napari_leafseg.model import Model
from napari_leafseg.rosette import confidence, grouping
from napari_leafseg.rosette.closeup import Closeup
from napari_leafseg.rosette.grouping import Group, Moves, Regions
from napari_leafseg.rosette.segment import closeups
from napari_leafseg.training.examples import Example

RIGHT_DICE = 0.7


@dataclass
class Cases:
    cues: list[np.ndarray] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)

    def fit(self, start: np.ndarray, pixel_cues: int, stiffness: float) -> np.ndarray:
        """Return both rows of weights: from the first `pixel_cues` cues, and from all."""
        weights = start.copy()
        if self.cues:
            cues, answers = np.array(self.cues), np.array(self.answers)
            for row, used in enumerate([pixel_cues, cues.shape[1]]):
                weights[row, :used] = logistic(
                    cues[:, :used], answers, start[row, :used], stiffness
                )
        return weights


def logistic(
    cues: np.ndarray, answers: np.ndarray, start: np.ndarray, stiffness: float
) -> np.ndarray:
    """Return logistic regression weights under a normal prior of that precision about `start`."""
    weights = start.copy()
    for _ in range(60):
        chance = expit(cues @ weights)
        gradient = cues.T @ (answers - chance) - stiffness * (weights - start)
        precision = (cues.T * (chance * (1 - chance))) @ cues + stiffness * np.eye(len(start))
        step = np.linalg.solve(precision, gradient)
        weights += step / max(1.0, float(np.abs(cues @ step).mean()))
    return weights


def calibrate(model: Model, examples: Iterable[Example], stiffness: float) -> Model:
    """Return `model` with the weights of its grouping and its confidence fitted to `examples`."""
    plants = [
        (Regions(closeup.fragments, closeup.centre, model.prior), *_overlaps(closeup, example))
        for example in examples
        for closeup, _ in closeups(example.image, model, Hints())
        if closeup.fragments.count > 1
    ]
    pairs, leaves = Cases(), Cases()
    for regions, overlaps, _ in plants:
        _collect_pairs(regions, overlaps, pairs)
    same_leaf = pairs.fit(model.same_leaf, len(grouping.PIXEL_CUES), stiffness)
    for regions, overlaps, true_areas in plants:
        groups = grouping.group_fragments(regions, same_leaf, Moves())
        for group, cues in zip(groups, confidence.leaf_cues(regions, groups), strict=True):
            shared = overlaps[list(group)].sum(0)
            if shared.sum() > 0.6 * regions.area(group):
                dice = 2 * shared[1:] / (shared.sum() + true_areas[1:])
                leaves.cues.append(cues)
                leaves.answers.append(dice.max(initial=0) >= RIGHT_DICE)
    right_leaf = leaves.fit(model.right_leaf, len(confidence.PIXEL_CUES), stiffness)
    return replace(model, same_leaf=same_leaf, right_leaf=right_leaf)


def _overlaps(closeup: Closeup, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Return the known pixels that each fragment shares with each true id, and the ids' areas."""
    window, fragments = closeup.window, closeup.fragments
    truth = example.labels[window.box].astype(np.int32)
    truth = resized(truth, window.shape, Image.Resampling.NEAREST)
    known = truth >= 0
    overlaps = np.zeros((fragments.count, max(truth.max(), 1) + 1))
    np.add.at(overlaps, (fragments.labels[known], truth[known]), 1)
    return overlaps, overlaps.sum(0)


def _collect_pairs(regions: Regions, overlaps: np.ndarray, pairs: Cases) -> None:
    """Group by the truth, nearest embeddings first, and note every pair met on the way."""

    def true_leaf(group: Group) -> int:
        shared = overlaps[list(group)].sum(0)
        return int(shared.argmax()) if shared.max() > 0.5 * regions.area(group) else 0

    def odds(a: Group, b: Group) -> float:
        first, second = true_leaf(a), true_leaf(b)
        if not (first and second):
            return -1.0
        cues = regions.pixel_cues(a, b)
        pairs.cues.append(np.append(cues, regions.shape_cues(a, b)))
        pairs.answers.append(first == second)
        return 1 / (cues[1] + 0.01) if first == second else -1.0

    groups: list[Group] = [(i,) for i in np.flatnonzero(regions.fragments.areas).tolist()]
    grouping.agglomerate(regions, groups, odds)
