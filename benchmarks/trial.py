"""A simulated trial, from its folder to its figures, against what was planted.

python benchmarks/trial.py [--trays 12] [--pots 4x5] [--days 21] [--pot-pixels 200] [--keep DIR]
"""

import argparse
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from report import header, row

from napari_leafseg.geometry import area_gain, project
from napari_leafseg.simulate.trial import Tray, Trial, simulate_trial
from napari_leafseg.traits.pots import Grid, parse_grid_size

PLANT = ["series", "frame", "pot"]
GROUP = ["genotype", "treatment"]
MUTANT, WILD_TYPE = "dry1", "Col-0"
WITHIN = 3  # per cent


class Naming(NamedTuple):
    """Counts over all photos."""

    plants: int
    with_the_right_pot_and_group: int
    with_a_wrong_one: int
    found_where_there_is_none: int
    empty_pots: int
    with_a_row_and_no_leaves: int


def true_areas(trial: Trial) -> pd.DataFrame:
    """Return a row for each rank of each plant on each day."""
    rows = []
    for tray in trial.trays:
        for day, (pot, plant) in product(range(len(tray.times)), tray.plants.items()):
            whole, who = tray.whole_areas_mm2(day, pot), (plant.genotype, plant.treatment)
            for rank, area in tray.areas_mm2(day, pot).items():
                rows.append((tray.name, day, pot, *who, rank, area, whole[rank]))
    return pd.DataFrame(rows, columns=[*PLANT, *GROUP, "leaf_rank", "area_mm2", "whole_area_mm2"])


def analyse(trial: Trial, folder: Path, out: Path) -> None:
    """Give the command no more than she would: the sheet, and the pot pitch."""
    options = ["--sheet", folder / "samples.csv", "--pitch", str(trial.pitch_mm), "--publish"]
    command = [sys.executable, "-m", "napari_leafseg", "track", folder, "--out", out, *options]
    subprocess.run(command, check=True, stdout=sys.stderr)


def compare_plants(trial: Trial, truth: pd.DataFrame, out: Path) -> pd.DataFrame:
    """Return a row for each true plant in each photo, beside the plant that was found there."""
    found = pd.read_csv(out / "plants.csv").dropna(subset="centre_row")
    trays, parts = {tray.name: tray for tray in trial.trays}, []
    for (name, day), plants in found.groupby(["series", "frame"]):
        tray, centres = trays[name], plants[["centre_row", "centre_column"]].to_numpy()
        to_tray = np.linalg.inv(tray.view(day))
        grid = Grid.at(tray.corners, *tray.pots)
        pixel = area_gain(to_tray, centres) * (trial.pitch_mm / tray.pot_pixels) ** 2
        parts.append(
            plants.assign(
                named=plants.pot,
                pot=grid.names_at(project(to_tray, centres)),
                scale_error=100 * (plants.area_mm2 / plants.area_px / pixel - 1),
            )
        )
    true = truth.groupby([*PLANT, *GROUP], as_index=False).area_mm2.sum()
    both = true.merge(pd.concat(parts), "outer", PLANT, suffixes=("_true", ""))
    return both.assign(area_error=100 * (both.area_mm2 / both.area_mm2_true - 1))


def naming(trial: Trial, plants: pd.DataFrame, out: Path) -> Naming:
    rows = pd.read_csv(out / "plants.csv")
    empty = {tuple(x) for x in rows.loc[rows.leaf_count == 0, PLANT].to_numpy()}
    truly_empty = {
        (tray.name, day, pot)
        for tray in trial.trays
        for pot in set(Grid.at(tray.corners, *tray.pots).names) - set(tray.plants)
        for day in range(len(tray.times))
    }
    real = plants[plants.area_mm2_true.notna()]
    is_right = real.named == real.pot
    for column in GROUP:
        is_right &= real[column] == real[f"{column}_true"]
    plant_count = len(real.drop_duplicates(PLANT))
    return Naming(
        plant_count,
        len(real[is_right].drop_duplicates(PLANT)),
        int((real.named.notna() & ~is_right).sum()),
        len(plants) - plant_count,
        len(truly_empty),
        len(truly_empty & empty),
    )


def interaction(means: pd.Series, counts: pd.Series) -> float:
    """Return how much more growth drought costs the mutant than the wild type.

    `means`, and the `counts` of their plants, are by genotype, treatment and day. Growth is from
    the first day to the last. On the first, a plant that lacks the leaf counts with no area.
    """
    by_day, plants = means.unstack().fillna(0), counts.unstack().fillna(0)
    first = by_day.get(0, 0) * plants.get(0, 0) / plants.max(axis=1)
    growth = (by_day.iloc[:, -1] - first).unstack()
    drought = growth["drought"] - growth["control"]
    return float(drought[MUTANT] - drought[WILD_TYPE])


def effects(truth: pd.DataFrame, out: Path) -> dict[str, tuple[float, float]]:
    """Return the planted interaction, and the one in the numbers beside each published figure."""

    def both(true: pd.DataFrame, figure: pd.DataFrame, trait: str) -> tuple[float, float]:
        planted = true.groupby([*GROUP, *PLANT])[trait].sum().groupby([*GROUP, "frame"])
        found = figure.set_index([*GROUP, "time_days"])
        return (
            interaction(planted.mean(), planted.count()),
            interaction(found[f"{trait}_mean"], found.n_plants),
        )

    plants = pd.read_csv(out / "figures/plant_area_mm2_by_genotype_treatment.csv")
    (leaves,) = out.glob("figures/leaf*_whole_area_mm2_by_genotype_treatment.csv")
    ranks = {
        f"Leaf {rank}": both(truth[truth.leaf_rank == rank], figure, "whole_area_mm2")
        for rank, figure in pd.read_csv(leaves).groupby("leaf_rank")
    }
    mean = tuple(np.mean(list(ranks.values()), 0))
    return {
        "Whole plant": both(truth, plants, "area_mm2"),
        "Mean of the leaves below": mean,
    } | ranks


def errors(name: str, values: pd.Series) -> None:
    sizes = values.dropna().abs()
    spread = values.mean(), sizes.median(), sizes.quantile(0.95), sizes.max()
    row(name, len(sizes), *spread, 100 * (sizes <= WITHIN).mean())


def report(trial: Trial, truth: pd.DataFrame, out: Path) -> None:
    plants = compare_plants(trial, truth, out)
    header("Names", "Count")
    for name, count in naming(trial, plants, out)._asdict().items():
        row(name.replace("_", " ").capitalize(), count)
    header("Error, %", "Values", "Mean", "Median size", "95th percentile", "Largest", "Within 3, %")
    errors("mm² for each pixel", plants.scale_error)
    errors("Plant area", plants.area_error)
    for week, part in plants.groupby(plants.frame // 7 + 1):
        errors(f"Plant area, week {week}", part.area_error)
    turned = (plants.series == trial.trays[0].name) & (plants.frame == trial.trays[0].turned_on)
    errors("Plant area, turned tray", plants.area_error[turned])
    header("Genotype by treatment, on growth of", "Planted, mm²", "In the figure, mm²", "Error, %")
    for name, (planted, found) in effects(truth, out).items():
        row(name, planted, found, 100 * (found / planted - 1))


def main(seed: int, keep: Path | None, **size) -> None:
    trial = simulate_trial(seed, **size)
    with TemporaryDirectory() as scratch:
        folder, out = (keep or Path(scratch)) / "photos", (keep or Path(scratch)) / "results"
        with ProcessPoolExecutor() as pool:
            list(pool.map(Tray.write, trial.trays, [folder] * len(trial.trays)))
        trial.write_sheet(folder / "samples.csv")
        began = time.perf_counter()
        analyse(trial, folder, out)
        print(f"From folder to report: {time.perf_counter() - began:.0f} s")
        report(trial, true_areas(trial), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2025)
    parser.add_argument("--trays", type=int, default=12)
    parser.add_argument("--pots", type=parse_grid_size, default=(4, 5))
    parser.add_argument("--days", type=int, default=21)
    parser.add_argument("--pot-pixels", type=int, default=200)
    parser.add_argument("--genotypes", type=int, default=4)
    parser.add_argument("--keep", type=Path, help="a new folder for the photos and results")
    main(**vars(parser.parse_args()))
