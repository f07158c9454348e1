"""The grid of series against days, on tiny pictures. Nothing is tracked here."""

from datetime import datetime
from zlib import crc32

import numpy as np
import pytest
from PIL import ExifTags, Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QInputDialog, QPlainTextEdit

from napari_leafseg.gui.jobs import with_problems

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
DAYS = 13, 14, 15


@pytest.fixture
def user(shared_user, qtbot):
    yield shared_user
    shared_user.workspace.experiment.close()
    shared_user.close_all()
    shared_user.rest()


@pytest.fixture
def folder(tmp_path):
    return tmp_path.resolve() / "trial"


def photo(path, time=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif, rng = Image.Exif(), np.random.default_rng(crc32(bytes(path)[-30:]))
    if time:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %X}"
    Image.fromarray(rng.integers(0, 255, (40, 60, 3), "uint8")).save(path, exif=exif)


@pytest.fixture
def trays(folder):
    for tray in 1, 2:
        for day in DAYS:
            photo(folder / f"tray{tray}" / f"{tray}{day}.jpg", datetime(2024, 5, day, 9, tray))
    return folder


def rows(dialog):
    board = dialog.grid.days.board
    return {
        name: [x.path.stem for day in range(len(board.days)) for x in board.shots(row, day)]
        for row, name in enumerate(board.rows)
    }


def middle(dialog, row, column):
    return dialog.grid.visualRect(dialog.grid.days.index(row, column)).center()


def select(dialog, row, column):
    QTest.mouseClick(dialog.grid.viewport(), LEFT, PLAIN, middle(dialog, row, column))


def typing(monkeypatch, text):
    monkeypatch.setattr(QInputDialog, "getText", lambda *args, **kwargs: (text, True))


def test_a_dropped_folder_is_shown_as_series_against_days_and_nothing_is_written(user, trays):
    before = sorted(trays.rglob("*"))
    dialog = user.drop_experiment(trays)
    assert dialog.grid.days.board.days == ("2024-05-13", "2024-05-14", "2024-05-15")
    assert rows(dialog) == {"tray1": ["113", "114", "115"], "tray2": ["213", "214", "215"], "": []}
    user.wait(lambda: dialog.thumbnails.of(trays / "tray2" / "215.jpg") is not None)
    assert not dialog.thumbnails.of(trays / "tray2" / "215.jpg").isNull()
    user.click(dialog.close_button)
    assert sorted(trays.rglob("*")) == before


def test_a_dragged_image_changes_series_which_is_undone_and_remembered(user, trays):
    (trays / "tray2" / "214.jpg").rename(trays / "tray1" / "214.jpg")
    dialog = user.drop_experiment(trays)
    wrong = rows(dialog)
    assert wrong["tray1"] == ["113", "114", "214", "115"]
    select(dialog, 0, 1)
    second = dialog.shots.visualRect(dialog.shots.listed.index(1)).center()
    QTest.mouseClick(dialog.shots.viewport(), LEFT, PLAIN, second)
    QTest.mousePress(dialog.grid.viewport(), LEFT, PLAIN, middle(dialog, 0, 1))
    QTest.mouseRelease(dialog.grid.viewport(), LEFT, PLAIN, middle(dialog, 1, 1))
    right = {"tray1": ["113", "114", "115"], "tray2": ["213", "214", "215"], "": []}
    assert rows(dialog) == right
    QTest.keyClick(dialog.grid, Qt.Key.Key_Z, CONTROL)
    assert rows(dialog) == wrong
    user.click(dialog.redo_button)
    user.click(dialog.close_button)
    assert rows(user.drop_experiment(trays)) == right


def test_leave_out_put_back_retime_and_rename(user, trays, monkeypatch):
    dialog = user.drop_experiment(trays)
    select(dialog, 0, 0)
    QTest.keyClick(dialog.grid, Qt.Key.Key_Delete)
    assert rows(dialog)[""] == ["113"] and "1 left out" in dialog.summary.text()
    select(dialog, 2, 0)
    user.click(dialog.fixes["restore"])
    select(dialog, 0, 0)
    typing(monkeypatch, "soon")
    user.click(dialog.fixes["retime"])
    assert "soon" in dialog.problem.text()
    select(dialog, 0, 0)
    typing(monkeypatch, "2024-05-16 09:00")
    user.click(dialog.fixes["retime"])
    assert rows(dialog)["tray1"] == ["114", "115", "113"]
    for name, problem in ("tray2", "There is a series tray2 already"), ("wet", ""):
        select(dialog, 0, 1)
        typing(monkeypatch, name)
        user.click(dialog.fixes["rename"])
        assert dialog.problem.text().split(".")[0] == problem
    assert list(rows(dialog)) == ["tray2", "wet", ""]


@pytest.mark.parametrize(
    ("name", "camera", "answer", "first_day"),
    [
        ("0{day}-05-2024", False, 0, "2024-05-01"),
        ("0{day}-05-2024", False, 1, "2024-01-05"),
        ("2024-05-0{day}", True, 0, "2023-03-01"),
        ("2024-05-0{day}", True, 1, "2024-05-01"),
    ],
)
def test_nothing_is_tracked_until_a_doubtful_time_is_settled(
    user, folder, name, camera, answer, first_day
):
    for day in 1, 2, 3:
        photo(folder / f"plant_{name.format(day=day)}.jpg", camera and datetime(2023, 3, day, 9))
    dialog = user.drop_experiment(folder)
    assert dialog.question.isVisible() and not dialog.run_button.isEnabled()
    user.click(dialog.question.buttons[answer])
    assert dialog.grid.days.board.days[0] == first_day
    assert dialog.run_button.isEnabled() and not dialog.question.isVisible()


def test_series_by_a_part_of_the_name_or_by_shooting_order(user, folder):
    for day in DAYS:
        for minute, name in enumerate(["wet_a", "wet_b", "dry_a", "dry_b"]):
            photo(folder / f"{name}_2024-05-{day}.jpg", datetime(2024, 5, day, 9, minute))
    dialog = user.drop_experiment(folder)
    assert len(dialog.planning.plan.series) == 4
    user.choose(dialog.rules.by, "name")
    user.click(next(part for part in dialog.rules.parts if part.text() == "dry"))
    assert dialog.planning.plan.names == ("dry", "wet")
    user.choose(dialog.rules.by, "shooting order")
    assert dialog.rules.count.value() == 4
    assert next(iter(rows(dialog).values())) == [f"wet_a_2024-05-{day}" for day in DAYS]


def test_track_shows_the_grid_rather_than_mixing_trays_in_one_time_lapse(user, folder):
    for day in DAYS:
        for tray in 1, 2:
            photo(folder / f"tray{tray}_2024-05-{day}.jpg")
    user.click(user.drop_experiment(folder).close_button)
    user.click(user.steps.track_fold)
    user.click(user.steps.track.job.button)
    user.click(user.steps.track_fold)
    user.rest()
    assert user.workspace.film is None
    assert user.workspace.experiment.dialog.isVisible()


def test_the_folder_s_sample_sheet_is_offered_but_not_taken_unasked(user, trays):
    (trays / "samples.csv").write_text("tray;pot;genotype\ntray1;A1;Col-0\ntray7;A1;Ler\n")
    (trays / "notes.txt").write_text("Watered on Monday.\n")
    dialog = user.drop_experiment(trays)
    (offer,) = dialog.rules.offered
    assert offer.text() == "Use samples.csv" and dialog.planning.plan.sheet is None
    user.click(offer)
    assert dialog.rules.sheet.text() == "samples.csv: 2 rows" and not offer.isVisible()
    assert any("tray7" in problem for problem in dialog.warnings.problems)
    user.click(dialog.undo_button)
    assert offer.isVisible()


def test_a_sheet_can_name_the_series(user, trays, tmp_path, monkeypatch):
    lines = [f"{tray}{day}.jpg,bench {day % 2}" for tray in (1, 2) for day in DAYS]
    (sheet := tmp_path / "order.csv").write_text("\n".join(["image,series", *lines]))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (str(sheet), ""))
    dialog = user.drop_experiment(trays)
    user.choose(dialog.rules.by, "sample sheet")
    assert rows(dialog)["bench 0"] == ["114", "214"]


def test_a_folder_of_unrelated_stills_gets_no_grid(user, folder):
    for name in "fern", "moss", "ivy":
        photo(folder / f"{name}.png")
    user.drop(folder)
    user.wait(lambda: user.workspace.album.source == folder)
    user.rest()
    assert user.workspace.experiment.dialog is None


def test_a_dropped_phone_photo_is_turned_upright(user, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (60, 40), "green").save(tmp_path / "phone.jpg", exif=exif)
    user.drop(tmp_path / "phone.jpg")
    user.wait(lambda: user.workspace.image is not None)
    assert user.workspace.image.data.shape == (60, 40, 3)


def test_every_problem_of_a_job_can_be_read_and_then_hidden(user):
    problems = [f"Cannot read tray{number}/IMG_0001.jpg: it is cut short." for number in range(30)]
    job = user.steps.segment.job
    job.attempt(lambda: with_problems("Found 9 leaves.", problems))
    assert job.message.text().startswith(f"Found 9 leaves. {problems[0]}")
    assert len(job.message.text()) < 200
    user.click(job.message.all_button)
    assert user.dialog.findChild(QPlainTextEdit).toPlainText().split("\n\n") == problems
    user.dialog.accept()
    user.click(job.message.hide_button)
    assert not job.message.isVisible()
