import threading

import numpy as np
import platformdirs
import pytest
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QGuiApplication, QMouseEvent
from qtpy.QtTest import QTest

from napari_leafseg.editing import runs
from napari_leafseg.gui.launch import open_in

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
PATIENCE_MS = 180_000


class User:
    """Works a real window with mouse and key events."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.steps = open_in(viewer)
        self.workspace = self.steps.workspace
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
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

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

    def choose(self, choice, text):
        index = choice.findText(text)
        assert index >= 0
        choice.setCurrentIndex(index)
        choice.activated.emit(index)

    def unfold_train(self):
        self.click(self.steps.train_fold)
        return self.steps.train

    def tool(self, name):
        self.click(self.steps.correct.tools[name])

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
        self.qtbot.wait(30)
        self.canvas.repaint()  # Until a repaint, a press may use the last zoom.
        QTest.mousePress(self.canvas, LEFT, PLAIN, self._at(points[0]))
        # napari throttles moves, and may drop one: the last is sent twice.
        for point in map(self._at, [*points[1:], *points[1:][-1:]]):
            on_screen = QPointF(self.canvas.mapToGlobal(point))
            move = QMouseEvent(
                QEvent.Type.MouseMove,
                QPointF(point),
                on_screen,
                Qt.MouseButton.NoButton,
                LEFT,
                PLAIN,
            )
            QGuiApplication.sendEvent(self.canvas, move)
            self.qtbot.wait(20)
        if release:
            self.release(points[-1])

    def release(self, point):
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self._at(point))

    def check_layers(self):
        """Wait until the three layers show exactly the document."""

        def check():
            result, frame = self.result, self.frame
            np.testing.assert_array_equal(result.leaves.layer.data, frame.labels())
            shapes = result.outlines.layer
            assert sorted(shapes.features["leaf"]) == [leaf.id for leaf in frame.leaves]
            for leaf_id, row in zip(shapes.features["leaf"], shapes.data, strict=True):
                outline = self.leaf(leaf_id).outline
                assert np.linalg.norm(row[:, None] - outline, axis=2).min(1).max() < 1e-3
                np.testing.assert_allclose(np.ptp(row, axis=0), np.ptp(outline, axis=0), atol=1)
            centres = [list(plant.centre) for plant in frame.plants]
            assert result.centres.layer.data.tolist() == centres

        self.qtbot.waitUntil(check, timeout=10_000)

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
    viewer = make_napari_viewer(show=True)
    user = User(viewer, qtbot)
    viewer.window.resize(1366, 730)
    yield user
    user.workspace.films.close()
    user.workspace.session.close()


@pytest.fixture
def segmented(user):
    user.open_sample()
    user.segment()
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
