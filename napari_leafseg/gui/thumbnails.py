"""Small pictures of image files, read off the UI thread when they are first painted."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtGui import QImage, QPixmap

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import in_background
from napari_leafseg.io.imaging.images import read_thumbnail

SIDE = 160
_KEPT = 1000
_AT_A_TIME = 6


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pictures: dict[Path, QPixmap] = {}
        self._wanted: dict[Path, None] = {}
        self._busy = False
        self._after_paint = QTimer(self)
        self._after_paint.setSingleShot(True)
        self._after_paint.timeout.connect(self._read_next)

    @property
    def is_done(self) -> bool:
        return not (self._busy or self._wanted)

    def of(self, path: Path) -> QPixmap | None:
        """Return None until it has `arrived`, and a null picture for a file that is unreadable."""
        if path not in self._pictures:
            self._wanted[path] = None
            self._after_paint.start()  # By then all that are in view are wanted.
        return self._pictures.get(path)

    def _read_next(self) -> None:
        if self._wanted and not self._busy:
            self._busy, paths = True, list(islice(self._wanted, _AT_A_TIME))
            in_background(self, lambda: {path: _read(path) for path in paths}, self._keep)

    def _keep(self, read: Future[dict[Path, QImage]]) -> None:
        self._pictures |= {path: QPixmap.fromImage(image) for path, image in read.result().items()}
        for path in list(self._pictures)[:-_KEPT]:
            del self._pictures[path]
        self._busy, self._wanted = False, {}  # The repaint asks again for those still in view.
        self.arrived.emit()


def _read(path: Path) -> QImage:
    with suppress(LeafsegError):
        rgb = np.ascontiguousarray(read_thumbnail(path, SIDE))
        height, width, _ = rgb.shape
        return QImage(rgb.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    return QImage()
