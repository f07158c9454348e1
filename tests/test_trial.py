"""A small trial from its folder to its figures, scored as the full one is."""

import importlib
from pathlib import Path

import pytest

from napari_leafseg.batch import Workers, track_files
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.simulate import simulate_trial
from napari_leafseg.traits.scale import Pitch


@pytest.fixture(scope="module")
def scoring():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        return importlib.import_module("trial")


@pytest.fixture(scope="module")
def outcome(scoring, tmp_path_factory):
    trial = simulate_trial(7, trays=2, pots=(2, 3), days=5, pot_pixels=200, genotypes=2)
    folder, out = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("results")
    trial.write(folder)
    track_files(
        plan_series([folder], sheet=read_sheet(folder / "samples.csv")),
        out,
        scale=Pitch(trial.pitch_mm),
        publication=Publication(excel=False, report=False, movies=False, formats=("svg",)),
        workers=Workers(1),
    )
    return trial, scoring.true_areas(trial), out


def test_every_pot_keeps_its_name_and_genotype_and_the_empty_one_its_row(scoring, outcome):
    trial, _, out = outcome
    assert trial.trays[0].turned_on == 2
    assert scoring.naming(trial, scoring.compare_plants(*outcome), out) == (55, 55, 0, 0, 5, 5)


def test_areas_in_millimetres_are_within_three_per_cent(scoring, outcome):
    plants = scoring.compare_plants(*outcome)
    assert plants.scale_error.abs().max() < 3
    assert plants.area_error.abs().mean() < 3


def test_the_figure_recovers_the_planted_effect(scoring, outcome):
    _, truth, out = outcome
    planted, found = scoring.effects(truth, out)["Whole plant"]
    assert planted < 0 and found == pytest.approx(planted, rel=0.1)
    assert "dry1" in (out / "figures/plant_area_mm2_by_genotype_treatment.svg").read_text("utf-8")
