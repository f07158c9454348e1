import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from napari_leafseg.evaluation import evaluate_tracks
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.timelapse.readings import read_still
from napari_leafseg.measuring import measure_files
from napari_leafseg.traits.temperatures import Measuring


def test_flir_jpegs_agree_with_flir_tools(real_data):
    paths = list((real_data / "thermal/flir_reference").glob("*.jpg"))
    assert len(paths) == 4
    for path in paths:
        expected = read_image(path.with_suffix(".csv"))
        assert np.abs(read_image(path) - expected)[expected > -40].max() < 0.01


@pytest.mark.parametrize(
    ("name", "scale", "mean"),
    [
        ("plant_top_view.jpg", None, 23.07),
        ("exports/plain_matrix.csv", None, 40.562),
        ("exports/counts_40mK.tiff", 0.04, 6.18),
        ("exports/tiny_sections.asc", None, 21.375),
        ("exports/tiny_title_and_frame_label.csv", None, 21.375),
    ],
)
def test_exports(real_data, name, scale, mean):
    reading, _ = read_still(real_data / "thermal" / name, Thermal(scale=scale))
    assert reading.celsius.mean() == pytest.approx(mean, abs=0.006)


def test_the_published_means_of_the_time_lapse(real_data, tmp_path):
    published = real_data / "thermal/flir_timelapse_reference"
    measure_files(
        [real_data / "thermal/flir_timelapse"],
        published / "plant_mask.tif",
        tmp_path,
        thermal=Thermal(conditions=Conditions(0.95, 4, 45, 30.8, 32)),
        measuring=Measuring(edge=0),
    )
    ours, theirs = (
        list(csv.DictReader(path.read_text("utf-8").splitlines()))
        for path in (tmp_path / "leaves.csv", published / "plant_means.csv")
    )
    expected = {(r["Image"], r["Object"]): float(r["Obj_mean_temp"]) for r in theirs}
    means = {(r["image"][:-4], r["leaf"]): float(r["temp_mean_c"]) for r in ours}
    assert means == pytest.approx(expected, abs=0.002)
    assert ours[0]["time"].startswith("2019-12-09T16:13:39")


def test_track_scores_agree_with_the_reference_scorer(real_data, tmp_path):
    labels = read_labels(sorted((real_data / "letra/labels").iterdir())[20])
    truth = np.stack([np.where(labels == t + 1, 0, np.roll(labels, t, 0)) for t in range(6)])
    found = np.roll(truth, 2, 2)
    found[3:] = np.where(found[3:] > 3, found[3:] + 1, found[3:])
    found[2, :9, :9], found[4] = 99, 0
    paths = tmp_path / "found.tif", tmp_path / "truth.tif"
    for path, stack in zip(paths, (found, truth), strict=True):
        tifffile.imwrite(path, stack)
    command = [sys.executable, real_data.parent / "tools/score.py", "tracks", *paths]
    reference = json.loads(subprocess.check_output(command))
    assert evaluate_tracks(*paths) == pytest.approx(reference, abs=0.005)
    assert reference["spurious"] > 0 < reference["lost"]
