"""What the widgets of one viewer share: its open projects, results and current model."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, cast
from weakref import WeakSet

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Shapes
from napari.utils.events import Event
from napari.utils.notifications import show_warning
from qtpy.QtCore import QObject, QSignalBlocker, QTimer, Signal
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from napari_leafseg.editing.document import Document, OpenProject
from napari_leafseg.editing.history import Edit
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.warming import warm_up
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.album import Album
from napari_leafseg.gui.closing import Closing
from napari_leafseg.gui.drops import Drops
from napari_leafseg.gui.events import when_destroyed
from napari_leafseg.gui.experiment import Experiment
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.films import Films
from napari_leafseg.gui.heat import label_colour_bars
from napari_leafseg.gui.jobs import explain
from napari_leafseg.gui.keys import bind_keys
from napari_leafseg.gui.pictures import picture_of
from napari_leafseg.gui.planes import is_binary, plane, slice_index
from napari_leafseg.gui.pointer import Pointer
from napari_leafseg.gui.result import BREATH_MS, Result
from napari_leafseg.gui.review import Review
from napari_leafseg.gui.survey import Survey
from napari_leafseg.gui.tray import Tray
from napari_leafseg.io.models import default_model, load_model
from napari_leafseg.io.store.project import Project
from napari_leafseg.model import Model

WARM_UP_MS = 100
"""Until then the dock is being drawn, which other threads would slow."""


def workspace_of(viewer: Viewer) -> Workspace:
    """Return the viewer's workspace. It belongs to the window, so it outlives any dock."""
    viewer = getattr(viewer, "__wrapped__", viewer)  # A proxy would break comparisons by identity.
    window = viewer.window.main_menu.window()
    return window.findChild(Workspace) or Workspace(viewer, window)


class Workspace(QObject):
    layers_changed = Signal()
    """A layer was added, removed, moved or renamed, or another image became the current one."""
    changed = Signal()
    """The leaves in view, the tool in hand or the last problem changed."""
    model_changed = Signal()
    curves_changed = Signal()
    """More of a time-lapse has been measured."""

    def __init__(self, viewer: Viewer, window: QWidget) -> None:
        super().__init__(window)
        self.viewer = viewer
        self.session = session = Session()
        self.album: Album = Album(self)
        self.films = films = Films(self)
        self.results: dict[Image, Result] = {}
        self.image: Image | None = None
        """The image that the buttons and undo act on."""
        self.hints: dict[Image, tuple[Layer | None, Layer | None]] = {}
        """The mask and the rough outlines that were chosen for each image."""
        self.hint_layers: WeakSet[Layer] = WeakSet()
        """Every layer that has served as one of those, and so is no annotation."""
        self._rough: dict[tuple[object, ...], list[tuple[np.ndarray, str]]] = {}
        self.problem = ""
        """Why the last edit, or the opening of saved work, failed."""
        self.remark = ""
        """What the last action did, where that is not plain to see."""
        self.model_path: Path | None = None
        self._model: Model | None = None
        self._pictures: dict[Image, tuple[tuple[int, ...], Picture]] = {}
        self._canvas = cast(QOpenGLWidget, window.findChild(QOpenGLWidget))
        self._changes = 0
        self._spare_time = spare_time = ThreadPoolExecutor(1, thread_name_prefix="leafseg")
        self.survey: Survey = Survey(self)
        self.review: Review = Review(self)
        self.experiment: Experiment = Experiment(self)
        self.pointer = Pointer(self, self._canvas)
        self.tray: Tray = Tray(self)
        self._soon(self._warm_up, WARM_UP_MS)

        when_destroyed(self, lambda: spare_time.shutdown(wait=False, cancel_futures=True))
        when_destroyed(self, films.close)
        when_destroyed(self, session.close)
        Drops(self, window)
        Closing(session, window)
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.events.removing.connect(self._guard_removal)
        viewer.layers.events.removed.connect(self._on_removed, position="last")
        viewer.layers.events.reordered.connect(self._tell_layers)
        viewer.layers.selection.events.active.connect(self._on_selected)
        viewer.dims.events.point.connect(self._on_slider)
        bind_keys(self, viewer)
        for layer in list(viewer.layers):
            self._watch(layer)

    @property
    def window(self) -> QWidget:
        return cast(QWidget, self.parent())

    @property
    def result(self) -> Result | None:
        return self.results.get(self.image)

    @property
    def film(self) -> Film | None:
        """The current image's, if that is a time-lapse."""
        return self.films.get(self.image)

    @property
    def project(self) -> OpenProject | None:
        """The current image's, or that of its folder's other images if it is new."""
        own = self.result.document.project if self.result else None
        found = self.survey.findings.project if self.album.shows(self.image) else None
        return own or (found if found in self.session.projects else None)

    @property
    def is_settled(self) -> bool:
        """Whether all that follows a change in the background is done."""
        parts: list[Film | Result | Tray] = [*self.films, *self.results.values(), self.tray]
        is_opening = self.album.opening or self.experiment.is_planning
        return not is_opening and self.survey.is_fresh and all(x.is_settled for x in parts)

    def is_idle(self) -> bool:
        """Return whether layers may be redrawn, as no gesture is under way."""
        return not any(result.mid_gesture for result in self.results.values())

    def pixels(self, image: Image) -> np.ndarray:
        """Return a copy of the picture in view. A frame has its own size, whatever the layer's."""
        film = self.films.get(image)
        return np.array(film.lapse.read(film.position).image if film else plane(self.viewer, image))

    def layers(self, *kinds: type[Layer], own: bool = False) -> list[Layer]:
        """Return the viewer's layers of these kinds, top first, and the plugin's only if `own`."""
        return [
            layer
            for layer in reversed(self.viewer.layers)
            if isinstance(layer, kinds) and (own or self.image_of(layer) is None)
        ]

    def result_of(self, layer: Layer) -> Result | None:
        return next((result for result in self.results.values() if layer in result.layers), None)

    def image_of(self, layer: Layer) -> Image | None:
        """Return the image that one of the plugin's own layers belongs to."""
        owners: list[Result | Film] = [*self.results.values(), *self.films]
        return next((owner.image for owner in owners if layer in owner.layers), None)

    def choose_image(self, image: Image | None) -> None:
        if image is not self.image:
            self.image = image
            self.layers_changed.emit()
            self.tell()

    def open_document(self, image: Image | None = None) -> tuple[Image, Document]:
        """Return an image, by default the current one, and the document of what it shows."""
        image = self.image if image is None else image
        if image is None:
            raise LeafsegError("Open an image first, or try a sample.")
        return image, self._document(image)

    def open_result(self, image: Image | None = None) -> Result:
        """Return an image's result, empty if need be, and have its layers put in the viewer."""
        result = self._bind(*self.open_document(image))
        result.show_soon()
        if film := self.films.get(result.image):
            film.attach_soon()  # Or her first edit would wait for every file to be read.
        return result

    def open_result_soon(self, image: Image) -> None:
        """Have napari make the layers during a run, once its progress bar is in view."""

        def open_result() -> None:
            if image in self.viewer.layers:
                self.quietly(lambda: self.open_result(image))

        self._soon(open_result, BREATH_MS)

    def let_go_of(self, store: Project) -> None:
        """Close all that shows a project's images, as a run is about to rearrange them."""
        self.album.clear()
        for image, result in list(self.results.items()):
            project = result.document.project
            if project and project.store is store and image in self.viewer.layers:
                self.viewer.layers.remove(image)
        self._drop_removed()
        self.films.close_resting()
        self.session.forget(store)

    def model(self) -> Model:
        if self._model is None:
            self._model = default_model()
        return self._model

    def choose_model(self, path: Path | None) -> None:
        """Make a model file the current model, or the shipped one for None."""
        self._model = load_model(path) if path else None
        self.model_path = path
        self.model_changed.emit()

    def undo(self) -> None:
        if self.result:
            self._walk(self.result, self.result.document.next_undo, Document.undo, "Undid")

    def redo(self) -> None:
        if self.result:
            self._walk(self.result, self.result.document.next_redo, Document.redo, "Redid")

    def attempt(self, action: Callable[[], object]) -> None:
        """Call `action`, and report its error in the widgets and on the canvas."""
        with self.one_change():
            self.problem = self.remark = ""
            try:
                action()
            except Exception as error:
                self.problem = explain(error)
                show_warning(self.problem)

    def quietly(self, action: Callable[[], object]) -> None:
        """Call something that she did not ask for. Its error comes up again when she does."""
        with suppress(LeafsegError):
            action()

    def in_spare_time(self, work: Callable[[], Any]) -> Future[Any]:
        """Run `work` off the UI thread, after the other work that only saves time later."""
        return self._spare_time.submit(work)

    def say(self, remark: str) -> None:
        self.remark = remark
        self.tell()

    def tell(self) -> None:
        if not self._changes:
            self.changed.emit()

    @contextmanager
    def one_change(self) -> Iterator[None]:
        """Have the widgets refreshed once, at the end."""
        self._changes += 1
        try:
            yield
        finally:
            self._changes -= 1
            self.tell()

    @contextmanager
    def renaming(self) -> Iterator[None]:
        """Have the widgets list the layers once, though an image's name is part of four."""
        with QSignalBlocker(self):
            yield
        self.layers_changed.emit()

    def expect(self, image: Image, picture: Picture) -> None:
        """Say which picture a flat layer holds, before it is added or `restore`d."""
        _, rough = self.hints.pop(image, (None, None))
        if rough is not None and rough in self.viewer.layers and image in self._pictures:
            # Rough outlines stay with the picture that they were drawn on.
            before = self._pictures[image][1]
            self._rough[before.places, before.name] = [
                *zip(rough.data, rough.shape_type, strict=True)
            ]
            rough.data = self._rough.get((picture.places, picture.name), [])
            self.hints[image] = None, rough
        self._pictures[image] = (), picture

    def restore(self, image: Image) -> None:
        """Show the work that was saved for the picture now in `image`."""
        try:
            document = self._document(image)
        except LeafsegError:
            self._drop_result(image)  # Or edits would go to the picture that it showed before.
            raise
        if image in self.results:
            self._bind(image, document)
        elif document.frame.plants or document.snapshot.run or self._has_tracks(image):
            self._bind(image, document).show_soon()

    def _warm_up(self) -> None:
        # The first layer loads pint's units. One made meanwhile in another thread finds none.
        import_module("pint").get_application_registry().Unit("pixel")
        warm_up()
        self.in_spare_time(partial(import_module, "pandas"))  # Or the first layer waits for it.
        self.in_spare_time(Shapes)  # After installing, napari compiles for seconds on its first.

    def _has_tracks(self, image: Image) -> bool:
        film = self.films.get(image)
        return film is not None and film.lapse.has_results

    def _walk(
        self, result: Result, edit: Edit | None, step: Callable[[Document], None], did: str
    ) -> None:
        if result.mid_gesture:
            return
        if (film := self.film) and edit and edit.position is not None:
            film.go_to(edit.position)  # So that nothing changes out of sight.
        thermal = None if self.film else result.document.thermal
        result.submit(step)
        if thermal is not None and thermal != result.document.thermal:
            self.album.read_again()
        if edit and not self.problem:
            self.say(f"{did} the {edit.name}.")

    def _document(self, image: Image) -> Document:
        if film := self.films.open(image):
            return film.lapse.document(film.position)
        index = slice_index(self.viewer, image)
        known_index, picture = self._pictures.get(image, (None, None))
        if picture is None or index != known_index:
            picture = picture_of(self.viewer, image, picture)
            self._pictures[image] = index, picture
        return self.session.document(picture)

    def _bind(self, image: Image, document: Document) -> Result:
        if image not in self.results:
            self.results[image] = Result(self, image, document)
        self.results[image].follow(document)
        return self.results[image]

    def _drop_result(self, image: Image) -> None:
        if result := self.results.pop(image, None):
            result.close()

    def _watch(self, layer: Layer) -> None:
        layer.events.name.connect(self._tell_layers)
        if isinstance(layer, Image):
            layer.events.data.connect(self._on_new_data)
            if self.image is None or not is_binary(self.viewer, layer):
                self.choose_image(layer)
            self._restore_soon(layer)

    def _restore_soon(self, image: Image) -> None:
        # Not at once: napari is still adding the layer, and sets its source afterwards.
        def restore() -> None:
            if image in self.viewer.layers and image not in self.results:
                self.attempt(lambda: self.restore(image))

        self._soon(restore)

    def _soon(self, action: Callable[[], None], delay_ms: int = 0) -> None:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.timeout.connect(action)
        timer.timeout.connect(timer.deleteLater)
        timer.start(delay_ms)

    def _drop_removed(self) -> None:
        for image in {*self.results, *self._pictures} - set(self.viewer.layers):
            self._drop_result(image)
            self._pictures.pop(image, None)
            self.hints.pop(image, None)
        self.films.tidy()

    def _tidy(self) -> None:
        """Let go of the images that were removed, and of the projects that only they used."""
        self._drop_removed()
        used = [picture.places for _, picture in self._pictures.values()]
        used += [film.lapse.footage.places for film in self.films]
        used += [self.album.places_wanted]
        if not any(used):
            self.album.prefetch.forget()
        said = self.session.close(keep={place for places in used for place in places})
        self.films.close_resting(keep=self.session.projects)
        if said:
            self.problem = " ".join(said)
            show_warning(self.problem)
        label_colour_bars(self.viewer)
        self.layers_changed.emit()
        self.tell()

    def _on_inserted(self, event: Event) -> None:
        self._watch(event.value)
        self.layers_changed.emit()

    def _guard_removal(self) -> None:
        # Freeing a layer's buffers in another GL context crashes the next repaint.
        self._canvas.makeCurrent()

    def _on_removed(self, event: Event) -> None:
        if isinstance(event.value, Image):
            event.value.events.data.disconnect(self._on_new_data)
            self._soon(self._tidy)  # Not at once: napari may be removing several layers.
            if event.value is self.image:
                self.choose_image(next(iter(self.layers(Image)), None))
        self.layers_changed.emit()

    def _on_selected(self, event: Event) -> None:
        if (image := self.image_of(event.value)) is not None:
            if image in self.viewer.layers:
                self.choose_image(image)
        elif isinstance(event.value, Image) and not is_binary(self.viewer, event.value):
            self.choose_image(event.value)
        self.tell()

    def _on_new_data(self, event: Event) -> None:
        image = event.source
        film = self.films.get(image)
        if not (self.album.turning or (film and film.shows_own_frames)):
            self.films.drop(image)
            self._pictures.pop(image, None)
            self.attempt(lambda: self.restore(image))

    def _on_slider(self) -> None:
        for film in self.films:
            film.follow_slider()
        for image, (index, _) in list(self._pictures.items()):
            if image in self.viewer.layers and index != slice_index(self.viewer, image):
                self.attempt(lambda image=image: self.restore(image))  # type: ignore[misc]

    def _tell_layers(self) -> None:
        self.layers_changed.emit()
