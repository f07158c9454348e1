"""Scoring label image files against the truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import check_size, find_labels, labels_folder
from napari_leafseg.io.imaging.folders import ImageFile, list_pictures
from napari_leafseg.io.imaging.images import read_labels
from napari_leafseg.io.imaging.labels import count_frames, label_frames
from napari_leafseg.io.imaging.matching import match_by_stem
from napari_leafseg.traits.scores import score_labels, score_tracks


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


def evaluate_tracks(predicted: Path, truth: Path) -> dict[str, float]:
    """Return `score_tracks` of two sequences: each a TYX stack, or a folder of frames or stacks."""
    found, true = (
        list_pictures(labels_folder(path)) if path.is_dir() else [path]
        for path in (predicted, truth)
    )
    found_count, true_count = (sum(map(count_frames, files)) for files in (found, true))
    if not true_count:
        raise LeafsegError(f"{truth} has no label images.")
    if found_count != true_count:
        raise LeafsegError(f"{predicted} has {found_count} frames, but {truth} has {true_count}.")

    def pairs() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        ours, theirs = (
            (frame for path in files for frame in label_frames(path)) for files in (found, true)
        )
        has_leaves = False
        for labels, true_labels in zip(ours, theirs, strict=True):
            check_size(predicted, labels, truth, true_labels)
            has_leaves |= bool(true_labels.any())
            yield labels, true_labels
        if not has_leaves:
            raise LeafsegError(f"{truth} has no leaves.")

    return score_tracks(pairs())
