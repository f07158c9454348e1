import csv

import numpy as np
import pytest
from PIL import Image
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.gui.launch import open_in
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image


@pytest.fixture
def photos(tmp_path):
    folder = (tmp_path / "photos").resolve()
    folder.mkdir()
    photo = read_image(sample_image("rosette"))
    Image.fromarray(photo).convert("RGBA").save(folder / "a.png")
    Image.fromarray(photo[:, :20:-1]).save(folder / "b.png")
    (folder / "c.png").write_text("not a picture")
    return folder


def test_page_through_a_folder_export_and_reopen(user, photos, tmp_path, monkeypatch):
    pager, status, out = user.steps.images, user.steps.segment.status, tmp_path / "out"
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(photos))
    user.click(pager.folder_button)
    user.segment()
    first = user.frame.labels()
    user.click(pager.next_button)
    user.check_layers()
    assert not user.frame.leaves
    user.segment()
    user.click(pager.next_button)
    assert "c.png" in status.problem.text()
    user.wait(lambda: not user.viewer.layers)
    user.click_row(pager.images, 0)
    np.testing.assert_array_equal(user.result.leaves.layer.data, first)
    assert status.place.path == photos / "project.leafseg"

    user.check_layers()
    user.result.outlines.layer.remove([0])
    corrected = user.frame.labels()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(out))
    said = user.run(user.steps.export.job)
    assert said == f"Exported 2 images to {out}. 1 image is not segmented yet."
    np.testing.assert_array_equal(read_labels(out / "labels" / "a.tif"), corrected)
    with (out / "plants.csv").open(encoding="utf-8-sig") as table:
        assert [row["image"] for row in csv.DictReader(table)] == ["a.png", "b.png"]

    for reopen in (
        lambda: user.viewer.open(photos / "a.png"),
        lambda: user.viewer.open(photos / "project.leafseg", plugin="napari-leafseg"),
        lambda: open_in(user.viewer, out),
    ):
        user.close_all()
        reopen()
        user.wait(lambda: user.result is not None)
        np.testing.assert_array_equal(user.result.leaves.layer.data, corrected)


def test_a_damaged_project_is_named_and_left_alone(user, photos):
    project = photos / "project.leafseg"
    project.write_text("not a project")
    open_in(user.viewer, photos / "a.png")
    assert str(project) in user.steps.segment.status.problem.text()
    assert str(project) in user.run(user.steps.segment.job)
    assert project.read_text() == "not a project"


def test_the_dock_fits_a_laptop_and_each_step_opens_alone(segmented):
    window = segmented.steps.window()
    segmented.wait(lambda: segmented.steps.scroller.verticalScrollBar().maximum() == 0)
    assert window.width() <= 1366 and window.height() <= 768
    assert segmented.steps.scroller.widget().width() <= segmented.steps.scroller.viewport().width()
    for name in "Open", "Segment", "Track", "Correct", "Train", "Measure":
        _, widget = segmented.viewer.window.add_plugin_dock_widget("napari-leafseg", name)
        assert widget.workspace is segmented.workspace


def test_rough_outlines_and_corrections_stay_with_their_page(user, photos):
    user.workspace.album.open(photos)
    user.segment()
    user.result.document.edit_outlines({1: user.leaf(1).outline + 2})
    user.click(user.steps.segment.fold)
    user.click(user.steps.segment.draw_button)
    rough = user.viewer.layers["Rough outlines"]
    rough.add_polygons([user.leaf(2).outline[::10]])
    user.click(user.steps.images.next_button)
    assert not rough.data
    user.segment()
    assert [annotation.name for annotation in user.steps.train._annotations()] == ["a.png"]
    user.click(user.steps.images.previous_button)
    assert len(rough.data) == 1 and user.steps.segment.outlines.value is rough


def test_a_mask_is_taken_neither_for_the_image_nor_for_leaves(segmented):
    photo, mask = segmented.workspace.image, segmented.frame.labels() > 0
    segmented.viewer.add_image(mask * np.uint8(255))
    segmented.viewer.add_labels(mask.astype(int))
    assert segmented.workspace.image is photo
    assert segmented.steps.train.examples.chosen() == [(segmented.result.leaves.layer, photo)]
