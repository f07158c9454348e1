"""Rewrites the tables that lag when the window closes, while it can still say what went wrong."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload, comparison-overlap, operator"

from typing import cast

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QMessageBox, QProgressDialog, QWidget

from napari_leafseg.editing.session import Session
from napari_leafseg.gui.jobs import explain
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.upkeep import tables_lag, update_tables

BUTTON = QMessageBox.StandardButton


class Closing(QObject):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session = session
        window.installEventFilter(self)

    @property
    def _window(self) -> QWidget:
        return cast(QWidget, self.parent())

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is not None and event.type() == QEvent.Type.Close:
            self._session.stop_batch()
            for project in self._session.projects:
                while self._update(project.store) == BUTTON.Retry:
                    pass
        return False

    def _update(self, store: Project) -> object:
        """Return the button that she pressed, if there was something to tell her."""
        try:
            said, buttons = self._write(store) if tables_lag(store) else [], BUTTON.Ok
        except Exception as error:
            said = [explain(error), f"Your corrections are saved in {store.path}."]
            buttons = BUTTON.Retry | BUTTON.Close
        return said and QMessageBox.warning(self._window, "Tables", "\n\n".join(said), buttons)

    def _write(self, store: Project) -> list[str]:
        dialog = QProgressDialog("Updating the tables…", "", 0, 100, self._window)
        dialog.setCancelButton(None)
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.setMinimumDuration(300)
        try:
            return update_tables(store, lambda fraction: dialog.setValue(int(99 * fraction)))
        finally:
            dialog.reset()
            dialog.deleteLater()
