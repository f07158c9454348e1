import csv
import threading

import numpy as np
import pytest
import tifffile
from napari.layers import Tracks
from PIL import Image
from qtpy.QtCore import QPointF, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_leafseg import series
from napari_leafseg.colours import leaf_colour
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.gui.launch import open_in
from napari_leafseg.gui.over_time import TITLE
from napari_leafseg.io.samples import sample_sequence, sample_sequence_labels

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CELSIUS = tifffile.imread(sample_sequence())[:5]
TRUTH = tifffile.imread(sample_sequence_labels())[:5]
LARGEST = sorted(regions_of(TRUTH[0]).items(), key=lambda item: -item[1].area)[:3]


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


@pytest.fixture
def frames(tmp_path):
    folder = (tmp_path / "day").resolve()
    folder.mkdir()
    for hour, frame in enumerate(CELSIUS):
        tifffile.imwrite(folder / f"2025-06-01-{8 + hour:02}-00.tif", frame)
    return folder


def opened(user):
    user.wait(lambda: user.workspace.film and user.workspace.film.is_settled)
    return user.workspace.film


def track_from_truth(user):
    widget = user.steps.track
    opened(user)
    user.viewer.add_labels(TRUTH[0], name="first", visible=False)
    user.choose(widget.start, "first")
    user.choose(widget.method, "probabilistic-snake")
    said = user.run(widget.job)
    opened(user)
    return said


def step(user, key):
    user.key(key)
    user.check_layers()


def type_into(field, text):
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Delete)
    QTest.keyClicks(field, text)


def test_the_sample_is_tracked_with_no_start(user):
    image, widget = user.open_sample("thermal"), user.steps.track
    film = opened(user)
    assert image.colorbar.visible and user.viewer.canvas.overlays.text.text == "°C"
    type_into(widget.last, "2")
    assert user.run(widget.job).endswith("through 3 frames.")
    opened(user)
    user.check_layers()
    assert film.position == 2 and widget.notes.frame.text() == "Frame 2: 2025-06-01 08:00:00"
    assert dice(user.frame.labels() > 0, TRUTH[2] > 0) > 0.8
    user.wait(lambda: film.tracks.layer in user.viewer.layers)
    tracks = film.tracks.layer
    assert isinstance(tracks, Tracks) and set(tracks.data[:, 1]) == {0, 1, 2}
    colours = leaf_colour(tracks.data[:, 0]) / 255
    np.testing.assert_allclose(tracks.track_colors[:, :3], colours, atol=0.01)

    user.undo()
    user.check_layers()
    assert not user.frame.leaves
    user.wait(lambda: tracks not in user.viewer.layers)
    user.redo()
    user.wait(lambda: tracks in user.viewer.layers)


def test_drop_track_correct_undo_and_reopen(user, frames, tmp_path, monkeypatch):
    user.drop(frames)
    assert track_from_truth(user).endswith("through 5 frames.")
    film, (leaf_id, _) = user.workspace.film, LARGEST[0]
    step(user, Qt.Key.Key_Left)
    assert film.position == 3
    tracked = user.frame.labels()
    assert dice(tracked == leaf_id, TRUTH[3] == leaf_id) > 0.85

    user.tool("Erase")
    middle = user.leaf(leaf_id).pixels.points.mean(0)
    user.drag(middle, middle + 2)
    corrected = user.frame.labels()
    assert np.count_nonzero(corrected) < np.count_nonzero(tracked)
    step(user, Qt.Key.Key_Left)
    user.undo()
    assert film.position == 3
    np.testing.assert_array_equal(user.result.leaves.layer.data, tracked)
    user.redo()

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(tmp_path / "out"))
    assert user.run(user.steps.export.job).startswith("Exported 5 images")
    with (tmp_path / "out" / "leaves.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["leaf"] == str(leaf_id)]
    curves = opened(user).curves
    plotted = curves.values["temp_mean_c"][curves.leaves == leaf_id]
    np.testing.assert_allclose(plotted, [float(row["temp_mean_c"]) for row in rows], atol=1e-4)

    for path in frames, tmp_path / "out":
        user.close_all()
        open_in(user.viewer, path)
        opened(user).go_to(3)
        np.testing.assert_array_equal(user.result.leaves.layer.data, corrected)


def test_cancel_keeps_the_frames_that_are_done(user, monkeypatch):
    gate, track = threading.Event(), series.track

    def held(*args, **kwargs):
        for index, result in enumerate(track(*args, **kwargs)):
            yield result
            if index == 1:
                gate.wait(60)

    monkeypatch.setattr(series, "track", held)
    widget = user.steps.track
    user.viewer.add_image(CELSIUS)
    film = opened(user)
    outlines = [np.insert(trace(region)[::6], 0, 0, axis=1) for _, region in LARGEST]
    user.viewer.add_shapes(outlines, shape_type="polygon", name="mine")
    user.choose(widget.start, "mine")
    user.choose(widget.method, "classical-snake")
    type_into(widget.first, "1")
    assert user.run(widget.job) == "mine has no leaves in frame 1."
    type_into(widget.first, "0")
    user.click(widget.job.button)
    user.wait(lambda: film.position == 1 and user.result and user.frame.leaves)
    user.check_layers()
    user.click(widget.job.cancel_button)
    gate.set()
    user.wait(lambda: not widget.job.running)
    assert widget.job.message.text().endswith("through 2 frames. To go on, start from frame 2.")
    assert set(opened(user).curves.frames) == {0, 1}

    user.choose(widget.start, "automatic")
    type_into(widget.first, "2")
    user.run(widget.job)
    assert opened(user).curves.places[:, :2].tolist() == [
        [leaf, frame] for leaf in (1, 2, 3) for frame in range(5)
    ]


def test_references_and_the_plot(user, frames):
    open_in(user.viewer, frames)
    track_from_truth(user)
    film, widget = user.workspace.film, user.steps.track
    plot = user.viewer.window.dock_widgets[TITLE].plot
    user.click(widget.fold)
    QTest.qWait(100)
    for name, corner in ("wet", (10, 10)), ("dry", (10, 60)):
        user.choose(widget.reference, name)
        user.click(widget.draw_button)
        user.drag(corner, np.add(corner, 8), np.add(corner, 16))
    user.wait(lambda: list(film.references.layer.features["name"]) == ["wet", "dry"])
    curves, (leaf_id, _) = opened(user).curves, LARGEST[0]
    wet = CELSIUS[curves.frames, 12:25, 12:25].mean((1, 2))
    expected = curves.values["temp_mean_c"] - wet
    np.testing.assert_allclose(curves.values["temp_minus_wet_c"], expected, atol=0.05)
    assert plot.measure.findText("CWSI") > 0
    user.undo()
    opened(user)
    assert list(film.references.layer.features["name"]) == ["wet"]
    assert plot.measure.findText("CWSI") < 0

    user.choose(plot.measure, "Area (px)")
    QTest.qWait(100)
    (area,) = curves.values["area_px"][(curves.leaves == leaf_id) & (curves.frames == 1)]
    spot = plot.chart.mapFromScene(plot.chart.getViewBox().mapViewToScene(QPointF(1, area)))
    QTest.mouseClick(plot.chart.viewport(), LEFT, PLAIN, spot)
    assert film.position == 1 and user.result.selected == leaf_id
    assert plot.caption.text() == f"Leaf {leaf_id}, frame 1: {area:g}"
    assert plot.picked_line.opts["pen"].color().getRgb()[:3] == tuple(leaf_colour(leaf_id))
    step(user, Qt.Key.Key_Right)
    assert plot.now.value() == 2


def test_counts_get_a_scale_times_and_a_logger(user, tmp_path, monkeypatch):
    stack, log, widget = tmp_path / "counts.tif", tmp_path / "log.csv", user.steps.track
    tifffile.imwrite(stack, np.rint((CELSIUS + 273.15) / 0.04).astype(np.uint16))
    log.write_text("time,TC1\n2024-05-01 08:00,18\n2024-05-01 09:00,19\n")
    (image,) = user.viewer.open(stack)
    track_from_truth(user)
    assert "need a scale" in widget.notes.unit.text() and not image.colorbar.visible

    user.click(widget.fold)
    user.click(widget.settings_button)
    dialog = user.dialog
    type_into(dialog.scale, "4")
    assert "impossible" in user.run(dialog.job)
    type_into(dialog.scale, "0,04")
    type_into(dialog.start, "2024-05-01 08:00")
    type_into(dialog.interval, "often")
    assert "often is not a time" in user.run(dialog.job)
    type_into(dialog.interval, "15min")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (str(log), ""))
    user.click(dialog.logger_button)
    assert "Say which columns" in user.run(dialog.job)
    type_into(dialog.columns, "air=TC1")
    applied = []
    dialog.accepted.connect(lambda: applied.append(True))
    QTest.keyClick(dialog.columns, Qt.Key.Key_Return)
    user.wait(lambda: applied)

    for _ in "now", "reopened":
        film = opened(user)
        film.go_to(2)
        assert film.image.colorbar.visible
        np.testing.assert_allclose(film.image.data[2], CELSIUS[2], atol=0.03)
        assert widget.notes.frame.text() == "Frame 2: 2024-05-01 08:30:00"
        values = film.curves.values
        air = values["temp_mean_c"] - values["temp_minus_air_c"]
        np.testing.assert_allclose(air, 18 + film.curves.frames / 4)
        user.close_all()
        open_in(user.viewer, stack)


def test_an_odd_name_and_a_bad_frame_are_named(user, frames):
    files = sorted(frames.iterdir())
    files[2].write_text("not a picture")
    files[0].rename(frames / "z 2025-06-01-08-00.tif")
    open_in(user.viewer, frames)
    film, warnings = opened(user), user.steps.track.notes.warnings
    assert "named unlike the other frames" in warnings.text() and warnings.isVisible()
    assert not (frames / "project.leafseg").exists()
    assert files[2].name in track_from_truth(user)
    film.go_to(2)
    assert files[2].name in warnings.text() and not user.frame.leaves
    assert set(film.curves.frames) == {0, 1, 3, 4}
    user.close_all()
    open_in(user.viewer, frames / "project.leafseg")
    opened(user)
    assert "named unlike the other frames" in warnings.text()


def test_track_takes_a_folder_of_photos_as_a_time_lapse(user, tmp_path):
    folder, widget = tmp_path / "photos", user.steps.track
    folder.mkdir()
    for day, labels in enumerate(TRUTH[:3]):
        photo = np.where(labels[..., None], (60, 170, 50), (70, 50, 30)).astype(np.uint8)
        Image.fromarray(np.pad(photo, [(0, day), (0, 0), (0, 0)], "edge")).save(
            folder / f"{day}.png"
        )
    open_in(user.viewer, folder)
    assert user.workspace.film is None
    user.segment()
    user.result.document.edit_outlines({user.largest_leaf.id: user.largest_leaf.outline + 2})
    corrected = [leaf.pixels.area for leaf in user.frame.leaves if leaf.manual]
    user.click(user.steps.track_fold)
    user.click(widget.job.button)
    user.wait(lambda: widget.job.message.text().endswith("through 3 frames."))
    film = opened(user)
    user.check_layers()
    assert user.frame.leaves and film.image.data.shape[1:3] == user.frame.shape != TRUTH.shape[1:]
    first = film.lapse.document(0).frame
    assert [leaf.pixels.area for leaf in first.leaves if leaf.manual] == corrected != []
    assert "No temperatures" in widget.notes.unit.text()
    QTest.mouseClick(user.steps.images.time_lapse, LEFT, PLAIN, QPointF(8, 8).toPoint())
    assert user.workspace.film is None and len(user.workspace.album.images) == 3


def test_a_snake_refines_rough_outlines_on_one_image(user):
    widget = user.steps.track
    user.viewer.add_image(CELSIUS[0])
    user.click(user.steps.track_fold)
    assert "Open a time-lapse" in user.run(widget.job)
    user.click(widget.fold)
    user.click(widget.refine_button)
    assert "no leaves" in widget.job.message.text()
    leaf_id, region = LARGEST[0]
    user.viewer.add_shapes([trace(region)[::6] + 3], shape_type="polygon", name="rough")
    user.choose(widget.start, "rough")
    user.click(widget.refine_button)
    user.wait(lambda: not widget.job.running)
    user.check_layers()
    truth = TRUTH[0] == leaf_id
    rough = dice(np.roll(truth, (3, 3), (0, 1)), truth)
    assert dice(user.frame.labels() > 0, truth) > max(rough, 0.88)
    user.undo()
    assert not user.frame.leaves
