"""Pages through the images and time-lapses of a folder or a project in one Image layer."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image

from napari_leafseg.editing.albums import (
    Listed,
    ListedFrames,
    ListedSeries,
    holds_frames,
    list_images,
)
from napari_leafseg.editing.footage import Footage
from napari_leafseg.editing.places import Picture
from napari_leafseg.gui.asking import ask
from napari_leafseg.gui.frames import Frames
from napari_leafseg.gui.heat import show_celsius
from napari_leafseg.gui.jobs import in_background
from napari_leafseg.gui.prefetch import Page, Prefetch
from napari_leafseg.gui.screen import fit
from napari_leafseg.io.imaging.units import Reading
from napari_leafseg.io.questions import Unanswered

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class Album:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.images: list[Listed] = []
        self.position = 0
        self.source: Path | None = None
        self.opened = 0
        """Counts the times that a path was opened."""
        self.time_lapse: bool | None = None
        """What she said its files are, if she did."""
        self.folder: Path | None = None
        """The open folder, if its files could be the frames of a time-lapse."""
        self.opening = ""
        """The name of the time-lapse that is being opened."""
        self.turning = False
        """Whether the layer's data is being replaced from here."""
        self.prefetch = Prefetch(workspace.session)
        self._layer: Image | None = None
        self._turns = 0

    @property
    def shows_frames(self) -> bool:
        return bool(self.images) and isinstance(
            self.images[self.position], ListedFrames | ListedSeries
        )

    @property
    def is_of_folder(self) -> bool:
        return self.source is not None and self.source.is_dir()

    @property
    def places_wanted(self) -> tuple[Path, ...]:
        """The project of the series that is being opened, or that a run is about to fill."""
        if self.images:
            listed = self.images[self.position]
            return (
                (listed.project.resolve(),)
                if self.opening and isinstance(listed, ListedSeries)
                else ()
            )
        planning = self._workspace.experiment.planning
        return planning.places if planning else ()

    def shows(self, image: Image | None) -> bool:
        return image is not None and image is self._layer

    def open(
        self, path: Path, time_lapse: bool | None = None, then: Callable[[], None] = lambda: None
    ) -> None:
        """List the images at `path` and show the first. `then` is called once it is in view."""
        self.list_at(path, time_lapse)
        self.go_to(0, then)

    def read_again(self) -> None:
        """Show the still in view as its settings now read it."""
        if self.shows(self._workspace.image):
            self.prefetch.forget()
            self.go_to(self.position)
            self._workspace.open_result()  # Undo goes through it.

    def list_at(self, path: Path, time_lapse: bool | None = None) -> None:
        self.prefetch.forget()
        self.images, self.source = list_images(path, time_lapse), path
        self.folder = path if holds_frames(path) else None
        self.opened, self.time_lapse = self.opened + 1, time_lapse

    def clear(self) -> None:
        """List nothing until `list_again`, as a run is rearranging the images."""
        self.prefetch.forget()
        self.images, self.position, self.opening = [], 0, ""
        self._turns += 1
        self._remove_layer()
        self._workspace.layers_changed.emit()

    def list_again(self) -> None:
        if self.source:
            self.images = list_images(self.source)

    def go_to(self, position: int, then: Callable[[], None] = lambda: None) -> None:
        """Show an image. One that cannot be read leaves no other in its place."""
        self.position, self.opening = position, ""
        self._turns += 1
        listed = self.images[position]
        try:
            page = self.prefetch.take(listed)
            if not isinstance(page, Page):
                return self._open_frames(page, then)
        except Exception:
            self._remove_layer()
            raise
        finally:
            self._workspace.layers_changed.emit()
        self._show_still(page.reading, page.picture)
        around = [at for at in (position + 1, position - 1) if 0 <= at < len(self.images)]
        self.prefetch.expect(self.images[at] for at in around)
        then()

    def _open_frames(
        self, listed: ListedFrames | ListedSeries, then: Callable[[], None], **answers: str
    ) -> None:
        workspace, turn = self._workspace, self._turns
        self.opening = listed.name
        self._remove_layer()

        def show(opened: Future[Footage]) -> None:
            self.opening = ""
            if isinstance(unanswered := opened.exception(), Unanswered):
                if answer := ask(workspace.window, unanswered.questions[0]):
                    self._open_frames(listed, then, **{**answers, **answer.changes})
                return
            self._layer = workspace.films.show(opened.result(), listed.name)
            workspace.viewer.reset_view()
            then()

        def finish(opened: Future[Footage]) -> None:
            if turn == self._turns:
                workspace.attempt(lambda: show(opened))
            elif not opened.exception():
                opened.result().close()

        in_background(workspace, lambda: listed.open(**answers), finish)

    def _show_still(self, reading: Reading, picture: Picture) -> None:
        workspace, viewer, pixels = self._workspace, self._workspace.viewer, reading.image
        layer = self._layer
        if layer is not None and layer in viewer.layers and _same_kind(layer.data, pixels):
            workspace.expect(layer, picture)
            self.turning = True
            try:
                layer.data = pixels
                with workspace.renaming():
                    layer.name = picture.name
            finally:
                self.turning = False
            if pixels.dtype != np.uint8:
                layer.reset_contrast_limits()
        else:
            self._remove_layer()
            self._layer = layer = Image(pixels, name=picture.name, rgb=pixels.ndim == 3)
            workspace.expect(layer, picture)
            viewer.add_layer(layer)
        show_celsius(viewer, layer, reading.celsius is not None)
        workspace.choose_image(layer)
        fit(viewer, layer)
        workspace.restore(layer)

    def _remove_layer(self) -> None:
        if self._layer in self._workspace.viewer.layers:
            self._workspace.viewer.layers.remove(self._layer)


def _same_kind(one: np.ndarray, other: np.ndarray) -> bool:
    return (
        not isinstance(one, Frames)
        and one.dtype == other.dtype
        and one.shape[2:] == other.shape[2:]
    )
