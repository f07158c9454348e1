"""The full method on photos alone: a1/test, and KOMATSUNA's plants 2 to 4.

python benchmarks/photos.py BENCH shipped|quick|thorough|ablation|confidence
"""

import argparse
import time
from pathlib import Path

import numpy as np
from report import SCORE_COLUMNS, header, mean_scores, reliability, row

from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.models import default_model, load_model, save_model
from napari_leafseg.leaves import Annotation
from napari_leafseg.model import Model
from napari_leafseg.rosette.grouping import Moves
from napari_leafseg.rosette.segment import segment
from napari_leafseg.training.train import train
from napari_leafseg.traits.scores import dice_table

ABLATIONS = {
    "Watershed alone": Moves(merge=False, split=False, birth=False, shape=False),
    "All moves, judged by the pixels alone": Moves(shape=False),
    "All moves, with the GP model": Moves(),
    "Without merge": Moves(merge=False),
    "Without split": Moves(split=False),
    "Without birth": Moves(birth=False),
}
QUICK_CHOICES = 0, 13, 27  # the first, middle and last training image


def scores(model: Model, truths: list[Annotation], moves: Moves | None = None) -> np.ndarray:
    return mean_scores(truths, lambda truth: segment(truth.image, model, moves=moves).labels())


def trained(name: str, examples: list[Annotation], thorough: bool) -> Model:
    began = time.monotonic()
    model = train(examples, thorough=thorough)
    print(f"{name}: {model.provenance['steps']} steps in {time.monotonic() - began:.0f} s")
    return model


def confidence(name: str, model: Model, truths: list[Annotation]) -> None:
    confidences, right = [], []
    for truth in truths:
        frame = segment(truth.image, model)
        confidences += [leaf.confidence for leaf in frame.leaves]
        right += list(dice_table(frame.labels(), truth.labels).max(1) >= 0.7)
    reliability(name, confidences, right)


def main(bench: Path, part: str, model_file: Path | None, keep: Path | None) -> None:
    a1, training = read_dataset(bench / "a1/test"), read_dataset(bench / "a1/train")
    komatsuna = [x for plant in (2, 3, 4) for x in read_dataset(bench / f"komatsuna/plant{plant}")]
    sets = {"A1": a1, "KOMATSUNA": komatsuna}
    model = load_model(model_file) if model_file else default_model()
    match part:
        case "shipped":
            header("Set", *SCORE_COLUMNS)
            for name, truths in sets.items():
                row(name, *scores(model, truths))
        case "quick":
            models = [trained(training[i].name, [training[i]], False) for i in QUICK_CHOICES]
            header("Image", *SCORE_COLUMNS)
            results = [scores(model, a1) for model in models]
            for index, result in zip(QUICK_CHOICES, results, strict=True):
                row(training[index].name, *result)
            row("Mean", *np.mean(results, 0))
        case "thorough":
            model = trained("28 images", training, True)
            if keep:
                save_model(model, keep)
            header("Set", *SCORE_COLUMNS)
            row("A1", *scores(model, a1))
        case "ablation":
            header("Decoder", *(f"{x} {y}" for x in sets for y in ("SBD", "absolute count error")))
            for name, moves in ABLATIONS.items():
                row(name, *np.ravel([scores(model, x, moves)[[0, 3]] for x in sets.values()]))
        case "confidence":
            header("Set", "Confidence", "Leaves", "Mean confidence", "Share right")
            for name, truths in sets.items():
                confidence(name, model, truths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("part", choices=["shipped", "quick", "thorough", "ablation", "confidence"])
    parser.add_argument("--model", type=Path, help="score this in place of the shipped model")
    parser.add_argument("--keep", type=Path, help="save the thoroughly trained model here")
    arguments = parser.parse_args()
    main(arguments.bench, arguments.part, arguments.model, arguments.keep)
