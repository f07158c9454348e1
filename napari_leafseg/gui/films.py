"""Which of the viewer's Image layers are time-lapses."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from napari.layers import Image

from napari_leafseg.editing.document import OpenProject
from napari_leafseg.editing.footage import Footage, footage_of_array
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.frames import ORIGIN, Frames
from napari_leafseg.gui.pictures import check_size
from napari_leafseg.gui.planes import full_data

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class Films:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._films: dict[Image, Film] = {}
        self._resting: list[TimeLapse] = []
        """Those that she corrected and then left for another series. They keep their undo."""

    def __iter__(self) -> Iterator[Film]:
        return iter(list(self._films.values()))

    @property
    def lapses(self) -> list[TimeLapse]:
        return [*(film.lapse for film in self), *self._resting]

    def get(self, image: Image | None) -> Film | None:
        return self._films.get(image)

    def show(self, footage: Footage, name: str) -> Image:
        """Add a layer for frames that were opened from files or from a project."""
        workspace, lapse = self._workspace, self._lapse_of(footage)
        frames = Frames(lapse)
        limits = frames.contrast_limits()
        image = Image(
            frames, name=name, rgb=frames.ndim == 4, multiscale=False, contrast_limits=limits
        )
        workspace.viewer.add_layer(image)
        self._add(image, lapse).go_to(0)
        workspace.choose_image(image)
        return image

    def open(self, image: Image) -> Film | None:
        """Return the film of a layer with one slider, which is made if it is the user's own."""
        if image in self._films or image.ndim != 3 or full_data(image).shape[0] < 2:
            return self.get(image)
        check_size(image)
        data = full_data(image)
        if isinstance(data, Frames):  # A duplicate of one of these layers.
            footage = data.lapse.footage.reopened(
                data.lapse.sequence.thermal, data.lapse.footage.clock
            )
        else:
            origin = image.metadata.get(ORIGIN) or image.source.path
            footage = footage_of_array(data, image.name, Path(origin) if origin else None)
        return self._add(image, self._lapse_of(footage))

    def tidy(self) -> None:
        """Let go of the layers that were removed."""
        for image in self._films.keys() - set(self._workspace.viewer.layers):
            self.drop(image)

    def drop(self, image: Image) -> None:
        if film := self._films.pop(image, None):
            film.close()
            if (lapse := film.lapse) in self.lapses:
                return
            edited = lapse.history.next_undo(lapse) or lapse.history.next_redo(lapse)
            if edited and self._workspace.album.opening and not lapse.running:
                lapse.rest()
                self._resting.append(lapse)
            else:
                lapse.close()

    def close_resting(self, keep: Collection[OpenProject] = ()) -> None:
        for lapse in [lapse for lapse in self._resting if lapse.project not in keep]:
            self._resting.remove(lapse)
            lapse.close()

    def close(self) -> None:
        self._workspace.session.stop_batch()
        for lapse in self.lapses:
            lapse.close()

    def _add(self, image: Image, lapse: TimeLapse) -> Film:
        film = self._films[image] = Film(self._workspace, image, lapse)
        film.start()
        return film

    def _lapse_of(self, footage: Footage) -> TimeLapse:
        """Layers of the same frames share one, or each would overwrite the other's edits."""
        for lapse in self.lapses:
            if lapse.footage.is_same(footage):
                footage.close()
                self._resting = [other for other in self._resting if other is not lapse]
                return lapse
        return TimeLapse(footage, self._workspace.session)
