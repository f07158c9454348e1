"""The full method over time, on the thermal stand-ins and on KOMATSUNA's photos.

python benchmarks/tracking.py BENCH [--plants 2 3 4]
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tifffile
from report import header, reliability, row

from napari_leafseg.geometry import Region, regions_of
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Frame
from napari_leafseg.tracking.starts import frame_from_labels
from napari_leafseg.tracking.track import track
from napari_leafseg.traits.scores import dice_table, score_tracks
from napari_leafseg.traits.temperatures import Measuring, temperatures

SIZES = {"200 px or more": (200, np.inf), "20 to 200 px": (20, 200)}
SCORES = "track_dice", "lost", "spurious", "first_track_dice", "first_lost"


class Run(NamedTuple):
    images: np.ndarray
    truths: np.ndarray
    frames: list[Frame]
    seconds: float


def run(images: np.ndarray, truths: np.ndarray, first: np.ndarray | None = None) -> Run:
    model, began = default_model(), time.perf_counter()
    start = None if first is None else frame_from_labels(first, model)
    frames = [tracked.frame for tracked in track(images, model, start=start)]
    return Run(images, truths, frames, time.perf_counter() - began)


def thermal(bench: Path, plant: int, started: bool) -> Run:
    images, truths, first = (
        tifffile.imread(bench / f"thermal/plant{plant}/{name}.tif")
        for name in ("frames", "labels", "first")
    )
    return run(images, truths, first if started else None)


def photos(bench: Path, plant: int) -> Run:
    frames = read_dataset(bench / f"komatsuna/plant{plant}")
    return run(np.array([x.image for x in frames]), np.array([x.labels for x in frames]))


def scores(result: Run) -> list[float]:
    found = score_tracks(zip(map(Frame.labels, result.frames), result.truths, strict=True))
    return [*(found[name] for name in SCORES), len(result.frames) / result.seconds]


def leaf_rows(result: Run, true_celsius: pd.Series) -> pd.DataFrame:
    """Compare each true leaf with the one id that follows it best through the whole sequence."""
    truths = [regions_of(labels) for labels in result.truths]
    found = [{leaf.id: leaf.pixels for leaf in frame.leaves} for frame in result.frames]
    overlaps = pd.DataFrame(
        (index, true_id, leaf_id, 200 * (pixels & true).area / (pixels.area + true.area))
        for index, leaves in enumerate(found)
        for true_id, true in truths[index].items()
        for leaf_id, pixels in leaves.items()
    ).set_index([0, 1, 2])[3]
    partner = overlaps.groupby(level=[1, 2]).sum().unstack().idxmax(axis=1)

    def error(pixels: Region, index: int, true_id: int) -> float:
        mean = temperatures(pixels, result.images[index], Measuring())["temp_mean_c"]
        return np.nan if mean is None else abs(mean - true_celsius[index, true_id])

    return pd.DataFrame(
        {
            "area": true.area,
            "dice": overlaps.get((index, true_id, partner[true_id]), 0.0),
            "error": error(found[index].get(partner[true_id], Region.empty()), index, true_id),
            "true_mask": error(true, index, true_id),
        }
        for index, leaves in enumerate(truths)
        for true_id, true in leaves.items()
    )


def by_size(name: str, bench: Path, runs: dict[int, Run]) -> None:
    tables = []
    for plant, result in runs.items():
        true = pd.read_csv(bench / f"thermal/plant{plant}/temperatures.csv", index_col=[0, 1])
        tables.append(leaf_rows(result, true["temp_c"]))
    leaves = pd.concat(tables)
    for size, span in SIZES.items():
        part = leaves[leaves.area.between(*span, inclusive="left")]
        errors = (f"{part[column].mean():.3f}" for column in ("error", "true_mask"))
        row(name, size, len(part), part.dice.mean(), 100 * part.error.notna().mean(), *errors)


def confidence(name: str, runs: dict[int, Run]) -> None:
    confidences, right = [], []
    for result in runs.values():
        for frame, truth in zip(result.frames, result.truths, strict=True):
            confidences += [leaf.confidence for leaf in frame.leaves]
            right += list(dice_table(frame.labels(), truth).max(1) >= 0.7)
    reliability(name, confidences, right)


def main(bench: Path, plants: list[int]) -> None:
    stack = tifffile.imread(bench / "thermal/plant0/frames.tif")
    run(stack[:3], stack[:3])  # compiles
    runs = {
        "Thermal, from first.tif": {plant: thermal(bench, plant, True) for plant in plants},
        "Thermal, no start": {plant: thermal(bench, plant, False) for plant in plants},
        "Photos, no start": {plant: photos(bench, plant) for plant in plants},
    }
    header("Sequences", "Plant", *SCORES, "Frames/s")
    for name, results in runs.items():
        table = [scores(result) for result in results.values()]
        for plant, cells in zip([*plants, "Mean"], [*table, np.mean(table, 0)], strict=True):
            row(name, plant, *cells[:3], *(cells[3:5] if "first" in name else ["", ""]), cells[5])
    columns = "Leaves", "Dice", "With a temperature, %", "Mean error, K", "True masks' error, K"
    header("Sequences", "Size", *columns)
    for name in list(runs)[:2]:
        by_size(name, bench, runs[name])
    header("Sequences", "Confidence", "Leaves", "Mean confidence", "Share right")
    for name in list(runs)[1:]:
        confidence(name, runs[name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--plants", type=int, nargs="+", default=[2, 3, 4])
    main(**vars(parser.parse_args()))
