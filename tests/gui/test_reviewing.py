"""Clicking through an experiment: its list, its queue, its tables and what is missing."""

import csv
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QCloseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QMessageBox

from napari_leafseg.batch import stills
from napari_leafseg.editing import albums, runs
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.gui import closing, train_widget
from napari_leafseg.gui.drawing import anchor_of
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image, sample_labels, sample_sequence

KEY = Qt.Key
PHOTO, TRUTH = read_image(sample_image("rosette")), read_labels(sample_labels("rosette"))
NAMES = "a.png", "b.png", "c.png"
DOUBTS = {0: {3: 0.4}, 1: {2: 0.1, 5: 0.6}, 2: {}}
"""Confidence by leaf, by image."""


@pytest.fixture(scope="module")
def truth(shared_user):
    return runs.frame_to_start(TRUTH, TRUTH.shape, shared_user.workspace.model())


@pytest.fixture
def folder(tmp_path):
    folder = (tmp_path / "photos").resolve()
    folder.mkdir()
    for index, name in enumerate(NAMES):
        photo = PHOTO.copy()
        photo[0, 0] = index
        Image.fromarray(photo).save(folder / name)
    return folder


@pytest.fixture
def user(shared_user, truth, monkeypatch, qtbot):
    def segment(image, *args, **kwargs):
        doubts = DOUBTS[image[0, 0, 0]]
        leaves = [replace(x, manual=False, confidence=doubts.get(x.id, 1.0)) for x in truth.leaves]
        return replace(truth, leaves=tuple(leaves))

    for module in runs, stills:
        monkeypatch.setattr(module, "segment", segment)
    yield shared_user
    shared_user.close_all()
    shared_user.rest()


def segment_all(user, folder):
    listed = user.workspace.album.images
    user.drop(folder)
    user.wait(lambda: user.workspace.album.images is not listed)
    user.click(user.steps.segment.all_button)
    user.wait(lambda: not user.steps.segment.job.running)
    user.rest()
    return user.steps.segment.job.message.text()


def states(user):
    user.rest()
    return [state for _, state in user.steps.images.images.cells.rows]


def choose_folder(monkeypatch, folder):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(folder))


def import_from(user, title):
    user.click(user.steps.segment.import_button)
    menu = user.steps.segment.import_menu
    (action,) = [action for action in menu.actions() if action.text().startswith(title)]
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    user.wait(lambda: not user.steps.segment.job.running)
    return user.steps.segment.job.message.text()


def test_the_empty_window_offers_a_sample(user):
    assert not any(button.isEnabled() for button in user.steps.correct.buttons.values())
    user.click(user.steps.images.samples["Rosette"])
    assert user.workspace.image.name == "rosette" and not user.steps.images.welcome.isVisible()


def test_the_list_has_each_image_s_status_and_the_next_is_read_ahead(user, folder, monkeypatch):
    album = user.workspace.album
    user.drop(folder)
    user.wait(lambda: user.workspace.image is not None and album.prefetch.is_done)
    assert states(user) == ["new"] * 3
    with monkeypatch.context() as patch:
        patch.setattr(albums.Reader, "read", None)
        user.key(KEY.Key_PageDown)
        assert user.workspace.image.name == "b.png" and not user.workspace.problem
    user.segment()
    user.key(KEY.Key_U)
    user.key(KEY.Key_Comma)
    assert states(user) == ["new", "✓ checked", "new"] and album.position == 0

    user.wait(lambda: album.prefetch.is_done)
    Image.fromarray(PHOTO[::-1]).save(folder / "b.png")
    user.key(KEY.Key_Period)
    np.testing.assert_array_equal(user.workspace.image.data, PHOTO[::-1])
    assert "has changed" in user.steps.segment.status.summary.text()


def test_segment_all_goes_past_a_bad_file_and_does_nothing_twice(user, folder):
    (folder / "b.png").write_text("not a picture")
    said = segment_all(user, folder)
    assert "in 2 images; 1 failed." in said and "b.png" in said
    assert states(user) == ["segmented", "new", "segmented"]
    user.check_layers()
    assert user.frame.leaves
    assert "2 were up to date" in segment_all(user, folder)


def test_the_queue_goes_from_image_to_image_worst_first(user, folder):
    def where():
        return user.workspace.image.name, user.result.selected

    segment_all(user, folder)
    correct, camera = user.steps.correct, user.viewer.scene.camera
    assert [row[:2] for row in correct.doubts.cells.rows] == [
        ("Leaf 2", "b.png"),
        ("Leaf 3", "a.png"),
        ("Leaf 5", "b.png"),
    ]
    assert user.steps.scroller.verticalScrollBar().maximum() == 0
    user.key(KEY.Key_N)
    assert where() == ("b.png", 2) and user.result.marks == {2: "?"}
    assert correct.doubts.cells.rows[0][2] in correct.hint.text()
    outline = user.leaf(2).outline
    np.testing.assert_allclose(camera.center[-2:], (outline.min(0) + outline.max(0)) / 2, atol=1)
    user.key(KEY.Key_Y)
    assert where() == ("a.png", 3)
    user.undo()
    assert where() == ("b.png", 2) and not user.leaf(2).accepted
    user.key(KEY.Key_Y)
    assert where() == ("a.png", 3)
    user.key(KEY.Key_Delete)
    user.rest()
    user.tool("Next doubt")
    assert where() == ("b.png", 5) and user.leaf(2).accepted
    user.tool("Accept")
    assert correct.hint.text() == "No doubts are left."

    user.undo()
    user.click_row(user.steps.images.images, 0)
    user.undo()
    user.rest()
    assert correct.tabs.tabText(0) == "Doubts 2"
    user.choose(correct.doubts.scope, "This image")
    assert [row[0] for row in correct.doubts.cells.rows] == ["Leaf 3"]
    user.choose(correct.doubts.scope, "All")
    user.click_row(correct.doubts, correct.doubts.cells.keys[1])
    assert where() == ("b.png", 5)


def test_tables_that_lag_are_flagged_and_rewritten_on_closing(user, folder, monkeypatch):
    def delete_a_leaf():
        user.tool("Delete")
        user.drag(anchor_of(user.largest_leaf))
        user.rest()
        assert export.lag.isVisible()

    def rows():
        with (folder / "leaves.csv").open(encoding="utf-8-sig") as table:
            return len(list(csv.DictReader(table)))

    export = user.steps.export
    segment_all(user, folder)
    choose_folder(monkeypatch, folder)
    user.run(export.job)
    user.rest()
    assert not export.lag.isVisible()
    before = rows()
    delete_a_leaf()
    user.click(export.update_button)
    user.wait(lambda: not export.job.running)
    assert rows() == before - 1

    said, update = [], closing.update_tables

    def held_open(*args):
        if not said:
            raise LeafsegError("leaves.csv is open in another program.")
        return update(*args)

    def retry(parent, title, text, buttons):
        said.append(text)
        return QMessageBox.StandardButton.Retry

    delete_a_leaf()
    monkeypatch.setattr(closing, "update_tables", held_open)
    monkeypatch.setattr(QMessageBox, "warning", retry)
    user.workspace.window.findChild(closing.Closing).eventFilter(None, QCloseEvent())
    assert rows() == before - 2 and "another program" in said[0]


def test_missing_images_are_asked_for(user, folder, tmp_path, monkeypatch):
    segment_all(user, folder)
    user.close_all()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for name in NAMES:
        (folder / name).rename(elsewhere / name)
    user.workspace.attempt(lambda: user.workspace.album.open(folder / "project.leafseg"))
    missing = user.steps.images.missing
    user.wait(missing.isVisible)
    assert missing.question.text().startswith("3 images are missing")
    choose_folder(monkeypatch, elsewhere)
    assert user.run(missing.job).startswith("Found 3 of 3")
    assert not missing.isVisible() and not user.workspace.problem
    np.testing.assert_array_equal(user.result.leaves.layer.data, TRUTH)


def test_import_a_file_a_folder_and_layers(user, folder, tmp_path, monkeypatch):
    largest = max(regions_of(TRUTH).values(), key=lambda region: region.area)
    (labels := tmp_path / "labels").mkdir()
    tifffile.imwrite(labels / "c.tif", TRUTH)
    user.workspace.album.open(folder)
    shapes = user.viewer.add_shapes([trace(largest)[::5]], shape_type="polygon", name="drawn")
    assert import_from(user, "The layer drawn") == "Imported 1 leaf." and not shapes.visible
    user.viewer.add_labels(TRUTH, name="painted")
    import_from(user, "The layer painted")
    np.testing.assert_array_equal(user.frame.labels() > 0, TRUTH > 0)

    user.key(KEY.Key_PageDown)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (labels / "c.tif", ""))
    assert import_from(user, "A label image") == f"Imported {TRUTH.max()} leaves."
    choose_folder(monkeypatch, labels)
    assert import_from(user, "A folder") == "Imported 1 image."
    assert states(user) == ["segmented"] * 3


def test_train_on_what_i_checked(user, folder, monkeypatch):
    brief = partial(train_widget.train_on_checked, minutes=0.03)
    monkeypatch.setattr(train_widget, "train_on_checked", brief)
    segment_all(user, folder)
    train = user.unfold_train()
    assert "checked" in user.run(train.checked)
    for _ in NAMES:
        user.key(KEY.Key_U)
        user.key(KEY.Key_PageDown)
    said = user.run(train.checked)
    assert said.startswith("Learned from 2 checked images") and "before" in said
    assert user.steps.segment.model.findText("photos") > 0
    user.click(user.steps.correct_fold)
    assert not train.isVisible()


def test_a_single_thermal_image_takes_a_scale(user, tmp_path):
    celsius, segment = tifffile.imread(sample_sequence())[0], user.steps.segment
    tifffile.imwrite(tmp_path / "one.tif", np.rint((celsius + 273.15) / 0.04).astype(np.uint16))
    user.workspace.album.open(tmp_path / "one.tif")
    user.click(segment.fold)
    user.click(segment.temperatures_button)
    QTest.keyClicks(user.dialog.scale, "0.04")
    QTest.keyClick(user.dialog.scale, KEY.Key_Return)
    user.wait(lambda: user.workspace.image.colorbar.visible)
    np.testing.assert_allclose(user.workspace.image.data, celsius, atol=0.03)
    user.rest()
    user.undo()
    assert not user.workspace.image.colorbar.visible
    user.click(segment.fold)
