"""A simulated trial in the window, from the dropped folder to the figure and the report."""

import csv
import shutil

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.batch import Workers
from napari_leafseg.editing import batches
from napari_leafseg.geometry import area_gain
from napari_leafseg.gui.over_time import open_over_time
from napari_leafseg.io.store.project import Project
from napari_leafseg.simulate.trial import simulate_trial

TRIAL = simulate_trial(2, trays=2, pots=(2, 2), days=3, pot_pixels=110, genotypes=2)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    TRIAL.write(folder := tmp_path_factory.mktemp("photos"))
    return folder


@pytest.fixture
def folder(photos, tmp_path):
    return shutil.copytree(photos, tmp_path.resolve() / "trial")


@pytest.fixture
def user(shared_user, qtbot):
    yield shared_user
    shared_user.close_all()
    shared_user.rest()


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def leaves(folder):
    """The areas of each frame's leaves by id, for each series."""
    with Project(folder / "project.leafseg", read_only=True) as store:
        return {
            (x.series, x.position): {y.id: y.pixels.area for y in store.read_frame(x.id).leaves}
            for x in store.entries()
        }


def test_from_the_dropped_folder_to_millimetres_by_genotype(user, folder, monkeypatch):
    grid = user.drop_experiment(folder)
    user.click(grid.rules.offered[0])
    assert "in 6 frames of 2 series" in user.track_all()
    assert user.steps.images.images.cells.rows == [(x.name, "segmented") for x in TRIAL.trays]
    user.check_layers()
    said = user.steps.images.series.job.message.line
    user.wait(lambda: said.height() >= said.heightForWidth(said.width()))
    assert {row[1].split(",")[0] for row in user.steps.correct.doubts.cells.rows} == {
        "tray01",
        "tray02",
    }
    tracks, plot = user.workspace.film.tracks, open_over_time(user.workspace).plot
    user.wait(lambda: tracks.layer in user.viewer.layers)
    assert not tracks.layer.visible and plot.measure.value == "area_px"

    user.click(user.steps.measure_fold)
    tray, export = user.steps.measure.tray, user.steps.export
    user.click_tab(tray.tabs, 1)
    tray.scale.value.setText(str(TRIAL.pitch_mm))
    user.click(tray.scale.all_button)
    user.rest()
    assert plot.measure.value == "area_mm2"
    assert "scale" not in user.steps.images.series.job.message.text()
    user.click(export.figure_button)
    figure = export.figure
    user.wait(figure.export_button.isEnabled)
    assert (figure.chart.trait, figure.chart.by) == ("area_mm2", ("genotype", "treatment"))
    user.choose(figure.subject, "leaf 2")
    user.wait(figure.export_button.isEnabled)
    assert figure.chart.ranks == (2,) and not figure.paper.picture.isNull()

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda _, __, start: start)
    for kind in "pdf", "movies":
        export.kinds.boxes[kind].click()
    user.click(figure.export_button)
    user.wait(lambda: not export.job.running)
    assert export.job.message.text().startswith(f"Exported 6 images to {folder}.")
    assert export.report_button.isVisible() and (folder / "results.xlsx").exists()
    assert list(folder.glob("figures/leaf2_*mm*.svg")) and not list(folder.glob("*/*.pdf"))
    plants = table(folder / "plants.csv")
    assert len(plants) == 24
    for row in plants:
        (own,) = (x for x in TRIAL.trays if x.name == row["series"])
        assert row["genotype"] == own.plants[row["pot"]].genotype
        view = own.photo(int(row["frame"])).transform
        (gain,) = area_gain(view, np.array([own.plants[row["pot"]].centre]))
        true = (TRIAL.pitch_mm / own.pot_pixels) ** 2 / gain
        assert float(row["area_mm2"]) / float(row["area_px"]) == pytest.approx(true, rel=0.1)
    user.click(user.steps.measure_fold)

    user.close_all()
    user.drop(folder)
    user.wait(lambda: user.workspace.film)
    user.rest()
    assert user.workspace.experiment.dialog is None and len(user.workspace.album.images) == 2


def test_cancel_then_go_on_past_a_bad_file_with_a_new_day_and_a_correction(
    user, folder, tmp_path, monkeypatch
):
    last_day = {x: x.rename(tmp_path / x.name) for x in list(folder.glob("*/IMG_02*"))}
    note, job = batches.Batch._note, user.steps.images.series.job

    def wait_for_cancel(batch, *frame):
        note(batch, *frame)
        batch.stopped.wait()

    with monkeypatch.context() as patch:
        patch.setattr(batches.Batch, "_note", wait_for_cancel)
        patch.setattr("napari_leafseg.batch.running.Workers", lambda: Workers(1))
        user.click(user.drop_experiment(folder).run_button)
        user.wait(lambda: user.result and user.frame.leaves)
        assert job.bar.isVisible()
        user.result.submit(lambda x: x.edit_outlines({1: user.leaf(1).outline + 2}))
        corrected = user.leaf(1).outline
        for other in user.steps.export.job, user.steps.track.job, user.steps.correct.retrack:
            assert user.run(other).startswith("Wait until the run has ended")
        user.click(job.cancel_button)
        user.wait(lambda: not job.running)
    assert job.message.text().startswith("Stopped after")
    assert "not tracked as planned" in user.steps.images.series.notice.text()
    user.rest()
    before, export = leaves(folder), user.steps.export
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(tmp_path / "out"))
    for box in export.kinds.boxes.values():
        box.setChecked(False)
    assert "not tracked yet" in user.run(export.job)

    for path, moved in last_day.items():
        moved.rename(path)
    bad = folder / "tray02" / "IMG_0202.jpg"
    bad.write_bytes(bad.read_bytes()[:3000])
    user.click(user.steps.images.series.button)
    user.rest()
    assert "1 failed" in user.track_all()
    assert "IMG_0202.jpg" in job.message.problems[0]
    after = leaves(folder)
    assert [key for key, areas in after.items() if not areas] == [("tray02", 2)]
    assert len(before["tray01", 0].keys() & after["tray01", 2].keys()) > 0.8 * len(
        before["tray01", 0]
    )
    user.click_row(user.steps.images.images, 0)
    user.rest()
    np.testing.assert_allclose(user.leaf(1).outline, corrected, atol=0.01)
