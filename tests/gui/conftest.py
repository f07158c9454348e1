import threading
import time
from contextlib import contextmanager
from functools import cache

import napari
import numpy as np
import platformdirs
import pytest
from napari.utils._testsupport import mock_app_model
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog

from napari_leafseg.editing import runs
from napari_leafseg.gui.launch import open_in
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.io.samples import sample_image

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
PATIENCE_S = 180


class User:
    """Works a real window with mouse and key events."""

    def __init__(self, viewer):
        self.viewer = viewer
        self.steps = open_in(viewer)
        self.workspace = self.steps.workspace
        viewer.window.resize(1366, 730)
        self.canvas = viewer.window._qt_viewer.canvas.native

    @property
    def result(self):
        return self.workspace.result

    @property
    def frame(self):
        return self.result.document.frame

    @property
    def largest_leaf(self):
        return max(self.frame.leaves, key=lambda leaf: leaf.pixels.area)

    def leaf(self, leaf_id):
        return next(leaf for leaf in self.frame.leaves if leaf.id == leaf_id)

    def wait(self, condition):
        end = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < end
            QTest.qWait(10)

    def rest(self):
        self.wait(lambda: self.workspace.is_settled)

    def close_all(self):
        self.viewer.layers.clear()
        self.wait(lambda: not self.workspace.results)

    def finish(self):
        self.workspace.album.prefetch.forget()
        self.workspace.films.close()
        self.workspace.session.close()

    @property
    def dialog(self):
        (dialog,) = [
            x for x in self.workspace.window.findChildren(QDialog) if x.isModal() and x.isVisible()
        ]
        return dialog

    def click_row(self, table, key):
        index = table.cells.index(table.cells.keys.index(key), 0)
        table.scrollTo(index)
        assert table.isVisible()
        QTest.mouseClick(table.viewport(), LEFT, PLAIN, table.visualRect(index).center())

    def click_tab(self, tabs, index):
        QTest.mouseClick(tabs, LEFT, PLAIN, tabs.tabRect(index).center())

    def drop(self, *paths, target=None):
        data, target = QMimeData(), target or self.viewer.window._qt_viewer
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = Qt.DropAction.CopyAction, data, LEFT, PLAIN
        QGuiApplication.sendEvent(target, QDragEnterEvent(QPoint(9, 9), *rest))
        QGuiApplication.sendEvent(target, QDropEvent(QPointF(9, 9), *rest))

    def drop_experiment(self, folder):
        """Return the grid of its series."""
        experiment, earlier = self.workspace.experiment, self.workspace.experiment.dialog
        self.drop(folder)
        self.wait(lambda: experiment.dialog not in (None, earlier))
        return experiment.dialog

    def track_all(self):
        job = self.steps.images.series.job
        self.click(self.workspace.experiment.dialog.run_button)
        self.wait(lambda: not job.running)
        self.rest()
        return job.message.text()

    def click(self, button):
        assert button.isVisible() and button.isEnabled()
        QTest.mouseClick(button, LEFT)

    def run(self, job):
        """Press a job's button, wait for the end, and return what it says."""
        self.click(job.button)
        self.wait(lambda: not job.running)
        return job.message.text()

    def open_sample(self, key="rosette"):
        return self.viewer.open_sample("napari-leafseg", key)[0]

    def segment(self):
        assert self.run(self.steps.segment.job) == ""
        self.result.show()

    def choose(self, choice, text):
        index = choice.findText(text)
        assert index >= 0
        choice.setCurrentIndex(index)
        choice.activated.emit(index)

    def unfold_train(self):
        self.click(self.steps.train_fold)
        return self.steps.train

    def tool(self, name):
        self.click(self.steps.correct.buttons[name])

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.canvas, key, modifier)

    def undo(self):
        self.key(Qt.Key.Key_Z, CONTROL)

    def redo(self):
        self.key(Qt.Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)

    def look_at(self, point, zoom):
        self.viewer.scene.camera.center = self.workspace.image.data_to_world(point)
        self.viewer.scene.camera.zoom = zoom

    def drag(self, *points, release=True):
        """Drag through (row, column) points of the active layer. A single one is a click."""
        QTest.qWait(30)
        self.canvas.repaint()  # Until a repaint, a press may use the last zoom.
        QTest.mousePress(self.canvas, LEFT, PLAIN, self._at(points[0]))
        # napari throttles moves, and may drop one: the last is sent twice.
        places = [self._at(point) for point in [*points[1:], *points[1:][-1:]]]
        for place in places:
            self._move(place, LEFT)
            QTest.qWait(20)
        if release:
            QTest.mouseRelease(
                self.canvas, LEFT, PLAIN, places[-1] if places else self._at(points[0])
            )

    def hover(self, point):
        self._move(self._at(point), Qt.MouseButton.NoButton)

    def _move(self, place, buttons):
        places = QPointF(place), QPointF(self.canvas.mapToGlobal(place))
        move = QMouseEvent(QEvent.Type.MouseMove, *places, Qt.MouseButton.NoButton, buttons, PLAIN)
        QGuiApplication.sendEvent(self.canvas, move)

    def release(self, point):
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self._at(point))

    def check_layers(self):
        """Assert that the three layers come to show exactly the document."""
        self.rest()
        QTest.qWait(1)
        result, frame = self.result, self.frame
        np.testing.assert_array_equal(result.leaves.layer.data, frame.labels())
        shapes = result.outlines.layer
        assert sorted(shapes.features["leaf"]) == [leaf.id for leaf in frame.leaves]
        for leaf_id, row in zip(shapes.features["leaf"], shapes.data, strict=True):
            outline = self.leaf(leaf_id).outline
            assert np.linalg.norm(row[:, None] - outline, axis=2).min(1).max() < 1e-3
            np.testing.assert_allclose(np.ptp(row, axis=0), np.ptp(outline, axis=0), atol=1)
        assert result.centres.layer.data.tolist() == [list(x.centre) for x in frame.plants]
        assert shapes.opacity == (shapes is self.viewer.layers.selection.active)

    def _at(self, point):
        camera, layer = self.viewer.scene.camera, self.viewer.layers.selection.active
        y, x = (np.array(layer.data_to_world(point)) - camera.center[-2:]) * camera.zoom
        return QPoint(round(self.canvas.width() / 2 + x), round(self.canvas.height() / 2 + y))


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *args, **kwargs: tmp_path / "data")
    return (tmp_path / "data").resolve()


@pytest.fixture
def user(make_napari_viewer, qtbot):
    user = User(make_napari_viewer(show=True))
    yield user
    user.finish()


@pytest.fixture(scope="module")
def shared_user(qapp):
    """One window for all the tests of a module, which cannot also use `user`."""
    # As after `user`, napari will register its plugins again, which needs a new app model.
    with contextmanager(mock_app_model.__wrapped__)():
        user = User(napari.Viewer())
        yield user
        user.finish()
        canvases = type(user.viewer.window._qt_viewer)._instances
        user.viewer.close()
        QTest.qWait(50)
        canvases.clear()


@cache
def rosette_leaves():
    return runs.segment(read_image(sample_image("rosette")), default_model())


@pytest.fixture
def segmented(user, monkeypatch):
    found = rosette_leaves()
    user.open_sample()
    with monkeypatch.context() as patch:
        patch.setattr(runs, "segment", lambda *args, **kwargs: found)
        user.segment()
    user.rest()
    return user


@pytest.fixture
def gate(monkeypatch):
    """Hold each segmentation, once it has its result, until this event is set."""
    gate, segment = threading.Event(), runs.segment

    def held(*args, progress, **kwargs):
        found = segment(*args, progress=progress, **kwargs)
        while not gate.wait(0.01):
            progress(0.99)
        return found

    monkeypatch.setattr(runs, "segment", held)
    yield gate
    gate.set()
