"""What the benchmarks share: scoring a set of images, and printing Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from napari_leafseg.leaves import Annotation
from napari_leafseg.traits.scores import score_labels

SCORE_COLUMNS = "SBD", "Plant Dice", "Count error", "Absolute count error", "Seconds an image"


def mean_scores(truths: Sequence[Annotation], labels_of: Callable[[Annotation], np.ndarray]):
    """Return the means of SCORE_COLUMNS. A first run, which may compile, is not timed."""
    labels_of(truths[0])
    rows = []
    for truth in truths:
        began = time.perf_counter()
        labels = labels_of(truth)
        seconds = time.perf_counter() - began
        rows.append([*score_labels(labels, truth.labels).values(), seconds])
    return np.mean(rows, 0)


def peak_and_seconds(*words: object) -> tuple[float, float]:
    """Run `leafseg`, and return the peak megabytes of its largest process and its seconds."""
    began = time.perf_counter()
    command = subprocess.Popen([sys.executable, "-m", "napari_leafseg", *map(str, words)])
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit("The command failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return peak, time.perf_counter() - began


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def reliability(name: str, confidences: Iterable[float], right: Iterable[bool]) -> None:
    """Print how often the leaves of each confidence are right."""
    confidences, right = np.array(confidences), np.array(right)
    bins = np.digitize(confidences, [0.5, 0.8, 0.95])
    for index, span in enumerate(["under 0.5", "0.5 to 0.8", "0.8 to 0.95", "over 0.95"]):
        if (chosen := bins == index).any():
            row(name, span, chosen.sum(), confidences[chosen].mean(), right[chosen].mean())
