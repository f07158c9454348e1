"""How quickly the shipped model's leaves are put right, and how well doubts point to wrong ones.

python benchmarks/correcting.py BENCH [--split test]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from report import header, row
from simulated_user import User

from napari_leafseg.editing.sight import Sight
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.models import default_model
from napari_leafseg.rosette.segment import segment
from napari_leafseg.traits.scores import dice_table, score_labels

GESTURES = 8
USERS = {"Every gesture": True, "Without drawing round leaves": False}


def main(bench: Path, split: str) -> None:
    model, leaves = default_model(), []
    curves, used = {name: [] for name in USERS}, {name: Counter() for name in USERS}
    for seed, truth in enumerate(read_dataset(bench / "a1" / split)):
        frame, sight = segment(truth.image, model), Sight(truth.image, model)
        dices = dice_table(frame.labels(), truth.labels).max(1)
        leaves += zip((leaf.confidence for leaf in frame.leaves), dices, strict=True)
        for name, draws in USERS.items():
            user, frames = User(frame, truth.labels, sight, seed, draws), [frame]
            for done in range(GESTURES):
                gesture, kept = user.fix_one()
                used[name][gesture if kept else "undone"] += done < 5
                frames.append(user.frame)
            curves[name].append([score_labels(x.labels(), truth.labels)["sbd"] for x in frames])
    header("SBD after this many gestures", *map(str, range(GESTURES + 1)))
    for name, curve in curves.items():
        row(name, *np.mean(curve, 0))
    for name, counts in used.items():
        print(f"\n{name}, in the first five: {dict((+counts).most_common())}")
    wrong = np.array([dice < 0.7 for _, dice in sorted(leaves)])
    header("Most doubtful leaves reviewed, %", f"Found of {wrong.sum()} wrong in {len(wrong)}, %")
    for share in 5, 10, 20, 30:
        row(share, 100 * wrong[: len(wrong) * share // 100].sum() / wrong.sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--split", default="test")
    main(**vars(parser.parse_args()))
