"""Simek and Barnard's table: trained on a1/train, with true masks given, scored on a1/test.

python benchmarks/paper.py BENCH
"""

import argparse
from pathlib import Path

import numpy as np
from report import SCORE_COLUMNS, header, mean_scores, row

from napari_leafseg.geometry import rasterise
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.imaging.images import read_mask
from napari_leafseg.leaves import Annotation, Frame, Hints
from napari_leafseg.rosette.segment import segment
from napari_leafseg.training.train import train


def unclipped(frame: Frame) -> np.ndarray:
    labels = np.zeros(frame.shape, np.uint16)
    for leaf in sorted(frame.leaves, key=lambda leaf: leaf.depth):
        whole = rasterise(leaf.outline, frame.shape)
        labels[whole.slices][whole.mask] = leaf.id
    return labels


def main(a1: Path) -> None:
    model = train(read_dataset(a1 / "train", with_images=False), method="mask-only")
    test = read_dataset(a1 / "test")
    masks = {truth.name: read_mask(a1 / "test/masks" / truth.name) for truth in test}

    def frame_of(truth: Annotation) -> Frame:
        return segment(truth.image, model, method="mask-only", hints=Hints(masks[truth.name]))

    print(f"{model.provenance['leaves']} training leaves, {model.prior.gaussian.modes} modes")
    header("Labels", *SCORE_COLUMNS)
    row("Clipped to the mask", *mean_scores(test, lambda truth: frame_of(truth).labels()))
    row("Raw outlines", *mean_scores(test, lambda truth: unclipped(frame_of(truth))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    main(parser.parse_args().bench / "a1")
