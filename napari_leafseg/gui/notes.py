"""Says when the frame in view was taken, whether it has temperatures, and what is amiss."""

from qtpy.QtWidgets import QWidget

from napari_leafseg.gui.parts import Message, column
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.imaging.units import Unit


class Notes(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.frame, self.unit, self.warnings = Message(), Message(), Message()
        self._about: tuple[object, ...] = ()
        self._doubts: list[str] = []
        column(self, self.frame, self.unit, self.warnings)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        film = self._workspace.film
        if film is None:
            for message in self.frame, self.unit, self.warnings:
                message.say("")
            return
        lapse, position = film.lapse, film.position
        if self._about != (about := (lapse.sequence, lapse.measuring)):
            self._about, self._doubts = about, lapse.warnings  # This looks at every frame's time.
        source = lapse.sequence.sources[position]
        time = source.time.replace("T", " ") if source.time else "no time"
        self.frame.say(f"Frame {position}: {time}")
        self.frame.setToolTip(str(source).rstrip(","))
        is_plain_colour = film.image.rgb and lapse.sequence.unit is Unit.NONE
        why = lapse.sequence.why
        self.unit.say("No temperatures in a colour picture." if is_plain_colour else why)
        self.unit.setToolTip(why)
        amiss = filter(None, [film.problem, *self._doubts, lapse.flaw(position)])
        self.warnings.warn("\n".join(amiss))
