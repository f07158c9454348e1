"""Learn how far to trust each cue, by grouping fragments whose true leaves are known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from PIL import Image

from napari_leafseg.evidence.window import resized
from napari_leafseg.leaves import Hints
from napari_leafseg.model import Calibration, Model, Scorer
from napari_leafseg.progress import Progress
from napari_leafseg.rosette import confidence, grouping
from napari_leafseg.rosette.closeup import Closeup
from napari_leafseg.rosette.pairs import pair_cues, pixel_cues
from napari_leafseg.rosette.presence import plant_cues
from napari_leafseg.rosette.regions import Group, Regions
from napari_leafseg.rosette.segment import closeups
from napari_leafseg.training.examples import Example, random_matrix, recoloured, view
from napari_leafseg.training.lessons import Lesson
from napari_leafseg.training.scorers import Cases, TooFewCases

RIGHT_DICE = 0.7
UNITS = 12
FEWEST_PLANTS = 10
"""With fewer of her plants, the scorers stay as they are."""
_VIEWS = 56

KnownPlant = tuple[Regions, np.ndarray, np.ndarray]
"""With the pixels that each fragment shares with each true id, and the ids' areas."""


def calibrate(model: Model, examples: Iterable[Example]) -> Model:
    """Return `model`, which takes every sighting for a plant, with weights fitted to `examples`."""
    sightings = Cases()
    plants = [plant for example in examples for plant in _known_plants(model, example, sightings)]
    return replace(model, calibration=_calibration(sightings.scorer(), plants))


def recalibrate(model: Model, lessons: Sequence[Lesson], progress: Progress) -> Model:
    """Fit the scorers of pairs and leaves to a fine-tuned network, on turned views of `lessons`."""
    rng, plants = np.random.default_rng(0), list[KnownPlant]()
    for done, lesson in enumerate(islice(cycle(lessons), _VIEWS)):
        progress(done / _VIEWS)
        shape = np.array(lesson.example.labels.shape)
        turned = view(lesson.example, shape / 2, random_matrix(rng, 1), int(shape.max()))
        plants += _known_plants(model, recoloured(turned, rng), Cases())
    try:
        return replace(model, calibration=_calibration(model.calibration.plant, plants))
    except TooFewCases:
        return model


def _known_plants(model: Model, example: Example, sightings: Cases) -> Iterator[KnownPlant]:
    """Yield the sightings that are labelled plants, and note for each one whether it is."""
    for closeup, _ in closeups(example.image, model, Hints()):
        overlaps, true_areas = _overlaps(closeup, example)
        on_leaves, known = overlaps[1:, 1:].sum(), overlaps[1:].sum()
        if known > 0.5 * closeup.fragments.areas.sum():
            sightings.add(plant_cues(closeup), on_leaves > 0.3 * known)
        if on_leaves > 0.3 * known:
            yield Regions(closeup.fragments, closeup.centre, model.prior), overlaps, true_areas


def _calibration(plant: Scorer, plants: list[KnownPlant]) -> Calibration:
    pairs, doubtful, leaves = Cases(), Cases(), Cases()
    for regions, overlaps, _ in plants:
        _collect_pairs(regions, overlaps, pairs)
    by_pixels = pairs.scorer(UNITS)
    for regions, overlaps, _ in plants:
        _collect_doubtful_pairs(regions, overlaps, by_pixels, doubtful)
    so_far = Calibration(plant, by_pixels, doubtful.scorer(UNITS), plant, plant)
    for regions, overlaps, true_areas in plants:
        groups = grouping.group_fragments(regions, so_far, grouping.Moves())
        for group, cues in zip(groups, confidence.leaf_cues(regions, groups), strict=True):
            shared = overlaps[list(group)].sum(0)
            if shared.sum() > 0.6 * regions.area(group):
                dice = 2 * shared[1:] / (shared.sum() + true_areas[1:])
                leaves.add(cues, dice.max() >= RIGHT_DICE)
    leaf_by_pixels = leaves.scorer(count=len(confidence.PIXEL_CUES))
    return so_far._replace(leaf_by_pixels=leaf_by_pixels, leaf=leaves.scorer())


def _overlaps(closeup: Closeup, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Return the known pixels that each fragment shares with each true id, and the ids' areas."""
    window, fragments = closeup.window, closeup.fragments
    truth = example.labels[window.box].astype(np.int32)
    truth = resized(truth, window.shape, Image.Resampling.NEAREST)
    known = truth >= 0
    overlaps = np.zeros((fragments.count, truth.max(initial=1) + 1))
    np.add.at(overlaps, (fragments.labels[known], truth[known]), 1)
    return overlaps, overlaps.sum(0)


def _same_leaf(regions: Regions, overlaps: np.ndarray, a: Group, b: Group) -> bool | None:
    """Return None unless both groups lie mostly on labelled leaves."""
    leaves = []
    for group in a, b:
        shared = overlaps[list(group), 1:].sum(0)
        if shared.sum() < 0.5 * regions.area(group):
            return None
        leaves.append(shared.argmax())
    return bool(leaves[0] == leaves[1])


def _singles(regions: Regions) -> list[Group]:
    return [(i,) for i in np.flatnonzero(regions.fragments.areas).tolist()]


def _collect_pairs(regions: Regions, overlaps: np.ndarray, cases: Cases) -> None:
    """Group by the truth, nearest embeddings first, and note every pair met on the way."""

    def odds(a: Group, b: Group) -> float:
        same, cues = _same_leaf(regions, overlaps, a, b), pixel_cues(regions, a, b)
        if same is not None:
            cases.add(cues, same)
        return 1 / (cues[1] + 0.01) if same else -1.0

    grouping.agglomerate(regions, _singles(regions), odds)


def _collect_doubtful_pairs(
    regions: Regions, overlaps: np.ndarray, by_pixels: Scorer, cases: Cases
) -> None:
    """Group by the pixels, and note the pairs on which the shape model would be asked."""

    def odds(a: Group, b: Group) -> float:
        return float(by_pixels(pixel_cues(regions, a, b)))

    def second_look(a: Group, b: Group) -> float:
        if (same := _same_leaf(regions, overlaps, a, b)) is not None:
            cases.add(pair_cues(regions, a, b), same)
        return odds(a, b)

    grouping.agglomerate(regions, _singles(regions), odds, second_look)
