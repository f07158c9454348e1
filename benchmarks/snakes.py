"""De Vylder et al.'s table on the thermal stand-ins, and the snakes' speed.

python benchmarks/snakes.py BENCH [--plants 2 3 4]
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from report import header, row
from scipy import ndimage
from skimage.segmentation import active_contour

from napari_leafseg import geometry
from napari_leafseg.geometry import Region, rasterise, regions_of, trace
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Annotation, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.snake.contours import ROUGH, Snake, contour_of
from napari_leafseg.snake.edges import Edges
from napari_leafseg.tracking.snakes import track_snakes
from napari_leafseg.tracking.starts import frame_from_labels, frame_from_outlines
from napari_leafseg.training.train import train

TRAINING_PLANT, TRAINING_FRAME = 0, 24
COOLED_BY_1_K = 0, 1, 2, 3, 4, 10, 11  # of the 12 frames of a day
SMALLEST, LARGE = 20, 200
WEIGHTS = 0, 1 / 30, 0.2
LOST_BELOW = 25
PROBABILISTIC = TrackMethod.PROBABILISTIC_SNAKE


class Case(NamedTuple):
    image: np.ndarray
    edges: Edges
    truths: list[Region]
    starts: list[Region]


def read(bench: Path, plant: int) -> tuple[np.ndarray, np.ndarray]:
    folder = bench / f"thermal/plant{plant}"
    return tifffile.imread(folder / "frames.tif"), tifffile.imread(folder / "labels.tif")


def cases_of(sequences: list, uneven: bool) -> Iterator[Case]:
    """Dilate each true leaf by 5 px or, if `uneven`, by 0 to 7 px that vary along its rim."""
    rng = np.random.default_rng(0)
    for images, labels in sequences:
        for index in (i for i in range(len(images)) if i % 12 in COOLED_BY_1_K):
            truths = {i: r for i, r in regions_of(labels[index]).items() if r.area >= SMALLEST}
            field = ndimage.gaussian_filter(rng.normal(size=labels[index].shape), 10)
            reach = np.clip(3.5 + 2 * (field - field.mean()) / field.std(), 0, 7) if uneven else 5
            starts = [
                Region.from_mask(ndimage.distance_transform_edt(labels[index] != i) <= reach)
                for i in truths
            ]
            yield Case(images[index], Edges.of(images[index]), list(truths.values()), starts)


def dice(found: Region, truth: Region) -> float:
    return 100 * geometry.dice(found, truth)


def alone(cases: list[Case], snake: Snake, caution: float | None) -> np.ndarray:
    """Return each leaf's Dice when its contour evolves with no regard for the others."""
    return np.array(
        [
            dice(rasterise(snake.fit(case.edges, start, caution)), truth)
            for case in cases
            for truth, start in zip(case.truths, case.starts, strict=True)
        ]
    )


def together(cases: list[Case], model: Model) -> np.ndarray:
    """Return each leaf's Dice when all outlines are refined at once, as a user does it."""
    scores = []
    for case in cases:
        start = frame_from_outlines([trace(s) for s in case.starts], case.image.shape)
        (result,) = track_snakes([case.image], model, PROBABILISTIC, start)
        found = {leaf.id: leaf.pixels for leaf in result.frame.leaves}
        scores += [dice(found.get(i, Region.empty()), t) for i, t in enumerate(case.truths, 1)]
    return np.array(scores)


def accuracy(title: str, cases: list[Case], model: Model, weights: list) -> None:
    """Print a table. The classical snake gets the best of `weights` for these very cases."""
    large = np.array([truth.area >= LARGE for case in cases for truth in case.truths])

    def report(name: str, scores: np.ndarray) -> None:
        cells = []
        for part in scores[large], scores[~large]:
            lost = part < LOST_BELOW
            cells += [part.mean(), part[~lost].mean(), f"{lost.sum()} of {len(part)}"]
        row(name, *cells)

    columns = "Without the lost", "Lost"
    header(title, f"Dice, {LARGE} px or more", *columns, f"Dice, under {LARGE} px", *columns)
    pairs = (pair for case in cases for pair in zip(case.starts, case.truths, strict=True))
    report("The start itself", np.array([dice(*pair) for pair in pairs]))
    for caution, suffix in (ROUGH, ""), (None, ", no search"):
        report(
            f"Probabilistic{suffix}", alone(cases, Snake.probabilistic(model.densities), caution)
        )
        tried = {pair: alone(cases, Snake.classical(*pair), caution) for pair in weights}
        alpha, beta = max(tried, key=lambda pair: tried[pair][large].mean())
        report(f"Classical{suffix}, α {alpha:.2f}, β {beta:.2f}", tried[alpha, beta])
    report("Probabilistic, all leaves at once", together(cases, model))
    report("The same, with no trained densities", together(cases, default_model()))


def tracking(sequences: list, model: Model) -> None:
    header("Tracked from the first frame", "Dice", "Left out (%)", "Wrong (%)", "Frames/s of CPU")
    for name, method, used in (
        ("Probabilistic", PROBABILISTIC, model),
        ("Probabilistic, no trained densities", PROBABILISTIC, default_model()),
        ("Classical", TrackMethod.CLASSICAL_SNAKE, default_model()),
    ):
        scores, seconds = [], 0.0
        for images, labels in sequences:
            start = frame_from_labels(labels[0], used)
            began = time.process_time()
            results = list(track_snakes(images, used, method, start))
            seconds += time.process_time() - began
            for result, truths in zip(results, map(regions_of, labels), strict=True):
                found = {leaf.id: leaf.pixels for leaf in result.frame.leaves}
                ids = [leaf.id for leaf in start.leaves if leaf.id in truths]
                scores += [dice(found[i], truths[i]) if i in found else np.nan for i in ids]
        rate = sum(len(images) for images, _ in sequences) / seconds
        shares = 100 * np.isnan(scores).mean(), 100 * np.less(scores, LOST_BELOW).mean()
        row(name, np.nan_to_num(scores).mean(), *shares, rate)


def speed(cases: list[Case], model: Model) -> list[float]:
    """Return the seconds of our snake, and then of each setting of `active_contour`."""
    snake, times = Snake.probabilistic(model.densities), []

    def ours(case: Case) -> list[np.ndarray]:
        edges = Edges.of(case.image)
        return [snake.fit(edges, start) for start in case.starts]

    def theirs(case: Case, **settings: float) -> list[np.ndarray]:
        blurred = ndimage.gaussian_filter(case.image, 1)
        return [active_contour(blurred, contour_of(start), **settings) for start in case.starts]

    truths = [truth for case in cases for truth in case.truths]
    header(f"{len(truths)} leaves, 64 points each", "CPU ms for each leaf and frame", "Dice")
    for name, fit in (
        ("Probabilistic snake", ours),
        ("scikit-image's active_contour, as it comes", theirs),
        ("The same, with gamma 0.1", partial(theirs, gamma=0.1)),
    ):
        fit(cases[0])
        began = time.process_time()
        contours = [contour for case in cases for contour in fit(case)]
        seconds = time.process_time() - began
        scores = map(dice, map(rasterise, contours), truths, strict=True)
        row(name, 1000 * seconds / len(truths), np.mean(list(scores)))
        times.append(seconds)
    return times


def trained(bench: Path) -> Model:
    image, labels = (stack[TRAINING_FRAME] for stack in read(bench, TRAINING_PLANT))
    return train([Annotation("one frame", labels, image)], method=PROBABILISTIC)


def main(bench: Path, plants: list[int], weights: list[float]) -> None:
    model = trained(bench)
    sequences, grid = [read(bench, plant) for plant in plants], list(product(weights, repeat=2))
    cases = list(cases_of(sequences, uneven=False))
    accuracy("Start dilated by 5 px", cases, model, grid)
    accuracy("Start dilated unevenly", list(cases_of(sequences, uneven=True)), model, grid)
    tracking(sequences, model)
    speed(cases[::12], model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--plants", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--weights", type=float, nargs="+", default=WEIGHTS, help="For α and β.")
    main(**vars(parser.parse_args()))
