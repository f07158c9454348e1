"""Files that a release wrote open in every later one. Never write those in formats/ again."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_leafseg.io import models
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.store import schema
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import series_ranks
from napari_leafseg.leaves import Hints, Method
from napari_leafseg.rosette.segment import segment
from napari_leafseg.traits.scores import score_labels

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(params=range(1, max(schema.VERSION, models.VERSION) + 1))
def folder(request, tmp_path):
    return shutil.copytree(FORMATS / str(request.param), tmp_path / "moved")


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_project_gives_the_table_that_it_gave(folder, tmp_path):
    with Project(folder / "project.leafseg", read_only=True) as project:
        assert export_project(project, tmp_path / "out") == []
    found, expected = rows_of(tmp_path / "out/leaves.csv"), rows_of(folder / "expected.csv")
    assert all(any(row[column] not in ("", "0") for row in expected) for column in expected[0])
    for row, old in zip(found, expected, strict=True):
        for column, text in old.items():
            if text and column.endswith(("_mm2", "_c")):
                assert float(row[column]) == pytest.approx(float(text), rel=1e-3)
            else:
                assert row[column] == text


def test_a_project_keeps_its_ranks_and_its_model_and_takes_an_edit(folder):
    with Project(folder / "project.leafseg") as project:
        entry = next(entry for entry in project.entries() if entry.series == "tray01")
        ranks = series_ranks(project, entry.series_id).values()
        assert [rank.number for rank in ranks if rank.corrected] == [7]
        (key,) = project.model_names()
        assert models.model_from_bytes(project.read_model(key), "stored").densities
        frame = project.read_frame(entry.id)
        assert frame.rejected.area
        project.write_frame(entry.id, replace(frame, leaves=frame.leaves[1:]), entry.run)
    with Project(folder / "project.leafseg", read_only=True) as project:
        assert project.leaf_count(entry.id) == len(frame.leaves) - 1


def test_a_model_runs_its_own_network_and_fits_leaves(folder):
    model = models.load_model(folder / "tiny.leafmodel")
    truth = tifffile.imread(folder / "first.tif")
    green = np.tile(np.uint8([0, 255, 0]), (32, 32, 1))
    np.testing.assert_allclose(model.network.run(green)[0], 4, rtol=1e-5)
    frame = segment(truth > 0, model, method=Method.MASK_ONLY, hints=Hints(mask=truth > 0))
    assert next(iter(score_labels(frame.labels(), truth).values())) > 60
