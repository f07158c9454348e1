"""Temperatures against FLIR Tools' exports, and against two sets of published means.

python benchmarks/flir.py THERMAL_DATA
"""

import csv
import sys
from pathlib import Path

import numpy as np
from report import header, row

from napari_leafseg.geometry import Region, regions_of
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.imaging.units import ImpossibleImage, Thermal
from napari_leafseg.io.timelapse.sequences import open_sequence
from napari_leafseg.traits.temperatures import Measuring, temperatures

CLAMPED_BELOW = -40
PUBLISHED = Conditions(emissivity=0.95, distance=4, humidity=45, air=30.8, reflected=32)


def mean(pixels, celsius):
    return temperatures(pixels, celsius, Measuring(edge=0))["temp_mean_c"]


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def report(name, errors):
    row(name, np.size(errors), f"{np.abs(errors).max():.4f}")


def main(data):
    header("Test", "Values", "Largest error (K)")
    for path in sorted((data / "flir_reference").glob("*.jpg")):
        expected = np.loadtxt(path.with_suffix(".csv"))
        report(path.name, (read_image(path) - expected)[expected > CLAMPED_BELOW])

    plants = regions_of(read_labels(data / "flir_timelapse_reference/plant_mask.tif"))
    with open_sequence(data / "flir_timelapse", Thermal(conditions=PUBLISHED)) as sequence:
        frames = {s.path.stem: sequence.read(i).celsius for i, s in enumerate(sequence.sources)}
    errors = [
        mean(plants[int(line["Object"])], frames[line["Image"]]) - float(line["Obj_mean_temp"])
        for line in table(data / "flir_timelapse_reference/plant_means.csv")
    ]
    report("Time-lapse, plants' means", errors)

    for path in sorted((data / "leaflets").glob("*.tif")):
        lines = table(path.with_name(f"{path.stem}_leaf_data.csv"))
        published = [float(line["LTemp"]) for line in lines if line["LTemp"] != "NA"]
        errors, flagged = [], ""
        with open_sequence(path) as sequence:
            everything = Region((0, 0), np.ones(sequence.shape, bool))
            for index, expected in enumerate(published):
                try:
                    errors.append(mean(everything, sequence.read(index).celsius) - expected)
                except ImpossibleImage:
                    flagged += f", frame {index} flagged"
        report(f"Leaflets {path.stem}{flagged}", errors)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
