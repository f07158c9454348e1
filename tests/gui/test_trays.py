"""Pots, scale, sample sheet and ranks, on two simulated trays of 2 x 3 pots."""

import csv
import shutil

import numpy as np
import openpyxl
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.batch import Workers, track_files
from napari_leafseg.geometry import project
from napari_leafseg.gui import tray_samples
from napari_leafseg.gui.drawing import anchor_of
from napari_leafseg.gui.tray_gestures import side_buttons
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.store.layouts import Layout, read_layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import series_ranks
from napari_leafseg.simulate.trial import simulate_trial
from napari_leafseg.traits.pots import Grid

POT_PX = 110
TRIAL = simulate_trial(2, trays=2, pots=(2, 3), days=3, pot_pixels=POT_PX, genotypes=2)
TRAY = TRIAL.trays[0]
CORNERS = np.array([(0, 0), (0, 3), (2, 3), (2, 0)])
TURNED_DAY = 1


def seen(points, day=0, tray=TRAY):
    """Return where points of a tray, in pots from A1's corner, are in a day's photo."""
    return project(tray.photo(day).transform, np.array(points, float) * POT_PX)


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    for tray in TRIAL.trays:
        tray.write(folder / "photos")
    TRIAL.write_sheet(folder / "samples.csv")
    track_files(plan_series([folder / "photos"]), folder / "results", workers=Workers(1))
    # So few and small pots are not always found for sure, which is not what is tested here.
    with Project(folder / "results" / PROJECT_NAME) as store:
        for tray, series_id in zip(TRIAL.trays, sorted(store.sequence_ids()), strict=True):
            first = store.series_entries(series_id)[0]
            grid = Grid.at(seen(CORNERS, tray=tray), *tray.pots)
            write_layout(store, series_id, Layout().with_grid(grid, first))
    return folder


@pytest.fixture
def folder(tracked, tmp_path):
    return shutil.copytree(tracked, tmp_path / "trial")


@pytest.fixture
def her(shared_user, folder):
    user = shared_user
    user.workspace.album.open(folder / "results")
    user.rest()
    user.workspace.attempt(lambda: user.workspace.pointer.take("Select"))
    user.viewer.scene.camera.zoom *= 0.9
    yield user
    user.rest()
    user.close_all()


def page(user, name):
    measure = user.steps.measure.tray
    if not measure.isVisible():
        user.click(user.steps.measure_fold)
    titles = [measure.tabs.tabText(index) for index in range(measure.tabs.count())]
    user.click_tab(measure.tabs, titles.index(name))
    user.rest()
    return getattr(measure, name.lower())


def go_to(user, day):
    user.workspace.film.go_to(day)
    user.rest()


def in_view(user):
    return user.workspace.tray.in_view


def pot_at(user, place, day=0):
    """Return the name that the plant nearest to a place on the tray has in the frame in view."""
    (point,) = seen([place], day)
    plant = min(user.frame.plants, key=lambda plant: np.hypot(*(point - plant.centre)))
    return in_view(user).placement.pots.get(plant.id)


def exported(user, folder, table):
    export_project(user.result.document.attach(), folder / "export")
    with (folder / "export" / table).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def answer(user, text):
    dialog = user.dialog
    dialog.setTextValue(text)
    QTest.keyClick(dialog, Qt.Key.Key_Return)


def load(user, path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (str(path), ""))
    samples = page(user, "Samples")
    user.click(samples.load_button)
    user.wait(lambda: not samples.is_reading)
    user.rest()
    return samples


def test_a_grid_is_confirmed_once_for_its_series(her):
    pots = page(her, "Pots")
    assert (pots.rows.value(), pots.columns.value()) == (2, 3)
    assert "has not been confirmed" in pots.doubts.text()
    her.click(pots.confirm_button)
    go_to(her, TURNED_DAY)
    assert pots.state.text() == "The 6 pots are confirmed. Confirmed: 1 of 2 series."
    np.testing.assert_allclose(in_view(her).grid.corners, seen(CORNERS, TURNED_DAY), atol=16)
    her.undo()
    her.rest()
    assert pots.confirm_button.isEnabled() and "0 of 2" in pots.state.text()


def test_a_placed_grid_gives_no_names_until_it_is_confirmed(her, folder):
    pots = page(her, "Pots")
    her.click(pots.remove_button)
    her.click(pots.place_button)
    for corner, true in zip(in_view(her).grid.corners, seen(CORNERS), strict=True):
        her.drag(corner, np.add(corner, 12), true)
    np.testing.assert_allclose(in_view(her).grid.corners, seen(CORNERS), atol=2)
    rows = [row for row in exported(her, folder, "plants.csv") if row["series"] == TRAY.name]
    assert rows and not any(row["pot"] for row in rows)
    go_to(her, TURNED_DAY)
    her.click(pots.confirm_button)
    assert her.workspace.pointer.tool == "Select"
    for name, plant in TRAY.plants.items():
        assert pot_at(her, np.divide(plant.centre, POT_PX), TURNED_DAY) == name


def test_find_brings_back_a_grid_to_confirm(her):
    pots = page(her, "Pots")
    her.click(pots.remove_button)
    assert in_view(her).grid is None and not pots.confirm_button.isEnabled()
    assert her.run(pots.search) == ""
    np.testing.assert_allclose(in_view(her).grid.corners, seen(CORNERS), atol=0.3 * POT_PX)
    assert not in_view(her).placement.pots
    her.click(pots.confirm_button)
    assert set(in_view(her).placement.pots.values()) == TRAY.plants.keys()


def test_a_grid_is_turned_cut_and_moved_and_each_is_undone(her):
    pots, before = page(her, "Pots"), in_view(her).layout
    name, plant = next(iter(TRAY.plants.items()))
    place = np.divide(plant.centre, POT_PX)
    her.click(pots.turn_button)
    her.click(pots.turn_button)
    assert pot_at(her, place) == {"A1": "B3", "A2": "B2"}[name]
    her.key(Qt.Key.Key_P, Qt.KeyboardModifier.ShiftModifier)
    assert pots.adjust_button.isChecked()
    buttons = side_buttons(in_view(her).grid, her.workspace.pointer.screen.zoom)
    her.drag(next(at for side, by, at in buttons if (side, by) == ("bottom", -1)))
    assert pots.rows.value() == 1 and pot_at(her, place) is None
    assert "outside the grid" in pots.doubts.text()
    grid = in_view(her).grid
    her.drag(grid.centres[1], grid.centres[1] + (0, 20))
    np.testing.assert_allclose(in_view(her).grid.corners, np.add(grid.corners, (0, 20)), atol=2)
    QTest.keyClick(pots.columns, Qt.Key.Key_Up)
    assert in_view(her).grid.names == ["A1", "A2", "A3", "A4"]
    for _ in range(5):
        her.undo()
    assert in_view(her).layout == before and pot_at(her, place) == name


def test_a_grid_cannot_be_dragged_inside_out(her):
    pots, grid = page(her, "Pots"), in_view(her).grid
    her.click(pots.adjust_button)
    her.drag(grid.corners[0], grid.centres[-1])
    assert "no crossed sides" in her.workspace.problem and in_view(her).grid == grid


def test_a_drawn_line_gives_millimetres_in_every_frame(her):
    scale = page(her, "Scale")
    her.click(scale.line_button)
    her.drag(*seen([(1, 0), (1, 3)]))
    for slip, cause in ("a hand", "no length"), ("1,800", "thousands"), ("0", "above 0"):
        answer(her, slip)
        assert cause in her.dialog.labelText() and in_view(her).layout.scale is None
    answer(her, "18,0 cm")
    assert "a line of 180 mm" in scale.state.text()
    go_to(her, 2)
    ends = in_view(her).placement.mm(seen([(1, 0.5), (1, 2.5)], 2))
    assert np.hypot(*(ends[1] - ends[0])) == pytest.approx(2 * TRIAL.pitch_mm, rel=0.02)
    her.undo()
    assert "no scale" in scale.state.text()


def test_a_pitch_is_set_for_all_series_and_a_bad_one_for_none(her, folder):
    scale, store = page(her, "Scale"), her.result.document.attach()
    for text, cause in ("wide", "no pot pitch"), ("0", "above 0"), ("60", ""):
        scale.value.clear()
        QTest.keyClicks(scale.value, text)
        her.click(scale.all_button)
        assert cause in her.workspace.problem
        assert bool(in_view(her).layout.scale) == (not cause)
    her.rest()
    assert "2 of 2 series" in scale.state.text()
    for tray in TRIAL.trays:
        rows = [x for x in exported(her, folder, "plants.csv") if x["series"] == tray.name]
        measured = sum(float(x["area_mm2"] or 0) for x in rows if x["frame"] == "2")
        true = sum(sum(tray.areas_mm2(2, pot).values()) for pot in tray.plants)
        assert measured == pytest.approx(true, rel=0.15)
    her.undo()
    assert not any(read_layout(store, key).scale for key in store.sequence_ids())


def test_a_sheet_shows_each_pots_sample_and_the_rows_that_match_nothing(her, folder, monkeypatch):
    with (path := folder / "samples.csv").open("a", encoding="utf-8") as file:
        file.write("tray09,A1,Ler,control\n")
    samples = load(her, path, monkeypatch)
    shown = dict(samples.table.cells.rows)
    for pot, plant in TRAY.plants.items():
        assert shown.pop(pot) == f"{plant.genotype}, {plant.treatment}"
    assert list(shown.values()) == ["no row"]
    assert "no series is called tray09" in samples.problems.toPlainText()
    her.undo()
    her.rest()
    assert not samples.table.isVisible() and not samples.problems.isVisible()


def test_a_sheet_that_is_dropped_on_its_page_reaches_the_tables(her, folder):
    samples = page(her, "Samples")
    her.drop(folder / "samples.csv", target=samples)
    her.wait(lambda: not samples.is_reading)
    her.rest()
    assert her.steps.export.update_button.isVisible()
    rows = [x for x in exported(her, folder, "plants.csv") if x["series"] == TRAY.name]
    genotypes = {(x["pot"], x["genotype"]) for x in rows if x["genotype"]}
    assert genotypes == {(pot, plant.genotype) for pot, plant in TRAY.plants.items()}


def test_she_is_asked_which_tab_of_a_workbook_is_the_sheet(her, folder, monkeypatch):
    book = openpyxl.Workbook()
    for title, genotype in ("planned", "Ws"), ("sown", "Ler"):
        tab = book.create_sheet(title)
        tab.append(["Tray", "Pot", "Genotype"])
        tab.append([1, "B2", genotype])
    book.save(folder / "plan.xlsx")
    asked = []
    monkeypatch.setattr(tray_samples, "ask", lambda _, x: asked.append(x.text) or x.answers[1])
    samples = load(her, folder / "plan.xlsx", monkeypatch)
    assert asked == ["Which tab of plan.xlsx is the sample sheet?"]
    assert dict(samples.table.cells.rows)["B2"] == "Ler"


def test_a_file_that_is_no_sheet_is_named_and_changes_nothing(her, folder, monkeypatch):
    (folder / "notes.csv").write_text("water on Monday\n", encoding="utf-8")
    load(her, folder / "samples.csv", monkeypatch)
    samples = load(her, folder / "notes.csv", monkeypatch)
    assert "notes.csv" in her.workspace.problem and "samples.csv" in samples.state.text()


def test_a_rank_is_given_for_the_whole_series_and_reset(her):
    ranks, leaf = page(her, "Ranks"), her.largest_leaf
    store, series_id = her.result.document.attach(), in_view(her).series_id
    before = series_ranks(store, series_id)
    her.click(ranks.rank_button)
    her.drag(anchor_of(leaf))
    QTest.keyClicks(her.dialog.number, "9")
    QTest.keyClick(her.dialog, Qt.Key.Key_Return)
    go_to(her, 2)
    assert her.workspace.tray.leaf_names[leaf.id] == "L9"
    assert ranks.table.cells.rows[ranks.table.cells.keys.index(leaf.id)][1:] == (
        "L9",
        leaf.id,
        "you",
    )
    her.click_row(ranks.table, leaf.id)
    her.click(ranks.reset_button)
    assert series_ranks(store, series_id) == before
    her.undo()
    assert series_ranks(store, series_id)[leaf.id].number == 9
    page(her, "Pots")
    assert her.workspace.pointer.tool == "Select" and not her.workspace.tray.leaf_names


def test_pots_are_found_after_one_tray_is_segmented(shared_user, folder):
    user, tray = shared_user, TRIAL.trays[1]
    user.workspace.album.open(min((folder / "photos" / tray.name).iterdir()))
    pots = page(user, "Pots")
    assert "Find the plants first" in pots.state.text() and not pots.place_button.isEnabled()
    user.segment()
    user.rest()
    assert set(in_view(user).placement.pots.values()) == tray.plants.keys()
    user.close_all()
