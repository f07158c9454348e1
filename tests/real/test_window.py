"""Real photos, from the drop to the report, in the real window."""

import csv
import shutil

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

from tests.gui.conftest import data_folder, user  # noqa: F401


@pytest.fixture
def her(user, monkeypatch):  # noqa: F811
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda _, __, start: start)
    return user


def exported_plants(her, folder):
    assert her.run(her.steps.export.job).startswith("Exported")
    assert her.steps.export.report_button.isVisible()
    assert "data:image/" in (folder / "report.html").read_text(encoding="utf-8")
    with (folder / "plants.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_tray_s_15_pots_are_named_and_the_next_tray_s_row_is_not(her, real_data, tmp_path):
    folder = shutil.copytree(real_data / "tray", tmp_path.resolve() / "tray")
    her.drop(folder)
    her.wait(lambda: her.workspace.image is not None)
    her.segment()
    her.click(her.steps.measure_fold)
    her.rest()
    tray = her.steps.measure.tray
    her.click(tray.pots.confirm_button)
    her.click_tab(tray.tabs, 1)
    tray.scale.value.setText("60")
    her.click(tray.scale.set_button)
    plants = exported_plants(her, folder)
    assert len(plants) == 19
    assert sorted(x["pot"] for x in plants if x["pot"]) == [r + c for r in "ABC" for c in "12345"]
    assert all(0 < float(x["area_mm2"]) < 60**2 for x in plants if x["pot"])


def test_the_growth_series_gets_its_dates_and_a_rising_curve(her, real_data, tmp_path):
    folder = shutil.copytree(real_data / "growth_series", tmp_path.resolve() / "growth")
    days = her.drop_experiment(folder).grid.days.board.days
    assert (len(days), days[0], days[-1]) == (11, "2019-10-22", "2019-11-01")
    assert "in 11 frames" in her.track_all()
    plants = exported_plants(her, folder)
    assert [float(x["elapsed_days"]) for x in plants] == list(range(11))
    assert (np.diff([float(x["area_px"]) for x in plants]) > 0).all()
    assert list(folder.glob("movies/*.mp4")) and list(folder.glob("figures/*.svg"))
