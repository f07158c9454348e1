"""An Image layer that shows a time-lapse, kept in step with the slider and with a running job."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer

from napari_leafseg.editing.curves import Curves, Measurer
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.gui.frames import Frames
from napari_leafseg.gui.heat import show_celsius
from napari_leafseg.gui.jobs import explain, in_background
from napari_leafseg.gui.planes import slice_index
from napari_leafseg.gui.player import Player
from napari_leafseg.gui.references_view import ReferencesView
from napari_leafseg.gui.result import PLACEMENT_EVENTS
from napari_leafseg.gui.tracks_view import TracksView
from napari_leafseg.io.imaging.units import Unit

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

POLL_MS = 100


class Film(QObject):
    """The frame in view is a document like any other. This has what spans the frames."""

    def __init__(self, workspace: Workspace, image: Image, lapse: TimeLapse) -> None:
        super().__init__(workspace)
        self.image, self.lapse = image, lapse
        self.curves = Curves()
        self.problem = ""
        """Why its project could not be opened or measured."""
        self.tracks = TracksView(workspace.viewer, image, lapse)
        self.references = ReferencesView(workspace, image, lapse)
        self.player: Player = Player(workspace, self)
        self._workspace, self._viewer = workspace, workspace.viewer
        self._measurer = Measurer(lapse)
        self._busy = self._closed = False
        self._drawn: tuple[int, int] | None = None
        self._read_as: tuple[object, object] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def layers(self) -> list[Layer]:
        return [view.layer for view in (self.tracks, self.references) if view.layer is not None]

    @property
    def position(self) -> int:
        return slice_index(self._viewer, self.image)[0]

    @property
    def shows_own_frames(self) -> bool:
        return isinstance(self.image.data, Frames) and self.image.data.lapse is self.lapse

    @property
    def is_settled(self) -> bool:
        """Whether the layers and the curves show all that has been saved."""
        drawn = self._drawn == (self.position, self.lapse.revision)
        return drawn and not self._busy and not self._measurer.has_work()

    def start(self) -> None:
        for name in (*PLACEMENT_EVENTS, "name"):
            getattr(self.image.events, name).connect(self._place)
        self.image.events.visible.connect(self._follow_visibility)
        if self.image.axis_labels[0] == "-3":  # napari's name for a slider that has none
            self.image.axis_labels = ("frame", *self.image.axis_labels[1:])
        self._show_frames()
        if self.lapse.footage.series_id is not None:
            self.attach_soon()
        self._timer.start(POLL_MS)

    def close(self) -> None:
        self._closed = True
        self._timer.stop()
        self.player.stop()
        self.image.events.disconnect(self)
        for layer in self.layers:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
        self.deleteLater()

    def go_to(self, position: int) -> None:
        dims = self._viewer.dims
        dims.set_point(dims.ndim - 3, self.image.data_to_world((position, 0, 0))[0])

    def attach_soon(self) -> None:
        if self.lapse.project is None and not self._busy:
            self._work(self.lapse.attach, lambda project: None)

    def follow_slider(self) -> None:
        moved = self._drawn is None or self._drawn[0] != self.position
        if moved and self.image in self._viewer.layers:
            self._workspace.attempt(self._draw)

    def pick(self, leaf_id: int, position: int) -> None:
        """Go to a leaf in a frame, and select it."""
        self.go_to(position)
        self._workspace.open_result(self.image).reveal(leaf_id)

    def _poll(self) -> None:
        workspace, lapse = self._workspace, self.lapse
        if lapse.closed or self.image not in self._viewer.layers:
            return
        if self._drawn != (self.position, lapse.revision) and workspace.is_idle():
            try:
                self._draw()
            except Exception as error:
                self.problem = explain(error)
            workspace.tell()
        if self._busy:
            return
        if self._measurer.has_work():
            self._work(self._measurer.measure, self._show_curves)
        elif not lapse.running and workspace.is_idle():
            self.tracks.draw(self.curves)

    def _draw(self) -> None:
        self._drawn = position, _ = self.position, self.lapse.revision
        self._show_frames()
        document = self.lapse.document(position)  # Held, so that `restore` gets this one.
        if self.shows_own_frames:
            size = self.image.data.shape[1:3]
            if (needed := tuple(np.maximum(size, document.picture.shape).tolist())) != size:
                self.image.data = Frames(self.lapse, needed)
        self._workspace.restore(self.image)
        if result := self._workspace.results.get(self.image):
            result.draw()
        self.references.draw(position)

    def _show_frames(self) -> None:
        """Show the values as they are read now, which the settings may have changed."""
        image, sequence = self.image, self.lapse.sequence
        first = self._read_as is None
        if self._read_as == (read_as := (sequence, self.lapse.measuring.logger)):
            return
        self._read_as, thermal = read_as, sequence.unit is not Unit.NONE
        own = self.shows_own_frames
        as_it_is = not thermal or (sequence.unit is Unit.CELSIUS and not sequence.thermal.scale)
        if not image.multiscale and (not first if own else not as_it_is):
            image.data = frames = Frames(self.lapse)
            image.contrast_limits_range = limits = frames.contrast_limits()
            image.contrast_limits = limits
        show_celsius(self._viewer, image, thermal and (as_it_is or not image.multiscale))

    def _work(self, work: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        def done(future: Future[Any]) -> None:
            self._busy = False
            if self._closed or self.lapse.closed:
                return
            try:
                self.problem = ""
                finish(future.result())
            except Exception as error:
                self.problem = explain(error)
            self._workspace.tell()

        self._busy = True
        in_background(self, work, done)

    def _show_curves(self, curves: Curves) -> None:
        self.curves = curves
        self._workspace.curves_changed.emit()

    def _place(self) -> None:
        self.tracks.place()
        self.references.place()

    def _follow_visibility(self) -> None:
        for layer in self.layers:
            is_telling = layer is not self.tracks.layer or self.tracks.is_telling
            layer.visible = self.image.visible and is_telling
