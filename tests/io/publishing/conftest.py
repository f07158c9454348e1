import csv
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.io.experiments.sheets import read_sheet, save_sheet
from napari_leafseg.io.publishing.results import Results
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.layouts import Layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import open_sequence
from napari_leafseg.leaves import Frame, Plant, Tracked
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import PixelSize

FIRST_DAY = datetime(2025, 3, 17, 9, 30)
SHAPE = 120, 120
POTS = {"A1": (30, 30), "A2": (30, 90), "B1": (90, 30), "B2": (90, 90)}


@pytest.fixture(scope="session")
def results_of():
    """Make tables of rows that give only what differs from plant 1 of tray 1 on day 0."""

    def complete(row):
        series, day = row.get("series", "tray1"), row.get("day", 0)
        usual = {"image": f"{series}/{day}.png", "series": series, "frame": day, "plant": 1}
        usual |= {"time": (FIRST_DAY + timedelta(day)).isoformat(), "leaf_count": 2}
        return usual | {key: value for key, value in row.items() if key != "day"}

    def make(plants=None, leaves=()):
        leaves = [complete({"leaf": 1, "status": "ok"} | row) for row in leaves]
        shared = "image", "series", "frame", "time", "plant", "pot", "genotype", "treatment"
        plants = plants or [{x: row[x] for x in shared if x in row} for row in leaves]
        return Results.of_rows(leaves, map(complete, plants))

    return make


@pytest.fixture(scope="session")
def write_trial(round_leaf):
    """Write a project of two trays of 2 x 2 pots on three days, at 0.5 mm per pixel.

    A plant has two round leaves. Their radius is 6 pixels on day 0, and gains 2 a day in row A,
    which has the first genotype, and 1 in row B. Leaf 8 of each tray is doubtful.
    """

    def frame_on(day):
        plants, leaves = [], []
        for plant, (pot, (row, column)) in enumerate(POTS.items(), 1):
            plants.append(Plant(plant, (row, column)))
            radius = 6 + day * (2 if pot[0] == "A" else 1)
            for leaf, side in (2 * plant - 1, -1), (2 * plant, 1):
                centre, confidence = (row, column + 12 * side), 0.2 if leaf == 8 else 0.99
                leaves.append(round_leaf(leaf, centre, radius, plant, confidence=confidence))
        return Frame(SHAPE, tuple(plants), tuple(leaves))

    def write(folder, trays=("tray1", "tray2"), genotypes=("Col-0", "abi1")):
        with Project(folder / "trial.leafseg", create=True) as project:
            run = Run(project.store_model(b"model", "my model"), {"method": "full"})
            for number, tray in enumerate(trays):
                (photos := folder / "photos" / tray).mkdir(parents=True)
                for day in range(3):
                    green = (frame_on(day).labels() > 0)[..., None] * [0, 120, 0]
                    pixels = (green + 40 + number).astype(np.uint8)
                    Image.fromarray(pixels).save(photos / f"{tray}_{'abc'[day]}.png")
                start = FIRST_DAY + timedelta(minutes=5 * number)
                with open_sequence(photos, start=start, interval=timedelta(1)) as sequence:
                    series = add_sequence(project, sequence)
                entries = project.series_entries(series)
                for entry in entries:
                    project.write_tracked(entry.id, Tracked(frame_on(entry.position)), run)
                grid = Grid(2, 2, Grid.over(SHAPE, 2, 2).corners, confirmed=True)
                layout = Layout().with_grid(grid, entries[0])
                write_layout(project, series, layout.with_scale(PixelSize(0.5), entries[0]))
            with (folder / "samples.csv").open("w", encoding="utf-8", newline="") as file:
                sheet = csv.writer(file)
                sheet.writerow(["series", "pot", "genotype", "treatment"])
                treated = zip(trays, ("control", "drought"), strict=True)
                for (tray, treatment), pot in product(treated, POTS):
                    sheet.writerow([tray, pot, genotypes[pot[0] == "B"], treatment])
            save_sheet(project, read_sheet(folder / "samples.csv"))
        return folder / "trial.leafseg"

    return write


@pytest.fixture
def project(write_trial, tmp_path):
    with Project(write_trial(tmp_path)) as project:
        yield project
