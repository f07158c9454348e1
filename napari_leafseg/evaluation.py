"""Scoring label image files against the truth."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import check_size, find_labels, labels_folder
from napari_leafseg.io.images import ImageFile, read_labels
from napari_leafseg.io.matching import match_by_stem
from napari_leafseg.traits.scores import score_labels


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float]
    """The number of `images`, and the mean of each figure of `score_labels`."""
    unmatched: list[str]
    """True images that have no prediction. Each scores as if no leaf had been found."""


def evaluate(predicted: Path, truth: Path) -> Evaluation:
    """Score two label images, or two folders of them whose files share stems."""
    files = find_labels(truth) if truth.is_dir() else [ImageFile(truth, truth.name)]
    if not files:
        raise LeafsegError(f"{truth} has no label images.")
    if predicted.is_dir() or truth.is_dir():
        matches = match_by_stem(files, labels_folder(predicted), "rgb")
    else:
        matches = {truth: predicted}
    rows = []
    for path, _ in files:
        labels = read_labels(path)
        found = read_labels(matches[path]) if path in matches else np.zeros_like(labels)
        check_size(matches.get(path, path), found, path, labels)
        rows.append(score_labels(found, labels))
    means = {key: fmean(row[key] for row in rows) for key in rows[0]}
    unmatched = [name for path, name in files if path not in matches]
    return Evaluation({"images": len(rows)} | means, unmatched)
