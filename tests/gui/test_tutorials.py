"""The steps of docs/first-experiment.md and docs/first-thermal.md, on fewer frames."""

import pandas as pd
import pytest
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.gui.over_time import open_over_time
from napari_leafseg.io import sample_folders
from napari_leafseg.simulate import heat


@pytest.fixture(autouse=True)
def fewer_frames(monkeypatch):
    monkeypatch.setattr(sample_folders, "TRIAL_DAYS", 2)
    monkeypatch.setattr(sample_folders, "THERMAL_FRAMES", 3)


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(tmp_path / "out"))
    return tmp_path / "out"


def test_a_first_experiment(user, out):
    steps, experiment = user.steps, user.workspace.experiment
    user.click(steps.images.tutorials["trial"])
    user.wait(lambda: experiment.dialog)
    assert experiment.dialog.grid.days.board.rows[:2] == ("tray01", "tray02")
    user.click(*experiment.dialog.rules.offered)
    user.click(experiment.dialog.run_button)
    user.wait(lambda: not steps.images.series.job.running and user.workspace.film)
    user.rest()

    user.click(steps.measure_fold)
    tray = steps.measure.tray
    for _ in range(2):
        user.wait(tray.pots.confirm_button.isEnabled)
        user.click(tray.pots.confirm_button)
        user.rest()
        user.click_row(steps.images.images, 1)
        user.rest()
    assert tray.pots.state.text().endswith("Confirmed: 2 of 2 series.")
    user.click_tab(tray.tabs, 1)
    QTest.keyClicks(tray.scale.value, "60")
    user.click(tray.scale.all_button)
    user.rest()
    user.click_tab(tray.tabs, 2)
    user.wait(tray.samples.problems.toPlainText)
    assert tray.samples.problems.toPlainText() == "No row matches tray01 B2."

    user.click(steps.correct_fold)
    QTest.qWait(50)  # for the layout
    user.tool("Next doubt")
    user.wait(lambda: user.result and user.result.selected)
    user.rest()
    user.tool("Accept")
    user.rest()

    user.click(steps.export.figure_button)
    figure = steps.export.figure
    user.wait(figure.export_button.isEnabled)
    user.choose(figure.subject, "leaf 3")
    user.wait(figure.export_button.isEnabled)
    user.click(figure.export_button)
    user.wait(steps.export.report_button.isVisible)
    plants = pd.read_csv(out / "plants.csv")
    assert set(plants[plants.leaf_count == 0].pot) == {"B2"}
    area = plants.groupby(["treatment", "genotype"]).area_mm2.mean()
    kept = area["drought"] / area["control"]
    assert kept["dry1"] < kept["Col-0"] < 1
    assert pd.read_csv(out / "leaves.csv").accepted.any()
    assert list(out.glob("figures/leaf3_*.svg"))


def test_a_first_thermal_sequence(user, out):
    track = user.steps.track
    user.click(user.steps.images.tutorials["thermal"])
    user.wait(lambda: user.workspace.film and user.workspace.film.is_settled)
    user.click(track.fold)
    for name, column in ("wet", 8), ("dry", 167):
        user.choose(track.reference, name)
        user.click(track.draw_button)
        user.drag((167, column), (175, column + 8), (183, column + 16))
        user.rest()
    assert user.run(track.job).startswith("Tracked 8 leaves")
    user.rest()
    user.choose(open_over_time(user.workspace).plot.measure, "CWSI")
    user.tool("Select")
    assert user.viewer.layers.selection.active is user.result.leaves.layer
    user.run(user.steps.export.job)
    leaves = pd.read_csv(out / "leaves.csv")
    first = leaves[leaves.time == "2025-06-01T08:00:00"]
    assert first.ref_wet_c.mean() == pytest.approx(heat.wet_surface(8), abs=0.1)
    assert first.ref_dry_c.mean() == pytest.approx(heat.dry_surface(8), abs=0.1)
    assert leaves.cwsi.between(0.3, 0.8).all()
    assert leaves.groupby("frame").cwsi.mean().is_monotonic_decreasing
