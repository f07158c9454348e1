"""Takes the dropped folders, thermal files and phone photos. The rest is napari's."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, comparison-overlap"

from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QMainWindow, QWidget

from napari_leafseg.editing.albums import is_phone_photo, is_thermal
from napari_leafseg.gui.events import as_event

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class Drops(QObject):
    """A reader plugin would make napari ask which reader to use, for every folder and JPEG."""

    def __init__(self, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        centre = window.centralWidget() or window
        for widget in window, *centre.findChildren(QWidget):
            if widget.acceptDrops():
                widget.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Drop:
            return False
        event = as_event(event, QDropEvent)
        paths, kinds = dropped_paths(event), (_is_plain_folder, is_thermal, is_phone_photo)
        if len(paths) == 1 and any(is_ours(paths[0]) for is_ours in kinds):
            path = paths[0]
        elif len({path.parent for path in paths}) == 1 and is_thermal(paths[0]):
            path = paths[0].parent
        else:
            return False
        workspace = self._workspace
        event.accept()
        # Not at once: the program that she dragged from waits for this event.
        QTimer.singleShot(0, lambda: workspace.attempt(lambda: workspace.album.open(path)))
        return True


def dropped_paths(event: QDropEvent) -> list[Path]:
    dropped = event.mimeData()
    urls = dropped.urls() if dropped else []
    return [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ".zarr"
