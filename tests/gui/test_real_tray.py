import numpy as np
import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QPushButton

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui import contributions
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.samples import sample_image


@pytest.fixture(autouse=True)
def stand_in(publisher, monkeypatch):
    monkeypatch.setattr(contributions, "REAL_TRAY", publisher.download)


def test_the_photo_is_downloaded_on_request_and_credited(shared_user, publisher):
    shared_user.open_sample("tray")
    assert publisher.requests == 0
    layer = shared_user.open_sample("real_tray")
    np.testing.assert_array_equal(layer.data, read_image(sample_image("tray")))
    assert shared_user.workspace.image is layer
    assert "PlantCV" in layer.metadata["credit"] and "CC BY 4.0" in layer.metadata["credit"]
    assert layer.metadata["credit"] in [note.message for note in notification_manager.records]
    shared_user.close_all()


def test_a_download_that_hangs_can_be_cancelled(shared_user, publisher):
    def press_cancel():
        button = QApplication.activeModalWidget().findChild(QPushButton)
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    publisher.may_answer.clear()
    QTimer.singleShot(100, press_cancel)
    with pytest.raises(LeafsegError, match="Cancelled"):
        shared_user.open_sample("real_tray")
    assert not shared_user.viewer.layers
