"""What only simulated truth can show: hidden parts, depth order, area bias and empty pots.

python benchmarks/simulated.py
"""

from itertools import combinations

import numpy as np
from report import header, row

from napari_leafseg.geometry import dice, rasterise
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.rosette.segment import segment
from napari_leafseg.simulate import (
    FORMS,
    MODALITIES,
    Scene,
    TrueLeaf,
    simulate_ground,
    simulate_plant,
)
from napari_leafseg.traits.scores import dice_table, score_labels

SEEDS = range(700_000, 700_060)  # neither trained nor calibrated on


def run(seeds: range = SEEDS, **settings: object) -> list[tuple[Scene, Frame]]:
    settings = {"size": 384, "neighbours": 0, "modality": "colour"} | settings
    scenes = [simulate_plant(seed, **settings) for seed in seeds]
    return [(scene, segment(scene.image, default_model())) for scene in scenes]


def matches(scene: Scene, frame: Frame) -> list[tuple[TrueLeaf, Leaf]]:
    """Pair the leaves whose visible pixels have a Dice of 0.7 or more."""
    found, true = np.nonzero(dice_table(frame.labels(), scene.labels) >= 0.7)
    return [(scene.leaves[j], frame.leaves[i]) for i, j in zip(found, true, strict=True)]


def hidden_parts(results: list[tuple[Scene, Frame]]) -> None:
    leaves = []
    for scene, frame in results:
        for true, leaf in matches(scene, frame):
            whole = rasterise(true.outline, frame.shape)
            ours = rasterise(leaf.outline, frame.shape) | leaf.pixels
            hidden = 1 - (scene.labels == true.id).sum() / whole.area
            errors = [100 * (x.area / whole.area - 1) for x in (leaf.pixels, ours)]
            leaves.append(
                [hidden, 100 * dice(leaf.pixels, whole), 100 * dice(ours, whole), *errors]
            )
    table = np.array(leaves)
    names = "Dice, visible", "Dice, completed", "Area error %, visible", "Area error %, completed"
    header("Hidden", "Leaves", *names)
    bins = np.digitize(table[:, 0], [0.1, 0.3])
    for index, name in enumerate(["under 10 %", "10 to 30 %", "over 30 %"]):
        row(name, (bins == index).sum(), *table[bins == index, 1:].mean(0))


def depth_order(results: list[tuple[Scene, Frame]]) -> None:
    right = []
    for scene, frame in results:
        pairs = [(rasterise(true.outline), true, leaf) for true, leaf in matches(scene, frame)]
        for (a, true_a, leaf_a), (b, true_b, leaf_b) in combinations(pairs, 2):
            if (a & b).area > 0.1 * min(a.area, b.area):
                right.append((true_a.depth > true_b.depth) == (leaf_a.depth > leaf_b.depth))
    print(f"\nThe right leaf is on top in {np.mean(right):.0%} of {len(right)} overlapping pairs.")


def mean_sbd(results: list[tuple[Scene, Frame]]) -> float:
    return np.mean([score_labels(frame.labels(), scene.labels)["sbd"] for scene, frame in results])


def main() -> None:
    by_stress = {
        "Green": run(stress=0),
        "Half stressed": run(stress=0.5),
        "Stressed": run(stress=1),
    }
    hidden_parts(by_stress["Green"])
    depth_order(by_stress["Green"])
    header("Plants", "SBD", "Mean area error %", "Median area error %", "Plants missed")
    for name, results in by_stress.items():
        ratios = np.array([(f.labels() > 0).sum() / (s.labels > 0).sum() for s, f in results])
        errors = 100 * (ratios - 1)
        row(name, mean_sbd(results), errors.mean(), np.median(errors), (ratios == 0).sum())
    for setting, values in ("form", FORMS), ("modality", MODALITIES):
        header(setting.title(), *values)
        row("SBD", *(mean_sbd(run(SEEDS[:20], **{setting: value})) for value in values))
    false = [bool(segment(simulate_ground(seed, 384), default_model()).plants) for seed in SEEDS]
    print(f"\nA plant is reported on {sum(false)} of {len(false)} empty grounds.")


if __name__ == "__main__":
    main()
