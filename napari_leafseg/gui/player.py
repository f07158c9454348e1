"""Plays a time-lapse."""

from typing import TYPE_CHECKING

from qtpy.QtCore import QTimer

if TYPE_CHECKING:
    from napari_leafseg.gui.film import Film
    from napari_leafseg.gui.workspace import Workspace

FRAMES_A_SECOND = 8


class Player(QTimer):
    """It shows every frame, and so is slower than asked where frames are slow to read."""

    def __init__(self, workspace: Workspace, film: Film) -> None:
        super().__init__(film)
        self._workspace, self._film = workspace, film
        self.timeout.connect(self._step)
        self.set_speed(FRAMES_A_SECOND)

    @property
    def speed(self) -> int:
        return round(1000 / self.interval())

    def set_speed(self, frames_a_second: int) -> None:
        self.setInterval(round(1000 / frames_a_second))

    def toggle(self) -> None:
        if self.isActive():
            return self.pause()
        if self._is_at_end():
            self._film.go_to(0)
        self.start()

    def pause(self) -> None:
        if self.isActive():
            self.stop()
            self._workspace.tell()

    def _is_at_end(self) -> bool:
        return self._film.position >= len(self._film.lapse) - 1

    def _step(self) -> None:
        if self._workspace.is_idle() and not self._is_at_end():
            self._film.go_to(self._film.position + 1)
        else:
            self.pause()
